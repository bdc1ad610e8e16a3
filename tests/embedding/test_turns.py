"""A model on torch serves one call at a time, and a long one lets others in."""

import threading
from types import SimpleNamespace

from memvec.embedding import torch_model


def test_a_query_runs_between_the_texts_of_a_batch(monkeypatch):
    seen, asker = [], threading.Thread(target=lambda: model.encode(["query"], query=True))

    def encode(texts, **_):
        seen.extend(texts)
        if len(seen) == 1:
            asker.start()
            while model._next.acquire(blocking=False):  # Until the query waits.
                model._next.release()
        return [[len(text)] for text in texts]

    pipeline = SimpleNamespace(
        prompts={},
        default_prompt_name=None,
        max_seq_length=512,
        tokenizer=SimpleNamespace(num_special_tokens_to_add=lambda _: 2),
        encode_query=encode,
        encode_document=encode,
    )
    monkeypatch.setattr(torch_model, "_load", lambda *_: pipeline)
    model = torch_model.TorchModel("test/lengths", "cpu")

    rows = model.encode(["a", "ccc", "bb"], query=False)
    asker.join()

    assert seen == ["ccc", "query", "bb", "a"]
    assert rows.tolist() == [[1], [3], [2]]
