"""Which embedder a store runs with."""

from dataclasses import dataclass
from typing import NoReturn

from memvec.embedding.base import DEFAULT_MODEL, Embedder
from memvec.embedding.local import LocalEmbedder
from memvec.errors import InvalidInput
from memvec.ledger.chunks import ModelRecord


@dataclass(frozen=True)
class _Absent:
    """Stands in for the user's own embedder, so that the store can still be read and erased."""

    name: str

    def embed_documents(self, texts: list[str]) -> NoReturn:
        self.embed_query("")

    def embed_query(self, text: str) -> NoReturn:
        raise InvalidInput(
            f"the store was embedded with your own embedder {self.name!r}; pass it as embedder=, "
            "or convert the store with `memvec reindex --model NAME`"
        )


def choose_embedder(
    model: str | None, embedder: Embedder | None, recorded: ModelRecord | None
) -> Embedder:
    if embedder is not None:
        if model is not None:
            raise InvalidInput("give model or embedder, not both")
        if not isinstance(embedder, Embedder) or not isinstance(embedder.name, str):
            raise InvalidInput(
                "embedder: it needs a `name`, `embed_documents(texts)` and `embed_query(text)`"
            )
    elif model is not None:
        embedder = LocalEmbedder(model)
    elif recorded is None:
        embedder = LocalEmbedder(DEFAULT_MODEL)
    else:
        embedder = _Absent(recorded.name) if recorded.custom else LocalEmbedder(recorded.name)
    if recorded is not None:
        recorded.require(embedder.name)
    return embedder
