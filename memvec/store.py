"""Opening a store, and the calls that belong to whoever can open it."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from platformdirs import user_data_path

from memvec.caller import Caller
from memvec.embedding.base import Embedder
from memvec.engine import Engine
from memvec.index.health import size_of
from memvec.index.model_choice import choose_embedder
from memvec.index.reindexing import Progress, reindex
from memvec.ledger import partitions
from memvec.ledger.chunks import read_model
from memvec.ledger.sqlite import SqliteDatabase
from memvec.ledger.user_erasure import erase_user
from memvec.operations import LocalOperations
from memvec.records.access import DEFAULT_ORG, Identity
from memvec.records.requests import Location, StoreOptions
from memvec.records.results import Erasure
from memvec.records.times import Clock, system_clock


class Store:
    """An open store. Threads may share it, and several processes may open one folder."""

    def __init__(self, engine: Engine, path: Path) -> None:
        self._engine = engine
        self.path = path

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def embedder(self) -> Embedder:
        return self._engine.embedder

    def as_user(
        self, user: str, teams: Iterable[str] = (), *, org: str = DEFAULT_ORG, admin: bool = False
    ) -> Caller:
        """Act as a user. The store takes your word for who that is."""
        identity = Identity.check({"user": user, "teams": teams, "org": org, "admin": admin})
        return Caller(identity, LocalOperations(self._engine, identity))

    def erase_user(self, user: str, *, org: str = DEFAULT_ORG, shared: bool = False) -> Erasure:
        """Erase a user's own memories, sessions and reader entries, down to the bytes on disk.

        What they wrote for a team or the org stays without their name, unless `shared`.
        """
        Identity.check({"user": user, "org": org})
        engine = self._engine
        with engine.database.write(org) as connection:
            counts = erase_user(
                engine.database, connection, org, user, shared=shared, now=engine.now()
            )
        engine.scrub()
        return counts

    def reindex(
        self,
        *,
        model: str | None = None,
        embedder: Embedder | None = None,
        progress: Progress | None = None,
    ) -> int:
        """Embed every version again, with another model if one is named; return how many.

        It is all or nothing. Meanwhile searches go on, and writes wait.
        """
        engine = self._engine
        chosen = engine.embedder
        if model is not None or embedder is not None:
            chosen = choose_embedder(model, embedder, recorded=None)
        count = reindex(engine.database, chosen, progress)
        engine.embedder = chosen
        engine.scrub()
        self.build_indexes()
        return count

    def build_indexes(self) -> int:
        """Bring the Chroma index of each large partition up to date now, not in the background.

        Returns how many are ready. One that another process owns is left to it.
        """
        engine = self._engine
        with engine.database.read() as connection:
            large = [
                partition
                for partition in partitions.every(connection)
                if size_of(connection, partition) >= max(engine.ann_threshold, 1)
            ]
        return sum(map(engine.keeper.build, large))

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Copy the store, as of one instant, into a new folder that opens as a store."""
        self._engine.database.backup(Location.check({"path": path}).folder())

    def close(self) -> None:
        self._engine.close()


def default_path() -> Path:
    return user_data_path("memvec", appauthor=False)


def open(
    path: str | os.PathLike[str] | None = None,
    *,
    model: str | None = None,
    embedder: Embedder | None = None,
    ann_threshold: int = 10_000,
    cache_bytes: int = 2_000_000_000,
    clock: Clock = system_clock,
    read_only: bool = False,
) -> Store:
    """Open the store in a folder, creating it if need be. No model is loaded until one is needed.

    `model` names a sentence-transformers model and `embedder` is one of your own. With neither,
    a store uses the model that it was built with. A partition of `ann_threshold` chunks or more
    is searched through Chroma.
    """
    options = {"ann_threshold": ann_threshold, "cache_bytes": cache_bytes, "read_only": read_only}
    StoreOptions.check({**options, "clock": clock, "model": model})
    folder = Location.check({"path": default_path() if path is None else path}).folder()
    database = SqliteDatabase.open(folder, read_only=read_only)
    try:
        with database.read() as connection:
            chosen = choose_embedder(model, embedder, read_model(connection))
        engine = Engine(
            database,
            folder / "index",
            chosen,
            clock,
            ann_threshold=ann_threshold,
            cache_bytes=cache_bytes,
        )
    except BaseException:
        database.close()
        raise
    return Store(engine, folder)
