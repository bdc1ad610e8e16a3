"""Paths as users give them, and files written whole or not at all."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from memvec import InvalidInput


def resolved(path: str | os.PathLike[str]) -> Path:
    """One spelling for each folder, whether it is reached by `..`, `~` or a symbolic link."""
    if not os.fspath(path).strip() or "\0" in os.fspath(path):
        raise InvalidInput("path: give a folder or a file")
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (Path's raises)


def replace_file(path: Path, pieces: Iterable[bytes]) -> None:
    """The file is its owner's alone. A symbolic link in its place is replaced, not followed."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".memvec-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines(pieces)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


@contextmanager
def explained(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"cannot {action} {str(path)!r}: {error.strerror}") from error
