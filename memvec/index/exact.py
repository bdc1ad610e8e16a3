"""The interface of vector search, and its exact implementation."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from memvec.index.block import Selection
from memvec.index.postings import Floats, Ints, best
from memvec.index.vectors import VectorReader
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
        reader: VectorReader,
        partition: Partition | None,
        selections: Sequence[Selection],
        vector: Floats,
        n: int,
    ) -> list[Nearest]:
        """Groups of selected chunks that hold the `n` nearest, and never an unselected one."""


def similarities(matrix: Floats, vector: Floats) -> Floats:
    """Row by row: a matrix product rounds a row differently by what lies around it."""
    cosines: Floats = np.vecdot(matrix, vector)
    return cosines


class ExactSearch:
    """Scores every selected row."""

    def nearest(
        self,
        reader: VectorReader,
        partition: Partition | None,
        selections: Sequence[Selection],
        vector: Floats,
        n: int,
    ) -> list[Nearest]:
        return [_nearest(reader, each, vector, n) for each in selections if each.size]


def _nearest(reader: VectorReader, selection: Selection, vector: Floats, n: int) -> Nearest:
    block, ids = selection.block, selection.block.columns.id
    few = selection.size < len(block) * _WORTH_GATHERING
    if few and (block.vectors is not None or selection.size <= _MOST_VECTORS_PER_FETCH):
        rows = np.flatnonzero(selection.mask)
        ids, scores = ids[rows], similarities(reader.of([(block, rows)])[0], vector)
    else:
        scores = similarities(reader.whole(block), vector)
        if selection.size < len(block):
            ids, scores = ids[selection.mask], scores[selection.mask]
    top = best(scores, ids, n)
    return Nearest(ids[top], scores[top])
