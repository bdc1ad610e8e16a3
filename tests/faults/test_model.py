"""The model's export under `kill -9`, and the command line with no network."""

import json
import multiprocessing
import os
import random
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import memvec
from memvec.embedding import export, model_cache
from memvec.embedding.hub import disable_telemetry
from tests.faults.processes import PATIENCE, STRESS, kills, scaled
from tests.support import texts

pytestmark = pytest.mark.model

FACTS = ["the office moved", "refunds take a day"]


def save_small_model(folder):
    disable_telemetry()
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizer

    torch.set_num_threads(1)  # Its thread pool would not survive the forks below.
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *" ".join(FACTS).split()]
    BertTokenizer(dict(zip(words, range(len(words)), strict=True))).save_pretrained(folder)
    torch.manual_seed(1)
    shape = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(words), num_hidden_layers=1, **shape)
    BertModel(config).save_pretrained(folder)
    SentenceTransformer(str(folder), device="cpu").save(str(folder))


def holds(models, pattern):
    try:
        return any(models.glob(f"*/**/{pattern}"))
    except FileNotFoundError:  # The export removes its working folders as it goes.
        return False


def kill_exports(scratch, count):
    """Each export is a fork of this process, which has paid for importing torch."""
    model, rng = str(scratch / "model"), random.Random(0)
    save_small_model(Path(model))

    def exporting(cache):
        os.environ["MEMVEC_CACHE"] = str(scratch / cache)
        entry = model_cache.entry_for(model)
        process = multiprocessing.get_context("fork").Process(
            target=export.main, args=(model, entry)
        )
        process.start()
        return entry, process

    for kill in range(count):
        entry, process = exporting(f"cache-{kill}")
        # Each stage leaves a file of its own, so the kill can follow any of them.
        stage = ["float32.onnx", "tokenizer*", "int8.onnx", "model.onnx"][kill % 4]
        while not holds(entry.parent, stage):
            assert process.is_alive() or any(entry.glob(stage))
        time.sleep(rng.uniform(0, 0.005))
        process.kill()
        process.join()
        assert process.exitcode < 0
        assert not entry.exists() or model_cache.read_manifest(entry)

        exporting(f"cache-{kill}")[1].join()
        assert model_cache.read_manifest(entry).least_cosine > 0.96
        assert not entry.with_suffix(".partial").exists()
        with memvec.open(scratch / "store", model=model) as store:
            me = store.as_user("ayse")
            fact = me.remember(f"{FACTS[kill % 2]} {kill}").text
            assert fact in texts(me.recall(fact))


def test_a_killed_export_is_simply_done_again(spawn, tmp_path, landed):
    spawn().run(kill_exports, tmp_path, count := kills(1, 10))
    for _ in range(count):
        landed(in_a_call=True)


@pytest.fixture
def hub():
    """A port of our own, which refuses connections until a test listens on it."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield port


@pytest.fixture
def command(hub, folder):
    def run(*arguments, **variables):
        inherited = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        endpoint = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}", "NO_PROXY": "*"}
        return subprocess.run(
            [sys.executable, "-m", "memvec", *arguments, "--store", folder, "--json"],
            env=inherited | endpoint | {"MEMVEC_DEVICE": "cpu", "MEMVEC_USER": "ayse"} | variables,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )

    return run


def remember_facts(folder):
    with memvec.open(folder, embedder=memvec.LocalEmbedder(device="cpu")) as store:
        return [store.as_user("ayse").remember(fact).id for fact in FACTS]


@pytest.fixture
def ids(spawn, folder):
    return spawn().run(remember_facts, folder)


def assert_answers_without_asking(hub, command, **variables):
    hub.listen()
    recalled = command("recall", "Where is the office now?", **variables)
    assert json.loads(recalled.stdout)[0]["text"] == FACTS[0]
    hub.setblocking(False)
    with pytest.raises(BlockingIOError):
        hub.accept()


def test_a_prepared_model_never_asks_the_hub(ids, hub, command):
    assert_answers_without_asking(hub, command)


@pytest.mark.skipif(not STRESS, reason="exports the default model; set MEMVEC_STRESS=1")
def test_a_downloaded_model_is_prepared_without_the_hub(ids, hub, command, tmp_path):
    assert_answers_without_asking(hub, command, MEMVEC_CACHE=str(tmp_path / "cache"))


@pytest.mark.parametrize("offline", scaled(["0"], ["0", "1"]))
def test_with_no_model_a_write_fails_clearly_and_erasure_works(ids, command, tmp_path, offline):
    caches = ("MEMVEC_CACHE", "HF_HOME", "HF_HUB_CACHE", "SENTENCE_TRANSFORMERS_HOME")
    bare = dict.fromkeys(caches, str(tmp_path / "empty")) | {"HF_HUB_OFFLINE": offline}
    refused = command("remember", "a new fact", **bare)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "connect to the network once" in " ".join(refused.stderr.split())
    assert "Traceback" not in refused.stderr
    assert command("forget", ids[0], **bare).returncode == 0
    with memvec.open(tmp_path / "store") as store:
        assert texts(store.as_user("ayse").list()) == FACTS[1:]
