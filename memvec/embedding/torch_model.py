"""The sentence-transformers path: for a GPU, and for a model whose export fails its check."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from memvec.embedding.base import Vectors
from memvec.embedding.hub import disable_telemetry, is_downloaded, summary
from memvec.embedding.model_cache import ModelInputs, is_folder
from memvec.errors import ModelError
from memvec.forks import ProcessLock, in_child
from memvec.records.batches import batches

_GPU_BATCH = 64
_WINDOW_IF_UNLIMITED = 512


def gpu_available() -> bool:
    """Say whether torch can use a CUDA or ROCm device. Without a driver, torch is not imported."""
    has_driver = shutil.which("nvidia-smi") or any(
        Path(device).exists() for device in ("/dev/nvidiactl", "/dev/kfd")
    )
    if not has_driver or version("torch").endswith("+cpu"):
        return False
    import torch

    return bool(torch.cuda.is_available())


class _Pipeline:
    """A sentence-transformers model in float32. Calls take turns: its tokenizer has state."""

    def __init__(self, class_name: str, name: str, device: str) -> None:
        self.pipeline = _load(class_name, name, device)
        self._batch_size = 1 if device == "cpu" else _GPU_BATCH
        self._lock, self._next = ProcessLock(), ProcessLock()
        in_child(self._use_one_thread)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Through a second lock, or the thread that has just let go would win again."""
        with self._next:
            self._lock.acquire()
        try:
            yield
        finally:
            self._lock.release()

    def _in_turns(self, texts: list[str], run: Callable[..., Any]) -> Vectors:
        """Others get the model between batches. A batch has texts of like length, to pad less."""
        order = sorted(range(len(texts)), key=lambda number: -len(texts[number]))
        rows: dict[int, Any] = {}
        for batch in batches(order, self._batch_size):
            with self._turn():
                found = run(
                    [texts[n] for n in batch], batch_size=len(batch), show_progress_bar=False
                )
            rows.update(zip(batch, found, strict=True))
        return np.array([rows[number] for number in range(len(texts))], dtype=np.float32)

    def _use_one_thread(self) -> None:
        """OpenMP's threads do not survive a fork."""
        import torch

        torch.set_num_threads(1)


class TorchModel(_Pipeline):
    """An embedding model."""

    def __init__(self, name: str, device: str) -> None:
        super().__init__("SentenceTransformer", name, device)
        prompts = self.pipeline.prompts
        window = self.pipeline.max_seq_length
        self.inputs = ModelInputs(
            window=int(window) if window and window < 2**31 else _WINDOW_IF_UNLIMITED,
            query_prompt=self._prompt(prompts.get("query")),
            document_prompt=self._prompt(*map(prompts.get, ("document", "passage", "corpus"))),
        )
        self.special_tokens = int(self.pipeline.tokenizer.num_special_tokens_to_add(False))

    def warm(self) -> None:
        """Everything is loaded already."""

    def count_tokens(self, text: str) -> int:
        tokenizer = self.pipeline.tokenizer
        # A transformers tokenizer warns of long input; a static model's has no such option.
        quiet = {"verbose": False} if callable(tokenizer) else {}
        with self._turn():
            return len(tokenizer.encode(text, add_special_tokens=False, **quiet))

    def encode(self, texts: list[str], *, query: bool) -> Vectors:
        encode = self.pipeline.encode_query if query else self.pipeline.encode_document
        prompt = self.inputs.query_prompt if query else self.inputs.document_prompt
        return self._in_turns(texts, partial(encode, prompt=prompt))

    def _prompt(self, *candidates: str | None) -> str:
        # The pipeline fills in empty prompts, which would hide a model's "passage" or default one.
        default = self.pipeline.prompts.get(self.pipeline.default_prompt_name)
        return next((prompt for prompt in (*candidates, default) if prompt), "")


class TorchReranker(_Pipeline):
    """A cross-encoder."""

    inputs = ModelInputs(_WINDOW_IF_UNLIMITED, "", "")

    def __init__(self, name: str, device: str) -> None:
        super().__init__("CrossEncoder", name, device)

    def score(self, query: str, texts: list[str]) -> Vectors:
        """Return a logit for each text."""
        import torch

        def predict(some: list[str], **options: Any) -> Any:
            pairs = [(query, text) for text in some]
            return self.pipeline.predict(pairs, activation_fn=torch.nn.Identity(), **options)

        return self._in_turns(texts, predict)


def _load(class_name: str, name: str, device: str) -> Any:
    disable_telemetry()
    import sentence_transformers
    import torch

    def load(*, offline: bool) -> Any:
        pipeline = getattr(sentence_transformers, class_name)(
            name, device=device, local_files_only=offline, model_kwargs={"dtype": torch.float32}
        )
        _require_vocabulary(pipeline.tokenizer)
        return pipeline

    try:
        if is_downloaded(name):
            try:
                with _no_progress_bars():
                    return load(offline=True)
            except Exception:  # an interrupted download is finished below
                if is_folder(name):
                    raise
        return load(offline=False)
    except Exception as error:  # each kind of model, device and hub failure has its own type
        raise ModelError(
            f"The model {name!r} could not be loaded on {device} ({summary(error)}). Check that "
            "it is a sentence-transformers model, downloaded in full, and that the device exists."
        ) from error


def _require_vocabulary(tokenizer: Any) -> None:
    """Without its files, transformers makes up a tokenizer to which every word is unknown."""
    special = getattr(tokenizer, "all_special_ids", None)
    if special and len(tokenizer) <= len(special):
        raise FileNotFoundError("its tokenizer's files are missing")


@contextmanager
def _no_progress_bars() -> Iterator[None]:
    from transformers.utils import logging

    settings: Any = logging  # its functions have no annotations
    were_on = settings.is_progress_bar_enabled()
    if were_on:
        settings.disable_progress_bar()
    try:
        yield
    finally:
        if were_on:
            settings.enable_progress_bar()
