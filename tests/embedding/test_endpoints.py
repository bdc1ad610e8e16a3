"""Models behind an OpenAI-compatible server."""

import asyncio
import json
import logging
import os
import socket
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

import mcp
import numpy as np
import pytest
from typer.testing import CliRunner

import memvec
from memvec import InvalidInput, ModelError, chat_function, embedder_for
from memvec.cli.main import build_app
from memvec.embedding import endpoints
from memvec.index.model_choice import choose_embedder
from memvec.ledger.chunks import ModelRecord
from tests.embedding.fake_endpoint import STALL, running, vector_of
from tests.support import WordEmbedder, files_holding, texts

KEY = "key-of-the-endpoint"
LLM_KEY = "key-of-the-llm"
OPENAI_KEY = "key-for-openai"
PRIVATE = "Ayşe's private note"


@pytest.fixture
def fake(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)
    with running() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)
        monkeypatch.setenv("MEMVEC_API_KEY", KEY)
        monkeypatch.setenv("MEMVEC_LLM_API_KEY", LLM_KEY)
        yield server


def test_chat_sends_two_messages_at_temperature_zero(fake):
    chat = chat_function(f"{fake.url}#team/small:1b")
    assert fake.requests == []
    assert chat("Shout.", "çay") == "ÇAY"
    [request] = fake.requests
    assert request.body == {
        "model": "team/small:1b",
        "messages": [{"role": "system", "content": "Shout."}, {"role": "user", "content": "çay"}],
        "temperature": 0,
    }


def test_each_form_gets_its_own_key_only(fake, monkeypatch):
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "admin-for-openai")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-for-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: gateway-for-openai")
    chat_function("openai:small")("", "hi")
    chat_function(f"{fake.url}#small")("", "hi")
    monkeypatch.delenv("MEMVEC_LLM_API_KEY")
    chat_function(f"{fake.url}#small")("", "hi")
    openai, other, keyless = (request.headers for request in fake.requests)
    assert openai["authorization"] == f"Bearer {OPENAI_KEY}"
    assert openai["openai-organization"] == "org-for-openai"
    assert KEY not in str(openai)
    assert other["authorization"] == f"Bearer {LLM_KEY}"
    assert "authorization" not in keyless
    assert "for-openai" not in str([other, keyless])


@pytest.mark.parametrize(
    "spec",
    [
        "",
        None,
        "small",
        "openai:",
        "openai:two words",
        "openai:http://me:hunter2@127.0.0.1/v1",
        "http://127.0.0.1/v1",
        "http://127.0.0.1/v1#",
        "http://127.0.0.1/v1#a\nb",
        "http:///v1#small",
        "http://127.0.0.1:port/v1#small",
        "http://[::1/v1#small",
        "ftp://127.0.0.1/v1#small",
        "127.0.0.1:11434/v1#small",
        "http://me:hunter2@127.0.0.1/v1#small",
        "http://me:12#hunter2@127.0.0.1/v1#small",
        "http://hunter2@127.0.0.1/v1#small",
        "http://127.0.0.1/v1?key=hunter2#small",
    ],
)
def test_a_bad_spec_is_refused_and_not_quoted(fake, spec):
    with pytest.raises(InvalidInput, match="endpoint") as raised:
        chat_function(spec)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("variable", "value", "error"),
    [
        ("OPENAI_API_KEY", "", ModelError),
        ("OPENAI_API_KEY", "hunter2\nmore", ModelError),
        ("OPENAI_API_KEY", "hunter2ş", ModelError),
        ("MEMVEC_MODEL_TIMEOUT", "soon", InvalidInput),
        ("MEMVEC_MODEL_TIMEOUT", "0", InvalidInput),
        ("MEMVEC_MODEL_TIMEOUT", "inf", InvalidInput),
    ],
)
def test_a_bad_variable_is_named_at_once(fake, monkeypatch, variable, value, error):
    monkeypatch.setenv(variable, value)
    with pytest.raises(error, match=variable) as raised:
        chat_function("openai:small")
    assert "hunter2" not in str(raised.value)


