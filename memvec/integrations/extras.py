"""Turns a missing optional library into the command that installs it."""

from collections.abc import Iterator
from contextlib import contextmanager

from memvec.errors import MemvecError, how_to_install


class MissingExtra(MemvecError, ImportError):
    """An integration's library is not installed."""


@contextmanager
def extra(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MissingExtra(f"{error}; {how_to_install(name)}") from error
