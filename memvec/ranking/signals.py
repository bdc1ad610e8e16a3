"""What makes a chunk relevant. Each signal gives every row of the pool a part of its score.

A signal that does not apply gives None. benchmarks/ranking/ablate.py weighs each one.
"""

from collections.abc import Callable

import numpy as np

from memvec.index.keywords import Scores
from memvec.index.postings import Ints
from memvec.ranking import sentences
from memvec.ranking.pool import CANDIDATES, Pool
from memvec.ranking.question import Question
from memvec.ranking.vocabulary import ASSISTANT, SELF
from memvec.records.times import DAY
from memvec.text.terms import TOKEN, fold, terms

Signal = Callable[[Pool, Question], Scores | None]

_LEAST_MEANING = -0.25
KEYWORD_WEIGHT = 1.3
LANGUAGE_BONUS = 0.08
LANGUAGE_SHARE = 0.7
_BY_CHANCE, _RELATED = 3, 0.2
NO_ANSWER_SHARE = 0.15
_SHARE_PER_COVERAGE = 1.7
_SENTENCES_READ = 12
HISTORY_SHARE = 0.8
DATE_WEIGHT, NEAR_DATE_WEIGHT, WHOLE_QUESTION_WEIGHT = 0.4, 0.34, 1.3
TURN_DATE_FACTOR = 1.4
SPEAKER_WEIGHT = 0.25
THREAD_SHARE = 0.4
NEIGHBOUR_SHARES = {-2: 0.3, -1: 0.4, 1: 0.3, 2: 0.1}
ANSWER_SHARE = 0.3
COMPLETING_WEIGHT = 0.35
LENGTH_WEIGHT = 0.12
ASKING_PENALTY = 0.06
OPENING_BONUS = 0.09
FIRST_PERSON_BONUS = 0.06
WHEN_BONUS = 0.3
_ON_THE_SUBJECT = 0.4
_ADDRESSEE = {"your", "you", "assistant", "sen", "senin", "asistan"}
_BRIEF_TURN, _USUAL_TURN, _LONG_TURN = 20, 25, 60
_UNMATCHED_SHARE = 0.7
_FIRST_PERSON = terms("I my we our ben benim biz")
_RELATIVE_TIME = terms(
    "yesterday today tomorrow last next ago since recently weekend week month year "
    "dün bugün yarın geçen önce hafta"
)


def meaning(pool: Pool, _: Question) -> Scores:
    # Being further off than unrelated text is noise, and must not sink an exact keyword match.
    return np.maximum(pool.closeness, _LEAST_MEANING)


def keywords(pool: Pool, _: Question) -> Scores:
    """Not standardised: a question in another language matches little, and so counts for little."""
    return KEYWORD_WEIGHT * pool.coverage


def language(pool: Pool, question: Question) -> Scores | None:
    """Makes up for the keywords that a passage in another language cannot match."""
    foreign = pool.in_another_language(question.language)
    if not foreign.any():
        return None
    # The best few may be answers. What the next ones get from keywords, they get by chance.
    by_chance = np.sort(pool.coverage[~foreign])[-_BY_CHANCE:][:1].sum()
    allowance = LANGUAGE_BONUS + LANGUAGE_SHARE * KEYWORD_WEIGHT * by_chance
    return np.where(foreign, allowance * np.clip(pool.closeness / _RELATED, 0, 1), 0)


def history(pool: Pool, _: Question) -> Scores | None:
    """A version that this one replaced matches better than it does."""
    if pool.leads is None:
        return None
    closeness, coverage = pool.at_best
    gain = closeness - pool.closeness + KEYWORD_WEIGHT * (coverage - pool.coverage)
    return HISTORY_SHARE * gain


def date(pool: Pool, question: Question) -> Scores | None:
    """Dated in the period that the question names, or about a week off, as news is told late."""
    if not question.period:
        return None
    at = pool.rows.columns.at
    distance = np.maximum(np.maximum(question.period.start - at, at - question.period.stop), 0)
    nearness: Scores = np.exp(-distance / (7 * DAY))
    weight = WHOLE_QUESTION_WEIGHT if question.is_about_a_time else DATE_WEIGHT
    part = np.where(question.period.holds(at), weight, NEAR_DATE_WEIGHT * nearness)
    # A note may hold long after its date, while a turn is about its own time.
    return np.where(pool.is_turn, TURN_DATE_FACTOR * part, part)


def speaker(pool: Pool, question: Question) -> Scores | None:
    """Said by someone whom the question names. In a chat with a model, "I" is the user."""
    if not pool.rows.columns.speaker.any():
        return None
    asked = {word.folded for word in question.words if not word.is_filler}
    said = {word.folded for word in question.words}
    if said & SELF and not said & _ADDRESSEE:
        asked.add("user")
    speakers = pool.speakers.items()
    named = [each for each, name in speakers if asked.intersection(TOKEN.findall(fold(name)))]
    return np.where(np.isin(pool.rows.columns.speaker, named), SPEAKER_WEIGHT, 0) if named else None


def neighbours(pool: Pool, _: Question) -> Scores | None:
    """A turn is understood through those around it, above all the question that it answers."""
    if not pool.is_turn.any():
        return None
    columns, match = pool.rows.columns, _own_match(pool)
    places = columns.thread + columns.position
    offsets, shares = np.array(list(NEIGHBOUR_SHARES)), np.array(list(NEIGHBOUR_SHARES.values()))
    around = _best_at(places, match, places[:, None] + offsets) @ shares
    around += COMPLETING_WEIGHT * _keywords_nearby(pool, places)
    # A long turn speaks for itself, and one that matches nothing may have changed the subject.
    around *= _BRIEF_TURN / np.maximum(columns.length, _BRIEF_TURN)
    around *= np.interp(match, [0, match.max() or 1], [_UNMATCHED_SHARE, 1])
    around += ANSWER_SHARE * _best_at(places, match * pool.asks, places - 1)
    # A note is its own context. With none, any chat on its subject would bury it.
    return np.where(pool.is_turn, around, sum(NEIGHBOUR_SHARES.values()) / 2 * match)


