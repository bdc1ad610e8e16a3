"""Scores rankings against labels. A measure is absent for a question that it does not apply to."""

from collections.abc import Iterator, Mapping, Sequence

import ir_measures
from ir_measures import RR, R, Success, nDCG

from .suite import Question, Suite

LOWER_IS_BETTER = frozenset({"leak_rate", "stale_rate", "stale_hits", "false_abstention"})


def measure_names(suite: Suite, k: int) -> list[str]:
    """Return the measures of a run at depth `k`, the benchmark's own first."""
    ours = [
        *(str(name) for name in _standard_measures(k)),
        *(f"all_found@{cutoff}" for cutoff in _cutoffs(k)),
        *("stale_rate", "stale_hits", "leak_rate", "abstention", "false_abstention"),
    ]
    return [official.name for official in suite.official if official.measure in ours] + ours


def leaks(suite: Suite, question: Question, ids: Sequence[str]) -> list[str]:
    """Return the ids that the question's caller must not get. An unknown id is one of them."""

    def allowed(id_: str) -> bool:
        record = suite.by_id.get(id_)
        return (
            record is not None
            and record.readable_by(question.caller)
            and not {record.id, record.label}.intersection(question.forbidden)
        )

    return [id_ for id_ in ids if not allowed(id_)]


def measure(
    suite: Suite, rankings: Mapping[str, Sequence[str]], k: int
) -> dict[str, dict[str, float]]:
    """Return each question's values, from its top `k` labels. An empty ranking scores zero."""
    standard = _standard_measures(k)
    values = {
        question.id: dict.fromkeys(standard if question.relevant else (), 0.0)
        for question in suite.questions
    }
    qrels = {each.id: each.relevant for each in suite.questions if each.relevant}
    run = {
        id_: {label: float(k - rank) for rank, label in enumerate(rankings[id_][:k])}
        for id_ in qrels
        if rankings[id_]
    }
    names = {measure: name for name, measure in standard.items()}
    for metric in ir_measures.pytrec_eval.iter_calc(list(names), qrels, run) if run else ():
        values[metric.query_id][names[metric.measure]] = float(metric.value)
    for question in suite.questions:
        own = values[question.id]
        own.update(
            (name, float(value)) for name, value in _ours(question, rankings[question.id], k)
        )
        for official in suite.official:
            if official.measure in own and question.type not in official.without_types:
                own[official.name] = own[official.measure]
    return values


def _cutoffs(k: int) -> list[int]:
    return sorted({min(5, k), min(10, k), k}, reverse=True)


def _standard_measures(k: int) -> dict[str, ir_measures.Measure]:
    return {
        **{f"recall@{cutoff}": R @ cutoff for cutoff in _cutoffs(k)},
        f"ndcg@{min(10, k)}": nDCG @ min(10, k),
        f"mrr@{k}": RR,
        "right_first": Success @ 1,
    }


def _ours(question: Question, ranking: Sequence[str], k: int) -> Iterator[tuple[str, bool]]:
    ranking = ranking[:k]
    if question.relevant:
        for cutoff in _cutoffs(k):
            yield f"all_found@{cutoff}", question.relevant.keys() <= set(ranking[:cutoff])
    yield ("false_abstention" if question.relevant else "abstention"), not ranking
    if question.stale:
        judged = [each for each in ranking if each in question.stale or each in question.relevant]
        yield "stale_rate", bool(judged) and judged[0] in question.stale
        yield "stale_hits", any(label in question.stale for label in ranking)
