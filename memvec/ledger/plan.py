"""A batch of writes, worked out in memory before anything is embedded or saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from heapq import nlargest
from operator import attrgetter
from typing import Any, NamedTuple

from memvec.errors import MemvecError, not_found
from memvec.ledger.lookup import Lookup
from memvec.ledger.versions import validity
from memvec.records.access import Audience, Identity
from memvec.records.timeline import Marker, Timeline, Version
from memvec.records.times import NEVER

_CONTENT, _PLACE = attrgetter("content"), attrgetter("at", "id")


class Stored(NamedTuple):
    """A timeline as the ledger has it, to tell later what the plan changed."""

    audience: Audience
    validity: dict[Version, dict[str, Any]]


def _validities(versions: list[Version]) -> dict[Version, dict[str, Any]]:
    return {each: validity(each) for each in versions}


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
class Edits:
    """Changes to timelines, by a user or by the store itself."""

    org: str
    actor: str | None
    now: int
    lookup: Lookup
    added: list[tuple[Timeline, Version]] = field(default_factory=list)
    removed: list[Version] = field(default_factory=list)
    before: dict[Timeline, Stored] = field(default_factory=dict)
    actions: list[tuple[str, Timeline, Audience]] = field(default_factory=list)
    derivations: set[tuple[str, str]] = field(default_factory=set)
    """Each as the derived memory's id and its source's."""
    rulings: dict[tuple[str, str], bool] = field(default_factory=dict)
    """Pairs of memories that are both true, or for which that is taken back."""
    ttls: dict[Audience, int] = field(default_factory=dict)

    def changed(self) -> list[Timeline]:
        return [
            timeline
            for timeline, stored in self.before.items()
            if _validities(timeline.recent) != stored.validity
        ]

    def latest_stored(self) -> list[Version]:
        """The last stored statements of the memories that get a new one, which may repeat them."""
        continued = dict.fromkeys(timeline for timeline, version in self.added if version.content)
        return [
            version
            for timeline in continued
            for version in nlargest(2, filter(_CONTENT, self.before[timeline].validity), _PLACE)
        ]

    def track(self, timeline: Timeline) -> None:
        """Call this before changing a timeline."""
        if timeline in self.before:
            return
        stored = self.before[timeline] = Stored(timeline.audience, _validities(timeline.recent))
        if read := timeline.read_earlier:

            def read_and_track() -> list[Version]:
                earlier = read()
                stored.validity.update(_validities(earlier))
                return earlier

            timeline.read_earlier = read_and_track

    def add(self, timeline: Timeline, version: Version, action: str | None) -> Version:
        """Add a version. A statement moves the memory to the audience that it was written for."""
        self.track(timeline)
        timeline.add(version, self.now)
        self.added.append((timeline, version))
        if version.content is not None:
            timeline.audience = version.origin
            self.lookup.note(timeline, version.content)
        if action is not None:
            self.actions.append((action, timeline, version.origin))
        return version

    def remove_ending(self, timeline: Timeline) -> None:
        marker = timeline.versions.pop()
        if marker.id:
            self.removed.append(marker)
        else:
            self.added.remove((timeline, marker))

    def next_version(self, base: Version) -> Version:
        """An unsaved copy of a version, written now by the actor."""
        return Version(
            memory_id=base.memory_id,
            origin=base.origin,
            scope=base.scope,
            readers=base.readers,
            author=base.author,
            writer=self.actor,
            at=base.at,
            recorded_at=self.now,
            expires_at=base.expires_at,
            content=base.content,
        )

    def marker(
        self, base: Version, at: int, marker: Marker | None, by: str | None = None
    ) -> Version:
        """An unsaved marker that ends a version."""
        blank = replace(self.next_version(base), expires_at=NEVER, content=None)
        return replace(blank, at=at, marker=marker, replaced_by=by)


@dataclass(kw_only=True)
class Plan(Edits):
    """The edits of one caller, within their rights."""

    identity: Identity

    def readable(self, memory_id: str, if_version: str | None = None) -> tuple[Timeline, Version]:
        """A memory that the caller may read, and the version that `get` gives them."""
        timeline = self.lookup.by_id(memory_id)
        base = timeline.editable(self.identity, self.now) if timeline else None
        if timeline is None or base is None:
            raise not_found(memory_id)
        base.require_version(if_version)
        return timeline, base

    def changeable(self, memory_id: str, if_version: str | None = None) -> tuple[Timeline, Version]:
        """The same, for a memory that they may also change."""
        timeline, base = self.readable(memory_id, if_version)
        self.identity.require_write(timeline.audience)
        self.track(timeline)
        return timeline, base
