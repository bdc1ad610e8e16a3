"""Notices new weights under a local model's old name, by the vectors of a few fixed texts.

A hash of its files would also refuse the same weights in another format, or in int8.
"""

import base64
from weakref import WeakKeyDictionary

import numpy as np
from sqlalchemy import Connection

from memvec.embedding.base import Embedder, Vectors, document_vectors
from memvec.embedding.local import LocalEmbedder
from memvec.errors import InvalidInput
from memvec.ledger.database import damaged, read_setting, write_setting

# Stores hold the vectors of these, so they must never change.
_TEXTS = [
    "Who approves refunds?",
    "The staging database moved to port 6432 after ERR_4012 came back on 2026-03-02.",
    "Die Rechnung wird am Monatsende verschickt.",
]
_LEAST_COSINE = 0.95
"""Just under the agreement with the original that an int8 model must show on the same texts."""
_STORED = np.dtype("<f2")

_measured = WeakKeyDictionary[LocalEmbedder, Vectors]()
_matched = WeakKeyDictionary[LocalEmbedder, str]()


def _vectors(embedder: LocalEmbedder) -> Vectors:
    if embedder not in _measured:
        _measured[embedder] = document_vectors(embedder, _TEXTS)
    return _measured[embedder]


def record_fingerprint(connection: Connection, embedder: Embedder | None) -> None:
    """Call it wherever the store's model is recorded."""
    value = None
    if isinstance(embedder, LocalEmbedder):
        encoded = base64.b64encode(_vectors(embedder).astype(_STORED).tobytes()).decode()
        value = f"{encoded} {embedder.name}"
    write_setting(connection, "fingerprint", value)


def require_same_weights(connection: Connection, embedder: Embedder) -> None:
    require_fingerprint(read_setting(connection, "fingerprint"), embedder)


def require_fingerprint(recorded: str | None, embedder: Embedder) -> None:
    """Call it after embedding. It loads no model, and passes a store that has no fingerprint."""
    if not (recorded and isinstance(embedder, LocalEmbedder) and embedder.has_embedded):
        return
    encoded, _, name = recorded.partition(" ")
    if name != embedder.name or _matched.get(embedder) == encoded:
        return
    try:
        then = np.frombuffer(base64.b64decode(encoded), _STORED).reshape(len(_TEXTS), -1)
    except ValueError:
        raise damaged() from None
    now = _vectors(embedder)
    if then.shape != now.shape or np.vecdot(then, now).mean() < _LEAST_COSINE:
        raise InvalidInput(
            f"{name!r} no longer gives the vectors that the store was embedded with, so its "
            "weights have changed; restore the old ones, or convert the store with `memvec reindex`"
        )
    _matched[embedder] = encoded
