"""The searchable pieces of a version, and the record of which model made their vectors."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError
from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Connection,
    FromClause,
    bindparam,
    case,
    exists,
    func,
    insert,
    or_,
    select,
)

from memvec.errors import InvalidInput
from memvec.ledger.database import Database, damaged, read_setting
from memvec.ledger.direct import rows_of
from memvec.ledger.schema import chunks, versions
from memvec.records.batches import batches
from memvec.records.timeline import Version


class Chunk(NamedTuple):
    start: int
    stop: int
    digest: bytes
    """Of the text that was embedded, so that an edit embeds only what it changed."""
    terms: bytes
    vector: bytes
    sentences: bytes | None = None


class ModelRecord(BaseModel, frozen=True):
    name: str
    dimension: int
    custom: bool
    """Made by the user's own embedder, so the name must not be looked up on a model hub."""

    def require(self, name: str, dimension: int | None = None) -> None:
        if name != self.name:
            raise InvalidInput(
                f"the store was embedded with {self.name!r}, not {name!r}; open it with that "
                "model, or convert it with `memvec reindex --model NAME`"
            )
        if dimension not in (None, self.dimension):
            raise InvalidInput(
                f"{name!r} gave {dimension} dimensions and the store has {self.dimension}; "
                "use the original embedder, or convert the store with `reindex`"
            )


@lru_cache(maxsize=16)
def decode_model(encoded: str) -> ModelRecord:
    try:
        return ModelRecord.model_validate_json(encoded)
    except ValidationError:
        raise damaged() from None


def read_model(connection: Connection) -> ModelRecord | None:
    """None until the first write."""
    encoded = read_setting(connection, "model")
    return decode_model(encoded) if encoded else None


_holder = chunks.alias("holder")
_sharer = chunks.alias("sharer")


def _own_or_shared(name: str) -> ColumnElement[bytes]:
    shared = select(_holder.c[name]).where(_holder.c.id == chunks.c.shared_id).correlate(chunks)
    return case((chunks.c.shared_id.is_(None), chunks.c[name]), else_=shared.scalar_subquery())


STORED_TERMS, STORED_VECTOR = _own_or_shared("terms"), _own_or_shared("vector")
"""Select these in place of the columns, which are empty in a chunk that shares another's."""


def _is_of_a_statement(table: FromClause) -> ColumnElement[bool]:
    live = exists().where(versions.c.id == table.c.version_id, versions.c.marker.is_(None))
    return live.correlate_except(versions)


IN_USE = or_(
    _is_of_a_statement(chunks),
    exists()
    .where(_sharer.c.shared_id == chunks.c.id, _is_of_a_statement(_sharer))
    .correlate_except(_sharer),
)
"""A chunk outlives its erased version for as long as another version has the same passage."""

_IDS: BindParameter[int] = bindparam("ids", expanding=True)
_OF_VERSIONS = (
    select(
        chunks.c.version_id,
        func.coalesce(chunks.c.shared_id, chunks.c.id),
        *(chunks.c.start, chunks.c.stop, chunks.c.digest, STORED_TERMS, STORED_VECTOR),
        _own_or_shared("sentences"),
    )
    .where(chunks.c.version_id.in_(_IDS))
    .order_by(chunks.c.id)
)
_SENTENCES = select(chunks.c.id, _own_or_shared("sentences")).where(chunks.c.id.in_(_IDS))
_SHARED = {"terms": b"", "vector": b"", "sentences": None}


def load_sentences(connection: Connection, ids: Sequence[int]) -> dict[int, bytes | None]:
    return {row[0]: row[1] for row in rows_of(connection, _SENTENCES, "ids", ids)}


def load_chunks(connection: Connection, version_ids: Iterable[int]) -> dict[int, list[Chunk]]:
    found = defaultdict(list)
    for version_id, _, chunk in _stored(connection, version_ids):
        found[version_id].append(chunk)
    return found


def _stored(connection: Connection, version_ids: Iterable[int]) -> Iterator[tuple[int, int, Chunk]]:
    """Each chunk with its version's id and the id of the row that holds its data."""
    for batch in batches(version_ids):
        for version_id, holder, *chunk in connection.execute(_OF_VERSIONS, {"ids": batch}).all():
            yield version_id, holder, Chunk._make(chunk)


def save_chunks(
    database: Database,
    connection: Connection,
    new: Mapping[Version, Sequence[Chunk]],
    earlier: Iterable[Version] = (),
) -> None:
    """A passage that the same memory has in an `earlier` or another new version is stored once."""
    memory_of = {version.id: version.memory_id for version in earlier}
    holders = {
        (memory_of[version_id], chunk.digest, chunk.terms): holder
        for version_id, holder, chunk in _stored(connection, memory_of)
    }
    ids = database.new_ids(connection, sum(map(len, new.values())))

    def row(version: Version, chunk: Chunk) -> dict[str, Any]:
        own = next(ids)
        holder = holders.setdefault((version.memory_id, chunk.digest, chunk.terms), own)
        sharing = {"shared_id": holder, **_SHARED} if holder != own else {}
        return {
            "id": own,
            "version_id": version.id,
            "shared_id": None,
            **chunk._asdict(),
            **sharing,
        }

    for batch in batches(row(version, chunk) for version in new for chunk in new[version]):
        connection.execute(insert(chunks), batch)


def unused_chunks(connection: Connection, erased_ids: Iterable[int]) -> list[int]:
    """The chunks of versions that have just been erased, and those that only they still shared."""
    own = select(chunks.c.id, chunks.c.shared_id).where(chunks.c.version_id.in_(_IDS))
    touched = {
        chunk_id
        for batch in batches(erased_ids)
        for row in connection.execute(own, {"ids": batch})
        for chunk_id in filter(None, row)
    }
    unused = select(chunks.c.id).where(chunks.c.id.in_(_IDS), ~IN_USE)
    return [
        each
        for ids in batches(sorted(touched))
        for each in connection.scalars(unused, {"ids": ids})
    ]
