"""All that ranking can reach: the rows that one caller may see, in one snapshot.

Chunks are named by id, never by where they are held, so no answer depends on what lies beside it.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from memvec.index.block import Columns, Selection
from memvec.index.encoding import SENTENCE_VECTOR
from memvec.index.exact import Nearest, VectorSearch
from memvec.index.keywords import Matches
from memvec.index.postings import Floats, Ints, Mask
from memvec.index.vectors import VectorReader
from memvec.ledger import compatible
from memvec.ledger.chunks import load_sentences
from memvec.ledger.partitions import Partition
from memvec.ledger.versions import load_versions
from memvec.records.timeline import Version

Parts = Sequence[tuple[Partition | None, Sequence[Selection]]]


@dataclass(frozen=True)
class Rows:
    """Chunks in order of id."""

    columns: Columns
    vectors: Floats
    place: tuple[Ints, Ints]
    """For `Matches.frequencies`."""

    def __len__(self) -> int:
        return len(self.vectors)


class Snapshot(NamedTuple):
    connection: Connection
    search: VectorSearch
    model: str
    dimension: int
    now: int
    zone: tzinfo


class View:
    def __init__(self, snapshot: Snapshot, parts: Parts, replaced: Parts = ()) -> None:
        self.model = snapshot.model
        self.now = snapshot.now
        self.zone = snapshot.zone
        self._snapshot = snapshot
        self._parts = parts
        self._replaced = replaced
        self._selections = [each for _, selections in parts for each in selections if each.size]
        self._reader = VectorReader(snapshot.connection, snapshot.dimension)
        self._versions: dict[int, Version] = {}
        self.size = sum(each.size for each in self._selections)

    def nearest(self, vector: Floats, n: int) -> Nearest:
        """The `n` chunks with the greatest cosine, in no order."""
        search = self._snapshot.search
        found = [
            group
            for partition, selections in self._parts
            for group in search.nearest(self._reader, partition, selections, vector, n)
        ]
        return Nearest.among(found, n)

    def narrowed(self, test: Callable[[Columns], Mask]) -> "View":
        """The part of this view that passes a test."""
        parts = [
            (partition, [_narrowed(each, test) for each in selections])
            for partition, selections in self._parts
        ]
        return View(self._snapshot, parts)

    def replaced(self) -> "View":
        """The openings of earlier versions that the caller may see, under the same filters."""
        return View(self._snapshot, self._replaced)

    def chunks_of(self, memories: Ints) -> Ints:
        """The ids of these memories' chunks, in the order of writing."""
        ids = [np.empty(0, np.int64)]
        for block, mask, *_ in self._selections:
            ids.append(block.columns.id[np.isin(block.columns.memory, memories) & mask])
        return np.sort(np.concatenate(ids))

    def match(self, terms: Sequence[str]) -> Matches:
        return Matches(self._selections, terms)

    def turns(self, threads: Ints, positions: Ints) -> Ints:
        """The ids of the chunks at these places in these threads."""
        ids = [np.empty(0, np.int64)]
        for block, mask, *_ in self._selections:
            rows = block.rows_at(threads, positions)
            ids.append(block.columns.id[rows[mask[rows]]])
        return np.concatenate(ids)

    def rows(self, *id_groups: Ints) -> Rows:
        """Everything known about chunks, each once. The view must not be empty."""
        # A set is quicker than `np.unique` for the few hundred ids of a search.
        ids = np.array(sorted({*np.concatenate(id_groups).tolist()}), np.int64)
        places = []
        for block, mask, *_ in self._selections:
            rows = block.rows_of(ids)
            places.append((block, rows[mask[rows]]))
        table = np.concatenate([block.table.take(rows, 1) for block, rows in places], axis=1)
        order = table[0].argsort()
        holders = np.arange(len(places)).repeat([len(rows) for _, rows in places])
        place = holders[order], np.concatenate([rows for _, rows in places])[order]
        vectors = np.concatenate(self._reader.of(places)).take(order, 0)
        return Rows(Columns(*table.take(order, 1)), vectors, place)

    def speakers(self, rows: Rows) -> dict[int, str]:
        """The names behind the `speaker` column of these rows."""
        speakers, first = np.unique(rows.columns.speaker, return_index=True)
        holders = rows.place[0][first].tolist()
        return {
            speaker: self._selections[holder].block.speakers[speaker]
            for speaker, holder in zip(speakers.tolist(), holders, strict=True)
            if speaker
        }

    def versions(self, rows: Rows, indexes: Iterable[int]) -> list[Version]:
        """The full records, text included, behind some of the rows. Each is read only once."""
        ids = list(map(rows.columns.version.item, indexes))
        if unread := set(ids) - self._versions.keys():
            self._versions |= load_versions(self._snapshot.connection, unread)
        return [self._versions[each] for each in ids]

    def passages(self, rows: Rows, indexes: Sequence[int]) -> list[str]:
        """The text of some of the rows."""
        starts, stops = rows.columns.start, rows.columns.stop
        return [
            version.statement.text[starts[row] : stops[row]]
            for row, version in zip(indexes, self.versions(rows, indexes), strict=True)
        ]

    def sentence_vectors(self, rows: Rows, indexes: Sequence[int]) -> dict[int, Floats]:
        """Those of each row's statements, in order, where it has any."""
        ids = rows.columns.id[list(indexes)].tolist()
        stored = load_sentences(self._snapshot.connection, ids) if ids else {}
        shape = -1, self._snapshot.dimension
        return {
            row: np.frombuffer(data, SENTENCE_VECTOR).astype(np.float32).reshape(shape)
            for row, each in zip(indexes, ids, strict=True)
            if (data := stored.get(each))
        }

    def ruled_compatible(self, memory_ids: Collection[str]) -> set[frozenset[str]]:
        """The pairs among these memories that a person has said are both true."""
        return compatible.among(self._snapshot.connection, memory_ids)


def _narrowed(selection: Selection, test: Callable[[Columns], Mask]) -> Selection:
    return selection.narrowed(test(selection.block.columns)) if selection.size else selection
