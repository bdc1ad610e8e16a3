"""Of several statements of one fact, puts first the one that the question wants."""

from dataclasses import dataclass

import numpy as np

from memvec.index.keywords import Scores
from memvec.ranking.periods import Period
from memvec.ranking.pool import Pool
from memvec.ranking.question import Question
from memvec.ranking.rivals import LIKELY, Rivals

_CLOSE_SECOND = 0.15
_LEAD = 0.01


@dataclass(frozen=True)
class Freshness:
    lift: Scores
    """What each row gains. Nothing loses, so a wrong guess costs a hit one place."""
    outdated_by: dict[int, int]


def freshness(pool: Pool, question: Question, scores: Scores, leaders: list[int]) -> Freshness:
    """`leaders` are the best rows of the best memories, in order."""
    result = Freshness(np.zeros(len(pool)), {})
    columns = pool.rows.columns
    if columns.at.min() == columns.at.max():
        return result
    rivals = Rivals(pool, question, scores, "recall")
    explained: set[int] = set()
    for anchor in leaders[:2]:
        if scores[anchor] < scores[leaders[0]] - _CLOSE_SECOND or anchor in explained:
            continue
        story = [row for row in _story(pool, rivals, question, anchor) if row not in explained]
        explained.update(story)
        wanted = _wanted(pool, rivals, question, story)
        if wanted != anchor:
            ceiling = np.inf if anchor == leaders[0] else (scores[anchor] + scores[leaders[0]]) / 2
            result.lift[wanted] = max(min(scores[anchor] + _LEAD, ceiling) - scores[wanted], 0)
        newest = story[-1]
        for row in story:
            if (
                columns.at[row] < columns.at[newest]
                and columns.memory[row] != columns.memory[newest]
            ):
                result.outdated_by[row] = newest
    return result


def _story(pool: Pool, rivals: Rivals, question: Question, anchor: int) -> list[int]:
    """The statements of the anchor's fact, oldest first."""
    at = pool.rows.columns.at
    found = rivals.of(anchor, [row for row in rivals.candidates(anchor) if at[row] != at[anchor]])
    # "Pingharbor out, Relaybird in" follows from the last change, and not from the first statement.
    latest = max(found, key=lambda row: at[row], default=anchor)
    if at[latest] > at[anchor]:
        later = [row for row in rivals.candidates(latest) if at[row] > at[latest]]
        further = rivals.of(latest, later).items()
        found |= {row: each for row, each in further if each * found[latest] > LIKELY}
    versions = _versions(pool, anchor) if question.looks_back else [anchor]
    return sorted({*found, *versions}, key=lambda row: (at[row], row))


def _versions(pool: Pool, anchor: int) -> list[int]:
    """The closest chunk of each version of the anchor's memory."""
    columns = pool.rows.columns
    rows = np.flatnonzero(columns.memory == columns.memory[anchor])
    by_closeness = rows[np.argsort(pool.closeness[rows], kind="stable")].tolist()
    return list({columns.version[row]: row for row in [*by_closeness, anchor]}.values())


def _wanted(pool: Pool, rivals: Rivals, question: Question, story: list[int]) -> int:
    if question.wanted == "in period" and question.period:
        return story[_longest_in(question.period, pool.rows.columns.at[story].tolist())]
    if question.wanted == "first":
        return story[0]
    if question.wanted == "previous":
        mentions = [rivals.mentions(row, question.turning_point) for row in story]
        # Where even the first has it, "before merging" is part of the fact and no turning point.
        return story[(mentions.index(True) if any(mentions) else len(story) - 1) - 1]
    return story[-1]


def _longest_in(period: Period, starts: list[int]) -> int:
    """Which of consecutive statements held for most of a period, or came nearest to it."""
    stops = [*starts[1:], period.stop]
    spans = [
        min(stop, period.stop) - max(start, period.start)
        for start, stop in zip(starts, stops, strict=True)
    ]
    return spans.index(max(spans))
