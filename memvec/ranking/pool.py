"""The candidates of one search. Everything after this works on the pool alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from memvec.embedding.calibration import Scale
from memvec.index.exact import similarities
from memvec.index.keywords import K1, Matches, Scores
from memvec.index.postings import Floats, Ints, Mask
from memvec.index.view import Rows, View
from memvec.ranking.history import Leads, leads
from memvec.ranking.question import Question
from memvec.ranking.sentences import Sentence, best_sentence
from memvec.records.lazy import lazy
from memvec.records.times import DAY
from memvec.text.languages import LANGUAGES
from memvec.text.sentences import SHORT_TEXT
from memvec.text.terms import ASKS, LANGUAGE_TERMS

CANDIDATES = 100
_LEADING = 20
_NEIGHBOURS = np.array([-2, -1, 1, 2])
_MOST_VERSIONS = 200
_AS_CLOSE = 0.1
_NO_IDS = np.empty(0, np.int64)
_LONGEST_SEARCHED_PERIOD = 32 * DAY


@dataclass(frozen=True)
class Pool:
    view: View
    rows: Rows
    question: Question
    vector: Floats
    scale: Scale
    matches: Matches
    leads: Leads | None = None
    _sentences: dict[int, Sentence] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    @lazy
    def closeness(self) -> Scores:
        """To the query: about 0 for unrelated text and 1 for the same, whatever the model."""
        return self._to_query(self.rows.vectors)

    def _to_query(self, vectors: Floats) -> Scores:
        return self.scale.closeness(similarities(vectors, self.vector))

    def closeness_to(self, some: list[int]) -> Scores:
        """The same measure from some rows (axis 0) to every row (axis 1)."""
        # A matrix product would wake BLAS's threads, which cost more than the sums.
        return self.scale.closeness(np.vecdot(self.rows.vectors[some, None], self.rows.vectors))

    @lazy
    def frequencies(self) -> Ints:
        """How often each keyword (axis 1) occurs in each row (axis 0)."""
        return self.matches.frequencies(*self.rows.place)

    @lazy
    def coverage(self) -> Scores:
        """BM25 as a share of the most that the query could score. One of each term gives 0.45."""
        return self._coverage(self.rows, self.frequencies)

    @lazy
    def weights(self) -> dict[str, float]:
        """The query's terms by rarity. They sum to 1."""
        rarity = self.matches.idf
        return dict(zip(self.matches.terms, (rarity / (rarity.sum() or 1)).tolist(), strict=True))

    @lazy
    def is_long(self) -> Mask:
        long: Mask = self.rows.columns.stop - self.rows.columns.start > SHORT_TEXT
        return long

    def best_sentences(self, some: list[int]) -> list[Sentence]:
        unread = [row for row in some if row not in self._sentences]
        stored = self.view.sentence_vectors(self.rows, [row for row in unread if self.is_long[row]])
        for row, text in zip(unread, self.view.passages(self.rows, unread), strict=True):
            held = set(compress(self.matches.terms, self.frequencies[row].tolist()))
            own = stored.get(row)
            near = [] if own is None else zip(self._to_query(own), own, strict=True)
            whole = self.closeness[row], self.rows.vectors[row]
            self._sentences[row] = best_sentence(
                text, self.question, self.weights, held, whole, iter(near)
            )
        return [self._sentences[row] for row in some]

    def focused(self, some: list[int]) -> "Pool":
        """The same, with each of these rows reduced to its best sentence's vector."""
        if not (long := [row for row in some if self.is_long[row]]):
            return self
        vectors = self.rows.vectors.copy()
        vectors[long] = [each.vector for each in self.best_sentences(long)]
        return replace(self, rows=replace(self.rows, vectors=vectors))

    def _coverage(self, rows: Rows, frequencies: Ints) -> Scores:
        if not self.matches.terms:
            return np.zeros(len(rows))
        most = (K1 + 1) * float(self.matches.idf.sum())
        return self.matches.scores(frequencies, rows.columns.length) / most

    @lazy
    def at_best(self) -> tuple[Scores, Scores]:
        """Closeness and coverage, or those of an earlier version of the row if they are greater."""
        if self.leads is None:
            return self.closeness, self.coverage
        rows, frequencies, memories, *_ = self.leads
        same = self.rows.columns.memory[:, None] == memories
        closeness = self._to_query(rows.vectors)
        coverage = self._coverage(rows, frequencies)
        return (
            np.maximum(self.closeness, np.where(same, closeness, -np.inf).max(axis=1)),
            np.maximum(self.coverage, np.where(same, coverage, 0).max(axis=1)),
        )

    def corrections(self, some: list[int]) -> dict[int, int]:
        """For each turn whose fact is asked for and has been replaced, the row that replaced it."""
        if self.leads is None or not self.leads.turns.any():
            return {}
        memory, found = self.rows.columns.memory, {}
        closeness = self._to_query(self.leads.rows.vectors)
        for lead in np.argsort(closeness, kind="stable"):
            for row in (each for each in some if memory[each] == self.leads.turns[lead]):
                # A turn may state other facts too, which still hold.
                if closeness[lead] > self.best_sentences([row])[0].closeness - _AS_CLOSE:
                    found[row] = int(np.argmax(memory == self.leads.memories[lead]))
        return found

    def holds_any(self, terms: Sequence[str]) -> Mask:
        counts: Ints = self.view.match(terms).frequencies(*self.rows.place).sum(axis=1)
        return counts > 0

    @lazy
    def asks(self) -> Mask:
        return self.holds_any([ASKS])

    @lazy
    def languages(self) -> Ints:
        """Each row's place in `LANGUAGES`, or -1 where its language is not plain."""
        marks = self.view.match(list(LANGUAGE_TERMS.values())).frequencies(*self.rows.place)
        return np.where(marks.any(axis=1), marks.argmax(axis=1), -1)

    def in_another_language(self, language: str | None) -> Mask:
        if language is None:
            return np.zeros(len(self), bool)
        differs: Mask = self.languages != LANGUAGES.index(language)
        return differs & (self.languages >= 0)

    @lazy
    def speakers(self) -> dict[int, str]:
        return self.view.speakers(self.rows)

    @lazy
    def is_turn(self) -> Mask:
        turns: Mask = self.rows.columns.thread != 0
        return turns


