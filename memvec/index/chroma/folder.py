"""One partition's embedded Chroma index: a disposable folder of ids and vectors.

Chroma loses rows silently when two processes share a folder or one is killed while flushing. So
one process owns each folder, and a folder is trusted only if it was sealed by a clean close.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from xxhash import xxh3_128

from memvec.index.chroma import residue
from memvec.index.postings import Floats, Ints
from memvec.ledger import timeouts
from memvec.ledger.partitions import Partition

_SEAL = "seal.json"
_ROWS = ".rows"
_HNSW = {
    "space": "ip",  # The vectors have unit length.
    "ef_construction": 100,
    "ef_search": 200,
    "max_neighbors": 16,
    "sync_threshold": 20_000,
}


_started_in: int | None = None
"""The process that started Chroma's threads. In a fork of it, even a new client hangs."""


class Removed(Exception):
    """The index was closed, or its folder was deleted or changed by somebody else."""


def write_lock(root: Path, partition_id: int) -> FileLock:
    root.mkdir(mode=0o700, exist_ok=True)
    return FileLock(root / f"{partition_id}.lock", timeouts.seconds(), mode=0o600)


def _folder_of(root: Path, partition_id: int, generation: int) -> Path:
    return root / f"{partition_id}-{generation}"


def rows_file(root: Path, partition_id: int, generation: int) -> Path:
    """Outside the folder, since any process may write it, and not only the owner."""
    return _folder_of(root, partition_id, generation).with_suffix(_ROWS)


