"""Pairs of memories that a person has ruled to be both true."""

from collections.abc import Collection, Iterable

from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, or_, select

from memvec.ledger.direct import rows_of
from memvec.ledger.schema import compatible
from memvec.records.batches import batches

_AMONG = select(compatible).where(compatible.c.first_id.in_(bindparam("ids", expanding=True)))


def rule(connection: Connection, one: str, other: str, *, holds: bool) -> None:
    pair = {"first_id": min(one, other), "second_id": max(one, other)}
    connection.execute(delete(compatible).filter_by(**pair))
    if holds:
        connection.execute(insert(compatible), pair)


def among(connection: Connection, memory_ids: Collection[str]) -> set[frozenset[str]]:
    pairs = rows_of(connection, _AMONG, "ids", list(memory_ids))
    return {frozenset([first, second]) for first, second in pairs if second in memory_ids}


def touching(connection: Connection, memory_ids: Iterable[str]) -> set[tuple[str, str]]:
    pairs = (select(compatible).where(_touches(batch)) for batch in batches(memory_ids))
    return {(one, other) for each in pairs for one, other in connection.execute(each)}


def _touches(memory_ids: Collection[str]) -> ColumnElement[bool]:
    return or_(compatible.c.first_id.in_(memory_ids), compatible.c.second_id.in_(memory_ids))


def remove(connection: Connection, memory_ids: Collection[str]) -> None:
    connection.execute(delete(compatible).where(_touches(memory_ids)))
