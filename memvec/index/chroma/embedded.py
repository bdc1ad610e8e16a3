"""Keeps the Chroma indexes that this process owns in step with the ledger."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from memvec.errors import StoreError
from memvec.forks import ProcessLock, in_child
from memvec.index import saved_rows
from memvec.index.chroma import folder as chroma_folder
from memvec.index.chroma.folder import FolderIndex, Removed
from memvec.index.chroma.provenance import is_in_ledger, latest_write
from memvec.index.chroma.scheduling import Scheduler, is_behind, is_small
from memvec.index.loading import ids_to_index, load_vectors
from memvec.index.postings import Floats, Ints
from memvec.index.saved_rows import SavedRows
from memvec.ledger import partitions, timeouts
from memvec.ledger.chunks import read_model
from memvec.ledger.database import Database
from memvec.ledger.partitions import Partition

log = logging.getLogger("memvec")

DEBOUNCE_SECONDS = 2.0
SEARCHES_PER_REBUILD = 5_000
"""About as many exact searches as cost one build. Both grow with the partition."""
_RETRY_SECONDS = 30.0
_BATCH = 2_000
_SLOWER_TO_LOAD_THAN_TO_OPEN = 100_000
_MOST_OPEN = 12  # Each costs some 3 MB.
_HANDLES_EACH = 13
_OPEN_FILES_STAY = os.name == "nt"
"""Windows deletes no file that is open, so an erasure waits for an index's owner to let go."""
_WATCH_SECONDS = 0.5
_LETTING_GO_SECONDS = 30.0


class _Outdated(Exception):
    """The partition has moved to a new generation."""


def _version_of(index: FolderIndex) -> tuple[int, int]:
    return index.partition.id, index.partition.generation


