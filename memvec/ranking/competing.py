"""Finds competing versions: passages that state the same fact as a given one, at another time."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from memvec.index.keywords import Scores
from memvec.index.postings import Mask
from memvec.ranking import evidence
from memvec.ranking.evidence import Evidence
from memvec.ranking.judge import load_judge
from memvec.ranking.parsing import Parsed
from memvec.ranking.pool import Pool
from memvec.ranking.question import Question
from memvec.ranking.rules import POSSIBLE, Candidate, min_confidence
from memvec.text.languages import LANGUAGES

_BEST_MATCHES, _NEAREST, _NEWEST_TWINS = 6, 4, 10
_FEW_HOLDERS = 3
_LEAST_LIKENESS, _LEAST_JOINT, _TWIN_LIKENESS = 0.1, 0.36, 0.35
_RERANK_WEIGHT, _RERANK_MARGIN = 0.4, 6.0


class Competing:
    """Compares rows of a pool in the light of one question. Rows are named by their index."""

    def __init__(
        self, pool: Pool, question: Question, scores: Scores, logits: Scores | None = None
    ) -> None:
        """`logits` are the reranker's, if it has read the pool."""
        self._best = np.argsort(-scores, kind="stable")[:_BEST_MATCHES]
        self._pool = pool if question.is_implied else pool.focused(self._best.tolist())
        self._question = question
        self._scores = scores
        self._logits = logits
        self._read_rows: dict[int, Candidate] = {}
        self._looked_up: set[str] = set()
        self._settled: set[frozenset[str]] = set()
        subject = sorted({term for word in question.subject for term in word.parts})
        total = sum(pool.weights[term] for term in subject)
        self._asked = {term: pool.weights[term] / total for term in subject}

    def of(self, anchor: int, others: list[int]) -> dict[int, float]:
        """Those of the others that seem to state the anchor's fact, each with its likelihood."""
        if not others:
            return {}
        pairs = self.evidence(anchor, others)
        odds = load_judge("conflicts" if self._question.is_implied else "recall").log_odds(pairs)
        if self._logits is not None:
            lead = self._logits[others] - self._logits[anchor] + _RERANK_MARGIN
            odds += _RERANK_WEIGHT * np.minimum(lead, _RERANK_MARGIN)
        likelihoods = (1 / (1 + np.exp(-odds))).tolist()
        found = {}
        for other, pair, likelihood in zip(others, pairs, likelihoods, strict=True):
            if likelihood <= POSSIBLE:
                continue
            older, newer = self._read([anchor, other] if pair["is_newer"] else [other, anchor])
            if likelihood > min_confidence(self._question, older, newer, pair):
                found[other] = likelihood
        return self.unsettled(anchor, found)

    def candidates(self, anchor: int, among: Mask | bool = True) -> list[int]:
        """The rows of other memories that are worth reading."""
        pool, columns = self._pool, self._pool.rows.columns
        likeness = pool.closeness_to([anchor])[0]
        is_near = (likeness > _LEAST_LIKENESS) & (likeness + pool.closeness > _LEAST_JOINT)
        is_other = columns.memory != columns.memory[anchor]
        rows = np.flatnonzero(is_near & is_other)
        nearest = rows[np.argsort(-likeness[rows], kind="stable")[:_NEAREST]]
        # Among many versions of one sentence, the newest need not be one of the nearest.
        twins = rows[likeness[rows] > max(_TWIN_LIKENESS, 0.7 * likeness[nearest].max(initial=0))]
        newest = twins[np.argsort(-columns.at[twins], kind="stable")[:_NEWEST_TWINS]]
        chosen = np.zeros(len(pool), bool)
        chosen[np.concatenate([self._best, nearest, newest])] = True
        chosen &= is_near
        # A terse update resembles nothing, but names the subject.
        if not self._question.is_implied:
            is_rare = pool.matches.document_frequency <= _FEW_HOLDERS
            chosen |= pool.frequencies[:, is_rare & (pool.frequencies[anchor] > 0)].any(axis=1)
        found: list[int] = np.flatnonzero(chosen & is_other & among).tolist()
        return found

    def evidence(self, anchor: int, others: list[int]) -> list[Evidence]:
        first, *rest = (each.sentence for each in self._read([anchor, *others]))
        rarity = self._rarity(first.terms & set().union(*(each.terms for each in rest)))
        places = evidence.placement(self._pool, self._scores, anchor, others)
        pairs = []
        for other, place, lost in zip(rest, places, self._names_lost(anchor, others), strict=True):
            older, newer = (first, other) if place["is_newer"] else (other, first)
            shared = [rarity[term] for term in sorted(first.terms & other.terms)]
            pairs.append(
                {
                    **place,
                    **evidence.same_subject(self._asked, first, other),
                    **evidence.same_sort_of_value(self._question.asks_for, first, other),
                    **evidence.wording(older, newer),
                    "rarest_shared": max(shared, default=0),
                    "shared_weight": sum(shared),
                    "names_lost": lost,
                    "sentence_share": len(other.sequence) / max(place["length"], 1),
                }
            )
        return pairs

    def mentions(self, row: int, terms: frozenset[str]) -> bool:
        return not terms.isdisjoint(self._read([row])[0].sentence.terms)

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

    def _names_lost(self, anchor: int, others: list[int]) -> list[float]:
        """The share of the asked-for names in the anchor that each other lacks altogether.

        It is 1 for a passage about somebody else, and for one that lacks an identifier.
        """
        pool, terms = self._pool, self._pool.matches.terms
        subject, in_anchor = self._question.subject, self._read([anchor])[0].sentence.names
        names = {t for word in subject if word.is_name and len(word.folded) > 2 for t in word.parts}
        # A question in lower case leaves it to the anchor to show which words are names.
        is_lower = self._question.text.islower() or self._question.is_implied
        names |= {t for t in in_anchor & self._asked.keys() if is_lower or not t.isalpha()}
        held = [n for n, term in enumerate(terms) if term in names and pool.frequencies[anchor, n]]
        if not held:
            return [0] * len(others)
        lacks, rarity = pool.frequencies[others][:, held] == 0, pool.matches.idf[held]
        codes = [not terms[n].isalpha() for n in held]
        whole = lacks.all(axis=1) | lacks[:, codes].any(axis=1)
        shares: list[float] = np.where(whole, 1, lacks @ rarity / rarity.sum()).tolist()
        return shares

    def _rarity(self, terms: set[str]) -> Mapping[str, float]:
        """1 for a term that only two rows hold, and near 0 for one that all do."""
        view = self._pool.view
        matches = view.match(sorted(terms))
        shares = np.minimum(matches.idf / math.log((view.size + 1) / 2.5), 1)
        return dict(zip(matches.terms, shares.tolist(), strict=True))

    def _read(self, rows: Sequence[int]) -> list[Candidate]:
        pool, asked = self._pool, frozenset(self._asked)
        if unread := [row for row in rows if row not in self._read_rows]:
            versions, sentences = pool.view.versions(pool.rows, unread), pool.best_sentences(unread)
            for row, version, sentence in zip(unread, versions, sentences, strict=True):
                language = LANGUAGES[pool.languages[row]] if pool.languages[row] >= 0 else None
                parsed = Parsed(sentence.text, sentence.words, asked, language)
                self._read_rows[row] = Candidate(version, parsed)
        return [self._read_rows[row] for row in rows]
