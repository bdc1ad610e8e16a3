"""Measures whether another passage states the same fact as the best one, the anchor.

Two kinds of passage pass for an update. One has the same form and another subject ("staging runs
Postgres 17"); the other has the same subject and says something else about it.
"""

import math
from collections.abc import Mapping
from itertools import takewhile
from operator import eq

import numpy as np

from memvec.index.keywords import Scores
from memvec.ranking.parsing import Parsed
from memvec.ranking.pool import Pool

Evidence = dict[str, float]

_MOST_GAPS = 5
_NAMES_THE_SUBJECT = 0.9
_NEIGHBOURS = 10
_USUAL_DENSITY, _MOST_DENSITY = 0.22, 0.45


def placement(pool: Pool, scores: Scores, anchor: int, others: list[int]) -> list[Evidence]:
    """Where each of the others lies, from the question, the anchor and the rest of the pool."""
    fit, at = pool.closeness, pool.rows.columns.at
    near = pool.closeness_to([anchor, *others])
    likeness = near[0, others]
    near[:, anchor] = near[np.arange(1, len(near)), others] = 0
    older_neighbour = np.where(at < at[others, None], near[1:], 0).max(axis=1)
    near.sort()
    # Some passages are near everything. Conneau et al. 2018 correct for that in this way (CSLS).
    is_large = len(pool) > 2 * _NEIGHBOURS
    density = (
        near[:, -_NEIGHBOURS:].mean(axis=1) if is_large else np.full(len(near), _USUAL_DENSITY)
    )
    # Beyond this, the neighbours are versions of one sentence, as in a weekly figure.
    density = np.minimum(density, _MOST_DENSITY)
    columns = {
        "fit": fit[others],
        "likeness": likeness,
        "fit_gap": fit[anchor] - fit[others],
        "score_gap": scores[anchor] - scores[others],
        # Two versions of a fact differ in a way that the question does not care about.
        "gap_by_distance": (fit[anchor] - fit[others]) / np.sqrt(np.maximum(1 - likeness, 0.01)),
        "local_likeness": 2 * likeness - density[1:] - density[0],
        "local_joint": fit[others] + likeness - 2 * density[1:],
        # A passage with a closer neighbour belongs to another fact.
        "closer_neighbour": np.maximum(near[1:, -1], _USUAL_DENSITY) - likeness,
        "closer_older_neighbour": np.maximum(older_neighbour, _USUAL_DENSITY) - likeness,
        "pool_size": np.full(len(others), min(len(pool), 100)),
        "length": pool.rows.columns.length[others],
        "is_newer": at[others] > at[anchor],
    }
    table = np.array(list(columns.values()), float).T.tolist()
    return [dict(zip(columns, row, strict=True)) for row in table]


def same_subject(asked: Mapping[str, float], anchor: Parsed, other: Parsed) -> Evidence:
    """Which of the question's terms, and of the anchor's subject, the other keeps or swaps."""
    held = anchor.terms & asked.keys()
    # Where the question is worded otherwise, the anchor's opening has to stand for its subject.
    is_named = math.fsum(asked[term] for term in held) >= _NAMES_THE_SUBJECT
    opening = held if is_named else anchor.opening
    lost, lost_opening = other.lacks(held), other.lacks(opening)
    phrases = {phrase for phrase in anchor.phrases if held.issuperset(phrase)}
    mine, theirs = set(anchor.sequence), set(other.sequence)
    return {
        "holds": math.fsum(asked[term] for term in other.terms & asked.keys()),
        "keeps_all": bool(held) and not lost,
        "loses_name": not anchor.names.isdisjoint(lost),
        "keeps_phrases": len(phrases & other.phrases) / len(phrases) if phrases else -1,
        "new_subject": len(anchor.lacks(other.subject) - asked.keys()),
        "new_modifier": sum(b in opening and a not in anchor.terms for a, b in other.compounds),
        "keeps_opening": 1 - len(lost_opening) / max(len(opening), 1),
        "swaps_opening": _swap(anchor, other, lost_opening),
        "new_opening": len(other.opening - anchor.terms),
        "new_names": sum(term.isalpha() for term in other.names - anchor.terms),
        "overlap": 2 * len(mine & theirs) / max(len(mine) + len(theirs), 1),
    }


def _swap(anchor: Parsed, other: Parsed, lost: set[str]) -> int:
    """How many words around a lost term stand just the same around a new one."""
    if not lost:
        return 0
    mine, theirs = ["", *anchor.sequence, ""], ["", *other.sequence, ""]
    new = other.terms - set(mine)
    gaps = [place for place, term in enumerate(mine) if term in lost][:_MOST_GAPS]
    before, after = {mine[gap - 1] for gap in gaps}, {mine[gap + 1] for gap in gaps}
    fits = (
        _agreement(mine[gap - 1 :: -1], theirs[place - 1 :: -1])
        + _agreement(mine[gap + 1 :], theirs[place + 1 :])
        for place, term in enumerate(theirs)
        if term in new and (theirs[place - 1] in before or theirs[place + 1] in after)
        for gap in gaps
        if mine[gap - 1] == theirs[place - 1] or mine[gap + 1] == theirs[place + 1]
    )
    return max(fits, default=0)


def _agreement(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(eq, one, other)))


def same_sort_of_value(asks_for: frozenset[str], anchor: Parsed, other: Parsed) -> Evidence:
    both, missing = anchor.gives & other.gives, anchor.gives - other.gives
    ratios = (min(a, b) / max(a, b) for a in anchor.amounts for b in other.amounts if a != b)
    return {
        "both_give_name": "name" in both,
        "values_shared": len(both),
        "values_missing": len(missing),
        "gives_what_is_asked": not both.isdisjoint(asks_for),
        "lacks_what_is_asked": not missing.isdisjoint(asks_for),
        "same_amount": not anchor.amounts.isdisjoint(other.amounts),
        "near_amount": max(ratios, default=0),
    }


def wording(older: Parsed, newer: Parsed) -> Evidence:
    return {
        "tells_of_change": newer.tells_of_change,
        "change_of_no_subject": newer.tells_of_change and not older.lacks(newer.subject),
        "tells_of_event": newer.tells_of_event,
        "growth": (len(newer.sequence) + 1) / (len(older.sequence) + 1),
    }
