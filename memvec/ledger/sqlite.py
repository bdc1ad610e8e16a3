"""The embedded ledger: one SQLite file that several processes share."""

import secrets
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock
from sqlalchemy import (
    Column,
    Connection,
    Engine,
    LargeBinary,
    QueuePool,
    create_engine,
    delete,
    func,
    select,
    update,
)

from memvec.errors import InvalidInput, StoreError
from memvec.ledger import migrations
from memvec.ledger.database import Database, batches, read_setting, write_setting
from memvec.ledger.schema import chunks, contents, settings, versions

FILE_NAME = "ledger.db"

_WAIT_SECONDS = 600
_LEAST_BYTES_WORTH_A_REWRITE = 32_000_000
_REMEDIES = {
    sqlite3.SQLITE_FULL: "the disk is full; free some space and try again",
    sqlite3.SQLITE_READONLY: "it is read-only; copy it somewhere writable",
    sqlite3.SQLITE_CANTOPEN: "check that the folder is writable and that files can be opened",
    sqlite3.SQLITE_IOERR: "check the disk and its free space",
    sqlite3.SQLITE_BUSY: "another process has been writing for ten minutes; let it finish",
}
_DAMAGED = "the file is damaged or is not a memvec store; restore it from a backup"


def _engine(file: Path) -> Engine:
    def connect() -> sqlite3.Connection:
        # mode=rw: a ledger that has been deleted is an error, never a new empty one.
        connection = sqlite3.connect(
            f"{file.as_uri()}?mode=rw",
            uri=True,
            timeout=_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.executescript(
            "PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA secure_delete=ON;"
            "PRAGMA cache_size=-32000; PRAGMA journal_size_limit=64000000"
        )
        return connection

    return create_engine(
        "sqlite://", creator=connect, poolclass=QueuePool, max_overflow=-1, pool_use_lifo=True
    )


@contextmanager
def _new_ledger(folder: Path) -> Iterator[Path]:
    """An owner-only file that takes the ledger's name only once it is complete."""
    for leftover in folder.glob(f"{FILE_NAME}.new*"):
        leftover.unlink()
    draft = folder / f"{FILE_NAME}.new"
    draft.touch(mode=0o600)
    try:
        yield draft
        draft.replace(folder / FILE_NAME)
    finally:
        draft.unlink(missing_ok=True)


class SqliteDatabase(Database):
    def __init__(self, file: Path, *, read_only: bool = False) -> None:
        super().__init__(_engine(file), read_only=read_only)
        self._file = file

    @classmethod
    def open(cls, folder: Path, *, read_only: bool = False) -> "SqliteDatabase":
        """Open the ledger in a folder, creating or migrating it unless `read_only`."""
        file = folder / FILE_NAME
        try:
            if not file.exists():
                if read_only:
                    raise StoreError(f"there is no store in {folder}; check the path")
                cls._create(folder)
        except OSError as error:
            raise StoreError(
                f"cannot create a store in {folder}: {error.strerror}; choose a writable folder"
            ) from error
        database = cls(file, read_only=read_only)
        try:
            database._upgrade()
        except BaseException:
            database.close()
            raise
        return database

    @classmethod
    def _create(cls, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / "create.lock", mode=0o600):
            if (folder / FILE_NAME).exists():
                return
            with _new_ledger(folder) as file, closing(cls(file)) as database:
                with database.write() as connection:
                    migrations.migrate(connection)
                with database._connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")

    def _upgrade(self) -> None:
        with self.read() as connection:
            applied = migrations.format_of(connection)
        if applied == 0:
            raise StoreError(f"cannot use {self._file}: {_DAMAGED}")
        if applied < len(migrations.STEPS):
            with self.write() as connection:
                migrations.migrate(connection)

    def _begin_read(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def _begin_write(self, connection: Connection, org: str | None) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def _explain(self, error: BaseException | None) -> str:
        primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        return f"cannot use {self._file} ({error}): {_REMEDIES.get(primary_code, _DAMAGED)}"

    def new_ids(self, connection: Connection, count: int) -> Iterator[int]:
        first = self._add_to_setting(connection, "last_id", count) - count + 1
        return iter(range(first, first + count))

    def erase(self, connection: Connection, column: Column[int], values: Sequence[int]) -> None:
        """Overwrite the rows with zeros of the same length, and leave them in place.

        A DELETE makes SQLite move neighbouring rows between pages, and even with secure_delete
        it can leave copies of them behind, out of reach of their own later erasure.
        """
        blobs = [each for each in column.table.columns if isinstance(each.type, LargeBinary)]
        zeros = {blob: func.zeroblob(func.length(blob)) for blob in blobs}
        erased = 0
        for batch in batches(values):
            sizes = select(*(func.total(func.length(blob)) for blob in blobs))
            erased += int(sum(connection.execute(sizes.where(column.in_(batch))).one()))
            connection.execute(update(column.table).where(column.in_(batch)).values(zeros))
        wasted = self._add_to_setting(connection, "zeroed_bytes", erased)
        if wasted > max(_LEAST_BYTES_WORTH_A_REWRITE, self._file.stat().st_size // 2):
            self.request_rewrite(connection)
        write_setting(connection, "needs_checkpoint", secrets.token_hex(8))

    def request_rewrite(self, connection: Connection) -> None:
        live = select(versions.c.id).where(versions.c.marker.is_(None))
        connection.execute(delete(contents).where(contents.c.id.not_in(live)))
        connection.execute(delete(chunks).where(chunks.c.version_id.not_in(live)))
        write_setting(connection, "zeroed_bytes", None)
        write_setting(connection, "needs_vacuum", secrets.token_hex(8))

    def scrub(self) -> None:
        # The marks are committed with the erasure, so the next open finishes what a crash cut off.
        with self.read() as connection:
            marks = {
                name: mark
                for name in ("needs_vacuum", "needs_checkpoint")
                if (mark := read_setting(connection, name))
            }
        if not marks:
            return
        with self._connect() as connection:
            if "needs_vacuum" in marks:
                connection.exec_driver_sql("VACUUM")
            self._empty_log(connection)
        with self.write() as connection:
            connection.execute(delete(settings).where(settings.c.value.in_(marks.values())))

    def _empty_log(self, connection: Connection) -> None:
        deadline = time.monotonic() + _WAIT_SECONDS
        # A checkpoint reports "busy" at once while another process is running one.
        while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
            if time.monotonic() > deadline:
                raise StoreError(
                    "the data is erased, but a long reader keeps a copy in the write-ahead log; "
                    "close other programs that use the store, then open it again"
                )
            time.sleep(0.01)

    def backup(self, folder: Path) -> None:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if any(folder.iterdir()):
                raise InvalidInput(f"{folder} is not empty; back up into a new folder")
            with (
                _new_ledger(folder) as file,
                closing(sqlite3.connect(file)) as copy,
                self._connect() as connection,
            ):
                connection.connection.backup(copy)
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"cannot back up to {folder}: {error}; check the folder") from error

    @staticmethod
    def _add_to_setting(connection: Connection, name: str, amount: int) -> int:
        total = int(read_setting(connection, name) or 0) + amount
        write_setting(connection, name, str(total))
        return total
