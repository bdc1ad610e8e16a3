"""The searchable pieces of a version, and the record of which model made their vectors."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection, bindparam, insert, select

from memvec.errors import InvalidInput
from memvec.ledger.database import Database, batches, damaged, read_setting
from memvec.ledger.schema import chunks


class Chunk(NamedTuple):
    start: int
    stop: int
    digest: bytes
    """Of the text that was embedded, so that an edit embeds only what it changed."""
    terms: bytes
    vector: bytes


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


_OF_VERSIONS = (
    select(chunks.c.version_id, *(chunks.c[name] for name in Chunk._fields))
    .where(chunks.c.version_id.in_(bindparam("ids", expanding=True)))
    .order_by(chunks.c.id)
)


def load_chunks(connection: Connection, version_ids: Iterable[int]) -> dict[int, list[Chunk]]:
    found = defaultdict(list)
    for batch in batches(version_ids):
        for version_id, *chunk in connection.execute(_OF_VERSIONS, {"ids": batch}):
            found[version_id].append(Chunk(*chunk))
    return found


def save_chunks(
    database: Database, connection: Connection, pieces: Sequence[tuple[int, Chunk]]
) -> None:
    ids = database.new_ids(connection, len(pieces))
    for batch in batches(pieces):
        rows = [{"id": next(ids), "version_id": owner, **chunk._asdict()} for owner, chunk in batch]
        connection.execute(insert(chunks), rows)
