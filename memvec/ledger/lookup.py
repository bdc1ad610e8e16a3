"""The stored timelines that one batch of writes may touch, fetched in bulk and loaded once."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from sqlalchemy import BindParameter, Connection, Select, bindparam, false, select

from memvec.ledger import partitions
from memvec.ledger.schema import versions
from memvec.ledger.versions import hint, load_recent, text_hint
from memvec.records.access import Audience
from memvec.records.batches import batches
from memvec.records.results import Content
from memvec.records.timeline import Timeline, Version
from memvec.records.times import NEVER

Slot = tuple[Audience, str | None, int | None]
"""Where to look for the memory that a write would continue: a key or none, and a hint."""
_Search = Literal["text", "live key", "key"]

_IN_PARTITION = versions.c.partition_id == bindparam("partition")
_HINTS: BindParameter[int] = bindparam("hints", expanding=True)
_MEMORIES = select(versions.c.memory_id).where(_IN_PARTITION)
_BY_HINT: dict[_Search, Select[str]] = {
    "text": _MEMORIES.where(versions.c.text_hint.in_(_HINTS)),
    "live key": _MEMORIES.where(versions.c.key_hint.in_(_HINTS), versions.c.ended == false()),
    "key": _MEMORIES.where(versions.c.key_hint.in_(_HINTS)),
}
_LAST_TURN = (
    select(versions.c.position, versions.c.at, versions.c.begun)
    .where(_IN_PARTITION, versions.c.thread_hint == bindparam("thread"))
    .order_by(versions.c.position.desc())
    .limit(1)
)


class ThreadEnd(NamedTuple):
    position: int = -1
    at: int = -NEVER
    """Of the last turn, if that has begun."""


def slot_of(audience: Audience, content: Content) -> Slot:
    if content.key is not None:
        return audience, content.key, hint(content.key)
    return audience, None, text_hint(content)


class Lookup:
    """Answers include what the batch itself has written so far."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._timelines: dict[str, Timeline] = {}
        self._slots: dict[Slot, dict[str, Timeline]] = defaultdict(dict)
        self._fetched: set[Slot] = set()
        self._partitions: dict[Audience, int | None] = {}
        self._thread_ends: dict[tuple[Audience, str], ThreadEnd] = {}
        self._audiences: dict[Audience, list[Audience]] = {}

    def fetch_ids(self, memory_ids: Iterable[str]) -> None:
        missing = [each for each in memory_ids if each not in self._timelines]
        for timeline in load_recent(self._connection, missing).values():
            self._timelines[timeline.id] = timeline
            for version in timeline.recent:
                if version.content is not None:
                    self._slots[slot_of(timeline.audience, version.content)][timeline.id] = timeline

    def fetch_slots(self, slots: Iterable[Slot]) -> None:
        new = set(slots) - self._fetched
        self._fetched |= new
        keys = [slot for slot in new if slot[1] is not None]
        self._search("text", new.difference(keys))
        self._search("live key", keys)
        # A key's past matters only when no memory is sure to hold it now.
        self._search("key", [slot for slot in keys if not self._is_held(slot)])

    def _search(self, by: _Search, slots: Iterable[Slot]) -> None:
        wanted = defaultdict(list)
        for audience, _, value in slots:
            wanted[audience].append(value)
        for audience, hints in wanted.items():
            partition = self._partition(audience)
            for batch in batches(hints if partition else []):
                found = {"partition": partition, "hints": batch}
                self.fetch_ids(self._connection.scalars(_BY_HINT[by], found).all())

    def _is_held(self, slot: Slot) -> bool:
        return any(
            each.key == slot[1] and each.recent[-1].content and each.recent[-1].expires_at == NEVER
            for each in self.in_slot(slot)
        )

    def by_id(self, memory_id: str) -> Timeline | None:
        self.fetch_ids([memory_id])
        return self._timelines.get(memory_id)

    def in_slot(self, slot: Slot) -> list[Timeline]:
        """Candidates only: a hint may match by chance, or through an old version."""
        if slot not in self._fetched:
            self.fetch_slots([slot])
        return [each for each in self._slots[slot].values() if each.audience == slot[0]]

    def holders(self, version: Version) -> list[Timeline]:
        """The memories that answer to a version's key, also those that only other authors read."""
        space, key = version.key_space, version.statement.key
        audiences = {version.origin}
        if version.readers:
            if space not in self._audiences:
                self._audiences[space] = partitions.of_any_author(self._connection, space)
            audiences.update(self._audiences[space])
        return [
            timeline
            for audience in audiences
            for timeline in self.in_slot(slot_of(audience, version.statement))
            if key is not None and timeline.key == key and (last := timeline.last_statement)
            if audience == version.origin or last.key_space == space
        ]

    def thread_end(self, audience: Audience, thread: str) -> ThreadEnd:
        if (audience, thread) not in self._thread_ends:
            where = {"partition": self._partition(audience), "thread": hint(thread)}
            last = self._connection.execute(_LAST_TURN, where).first()
            end = ThreadEnd(last.position, last.at if last.begun else -NEVER) if last else None
            self._thread_ends[audience, thread] = end or ThreadEnd()
        return self._thread_ends[audience, thread]

    def note(self, timeline: Timeline, content: Content) -> None:
        """Take in a statement that the batch has just added."""
        audience = timeline.audience
        self._timelines[timeline.id] = timeline
        self._slots[slot_of(audience, content)][timeline.id] = timeline
        if content.thread is not None and content.position is not None:
            end = self.thread_end(audience, content.thread)
            position = max(end.position, content.position)
            self._thread_ends[audience, content.thread] = end._replace(position=position)

    def _partition(self, audience: Audience) -> int | None:
        if audience not in self._partitions:
            found = partitions.find(self._connection, audience)
            self._partitions[audience] = found.id if found else None
        return self._partitions[audience]
