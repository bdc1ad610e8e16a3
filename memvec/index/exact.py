"""The interface of vector search, and its exact implementation."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from sqlalchemy import Connection

from memvec.index.block import Block, Selection
from memvec.index.loading import load_vectors
from memvec.index.postings import Floats, Ints, best
from memvec.ledger.partitions import Partition

_MOST_VECTORS_PER_FETCH = 10_000
_WORTH_GATHERING = 0.25


class Nearest(NamedTuple):
    ids: Ints
    similarities: Floats

    @classmethod
    def among(cls, found: Sequence["Nearest"], n: int) -> "Nearest":
        if not found:
            return cls(np.empty(0, np.int64), np.empty(0, np.float32))
        ids, similarities = (np.concatenate(each) for each in zip(*found, strict=True))
        top = best(similarities, ids, n)
        return cls(ids[top], similarities[top])


class VectorSearch(Protocol):
    def nearest(
        self,
        connection: Connection,
        partition: Partition,
        selections: Sequence[Selection],
        vector: Floats,
        n: int,
    ) -> list[Nearest]:
        """Groups of selected chunks that hold the `n` nearest, and never an unselected one."""


def vectors_of(connection: Connection, block: Block, rows: Ints, dimension: int) -> Floats:
    """The vectors of ascending rows, from memory if they are there."""
    matrix = block.vectors
    if matrix is None:
        return load_vectors(connection, block.columns.id[rows], dimension)
    return matrix[rows]


def similarities(matrix: Floats, vector: Floats) -> Floats:
    """Row by row: a matrix product rounds a row differently by what lies around it."""
    cosines: Floats = np.vecdot(matrix, vector)
    return cosines


class ExactSearch:
    """Scores every selected row."""

    def nearest(
        self,
        connection: Connection,
        partition: Partition,
        selections: Sequence[Selection],
        vector: Floats,
        n: int,
    ) -> list[Nearest]:
        return [_nearest(connection, each, vector, n) for each in selections if each.size]


def _nearest(connection: Connection, selection: Selection, vector: Floats, n: int) -> Nearest:
    block, ids = selection.block, selection.block.columns.id
    few = selection.size < len(block) * _WORTH_GATHERING
    matrix = block.vectors
    if matrix is None and (not few or selection.size > _MOST_VECTORS_PER_FETCH):
        matrix = block.vectors = load_vectors(connection, ids, len(vector))

    if matrix is None or few:
        rows = np.flatnonzero(selection.mask)
        ids = ids[rows]
        scores = similarities(vectors_of(connection, block, rows, len(vector)), vector)
    else:
        scores = similarities(matrix, vector)
        if selection.size < len(block):
            ids, scores = ids[selection.mask], scores[selection.mask]
    top = best(scores, ids, n)
    return Nearest(ids[top], scores[top])
