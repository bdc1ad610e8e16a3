"""What `remember` does: start a memory, add a version to one, or find that it is already there."""

from collections.abc import Sequence
from typing import Any

from memvec.errors import InvalidInput, VersionConflict
from memvec.ledger.keys import check_key_is_free
from memvec.ledger.links import following_text
from memvec.ledger.lookup import slot_of
from memvec.ledger.partitions import session_key
from memvec.ledger.plan import Plan, numbered
from memvec.records.access import Audience
from memvec.records.requests import Draft, Fields
from memvec.records.results import Content
from memvec.records.timeline import Timeline, Version
from memvec.records.times import NEVER, is_today, start_of, to_micros

# These say what a memory is about, so they outlast its wording. The rest describe one statement.
_KEPT_BY_REPLACEMENT = ("key", "kind", "layer", "tags", "name", "aliases", "purpose")
_KINDS_FOR_EVERY_PROJECT = ("user", "feedback")
_PLACE = ("thread", "position")


def remember(plan: Plan, drafts: Sequence[Draft]) -> list[Version]:
    fresh: dict[int, tuple[Audience, Content]] = {}
    for index, draft in enumerate(drafts):
        if draft.replaces is None:
            with numbered(index, len(drafts)):
                fresh[index] = _audience(plan, draft), _content(draft)
    plan.lookup.fetch_ids(draft.replaces for draft in drafts if draft.replaces)
    plan.lookup.fetch_slots(slot_of(*each) for each in fresh.values())

    results = []
    for index, draft in enumerate(drafts):
        with numbered(index, len(drafts)):
            if draft.replaces is None:
                results.append(_write(plan, draft, *fresh[index]))
            else:
                results.append(_replace(plan, draft, draft.replaces))
    return results


def audience_for(
    org: str,
    scope: str,
    author: str | None,
    readers: tuple[str, ...] | None,
    content: Content | Fields,
    project: str,
) -> Audience:
    """A session belongs to no project: its name keeps it apart."""
    if content.layer != "session":
        return Audience.of(org, scope, author, readers, project=project)
    if scope != "user" or readers:
        raise InvalidInput("layer: a session is private; promote the item to share it")
    return Audience.of(org, scope, author, None, session_key(content.thread))


def chosen_project(plan: Plan, named: str | None, usual: str) -> str:
    own = plan.identity.project
    if own is not None and named not in (None, "", own):
        raise InvalidInput(
            f"project: this caller works in {own[:80]!r}; use in_project to write to another"
        )
    return usual if named is None else named


def placed(plan: Plan, audience: Audience, content: Content) -> Content:
    """A turn that names no position goes at the end of its thread."""
    if content.thread is None:
        if content.position is not None:
            raise InvalidInput("position: it orders the turns of a thread; give a thread too")
    elif content.position is None:
        position = plan.lookup.thread_end(audience, content.thread).position + 1
        return content.model_copy(update={"position": position})
    return content


def set_expiry(plan: Plan, fields: Fields, version: Version) -> None:
    """Give a version the expiry that a request names. One that has passed would erase at once."""
    named = fields.expires_at
    version.expires_at = NEVER if named is None else to_micros(named, plan.identity.zone)
    if version.expires_at <= plan.now:
        raise InvalidInput(
            "expires_at: that time has passed; give a later one, or use forget to erase it now"
        )


def check_expiry(fields: Fields, version: Version) -> None:
    if fields.at is not None and version.expires_at <= version.at:
        raise InvalidInput("expires_at: it is not after `at`, so this would never hold; move it")


def _given(draft: Draft) -> dict[str, Any]:
    fields = Content.model_fields
    return {name: value for name, value in draft if value is not None and name in fields}


def _content(draft: Draft, **kept: Any) -> Content:
    content = Content(**kept | _given(draft))
    # A turn quotes whatever was said, brackets included.
    return following_text(content) if draft.links is None and draft.thread is None else content


def _audience(plan: Plan, draft: Draft) -> Audience:
    me = plan.identity
    usual = "" if draft.kind in _KINDS_FOR_EVERY_PROJECT else me.project or ""
    project = chosen_project(plan, draft.project, usual)
    audience = audience_for(me.org, draft.scope or "user", me.user, draft.readers, draft, project)
    me.require_write(audience)
    return audience


def _write(plan: Plan, draft: Draft, audience: Audience, content: Content) -> Version:
    timeline = _continued(plan, audience, content) or Timeline(audience)
    present = timeline.present(plan.identity, plan.now)
    if present and draft.if_new:
        raise VersionConflict(f"if_new: memory {timeline.id} has this text or key already")
    if present and content.position is None and present.statement.thread == content.thread:
        content = content.model_copy(update={"position": present.statement.position})
    version = Version(
        memory_id=timeline.id,
        origin=audience,
        scope=draft.scope or "user",
        readers=draft.readers,
        author=plan.identity.user,
        writer=plan.identity.user,
        at=plan.now,
        recorded_at=plan.now,
        content=placed(plan, audience, content),
    )
    return _add_unless_repeated(plan, draft, timeline, version)


