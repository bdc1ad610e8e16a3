"""An inverted index in flat arrays: for each token, the rows that hold it and how often."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float32]


def runs(starts: Ints, sizes: Ints) -> Ints:
    """The ranges `start .. start + size`, laid end to end."""
    offsets: Ints = (starts - sizes.cumsum() + sizes).repeat(sizes)
    return offsets + np.arange(len(offsets))


def best(scores: NDArray[np.floating], ids: Ints, n: int) -> Ints:
    """Where the `n` highest scores are. Ties go to the later write, however rows are laid out."""
    if len(scores) <= n:
        return np.arange(len(scores))
    ordered = scores.copy()
    ordered.partition(-n)
    top: Ints = (scores >= ordered[-n]).nonzero()[0]
    return top if len(top) == n else top[np.lexsort((ids[top], scores[top]))[-n:]]


@dataclass(frozen=True)
class Postings:
    tokens: Ints
    """Distinct and sorted. Token `i` owns `rows[bounds[i]:bounds[i + 1]]`, which ascend."""
    bounds: Ints
    rows: NDArray[np.int32]
    counts: NDArray[np.uint16]

    @classmethod
    def build(cls, tokens: Ints, per_row: Ints) -> "Postings":
        """From every row's tokens laid end to end, and how many belong to each row."""
        rows = np.repeat(np.arange(len(per_row), dtype=np.int32), per_row)
        order = np.argsort(tokens, kind="stable")
        tokens, rows = tokens[order], rows[order]
        del order
        new_token = np.ones(len(tokens), bool)
        new_token[1:] = tokens[1:] != tokens[:-1]
        new_pair = new_token.copy()
        new_pair[1:] |= rows[1:] != rows[:-1]
        pairs = np.flatnonzero(new_pair)
        counts = np.diff(pairs, append=len(tokens)).astype(np.uint16)
        bounds = np.append(np.flatnonzero(new_token[pairs]), len(pairs))
        return cls(tokens[new_token], bounds, rows[pairs], counts)

    @classmethod
    def merge(cls, parts: Sequence[tuple["Postings", Ints]], size: int) -> "Postings":
        """Join indexes, each with the new number of every row, or -1 for a row that is dropped."""
        tokens = np.concatenate(
            [part.tokens.repeat(np.diff(part.bounds)).repeat(part.counts) for part, _ in parts]
        )
        rows = np.concatenate([moved[part.rows].repeat(part.counts) for part, moved in parts])
        kept = rows >= 0
        tokens, rows = tokens[kept], rows[kept]
        return cls.build(tokens[np.argsort(rows, kind="stable")], np.bincount(rows, minlength=size))

    def spans(self, tokens: Ints) -> tuple[Ints, Ints]:
        """Where each token's rows and counts start, and how many there are."""
        starts = self.bounds[self.tokens.searchsorted(tokens)]
        return starts, self.bounds[self.tokens.searchsorted(tokens, "right")] - starts

    def counts_in(self, rows: Ints, starts: Ints, sizes: Ints) -> NDArray[np.uint16]:
        """For each row (axis 0), its count in each of some spans (axis 1), none of them empty."""
        wanted, stops = rows.astype(np.int32), starts + sizes
        spans = zip(starts.tolist(), stops.tolist(), strict=True)
        offsets = np.array([self.rows[a:b].searchsorted(wanted) for a, b in spans])
        places = np.minimum(offsets.T + starts, stops - 1)
        counts: NDArray[np.uint16] = self.counts[places] * (self.rows[places] == wanted[:, None])
        return counts

    def rows_with_any(self, tokens: Ints) -> NDArray[np.int32]:
        return self.rows[runs(*self.spans(tokens))]

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (self.tokens, self.bounds, self.rows, self.counts))
