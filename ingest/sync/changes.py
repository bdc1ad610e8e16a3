"""Work out the writes that bring one file's memories in step with it.

Only what changed in the file is written, so an edit or a share made through memvec stands until
the file changes that same field.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from memvec import Caller, Memory
from memvec.credentials import redact

from ..readers.base import Reading
from .dating import FileDates
from .pairing import Statement, pair
from .sharing import PRIVATE, Sharing, flag_for, may_write
from .state import Item, digest
from .stored import Teammates, find

Outcome = Literal[
    "added", "updated", "renamed", "restored", "removed", "unchanged", "already_stored", "forgotten"
]


@dataclass
class Change:
    outcome: Outcome | None
    item: Item | None = None
    """The bookmark to save once the write has succeeded."""
    drop: str | None = None
    """The id of a bookmark that it replaces."""
    add: dict[str, Any] | None = None
    edit: dict[str, Any] | None = None
    withdraw: str | None = None
    place: str = ""
    source: str | None = None
    """Names a file that is no longer there."""
    fault: str | None = None


def _out_of_sight(caller: Caller, item: Item) -> Change | None:
    """A memory hidden by a missing `--team` must not pass for a forgotten one."""
    if item.scope == "org" or may_write(caller.identity, item.scope):
        return None
    return Change(None, fault=f"was loaded for {item.scope}; pass {flag_for(item.scope)}")


def retire(caller: Caller, item: Item) -> Change:
    """The entry is no longer in its file, or the file is gone."""
    if item.borrowed:
        return Change(None, drop=item.id)
    memory = find(caller, item.id)
    if memory is None:
        return _out_of_sight(caller, item) or Change(None, replace(item, gone=True))
    if memory.status == "withdrawn" or memory.author != caller.identity.user:
        return Change(None, replace(item, gone=True))
    return Change("removed", replace(item, gone=True), withdraw=item.id, source=memory.source)


def confine(caller: Caller, item: Item, limit: Sharing) -> Change | None:
    """A narrower scope also covers the notes that cannot be read now, and the deleted ones."""
    if item.borrowed or Sharing(item.scope).within(limit, caller.identity.user):
        return None
    private = replace(item, scope=PRIVATE.scope, audience=digest(PRIVATE))
    memory = find(caller, item.id)
    if memory is None:
        return _out_of_sight(caller, item)
    outcome: Outcome | None = None if item.gone else "updated"
    return Change(outcome, private, edit={"id": item.id, **vars(PRIVATE)}, source=memory.source)


def leftovers(
    caller: Caller, items: Sequence[Item], limit: Sharing | None, *, remove: bool
) -> Iterator[Change]:
    """The changes for items that no entry answers to. `limit` is given when the scope changed."""
    for item in items:
        change = confine(caller, item, limit) if limit else None
        if remove and not item.gone and not (change and change.fault):
            retired = retire(caller, change.item if change and change.item else item)
            change = replace(retired, edit=change.edit if change else None)
        if change:
            yield change


@dataclass
class FileComparison:
    caller: Caller
    teammates: Teammates
    reading: Reading
    dates: FileDates
    edited: bool
    """Whether the bytes differ from last time, and not just the path or the settings."""

    def changes(
        self, new: Sequence[Statement], old: Sequence[Item], limit: Sharing | None
    ) -> list[Change]:
        pairs, unpaired = pair(new, old)
        changes = [
            replace(self._revise(each, item) if item else self._add(each), place=each.entry.place)
            for each, item in pairs
        ]
        # A row that could not be read may be any of the rows that seem to be gone.
        return [*changes, *leftovers(self.caller, unpaired, limit, remove=not self.reading.faults)]

    def _add(self, new: Statement, drop: str | None = None) -> Change:
        if change := self._from_export(new):
            return replace(change, drop=drop)
        twin = self.teammates.twin(new.fields, new.sharing)
        if twin and (memory := find(self.caller, twin)):
            unknown = Item(twin, audience=new.item.audience, borrowed=True)
            change = self._edit(new, unknown, memory)
            return replace(
                change, outcome=change.outcome if change.edit else "already_stored", drop=drop
            )
        at = self.dates.written(new.entry)
        draft = new.fields | vars(new.sharing) | {"at": None if at == self.dates.now else at}
        return Change("added", new.item, drop, add=draft)

    def _from_export(self, new: Statement) -> Change | None:
        """A file exported from this very store is its memory, and may carry an edit to it."""
        exported_id, text = new.entry.exported_id, new.fields["text"]
        if not exported_id or not (memory := find(self.caller, exported_id)):
            return None
        versions = self.caller.history(memory.id)
        if text.split() in (redact(version.text).split() for version in versions):
            return Change("already_stored")
        if memory.author == self.caller.identity.user and Sharing.of(memory) == new.sharing:
            return Change("updated", edit={"id": memory.id, "text": text})
        return None

    def _revise(self, new: Statement, item: Item) -> Change:
        if replace(new.item, id=item.id) == item:
            return Change("unchanged")
        memory = find(self.caller, item.id)
        if memory is None:
            return _out_of_sight(self.caller, item) or self._after_forgetting(new, item)
        if item.borrowed:
            return self._revise_borrowed(new, item, memory)
        twin = _changed(new, item, "text") and self.teammates.twin(
            new.fields, new.sharing, by_text=True
        )
        if twin and Sharing.of(memory) == new.sharing:
            # A teammate's copy of the folder got this edit first.
            return replace(self._add(new, drop=item.id), outcome="updated", withdraw=item.id)
        return self._edit(new, item, memory)

    def _after_forgetting(self, new: Statement, item: Item) -> Change:
        differs = (new.item.fields, new.item.stated) != (item.fields, item.stated)
        if _changed(new, item, "text") or (self.edited and differs and not new.entry.place):
            return self._add(new, drop=item.id)
        return Change("forgotten", replace(new.item, id=item.id, borrowed=item.borrowed))

    def _revise_borrowed(self, new: Statement, item: Item, memory: Memory) -> Change:
        """A teammate's memory is edited only through the very file that it came from."""
        if new.item.audience != item.audience:
            self.reading.warn(
                f"{memory.author} loaded it too, and that copy stays in {memory.scope}"
            )
        elif memory.status != "withdrawn":
            if memory.source == new.fields["source"]:
                return self._edit(new, item, memory)
            if memory.text == new.fields["text"] or not _changed(new, item, "text"):
                return Change("unchanged", replace(new.item, id=item.id, borrowed=True))
        return self._add(new, drop=item.id)

    def _edit(self, new: Statement, item: Item, memory: Memory) -> Change:
        kept = replace(new.item, id=item.id, borrowed=item.borrowed)
        if item.borrowed and memory.source != new.fields["source"]:
            return Change("unchanged", kept)
        edit = {
            name: new.fields.get(name)
            for name in new.fields.keys() | item.fields.keys()
            if _changed(new, item, name) and _differs(new.fields.get(name), getattr(memory, name))
        }
        if "thread" in edit:
            edit["position"] = new.fields.get("position")
        edit |= self._date(new, item, memory, rewritten="text" in edit)
        edit |= self._audience(new, item, memory)
        outcome: Outcome = "renamed" if "source" in edit and not self.edited else "updated"
        if memory.status == "withdrawn" and (item.gone or "text" in edit):
            outcome = "restored"
            edit.setdefault("text", memory.text)
        if not edit:
            return Change("unchanged", kept)
        return Change(outcome, kept, edit={"id": item.id, **edit})

    def _date(
        self, new: Statement, item: Item, memory: Memory, *, rewritten: bool
    ) -> dict[str, Any]:
        """Without an `at`, new text takes the time of the run and old text keeps its date."""
        redated = new.item.stated != item.stated
        stated = self.dates.stated(new.entry)
        if rewritten and not redated and new.fields["text"].split() == memory.text.split():
            return {"at": memory.at}
        if rewritten:
            at = self.dates.written(new.entry)
            advanced = (redated or not stated) and max(memory.at, memory.until or memory.at) < at
            return {"at": at} if advanced and at < self.dates.now else {}
        corrected = redated and item.stated and not _changed(new, item, "text")
        if corrected and stated and memory.status == "current":
            if stated > memory.at:
                return {"at": stated}
            if stated.date() < memory.at.date():
                self.reading.warn(
                    f"keeps its date of {memory.at:%Y-%m-%d}: dates only move forward"
                )
        return {}

    def _audience(self, new: Statement, item: Item, memory: Memory) -> dict[str, Any]:
        current = Sharing.of(memory)
        is_another_note = item.gone and _changed(new, item, "text")
        if item.borrowed or current == new.sharing:
            return {}
        if new.item.audience == item.audience and not is_another_note:
            return {}
        if digest(current) == item.audience or new.sharing.within(
            current, self.caller.identity.user
        ):
            return vars(new.sharing)
        self.reading.warn(f"keeps the audience that it was given in memvec: {current}")
        return {}


def _changed(new: Statement, item: Item, name: str) -> bool:
    return new.item.fields.get(name) != item.fields.get(name)


def _differs(wanted: object, stored: object) -> bool:
    if isinstance(stored, tuple | dict) and not stored:
        return bool(wanted)
    return wanted != (list(stored) if isinstance(stored, tuple) else stored)
