"""Asks a retriever every question of a suite and scores what it returns."""

import time
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from memvec.records import limits

from . import metrics
from .intervals import Estimate, estimate
from .report import Answer, Run
from .retrieval import Ask, Progress, Retriever, no_progress
from .suite import Question, Suite

_HITS_PER_UNIT = 10  # where sessions or files are judged, many hits may be of the same one


def ask_of(suite: Suite, question: Question, k: int) -> Ask:
    """Return all that a retriever may know of a question, when `k` labels are wanted."""
    grouped = len(suite.by_label) < len(suite.records)
    hits = min(k * _HITS_PER_UNIT, limits.HITS) if grouped else k
    return Ask(
        question.query, question.caller, question.as_of, question.asked_at or suite.now, hits
    )


def warm_up(suite: Suite, retriever: Retriever) -> None:
    """Ask once as each caller, so that loading models and indexes is not counted as latency.

    The query is not one of the suite's, in case the retriever remembers its answers.
    """
    for question in {question.caller: question for question in suite.questions}.values():
        retriever(replace(ask_of(suite, question, 10), query="What happened in March last year?"))


def score(suite: Suite, retriever: Retriever, k: int = 10, progress: Progress = no_progress) -> Run:
    """Return the run of any retriever. Leaks are judged on all that it returns, even past `k`."""
    rankings, leaked, elapsed = {}, {}, {}
    for done, question in enumerate(suite.questions, 1):
        ask = ask_of(suite, question, k)
        started = time.perf_counter()
        ids = list(retriever(ask))
        elapsed[question.id] = (time.perf_counter() - started) * 1000
        leaked[question.id] = metrics.leaks(suite, question, ids)
        labels = (suite.by_id[id_].label if id_ in suite.by_id else id_ for id_ in ids)
        rankings[question.id] = list(dict.fromkeys(labels))[:k]
        progress("Asking questions", done, len(suite.questions))
    values = metrics.measure(suite, rankings, k)
    answers = [
        Answer(
            question=question,
            found=rankings[question.id],
            leaked=leaked[question.id],
            milliseconds=round(elapsed[question.id], 3),
            values=values[question.id] | {"leak_rate": float(bool(leaked[question.id]))},
        )
        for question in suite.questions
    ]
    names = metrics.measure_names(suite, k)
    p50, p95 = np.percentile(list(elapsed.values()), [50, 95])
    return Run(
        overall=_estimates(answers, names),
        by_type={
            type_: _estimates([each for each in answers if each.question.type == type_], names)
            for type_ in sorted({question.type for question in suite.questions})
        },
        p50_ms=p50,
        p95_ms=p95,
        answers=answers,
    )


def _estimates(answers: list[Answer], names: Iterable[str]) -> dict[str, Estimate]:
    columns = {
        name: [each.values[name] for each in answers if name in each.values] for name in names
    }
    return {name: estimate(values) for name, values in columns.items() if values}
