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
from memvec.embedding.calibration import scale_of
from memvec.index.view import View
from memvec.ranking.competing import Competing
from memvec.ranking.conflicts import surroundings
from memvec.ranking.evidence import Evidence
from memvec.ranking.pool import Pool, gather
from memvec.ranking.question import read_question
from memvec.ranking.signals import relevance, total
from memvec.records.facets import token
from memvec.records.requests import Filters

ONE_FACT = {"changed", "old_but_true", "identifier"}
THINNED_SHARES = (1, 0.3)

Example = tuple[Evidence, bool]


@dataclass
class Examples:
    recall: list[Example]
    conflicts: list[Example]


def examples_of(suite: Suite, embedder: memvec.Embedder) -> Examples:
    found = Examples([], [])
    questions = [each for each in suite.questions if each.type in ONE_FACT]
    facts = sorted({_fact(each) for each in questions})
    chance, scale = random.Random(suite.name), scale_of(embedder)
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
        for kept, asked in _stores(suite, questions, facts, lookalikes, chance):
            with searcher.view(Filters(where={"id": sorted(kept)})) as view:
                for question in asked:
                    fact = {token(stored[each]) for each in _fact(question)}
                    typed = question.query.lower() if chance.random() < 0.15 else question.query
                    found.recall += _asked(view, typed, suite, vectors[question.id], scale, fact)
                for members in sorted({_fact(each) for each in asked}):
                    fact = {token(stored[each]) for each in members}
                    for each in sorted(kept.intersection(members)):
                        pool, competing, anchor = surroundings(view, stored[each], scale)
                        found.conflicts += _pairs(pool, competing, anchor, fact)
    return found


def _fact(question: Question) -> tuple[str, ...]:
    return tuple(sorted({*question.relevant, *question.stale}))


def _stores(suite, questions, facts, lookalikes, chance) -> Iterator[tuple[set, list[Question]]]:
    """Sets of notes to keep, each with the questions to ask of it."""
    everything = sorted(suite.by_id)
    yield set(everything), questions

    def oldest(fact):
        return min(fact, key=lambda each: suite.by_id[each].at)

    for share in THINNED_SHARES:
        kept = {each for each in everything if chance.random() < share}
        for fact in facts:
            if chance.random() < 0.6:
                kept -= set(fact) - {oldest(fact) if chance.random() < 0.7 else chance.choice(fact)}
        yield kept, [each for each in questions if kept.intersection(_fact(each))]
    for question in questions:
        fact = _fact(question)
        kept = {each for each in lookalikes[question.id] if chance.random() < 0.35} - set(fact)
        kept.update(fact if chance.random() < 0.6 else [oldest(fact)])
        yield kept.union(chance.sample(everything, chance.randrange(5))), [question]


def _asked(
    view: View, query: str, suite: Suite, vector, scale, fact: set[int]
) -> Iterator[Example]:
    """Pairs from the best hit and from the fact's other statements, if the best hit is one."""
    question = read_question(query, suite.now)
    pool = gather(view, question, vector, scale)
    scores = total(relevance(pool, question))
    members = [row for row, memory in enumerate(pool.rows.columns.memory) if memory in fact]
    if scores.argmax() in members:
        competing = Competing(pool, question, scores)
        for anchor in members:
            yield from _pairs(pool, competing, anchor, fact)


def _pairs(pool: Pool, competing: Competing, anchor: int, fact: set[int]) -> list[Example]:
    others = competing.candidates(anchor)
    labels = [memory in fact for memory in pool.rows.columns.memory[others].tolist()]
    return list(zip(competing.evidence(anchor, others), labels, strict=True)) if others else []
