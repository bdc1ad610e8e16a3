"""Reads blocks and vectors out of the ledger."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import Any, Literal

import numpy as np
from pydantic_core import from_json
from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Connection,
    Integer,
    Select,
    and_,
    bindparam,
    func,
    select,
    true,
    type_coerce,
)

from memvec.index.block import OPENING, Block, Columns
from memvec.index.encoding import TERM, VECTOR
from memvec.index.postings import Floats, Ints, Mask, Postings, runs
from memvec.ledger.chunks import STORED_TERMS, STORED_VECTOR
from memvec.ledger.database import damaged
from memvec.ledger.direct import rows_of
from memvec.ledger.schema import chunks, contents, versions
from memvec.records.batches import batches
from memvec.records.facets import facets_of, token
from memvec.records.ranges import Range
from memvec.records.times import NEVER

_ROWS_PER_PAGE = 1_000
_ROWS_PER_BLOCK = 250_000  # Bounds the memory that sorting a block's terms takes.

Part = Literal["present", "past", "all"]
"""The past is what no search of the present needs: replaced versions, but for their openings."""

_IS_PAST = and_(versions.c.ended, chunks.c.start >= OPENING)
_PARTS: dict[Part, ColumnElement[bool]] = {"present": ~_IS_PAST, "past": _IS_PAST, "all": true()}
_NUMBERS = {
    "id": chunks.c.id,
    "version": versions.c.id,
    "start": chunks.c.start,
    "stop": chunks.c.stop,
    "partition": versions.c.partition_id,
    "origin": versions.c.origin_id,
    **{
        name: type_coerce(versions.c[name], Integer)
        for name in ("at", "until", "expires_at", "withdrawn", "begun", "ended", "entered")
    },
}
"""The `Columns` that the ledger holds as they are."""
_CHUNKS = (
    select(chunks.c.id)
    .join_from(versions, chunks, chunks.c.version_id == versions.c.id)
    .where(versions.c.marker.is_(None))
)
_ROWS = _CHUNKS.join(contents, contents.c.id == versions.c.id).with_only_columns(
    versions.c.memory_id, versions.c.scope, contents.c.details, STORED_TERMS, *_NUMBERS.values()
)
_PARTITIONS: BindParameter[int] = bindparam("partitions", expanding=True)
_listed = versions.alias("listed")
_WHERE = {
    # SQLite sorts a subquery's ids, and so reads the file in order and not by an index's hops.
    "partitions": versions.c.id.in_(
        select(_listed.c.id).where(_listed.c.partition_id.in_(_PARTITIONS))
    ),
    # Adding zero keeps the planner on the primary key, off a scan of the partition.
    "versions": and_(
        versions.c.id.in_(bindparam("ids", expanding=True)),
        versions.c.partition_id + 0 == bindparam("partition"),
    ),
}
_IS_STANDING = versions.c.until == NEVER
_VECTORS = select(chunks.c.id, STORED_VECTOR).where(
    chunks.c.id.in_(bindparam("ids", expanding=True))
)
_DETAILS = (
    select(contents.c.id, contents.c.details)
    .join_from(contents, versions, versions.c.id == contents.c.id)
    .where(contents.c.id.in_(bindparam("ids", expanding=True)), versions.c.marker.is_(None))
)


@cache
def _rows(of: str, part: Part, with_vectors: bool) -> Select[*tuple[Any, ...]]:
    rows = _ROWS.where(_WHERE[of], _PARTS[part])
    return rows.add_columns(STORED_VECTOR) if with_vectors else rows


@cache
def _count(part: Part) -> Select[int]:
    counted = _IS_STANDING if part == "present" else _PARTS[part]
    found = _CHUNKS.where(versions.c.partition_id.in_(_PARTITIONS), counted)
    return select(func.count()).select_from(found.limit(bindparam("most")).subquery())


def holds_fewer(connection: Connection, partition_ids: Sequence[int], part: Part, n: int) -> bool:
    """It counts no further than `n`. Of the present it counts only the standing chunks."""
    counts = (
        connection.execute(_count(part), {"partitions": batch, "most": n}).scalar_one()
        for batch in batches(partition_ids)
    )
    return sum(counts) < n


def load_partitions(
    connection: Connection, partition_ids: Sequence[int], part: Part, dimension: int | None
) -> list[Block]:
    """With vectors if their `dimension` is given."""
    statement = _rows("partitions", part, dimension is not None)
    pages = (
        page
        for batch in batches(partition_ids)
        for page in connection.execute(
            statement, {"partitions": batch}, execution_options={"yield_per": _ROWS_PER_PAGE}
        ).partitions()
    )
    return _blocks(pages, dimension)


def load_changes(
    connection: Connection, changed: Mapping[int, Sequence[int]], part: Part, dimension: int
) -> list[Block]:
    """The chunks of those versions that are still in the partition under which they are listed."""
    statement = _rows("versions", part, True)
    pages = (
        connection.execute(statement, {"partition": partition_id, "ids": batch}).all()
        for partition_id, version_ids in changed.items()
        for batch in batches(version_ids)
    )
    return _blocks(filter(None, pages), dimension)


def load_vectors(connection: Connection, ids: Ints, dimension: int) -> Floats:
    """The vectors of ascending chunk ids. One that has been erased is zeros."""
    matrix = np.zeros((len(ids), dimension), np.float32)
    for start in range(0, len(ids), 5_000):
        found = rows_of(connection, _VECTORS, "ids", ids[start : start + 5_000].tolist())
        rows = ids.searchsorted([row[0] for row in found])
        matrix[rows] = _matrix([row[1] for row in found], dimension)
    return matrix


def rows_in_range(connection: Connection, block: Block, span: Range) -> Mask:
    key = span.field, span.of_dates
    if key not in block.magnitudes:
        found = [
            (version_id, value)
            for ids in batches(np.unique(block.columns.version).tolist())
            for version_id, details in connection.execute(_DETAILS, {"ids": ids})
            for value in span.values_in(from_json(details).get("metadata", {}))
        ]
        pairs = np.array(found, np.float64).reshape(-1, 2)
        block.magnitudes[key] = pairs[:, 0].astype(np.int64), pairs[:, 1].copy()
    version_ids, values = block.magnitudes[key]
    return np.isin(block.columns.version, version_ids[span.admits(values)])


def indexable_chunks(partition_id: int) -> Select[int]:
    """The chunks that belong in a partition's vector index: those that all its readers may read."""
    places = versions.c.partition_id, versions.c.origin_id
    return _CHUNKS.where(*(each == partition_id for each in places))