def _continued(plan: Plan, audience: Audience, content: Content) -> Timeline | None:
    """The memory with this key or, without one, the memory that says the same now."""
    candidates = plan.lookup.in_slot(slot_of(audience, content))
    if content.key is not None:
        holders = [each for each in candidates if each.key == content.key]
        return max(holders, key=lambda each: _claim_to_key(plan, each), default=None)
    for timeline in candidates:
        present = timeline.present(plan.identity, plan.now)
        if present and present.author == plan.identity.user and _same(present.statement, content):
            return timeline
    return None


def _claim_to_key(plan: Plan, timeline: Timeline) -> tuple[bool, int]:
    """A key can outlive its memory and be given to another, so the living one comes first."""
    return timeline.present(plan.identity, plan.now) is not None, timeline.recent[-1].at


def _same(one: Content, other: Content) -> bool:
    fields = ("text", "key", "source", *_PLACE)
    return all(getattr(one, name) == getattr(other, name) for name in fields)


def _replace(plan: Plan, draft: Draft, memory_id: str) -> Version:
    timeline, base = plan.changeable(memory_id)
    kept = list(_KEPT_BY_REPLACEMENT)
    if draft.thread in (None, base.statement.thread):
        kept += _PLACE
    content = _content(draft, **{name: getattr(base.statement, name) for name in kept})
    readers = base.readers if draft.readers is None else draft.readers
    project = chosen_project(plan, draft.project, base.origin.project)
    audience = audience_for(
        base.origin.org, draft.scope or base.scope, base.author, readers, content, project
    )
    if audience != base.origin or content.key != base.statement.key:
        raise InvalidInput(
            "replaces: it keeps the audience, key, project and session; change those with update"
        )
    version = plan.next_version(base)
    version.content = placed(plan, audience, content)
    version.at = max(plan.now, base.at)
    check_key_is_free(plan, timeline, version)
    return _add_unless_repeated(plan, draft, timeline, version)


def _add_unless_repeated(plan: Plan, draft: Draft, timeline: Timeline, version: Version) -> Version:
    """`version` comes dated as it will be if the draft names no date."""
    zone, now = plan.identity.zone, _present(plan, timeline, version)
    version.at = max(version.at, now) if draft.at is None else start_of(draft.at, now, zone)
    held = timeline.holding(version.at)
    if held and _repeats(plan, held, version):
        # Saying it again changes only what is spelled out, and does not make it newer.
        version.content = held.statement.model_copy(update=_given(draft))
        version.expires_at = held.expires_at
        if draft.at is None or all(is_today(draft.at, each, zone) for each in (now, held.at)):
            version.at = held.at
    else:
        held = None
    if draft.expires_at is not None:
        set_expiry(plan, draft, version)
    _derive(plan, draft, version)
    if held and held.says_the_same_as(version):
        return held
    check_expiry(draft, version)
    version.begun = version.at <= now
    plan.add(timeline, version, "replace" if timeline.recent else "remember")
    if held and held.expires_at != version.expires_at:
        timeline.change_expiry(held, version.expires_at, same_text=True)
    return version


def _present(plan: Plan, timeline: Timeline, version: Version) -> int:
    """The time of a write, which stays after what it follows even if the clock has stepped back."""
    content = version.statement
    holders = plan.lookup.holders(version) if content.key and version.readers else []
    times = [each.clock(plan.now) for each in (timeline, *holders)]
    if content.thread is not None:
        times.append(plan.lookup.thread_end(version.origin, content.thread).at)
    return max(times)


def _derive(plan: Plan, draft: Draft, version: Version) -> None:
    """Tie a memory to its sources, which must still be as they were when it was made."""
    sources = draft.derived_from or {}
    plan.lookup.fetch_ids(sources)
    for source_id, seen in sources.items():
        timeline, source = plan.readable(source_id, seen)
        if timeline.audience != version.origin or source_id == version.memory_id:
            raise InvalidInput("derived_from: it names other memories with the same audience")
        version.expires_at = min(version.expires_at, source.expires_at)
        plan.derivations.add((version.memory_id, source_id))


def _repeats(plan: Plan, held: Version, version: Version) -> bool:
    return (
        held.content is not None
        and not held.is_expired(plan.now)
        and (held.origin, held.author) == (version.origin, version.author)
        and _same(held.content, version.statement)
    )
