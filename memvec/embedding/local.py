"""The default embedder: any sentence-transformers model, run on this machine."""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from memvec.embedding import model_cache
from memvec.embedding.base import DEFAULT_MODEL, Vectors
from memvec.embedding.hub import announce_download, notify, summary
from memvec.embedding.model_cache import Manifest, ModelInputs
from memvec.embedding.once import Once
from memvec.embedding.torch_model import TorchModel, gpu_available
from memvec.errors import InvalidInput, ModelError


class _Model(Protocol):
    inputs: ModelInputs
    special_tokens: int

    def warm(self) -> None: ...

    def count_tokens(self, text: str) -> int: ...

    def encode(self, texts: list[str], *, query: bool) -> Vectors: ...


class LocalEmbedder:
    """A sentence-transformers model, by hub name or folder, loaded on first use.

    Safe to share between threads and, on the CPU, to inherit through `fork`. `device` (or
    `MEMVEC_DEVICE`) is a torch device; by default a GPU is used if there is one. A text longer than
    the model's window is embedded in pieces and averaged, never cut.
    """

    def __init__(self, name: str = DEFAULT_MODEL, *, device: str | None = None) -> None:
        if not isinstance(name, str) or not name.strip():
            raise InvalidInput(f"A model is named by a hub name or a folder, not {name!r}.")
        self.name = name
        self._model = Once(partial(_load, name, device or os.environ.get("MEMVEC_DEVICE")))

    def warm(self) -> None:
        """Load the model now, downloading and preparing it if need be. Raises `ModelError`."""
        self._model().warm()

    def embed_documents(self, texts: list[str]) -> Vectors:
        """Return a row for each text, using every core."""
        return self._embed(texts, query=False)

    def embed_query(self, text: str) -> Vectors:
        """Return the vector to search with."""
        return self._embed([text], query=True).reshape(-1)

    def count_tokens(self, text: str) -> int:
        """Return the tokens in `text` itself."""
        return self._model().count_tokens(text)

    def max_tokens(self) -> int:
        """Return the tokens of a document that fit beside its prompt and the special tokens."""
        return self._room(self._model().inputs.document_prompt)

    def _room(self, prompt: str) -> int:
        model = self._model()
        # One token is spare because a text's first word can tokenise differently after a prompt.
        prompt_tokens = model.count_tokens(prompt) + 1 if prompt else 0
        return model.inputs.window - model.special_tokens - prompt_tokens

    def _embed(self, texts: list[str], *, query: bool) -> Vectors:
        if not texts:
            return np.empty((0, 0), dtype=np.float32)
        model = self._model()
        room = self._room(model.inputs.query_prompt if query else model.inputs.document_prompt)
        pieces = [self._pieces(text, room) for text in texts]
        rows = model.encode([piece for group in pieces for piece in group], query=query)
        if len(rows) == len(texts):
            return rows
        groups = np.split(rows, np.cumsum([len(group) for group in pieces])[:-1])
        return np.stack([group.mean(axis=0) for group in groups])

    def _pieces(self, text: str, room: int) -> list[str]:
        if len(text) < 2 or self.count_tokens(text) <= room:
            return [text]
        middle = len(text) // 2
        space = text.rfind(" ", middle // 2 + 1, middle + 1)
        cut = space if space > 0 else middle
        return self._pieces(text[:cut], room) + self._pieces(text[cut:], room)


def _load(name: str, device: str | None) -> _Model:
    device = device or ("cuda" if gpu_available() else "cpu")
    if device != "cpu":
        announce_download(name)
        return TorchModel(name, device)
    entry = model_cache.entry_for(name)
    if manifest := model_cache.read_manifest(entry):
        try:
            return _open(name, entry, manifest)
        except ModelError:
            raise
        except Exception as error:  # noqa: BLE001 - tokenizers and onnxruntime raise no narrower
            notify(f"the prepared model in {entry} is damaged ({summary(error)})")
            shutil.rmtree(entry, ignore_errors=True)
    manifest = _prepare(name, entry)
    return _open(name, entry, manifest) if manifest else TorchModel(name, "cpu")


def _open(name: str, entry: Path, manifest: Manifest) -> _Model:
    if manifest.rejected:
        announce_download(name)
        return TorchModel(name, "cpu")
    from memvec.embedding.onnx_model import OnnxModel

    return OnnxModel(entry, manifest.inputs)


def _prepare(name: str, entry: Path) -> Manifest | None:
    """Fill the cache entry in another process. None means that this machine could not."""
    from memvec.embedding.export import MODEL_UNAVAILABLE

    announce_download(name)
    notify(f"preparing {name} for fast CPU use in {entry.parent} (first run only, about a minute)")
    try:
        export = subprocess.run(
            [sys.executable, "-P", "-m", "memvec.embedding.export", name, str(entry)],
            env=os.environ | _export_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            check=False,
        )
    except OSError as error:
        trouble = summary(error)
    else:
        trouble = export.stdout.strip().rpartition("\n")[2] or f"exit status {export.returncode}"
        if export.returncode == MODEL_UNAVAILABLE:
            raise ModelError(trouble)
    manifest = model_cache.read_manifest(entry)
    if manifest is None or manifest.rejected:
        reason = manifest.rejected if manifest else trouble
        notify(f"{name} runs on sentence-transformers, which is slower ({reason})")
    return manifest


def _export_environment() -> dict[str, str]:
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    return {
        "PYTHONPATH": os.pathsep.join(sys.path),  # the same packages, however they were found
        "PYTHONIOENCODING": "utf-8",
        "PYTHONWARNINGS": "ignore",
        "TRANSFORMERS_VERBOSITY": "error",
        "HF_HUB_VERBOSITY": "error",
        **({} if on_terminal else {"HF_HUB_DISABLE_PROGRESS_BARS": "1"}),
    }
