"""Of several statements of one fact, puts first the one that the question wants."""

from typing import NamedTuple

import numpy as np

from memvec.index.keywords import Scores
from memvec.ranking.competing import Competing
from memvec.ranking.periods import Period
from memvec.ranking.pool import Pool
from memvec.ranking.question import Question
from memvec.records.times import DAY

_WORTH_A_LABEL = 0.6
_LEAST_LIKENESS_TO_LABEL = 0.3
_LEAD = 0.01


class Freshness(NamedTuple):
    lift: Scores
    """What each row gains. Nothing loses, so a wrong guess costs a hit one place."""
    outdated_by: dict[int, int]


def freshness(
    pool: Pool, question: Question, scores: Scores, leaders: list[int], logits: Scores | None
) -> Freshness:
    """`leaders` are the rows that would be returned without it, in order."""
    lift, anchor = np.zeros(len(pool)), leaders[0]
    at, memory = pool.rows.columns.at, pool.rows.columns.memory
    if at.min() == at.max():
        return Freshness(lift, {})
    competing = Competing(pool, question, scores, logits)
    # An older statement matters only to label it, unless the question looks back.
    matters = (at > at[anchor]) | question.looks_back
    matters[leaders] |= pool.closeness_to([anchor])[0, leaders] > _LEAST_LIKENESS_TO_LABEL
    candidates = competing.candidates(anchor, matters & (at != at[anchor]))
    pool.view.versions(pool.rows, [*leaders, *candidates])  # one read for this and for the hits
    found = competing.of(anchor, candidates)
    if anchor in (corrected := pool.corrections(leaders)):
        found[corrected[anchor]] = 1.0
    # A second change is often told in the words of the first, and not of the question.
    if (latest := max([anchor, *found], key=lambda row: (at[row], scores[row]))) != anchor:
        later = (at > at[latest]) & (memory != memory[anchor])
        further = competing.of(latest, competing.candidates(latest, later))
        found |= {
            row: likelihood for row, likelihood in further.items() if likelihood > _WORTH_A_LABEL
        }
    found |= dict.fromkeys(_versions(pool, anchor) if question.looks_back else [anchor], 1.0)

    statements = sorted(found, key=lambda row: (at[row], scores[row], row))
    wanted, newest = _wanted(pool, competing, question, statements), statements[-1]
    if wanted != anchor:
        lift[wanted] = max(scores[anchor] + _LEAD - scores[wanted], 0)
    older = {
        row: found[row]
        for row in statements
        if found[row] > _WORTH_A_LABEL and at[row] < at[newest] and memory[row] != memory[newest]
    }
    return Freshness(lift, corrected | dict.fromkeys(competing.unsettled(newest, older), newest))


def _versions(pool: Pool, anchor: int) -> list[int]:
    """The closest chunk of each version of the anchor's memory."""
    columns = pool.rows.columns
    rows = np.flatnonzero(columns.memory == columns.memory[anchor])
    by_closeness = rows[np.argsort(pool.closeness[rows], kind="stable")].tolist()
    return list({columns.version[row]: row for row in [*by_closeness, anchor]}.values())


def _wanted(pool: Pool, competing: Competing, question: Question, statements: list[int]) -> int:
    """`statements` are oldest first."""
    if question.wanted == "in period" and question.period:
        return statements[_held_in(question.period, pool.rows.columns.at[statements].tolist())]
    if question.wanted == "first":
        return statements[0]
    if question.wanted == "previous":
        mentions = [competing.mentions(row, question.turning_point) for row in statements]
        # Where even the first has it, "before merging" is part of the fact and no turning point.
        return statements[(mentions.index(True) if any(mentions) else len(statements) - 1) - 1]
    return statements[-1]


def _held_in(period: Period, starts: list[int]) -> int:
    """Which of consecutive statements held for most of a period, or was made on the named days."""
    made_then = [n for n, start in enumerate(starts) if period.start <= start < period.stop]
    if made_then and period.stop - period.start < 8 * DAY:
        return made_then[-1]
    stops = [*starts[1:], period.stop]
    spans = [
        min(stop, period.stop) - max(start, period.start)
        for start, stop in zip(starts, stops, strict=True)
    ]
    return spans.index(max(spans))
