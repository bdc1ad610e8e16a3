"""One search, from the query to its hits."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from memvec.embedding.calibration import scale_of
from memvec.index.keywords import Scores
from memvec.index.postings import Floats
from memvec.index.searcher import Searcher
from memvec.ranking import reranking
from memvec.ranking.confidence import floors
from memvec.ranking.freshness import freshness
from memvec.ranking.hits import further_passages, hit_of
from memvec.ranking.pool import Pool, gather
from memvec.ranking.question import Question, read_question
from memvec.ranking.replaced import is_about_today, with_current_versions
from memvec.ranking.signals import assistant, relevance, total
from memvec.records.requests import Search
from memvec.records.results import Hit


def recall(searcher: Searcher, request: Search) -> list[Hit]:
    now = searcher.now()
    question = read_question(request.query, now)
    # Two at least, so that the first hit is the same however many are asked for.
    k = max(request.k, 2)
    hits = _search(searcher, request, question, k)
    if is_about_today(question, hits):
        hits = _search(searcher, request, read_question(request.query, now, may_look_back=False), k)
    least = -math.inf if request.min_score is None else request.min_score
    return [each for each in hits[: request.k] if each.score >= least]


def _search(searcher: Searcher, request: Search, question: Question, k: int) -> list[Hit]:
    vector = searcher.embed(question.text)
    opinions = _second_opinions(searcher, request, question, vector) if request.rerank else {}
    with _pool(searcher, request, question, vector) as pool:
        if pool is None:
            return []
        logits = reranking.logits(pool, opinions) if opinions else None
        hits = _ranked(pool, question, logits, k, cuts_tail=request.min_score is None)
        return hits if request.as_of else with_current_versions(pool.view, vector, hits, k)


def _ranked(
    pool: Pool, question: Question, logits: Scores | None, k: int, *, cuts_tail: bool
) -> list[Hit]:
    parts = relevance(pool, question)
    if logits is not None:
        parts["rerank"] = reranking.WEIGHT * logits
    if pool.rows.columns.speaker.any():
        parts["assistant"] = assistant(pool, question, parts)
    scores = total(parts)
    chosen = leaders(pool, question, scores, k)
    parts["freshness"], outdated_by = freshness(pool, question, scores, chosen, logits)
    if parts["freshness"].any():
        scores = total(parts)
        chosen = leaders(pool, question, scores, k)

    sure, worth_returning = floors(pool, question, scores[chosen[0]])
    if cuts_tail:
        chosen = [row for row in chosen if scores[row] >= worth_returning or row in outdated_by]
    needed = [*chosen, *outdated_by.values()]
    versions = dict(zip(needed, pool.view.versions(pool.rows, needed), strict=True))
    further = further_passages(pool.rows, scores, chosen, k)
    values = np.array([part[chosen] for part in parts.values()]).T.tolist()
    return [
        hit_of(
            pool.view,
            pool.rows,
            [row, *further[row]],
            {name: part for name, part in zip(parts, own, strict=True) if part},
            question.keywords,
            outdated_by=versions[outdated_by[row]].memory_id if row in outdated_by else None,
            weak=bool(scores[row] < sure),
        )
        for row, own in zip(chosen, values, strict=True)
    ]


@contextmanager
def _pool(
    searcher: Searcher, request: Search, question: Question, vector: Floats
) -> Iterator[Pool | None]:
    """None if the caller may see nothing."""
    scale = scale_of(searcher.embedder)
    with searcher.view(
        request,
        vector,
        as_of=request.as_of,
        with_replaced=question.looks_back and request.as_of is None,
        session=request.session,
    ) as view:
        yield gather(view, question, vector, scale, request.k) if view.size else None


def _second_opinions(
    searcher: Searcher, request: Search, question: Question, vector: Floats
) -> dict[int, float]:
    """The reranker's scores by chunk. It is slow, so it runs between two views, not in one."""
    with _pool(searcher, request, question, vector) as pool:
        if pool is None:
            return {}
        passages = reranking.passages(pool, total(relevance(pool, question)))
    return reranking.opinions(request.query, passages)


def leaders(pool: Pool, question: Question, scores: Scores, k: int) -> list[int]:
    """The best row of each of the best `k` memories. Ties go to the newer."""
    columns = pool.rows.columns
    order = np.lexsort((columns.id, columns.at, scores))[::-1]
    if question.wanted == "in period" and (period := question.period):
        held_then = (columns.at < period.stop) & (columns.until > period.start)
        order = order[(held_then | ~np.isin(columns.memory, columns.memory[held_then]))[order]]
    firsts: dict[int, int] = {}
    for row, memory in zip(order.tolist(), columns.memory[order].tolist(), strict=True):
        firsts.setdefault(memory, row)
        if len(firsts) == k:
            break
    return list(firsts.values())
