"""What `update` does to a timeline."""

from collections.abc import Sequence

from memvec.errors import InvalidInput, PermissionDenied
from memvec.ledger.keys import check_key_is_free
from memvec.ledger.links import following_text
from memvec.ledger.plan import Plan, numbered
from memvec.ledger.remembering import audience_for, check_expiry, chosen_project, placed, set_expiry
from memvec.records.requests import Edit
from memvec.records.results import Content
from memvec.records.timeline import Timeline, Version
from memvec.records.times import NEVER, start_of


def update(plan: Plan, edits: Sequence[Edit]) -> list[Version]:
    plan.lookup.fetch_ids(edit.id for edit in edits)
    results = []
    for index, edit in enumerate(edits):
        with numbered(index, len(edits)):
            results.append(_update(plan, edit))
    return results


def _update(plan: Plan, edit: Edit) -> Version:
    timeline, base = plan.changeable(edit.id, edit.if_version)
    now = timeline.clock(plan.now)
    version = _edited(plan, edit, base, now)
    ending = None if timeline.present(plan.identity, plan.now) else timeline.ending
    revived = ending is not None and edit.text is not None
    is_unchanged = not revived and not _moved(base, version) and version.says_the_same_as(base)
    if "expires_at" in edit.model_fields_set:
        same_text = version.statement.text == base.statement.text
        timeline.change_expiry(base, version.expires_at, same_text=same_text)
    if is_unchanged:
        return base
    _check(plan, edit, base, version, now)
    if ending is None or revived:
        check_key_is_free(plan, timeline, version)

    if _corrects_the_date(timeline, base, version):
        timeline.pull_back_to(version.at, now, through=NEVER if revived else base.at)
    elif revived and version.at >= base.at:
        timeline.pull_back_to(version.at, now)
    later = [v for v in timeline.reaching(version.at) if v.content and v.until > v.at > version.at]
    # The ending must come after the edit, and of two writes with one date the later does.
    if ending and not revived and version.at == ending.at:
        plan.remove_ending(timeline)
    plan.add(timeline, version, _action(base, version))
    for scheduled in later if _moved(base, version) else ():
        plan.add(timeline, rehoused(plan, scheduled, version), None)
    if ending and not revived and timeline.recent[-1] is version:
        marker = plan.marker(version, version.at, ending.marker, ending.replaced_by)
        plan.add(timeline, marker, None)
    return version


def _action(base: Version, version: Version) -> str:
    if _reshared(base, version):
        return "share"
    is_said_again = version.content == base.content and base.at < version.at <= version.recorded_at
    return "confirm" if is_said_again else "update"


def _reshared(base: Version, version: Version) -> bool:
    return (version.scope, version.readers) != (base.scope, base.readers)


def _moved(base: Version, version: Version) -> bool:
    place = base.origin, base.statement.key
    return _reshared(base, version) or (version.origin, version.statement.key) != place


def _corrects_the_date(timeline: Timeline, base: Version, version: Version) -> bool:
    """The same text with an earlier date, and nothing else said in between."""
    between = (each for each in timeline.reaching(version.at) if version.at < each.at <= base.at)
    text = version.statement.text
    return version.at < base.at and all(e.content and e.content.text == text for e in between)


def _check(plan: Plan, edit: Edit, base: Version, version: Version, now: int) -> None:
    if _reshared(base, version):
        _check_reshare(plan, base, version)
    if _moved(base, version) and not base.at <= version.at <= max(now, base.at):
        raise InvalidInput(
            "at: a new audience, project or key applies at once, not to a past or future version; "
            "make that change in a call of its own"
        )
    check_expiry(edit, version)


def _edited(plan: Plan, edit: Edit, base: Version, now: int) -> Version:
    named = edit.model_fields_set
    version = plan.next_version(base)
    content = _edited_content(edit, base.statement)
    version.scope = edit.scope or base.scope
    if "readers" in named and _as_set(edit.readers) != _as_set(base.readers):
        version.readers = edit.readers
    project = chosen_project(plan, edit.project, "" if "project" in named else base.origin.project)
    version.origin = audience_for(
        base.origin.org, version.scope, base.author, version.readers, content, project
    )
    if version.origin.session != base.origin.session:
        raise InvalidInput("layer: a memory cannot enter or leave a session; store a copy instead")
    version.content = placed(plan, version.origin, content)
    if "expires_at" in named:
        set_expiry(plan, edit, version)
    if edit.at is not None:
        version.at = start_of(edit.at, now, plan.identity.zone)
    elif content.text != base.statement.text:
        version.at = max(now, base.at)
    return version


def _as_set(readers: tuple[str, ...] | None) -> frozenset[str] | None:
    return None if readers is None else frozenset(readers)


def _edited_content(edit: Edit, content: Content) -> Content:
    fields = dict(content)
    if "thread" in edit.model_fields_set and edit.thread != content.thread:
        del fields["position"]
    for name in edit.model_fields_set & Content.model_fields.keys():
        if (value := getattr(edit, name)) is not None:
            fields[name] = value
        elif name not in ("text", "layer", "verified"):
            fields.pop(name, None)
    edited = Content(**fields)
    return edited if "links" in edit.model_fields_set else following_text(edited, content.text)


def _check_reshare(plan: Plan, base: Version, version: Version) -> None:
    plan.identity.require_reshare(base.author, version.scope, version.origin)
    # Whether the key is free there is not the caller's to know.
    if version.statement.key is not None and not plan.identity.can_read(version.origin):
        raise PermissionDenied(
            "a keyed memory cannot move to an audience that leaves you out; clear its key as well"
        )


def rehoused(plan: Plan, scheduled: Version, like: Version) -> Version:
    """A version that waits its turn must not bring the old audience or key back with it."""
    version = plan.next_version(scheduled)
    version.origin, version.scope, version.readers = like.origin, like.scope, like.readers
    version.author = like.author
    version.content = scheduled.statement.model_copy(update={"key": like.statement.key})
    return version
