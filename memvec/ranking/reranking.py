"""The optional second opinion of a cross-encoder, which reads the query and a passage together."""

import os
import threading
from functools import cache
from typing import Any

import numpy as np

from memvec.embedding.hub import announce_download, disable_telemetry, is_downloaded, unavailable
from memvec.index.keywords import Scores
from memvec.ranking.pool import Pool

MODEL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
DEPTH = 30
WEIGHT = 0.03

# The tokenizer has state. Each process has its own lock, since a fork may copy a held one.
_turns: dict[int, threading.Lock] = {}


def passages(pool: Pool, rows: list[int]) -> dict[int, str]:
    """What the model reads, by chunk."""
    contents = [each.statement for each in pool.view.versions(pool.rows, rows)]
    texts = [
        ": ".join(filter(None, [content.name, content.speaker, passage]))
        for content, passage in zip(contents, pool.view.passages(pool.rows, rows), strict=True)
    ]
    return dict(zip(pool.rows.columns.id[rows].tolist(), texts, strict=True))


def opinions(query: str, texts: dict[int, str]) -> dict[int, float]:
    """Raises `ModelError` if the model cannot be downloaded or loaded."""
    with _turns.setdefault(os.getpid(), threading.Lock()):
        pairs = [(query, text) for text in texts.values()]
        logits = _model().predict(pairs, batch_size=4, show_progress_bar=False)
    return dict(zip(texts, logits.tolist(), strict=True))


def part(pool: Pool, scores: dict[int, float]) -> Scores:
    """Rows that the model did not read get nothing, like the one that it thought least of."""
    least = min(scores.values())
    logits = np.array([scores.get(chunk, least) for chunk in pool.rows.columns.id.tolist()])
    gains: Scores = WEIGHT * (logits - least)
    return gains


@cache
def _model() -> Any:
    announce_download(MODEL)
    disable_telemetry()
    import torch
    from sentence_transformers import CrossEncoder

    try:
        return CrossEncoder(
            MODEL, activation_fn=torch.nn.Identity(), local_files_only=is_downloaded(MODEL)
        )
    except Exception as error:  # each kind of model and hub failure has its own type
        raise unavailable(MODEL, error) from error
