"""The memories that a given one may repeat or replace."""

from memvec.index.exact import similarities
from memvec.index.searcher import Searcher
from memvec.records.requests import Filters
from memvec.records.results import Memory
from memvec.records.timeline import Version


def conflicts(searcher: Searcher, version: Version) -> list[Memory]:
    vector = searcher.embed(version.statement.text[:2000])
    with searcher.view(Filters(), vector) as view:
        if not view.size:
            return []
        rows = view.rows(view.nearest(vector, 10).ids)
        cosines = similarities(rows.vectors, vector)
        close = [row for row in cosines.argsort()[::-1] if cosines[row] > 0.8]
        others = {each.memory_id: each for each in view.versions(rows, close)}
        others.pop(version.memory_id, None)
        settled = view.ruled_compatible([version.memory_id, *others])
        return [
            other.to_memory(view.now)
            for other in others.values()
            if frozenset([version.memory_id, other.memory_id]) not in settled
        ]
