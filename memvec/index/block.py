"""A run of chunks held in memory as arrays. It has no text, and never changes once built."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memvec.index.postings import Floats, Ints, Mask, Postings, runs
from memvec.records.lazy import lazy
from memvec.records.times import NEVER

OPENING = 400
"""Characters. A search of the present reads no further into a replaced version."""


class Columns(NamedTuple):
    """One number for each chunk. Times are microseconds; names are tokens, and 0 if absent."""

    id: Ints
    """Ascends in the order of writing."""
    version: Ints
    memory: Ints
    start: Ints
    stop: Ints
    length: Ints
    """In terms."""
    at: Ints
    until: Ints
    expires_at: Ints
    withdrawn: Ints
    begun: Ints
    ended: Ints
    partition: Ints
    origin: Ints
    """The partition that an old version was written for, or 0 for the one that it is in."""
    entered: Ints
    thread: Ints
    position: Ints
    speaker: Ints


@dataclass(eq=False)
class Block:
    table: Ints
    """`Columns` stacked, so that one indexing step gathers them all."""
    terms: Postings
    facets: Postings
    speakers: dict[int, str]
    vectors: Floats | None
    """Left in the ledger for a large partition until an exact search asks for them."""
    magnitudes: dict[tuple[str, bool], tuple[Ints, NDArray[np.float64]]] = field(
        default_factory=dict
    )
    """Version ids with their values of a metadata field, read when a range first asks for it."""

    def __len__(self) -> int:
        return int(self.table.shape[1])

    @lazy
    def columns(self) -> Columns:
        return Columns(*self.table)

    @lazy
    def has_foreign_rows(self) -> bool:
        return bool(self.columns.origin.any())

    @lazy
    def last_entered(self) -> int:
        return int(self.columns.entered.max())

    @lazy
    def _turns(self) -> tuple[Ints, Ints]:
        rows = np.flatnonzero(self.columns.thread)
        places = self.columns.thread[rows] ^ self.columns.position[rows]
        order = np.argsort(places, kind="stable")
        return places[order], rows[order]

    def rows_at(self, threads: Ints, positions: Ints) -> Ints:
        """The rows of the turns at these places in these threads."""
        places, rows = self._turns
        if not len(rows):
            return rows
        wanted = threads ^ positions
        starts = places.searchsorted(wanted)
        return rows[runs(starts, places.searchsorted(wanted, "right") - starts)]

    def rows_of(self, ids: Ints) -> Ints:
        """The rows of those chunks that are in this block."""
        rows = self.columns.id.searchsorted(ids)
        present: Mask = self.columns.id.take(rows, mode="clip") == ids
        return rows[present]

    @property
    def nbytes(self) -> int:
        vectors = 0 if self.vectors is None else self.vectors.nbytes
        magnitudes = sum(2 * ids.nbytes for ids, _ in list(self.magnitudes.values()))
        return self.table.nbytes + self.terms.nbytes + self.facets.nbytes + vectors + magnitudes


class Sizes(NamedTuple):
    """Of a segment, whatever a search selects of it."""

    indexable: int
    """The rows that a vector index would hold."""
    standing: int
    """The rows that nothing replaces. Only these count toward `ann_threshold`."""


class Selection(NamedTuple):
    """The rows of a block that one search may see."""

    block: Block
    mask: Mask
    size: int
    terms: int
    sizes: Sizes

    def narrowed(self, mask: Mask) -> "Selection":
        return _selection(self.block, self.mask & mask, self.sizes)


def _selection(block: Block, mask: Mask, sizes: Sizes) -> Selection:
    terms = int(block.columns.length.sum(where=mask))
    return Selection(block, mask, int(np.count_nonzero(mask)), terms, sizes)


class _Present(NamedTuple):
    since: int
    until: int
    current: Selection
    replaced: Selection


class Segment:
    """A block, less the rows that later changes have removed or loaded again."""

    def __init__(self, block: Block, alive: Mask | None = None) -> None:
        self.block = block
        self.alive = np.ones(len(block), bool) if alive is None else alive
        self.size = int(np.count_nonzero(self.alive))
        self._known: _Present | None = None

    def without(self, version_ids: Ints, partition_ids: Sequence[int]) -> "Segment":
        columns = self.block.columns
        # Most changes are new versions, which no older block can hold.
        older = version_ids[version_ids <= self._last_version]
        if not (len(older) or partition_ids):
            return self
        changed = np.isin(columns.version, older) | np.isin(columns.partition, partition_ids)
        return Segment(self.block, self.alive & ~changed) if (changed & self.alive).any() else self

    @lazy
    def _last_version(self) -> int:
        return int(self.block.columns.version.max())

    @lazy
    def sizes(self) -> Sizes:
        own = self.alive & (self.block.columns.origin == 0)
        standing = own & (self.block.columns.until == NEVER)
        return Sizes(int(np.count_nonzero(own)), int(np.count_nonzero(standing)))

    def select(self, mask: Mask) -> Selection:
        return _selection(self.block, mask, self.sizes)

    def present(self, now: int) -> _Present:
        """The answer is kept until the next row starts, ends or expires."""
        if (known := self._known) and known.since <= now < known.until:
            return known
        columns = self.block.columns
        edges = columns.at, columns.until, columns.expires_at
        next_edge = min(int(edge.min(where=edge > now, initial=NEVER)) for edge in edges)
        current, replaced = self.held_at(now, now), self.replaced_by(now, now)
        self._known = known = _Present(now, next_edge, self.select(current), self.select(replaced))
        return known

    def held_at(self, moment: int, now: int) -> Mask:
        unexpired = self.block.columns.expires_at > max(moment, now)
        return self.alive & self._begun(moment, now) & ~self._over(moment, now) & unexpired

    def ever_held(self, now: int) -> Mask:
        """Current rows and replaced ones, but not those of a withdrawn memory."""
        columns = self.block.columns
        began = self._begun(now, now) & (columns.until > columns.at)
        in_recall: Mask = (columns.withdrawn == 0) | ~self._over(now, now)
        return self.alive & began & in_recall & (columns.expires_at > now)

    def replaced_by(self, moment: int, now: int) -> Mask:
        is_opening = self.block.columns.start < OPENING
        return self.ever_held(now) & self._over(moment, now) & is_opening

    def _begun(self, moment: int, now: int) -> Mask:
        """What a write has seen happen holds for the present, even if the clock is behind it."""
        columns = self.block.columns
        return np.logical_or(columns.at <= moment, columns.begun if moment >= now else False)

    def _over(self, moment: int, now: int) -> Mask:
        columns = self.block.columns
        return np.logical_or(columns.until <= moment, columns.ended if moment >= now else False)


def merge(segments: Sequence[Segment]) -> Segment:
    """One segment with the live rows of several."""
    table = np.concatenate([each.block.table[:, each.alive] for each in segments], axis=1)
    order = np.argsort(Columns(*table).id, kind="stable")
    places = np.split(np.argsort(order), np.cumsum([each.size for each in segments])[:-1])
    moves = []
    for segment, place in zip(segments, places, strict=True):
        moves.append(np.full(len(segment.block), -1))
        moves[-1][segment.alive] = place

    blocks = [each.block for each in segments]
    vectors = [s.block.vectors[s.alive] for s in segments if s.block.vectors is not None]
    merged = Block(
        np.ascontiguousarray(table[:, order]),
        Postings.merge(list(zip((b.terms for b in blocks), moves, strict=True)), len(order)),
        Postings.merge(list(zip((b.facets for b in blocks), moves, strict=True)), len(order)),
        {speaker: name for block in blocks for speaker, name in block.speakers.items()},
        np.concatenate(vectors)[order] if len(vectors) == len(blocks) else None,
    )
    return Segment(merged)
