"""The optional second opinion of a cross-encoder, which reads the query and a passage together."""

import numpy as np

from memvec.embedding.once import Once
from memvec.embedding.runtime import load
from memvec.embedding.torch_model import TorchReranker
from memvec.index.keywords import Scores
from memvec.ranking.pool import Pool

MODEL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
DEPTH = 10
WEIGHT = 0.08
_AROUND_A_SENTENCE, _MOST_READ = 160, 800  # characters
_TELLING_SHARE = 0.2

_model = Once(lambda: load(TorchReranker, MODEL))


def passages(pool: Pool, scores: Scores) -> dict[int, str]:
    """What the model reads, by chunk: of a long passage, the part around its best sentence."""
    rows = np.argsort(-scores, kind="stable")[:DEPTH].tolist()
    view, texts = pool.view, []
    for version, text, (sentence, _, share, *_) in zip(
        view.versions(pool.rows, rows),
        view.passages(pool.rows, rows),
        pool.best_sentences(rows),
        strict=True,
    ):
        # With few keywords to point at a sentence, the answer may be anywhere.
        size = _AROUND_A_SENTENCE if share > _TELLING_SHARE else _MOST_READ
        size = max(size, min(len(sentence), _MOST_READ))
        start = max(min(text.find(sentence) + (len(sentence) - size) // 2, len(text) - size), 0)
        content = version.statement
        texts.append(
            ": ".join(filter(None, [content.name, content.speaker, text[start : start + size]]))
        )
    return dict(zip(pool.rows.columns.id[rows].tolist(), texts, strict=True))


def opinions(query: str, texts: dict[int, str]) -> dict[int, float]:
    """Raises `ModelError` if the model cannot be downloaded or loaded."""
    return dict(zip(texts, _model().score(query, list(texts.values())).tolist(), strict=True))


def logits(pool: Pool, opinions: dict[int, float]) -> Scores:
    """Each row's lead over the passage that the model thought least of, and 0 if it is unread."""
    least = min(opinions.values())
    return np.array([opinions.get(each, least) - least for each in pool.rows.columns.id.tolist()])
