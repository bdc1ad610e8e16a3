"""While some requests are held at a chosen point, the others are answered."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from memvec.ingest import import_jsonl

import memvec
from memvec.records import limits
from memvec.records.results import Memory
from memvec.server import turns
from tests.server.parts import served, wait_until
from tests.support import WordEmbedder, texts


class StallingEmbedder(WordEmbedder):
    """Holds every text that begins with "slow" until it is let go."""

    def __init__(self):
        super().__init__()
        self.held, self.go = [], threading.Event()

    def embed_query(self, text):
        if text.startswith("slow") and not self.go.is_set():
            self.held.append(text)
            self.go.wait()
        return super().embed_query(text)


@pytest.fixture
def embedder():
    return StallingEmbedder()


@pytest.fixture(params=["embedded", "postgres"])
def store(request, open_store, tmp_path):
    on_postgres = request.param == "postgres"
    return open_store(
        request.getfixturevalue("postgres").new_store() if on_postgres else tmp_path / "store"
    )


@pytest.fixture
def connect(store, url, opened):
    def connect(user, org="busy"):
        token = store.tokens.create(user, org=org).token
        return opened.enter_context(memvec.connect(url, token=token, timeout=60))

    return connect


@pytest.fixture
def background(connect, embedder):
    with ThreadPoolExecutor(100) as pool:
        yield pool.submit
        embedder.go.set()


def is_served(caller):
    caller.remember("Pro costs $35")
    return texts(caller.recall("Pro costs")) == ["Pro costs $35"]


def test_one_users_batches_hold_up_nobody_and_come_whole(connect, background, embedder):
    heavy = connect("heavy")
    batches = [[{"text": f"slow {n} {i} " + "x" * 100} for i in range(100)] for n in range(30)]
    sent = [background(heavy.remember_many, each) for each in batches]
    wait_until(lambda: embedder.held, "a batch is being embedded")

    assert is_served(connect("stranger", org="other"))
    assert is_served(connect("colleague"))
    assert is_served(heavy)
    assert (len(embedder.held), heavy.stats().memories) == (1, 1)

    embedder.go.set()
    assert [len(each.result()) for each in sent] == [100] * 30


def test_long_requests_leave_their_seats(connect, background, embedder, url):
    users = [connect(f"user{number}") for number in range(turns.SEATS + 4)]
    sent = [background(each.recall, "slow question") for each in users]
    wait_until(lambda: len(embedder.held) == len(users), "they all run")

    assert is_served(connect("stranger", org="other"))
    assert httpx.get(f"{url}/health").is_success
    assert not any(each.done() for each in sent)


def test_tools_wait_in_the_same_queues(store, connect, background, embedder, url):
    headers = {"Authorization": f"Bearer {store.tokens.create('agent', org='busy').token}"}
    search = {"name": "recall", "arguments": {"query": "slow question"}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": search}
    with httpx.Client(headers=headers | {"Accept": "application/json"}, timeout=60) as client:
        sent = [background(client.post, f"{url}/mcp", json=call) for _ in range(turns.THREADS + 1)]
        wait_until(lambda: len(embedder.held) >= turns.READS_PER_USER, "some of them run")

        assert is_served(connect("stranger", org="other"))
        assert len(embedder.held) == turns.READS_PER_USER

        embedder.go.set()
        assert not any(each.result().json()["result"]["isError"] for each in sent)


def test_a_body_is_checked_and_an_answer_encoded_off_the_event_loop(http, monkeypatch):
    from fastapi import routing

    on_the_loop = []

    def watch(name):
        step = getattr(routing, name)

        def watched(*arguments, **options):
            on_the_loop.append(asyncio._get_running_loop() is not None)
            return step(*arguments, **options)

        monkeypatch.setattr(routing, name, watched)

    watch("solve_dependencies"), watch("serialize_response")
    answer = http.post("/v1/batch/remember", json={"items": [{"text": "Pro costs $35"}]})

    assert Memory(**answer.json()[0]).text == "Pro costs $35"
    assert on_the_loop == [False, False]


def test_a_batch_past_the_servers_limit_is_refused_whole(store, token, me, tmp_path):
    prices = [{"text": f"Pro costs ${number}", "key": "pro"} for number in range(3)]
    other = store.as_user("berk")
    other.remember_many([*prices, {"text": "Refunds take a day"}])
    with served(store, batch_items=2) as url, memvec.connect(url, token=token) as remote:
        with pytest.raises(memvec.InvalidInput, match="up to 2 items"):
            remote.remember_many(prices)
        with pytest.raises(memvec.InvalidInput, match="up to 2 items"):
            remote.import_many(other.export())
        assert me.stats().memories == 0
        assert len(remote.remember_many(prices[:2])) == 2

        (tmp_path / "all.jsonl").write_bytes(b"".join(each.to_line() for each in other.export()))
        assert import_jsonl(remote, tmp_path / "all.jsonl").failed == []
        assert sorted(texts(me.every_version())) == sorted(texts(other.every_version()))


def test_calls_that_make_their_own_batches_keep_to_the_limit(store, token, me, monkeypatch):
    monkeypatch.setattr(limits, "SERVED_BATCH_ITEMS", 2)
    source = me.remember("Pro costs $35", tags=["old"])
    derived = {"tags": ["old"], "derived_from": {source.id: source.version}}
    me.remember_many({"text": f"note {number}", **derived} for number in range(30))
    with served(store, batch_items=2) as url, memvec.connect(url, token=token) as remote:
        assert remote.forget_where(tags=["old"]) == 31
        assert me.stats().memories == 0

        said = [f"turn {number}" for number in range(5)]
        for _ in range(2):
            remote.add_messages(said, thread="chat")
        assert texts(me.list(thread="chat", oldest_first=True)) == said


def test_only_a_folder_has_a_lower_limit_by_default(store, connect):
    missing = [f"{number:020x}" for number in range(2_001)]
    refusal = "--max-batch" if isinstance(store.path, Path) else "no memory"
    with pytest.raises(memvec.MemvecError, match=refusal):
        connect("ayse").forget_many(missing)
