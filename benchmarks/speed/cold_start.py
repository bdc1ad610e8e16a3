"""`memvec recall` from a new process, with the model already on disk."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from memvec.ingest import ingest

import memvec

from .measure import Timing, apart, report

_QUERY = "can a customer get their money back?"
_PEER = f"""
from sentence_transformers import SentenceTransformer
SentenceTransformer({memvec.DEFAULT_MODEL!r}, local_files_only=True).encode([{_QUERY!r}])
"""


def _cold(*arguments: str) -> Timing:
    durations, peak = [], 0
    for _ in range(7):
        start = time.perf_counter()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([sys.executable, *arguments], **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        durations.append(time.perf_counter() - start)
        if status:
            raise RuntimeError(f"{arguments} failed")
        peak = max(peak, usage.ru_maxrss)
    return Timing.of(durations, peak / (1024**2 if sys.platform == "darwin" else 1024))


def _load_notes(folder: str) -> None:
    with memvec.open(folder) as store:
        ingest(store.as_user("u"), Path(__file__).parents[2] / "examples" / "notes")


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        apart(_load_notes, folder)
        ours = _cold("-m", "memvec", "recall", _QUERY, "--store", folder, "--user", "u")
    report("memvec recall from a cold process", ours)
    report("  import sentence-transformers, load, encode once", _cold("-c", _PEER), ours)
