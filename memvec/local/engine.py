"""What the callers of one open store share, and its upkeep."""

import atexit
import logging
import threading
import weakref

from memvec.embedding.base import Embedder
from memvec.errors import StoreError
from memvec.forks import in_child
from memvec.index.cache import PartitionCache
from memvec.index.chroma.search import ChromaSearch, IndexManager
from memvec.index.exact import ExactSearch, VectorSearch
from memvec.index.searcher import Searcher
from memvec.ledger import timeouts
from memvec.ledger.database import Database
from memvec.ledger.erasure import purge_expired
from memvec.ledger.sessions import purge_lapsed
from memvec.local.backends import IndexManagerFactory, NoIndexes
from memvec.records.access import Identity
from memvec.records.times import Clock, to_micros

log = logging.getLogger("memvec")

PURGE_SECONDS = 60
_LARGER_THAN_ANY_PARTITION = 2**31 - 1


class Engine:
    def __init__(
        self,
        database: Database,
        index_manager: IndexManagerFactory | None,
        embedder: Embedder,
        clock: Clock,
        *,
        ann_threshold: int,
        cache_bytes: int,
    ) -> None:
        self.database = database
        self.embedder = embedder
        self.clock = clock
        self.ann_threshold = ann_threshold if index_manager else _LARGER_THAN_ANY_PARTITION
        self.cache = PartitionCache(cache_bytes, self.ann_threshold)
        self.index_manager: IndexManager = (
            index_manager(self.cache.release_vectors) if index_manager else NoIndexes()
        )
        self.cache.saved_rows = self.index_manager.saved_rows
        self.search: VectorSearch = (
            ExactSearch()
            if database.read_only
            else ChromaSearch(self.index_manager, self.ann_threshold)
        )
        self._purged_at: int | None = None
        _open_engines.add(self)
        self._start_upkeep()
        in_child(self._start_upkeep)
        self.purge_if_due()

    def _start_upkeep(self) -> None:
        self._closing = threading.Event()
        if not (self.database.read_only or self.database.closed):
            upkeep = weakref.ref(self), self._closing
            threading.Thread(target=_purge_now_and_then, args=upkeep, daemon=True).start()

    def now(self) -> int:
        return to_micros(self.clock())

    def searcher(self, identity: Identity) -> Searcher:
        return Searcher(identity, self.database, self.cache, self.search, self.embedder, self.clock)

    def scrub(self) -> None:
        """Finish every erasure that has been committed, by this process or by one that died."""
        try:
            self.index_manager.sweep()
        finally:
            self.database.scrub()

    def purge_if_due(self, *, force: bool = False) -> None:
        """Purge what has expired, at most once a minute. Reads go on even if this fails."""
        now = self.now()
        due = self._purged_at is None or abs(now - self._purged_at) >= PURGE_SECONDS * 1_000_000
        if self.database.read_only or self.database.closed or not (due or force):
            return
        self._purged_at = now
        try:
            # This runs inside somebody's call, which must not wait for a long writer.
            with timeouts.shortened():
                self.purge()
        except StoreError as error:
            log.info("Expired data will be purged later: %s", error)

    def purge(self) -> None:
        purge_expired(self.database, self.now())
        purge_lapsed(self.database, self.now())
        self.scrub()

    def close(self) -> None:
        if self.database.closed:
            return
        self._closing.set()
        self.purge_if_due(force=True)
        self.index_manager.close()
        self.cache.clear()
        self.database.close()
        _open_engines.discard(self)


def _purge_now_and_then(reference: "weakref.ref[Engine]", closing: threading.Event) -> None:
    while not closing.wait(PURGE_SECONDS) and (engine := reference()):
        try:
            engine.purge()
        except StoreError as error:
            if not closing.is_set():
                log.warning("Expired data could not be purged yet: %s", error)
        del engine


_open_engines = weakref.WeakSet[Engine]()


@atexit.register
def _seal_indexes() -> None:
    for engine in list(_open_engines):
        engine.index_manager.close()
