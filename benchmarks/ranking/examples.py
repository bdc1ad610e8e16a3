"""Labelled pairs of passages for the judges, measured by the code that recall itself runs.

In a suite nearly every note has a newer version or a look-alike, and in a real store few do. So
each question is also asked of thinned copies of its suite, and of stores of a handful of notes.
"""

import random
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from memvec.eval import Question, Suite

import memvec
from memvec.embedding.base import document_vectors
from memvec.index.view import View
from memvec.ranking.conflicts import surroundings
from memvec.ranking.evidence import Evidence
from memvec.ranking.pool import Pool, gather
from memvec.ranking.question import read_question
from memvec.ranking.rivals import Rivals
from memvec.ranking.signals import relevance
from memvec.records.facets import token
from memvec.records.requests import Filters

ONE_FACT = {"changed", "old_but_true", "identifier"}
THINNED_SHARES = (1, 1, 1, 0.3, 0.3)

Example = tuple[Evidence, bool]


@dataclass
class Examples:
    recall: list[Example]
    conflicts: list[Example]


def examples_of(suite: Suite, embedder: memvec.Embedder) -> Examples:
    found = Examples([], [])
    questions = [each for each in suite.questions if each.type in ONE_FACT]
    stories = sorted({_story(each) for each in questions})
    chance = random.Random(suite.name)
    with (
        tempfile.TemporaryDirectory() as folder,
        memvec.open(Path(folder), embedder=embedder, clock=lambda: suite.now) as store,
    ):
        me = store.as_user("me")
        written = me.remember_many(
            {"text": each.text, "at": each.at, "metadata": {"id": each.id}}
            for each in suite.records
        )
        stored = {memory.metadata["id"]: memory.id for memory in written}
        searcher = store._engine.searcher(me.identity)
        vectors = {
            each.id: searcher.embed(read_question(each.query, suite.now).text) for each in questions
        }
        ids = [each.id for each in suite.records]
        notes = document_vectors(embedder, [each.text for each in suite.records])
        lookalikes = {
            id_: [ids[row] for row in np.argsort(-notes @ vector)[:5]]
            for id_, vector in vectors.items()
        }
        for kept, asked in _stores(suite, questions, stories, lookalikes, chance):
            with searcher.view(Filters(where={"id": sorted(kept)})) as view:
                for question in asked:
                    story = {token(stored[each]) for each in _story(question)}
                    typed = question.query.lower() if chance.random() < 0.15 else question.query
                    found.recall += _asked(view, typed, suite, vectors[question.id], story)
                for members in sorted({_story(each) for each in asked}):
                    story = {token(stored[each]) for each in members}
                    for each in sorted(kept.intersection(members)):
                        pool, rivals, anchor = surroundings(view, stored[each])
                        found.conflicts += _pairs(pool, rivals, anchor, story)
    return found


def _story(question: Question) -> tuple[str, ...]:
    return tuple(sorted({*question.relevant, *question.stale}))


def _stores(suite, questions, stories, lookalikes, chance) -> Iterator[tuple[set, list[Question]]]:
    """Sets of notes to keep, each with the questions to ask of it."""
    everything = sorted(suite.by_id)
    yield set(everything), questions

    def oldest(story):
        return min(story, key=lambda each: suite.by_id[each].at)

    for share in THINNED_SHARES:
        kept = {each for each in everything if chance.random() < share}
        for story in stories:
            if chance.random() < 0.6:
                kept -= set(story) - {
                    oldest(story) if chance.random() < 0.7 else chance.choice(story)
                }
        yield kept, [each for each in questions if kept.intersection(_story(each))]
    for question in questions * 2:
        story = _story(question)
        kept = {each for each in lookalikes[question.id] if chance.random() < 0.35} - set(story)
        kept.update(story if chance.random() < 0.6 else [oldest(story)])
        yield kept.union(chance.sample(everything, chance.randrange(5))), [question]


def _asked(view: View, query: str, suite: Suite, vector, story: set[int]) -> Iterator[Example]:
    """Pairs from the best hit and from the story's other statements, if the best hit is one."""
    question = read_question(query, suite.now)
    pool = gather(view, question, vector)
    scores = sum(relevance(pool, question).values())
    members = [row for row, memory in enumerate(pool.rows.columns.memory) if memory in story]
    if scores.argmax() in members:
        rivals = Rivals(pool, question, scores)
        for anchor in members:
            yield from _pairs(pool, rivals, anchor, story)


def _pairs(pool: Pool, rivals: Rivals, anchor: int, story: set[int]) -> list[Example]:
    others = rivals.candidates(anchor)
    labels = [memory in story for memory in pool.rows.columns.memory[others].tolist()]
    return list(zip(rivals.evidence(anchor, others), labels, strict=True)) if others else []
