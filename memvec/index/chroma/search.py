"""Vector search through Chroma, for large partitions.

Chroma only proposes ids. They are checked against the selection and scored with the ledger's
vectors, and whatever it has not indexed is scored exactly, so a lagging or missing index costs
time and never an answer.
"""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from memvec.index.block import Selection
from memvec.index.exact import ExactSearch, Nearest, similarities
from memvec.index.postings import Floats, Ints, Mask
from memvec.index.saved_rows import SavedRows
from memvec.index.vectors import VectorReader
from memvec.ledger.partitions import Partition

_NARROW_SHARE = 0.1
_SPARE_CANDIDATES = 1.5


class Proposer(Protocol):
    def indexed_through(self, partition: Partition, size: int) -> int | None:
        """The counter up to which the partition's `size` chunks are indexed, if any are."""

    def propose(self, partition: Partition, vector: Floats, n: int) -> Ints | None:
        """The ids of about the `n` nearest chunks, or None if the index is busy or broken."""


class IndexManager(Proposer, Protocol):
    """A proposer, with the upkeep of its indexes."""

    @property
    def saved_rows(self) -> SavedRows | None:
        """Only for a manager whose `sweep` deletes those files too."""

    def indexed(self, partition: Partition) -> int:
        """How many of the partition's chunks are indexed."""

    def build(self, partition: Partition) -> bool:
        """Catch up now, and say whether the index is ready."""

    def sweep(self) -> None:
        """Delete every index that may hold an erased vector."""

    def close(self) -> None: ...


class ChromaSearch:
    def __init__(self, proposer: Proposer, threshold: int) -> None:
        self._proposer = proposer
        self._threshold = threshold
        self._exact = ExactSearch()

    def nearest(
        self,
        reader: VectorReader,
        partition: Partition | None,
        selections: Sequence[Selection],
        vector: Floats,
        n: int,
    ) -> list[Nearest]:
        found = partition and self._approximate(reader, partition, selections, vector, n)
        return found or self._exact.nearest(reader, partition, selections, vector, n)

    def _approximate(
        self,
        reader: VectorReader,
        partition: Partition,
        selections: Sequence[Selection],
        vector: Floats,
        n: int,
    ) -> list[Nearest] | None:
        selected = sum(each.size for each in selections)
        standing = sum(each.sizes.standing for each in selections)
        if min(selected, standing) < max(self._threshold, 1):
            return None
        size = sum(each.sizes.indexable for each in selections)
        if selected < size * _NARROW_SHARE:
            return None
        through = self._proposer.indexed_through(partition, size)
        if through is None:
            return None

        rest = [left for each in selections if (left := _unindexed(each, through))]
        covered = selected - sum(each.size for each in rest)
        if not covered:
            return None
        wanted = n if covered == size else math.ceil(n * _SPARE_CANDIDATES * size / covered)
        ids = self._proposer.propose(partition, vector, min(wanted, size))
        if ids is None:
            return None
        ids = np.unique(ids)
        places = [(each.block, _checked(each, ids, through)) for each in selections]
        # Too few pass when a filter leaves out what is near the query.
        if sum(len(rows) for _, rows in places) < min(n, covered):
            return None
        found = [
            Nearest(block.columns.id[rows], similarities(vectors, vector))
            for (block, rows), vectors in zip(places, reader.of(places), strict=True)
        ]
        return found + self._exact.nearest(reader, partition, rest, vector, n)


def _unindexed(selection: Selection, through: int) -> Selection | None:
    block = selection.block
    if block.last_entered <= through and not block.has_foreign_rows:
        return None
    outside = (block.columns.entered > through) | (block.columns.origin != 0)
    return selection.narrowed(outside)


def _checked(selection: Selection, ids: Ints, through: int) -> Ints:
    """The rows of the proposed chunks that are selected, and not also scored as unindexed."""
    rows, columns = selection.block.rows_of(ids), selection.block.columns
    indexed: Mask = (columns.entered[rows] <= through) & (columns.origin[rows] == 0)
    return rows[selection.mask[rows] & indexed]
