"""Turns a missing optional library into the command that installs it."""

from collections.abc import Iterator
from contextlib import contextmanager

from memvec.errors import MemvecError


class MissingExtra(MemvecError, ImportError):
    """An integration's library is not installed."""


@contextmanager
def extra(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MissingExtra(
            f'{error}; install the extra: pip install ".[{name}]" in a clone of memvec'
        ) from error