def standing_chunks(partition_id: int) -> Select[int]:
    """Those that nothing replaces."""
    return indexable_chunks(partition_id).where(_IS_STANDING)


def ids_to_index(connection: Connection, partition_id: int, entered_after: int) -> Ints:
    new = indexable_chunks(partition_id).where(versions.c.entered > entered_after)
    return np.sort(np.fromiter(connection.scalars(new), np.int64))


def _matrix(vectors: Sequence[bytes], dimension: int) -> Floats:
    try:
        return np.frombuffer(b"".join(vectors), VECTOR).reshape(len(vectors), dimension)
    except (ValueError, TypeError):
        raise damaged() from None


def _blocks(pages: Iterable[Sequence[Sequence[Any]]], dimension: int | None) -> list[Block]:
    blocks, builder = [], _Builder(dimension)
    for page in pages:
        try:
            builder.add(page)
        except (ValueError, TypeError, AttributeError, OverflowError):
            raise damaged() from None
        if len(builder.facets) >= _ROWS_PER_BLOCK:
            blocks.append(builder.block())
            builder = _Builder(dimension)
    return [*blocks, builder.block()] if builder.facets else blocks


class _Builder:
    """Works on whole columns, since a step for each row would be most of a large load."""

    def __init__(self, dimension: int | None) -> None:
        self.dimension = dimension
        self.tables: list[Ints] = []
        self.terms = bytearray()
        self.facets: list[tuple[int, ...]] = []
        self.speakers: dict[int, str] = {}
        self.vectors: list[bytes] = []
        self.describe = lru_cache(maxsize=1024)(self._describe)

    def add(self, rows: Sequence[Sequence[Any]]) -> None:
        memories, scopes, details, terms, *rest = zip(*rows, strict=True)
        stored = dict(zip(_NUMBERS, rest, strict=False))
        described = map(self.describe, stored["partition"], scopes, details)
        threads, positions, speakers, facets = zip(*described, strict=True)
        lengths, odd_bytes = np.divmod(list(map(len, terms)), TERM.itemsize)
        if odd_bytes.any():
            raise damaged()
        found = {"thread": threads, "position": positions, "speaker": speakers, "length": lengths}
        named = {**stored, **found, "memory": list(map(token, memories))}
        table = np.stack([np.array(named[name], np.int64) for name in Columns._fields])
        columns = Columns(*table)
        columns.origin[columns.origin == columns.partition] = 0
        self.tables.append(table)
        self.terms += b"".join(terms)
        self.facets += facets
        self.vectors += rest[-1] if self.dimension else ()

    def _describe(self, partition: int, scope: str, encoded: bytes) -> tuple[Any, ...]:
        details = from_json(encoded)
        # Positions count within a partition, so equal thread names elsewhere are other threads.
        thread = token(f"{partition}\0{details['thread']}") if "thread" in details else 0
        speaker = token(details["speaker"]) if "speaker" in details else 0
        if speaker:
            self.speakers[speaker] = details["speaker"]
        return thread, details.get("position", 0), speaker, (*set(facets_of(scope, details)),)

    def block(self) -> Block:
        table = np.concatenate(self.tables, axis=1)
        columns = Columns(*table)
        order = np.argsort(columns.id)
        terms = np.frombuffer(self.terms, TERM)
        facets = np.fromiter(chain.from_iterable(self.facets), np.int64)
        return Block(
            np.ascontiguousarray(table[:, order]),
            Postings.build(*_reordered(terms, columns.length, order)),
            Postings.build(*_reordered(facets, np.array(list(map(len, self.facets))), order)),
            self.speakers,
            _matrix(self.vectors, self.dimension)[order] if self.dimension else None,
        )


def _reordered(tokens: Ints, per_row: Ints, order: Ints) -> tuple[Ints, Ints]:
    sizes = per_row[order]
    return tokens[runs((per_row.cumsum() - per_row)[order], sizes)], sizes
