"""The filter that runs before any search: which rows of the caller's partitions take part."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from memvec.index.block import Segment, Selection
from memvec.records.facets import conditions, period
from memvec.records.requests import Filters
from memvec.records.times import NEVER


@dataclass(frozen=True)
class Visibility:
    now: int
    partition_ids: Sequence[int]
    """All that the caller may read."""
    as_of: int | None = None
    with_replaced: bool = False
    facets: Sequence[frozenset[int]] = ()
    period: tuple[int, int] = (-NEVER, NEVER)

    @classmethod
    def of(
        cls,
        filters: Filters,
        now: int,
        zone: tzinfo,
        partition_ids: Sequence[int],
        as_of: int | None,
        *,
        with_replaced: bool,
    ) -> "Visibility":
        return cls(
            now,
            partition_ids,
            as_of,
            with_replaced,
            conditions(filters),
            period(filters, now, zone),
        )

    def select(self, segment: Segment) -> Selection:
        if self.as_of is not None:
            return self._passing(segment.select(segment.held_at(self.as_of, self.now)))
        if self.with_replaced:
            return self._passing(segment.select(segment.ever_held(self.now)))
        return self._passing(segment.present(self.now).current)

    def replaced(self, segment: Segment) -> Selection:
        """The openings of the versions that `select` leaves out only for having been replaced."""
        if self.as_of is not None:
            return self._passing(segment.select(segment.replaced_by(self.as_of, self.now)))
        if self.with_replaced:
            return segment.select(np.zeros(len(segment.block), bool))
        return self._passing(segment.present(self.now).replaced)

    def _passing(self, selection: Selection) -> Selection:
        block, columns = selection.block, selection.block.columns
        dated = self.period != (-NEVER, NEVER)
        if not (selection.size and (self.facets or block.has_foreign_rows or dated)):
            return selection
        mask = np.ones(len(block), bool)
        if block.has_foreign_rows:
            mask &= np.isin(columns.origin, [0, *self.partition_ids])
        if dated:
            mask &= (columns.at >= self.period[0]) & (columns.at <= self.period[1])
        for options in self.facets:
            passing = np.zeros(len(block), bool)
            passing[block.facets.rows_with_any(np.fromiter(options, np.int64))] = True
            mask &= passing
        return selection.narrowed(mask)