def gather(
    view: View, question: Question, vector: Floats, scale: Scale, k: int = 1, also: Ints = _NO_IDS
) -> Pool:
    """The best chunks by meaning and by keywords, from at least `k` memories if there are so many.

    The view must not be empty.
    """
    matches = view.match(question.keywords)
    if earlier := leads(view, question, vector):
        also = np.append(also, earlier.successors)
    n = max(CANDIDATES, 2 * k)
    while True:
        rows = view.rows(view.nearest(vector, n).ids, matches.top(n), also)
        pool = Pool(view, rows, question, vector, scale, matches, earlier)
        # One long note can fill a pool with its own chunks.
        if n >= view.size or len(set(pool.rows.columns.memory.tolist())) >= k:
            break
        n *= 4
    if len(pool) == view.size or not (more := _surroundings(pool, question)):
        return pool
    return replace(pool, rows=view.rows(pool.rows.columns.id, *more))


def _surroundings(pool: Pool, question: Question) -> list[Ints]:
    """Chunks that may answer without resembling the question."""
    view, columns, period = pool.view, pool.rows.columns, question.period
    more = []
    if period and period.stop - period.start <= _LONGEST_SEARCHED_PERIOD:
        dated = view.narrowed(
            lambda each: (each.at >= period.start) & (each.at < period.stop + DAY)
        )
        more.append(dated.nearest(pool.vector, _LEADING).ids)
    if question.looks_back or pool.is_turn.any():
        leading = np.argsort(-(pool.closeness + pool.coverage), kind="stable")[:_LEADING]
        turns = leading[pool.is_turn[leading]]
        positions = (columns.position[turns, None] + _NEIGHBOURS).ravel()
        more.append(view.turns(columns.thread[turns].repeat(len(_NEIGHBOURS)), positions))
        if question.looks_back:
            more.append(view.chunks_of(columns.memory[leading])[-_MOST_VERSIONS:])
    return more
