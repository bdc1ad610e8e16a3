"""The vectors that one search needs, from memory if they are there and else from the ledger."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection

from memvec.index.block import Block
from memvec.index.loading import load_vectors
from memvec.index.postings import Floats, Ints


class VectorReader:
    def __init__(self, connection: Connection, dimension: int) -> None:
        self._connection = connection
        self._dimension = dimension
        self._fetched: dict[int, Floats] = {}

    def of(self, places: Sequence[tuple[Block, Ints]]) -> list[Floats]:
        """The vectors of some rows of each block. The ledger is asked once, for the unread ones."""
        matrices = [block.vectors for block, _ in places]
        absent: list[list[int]] = [
            block.columns.id[rows].tolist() if matrix is None else []
            for (block, rows), matrix in zip(places, matrices, strict=True)
        ]
        if unread := sorted(set().union(*absent).difference(self._fetched)):
            vectors = load_vectors(self._connection, np.array(unread), self._dimension)
            self._fetched.update(zip(unread, vectors, strict=True))
        return [
            self._stacked(ids) if matrix is None else matrix.take(rows, 0)
            for (_, rows), matrix, ids in zip(places, matrices, absent, strict=True)
        ]

    def whole(self, block: Block) -> Floats:
        """Every vector of a block, which then keeps them."""
        matrix = block.vectors
        if matrix is None:
            matrix = load_vectors(self._connection, block.columns.id, self._dimension)
            block.vectors = matrix
        return matrix

    def _stacked(self, ids: list[int]) -> Floats:
        rows = np.array([self._fetched[each] for each in ids], np.float32)
        return rows.reshape(len(ids), self._dimension)