def thread(pool: Pool, _: Question) -> Scores | None:
    """A turn of a conversation that is on the subject."""
    if not pool.is_turn.any():
        return None
    threads, match = pool.rows.columns.thread, _own_match(pool)
    return THREAD_SHARE * np.where(pool.is_turn, _best_at(threads, match, threads), match)


def substance(pool: Pool, question: Question) -> Scores | None:
    """A turn that tells something, rather than a thank-you or a question.

    That is likelier if it is long, opens its thread or says "I", or says when if that is asked.
    """
    if not pool.is_turn.any():
        return None
    columns = pool.rows.columns
    telling = LENGTH_WEIGHT * np.log(np.clip(columns.length, 1, _LONG_TURN) / _USUAL_TURN)
    telling += OPENING_BONUS * (columns.position == 0) - ASKING_PENALTY * pool.asks
    telling += FIRST_PERSON_BONUS * pool.holds_any(_FIRST_PERSON)
    if "time" in question.asks_for:
        telling += WHEN_BONUS * pool.holds_any(_RELATIVE_TIME)
    return np.where(pool.is_turn, telling, 0)


SIGNALS: list[Signal] = [
    meaning,
    keywords,
    language,
    history,
    date,
    speaker,
    neighbours,
    thread,
    substance,
]


def relevance(pool: Pool, question: Question) -> dict[str, Scores]:
    """The parts of every row's score, by the name of their signal."""
    found = {signal.__name__: signal(pool, question) for signal in SIGNALS}
    parts = {name: part for name, part in found.items() if part is not None}
    return parts | sentence_parts(pool, total(parts))


def total(parts: dict[str, Scores]) -> Scores:
    scores: Scores = np.add.reduce(list(parts.values()))
    return scores


def sentence_parts(pool: Pool, scores: Scores) -> dict[str, Scores]:
    """For the best rows: how one sentence matches, and if it has the sort of value asked for."""
    best = np.argsort(-scores, kind="stable")[:_SENTENCES_READ]
    in_reach = scores[best] >= (1 - NO_ANSWER_SHARE) * scores[best[0]]
    rivals = best[in_reach] if pool.question.asks_for else []
    rows = [row for row in best.tolist() if pool.is_long[row] or row in rivals]
    if not rows:
        return {}
    read = pool.best_sentences(rows)
    usual = pool.closeness + sentences.KEYWORD_WEIGHT * _SHARE_PER_COVERAGE * pool.coverage
    gain, lacks = np.zeros((2, len(pool)))
    gain[rows] = ([each.match for each in read] - usual[rows]) * pool.is_long[rows]
    lacks[rows] = [not each.answers for each in read]
    if "time" in pool.question.asks_for:
        lacks[pool.is_turn] = False  # A turn's own date says when.
    return {
        "sentence": gain,
        "answer": -NO_ANSWER_SHARE * lacks * np.maximum(scores, 0),
    }


def assistant(pool: Pool, question: Question, parts: dict[str, Scores]) -> Scores:
    """Puts what a model said behind the best of the rest, if that is on the subject at all.

    A question that asks what it said, as in "what did you suggest?", gets it first.
    """
    part = np.zeros(len(pool))
    models = [id_ for id_, name in pool.speakers.items() if name.lower() in ASSISTANT]
    said = np.isin(pool.rows.columns.speaker, models)
    is_addressed = any(word.folded in _ADDRESSEE for word in question.words)
    if is_addressed or said.all() or not said.any():
        return part
    scores = total(parts)
    own = pool.closeness + KEYWORD_WEIGHT * pool.coverage + parts.get("sentence", 0)
    rows = np.flatnonzero(~said & (own >= _ON_THE_SUBJECT * own[said].max()))
    for row in rows[np.argsort(-scores[rows], kind="stable")].tolist():
        # The user's own question is on the subject, and answers nothing.
        if not (pool.is_turn[row] and pool.asks[row] and pool.best_sentences([row])[0].asks):
            part[said] = min(scores[row] - scores[said].max() - 0.01, 0)
            break
    return part


def _own_match(pool: Pool) -> Scores:
    """How far each row's own match stands above that of an ordinary candidate."""
    own = pool.closeness + KEYWORD_WEIGHT * pool.coverage
    ordinary = np.sort(own)[-min(CANDIDATES, len(own))]
    match: Scores = np.maximum(own - ordinary, 0)
    return match


def _keywords_nearby(pool: Pool, places: Ints) -> Scores:
    """The share of the keywords that each turn lacks and a turn just before or after it has."""
    holds, order = pool.frequencies > 0, np.argsort(places)
    so_far = np.pad(holds[order].cumsum(axis=0), ((1, 0), (0, 0)))
    first = places[order].searchsorted(places + min(NEIGHBOUR_SHARES))
    last = places[order].searchsorted(places + max(NEIGHBOUR_SHARES), "right")
    shares: Scores = ((so_far[last] > so_far[first]) & ~holds) @ list(pool.weights.values())
    return shares


def _best_at(keys: Ints, values: Scores, wanted: Ints) -> Scores:
    """The greatest value under each wanted key, or 0 where there is none."""
    order = np.lexsort((values, keys))
    last = order[keys[order].searchsorted(wanted, "right") - 1]
    return np.where(keys[last] == wanted, values[last], 0)
