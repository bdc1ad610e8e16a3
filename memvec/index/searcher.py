"""Opens views: lists the caller's partitions, catches up, and filters, all in one snapshot."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from memvec.embedding.base import Embedder, query_vector
from memvec.index.block import Segment, Selection
from memvec.index.cache import PartitionCache
from memvec.index.exact import VectorSearch
from memvec.index.fingerprint import require_fingerprint
from memvec.index.loading import rows_in_range
from memvec.index.postings import Floats
from memvec.index.view import Parts, Snapshot, View
from memvec.index.visibility import Visibility
from memvec.ledger import partitions
from memvec.ledger.chunks import decode_model
from memvec.ledger.database import Database
from memvec.records.access import Identity
from memvec.records.ranges import ranges
from memvec.records.requests import Filters
from memvec.records.times import Clock, Moment, end_of, to_datetime, to_micros


@dataclass(frozen=True)
class Searcher:
    """Search as one caller."""

    identity: Identity
    database: Database
    cache: PartitionCache
    search: VectorSearch
    embedder: Embedder
    clock: Clock

    def now(self) -> datetime:
        """The time in the caller's own zone, whose days a question means."""
        return to_datetime(to_micros(self.clock())).astimezone(self.identity.zone)

    def embed(self, query: str) -> Floats:
        """Do this, and all other slow work, before opening a view: an erasure waits for those."""
        return query_vector(self.embedder, query)

    @contextmanager
    def view(
        self,
        filters: Filters,
        vector: Floats | None = None,
        *,
        as_of: Moment | None = None,
        with_replaced: bool = False,
        session: str | None = None,
    ) -> Iterator[View]:
        """The rows that pass. A query's `vector` is checked to be comparable with theirs."""
        earlier, spans = self.cache.entries, ranges(filters.where)
        with self.database.read() as connection:
            summary = partitions.summary(connection, self.identity, session)
            # Read after the snapshot has begun, so that no write in it seems to lie ahead.
            now, zone = to_micros(self.clock()), self.identity.zone
            granted, groups = self.cache.reaches.of(
                connection, self.identity, session, filters.projects, summary, now
            )
            name, dimension = self.embedder.name, 0
            if granted and summary.model:
                model = decode_model(summary.model)
                if vector is not None:
                    model.require(name, len(vector))
                name, dimension = model.name, model.dimension
            if vector is not None:
                # Each time, since another process may have converted the store to newer weights.
                require_fingerprint(summary.fingerprint, self.embedder)
            visibility = Visibility.of(
                filters,
                now,
                zone,
                granted,
                None if as_of is None else end_of(as_of, now, zone),
                with_replaced=with_replaced,
            )
            with_past = with_replaced or as_of is not None
            held = self.cache.segments(connection, groups, earlier, dimension, with_past=with_past)

            def in_ranges(selection: Selection) -> Selection:
                for span in spans if selection.size else ():
                    selection = selection.narrowed(rows_in_range(connection, selection.block, span))
                return selection

            def parts(select: Callable[[Segment], Selection]) -> Parts:
                return [
                    (group.partition, [in_ranges(select(each)) for each in segments])
                    for group, segments in zip(groups, held, strict=True)
                ]

            snapshot = Snapshot(connection, self.search, name, dimension, now, zone)
            yield View(snapshot, parts(visibility.select), parts(visibility.replaced))
