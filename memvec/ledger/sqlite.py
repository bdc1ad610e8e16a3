"""The embedded ledger: one SQLite file that several processes share."""

import os
import secrets
import shutil
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import cast

from filelock import FileLock, Timeout
from sqlalchemy import Column, Connection, LargeBinary, delete, func, select, update

from memvec.errors import InvalidInput, StoreError
from memvec.ledger import migrations, timeouts
from memvec.ledger.chunks import IN_USE
from memvec.ledger.database import Database, read_setting, write_setting
from memvec.ledger.schema import chunks, contents, settings, versions
from memvec.ledger.sqlite_connections import Handle, InUse, engine_for
from memvec.records.batches import batches

FILE_NAME = "ledger.db"

_LEAST_BYTES_WORTH_A_REWRITE = 32_000_000
_LOG_BYTES = 128_000_000
_TURN_SECONDS = 0.05
_LONGEST_TURN_SECONDS = 5.0
_POLL_SECONDS = 0.004
_REMEDIES = {
    sqlite3.SQLITE_FULL: "the disk is full; free some space and try again",
    sqlite3.SQLITE_READONLY: "it is read-only; make the folder and its files writable, or copy it",
    sqlite3.SQLITE_CANTOPEN: "check that the folder is writable, and the limit on open files",
    sqlite3.SQLITE_IOERR: "check the disk and its free space",
    sqlite3.SQLITE_BUSY: "another process is in the middle of a long write; let it finish",
}
_DAMAGED = "the file is damaged or is not a memvec store; restore it from a backup"
_UNFINISHED = "erased from every answer, but not yet from the files; the next opening tries again"


