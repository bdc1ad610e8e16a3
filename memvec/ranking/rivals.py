"""Finds the passages that state the same fact as a given one, at another time."""

import re
from collections.abc import Sequence

import numpy as np

from memvec.index.keywords import Scores
from memvec.index.postings import Mask
from memvec.ranking import evidence
from memvec.ranking.evidence import Evidence, Subject
from memvec.ranking.judge import Task, judge_name, load_judge
from memvec.ranking.pool import Pool
from memvec.ranking.question import Question
from memvec.ranking.statement import Statement
from memvec.ranking.words import words
from memvec.records.timeline import Version
from memvec.records.times import DAY

LIKELY = 0.45
SURE = 0.7
"""Asked where the order of dates says less: of turns, and of writes within an hour."""

_BEST_MATCHES, _NEAREST, _NEWEST_TWINS = 6, 4, 10
_LEAST, _LEAST_FOR_A_TURN, _TWIN = 0.12, 0.5, 0.35
_LONGEST_CLAIM = 400
_LONGEST_READ = 3000
_COPY_CLOSENESS, _COPY_OVERLAP = 0.75, 0.75
_FEW_ROWS = 20  # too few to show how close unrelated passages come
_ONE_SITTING = DAY // 24


class Rivals:
    """Compares rows of a pool in the light of one question. Rows are named by their index."""

    def __init__(self, pool: Pool, question: Question, scores: Scores, task: Task) -> None:
        self._pool = pool
        self._question = question
        self._task = task
        self._best = np.argsort(-scores, kind="stable")[:_BEST_MATCHES]
        self._statements: dict[int, Statement] = {}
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
        judge = load_judge(judge_name(self._task, calibrated=self._pool.calibrated))
        likelihoods = judge.likelihoods(pairs).tolist()
        found = {
            other: likelihood
            for other, pair, likelihood in zip(others, pairs, likelihoods, strict=True)
            if likelihood > LIKELY and likelihood > self._bar(anchor, other, pair)
        }
        return self._unsettled(anchor, found)

    def candidates(self, anchor: int, among: Mask | bool = True) -> list[int]:
        """The rows of other memories that are worth reading."""
        pool, columns = self._pool, self._pool.rows.columns
        likeness = pool.closeness_to([anchor])[0]
        least = np.where(pool.is_turn, _LEAST_FOR_A_TURN, _LEAST if pool.calibrated else -np.inf)
        long = columns.stop > _LONGEST_CLAIM
        least[long | long[anchor]] = _COPY_CLOSENESS
        rows = np.flatnonzero((likeness > least) & (columns.memory != columns.memory[anchor]))
        nearest = rows[np.argsort(-likeness[rows], kind="stable")[:_NEAREST]]
        # Among many versions of one sentence, the newest need not be one of the nearest.
        twins = rows[likeness[rows] > max(_TWIN, 0.7 * likeness[nearest].max(initial=0))]
        newest = twins[np.argsort(-columns.at[twins], kind="stable")[:_NEWEST_TWINS]]
        chosen = np.zeros(len(pool), bool)
        chosen[np.concatenate([self._best, nearest, newest])] = True
        found: list[int] = rows[(chosen & among)[rows]].tolist()
        return found

    def evidence(self, anchor: int, others: list[int]) -> list[Evidence]:
        pool, subject, at = self._pool, self._subject, self._pool.rows.columns.at
        first, *rest = self._read([anchor, *others])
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
        return not terms.isdisjoint(self._read([row])[0].terms)

    def _bar(self, anchor: int, other: int, pair: Evidence) -> float:
        """How likely a pair must be to count. Nothing passes 1."""
        one, two = self._versions([anchor, other])
        titles = _title(one), _title(two)
        retitled = all(titles) and titles[0] != titles[1]
        if self._are_compatible(anchor, other):
            return 1
        if _is_document(one) or _is_document(two):
            return SURE if pair["overlap"] > _COPY_OVERLAP and not retitled else 1
        # Whoever asks for a note by its title wants that note, unless another plainly corrects it.
        if retitled and (self._task == "conflicts" or not titles[0].isdisjoint(self._asked)):
            revalued = pair["keeps_all"] and pair["same_unit"] and pair["near_amount"]
            return SURE if revalued or (pair["tells_of_change"] and pair["shared_roots"]) else 1
        if not pair["shared_roots"] and len(self._pool) < _FEW_ROWS and not pair["tells_of_change"]:
            return 1
        is_turn = one.statement.thread or two.statement.thread
        at_once = self._task == "recall" and abs(one.at - two.at) < _ONE_SITTING
        return SURE if is_turn or (at_once and not pair["tells_of_change"]) else LIKELY

    def _are_compatible(self, anchor: int, other: int) -> bool:
        """Plain signs that both hold, which no likelihood overrules."""
        one, two = self._versions([anchor, other])
        first, second = self._read([anchor, other])
        newer = second if two.at > one.at else first
        keys = {one.statement.key, two.statement.key}
        voices = {(each.author, each.statement.speaker) for each in (one, two)}
        identifiers = {term for term in self._asked & first.names if not term.isalpha()}
        one_of_several = self._question.asks_for_several and "number" not in newer.gives
        return (
            len(keys - {None}) == 2
            or (len(voices) == 2 and (first.is_personal or second.is_personal))
            or not identifiers <= second.terms
            or len({first.serial, second.serial} - {None}) == 2
            # "Charities get 30% off Pro" is not the price of Pro.
            or ({"money", "percent"} <= (first.gives ^ second.gives) and not newer.tells_of_change)
            or ((newer.adds or one_of_several) and not newer.tells_of_change)
        )

    def _unsettled(self, anchor: int, found: dict[int, float]) -> dict[int, float]:
        if not found:
            return found
        first, *rest = (each.memory_id for each in self._versions([anchor, *found]))
        settled = self._pool.view.ruled_compatible([first, *rest])
        return {
            row: found[row]
            for row, memory_id in zip(found, rest, strict=True)
            if frozenset([first, memory_id]) not in settled
        }

    def _versions(self, rows: Sequence[int]) -> list[Version]:
        return self._pool.view.versions(self._pool.rows, rows)

    def _read(self, rows: Sequence[int]) -> list[Statement]:
        if unread := [row for row in rows if row not in self._statements]:
            for row, text in zip(
                unread, self._pool.view.passages(self._pool.rows, unread), strict=True
            ):
                text = text[:_LONGEST_READ]
                self._statements[row] = Statement(text, words(text), self._asked)
        return [self._statements[row] for row in rows]


def _title(version: Version) -> frozenset[str]:
    """The words of a memory's name. Dates and serial numbers say nothing of its subject."""
    found = words(re.sub("[-_]", " ", version.statement.name or ""))
    return frozenset(part for word in found if word.folded.isalpha() for part in word.parts)


def _is_document(version: Version) -> bool:
    """A long or structured text says many things, and a newer one outdates few of them."""
    text = version.statement.text
    return len(text) > _LONGEST_CLAIM or len(list(filter(str.strip, text.splitlines()))) > 3
