"""From a statement to its chunks, embedding only what has not been embedded before."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from memvec.embedding.base import Embedder, document_vectors
from memvec.embedding.chunking import Passage, split_passages
from memvec.errors import InvalidInput
from memvec.ledger.chunks import Chunk
from memvec.records.batches import batches
from memvec.records.facets import token
from memvec.records.results import Content
from memvec.text.languages import language_of
from memvec.text.terms import LANGUAGE_TERMS, terms

VECTOR = np.dtype("<f4")
SENTENCE_VECTOR = np.dtype("<f2")
TERM = np.dtype("<i8")
_TEXTS_PER_CALL = 512


class Searchable(NamedTuple):
    """All that chunks depend on."""

    text: str
    context: str
    keywords: str
    """Words that are not embedded."""
    may_digress: bool
    """A note with a title keeps to its subject."""


def searchable(content: Content) -> Searchable:
    context = "\n".join(filter(None, [content.name, content.description, content.speaker]))
    keywords = " ".join([*content.aliases, *content.tags])
    return Searchable(content.text, context, keywords, bool(content.speaker or not content.name))


def _digest(passage: Passage) -> bytes:
    return hashlib.blake2b(passage.indexed.encode(), digest_size=16).digest()


class Encoder:
    """Lives for one write, so nothing is ever reused across audiences."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._chunks: dict[Searchable, Sequence[Chunk]] = {}
        self._vectors: dict[bytes, tuple[bytes, bytes | None]] = {}
        """By a passage's digest: its own vector, and those of its statements."""

    def reuse(self, known: Mapping[Searchable, Sequence[Chunk]]) -> None:
        self._chunks.update(known)
        for chunks in known.values():
            self._vectors.update((each.digest, (each.vector, each.sentences)) for each in chunks)

    def encode(self, contents: Iterable[Content]) -> list[Sequence[Chunk]]:
        """The chunks of each. The model stays unloaded if they are all known."""
        wanted = [searchable(content) for content in contents]
        missing = [each for each in dict.fromkeys(wanted) if each not in self._chunks]
        for batch in batches(missing, _TEXTS_PER_CALL):
            passages = [
                split_passages(
                    each.text, each.context, self._embedder, may_digress=each.may_digress
                )
                for each in batch
            ]
            self._embed(passage for group in passages for passage in group)
            for each, group in zip(batch, passages, strict=True):
                self._chunks[each] = [self._chunk(passage, each.keywords) for passage in group]
        return [self._chunks[each] for each in wanted]

    def dimension(self) -> int | None:
        sizes = {len(vector) // VECTOR.itemsize for vector, _ in self._vectors.values()}
        if len(sizes) > 1:
            raise InvalidInput(
                f"the embedder {self._embedder.name!r} gave vectors of differing sizes "
                f"({min(sizes)} and {max(sizes)}); use the store's original embedder"
            )
        return sizes.pop() if sizes else None

    def _embed(self, passages: Iterable[Passage]) -> None:
        new = {digest: each for each in passages if (digest := _digest(each)) not in self._vectors}
        texts = dict.fromkeys(t for each in new.values() for t in (each.indexed, *each.statements))
        rows = {
            text: row
            for some in batches(texts, _TEXTS_PER_CALL)
            for text, row in zip(some, document_vectors(self._embedder, some), strict=True)
        }
        for digest, passage in new.items():
            parts = (rows[each].astype(SENTENCE_VECTOR).tobytes() for each in passage.statements)
            own = rows[passage.indexed].astype(VECTOR).tobytes()
            self._vectors[digest] = own, b"".join(parts) or None

    def _chunk(self, passage: Passage, keywords: str) -> Chunk:
        digest = _digest(passage)
        found = terms(f"{passage.indexed}\n{passage.keywords}\n{keywords}")
        if language := language_of(passage.indexed):
            found.append(LANGUAGE_TERMS[language])
        tokens = np.array([token(each) for each in found], TERM)
        return Chunk(passage.start, passage.end, digest, tokens.tobytes(), *self._vectors[digest])
