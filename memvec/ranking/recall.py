"""Hybrid recall: dense and keyword candidates, scored together."""

import numpy as np

from memvec.index.exact import similarities
from memvec.index.searcher import Searcher
from memvec.index.terms import terms
from memvec.records.requests import Search
from memvec.records.results import Hit


def recall(searcher: Searcher, request: Search) -> list[Hit]:
    vector = searcher.embed(request.query)
    with searcher.view(request, vector, as_of=request.as_of, session=request.session) as view:
        if not view.size:
            return []
        n = max(50, request.k * 4)
        matches = view.match(terms(request.query))
        rows = view.rows(view.nearest(vector, n).ids, matches.top(n))
        signals = {
            "dense": similarities(rows.vectors, vector).astype(float),
            "keywords": matches.scores(matches.frequencies(*rows.place), rows.columns.length),
        }
        parts = {name: (x - x.mean()) / (x.std() or 1) for name, x in signals.items()}
        scores = parts["dense"] + parts["keywords"]
        order = np.lexsort((rows.columns.id, rows.columns.at, scores))[::-1]
        _, firsts = np.unique(rows.columns.memory[order], return_index=True)
        chosen = order[np.sort(firsts)][: request.k].tolist()
        return [
            Hit(
                memory=version.to_memory(view.now),
                text=version.statement.text[rows.columns.start[row] : rows.columns.stop[row]],
                score=scores[row],
                parts={name: part[row] for name, part in parts.items()},
            )
            for row, version in zip(chosen, view.versions(rows, chosen), strict=True)
        ]
