"""Partitions held in memory, each brought up to the ledger snapshot of the search that uses it."""

import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from sqlalchemy import Connection

from memvec.forks import ProcessLock
from memvec.index.block import Segment, merge
from memvec.index.loading import Part, holds_fewer, load_changes, load_partitions
from memvec.index.reach import Group, Reaches
from memvec.index.saved_rows import SavedRows
from memvec.ledger.partitions import CHANGES_KEPT, changed_since

_MERGE_RATIO = 8
_LARGEST_MERGE = 50_000  # Rows; a larger one would be a visible pause in somebody's search.
_LOAD_LOCKS = 64


@dataclass(eq=False)
class Cached:
    """A group as of one snapshot. Catching up makes a new one and shares the blocks."""

    counters: Mapping[int, int]
    segments: list[Segment]
    has_past: bool
    used: float = field(default_factory=time.monotonic)
    nbytes: int = 0
    """As last counted."""

    def is_ahead_of(self, counters: Mapping[int, int]) -> bool:
        return any(own > counters.get(each, own) for each, own in self.counters.items())

    def serves(self, group: Group, with_past: bool) -> bool:
        return self.counters == group.counters and (self.has_past or not with_past)


class PartitionCache:
    def __init__(self, max_bytes: int, ann_threshold: int) -> None:
        self._max_bytes = max_bytes
        self._ann_threshold = ann_threshold
        self.reaches = Reaches()
        self.saved_rows: SavedRows | None = None
        self.entries: Mapping[Hashable, Cached] = {}
        """Replaced, never changed: read before a snapshot begins, it is never ahead of it."""
        self._bytes = 0
        self._lock = ProcessLock()
        self._loading = [ProcessLock() for _ in range(_LOAD_LOCKS)]

    def segments(
        self,
        connection: Connection,
        groups: Sequence[Group],
        earlier: Mapping[Hashable, Cached],
        dimension: int,
        *,
        with_past: bool,
    ) -> list[list[Segment]]:
        """Each group exactly as this snapshot has it. `earlier` is `entries` from before it."""
        started = time.monotonic()
        found = []
        for group in groups:
            cached = earlier.get(group.key)
            if cached is None or not cached.serves(group, with_past):
                with self._loading[hash(group.key) % _LOAD_LOCKS]:
                    latest = self.entries.get(group.key)
                    if latest and not latest.is_ahead_of(group.counters):
                        cached = latest
                    cached = self._loaded(connection, group, cached, dimension, with_past)
                    self._keep(group.key, cached)
            self._touch(group.key, cached)
            found.append(cached.segments)
        if self._bytes > self._max_bytes:
            self._evict(used_before=started)
        return found

    def _loaded(
        self,
        connection: Connection,
        group: Group,
        cached: Cached | None,
        dimension: int,
        with_past: bool,
    ) -> Cached:
        ids, threshold = list(group.counters), self._ann_threshold
        if cached is None or not any(_can_follow(cached, group, each) for each in ids):
            cached = self._anew(connection, group, dimension)
        if cached.counters != group.counters:
            cached = _caught_up(connection, group, cached, dimension)
        # Chroma proposes old chunks too, and how many it lacks is told by counting them all.
        large = sum(each.sizes.standing for each in cached.segments) >= threshold
        if (with_past or large) and not cached.has_past:
            few = holds_fewer(connection, ids, "past", threshold)
            past = load_partitions(connection, ids, "past", dimension if few else None)
            cached = Cached(group.counters, [*map(Segment, past), *cached.segments], has_past=True)
        return cached

    def _anew(self, connection: Connection, group: Group, dimension: int) -> Cached:
        """A large one leaves its vectors in the ledger. From a file, it may be a little behind."""
        ids, counters = list(group.counters), group.counters
        if few := holds_fewer(connection, ids, "present", self._ann_threshold):
            blocks = load_partitions(connection, ids, "present", dimension)
        elif self.saved_rows and group.partition:
            counter, blocks = self.saved_rows.load(connection, group.partition)
            counters = {group.partition.id: counter}
        else:
            blocks = load_partitions(connection, ids, "all", None)
        return Cached(counters, list(map(Segment, blocks)), has_past=not few)

    def _keep(self, key: Hashable, cached: Cached) -> None:
        with self._lock:
            previous = self.entries.get(key)
            if previous is None or not previous.is_ahead_of(cached.counters):
                self.entries = {**self.entries, key: cached}
                self._bytes += cached.nbytes - (previous.nbytes if previous else 0)

    def _touch(self, key: Hashable, cached: Cached) -> None:
        cached.used = time.monotonic()
        # Counted on each use, since an exact search may have loaded vectors.
        nbytes = sum(segment.block.nbytes for segment in cached.segments)
        if nbytes != cached.nbytes:
            with self._lock:
                if self.entries.get(key) is cached:
                    self._bytes += nbytes - cached.nbytes
                    cached.nbytes = nbytes

    def release_vectors(self, partition_id: int) -> None:
        """For a partition that Chroma has taken over."""
        cached = self.entries.get(partition_id)
        for segment in cached.segments if cached else ():
            if len(segment.block) > _LARGEST_MERGE:
                segment.block.vectors = None

    def _evict(self, used_before: float) -> None:
        """Least recently used first, but never what the running search needs."""
        with self._lock:
            entries = dict(self.entries)
            for key, cached in sorted(entries.items(), key=lambda item: item[1].used):
                if self._bytes <= self._max_bytes or cached.used >= used_before:
                    break
                self._bytes -= entries.pop(key).nbytes
            self.entries = entries

    def clear(self) -> None:
        with self._lock:
            self.entries, self._bytes = {}, 0


def _can_follow(cached: Cached, group: Group, partition_id: int) -> bool:
    """Whether the partition's log still has every change since it was cached."""
    then, now = cached.counters.get(partition_id), group.counters.get(partition_id)
    return then is not None and now is not None and 0 <= now - then <= CHANGES_KEPT


def _caught_up(connection: Connection, group: Group, cached: Cached, dimension: int) -> Cached:
    differing = {each for each, _ in cached.counters.items() ^ group.counters.items()}
    changed = {
        each: changed_since(connection, each, cached.counters[each])
        for each in differing
        if _can_follow(cached, group, each)
    }
    unlogged = sorted(differing - changed.keys())
    version_ids = np.fromiter(chain.from_iterable(changed.values()), np.int64)
    segments = [each.without(version_ids, unlogged) for each in cached.segments]
    segments = [each for each in segments if each.size]
    part: Part = "all" if cached.has_past else "present"
    joined = [each for each in unlogged if each in group.counters]
    segments += map(Segment, load_partitions(connection, joined, part, dimension))
    segments += map(Segment, load_changes(connection, changed, part, dimension))
    while len(segments) > 1 and _worth_merging(*segments[-2:]):
        segments[-2:] = [merge(segments[-2:])]
    return Cached(group.counters, segments, cached.has_past)


def _worth_merging(older: Segment, newer: Segment) -> bool:
    """Sizes fall off steeply, so a partition has few segments and a write moves few rows."""
    total = older.size + newer.size
    return total <= _LARGEST_MERGE and older.size <= max(newer.size * _MERGE_RATIO, 64)
