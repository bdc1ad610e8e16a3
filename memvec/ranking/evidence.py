"""Measurements of whether two passages answer one question, or only look as if they did.

Two kinds of passage pass for an update. One has the same form and another subject ("staging runs
Postgres 17"); the other has the same subject and says something else about it.
"""

import math
from collections.abc import Mapping
from itertools import takewhile
from operator import eq
from typing import NamedTuple

import numpy as np

from memvec.index.keywords import Scores
from memvec.ranking.statement import Statement, root

Evidence = dict[str, float]

_MOST_GAPS = 5
_CROWD = 10
_USUAL_CROWDING = 0.22


class Subject(NamedTuple):
    """What the question is about."""

    statement: Statement
    weights: Mapping[str, float]
    """Each of its terms by rarity. They sum to 1."""
    asks_for: frozenset[str]


def placement(
    to_question: Scores, to_rows: Scores, anchor: int, others: list[int]
) -> list[Evidence]:
    """Where each of the others (axis 0 of `to_rows`) lies, from the question and the anchor."""
    between = to_rows[:, anchor]
    rest = to_rows.copy()
    rest[:, anchor] = rest[np.arange(len(others)), others] = 0
    rest.sort()
    size = len(to_question)
    crowding = rest[:, -_CROWD:].mean(axis=1) if size > 2 * _CROWD else _USUAL_CROWDING
    drop = to_question[anchor] - to_question[others]
    columns = {
        "anchor_fit": to_question[anchor],
        "fit": to_question[others],
        "likeness": between,
        # Two versions of a fact differ in a way that the question does not care about.
        "drop": drop / np.sqrt(np.maximum(1 - between, 0.01)),
        # A passage with a closer companion belongs to another story.
        "companion": np.maximum(rest[:, -1], _USUAL_CROWDING) - between,
        "crowding": crowding,
        "rank": np.log1p((to_question > to_question[others, None]).sum(axis=1)),
        "size": math.log(min(size, 100)),
    }
    table = np.empty((len(others), len(columns)))
    for place, column in enumerate(columns.values()):
        table[:, place] = column
    return [dict(zip(columns, row, strict=True)) for row in table.tolist()]


def same_subject(subject: Subject, anchor: Statement, other: Statement) -> Evidence:
    """Which of the anchor's asked-for terms the other keeps, and what it has in their place."""
    asked = subject.statement
    held = asked.terms & anchor.terms
    lost = {term for term in held if root(term) not in other.roots}
    names = anchor.names | asked.names
    phrases = asked.pairs & anchor.pairs
    return {
        "anchor_holds": math.fsum(subject.weights[term] for term in held),
        "holds": math.fsum(subject.weights[term] for term in asked.terms & other.terms),
        "keeps_all": bool(held) and not lost,
        "keeps_phrases": len(phrases & other.pairs) / len(phrases) if phrases else 0.5,
        "keeps_name": not names.isdisjoint(asked.terms & other.terms),
        "loses_name": not names.isdisjoint(lost),
        "loses_words": min(len(lost - names), 3),
        "loses_opening": not lost.isdisjoint(anchor.content[:1]),
        "swaps_term": _swap(anchor, other, lost) if lost else 0,
    }


def _swap(anchor: Statement, other: Statement, lost: set[str]) -> int:
    """How many words around a lost term stand just the same around a new one."""
    mine, theirs = ["", *anchor.sequence, ""], ["", *other.sequence, ""]
    known = set(mine)
    gaps = [place for place, term in enumerate(mine) if term in lost][:_MOST_GAPS]
    before, after = {mine[gap - 1] for gap in gaps}, {mine[gap + 1] for gap in gaps}
    fits = (
        _agreement(mine[gap - 1 :: -1], theirs[place - 1 :: -1])
        + _agreement(mine[gap + 1 :], theirs[place + 1 :])
        for place, term in enumerate(theirs)
        if term not in known and (theirs[place - 1] in before or theirs[place + 1] in after)
        for gap in gaps
        if mine[gap - 1] == theirs[place - 1] or mine[gap + 1] == theirs[place + 1]
    )
    return min(max(fits, default=0), 4)


def _agreement(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(eq, one, other)))


def same_form(subject: Subject, anchor: Statement, other: Statement) -> Evidence:
    mine, theirs = set(anchor.sequence), set(other.sequence)
    shared_answer = (anchor.terms & other.terms) - subject.statement.terms
    return {
        "overlap": 2 * len(mine & theirs) / max(len(mine) + len(theirs), 1),
        "shared_roots": math.log1p(min(len(anchor.roots & other.roots), 6)),
        "same_opening": anchor.content[:1] == other.content[:1],
        "same_first_word": anchor.sequence[:1] == other.sequence[:1],
        "shared_answer": min(len(shared_answer), 2),
        # "Moved from RabbitMQ to Kafka" repeats the answer that it replaces.
        "quotes_answer": not shared_answer.isdisjoint(anchor.names | other.names),
    }


def same_sort_of_value(subject: Subject, anchor: Statement, other: Statement) -> Evidence:
    both, missing = anchor.gives & other.gives, anchor.gives - other.gives
    ratios = (min(a, b) / max(a, b) for a in anchor.amounts for b in other.amounts if a != b)
    return {
        **{f"both_give_{sort}": sort in both for sort in ("name", "number", "time", "money")},
        "values_missing": len(missing),
        "gives_what_is_asked": not both.isdisjoint(subject.asks_for),
        "lacks_what_is_asked": not missing.isdisjoint(subject.asks_for),
        "same_unit": not anchor.units.isdisjoint(other.units),
        "near_amount": max(ratios, default=0),
    }


def wording(anchor: Statement, other: Statement, *, other_is_newer: bool) -> Evidence:
    older, newer = (anchor, other) if other_is_newer else (other, anchor)
    growth = math.log((len(newer.sequence) + 1) / (len(older.sequence) + 1))
    return {
        "is_newer": other_is_newer,
        "tells_of_change": newer.tells_of_change,
        "change_to_a_value": newer.tells_of_change and not newer.gives.isdisjoint(older.gives),
        "tells_of_event": newer.tells_of_event,
        "tells_of_rule": newer.tells_of_rule,
        "growth": min(max(growth, -0.7), 0.7),
    }