def _code(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _handle(connection: Connection) -> Handle:
    return cast(Handle, connection.connection.dbapi_connection)


@contextmanager
def _new_ledger(folder: Path) -> Iterator[Path]:
    """An owner-only file that takes the ledger's name only once it is complete."""
    # SQLite would play the log of a deleted ledger into the new one.
    for leftover in [*folder.glob(f"{FILE_NAME}.new*"), *folder.glob(f"{FILE_NAME}-*")]:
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
        super().__init__(engine_for(file), read_only=read_only)
        self._file = file
        self._log_left = 0
        """The size of the log when it last could not be trimmed."""

    @classmethod
    def open(cls, folder: Path, *, read_only: bool = False) -> "SqliteDatabase":
        """Open the ledger in a folder, migrating it, or creating it unless `read_only`."""
        file = folder / FILE_NAME
        try:
            if not file.exists():
                if read_only:
                    raise StoreError(f"there is no store in {folder}; check the path")
                cls._create(folder)
            # SQLite would leave a read-only log behind, which outlasts a change of this mode.
            if not read_only and not os.access(file, os.W_OK):
                raise StoreError(f"cannot use {file}: {_REMEDIES[sqlite3.SQLITE_READONLY]}")
        except OSError as error:
            raise StoreError(
                f"cannot keep a store in {folder}: {error.strerror}; choose a writable folder"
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
                    migrations.migrate(database, connection)
                with database._connect() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")

    def _upgrade(self) -> None:
        with self.read() as connection:
            applied = migrations.format_of(connection)
        if applied == 0:
            raise StoreError(f"cannot use {self._file}: {_DAMAGED}")
        if applied < len(migrations.STEPS):
            with self.upgrading() as connection:
                migrations.migrate(self, connection)

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        with InUse(), super()._connect() as connection:
            _handle(connection).check()
            try:
                yield connection
            except sqlite3.Error as error:  # From a statement that went straight to the handle.
                raise StoreError(self._explain(error)) from error

    @contextmanager
    def write(self, org: str | None = None) -> Iterator[Connection]:
        try:
            with super().write(org) as connection:
                yield connection
                _handle(connection).check()
        except StoreError as error:
            if _code(error.__cause__) == sqlite3.SQLITE_FULL:
                self._trim_log(above=0)  # What the write put there would keep the disk full.
            raise
        # SQLite's own checkpoints never restart the log while readers keep overlapping.
        self._trim_log(above=self._log_left + _LOG_BYTES)

    @contextmanager
    def _changing_files(self) -> Iterator[None]:
        """Keeps every checkpoint, including the one that ends a commit, apart from every writer.

        Before 3.51.3, SQLite can lose a commit that restarts the log as a checkpoint begins (its
        "WAL-reset bug"). Newer ones take the lock too, since they may share a store with an older.
        """
        lock = FileLock(self._file.with_name("write.lock"), mode=0o600)
        try:
            lock.acquire(timeouts.seconds(), _POLL_SECONDS)
        except OSError as error:
            code = sqlite3.SQLITE_BUSY if isinstance(error, Timeout) else sqlite3.SQLITE_CANTOPEN
            reason = error.strerror or "database is locked"
            raise StoreError(f"cannot use {self._file} ({reason}): {_REMEDIES[code]}") from error
        try:
            yield
        finally:
            lock.release()

    def _begin_read(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    def _begin_write(self, connection: Connection, org: str | None) -> None:
        connection.begin()
        self._when_free(connection, "BEGIN IMMEDIATE")

    @staticmethod
    def _when_free(connection: Connection, statement: str) -> None:
        """Short turns also keep a writer that has waited long from asking ever more rarely."""
        handle, deadline = _handle(connection), time.monotonic() + timeouts.seconds()
        with handle.waiting(_TURN_SECONDS):
            while True:
                try:
                    handle.execute(statement)
                    return
                except sqlite3.OperationalError as error:
                    if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise

    def _explain(self, error: BaseException | None) -> str:
        return f"cannot use {self._file} ({error}): {_REMEDIES.get(_code(error), _DAMAGED)}"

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
        size = self._file.stat().st_size
        # A rewrite takes room for a temporary copy and for the log; this one can wait for that.
        if wasted > max(_LEAST_BYTES_WORTH_A_REWRITE, size // 2) and self._free_bytes() > 2 * size:
            self.request_rewrite(connection)
        write_setting(connection, "needs_checkpoint", secrets.token_hex(8))

    def request_rewrite(self, connection: Connection) -> None:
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
        try:
            # First, so that the text is gone even if the rewrite fails.
            self._empty_log()
            if "needs_vacuum" in marks:
                marks["needs_vacuum"] = self._rewrite()
        except StoreError as error:
            raise StoreError(f"{_UNFINISHED} ({error})") from error.__cause__
        with self.write() as connection:
            connection.execute(delete(settings).where(settings.c.value.in_(marks.values())))

    def _rewrite(self) -> str:
        """Build the file anew without its zeroed rows, and return the mark that this answers."""
        sizes = "pragma_page_count, pragma_freelist_count, pragma_page_size"
        in_use = f"SELECT (page_count - freelist_count) * page_size FROM {sizes}"
        live = select(versions.c.id).where(versions.c.marker.is_(None))
        with self.write() as connection:
            if self._free_bytes() < (needed := connection.exec_driver_sql(in_use).scalar_one()):
                raise StoreError(f"a rewrite takes {needed / 1e6:,.0f} MB of disk; free that much")
            connection.execute(delete(contents).where(contents.c.id.not_in(live)))
            connection.execute(delete(chunks).where(~IN_USE))
            write_setting(connection, "zeroed_bytes", None)
            # A new mark, since a rewrite that has just ended elsewhere will clear the old one.
            write_setting(connection, "needs_vacuum", mark := secrets.token_hex(8))
        try:
            with self._connect() as connection, self._changing_files():
                self._when_free(connection, "VACUUM")
        finally:
            self._empty_log()
        return mark

    def _empty_log(self) -> None:
        """A checkpoint holds up writers while it waits for readers, so it lets them in by turns."""
        turn, copied, deadline = _TURN_SECONDS, None, time.monotonic() + timeouts.seconds()
        while True:
            with (
                self._connect() as connection,
                self._changing_files(),
                _handle(connection).waiting(turn),
            ):
                started = time.monotonic()
                busy, _, frames = connection.exec_driver_sql(
                    "PRAGMA wal_checkpoint(TRUNCATE)"
                ).one()
            if not busy:
                return
            if time.monotonic() > deadline:
                raise StoreError("a long reader or writer holds its log; let that one finish")
            # It returns at once while another process is running one, which is no failed turn.
            waited = min(time.monotonic() - started, turn)
            # Longer turns outlast readers who come and go. Against one who stays, they do not help.
            if frames >= 0:
                if copied not in (None, frames):
                    turn = min(turn + waited, _LONGEST_TURN_SECONDS)
                copied = frames
            time.sleep(max(waited / 2, 0.005))

    def _trim_log(self, above: int) -> None:
        with suppress(OSError, StoreError), timeouts.shortened():
            if (size := Path(f"{self._file}-wal").stat().st_size) > above:
                self._log_left = size
                self._empty_log()
                self._log_left = 0

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._file.parent).free

    def backup(self, folder: Path) -> None:
        if folder.is_relative_to(self._file.parent):
            raise InvalidInput(
                f"{folder} is inside the store, which must hold nothing erased; back up elsewhere"
            )
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if any(folder.iterdir()):
                raise InvalidInput(f"{folder} is not empty; back up into a new folder")
            with (
                _new_ledger(folder) as file,
                closing(sqlite3.connect(file)) as copy,
                self._connect() as connection,
            ):
                try:
                    _handle(connection).backup(copy)
                except sqlite3.Error as error:
                    raise OSError(error) from error  # The fault is the copy's, as a rule.
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"cannot back up to {folder}: {error}; check the folder") from error

    @staticmethod
    def _add_to_setting(connection: Connection, name: str, amount: int) -> int:
        total = int(read_setting(connection, name) or 0) + amount
        write_setting(connection, name, str(total))
        return total
