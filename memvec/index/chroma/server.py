"""Decides when a Chroma server is used, and when its collections are brought up to date."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import NamedTuple

import numpy as np

from memvec.errors import StoreError
from memvec.forks import ProcessLock
from memvec.index.chroma.client import BATCH, ChromaClient, ChromaError, Collection
from memvec.index.chroma.mirror import Gone, Marks, Mirror
from memvec.index.chroma.scheduling import BACKLOG_WORTH_INDEXING, Scheduler, is_behind, is_small
from memvec.index.postings import Floats, Ints
from memvec.ledger import partitions
from memvec.ledger.database import Database, read_setting
from memvec.ledger.partitions import Partition

log = logging.getLogger("memvec")

RETRY_SECONDS = 5.0
"""How long a server that failed is left alone."""
REFRESH_SECONDS = 1.0
VERIFY_SECONDS = 300.0
_MOST_PROPOSALS = 10_000  # More are asked for only of a collection that has barely begun.
_CRASHES_THAT_CONDEMN = 2
_SPARE = 8  # Proposals that were erased a moment ago must not leave the pool short.

Election = Callable[[str], AbstractContextManager[bool]]
"""Says whether this process is to do a task. It saves work; two doing it would still be right."""


class _Known(NamedTuple):
    collection: Collection
    marks: Marks
    verified: float


class ServerIndexes:
    saved_rows = None

    def __init__(
        self,
        database: Database,
        client: ChromaClient,
        on_ready: Callable[[int], None],
        elected: Election = lambda _: nullcontext(True),
        sweep_folders: Callable[[], None] = lambda: None,
    ) -> None:
        """An embedded store may also have folders, from an opening without the server."""
        self._sweep_folders = sweep_folders
        self._database = database
        self._client = client
        self._on_ready = on_ready
        self._elected = elected
        with database.read() as connection:
            self._prefix = f"memvec-{read_setting(connection, 'store_id')}-"
        self._known: dict[int, _Known] = {}
        self._crashes = Counter[str]()
        self._updating: dict[int, ProcessLock] = {}
        self._scheduler = Scheduler()
        self._closed = False

    @property
    def reachable(self) -> bool:
        """Ask the server now. The answer never waits for more than a few seconds."""
        if self._is_down():
            return False
        try:
            self._client.check()
        except ChromaError as error:
            self._give_up(error)
        return not self._is_down()

    def indexed_through(self, partition: Partition, size: int) -> int | None:
        if self._is_down():
            return None
        if self._needs_update(partition, size):
            if is_small(size):
                self._update(partition, wait=False)
            elif not self._scheduler.is_paused(partition):
                if partition.id not in self._known:
                    # Finding a built collection is quicker than loading the vectors to do without.
                    self._update(partition, wait=False, catch_up=False)
                self._update_in_background(partition)
        known = self._usable(partition)
        return known.marks.through if known else None

    def propose(self, partition: Partition, vector: Floats, n: int) -> Ints | None:
        known = self._usable(partition)
        if known is None or n > _MOST_PROPOSALS:
            return None
        lag = 0 if known.marks.generation == partition.generation else _SPARE
        try:
            return np.array(self._client.nearest(known.collection, vector, n + lag), np.int64)
        except ChromaError as error:
            if error.status == 404:
                self._known.pop(partition.id, None)
            # Distributed Chroma refuses to give that many results, which is no outage.
            elif not (n + lag > BATCH and 400 <= (error.status or 0) < 500):
                self._give_up(error)
            return None

    def indexed(self, partition: Partition) -> int:
        try:
            found = None if self._is_down() else self._client.find(self._name(partition.id))
            return self._client.count(found) if found else 0
        except ChromaError as error:
            self._give_up(error)
            return 0

    def build(self, partition: Partition) -> bool:
        self._update(partition, wait=True)
        known = self._usable(partition)
        return known is not None and known.marks.through >= partition.counter

    def sweep(self) -> None:
        """Delete erased vectors from every collection. While Chroma is down, they wait for it."""
        self._sweep_folders()
        if self._is_down():
            return
        try:
            found = {
                int(each.name.removeprefix(self._prefix)): each
                for each in self._client.collections(self._prefix)
            }
            with self._database.read() as connection:
                outdated = [
                    partition_id
                    for partition_id, each in found.items()
                    if not partitions.is_at(connection, partition_id, Marks.of(each).generation)
                ]
            for partition_id in outdated:
                self._clean(partition_id)
        except ChromaError as error:
            self._give_up(error)

    def close(self) -> None:
        self._closed = True
        self._scheduler.cancel()
        for lock in list(self._updating.values()):
            with lock:
                pass
        self._client.close()

    def _name(self, partition_id: int) -> str:
        return f"{self._prefix}{partition_id}"

    def _is_down(self) -> bool:
        return self._closed or self._scheduler.is_paused()

    def _usable(self, partition: Partition) -> _Known | None:
        known = self._known.get(partition.id)
        return known if known and known.marks.can_follow(partition) else None

    def _needs_update(self, partition: Partition, size: int) -> bool:
        known = self._known.get(partition.id)
        return (
            known is None
            or known.marks.generation < partition.generation
            or is_behind(partition.counter - known.marks.through, size)
            or time.monotonic() - known.verified > VERIFY_SECONDS
        )

    def _lock(self, partition_id: int) -> ProcessLock:
        return self._updating.setdefault(partition_id, ProcessLock())

    def _update_in_background(self, partition: Partition) -> None:
        def run() -> None:
            try:
                self._update(partition, wait=False)
            except StoreError as error:
                if not self._closed:
                    log.warning("A Chroma collection could not be updated yet: %s", error)

        self._scheduler.pause(REFRESH_SECONDS, partition)
        self._scheduler.run_later(partition, run)

    def _update(self, partition: Partition, *, wait: bool, catch_up: bool = True) -> None:
        lock = self._lock(partition.id)
        if not lock.acquire(blocking=wait):
            return None
        try:
            # A collection that has to be dropped is started again at once.
            for _ in range(2):
                with suppress(Gone):
                    return None if self._closed else self._attach(partition, catch_up)
                self._known.pop(partition.id, None)
        except ChromaError as error:
            self._give_up(error)
        finally:
            lock.release()

    def _attach(self, partition: Partition, catch_up: bool) -> None:
        name, known = self._name(partition.id), self._known.get(partition.id)
        with self._elected(name) as mine, self._dropped_if_damaged(name):
            mirror = Mirror.of(self._database, self._client, name, partition)
            same = known is not None and known.collection.id == mirror.collection.id
            verified = known.verified if known and same else -math.inf
            if time.monotonic() - verified > VERIFY_SECONDS:
                mirror.verify()
                verified = time.monotonic()
            if mine and catch_up:
                mirror.catch_up(stopped=lambda: self._closed)
        marks = Marks.of(mirror.collection)
        self._known[partition.id] = _Known(mirror.collection, marks, verified)
        if partition.counter - marks.through < BACKLOG_WORTH_INDEXING:
            self._on_ready(partition.id)

    def _clean(self, partition_id: int) -> None:
        """Whoever is updating the collection now is left to it: each of its steps deletes too."""
        name, lock = self._name(partition_id), self._lock(partition_id)
        if not lock.acquire(blocking=False):
            return
        try:
            with self._elected(name) as mine, self._dropped_if_damaged(name), suppress(Gone):
                if mine and (collection := self._client.find(name)):
                    Mirror(self._database, self._client, collection, partition_id).delete_departed()
        finally:
            lock.release()

    @contextmanager
    def _dropped_if_damaged(self, name: str) -> Iterator[None]:
        """Killed during a flush, Chroma can be left with a collection on which it answers 500
        from then on, or crashes each time that it is started again."""
        if self._crashes[name] >= _CRASHES_THAT_CONDEMN:
            self._client.drop(name)
            del self._crashes[name]
        try:
            yield
        except ChromaError as error:
            self._crashes[name] += error.hung_up
            if error.status == 500:
                self._client.drop(name)
            raise
        del self._crashes[name]

    def _give_up(self, error: ChromaError) -> None:
        """Every collection is verified again before it is next used: the server may have died."""
        if not self._is_down():
            log.warning("Chroma failed, so search is exact until it is back: %s", error)
        self._scheduler.pause(RETRY_SECONDS)
        self._known = {}
