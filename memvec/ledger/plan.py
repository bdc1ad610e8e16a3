"""A batch of writes, worked out in memory before anything is embedded or saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from memvec.errors import MemvecError, NotFound
from memvec.ledger.lookup import Lookup
from memvec.records.access import Audience, Identity
from memvec.records.timeline import Timeline, Version


class Stored(NamedTuple):
    """A timeline as the ledger has it, to tell later what the plan changed."""

    audience: Audience
    validity: dict[Version, dict[str, int]]


def validity(version: Version) -> dict[str, int]:
    """The only things that ever change in a saved version."""
    return {name: getattr(version, name) for name in ("at", "until", "expires_at", "withdrawn")}


def not_found(memory_id: str) -> NotFound:
    return NotFound(f"no memory {memory_id[:40]!r} that you can read; check the id and the caller")


@contextmanager
def numbered(index: int, total: int) -> Iterator[None]:
    """Name the item of a batch that an error is about."""
    try:
        yield
    except MemvecError as error:
        if total == 1:
            raise
        raise type(error)(f"item {index}: {error}") from None


@dataclass
class Plan:
    identity: Identity
    now: int
    lookup: Lookup
    added: list[tuple[Timeline, Version]] = field(default_factory=list)
    before: dict[Timeline, Stored] = field(default_factory=dict)
    actions: list[tuple[str, Timeline, Audience]] = field(default_factory=list)

    @property
    def changes_anything(self) -> bool:
        return bool(self.added) or any(
            validity(version) != before
            for stored in self.before.values()
            for version, before in stored.validity.items()
        )

    def changeable(self, memory_id: str) -> tuple[Timeline, Version]:
        """A memory that the caller may change, and the version that a change starts from."""
        timeline = self.lookup.by_id(memory_id)
        base = timeline.editable(self.identity, self.now) if timeline else None
        if timeline is None or base is None:
            raise not_found(memory_id)
        self.identity.require_write(timeline.audience)
        self._keep_stored_state(timeline)
        return timeline, base

    def add(self, timeline: Timeline, version: Version, action: str | None) -> Version:
        """Add a version, which moves the memory to the audience that it was written for."""
        self._keep_stored_state(timeline)
        timeline.audience = version.origin
        timeline.add(version)
        self.added.append((timeline, version))
        if version.content is not None:
            self.lookup.note(timeline, version.content)
        if action is not None:
            self.actions.append((action, timeline, version.origin))
        return version

    def successor(self, base: Version) -> Version:
        """An unsaved copy of a version, written now by this caller."""
        return Version(
            memory_id=base.memory_id,
            origin=base.origin,
            scope=base.scope,
            readers=base.readers,
            author=base.author,
            writer=self.identity.user,
            at=base.at,
            recorded_at=self.now,
            expires_at=base.expires_at,
            content=base.content,
        )

    def _keep_stored_state(self, timeline: Timeline) -> None:
        if timeline not in self.before:
            saved = {each: validity(each) for each in timeline.versions}
            self.before[timeline] = Stored(timeline.audience, saved)
