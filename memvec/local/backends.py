"""Which ledger and which vector index a location and its options stand for."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from memvec.errors import InvalidInput
from memvec.index.chroma.embedded import EmbeddedIndexes
from memvec.index.chroma.search import IndexManager
from memvec.ledger.database import Database
from memvec.ledger.partitions import Partition
from memvec.ledger.postgres import PostgresDatabase
from memvec.ledger.sqlite import SqliteDatabase
from memvec.records.locations import is_postgres, is_server
from memvec.records.requests import Location

IndexManagerFactory = Callable[[Callable[[int], None]], IndexManager]
"""Takes what to call with a partition's id once its index is ready."""


def open_ledger(path: str | os.PathLike[str], *, read_only: bool) -> tuple[Database, Path | str]:
    """The ledger, and its folder or its URL without the password."""
    if is_server(path):
        raise InvalidInput("path: that is a server; use memvec.connect(url, token=...)")
    if is_postgres(path):
        database = PostgresDatabase.open(str(path), read_only=read_only)
        return database, database.location
    folder = Location.check({"path": path}).folder()
    return SqliteDatabase.open(folder, read_only=read_only), folder


def choose_index_manager(
    database: Database, location: Path | str, chroma: dict[str, Any]
) -> IndexManagerFactory | None:
    """A Chroma server if one is named, else folders beside an embedded ledger, else none."""
    if not chroma:
        embedded = isinstance(location, Path)
        return partial(EmbeddedIndexes, database, Path(location, "index")) if embedded else None

    from memvec.index.chroma.client import ChromaClient, ChromaOptions
    from memvec.index.chroma.server import ServerIndexes

    index_manager = partial(ServerIndexes, database, ChromaClient(ChromaOptions.check(chroma)))
    if isinstance(database, PostgresDatabase):
        return partial(index_manager, elected=database.elected)
    folders = EmbeddedIndexes(database, Path(location, "index"), lambda _: None)
    return partial(index_manager, sweep_folders=folders.sweep)


class NoIndexes:
    """The index manager of a store that has nowhere to keep an index, and so searches exactly."""

    saved_rows = None

    def indexed_through(self, partition: Partition, size: int) -> None:
        return None

    def propose(self, partition: Partition, vector: object, n: int) -> None:
        return None

    def indexed(self, partition: Partition) -> int:
        return 0

    def build(self, partition: Partition) -> bool:
        return False

    def sweep(self) -> None:
        pass

    def close(self) -> None:
        pass
