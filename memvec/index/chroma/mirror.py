"""Makes one partition's collection match the ledger.

A collection's metadata says how far it has got, so that progress is shared by every process and
is lost together with the vectors. Each step can be repeated, and is recorded only once it is done.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import BindParameter, Connection, bindparam, func, select

from memvec.index.chroma.client import BATCH, ChromaClient, Collection, as_label
from memvec.index.chroma.provenance import is_in_ledger, latest_write
from memvec.index.loading import indexable_chunks, load_vectors
from memvec.ledger import partitions, schema
from memvec.ledger.chunks import read_model
from memvec.ledger.database import Database
from memvec.ledger.partitions import CHANGES_KEPT, Partition, decode_audience
from memvec.ledger.schema import chunks, versions
from memvec.records.batches import batches

_CHUNKS_PER_STEP = 5 * BATCH
_PROBES = 100
_MOST_PROBES_MISSED = 0.1
_SAME_VECTOR = 1e-4

# By key alone: after a bulk load, PostgreSQL plans a join as if the partition were empty.
_IDS: BindParameter[int] = bindparam("ids", expanding=True)
_OWNERS = select(chunks.c.id, chunks.c.version_id).where(chunks.c.id.in_(_IDS))
_PLACES = select(
    versions.c.id, versions.c.partition_id, versions.c.origin_id, versions.c.marker
).where(versions.c.id.in_(_IDS))


class Marks(NamedTuple):
    through: int
    """Every chunk that entered the partition up to this counter has been added."""
    cleaned: int
    """Every chunk that left it up to this counter has been deleted."""
    generation: int
    """The partition's generation at `cleaned`."""
    last_write: str
    """The partition's latest write at `cleaned`."""

    @classmethod
    def of(cls, collection: Collection) -> "Marks":
        blank = cls(0, -1, -1, "[]").labels()
        return cls(*(collection.metadata.get(name, blank[name]) for name in blank))

    def labels(self) -> dict[str, Any]:
        """As a collection's metadata."""
        return dict(zip(("through", "cleaned", "generation", "witness"), self, strict=True))

    def can_follow(self, partition: Partition) -> bool:
        """Whether the change log still tells what has left. After a reindex it does not."""
        lag = partition.counter - self.cleaned
        return self.cleaned >= 0 and (
            self.generation == partition.generation or lag <= CHANGES_KEPT
        )


class Gone(Exception):
    """The collection was dropped, since its partition is gone or it could not be mended."""


class Mirror:
    def __init__(
        self, database: Database, client: ChromaClient, collection: Collection, partition_id: int
    ) -> None:
        self.collection = collection
        self._database = database
        self._client = client
        self._partition_id = partition_id

    @classmethod
    def of(
        cls, database: Database, client: ChromaClient, name: str, partition: Partition
    ) -> "Mirror":
        """The partition's collection, created empty if there is none."""
        labels = {
            "scope": as_label(partition.audience.home),
            "audience": as_label(json.dumps(sorted(partition.audience.grants))),
            **Marks(0, partition.counter, partition.generation, "[]").labels(),
        }
        return cls(database, client, client.create(name, labels), partition.id)

    def delete_departed(self) -> None:
        """Delete the vectors of what has been erased, or has moved to another audience."""
        self._step([], Marks.of(self.collection).through)

    def catch_up(self, stopped: Callable[[], bool]) -> None:
        through = Marks.of(self.collection).through
        new = indexable_chunks(self._partition_id).add_columns(versions.c.entered)
        with self._database.read() as connection:
            counter = self._latest(connection).counter
            in_order = new.where(versions.c.entered > through).order_by(versions.c.entered)
            rows = connection.execute(in_order).all()
        for start in range(0, max(len(rows), 1), _CHUNKS_PER_STEP):
            if stopped():
                return
            stop = start + _CHUNKS_PER_STEP
            reached = rows[stop].entered - 1 if stop < len(rows) else counter
            self._step([row.id for row in rows[start:stop]], reached)

    def verify(self) -> None:
        """Drop the collection unless a sample of the ledger's vectors can be found in it.

        A Chroma server that was killed can come back with its count intact and rows missing
        from search, and nothing else would show that.
        """
        through = Marks.of(self.collection).through
        indexed = indexable_chunks(self._partition_id).where(versions.c.entered <= through)
        with self._database.read() as connection:
            self._latest(connection)
            ids = sorted(connection.scalars(indexed.order_by(func.random()).limit(_PROBES)))
            vectors = load_vectors(connection, np.array(ids, np.int64), _dimension(connection))
        if ids:
            distances = self._client.least_distances(self.collection, vectors)
            if np.mean(np.array(distances) > _SAME_VECTOR) > _MOST_PROBES_MISSED:
                raise self._drop()

    def _step(self, chunk_ids: Sequence[int], through: int) -> None:
        """One snapshot says both what to delete and what to add, so nothing erased slips in."""
        marks = Marks.of(self.collection)
        with self._database.read() as connection:
            latest = self._latest(connection)
            last_write = latest_write(connection, latest.id)
            departed = self._departed(connection, latest, marks)
            rows = connection.execute(_OWNERS, {"ids": list(chunk_ids)}).all()
            staying = self._indexable(connection, {row.version_id for row in rows})
            owners = {row.id: row.version_id for row in rows if row.version_id in staying}
            ids = sorted(owners)
            vectors = load_vectors(connection, np.array(ids, np.int64), _dimension(connection))
        self._client.delete_versions(self.collection, departed)
        self._client.upsert(self.collection, ids, [owners[each] for each in ids], vectors)
        if (reached := Marks(through, latest.counter, latest.generation, last_write)) != marks:
            self.collection = self._client.label(self.collection, reached.labels())

    def _departed(self, connection: Connection, latest: Partition, marks: Marks) -> list[int]:
        if latest.generation == marks.generation:
            return []
        changed = partitions.changed_since(connection, latest.id, marks.cleaned)
        return sorted(set(changed) - self._indexable(connection, changed))

    def _indexable(self, connection: Connection, version_ids: Iterable[int]) -> set[int]:
        """Those whose chunks are among the partition's `indexable_chunks`."""
        return {
            row.id
            for batch in batches(version_ids)
            for row in connection.execute(_PLACES, {"ids": batch})
            if row.partition_id == row.origin_id == self._partition_id and row.marker is None
        }

    def _latest(self, connection: Connection) -> Partition:
        marks = Marks.of(self.collection)
        table = schema.partitions
        audience = connection.scalar(select(table.c.audience).filter_by(id=self._partition_id))
        latest = partitions.find(connection, decode_audience(audience)) if audience else None
        if not (latest and marks.can_follow(latest) and is_in_ledger(connection, marks.last_write)):
            raise self._drop()
        return latest

    def _drop(self) -> Gone:
        self._client.drop(self.collection.name)
        return Gone()


def _dimension(connection: Connection) -> int:
    model = read_model(connection)
    return model.dimension if model else 0
