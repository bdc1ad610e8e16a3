"""A very large partition's blocks in a file, which a new process reads far faster than the ledger.

The file has the generation of the Chroma folder beside it, and an erasure deletes the two together.
"""

import json
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection
from xxhash import xxh3_128

from memvec.index.block import Block, Columns
from memvec.index.chroma.folder import rows_file, write_lock
from memvec.index.chroma.provenance import is_in_ledger, latest_write
from memvec.index.loading import load_partitions
from memvec.index.postings import Postings
from memvec.ledger import partitions, timeouts
from memvec.ledger.database import Database
from memvec.ledger.partitions import CHANGES_KEPT, Partition

log = logging.getLogger("memvec")

FEWEST_ROWS = 100_000
_LAYOUT = [1, *Columns._fields]
"""Raise the number when the same ledger would give other blocks."""
_ALIGNMENT = 8
_DIGEST_BYTES = 16


class Saved(NamedTuple):
    counter: int
    blocks: list[Block]


class SavedRows:
    def __init__(self, database: Database, root: Path) -> None:
        self._database = database
        self._root = root

    def load(self, connection: Connection, partition: Partition) -> Saved:
        """All of a partition but its vectors: from the file, or else from the ledger into it."""
        if saved := self._read(connection, partition):
            return saved
        blocks = load_partitions(connection, [partition.id], "all", None)
        if sum(map(len, blocks)) >= FEWEST_ROWS and not self._database.read_only:
            self._save(connection, partition, blocks)
        return Saved(partition.counter, blocks)

    def _read(self, connection: Connection, partition: Partition) -> Saved | None:
        """None unless the file is whole, is of this ledger, and can be caught up from the log."""
        try:
            data = np.fromfile(rows_file(self._root, partition.id, partition.generation), np.uint8)
        except OSError:
            return None
        if xxh3_128(data[:-_DIGEST_BYTES].data).digest() != data[-_DIGEST_BYTES:].tobytes():
            return None
        start = _ALIGNMENT + int(data[:_ALIGNMENT].view("<i8")[0])
        header = json.loads(data[_ALIGNMENT:start].tobytes())
        if (
            header["layout"] != _LAYOUT
            or not 0 <= partition.counter - header["counter"] <= CHANGES_KEPT
            or not is_in_ledger(connection, header["last_write"])
        ):
            return None
        arrays = _cut(data, start, header["arrays"])
        return Saved(header["counter"], [_block(arrays, each) for each in header["speakers"]])

    def _save(self, connection: Connection, partition: Partition, blocks: Sequence[Block]) -> None:
        arrays = [array for block in blocks for array in _arrays(block)]
        header = {
            "layout": _LAYOUT,
            "counter": partition.counter,
            "last_write": latest_write(connection, partition.id),
            "speakers": [list(block.speakers.items()) for block in blocks],
            "arrays": [(array.dtype.str, array.shape) for array in arrays],
        }
        text = np.frombuffer(json.dumps(header).encode(), np.uint8)
        place = partition.id, partition.generation
        path = rows_file(self._root, *place)
        try:
            with timeouts.shortened(), write_lock(self._root, partition.id):
                # In this order, an erasure either finds the file or is seen by the check.
                path.touch(mode=0o600)
                with self._database.read() as latest:
                    is_current = partitions.is_at(latest, *place)
                if is_current:
                    _write(path, [np.array([len(text)], "<i8"), text, *arrays])
                else:
                    path.unlink()
        except OSError as error:
            log.info("The next process will load this partition from the ledger: %s", error)


def _arrays(block: Block) -> list[NDArray[Any]]:
    return [block.table, *vars(block.terms).values(), *vars(block.facets).values()]


def _block(arrays: Iterator[NDArray[Any]], speakers: list[tuple[int, str]]) -> Block:
    table = next(arrays)
    terms, facets = (Postings(*islice(arrays, len(fields(Postings)))) for _ in range(2))
    return Block(table, terms, facets, dict(speakers), None)


def _write(path: Path, arrays: Sequence[NDArray[Any]]) -> None:
    checksum = xxh3_128()
    try:
        with path.open("wb") as file:
            for array in arrays:
                for data in (array.ravel().data, bytes(-array.nbytes % _ALIGNMENT)):
                    checksum.update(data)
                    file.write(data)
            file.write(checksum.digest())
    except OSError:
        path.unlink()  # Half a file would only keep a full disk full.
        raise


def _cut(data: NDArray[np.uint8], start: int, shapes: list[Any]) -> Iterator[NDArray[Any]]:
    for dtype, shape in shapes:
        start += -start % _ALIGNMENT
        array = np.frombuffer(data.data, dtype, math.prod(shape), start).reshape(shape)
        start += array.nbytes
        yield array
