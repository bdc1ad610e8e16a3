"""Where prepared models are kept. An entry is either whole or absent."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import platformdirs

GRAPH = "model.onnx"
WEIGHTS = "model.weights"
_MANIFEST = "manifest.json"
_FORMAT = 2  # raise it when the export changes, so that models are prepared again


@dataclass(frozen=True)
class ModelInputs:
    """How text is presented to a model."""

    window: int
    """The most tokens it reads, prompts and special tokens included."""
    query_prompt: str
    document_prompt: str


@dataclass(frozen=True)
class Manifest:
    """The outcome of preparing a model."""

    inputs: ModelInputs
    least_cosine: float | None = None
    """The export's worst agreement with sentence-transformers over the check's texts."""
    rejected: str | None = None
    """Why the model runs on sentence-transformers, or None if the export passed."""


def cache_folder() -> Path:
    """Return `MEMVEC_CACHE`, or else the platform's cache folder for memvec."""
    chosen = os.environ.get("MEMVEC_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("memvec")


def is_folder(name: str) -> bool:
    """Say whether a model's name is that of a local folder."""
    return os.path.isdir(name)  # noqa: PTH112 - Path.is_dir raises on a name that is too long


def model_key(name: str) -> str:
    """Return a file name for a model. A local folder gets a new one when its files change."""
    identity = [name, str(_FORMAT)]
    if is_folder(name):
        for file in sorted(Path(name).resolve().rglob("*")):
            if file.is_file():
                identity.append(f"{file} {file.stat().st_size} {file.stat().st_mtime_ns}")
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:12]
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', name)[-60:].strip('-')}-{digest}"


def entry_for(name: str) -> Path:
    """Return the folder that holds, or will hold, the prepared model."""
    return cache_folder().absolute() / "models" / model_key(name)


def read_manifest(entry: Path) -> Manifest | None:
    """Return the entry's manifest, or None if it or any of its files is missing or cut short."""
    try:
        saved = json.loads((entry / _MANIFEST).read_bytes())
        if any((entry / file).stat().st_size != size for file, size in saved["sizes"].items()):
            return None
        return Manifest(ModelInputs(**saved["inputs"]), saved["least_cosine"], saved["rejected"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def fill(entry: Path, build: Callable[[Path], Manifest]) -> None:
    """Create the entry from what `build` writes to a folder, unless another process already has.

    The lock dies with its process and the entry appears by one rename, so a kill at any point
    leaves at most a staging folder, which the next run clears.
    """
    from filelock import FileLock

    entry.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(entry.with_suffix(".lock")):
        if read_manifest(entry):
            return
        staging = entry.with_suffix(".partial")
        for leftover in (staging, entry):
            shutil.rmtree(leftover, ignore_errors=True)
        staging.mkdir()
        try:
            manifest = asdict(build(staging))
            manifest["sizes"] = {file.name: file.stat().st_size for file in staging.iterdir()}
            (staging / _MANIFEST).write_text(json.dumps(manifest, indent=2))
            for file in staging.iterdir():
                with file.open("rb+") as written:
                    os.fsync(written.fileno())
            staging.rename(entry)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
