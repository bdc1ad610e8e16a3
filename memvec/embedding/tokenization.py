"""A model's tokenizer, ready at once.

Loading the 250,000 pieces of a multilingual vocabulary takes far longer than loading the model.
A unigram tokenizer only chooses among the pieces that occur in its input, so a process's first
texts are tokenised with just those, looked up in a table on disk. The ids are the same.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer
from tokenizers.models import Unigram
from xxhash import xxh3_64_intdigest

from memvec.embedding.hub import summary
from memvec.embedding.once import Once
from memvec.errors import ModelError

_WHOLE = "tokenizer.json"
_OUTLINE = "outline.json"
_HASHES = "piece-hashes.npy"
_PIECES = "pieces.npy"
_LOOKUP_BUDGET = 30_000  # characters; by then looking up has cost a fair part of loading it all


class ModelTokenizer:
    """Turns text into the ids that `save_tokenizer`'s tokenizer gave."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._whole = Once(self._load_whole)
        self._table = _PieceTable(folder) if (folder / _OUTLINE).exists() else None
        self._budget = _LOOKUP_BUDGET
        self.special_tokens = len(self.ids(""))

    def warm(self) -> None:
        """Load the whole vocabulary now."""
        self._whole()
        self._budget = 0

    def ids(self, text: str) -> list[int]:
        """Return the model's input for a text, special tokens included."""
        self._budget -= len(text)
        ids = self._table.ids(text) if self._table and self._budget > 0 else None
        return self._whole().encode(text).ids if ids is None else ids

    def _load_whole(self) -> Tokenizer:
        try:
            return Tokenizer.from_file(str(self._folder / _WHOLE))
        except Exception as error:  # the library raises nothing narrower
            raise ModelError(
                f"The prepared model is damaged ({summary(error)}); delete {self._folder}."
            ) from error


class _PieceTable:
    def __init__(self, folder: Path) -> None:
        self._outline = json.loads((folder / _OUTLINE).read_bytes())
        self._steps = Tokenizer.from_str(json.dumps(self._outline["steps"]))
        self._hashes = np.load(folder / _HASHES, mmap_mode="r").view(np.ndarray)
        self._pieces = np.load(folder / _PIECES, mmap_mode="r").view(np.ndarray)

    def ids(self, text: str) -> list[int] | None:
        """Return None for a text that spells out a special token, which has rules of its own."""
        outline, normalizer = self._outline, self._steps.normalizer
        normal = normalizer.normalize_str(text) if normalizer else text
        if any(token in text or token in normal for token in outline["added"]):
            return None
        words = [word for word, _ in self._steps.pre_tokenizer.pre_tokenize_str(normal) if word]
        # An unknown character is scored from the lowest score of the whole vocabulary.
        known = [(outline["added"][0], outline["unknown_id"], outline["lowest_score"])]
        known += self._pieces_in(words)
        model = Unigram([(piece, score) for piece, _, score in known], 0, False)
        body = [known[token.id][1] for word in words for token in model.tokenize(word)]
        return [*outline["before"], *body, *outline["after"]]

    def _pieces_in(self, words: list[str]) -> list[tuple[str, int, float]]:
        longest = self._outline["longest"]
        candidates = list(
            {
                word[start:end]
                for word in set(words)
                for start in range(len(word))
                for end in range(start + 1, min(start + longest, len(word)) + 1)
            }
        )
        hashes = _hashed(candidates)
        rows = np.minimum(np.searchsorted(self._hashes, hashes), len(self._hashes) - 1)
        found = np.flatnonzero(self._hashes[rows] == hashes)
        entries = self._pieces[rows[found]].tolist()
        return [(candidates[n], id_, score) for n, (id_, score) in zip(found, entries, strict=True)]


def save_tokenizer(definition: str, folder: Path, check_texts: list[str]) -> None:
    """Save a `tokenizers` JSON definition, with a piece table if one gives the same ids."""
    tokenizer = Tokenizer.from_str(definition)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    (folder / _WHOLE).write_text(tokenizer.to_str(), encoding="utf-8")
    steps = json.loads(tokenizer.to_str())
    model = steps["model"]
    if model["type"] != "Unigram" or model.get("byte_fallback") or model["unk_id"] is None:
        return
    if not steps["pre_tokenizer"]:
        return
    _save_table(tokenizer, steps, folder)
    table = _PieceTable(folder)
    if any(table.ids(text) != tokenizer.encode(text).ids for text in ["", *check_texts]):
        (folder / _OUTLINE).unlink()


def _save_table(tokenizer: Tokenizer, steps: dict[str, Any], folder: Path) -> None:
    vocabulary, unknown_id = steps["model"]["vocab"], steps["model"]["unk_id"]
    # Of a piece that is listed twice, the library takes the last.
    entries = {piece: (id_, score) for id_, (piece, score) in enumerate(vocabulary)}
    hashes = _hashed(list(entries))
    order = np.argsort(hashes)
    np.save(folder / _HASHES, hashes[order])
    np.save(folder / _PIECES, np.array(list(entries.values()), dtype="<i4,<f8")[order])
    sample = tokenizer.encode("a")
    opening = sample.special_tokens_mask.index(0)
    closing = opening + sample.special_tokens_mask.count(0)
    outline = {
        "steps": {
            **steps,
            "added_tokens": [],
            "post_processor": None,
            "model": {"type": "Unigram", "unk_id": 0, "vocab": [vocabulary[unknown_id]]},
        },
        "added": [vocabulary[unknown_id][0], *(each["content"] for each in steps["added_tokens"])],
        "unknown_id": unknown_id,
        "lowest_score": min(score for _, score in vocabulary),
        "longest": max(map(len, entries)),
        "before": sample.ids[:opening],
        "after": sample.ids[closing:],
    }
    (folder / _OUTLINE).write_text(json.dumps(outline), encoding="utf-8")


def _hashed(pieces: list[str]) -> NDArray[np.uint64]:
    return np.array([xxh3_64_intdigest(piece.encode()) for piece in pieces], dtype=np.uint64)
