"""Clustered text and vectors for stores too large to embed in a benchmark.

A memory mixes common English words with those of one topic and a ticket number. Its vector is
built from the real model's vectors of its words. Questions go through the real model.
"""

import random
import re
from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta
from functools import cached_property
from pydoc_data.topics import topics

import numpy as np

import memvec

_COUNTS = Counter(re.findall(r"\b[a-z]{2,12}\b", " ".join(topics.values())))
WORDS = [word for word, _ in _COUNTS.most_common()]
_COMMON, _RARE = WORDS[:100], WORDS[100:]
_COMMON_WEIGHTS = list(np.cumsum([_COUNTS[word] for word in _COMMON]))
_TOPICS = [random.Random(topic).sample(_RARE, 14) for topic in range(5_000)]


def memories(seed: str, count: int, **fields: object) -> Iterator[dict[str, object]]:
    chance = random.Random(seed)
    for _ in range(count):
        words = chance.sample(chance.choice(_TOPICS), 7) + chance.sample(_RARE, 2)
        words += chance.choices(_COMMON, cum_weights=_COMMON_WEIGHTS, k=8)
        chance.shuffle(words)
        yield {
            "text": f"{' '.join(words)} T{chance.randrange(10**8)}",
            "at": date(2023, 1, 1) + timedelta(days=chance.randrange(1_000)),
            **fields,
        }


def question(memory: dict[str, object], chance: random.Random) -> str:
    rare = [word for word in str(memory["text"]).split()[:-1] if word not in _COMMON]
    return "What is the {} {} for the {} of {}?".format(*chance.sample(rare, 4))


class SyntheticEmbedder:
    """For loading only. A store that it built is searched with the real model, by the same name."""

    name = memvec.DEFAULT_MODEL

    def __init__(self, unrelated: float = 0.57) -> None:
        """`unrelated` is the cosine of two unrelated memories; by default that of real notes."""
        self._unrelated = unrelated

    @cached_property
    def _space(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        vectors = memvec.LocalEmbedder().embed_documents(WORDS)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        centre = vectors.mean(axis=0)
        vectors[: len(_COMMON)] = centre + 0.3 * (vectors[: len(_COMMON)] - centre)
        return centre, dict(zip(WORDS, vectors - centre, strict=True))

    def embed_documents(self, texts: list[str]) -> np.ndarray:
        centre, offsets = self._space
        sums = np.array([sum(offsets[word] for word in text.split()[:-1]) for text in texts])
        directions = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        shared = np.sqrt(self._unrelated) * centre / np.linalg.norm(centre)
        return shared + np.sqrt(1 - self._unrelated) * directions

    def embed_query(self, text: str) -> np.ndarray:
        raise RuntimeError("questions must go through the real model")
