"""How sure the judge must be before one passage is taken to outdate another.

It was fitted on short notes written weeks apart. These rules cover what it has not seen.
"""

import re
from typing import NamedTuple

from memvec.ranking.evidence import Evidence
from memvec.ranking.question import Question
from memvec.ranking.statement import Statement
from memvec.ranking.words import words
from memvec.records.timeline import Version
from memvec.records.times import DAY

LIKELY = 0.4
SURE = 0.7
NEVER_SURE_ENOUGH = 1.0
LONGEST_CLAIM = 400
"""In characters. A longer text says many things, and a newer one outdates few of them."""

_MOST_LINES_OF_A_CLAIM = 3
_COPY_OVERLAP = 0.75
_FEW_ROWS = 20
_ONE_SITTING = DAY // 24


class Claim(NamedTuple):
    version: Version
    statement: Statement


def bar(question: Question, anchor: Claim, other: Claim, pair: Evidence, rows: int) -> float:
    """The likelihood that the pair must pass, in a pool of so many rows."""
    if _are_compatible(question, anchor, other):
        return NEVER_SURE_ENOUGH
    one, two = anchor.version, other.version
    title, other_title = _title(one), _title(two)
    retitled = title and other_title and title != other_title
    announced = pair["tells_of_change"]
    if _is_document(one) or _is_document(two):
        return _sure_if(pair["overlap"] > _COPY_OVERLAP and not retitled)
    # Whoever asks for a note by its title wants that note, unless another plainly corrects it.
    if retitled and (question.is_implied or not title.isdisjoint(question.keywords)):
        revalued = pair["keeps_all"] and pair["same_unit"] and pair["near_amount"]
        return _sure_if(revalued or (announced and pair["shared_roots"]))
    if _is_beside_the_point(pair, rows):
        return NEVER_SURE_ENOUGH
    # The order of a batch of writes may mean nothing, and a chat returns to its subjects.
    at_once = abs(one.at - two.at) < _ONE_SITTING and not (announced or question.is_implied)
    # Whoever keeps a fact under a key tends to use that key when the fact changes.
    keyed = (one.statement.key or two.statement.key) and not question.is_implied
    return SURE if at_once or keyed or one.statement.thread or two.statement.thread else LIKELY


def _is_beside_the_point(pair: Evidence, rows: int) -> bool:
    # It may resemble a part of the anchor that nobody asked about.
    far = pair["anchor_holds"] and not pair["holds"] and pair["fit"] < pair["anchor_fit"] / 4
    # Among a few rows, even an unrelated one is the nearest.
    unlinked = rows < _FEW_ROWS and not (pair["shared_roots"] or pair["tells_of_change"])
    return unlinked or bool(far and not (pair["tells_of_change"] and pair["quotes_answer"]))


def _sure_if(condition: object) -> float:
    return SURE if condition else NEVER_SURE_ENOUGH


def _are_compatible(question: Question, anchor: Claim, other: Claim) -> bool:
    """Plain signs that both hold."""
    (one, first), (two, second) = anchor, other
    keys = {one.statement.key, two.statement.key} - {None}
    serials = {first.serial, second.serial} - {None}
    voices = {(each.author, each.statement.speaker) for each in (one, two)}
    asked = {part for word in question.subject for part in word.parts}
    identifiers = {term for term in asked & first.names if not term.isalpha()}
    if (
        len(keys) == 2
        or len(serials) == 2
        or (len(voices) == 2 and (first.is_personal or second.is_personal))
        or not identifiers <= second.terms
    ):
        return True
    newer = second if two.at > one.at else first
    one_of_several = question.asks_for_several and "number" not in newer.gives
    discount_and_price = {"money", "percent"} <= first.gives ^ second.gives
    return (newer.adds or one_of_several or discount_and_price) and not newer.tells_of_change


def _title(version: Version) -> frozenset[str]:
    """The words of a memory's name. Dates and serial numbers say nothing of its subject."""
    found = words(re.sub("[-_]", " ", version.statement.name or ""))
    return frozenset(part for word in found if word.folded.isalpha() for part in word.parts)


def _is_document(version: Version) -> bool:
    text = version.statement.text
    if len(text) > LONGEST_CLAIM:
        return True
    return sum(bool(line.strip()) for line in text.splitlines()) > _MOST_LINES_OF_A_CLAIM