def _most_open() -> int:
    """Two thirds of the process's file handles are left to the ledger and the application."""
    allowed = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    return _MOST_OPEN if allowed < 0 else max(min(allowed // 3 // _HANDLES_EACH, _MOST_OPEN), 1)


class EmbeddedIndexes:
    def __init__(self, database: Database, root: Path, on_ready: Callable[[int], None]) -> None:
        self._database = database
        self._root = root
        self._on_ready = on_ready
        self.saved_rows = SavedRows(database, root)
        self._indexes: dict[int, FolderIndex] = {}
        """Least recently used first."""
        self._searched_exactly: dict[int, tuple[int, int]] = {}
        """For a partition with no index: its generation, and the searches in that."""
        self._scheduler = Scheduler()
        self._state, self._building = ProcessLock(), ProcessLock()
        self._closed = database.read_only
        in_child(self._disown)

    def indexed_through(self, partition: Partition, size: int) -> int | None:
        index = self._current(partition)
        small = is_small(size)
        if index and not is_behind(size - index.size, size):
            return index.through
        if self._closed or self._scheduler.is_paused(partition):
            return index.through if index else None
        large = size >= _SLOWER_TO_LOAD_THAN_TO_OPEN
        if small or (large and not index and FolderIndex(self._root, partition).sealed):
            self._try_to_update(partition, wait=False, catch_up=small)
            index = self._current(partition)
        elif index or self._is_worth_building(partition):
            update = partial(self._try_to_update, partition, wait=True)
            self._scheduler.run_later(partition, update, DEBOUNCE_SECONDS)
        return index.through if index else None

    def _is_worth_building(self, partition: Partition) -> bool:
        """Where one erasure has deleted the index another may, so a rebuild has to be earned."""
        generation, searches = self._searched_exactly.get(partition.id, (-1, 0))
        searches = searches + 1 if generation == partition.generation else 1
        self._searched_exactly[partition.id] = partition.generation, searches
        is_earned = not partition.generation or searches >= SEARCHES_PER_REBUILD
        return is_earned or FolderIndex(self._root, partition).sealed

    def propose(self, partition: Partition, vector: Floats, n: int) -> Ints | None:
        index = self._current(partition)
        if index is None:
            return None
        try:
            return index.query(vector, n)
        except Exception as error:  # noqa: BLE001 - Chroma's errors have no common base
            self._give_up(index, error)
            return None

    def indexed(self, partition: Partition) -> int:
        """How many chunks this process's index of the partition holds."""
        index = self._current(partition)
        return index.size if index else 0

    def build(self, partition: Partition) -> bool:
        """Catch up now. False if another process owns the index, or Chroma failed."""
        self._try_to_update(partition, wait=True)
        index = self._current(partition)
        if index and index.size >= saved_rows.FEWEST_ROWS:
            with self._database.read() as connection:
                if latest := partitions.find(connection, partition.audience):
                    self.saved_rows.load(connection, latest)
        return index is not None

    def sweep(self) -> None:
        """Delete every index that may hold an erased vector, whoever owns it."""
        try:
            held = list(self._indexes.values())
            known = {*chroma_folder.folders(self._root), *map(_version_of, held)}
            if not known:
                return
            with self._database.read() as connection:
                outdated = [each for each in known if not partitions.is_at(connection, *each)]
            in_use = [each for each in outdated if not self._remove_unless_in_use(*each)]
            # Until then its vectors are in memory, and no other process can take it over.
            for index in held:
                if _version_of(index) in outdated:
                    self._release(index, keep=False)
            for partition_id, generation in known.difference(outdated):
                chroma_folder.clear_residue(self._root, partition_id, generation)
            deadline = time.monotonic() + min(_LETTING_GO_SECONDS, timeouts.seconds())
            while in_use and _OPEN_FILES_STAY and time.monotonic() < deadline:
                time.sleep(_WATCH_SECONDS / 10)
                in_use = [each for each in in_use if not self._remove_unless_in_use(*each)]
            for partition_id, generation in in_use:
                chroma_folder.remove(self._root, partition_id, generation)
        except OSError as error:
            raise StoreError(
                f"an index in {self._root} may still hold erased vectors ({error}); "
                "a process that has it open deletes it within a minute; "
                "otherwise delete that folder, which is rebuilt when needed"
            ) from error

    def _remove_unless_in_use(self, partition_id: int, generation: int) -> bool:
        try:
            chroma_folder.remove(self._root, partition_id, generation)
        except PermissionError:
            return False
        return True

    def close(self) -> None:
        self._closed = True
        self._scheduler.cancel()
        with self._building:
            for index in list(self._indexes.values()):
                self._release(index, keep=True)

    def _disown(self) -> None:
        """In a forked child the indexes are the parent's, and a Chroma that it loaded hangs."""
        self._closed = self._closed or "chromadb" in sys.modules
        self._inherited = self._indexes  # Kept, since collecting a lock would release it.
        self._indexes = {}

    def _current(self, partition: Partition) -> FolderIndex | None:
        with self._state:
            index = self._indexes.pop(partition.id, None)
            if index is None:
                return None
            self._indexes[partition.id] = index
        usable = index.through is not None and index.partition.generation == partition.generation
        return index if usable else None

    def _try_to_update(self, partition: Partition, wait: bool, catch_up: bool = True) -> None:
        if not self._building.acquire(blocking=wait):
            return
        index = FolderIndex(self._root, partition)
        try:
            known = self._indexes.get(partition.id)
            if self._closed or (known and known.partition.generation > partition.generation):
                return
            if known and known.partition.generation == partition.generation:
                index = known
            elif not self._adopt(index, known):
                self._scheduler.pause(DEBOUNCE_SECONDS, partition)
                return
            self._update(index, catch_up=catch_up)
        except (_Outdated, Removed):
            self._release(index, keep=False)
        except Exception as error:  # noqa: BLE001 - exact search answers whatever went wrong
            self._give_up(index, error)
        finally:
            self._building.release()

    def _adopt(self, index: FolderIndex, predecessor: FolderIndex | None) -> bool:
        if predecessor:
            self._release(predecessor, keep=False)
        if not index.claim():
            return False
        with self._state:
            self._indexes[index.partition.id] = index
            surplus = list(self._indexes.values())[: -_most_open()]
        for other in surplus:
            self._release(other, keep=True)
        if _OPEN_FILES_STAY:
            threading.Thread(target=self._let_go_once_erased, args=[index], daemon=True).start()
        return True

    def _let_go_once_erased(self, index: FolderIndex) -> None:
        while self._indexes.get(index.partition.id) is index:
            if self._was_erased(index.partition):
                self._release(index, keep=False)
            time.sleep(_WATCH_SECONDS)

    def _update(self, index: FolderIndex, *, catch_up: bool) -> None:
        was_ready = index.through is not None
        with index.writing():
            self._check(index.partition)
            index.open(self._in_ledger)
        if catch_up:
            with self._database.read() as connection:
                latest = partitions.find(connection, index.partition.audience)
                ids = ids_to_index(connection, index.partition.id, index.through or 0)
                last_write = latest_write(connection, index.partition.id)
                model = read_model(connection)
            if latest is None or model is None:
                raise _Outdated
            for start in range(0, len(ids), _BATCH):
                if self._closed:
                    return
                self._add(index, ids[start : start + _BATCH], model.dimension)
            with index.writing():
                index.caught_up(latest.counter, last_write)
        if index.through is not None and not was_ready:
            self._on_ready(index.partition.id)

    def _add(self, index: FolderIndex, ids: Ints, dimension: int) -> None:
        with self._database.read() as connection:
            vectors = load_vectors(connection, ids, dimension)
        with index.writing():
            self._check(index.partition)
            index.add(ids, vectors)

    def _check(self, partition: Partition) -> None:
        with self._database.read() as connection:
            if not partitions.is_at(connection, partition.id, partition.generation):
                raise _Outdated

    def _in_ledger(self, last_write: str) -> bool:
        with self._database.read() as connection:
            return is_in_ledger(connection, last_write)

    def _was_erased(self, partition: Partition) -> bool:
        """Another process then deletes the folder, and a query that meets that may fail."""
        try:
            with suppress(StoreError):
                self._check(partition)
        except _Outdated:
            return True
        return False

    def _give_up(self, index: FolderIndex, error: Exception) -> None:
        if not (index.closed or self._closed or self._was_erased(index.partition)):
            log.warning("Chroma failed, so search is exact until it is rebuilt: %s", error)
            self._scheduler.pause(_RETRY_SECONDS, index.partition)
        self._release(index, keep=False)

    def _release(self, index: FolderIndex, *, keep: bool) -> None:
        with self._state:
            if self._indexes.get(index.partition.id) is not index:
                return
            del self._indexes[index.partition.id]
        try:
            index.close(keep=keep)
        except Exception as error:  # noqa: BLE001 - an unsealed folder is never trusted
            log.warning("A Chroma index could not be sealed, and will be rebuilt: %s", error)
