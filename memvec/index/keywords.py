"""BM25 over the selected rows. Every statistic comes from those rows and no others."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from memvec.index.block import Selection
from memvec.index.postings import Ints, best, runs
from memvec.records.facets import token
from memvec.records.lazy import lazy

Scores = NDArray[np.float64]

K1 = 1.2
B = 0.75
_MOST_POSTINGS = 30_000
"""The rarest terms propose candidates, up to this many rows; commoner ones only add to scores."""


class Matches:
    """Where the distinct terms of one query occur."""

    def __init__(self, selections: Sequence[Selection], terms: Sequence[str]) -> None:
        self.terms = list(dict.fromkeys(terms))
        tokens = np.array([token(term) for term in self.terms], np.int64)
        self._selections = selections
        self._spans = [each.block.terms.spans(tokens) for each in selections]
        self._size = sum(each.size for each in selections)
        self.mean_length = max(sum(each.terms for each in selections), 1) / max(self._size, 1)

    @lazy
    def document_frequency(self) -> Ints:
        frequency = np.zeros(len(self.terms), np.int64)
        for (block, mask, selected, *_), (starts, sizes) in zip(
            self._selections, self._spans, strict=True
        ):
            if selected < len(block):
                spans = zip(starts.tolist(), (starts + sizes).tolist(), strict=True)
                rows = block.terms.rows
                sizes = np.array([np.count_nonzero(mask[rows[a:b]]) for a, b in spans], np.int64)
            frequency += sizes
        return frequency

    @lazy
    def idf(self) -> Scores:
        """Lucene's form, which stays positive for a term that most rows hold."""
        frequency = self.document_frequency
        idf: Scores = np.log1p((self._size - frequency + 0.5) / (frequency + 0.5))
        return idf

    def top(self, n: int) -> Ints:
        """The ids of the best `n` chunks that hold any term."""
        by_rarity = np.argsort(self.document_frequency, kind="stable")
        postings = self.document_frequency[by_rarity].cumsum()
        affordable = (postings <= _MOST_POSTINGS) | (postings == self.document_frequency[by_rarity])
        chosen = np.sort(by_rarity[affordable])

        idf = self.idf[chosen]
        ids = [np.empty(0, np.int64)]
        scores: list[Scores] = [np.empty(0)]
        for (block, mask, *_), (starts, all_sizes) in zip(
            self._selections, self._spans, strict=True
        ):
            sizes = all_sizes[chosen]
            places = runs(starts[chosen], sizes)
            if not len(places):
                continue
            rows = block.terms.rows[places]
            weights = self._saturated(block.terms.counts[places], block.columns.length[rows])
            totals = np.bincount(rows, weights * idf.repeat(sizes), len(block))
            (matched,) = ((totals > 0) & mask).nonzero()
            ids.append(block.columns.id[matched])
            scores.append(totals[matched].astype(np.float64, copy=False))
        found = np.concatenate(ids)
        return found[best(np.concatenate(scores), found, n)]

    def frequencies(self, selection: Ints, row: Ints) -> Ints:
        """How often each term (axis 1) occurs in each row (axis 0), given by where it is held."""
        counts = np.zeros((len(row), len(self.terms)), np.int64)
        for index, (starts, sizes) in enumerate(self._spans):
            (here,), (held,) = (selection == index).nonzero(), sizes.nonzero()
            if len(here) and len(held):
                postings = self._selections[index].block.terms
                found = postings.counts_in(row[here], starts[held], sizes[held])
                counts[here[:, None], held] = found
        return counts

    def scores(self, frequencies: Ints, lengths: Ints) -> Scores:
        bm25: Scores = (self._saturated(frequencies, lengths[:, None]) * self.idf).sum(axis=1)
        return bm25

    def _saturated(self, counts: NDArray[np.integer], lengths: Ints) -> Scores:
        weights: Scores = (
            counts * (K1 + 1) / (counts + K1 * (1 - B + B * lengths / self.mean_length))
        )
        return weights
