"""Finds the passages that state the same fact as a given one, at another time."""

from collections.abc import Sequence

import numpy as np

from memvec.index.keywords import Scores
from memvec.index.postings import Mask
from memvec.ranking import evidence
from memvec.ranking.caution import LIKELY, LONGEST_CLAIM, Claim, bar
from memvec.ranking.evidence import Evidence, Subject
from memvec.ranking.judge import Task, judge_name, load_judge
from memvec.ranking.pool import Pool
from memvec.ranking.question import Question
from memvec.ranking.statement import Statement
from memvec.ranking.words import words

_BEST_MATCHES, _NEAREST, _NEWEST_TWINS = 6, 4, 10
_LONGEST_READ = 3000

# How like the anchor a row must be before it is read.
_LEAST = 0.12
_LEAST_FOR_A_TWIN = 0.35
_LEAST_FOR_A_TURN = 0.5
_LEAST_FOR_A_COPY = 0.75


class Rivals:
    """Compares rows of a pool in the light of one question. Rows are named by their index."""

    def __init__(self, pool: Pool, question: Question, scores: Scores) -> None:
        self._pool = pool
        self._question = question
        self._best = np.argsort(-scores, kind="stable")[:_BEST_MATCHES]
        self._claims: dict[int, Claim] = {}
        self._looked_up: set[str] = set()
        self._settled: set[frozenset[str]] = set()
        asked = Statement("", question.subject, frozenset())
        self._asked = frozenset(asked.terms)
        rarity = dict(zip(pool.matches.terms, pool.matches.idf.tolist(), strict=True))
        total = sum(rarity[term] for term in sorted(asked.terms))
        weights = {term: rarity[term] / total for term in asked.terms}
        self._subject = Subject(asked, weights, question.asks_for)

    def of(self, anchor: int, others: list[int]) -> dict[int, float]:
        """Those of the others that seem to state the anchor's fact, each with its likelihood."""
        if not others:
            return {}
        pairs = self.evidence(anchor, others)
        pool, question = self._pool, self._question
        task: Task = "conflicts" if question.is_implied else "recall"
        likelihoods = load_judge(judge_name(task, calibrated=pool.calibrated)).likelihoods(pairs)
        claims = self._claims
        found = {
            other: likelihood
            for other, pair, likelihood in zip(others, pairs, likelihoods.tolist(), strict=True)
            if likelihood > LIKELY
            and likelihood > bar(question, claims[anchor], claims[other], pair, len(pool))
        }
        return self.unsettled(anchor, found)

    def candidates(self, anchor: int, among: Mask | bool = True) -> list[int]:
        """The rows of other memories that are worth reading."""
        pool, columns = self._pool, self._pool.rows.columns
        likeness = pool.closeness_to([anchor])[0]
        least = np.where(pool.is_turn, _LEAST_FOR_A_TURN, _LEAST if pool.calibrated else -np.inf)
        long = columns.stop > LONGEST_CLAIM
        least[long | long[anchor]] = _LEAST_FOR_A_COPY
        rows = np.flatnonzero((likeness > least) & (columns.memory != columns.memory[anchor]))
        nearest = rows[np.argsort(-likeness[rows], kind="stable")[:_NEAREST]]
        # Among many versions of one sentence, the newest need not be one of the nearest.
        alike = max(_LEAST_FOR_A_TWIN, 0.7 * likeness[nearest].max(initial=0))
        twins = rows[likeness[rows] > np.where(pool.is_turn[rows], _LEAST_FOR_A_COPY, alike)]
        newest = twins[np.argsort(-columns.at[twins], kind="stable")[:_NEWEST_TWINS]]
        chosen = np.zeros(len(pool), bool)
        chosen[np.concatenate([self._best, nearest, newest])] = True
        found: list[int] = rows[(chosen & among)[rows]].tolist()
        return found

    def evidence(self, anchor: int, others: list[int]) -> list[Evidence]:
        pool, subject, at = self._pool, self._subject, self._pool.rows.columns.at
        first, *rest = (claim.statement for claim in self._read([anchor, *others]))
        places = evidence.placement(pool.closeness, pool.closeness_to(others), anchor, others)
        return [
            {
                **place,
                **evidence.same_subject(subject, first, statement),
                **evidence.same_form(subject, first, statement),
                **evidence.same_sort_of_value(subject, first, statement),
                **evidence.wording(first, statement, other_is_newer=bool(at[row] > at[anchor])),
            }
            for row, statement, place in zip(others, rest, places, strict=True)
        ]

    def mentions(self, row: int, terms: frozenset[str]) -> bool:
        return not terms.isdisjoint(self._read([row])[0].statement.terms)

    def unsettled(self, row: int, others: dict[int, float]) -> dict[int, float]:
        """Leaves out those that a person has ruled to be true beside this row."""
        if not others:
            return others
        view = self._pool.view
        own, *rest = (each.memory_id for each in view.versions(self._pool.rows, [row, *others]))
        if not self._looked_up.issuperset([own, *rest]):
            self._looked_up.update([own, *rest])
            self._settled = view.ruled_compatible(self._looked_up)
        pairs = zip(others.items(), rest, strict=True)
        return dict(item for item, other in pairs if frozenset([own, other]) not in self._settled)

    def _read(self, rows: Sequence[int]) -> list[Claim]:
        view = self._pool.view
        if unread := [row for row in rows if row not in self._claims]:
            versions = view.versions(self._pool.rows, unread)
            texts = [text[:_LONGEST_READ] for text in view.passages(self._pool.rows, unread)]
            for row, version, text in zip(unread, versions, texts, strict=True):
                self._claims[row] = Claim(version, Statement(text, words(text), self._asked))
        return [self._claims[row] for row in rows]
