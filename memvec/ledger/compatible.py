"""Pairs of memories that a person has ruled to be both true."""

from collections.abc import Collection

from sqlalchemy import Connection, bindparam, delete, insert, or_, select

from memvec.ledger.schema import compatible

_AMONG = select(compatible).where(compatible.c.first_id.in_(bindparam("ids", expanding=True)))


def add(connection: Connection, one: str, other: str) -> None:
    pair = {"first_id": min(one, other), "second_id": max(one, other)}
    connection.execute(delete(compatible).filter_by(**pair))
    connection.execute(insert(compatible), pair)


def among(connection: Connection, memory_ids: Collection[str]) -> set[frozenset[str]]:
    pairs = connection.execute(_AMONG, {"ids": list(memory_ids)})
    return {frozenset(pair) for pair in pairs if pair.second_id in memory_ids}


def remove(connection: Connection, memory_ids: Collection[str]) -> None:
    ends = compatible.c.first_id, compatible.c.second_id
    connection.execute(delete(compatible).where(or_(*(end.in_(memory_ids) for end in ends))))
