"""The sentence of a passage that bears most on a question. In chat, a fact is often one aside."""

from collections.abc import Iterator, Mapping, Set
from typing import NamedTuple

from memvec.index.postings import Floats
from memvec.ranking.parsing import beyond, sorts_given
from memvec.ranking.question import Question
from memvec.ranking.words import Word, words
from memvec.text.sentences import sentence_spans

KEYWORD_WEIGHT, ASKING_PENALTY, ANSWER_WEIGHT = 0.45, 0.2, 0.2


class Sentence(NamedTuple):
    text: str
    words: list[Word]
    share: float
    """Of the question's keywords, by weight. Half of that if it asks, as it answers nothing."""
    answers: bool
    """It gives the sort of value that is asked for, if any is."""
    closeness: float
    vector: Floats
    asks: bool

    @property
    def match(self) -> float:
        return self.closeness + KEYWORD_WEIGHT * self.share - ASKING_PENALTY * self.asks


def best_sentence(
    text: str,
    question: Question,
    weights: Mapping[str, float],
    held: Set[str],
    whole: tuple[float, Floats],
    statements: Iterator[tuple[float, Floats]],
) -> Sentence:
    """`whole` is the passage's closeness and vector, which stand in where `statements` run out.

    `held` are the terms that the passage is indexed under. Those that are in no sentence come from
    its name or headings, and so belong to each.
    """
    spans = sentence_spans(text)
    read = [words(text[start:stop]) for start, stop, _ in spans]
    terms = [{term for word in each for term in word.terms if term in weights} for each in read]
    context = set(held).difference(*terms)
    sentences = [
        Sentence(
            text[start:stop],
            found,
            sum(weights[term] for term in sorted(own | context)) / (1 + asks),
            not question.asks_for or _answers(question, text[start:stop], found),
            *(whole if asks else next(statements, whole)),
            asks,
        )
        for (start, stop, asks), found, own in zip(spans, read, terms, strict=True)
    ]
    return max(sentences, key=lambda each: each.match + ANSWER_WEIGHT * each.answers)


def _answers(question: Question, text: str, found: list[Word]) -> bool:
    answer = beyond(frozenset(question.keywords), found)
    given = sorts_given(text, answer)
    if "number" in given:
        given.add("time")
    # A first word has its capital anyway, and may be a name.
    if answer and answer[0] is found[0]:
        given.add("name")
    return not given.isdisjoint(question.asks_for)
