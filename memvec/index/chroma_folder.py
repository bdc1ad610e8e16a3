"""One partition's embedded Chroma index: a disposable folder of ids and vectors.

Chroma loses rows silently when two processes share a folder or one is killed while flushing. So
one process owns each folder, and a folder is trusted only if it was sealed by a clean close.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from xxhash import xxh3_128

from memvec.index.postings import Floats, Ints
from memvec.ledger.partitions import Partition

_SEAL = "seal.json"
_HNSW = {
    "space": "ip",  # The vectors have unit length.
    "ef_construction": 100,
    "ef_search": 200,
    "max_neighbors": 16,
    "sync_threshold": 20_000,
}


def _write_lock(root: Path, partition_id: int) -> FileLock:
    return FileLock(root / f"{partition_id}.lock", mode=0o600)


def folders(root: Path) -> list[tuple[int, int]]:
    """The partition and generation of every index on disk."""
    names = (path.name.partition("-") for path in root.glob("*-*"))
    return [(int(a), int(b)) for a, _, b in names if a.isdecimal() and b.isdecimal()]


def remove(root: Path, partition_id: int, generation: int) -> None:
    """Delete an index, whichever process owns it. Waits for at most one batch of its writer."""
    with _write_lock(root, partition_id), suppress(FileNotFoundError):
        shutil.rmtree(root / f"{partition_id}-{generation}")


class FolderIndex:
    def __init__(self, root: Path, partition: Partition) -> None:
        self.partition = partition
        self.through: int | None = None
        """The partition's counter when the index last caught up."""
        self.size = 0
        self._root = root
        self._folder = root / f"{partition.id}-{partition.generation}"
        self._owner = FileLock(root / f"{partition.id}.owner", mode=0o600, thread_local=False)
        self._client: Any = None
        self._collection: Any = None

    @property
    def sealed(self) -> bool:
        return (self._folder / _SEAL).exists()

    def claim(self) -> bool:
        """Become the owner until `close`, unless another process is."""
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
        with _write_lock(self._root, self.partition.id):
            if self._client is not None and not (self._folder / "chroma.sqlite3").exists():
                raise FileNotFoundError(f"{self._folder} was removed")
            self._folder.mkdir(mode=0o700, exist_ok=True)
            yield

    def open(self) -> None:
        """Pick up a sealed index, or start an empty one."""
        if self._client is not None:
            return
        import chromadb
        from chromadb.config import Settings

        through = self._unseal()
        if through is None:
            # Emptied in place: an erasure must find the folder at every moment.
            for entry in self._folder.iterdir():
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        # Settings would otherwise take values from a .env file in the working folder.
        settings = Settings(anonymized_telemetry=False, _env_file=None)  # type: ignore[call-arg]
        self._client = chromadb.PersistentClient(self._folder, settings)
        audience = self.partition.audience
        self._collection = self._client.get_or_create_collection(
            "chunks",
            configuration={"hnsw": _HNSW},
            metadata={"scope": audience.home, "audience": json.dumps(sorted(audience.grants))},
            embedding_function=None,
        )
        self.size = self._collection.count()
        self.through = through

    def add(self, ids: Ints, vectors: Floats) -> None:
        self._collection.upsert(ids=[str(each) for each in ids.tolist()], embeddings=vectors)
        self.size += len(ids)

    def query(self, vector: Floats, n: int) -> Ints:
        found = self._collection.query(query_embeddings=vector[None], n_results=n, include=[])
        return np.array(found["ids"][0], np.int64)

    def close(self, *, keep: bool) -> None:
        """Seal the folder for the next owner, or delete it."""
        try:
            with _write_lock(self._root, self.partition.id):
                if self._client is None and keep:
                    return
                if self._client is not None:
                    self._client.close()
                self._client = self._collection = None
                if keep and self.through is not None and self._folder.exists():
                    seal = {"through": self.through, "checksum": self._checksum()}
                    (self._folder / _SEAL).write_text(json.dumps(seal))
                else:
                    shutil.rmtree(self._folder, ignore_errors=True)
        finally:
            self._owner.release()

    def _unseal(self) -> int | None:
        try:
            seal = json.loads((self._folder / _SEAL).read_bytes())
            (self._folder / _SEAL).unlink()
            return int(seal["through"]) if seal["checksum"] == self._checksum() else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def _checksum(self) -> str:
        """Chroma can crash the process on a damaged file, so none reaches it."""
        checksum = xxh3_128(self._folder.name.encode())
        for path in sorted(self._folder.rglob("*")):
            if path.is_file():
                checksum.update(os.fsencode(path.relative_to(self._folder)))
                with path.open("rb") as file:
                    while data := file.read(1 << 20):
                        checksum.update(data)
        return checksum.hexdigest()