ECHO = {"error": {"message": f"{KEY} may not send\n{PRIVATE}"}}


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ([(401, ECHO)], "HTTP 401; check MEMVEC_LLM_API_KEY"),
        ([(404, ECHO)], "HTTP 404; check the model's name"),
        ([(400, ECHO)], "HTTP 400"),
        ([(429, ECHO)] * 3, "HTTP 429"),
        ([(500, ECHO)] * 3, "HTTP 500"),
        ([(307, ECHO, {"location": "/elsewhere"})], "redirects are not followed"),
        ([(200, ECHO)], "no usable answer"),
        ([(200, b"<html>\xff")], "no usable answer"),
        ([(200, {"choices": []})], "no usable answer"),
        ([(200, {"choices": [{"message": {"content": None}}]})], "no usable answer"),
    ],
)
def test_a_failure_is_one_line_without_the_key_or_the_text(fake, caplog, script, said):
    fake.script += script
    chat = chat_function(f"{fake.url}#small")
    with caplog.at_level(logging.DEBUG), pytest.raises(ModelError, match=said) as raised:
        chat("Shout.", PRIVATE)
    assert len(fake.requests) == len(script)
    assert "\n" not in str(raised.value)
    assert raised.value.__context__ is None
    shown = "".join(traceback.format_exception(raised.value)) + caplog.text
    assert KEY not in shown
    assert "private note" not in shown
    assert chat("Shout.", "again") == "AGAIN"


def test_a_passing_failure_is_retried(fake):
    fake.script += [(429, {}), (503, {})]
    assert chat_function(f"{fake.url}#small")("", "hi") == "HI"
    assert len(fake.requests) == 3


@pytest.mark.slow
def test_a_silent_server_times_out(fake, monkeypatch):
    monkeypatch.setenv("MEMVEC_MODEL_TIMEOUT", "0.2")
    fake.script += [STALL] * 3
    with pytest.raises(ModelError, match=r"did not answer in 0\.2 s"):
        chat_function(f"{fake.url}#small")("", "hi")


@pytest.mark.slow
def test_a_server_that_is_down_is_named(fake):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(ModelError, match=f"'small' at {place} cannot be reached"):
            chat_function(f"http://{place}/v1#small")("", "hi")


def test_a_missing_client_names_the_extra(fake, monkeypatch):
    monkeypatch.setattr(endpoints, "find_spec", lambda _: None)
    with pytest.raises(ModelError, match="install the openai extra"):
        embedder_for(f"{fake.url}#words")


def test_texts_go_in_batches_and_come_back_in_order(fake):
    sent = [f"note {number}" for number in range(70)]
    rows = embedder_for(f"{fake.url}#words").embed_documents(sent)
    np.testing.assert_allclose(rows, [vector_of(text) for text in sent], rtol=1e-6)
    assert [len(request.body["input"]) for request in fake.requests] == [32, 32, 6]
    assert fake.requests[0].body["encoding_format"] == "float"
    assert len({request.port for request in fake.requests}) == 1


@pytest.mark.parametrize(
    ("text", "count"),
    [("A passage of plain prose. " * 28, 1), ("a.b," * 180, 2), ("uzun bir sözcük " * 400, 8)],
    ids=["prose", "dense", "long"],
)
def test_what_may_not_fit_the_window_is_averaged_from_pieces(fake, text, count):
    vector = embedder_for(f"{fake.url}#words").embed_query(text)
    pieces = fake.requests.pop().body["input"]
    assert (len(pieces), "".join(pieces)) == (count, text)
    np.testing.assert_allclose(vector, np.mean([*map(vector_of, pieces)], axis=0), rtol=1e-5)


@pytest.mark.parametrize(
    "rows",
    [
        [(0, [1, 2])],
        [(0, [1, 2]), (0, [1, 2])],
        [(0, [1, 2]), (1, [1])],
        [(0, [1, 2]), (1, [0, 0])],
        [(0, []), (1, [])],
        [(0, [1, 2]), (1, [1, None])],
        [(0, [1, 2]), (1, [1, float("nan")])],
        [(0, [1, 2]), (1, [1, 1e300])],
        [(0, "AACAPw=="), (1, "AACAPw==")],
    ],
)
def test_bad_vectors_are_the_models_failure(fake, rows):
    fake.script.append((200, {"data": [{"index": i, "embedding": row} for i, row in rows]}))
    with pytest.raises(ModelError, match="'words' at"):
        embedder_for(f"{fake.url}#words").embed_documents(["a", "b"])


