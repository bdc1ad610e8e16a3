"""Finding a model's files, and telling the user before anything is downloaded."""

import os
import sys

from memvec.embedding.model_cache import is_folder
from memvec.errors import ModelError


def disable_telemetry() -> None:
    """Opt out for onnxruntime and the hub client. Both read this once, when first imported."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def notify(message: str) -> None:
    """Tell the user about slow one-time work. Not a log record: library users must see it too."""
    if sys.stderr is not None:
        sys.stderr.write(f"memvec: {message}\n")
        sys.stderr.flush()


def is_downloaded(name: str) -> bool:
    """Say whether the model is a local folder or has files in the Hugging Face cache."""
    if is_folder(name):
        return True
    disable_telemetry()
    from huggingface_hub import try_to_load_from_cache

    cache = os.environ.get("SENTENCE_TRANSFORMERS_HOME")
    try:
        return any(
            isinstance(try_to_load_from_cache(repository, file, cache), str)
            for repository in _repositories(name)
            for file in ("modules.json", "config.json")
        )
    except ValueError:  # not a repository name
        return False


def announce_download(name: str) -> None:
    """Say what is about to be downloaded, if anything is.

    Raises `ModelError` after one request if the hub cannot supply the model, where the loader
    would import torch first and then retry each file.
    """
    if is_downloaded(name):
        return
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import RemoteEntryNotFoundError

    failure: Exception | None = None
    for repository in _repositories(name):
        try:
            url = hf_hub_url(repository, "config.json")
            get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        except RemoteEntryNotFoundError:
            pass  # the repository answered; not every kind of model has this file
        except Exception as error:  # noqa: BLE001 - the client's HTTP library varies by version
            failure = error
            continue
        notify(f"downloading the model {repository} to {constants.HF_HUB_CACHE} (first run only)")
        return
    raise unavailable(name, failure) from failure


def unavailable(name: str, cause: BaseException | None) -> ModelError:
    """Return the error for a model that could not be downloaded."""
    return ModelError(
        f"The model {name!r} is not on this machine and could not be downloaded "
        f"({summary(cause)}). Check its name and connect to the network once, "
        "or name a local folder that holds it."
    )


def summary(error: BaseException | None) -> str:
    """Return the first line of a library's error."""
    lines = str(error).strip().splitlines()
    return lines[0][:200].rstrip(".") if lines else type(error).__name__


def _repositories(name: str) -> list[str]:
    # sentence-transformers reads a bare name as one of its own models.
    return [name] if "/" in name else [f"sentence-transformers/{name}", name]