def _delete(path: Path) -> None:
    # A query takes no lock, and may put back an empty database while the folder is being emptied.
    shutil.rmtree(path, ignore_errors=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def folders(root: Path) -> list[tuple[int, int]]:
    """The partition and generation of every index on disk. Raises if that cannot be known."""
    try:
        names = [path.name.removesuffix(_ROWS).partition("-") for path in root.iterdir()]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [(int(a), int(b)) for a, _, b in names if a.isdecimal() and b.isdecimal()]


def remove(root: Path, partition_id: int, generation: int) -> None:
    """Delete an index, whichever process owns it. Waits for at most one batch of its writer."""
    with write_lock(root, partition_id):
        _delete(rows_file(root, partition_id, generation))
        _delete(_folder_of(root, partition_id, generation))


def clear_residue(root: Path, partition_id: int, generation: int) -> None:
    """For an index whose owner was killed before it could."""
    folder = _folder_of(root, partition_id, generation)
    if residue.find(folder):
        with write_lock(root, partition_id):
            residue.clear(folder)


@contextmanager
def _panics_as_errors() -> Iterator[None]:
    """A panic in Chroma's Rust code arrives as a `BaseException` of no importable class."""
    try:
        yield
    except (Exception, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as panic:
        raise RuntimeError(str(panic)) from panic


def _client_of(folder: Path) -> Any:
    from chromadb.api import ServerAPI
    from chromadb.api.client import Client
    from chromadb.config import Settings, System

    global _started_in
    _started_in = os.getpid()
    # Settings would otherwise take these from the environment, or from a .env file.
    settings = Settings(
        chroma_api_impl="chromadb.api.rust.RustBindingsAPI",
        is_persistent=True,
        persist_directory=str(folder),
        anonymized_telemetry=False,
        _env_file=None,  # type: ignore[call-arg]
    )
    # PersistentClient keeps a system that failed to start, and hands it to the next attempt.
    system = System(settings)
    system.instance(ServerAPI)  # type: ignore[type-abstract]
    system.start()
    return Client.from_system(system)


class FolderIndex:
    def __init__(self, root: Path, partition: Partition) -> None:
        self.partition = partition
        self.through: int | None = None
        """The partition's counter when the index last caught up."""
        self.size = 0
        self._last_write = ""
        self._root = root
        self._folder = _folder_of(root, partition.id, partition.generation)
        self._owner = FileLock(root / f"{partition.id}.owner", mode=0o600, thread_local=False)
        self.closed = False
        self._client: Any = None
        self._collection: Any = None
        self._as_left: object = None

    @property
    def sealed(self) -> bool:
        return os.path.exists(self._folder / _SEAL)  # noqa: PTH110 - Path's raises if unreadable

    def claim(self) -> bool:
        """Become the owner until `close`, unless another process is or Chroma cannot run here."""
        if _started_in not in (None, os.getpid()):
            return False
        self._root.mkdir(mode=0o700, exist_ok=True)
        try:
            self._owner.acquire(blocking=False)
        except Timeout:
            return False
        return True

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Check the generation inside this block: an erasure then either finds the folder and
        waits for the lock, or was committed in time to be seen by the check."""
        import chromadb  # noqa: F401 - it takes a second, which no erasure should wait for

        with write_lock(self._root, self.partition.id), _panics_as_errors():
            if self.closed or (self._client is not None and self._files() != self._as_left):
                raise Removed
            if self._folder.is_file():
                self._folder.unlink()
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self._as_left = None
            yield
            residue.clear(self._folder)
            self._as_left = self._files()

    def open(self, in_ledger: Callable[[str], bool]) -> None:
        """Pick up a sealed index whose last_write is in the ledger, or start an empty one."""
        if self._client is not None:
            return
        seal = self._unseal()
        if seal is None or not in_ledger(seal[1]):
            seal = None
            # Emptied in place: an erasure must find the folder at every moment.
            for entry in self._folder.iterdir():
                _delete(entry)
        self._client = _client_of(self._folder)
        audience = self.partition.audience
        self._collection = self._client.get_or_create_collection(
            "chunks",
            configuration={"hnsw": _HNSW},
            metadata={"scope": audience.home, "audience": json.dumps(sorted(audience.grants))},
            embedding_function=None,
        )
        # Counting loads the graph, so that no query, which takes no lock, ever writes a vector.
        self.size = self._collection.count()
        self.through, self._last_write = seal or (None, "")

    def add(self, ids: Ints, vectors: Floats) -> None:
        names = [str(each) for each in ids.tolist()]
        if not self.size:
            # The first row creates the graph's files. Clear them before a flush puts rows there.
            self._collection.upsert(ids=names[:1], embeddings=vectors[:1])
            residue.clear(self._folder)
            names, vectors, self.size = names[1:], vectors[1:], 1
        if names:
            self._collection.upsert(ids=names, embeddings=vectors)

    def caught_up(self, counter: int, last_write: str) -> None:
        """`last_write` names the latest write, to tell this ledger from an older copy of it."""
        self.size = self._collection.count()
        self.through, self._last_write = counter, last_write

    def query(self, vector: Floats, n: int) -> Ints:
        with _panics_as_errors():
            found = self._collection.query(query_embeddings=vector[None], n_results=n, include=[])
        return np.array(found["ids"][0], np.int64)

    def close(self, *, keep: bool) -> None:
        """Seal the folder for the next owner, or delete it."""
        try:
            with write_lock(self._root, self.partition.id):
                if self._client is None and keep:
                    return
                sound = keep and self.through is not None and self._files() == self._as_left
                self._stop()
                if sound:
                    seal = [
                        self.through,
                        self._last_write,
                        self._checksum(self.through, self._last_write),
                    ]
                    (self._folder / _SEAL).write_text(json.dumps(seal))
                else:
                    _delete(self._folder)
        finally:
            try:
                self._stop()
            finally:
                self._owner.release()

    def _stop(self) -> None:
        client, self._client, self._collection, self.closed = self._client, None, None, True
        if client is not None:
            with _panics_as_errors():
                client.close()

    def _files(self) -> object:
        """Enough to notice that somebody else changed the folder, lest their damage be sealed."""
        try:
            graph = {path: path.stat() for path in self._folder.glob("*/*")}
            changes = {path: (each.st_size, each.st_mtime_ns) for path, each in graph.items()}
            return (self._folder / "chroma.sqlite3").stat().st_ino, changes
        except OSError:
            return object()

    def _unseal(self) -> tuple[int, str] | None:
        try:
            through, last_write, checksum = json.loads((self._folder / _SEAL).read_bytes())
            (self._folder / _SEAL).unlink()
            sound = checksum == self._checksum(through, last_write)
        except (OSError, ValueError, TypeError):
            return None
        return (through, last_write) if sound else None

    def _checksum(self, *claims: object) -> str:
        """Chroma can crash the process on a damaged file, so none reaches it."""
        checksum = xxh3_128(json.dumps([self._folder.name, *claims]).encode())
        for path in sorted(self._folder.rglob("*")):
            if path.is_file():
                checksum.update(os.fsencode(path.relative_to(self._folder)))
                with path.open("rb") as file:
                    while data := file.read(1 << 20):
                        checksum.update(data)
        return checksum.hexdigest()