def test_threads_share_an_embedder(fake):
    sent = [f"note {number}" for number in range(24)]
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(embedder_for(f"{fake.url}#words").embed_query, sent))
    np.testing.assert_allclose(rows, [vector_of(text) for text in sent], rtol=1e-6)


FORK = """
import os, sys, memvec
embedder = memvec.embedder_for(sys.argv[1])
embedder.embed_query("parent")
if os.fork() == 0:
    embedder.embed_query("child")
    sys.exit()
os.wait()
embedder.embed_query("parent")
"""


@pytest.mark.slow
def test_a_forked_child_has_a_connection_of_its_own(fake):
    subprocess.run([sys.executable, "-c", FORK, f"{fake.url}#words"], check=True)
    before, child, after = (request.port for request in fake.requests)
    assert before == after != child


@pytest.fixture
def filled(fake, tmp_path):
    with memvec.open(tmp_path / "filled", model=f"{fake.url}#words") as store:
        assert fake.requests == []
        store.as_user("ayse").remember("Pro costs 35 a month")
        store.as_user("ayse").remember("The office is in Izmir")
    fake.requests.clear()
    return tmp_path / "filled"


def test_a_store_holds_no_address_and_no_key(fake, filled):
    assert files_holding(filled, b"endpoint:words")
    assert files_holding(filled, b"127.0.0.1") == files_holding(filled, KEY.encode()) == []
    with memvec.open(filled, model="openai:words") as store:
        assert texts(store.as_user("ayse").recall("office", k=1)) == ["The office is in Izmir"]
    for other in (f"{fake.url}#other", "words"):
        with pytest.raises(InvalidInput, match="embedded with 'endpoint:words'"):
            memvec.open(filled, model=other)


def test_without_the_option_nothing_is_contacted(fake, filled):
    with memvec.open(filled) as store:
        me = store.as_user("ayse")
        for call in (me.recall, me.remember):
            with pytest.raises(InvalidInput, match=r"--model .*URL#words"):
                call("price")
        with pytest.raises(InvalidInput, match="URL#words"):
            store.reindex()
        me.forget(next(each.id for each in me.list() if "Pro" in each.text))
        assert texts(me.list()) == ["The office is in Izmir"]
    assert fake.requests == []


@pytest.mark.parametrize("custom", [True, False])
def test_a_recorded_address_is_never_an_endpoint(fake, custom):
    for name in (f"{fake.url}#words", "openai:words"):
        chosen = choose_embedder(None, None, ModelRecord(name=name, dimension=64, custom=custom))
        assert not isinstance(chosen, endpoints.EndpointEmbedder)


@pytest.mark.parametrize(
    "model", ["endpoint:words", "127.0.0.1:1/v1#words", "http://127.0.0.1:1/v1", "OpenAI:"]
)
def test_half_a_spec_is_not_taken_for_a_hub_name(tmp_path, model):
    with pytest.raises(InvalidInput, match="URL#MODEL"):
        memvec.open(tmp_path / "store", model=model)


def test_a_folder_with_a_hash_in_its_name_is_a_local_model(tmp_path):
    (tmp_path / "c#").mkdir()
    assert isinstance(embedder_for(str(tmp_path / "c#")), memvec.LocalEmbedder)


def test_an_outage_changes_nothing(fake, filled):
    with memvec.open(filled, model=f"{fake.url}#words") as store:
        me = store.as_user("ayse")
        fake.script += [(503, {})] * 6
        with pytest.raises(ModelError):
            me.remember("The VPN is in Frankfurt")
        with pytest.raises(ModelError):
            store.reindex(model=f"{fake.url}#other")
        assert len(me.list()) == 2
        assert texts(me.recall("office", k=1)) == ["The office is in Izmir"]


