"""How sure the judge must be that two passages state one fact. Some pairs never do."""

import re
from typing import NamedTuple

from memvec.ranking.evidence import Evidence
from memvec.ranking.parsing import Parsed
from memvec.ranking.question import Question
from memvec.ranking.vocabulary import ASSISTANT
from memvec.ranking.words import words
from memvec.records.results import Content
from memvec.records.timeline import Version
from memvec.records.times import DAY
from memvec.text.sentences import SHORT_TEXT, count_lines

POSSIBLE = 0.4
LIKELY = 0.5
PROBABLE = 0.62
SURE = 0.82
NEVER = 1.0

_LONGEST_REMARK, _MOST_LINES = 1500, 3
_COPY_OVERLAP, _COPY_LIKENESS = 0.75, 0.8
_SAME_FORM_OVERLAP = 0.5
_FEW_ROWS = 20
_ONE_SITTING = DAY // 24


class Candidate(NamedTuple):
    version: Version
    sentence: Parsed


def min_confidence(question: Question, older: Candidate, newer: Candidate, pair: Evidence) -> float:
    if pair["names_lost"] == 1 or _both_hold(question, older, newer):
        return NEVER
    one, two = older.version.statement, newer.version.statement
    titles = _title(one), _title(two)
    retitled = all(titles) and titles[0] != titles[1]
    if _is_document(one) or _is_document(two):
        is_copy = pair["overlap"] > _COPY_OVERLAP and pair["likeness"] > _COPY_LIKENESS
        return SURE if is_copy and not retitled else NEVER
    announced = pair["tells_of_change"]
    if retitled:
        # Another title means another subject, unless the texts or the titles say otherwise.
        is_alike = pair["overlap"] > _SAME_FORM_OVERLAP
        names = {each for each in older.sentence.names & newer.sentence.names if each.isalpha()}
        revalued = is_alike and pair["keeps_all"] and pair["near_amount"]
        corrected = announced and (is_alike or names or titles[0] & titles[1])
        return SURE if revalued or corrected else NEVER
    # Among a few rows, even an unrelated one is the nearest.
    if pair["pool_size"] < _FEW_ROWS and not (pair["rarest_shared"] or announced):
        return NEVER
    # Whoever keeps a fact under a key tends to use that key when the fact changes.
    if _key(one) or _key(two):
        return SURE
    # A chat goes on about its subject, and copied files are dated seconds apart in no real order.
    together = newer.version.at - older.version.at < _ONE_SITTING
    # In prose, a word of change is as often about something else.
    if max(len(one.text), len(two.text)) > SHORT_TEXT:
        return SURE if together or question.is_topic else PROBABLE
    if announced:
        return POSSIBLE
    return SURE if together and _is_file(one) and _is_file(two) else LIKELY


def _both_hold(question: Question, older: Candidate, newer: Candidate) -> bool:
    (one, first), (two, second) = older, newer
    keys = {_key(one.statement), _key(two.statement)} - {None}
    serials = {first.serial, second.serial} - {None}
    voices = {(each.author, each.statement.speaker) for each in (one, two)}
    if (
        one.origin.project != two.origin.project
        or len(keys) == 2
        or len(serials) == 2
        or (len(voices) == 2 and (first.is_personal or second.is_personal))
        or (_is_assistant(two.statement) and not _is_assistant(one.statement))
    ):
        return True
    one_of_several = question.asks_for_several and "number" not in second.gives
    discount_and_price = {"money", "percent"} <= first.gives ^ second.gives
    return (second.adds or one_of_several or discount_and_price) and not second.tells_of_change


def _key(content: Content) -> str | None:
    """The key that its writer gave a fact. An adapter's key is only where an item is kept."""
    return None if content.source and not _is_file(content) else content.key


def _is_file(content: Content) -> bool:
    return bool(content.source and not content.source.startswith("memvec:"))


def _is_assistant(content: Content) -> bool:
    return (content.speaker or "").lower() in ASSISTANT


def _title(content: Content) -> frozenset[str]:
    """The words of a memory's name. Dates and serial numbers say nothing of its subject."""
    found = words(re.sub("[-_]", " ", content.name)) if content.name else []
    return frozenset(part for word in found if word.folded.isalpha() for part in word.parts)


def _is_document(content: Content) -> bool:
    """It says many things, and a newer text outdates few of them."""
    if len(content.text) > _LONGEST_REMARK:
        return True
    return count_lines(content.text) > _MOST_LINES and content.thread is None
