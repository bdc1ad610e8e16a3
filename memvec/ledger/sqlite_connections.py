"""Connections to a ledger file, guarded against the two ways that SQLite loses writes silently.

It goes on writing to a file or a log that has been deleted. And in a forked child it believes that
it holds its parent's locks, on new connections too, for as long as an inherited one exists.
"""

import os
import sqlite3
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakSet

from sqlalchemy import Engine, QueuePool, create_engine

from memvec.errors import StoreError
from memvec.ledger import timeouts

_FORK_WAIT_SECONDS = 10


def _inode(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 - twice in every search, so without Path's overhead
    except OSError:
        return None
    return status.st_dev, status.st_ino


class Handle(sqlite3.Connection):
    """A connection that knows which files it has open, and in which process."""

    def __init__(self, file: Path) -> None:
        # mode=rw: a ledger that has been deleted is an error, never a new empty one.
        super().__init__(
            f"{file.as_uri()}?mode=rw",
            uri=True,
            timeout=timeouts.LONGEST_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        self._path, self._log_path = str(file), f"{file}-wal"
        self._pid = os.getpid()
        self._ledger = _inode(self._path)
        try:
            # A process's connections to one file share their locks, sound or not.
            with _state:
                for other in list(_handles):
                    if other._ledger == self._ledger:
                        other.check()
            self.executescript(
                "PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA secure_delete=ON;"
                "PRAGMA cache_size=-32000; PRAGMA journal_size_limit=64000000;"
                "SELECT 1 FROM sqlite_master LIMIT 1"  # The first read opens the log.
            )
        except BaseException as error:
            self.close()
            if isinstance(error, UnicodeDecodeError):  # SQLite's message quotes the damaged bytes.
                raise sqlite3.DatabaseError("malformed schema") from error
            raise
        self._log = _inode(self._log_path)
        with _state:
            _handles.add(self)

    def check(self) -> None:
        """Raise `StoreError` unless what this connection reads and writes is the store."""
        if self._pid != os.getpid():
            raise StoreError(
                "this process was forked in the middle of a transaction, so it cannot use the "
                "store safely; start it with the spawn or forkserver method"
            )
        if (_inode(self._path), _inode(self._log_path)) != (self._ledger, self._log):
            raise StoreError(
                f"{self._path} or its log was deleted or replaced while open, which also happens "
                "if this process copies or reads that file; close the store and open it again"
            )

    @contextmanager
    def waiting(self, seconds: float) -> Iterator[None]:
        """Give up on a lock early. SQLite's own wait cannot be interrupted, not even by Ctrl-C."""
        self.execute(f"PRAGMA busy_timeout={seconds * 1000:.0f}")
        try:
            yield
        finally:
            self.execute(f"PRAGMA busy_timeout={timeouts.LONGEST_SECONDS * 1000:.0f}")

    def close(self) -> None:
        with _state:
            _handles.discard(self)
        super().close()


def engine_for(file: Path) -> Engine:
    engine = create_engine(
        "sqlite://",
        creator=lambda: Handle(file),
        poolclass=QueuePool,
        max_overflow=-1,
        pool_use_lifo=True,
        insertmanyvalues_page_size=100,
    )
    # Many rows to a statement. After each one, a writer that holds the lock must win Python's own
    # back from any busy thread, which takes milliseconds.
    engine.dialect.use_insertmanyvalues_wo_returning = True
    with _state:
        _engines.add(engine)
    return engine


class InUse:
    """Surrounds each use of a connection, so that a fork can wait for a moment with none."""

    def __enter__(self) -> None:
        thread = threading.get_ident()
        with _state:
            while _forks and thread not in _users:
                _state.wait()
            _users[thread] += 1

    def __exit__(self, *_: Any) -> None:
        thread = threading.get_ident()
        with _state:
            _users[thread] -= 1
            if _users[thread] <= 0:
                del _users[thread]
                if _forks:
                    _state.notify_all()


_state = threading.Condition()
_handles = WeakSet[Handle]()
_engines = WeakSet[Engine]()
_users = Counter[int]()
_forks: list[list[Handle]] = []
"""For each fork under way, the connections that it could not close."""
_inherited: list[Handle] = []
"""Kept for good: closing one would roll back the parent's transaction in their shared memory."""


def _close_before_fork() -> None:
    _state.acquire()
    _forks.append([])
    _state.wait_for(lambda: _users.keys() <= {threading.get_ident()}, _FORK_WAIT_SECONDS)
    for engine in list(_engines):
        engine.pool.dispose()
    _forks[-1] += _handles


def _resume_in_parent() -> None:
    _forks.pop()
    _state.notify_all()
    _state.release()


def _start_in_child() -> None:
    global _state
    _state = threading.Condition()
    _inherited.extend(_forks[-1])
    _forks.clear()
    _users.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_close_before_fork,
        after_in_parent=_resume_in_parent,
        after_in_child=_start_in_child,
    )