def run(*arguments):
    result = CliRunner().invoke(build_app(), [*map(str, arguments), "--json"])
    assert result.exit_code == 0, (result.output, result.exception)
    return json.loads(result.stdout)


def test_the_command_line_moves_a_store_to_an_endpoint(fake, monkeypatch):
    with memvec.open(os.environ["MEMVEC_STORE"], embedder=WordEmbedder()) as store:
        store.as_user("ayse").remember("The office is in Izmir")
    monkeypatch.setenv("MEMVEC_USER", "ayse")
    assert run("reindex", "--model", "openai:words") == {"versions": 1, "model": "endpoint:words"}
    monkeypatch.setenv("MEMVEC_MODEL", f"{fake.url}#words")
    run("remember", "Pro costs 35 a month")
    assert run("recall", "office")[0]["text"] == "The office is in Izmir"


@pytest.mark.parametrize(
    ("model", "passed"),
    [("openai:words", ["OPENAI_API_KEY", "OPENAI_BASE_URL"]), ("{}#words", ["MEMVEC_API_KEY"])],
)
def test_setup_passes_the_key_on_by_name(fake, monkeypatch, tmp_path, model, passed):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    run("setup", "cursor", "--user", "ayse", "--model", model.format(fake.url))
    server = json.loads((tmp_path / ".cursor/mcp.json").read_text())["mcpServers"]["memvec"]
    assert model.format(fake.url) in server["args"]
    assert server["env"] == {name: f"${{env:{name}}}" for name in passed}


@pytest.mark.slow
def test_eval_measures_endpoints(fake, monkeypatch, tmp_path):
    monkeypatch.setenv("MEMVEC_CACHE", str(tmp_path / "cache"))
    models = ["--model", f"{fake.url}#words", "--also-model", "openai:other"]
    report = run("eval", *models, "--baseline", "none")
    assert report["model"] == "endpoint:words"
    assert list(report["runs"]) == ["memvec", "memvec + endpoint:other"]
    assert {request.body["model"] for request in fake.requests} == {"words", "other"}


@pytest.mark.slow
def test_mcp_embeds_at_an_endpoint(fake, filled):
    options = ["--store", str(filled), "--user", "ayse", "--model", f"{fake.url}#words"]
    server = mcp.StdioServerParameters(
        command=sys.executable, args=["-m", "memvec", "mcp", *options]
    )

    async def ask():
        async with mcp.Client(server, read_timeout_seconds=240) as session:
            return await session.call_tool("recall", {"query": "the office"})

    assert "Izmir" in asyncio.run(ask()).content[0].text
    assert ["the office"] in [request.body["input"] for request in fake.requests]


# Read now, since each test starts without the MEMVEC_ variables.
REAL = {name: os.environ.get(f"MEMVEC_TEST_{name}", "") for name in ("EMBEDDER", "LLM", "KEY")}


@pytest.fixture
def real(monkeypatch):
    for variable in "MEMVEC_API_KEY", "MEMVEC_LLM_API_KEY":
        monkeypatch.setenv(variable, REAL["KEY"])
    return REAL


@pytest.mark.model
@pytest.mark.skipif(not REAL["EMBEDDER"], reason="MEMVEC_TEST_EMBEDDER names no URL#MODEL")
def test_a_real_server_embeds(real, tmp_path):
    with memvec.open(tmp_path / "store", model=real["EMBEDDER"]) as store:
        me = store.as_user("ayse")
        for text in ("My puppy is called Rex", "Rain is due. " * 2000, "a.b," * 180):
            me.remember(text)
        for query in ("name of our dog", "name of our dog? " * 400):
            assert texts(me.recall(query, k=1)) == ["My puppy is called Rex"]


@pytest.mark.model
@pytest.mark.skipif(not REAL["LLM"], reason="MEMVEC_TEST_LLM names no URL#MODEL")
def test_a_real_server_chats(real):
    chat = chat_function(real["LLM"])
    assert "Paris" in chat("Answer in one short sentence.", "What is the capital of France?")
