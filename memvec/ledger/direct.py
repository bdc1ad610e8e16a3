"""Runs the few statements that every search makes straight on SQLite's driver.

For so little work, SQLAlchemy's own costs more than the query.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Select
from sqlalchemy.dialects import sqlite

_LONGEST_LIST = 500


def rows_of(
    connection: Connection, statement: Select[*tuple[Any, ...]], name: str, values: Sequence[object]
) -> Sequence[Sequence[Any]]:
    """The rows of a lasting statement whose one open parameter is a list. Booleans may be ints."""
    if connection.dialect.name != "sqlite" or not 0 < len(values) <= _LONGEST_LIST:
        return connection.execute(statement, {name: values}).all()
    text, before, after = _compiled(statement, name, len(values))
    driver: Any = connection.connection.dbapi_connection
    rows: list[Sequence[Any]] = driver.execute(text, (*before, *values, *after)).fetchall()
    return rows


@lru_cache(maxsize=1024)
def _compiled(
    statement: Select[*tuple[Any, ...]], name: str, count: int
) -> tuple[str, Sequence[object], Sequence[object]]:
    """Its text, and the fixed parameters on either side of the list."""
    gap = object()
    state = _template(statement).construct_expanded_state({name: [gap] * count})
    parameters = state.positional_parameters
    start = parameters.index(gap)
    return state.statement, parameters[:start], parameters[start + count :]


@lru_cache(maxsize=16)
def _template(statement: Select[*tuple[Any, ...]]) -> Any:
    return statement.compile(dialect=sqlite.dialect())
