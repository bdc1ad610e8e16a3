"""Picks the questions that most deserve a look."""

from .report import Answer, Excerpt, Miss, Run
from .suite import Suite

_MOST_MISSES = 20
_HITS_SHOWN = 3
_EXCERPT = 300


def worst_misses(suite: Suite, run: Run) -> list[Miss]:
    """Return leaks first, then stale answers, answers not found, and answers not put first."""
    faults = [(fault, answer) for answer in run.answers if (fault := _fault(answer))]
    faults.sort(key=lambda pair: pair[0][0])
    return [_miss(suite, answer, fault) for (_, fault), answer in faults[:_MOST_MISSES]]


def _fault(answer: Answer) -> tuple[float, str] | None:
    """Return how early a miss is listed, and what went wrong."""
    relevant = answer.question.relevant
    rank = next((n for n, label in enumerate(answer.found, 1) if label in relevant), None)
    if answer.leaked:
        return 0, "leaked"
    if answer.values.get("stale_rate"):
        return 1, "stale answer above the current one"
    if not relevant:
        return (4, "nothing answers this, but it returned hits") if answer.found else None
    if rank is None:
        return 2, "not found"
    if rank > 1:
        return 3 + 1 / rank, f"answer at rank {rank}"
    return None if relevant.keys() <= set(answer.found) else (5, "only part of the answer found")


def _miss(suite: Suite, answer: Answer, fault: str) -> Miss:
    question = answer.question

    def excerpt(label: str) -> Excerpt:
        roles = {"leaked": answer.leaked, "stale": question.stale, "relevant": question.relevant}
        role = next((role for role, labels in roles.items() if label in labels), "other")
        record = suite.by_id.get(label) or next(iter(suite.by_label.get(label, ())), None)
        text = record.text if record else ""
        return Excerpt(
            id=label,
            text=text[:_EXCERPT] + "…" * (len(text) > _EXCERPT),
            at=f"{record.at:%Y-%m-%d}" if record and record.at else "",
            role=role,
        )

    shown = dict.fromkeys([*answer.found[:_HITS_SHOWN], *answer.leaked[:_HITS_SHOWN]])
    return Miss(
        question=question,
        fault=fault,
        expected=[excerpt(label) for label in list(question.relevant)[:_HITS_SHOWN]],
        found=[excerpt(label) for label in shown],
    )
