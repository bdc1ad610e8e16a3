"""Of several statements of one fact, puts first the one that the question wants."""

from dataclasses import dataclass

import numpy as np

from memvec.index.keywords import Scores
from memvec.ranking.periods import Period
from memvec.ranking.pool import Pool
from memvec.ranking.question import Question
from memvec.ranking.rivals import Rivals

_CLOSE_SECOND = 0.15
_WORTH_A_LABEL = 0.6
_LEAD = 0.01


@dataclass(frozen=True)
class Freshness:
    lift: Scores
    """What each row gains. Nothing loses, so a wrong guess costs a hit one place."""
    outdated_by: dict[int, int]


def freshness(pool: Pool, question: Question, scores: Scores, leaders: list[int]) -> Freshness:
    """`leaders` are the rows that would be returned without it, in order."""
    result = Freshness(np.zeros(len(pool)), {})
    at, memory = pool.rows.columns.at, pool.rows.columns.memory
    if at.min() == at.max():
        return result
    rivals = Rivals(pool, question, scores)
    best = scores[leaders[0]]
    explained: set[int] = set()
    # The best hit is sometimes chatter on the subject, with the fact itself close behind.
    for anchor in leaders[: 1 if pool.is_turn[leaders[0]] else 2]:
        if scores[anchor] < best - _CLOSE_SECOND or anchor in explained:
            continue
        found = _story(pool, rivals, question, anchor, leaders)
        story = sorted(found.keys() - explained, key=lambda row: (at[row], row))
        explained.update(story)
        wanted, newest = _wanted(pool, rivals, question, story), story[-1]
        if wanted != anchor:
            ceiling = np.inf if anchor == leaders[0] else (scores[anchor] + best) / 2
            result.lift[wanted] = max(min(scores[anchor] + _LEAD, ceiling) - scores[wanted], 0)
        older = {
            row: found[row]
            for row in story
            if found[row] > _WORTH_A_LABEL
            and at[row] < at[newest]
            and memory[row] != memory[newest]
        }
        result.outdated_by.update(dict.fromkeys(rivals.unsettled(newest, older), newest))
    return result


def _story(
    pool: Pool, rivals: Rivals, question: Question, anchor: int, leaders: list[int]
) -> dict[int, float]:
    """The statements of the anchor's fact, the anchor included, each with its likelihood."""
    at = pool.rows.columns.at
    # An older statement matters only to label it, unless the question looks back.
    matters = (at > at[anchor]) | question.looks_back
    matters[leaders] = True
    candidates = rivals.candidates(anchor, matters & (at != at[anchor]))
    pool.view.versions(pool.rows, [*leaders, *candidates])  # one read for this and for the hits
    found = rivals.of(anchor, candidates)
    return found | dict.fromkeys(_versions(pool, anchor) if question.looks_back else [anchor], 1.0)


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
