import multiprocessing
import os
import signal

import pytest

from memvec.embedding import model_cache
from memvec.embedding.model_cache import Manifest, ModelInputs

MANIFEST = Manifest(ModelInputs(8, "", ""), 0.99)


def build(folder):
    (folder / "weights").write_bytes(b"12345")
    with (folder.parent / "builds").open("a") as log:
        log.write("x")
    return MANIFEST


def die(folder):
    (folder / "half").write_bytes(b"1")
    os.kill(os.getpid(), signal.SIGKILL)


def in_processes(entry, *builders):
    context = multiprocessing.get_context("fork")
    processes = [context.Process(target=model_cache.fill, args=(entry, each)) for each in builders]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


@pytest.fixture
def entry(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMVEC_CACHE", str(tmp_path))
    return model_cache.entry_for("some/model-v1.5")


def test_first_runs_at_once_build_once(entry, tmp_path):
    assert in_processes(entry, *[build] * 4) == [0] * 4
    assert (tmp_path / "models" / "builds").read_text() == "x"
    assert model_cache.read_manifest(entry) == MANIFEST


def test_a_killed_build_leaves_no_entry_and_blocks_nobody(entry):
    assert in_processes(entry, die) == [-signal.SIGKILL]
    assert model_cache.read_manifest(entry) is None
    model_cache.fill(entry, build)
    assert {file.name for file in entry.iterdir()} == {"weights", "manifest.json"}


def test_a_file_cut_short_is_built_again(entry):
    model_cache.fill(entry, build)
    (entry / "weights").write_bytes(b"12")
    assert model_cache.read_manifest(entry) is None
    model_cache.fill(entry, build)
    assert (entry / "weights").read_bytes() == b"12345"


def test_a_retrained_local_model_gets_a_new_entry(tmp_path):
    (tmp_path / "weights").write_bytes(b"1")
    before = model_cache.model_key(str(tmp_path))
    (tmp_path / "weights").write_bytes(b"22")
    assert model_cache.model_key(str(tmp_path)) != before
