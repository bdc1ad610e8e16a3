"""Two `memvec serve` processes on one PostgreSQL and one Chroma."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import pytest

import memvec
from tests.server.parts import Chroma, Replica, wait_until
from tests.support import WordEmbedder, texts


@pytest.fixture(scope="module")
def fleet(postgres, tmp_path_factory):
    folder, url = tmp_path_factory.mktemp("fleet"), postgres.new_store()
    running = [chroma := Chroma(folder)]
    try:
        options = ["--chroma-url", chroma.url, "--ann-threshold", "20", "--rate-limit", "1000000"]
        running += [Replica(url, folder / f"{name}.log", *options) for name in "ab"]
        with memvec.open(url, embedder=WordEmbedder()) as store:
            yield SimpleNamespace(store=store, chroma=chroma, replicas=running[1:])
    finally:
        for each in running:
            each.kill()


def connect_to_both(fleet, opened, token):
    return [opened.enter_context(memvec.connect(each.url, token=token)) for each in fleet.replicas]


def test_a_change_through_one_shows_in_the_others_next_answer(fleet, opened):
    token = fleet.store.tokens.create("ayse", ["billing"], org="changes")
    one, other = connect_to_both(fleet, opened, token.token)
    mate = fleet.store.tokens.create("berk", ["billing"], org="changes")
    _, berk = connect_to_both(fleet, opened, mate.token)
    one.remember_many({"text": f"filler {n}", "scope": "team:billing"} for n in range(30))

    for price in range(10):
        memory = one.remember(f"Pro costs {price}", scope="team:billing", key="pro")
        assert other.recall("Pro costs")[0].memory == memory
        one, other = other, one
    assert berk.recall("Pro costs")[0].memory == memory
    assert berk.index_health()[0].indexed == 40

    one.update(memory.id, readers=[])
    assert memory.text not in texts(berk.recall("Pro costs"))
    one.forget(memory.id)
    assert memory.text not in texts(other.recall("Pro costs"))
    fleet.store.tokens.revoke(token.id)
    for each in (one, other):
        with pytest.raises(memvec.PermissionDenied, match="revoked"):
            each.recall("Pro costs")


def test_killing_either_replica_or_chroma_under_load_loses_no_write(fleet, opened):
    callers = connect_to_both(fleet, opened, fleet.store.tokens.create("ayse", org="load").token)
    acknowledged, failures, done = {}, [], threading.Event()

    def work(worker):
        for number in itertools.takewhile(lambda _: not done.wait(0.05), itertools.count()):
            text, me = f"fact w{worker}n{number}", callers[number % 2]
            try:
                acknowledged[me.remember(text).id] = text
                assert me.recall(text)[0].text == text
            except memvec.StoreError as error:
                failures.append(error)

    def let_some_through():
        goal = len(acknowledged) + 15
        wait_until(lambda: len(acknowledged) >= goal or any(w.done() for w in workers), "it writes")

    with ThreadPoolExecutor(4) as pool:
        workers = [pool.submit(work, worker) for worker in range(4)]
        try:
            for victim in (*fleet.replicas, fleet.chroma):
                let_some_through()
                failed_before = len(failures)
                victim.kill()
                let_some_through()
                assert (len(failures) > failed_before) == (victim is not fleet.chroma)
                victim.start()
            let_some_through()
        finally:
            done.set()
    for worker in workers:
        worker.result()

    def caught_up():
        (health,) = callers[0].recall("fact") and callers[0].index_health()
        return health.indexed == health.chunks

    wait_until(caught_up, "Chroma has caught up")
    for me in callers:
        assert acknowledged.items() <= {each.id: each.text for each in me.scan()}.items()
        for text in list(acknowledged.values())[::10]:
            assert me.recall(text)[0].text == text


def test_the_log_holds_no_text_token_or_password(fleet, postgres):
    new, replica = fleet.store.tokens.create("ayse", org="logs"), fleet.replicas[0]
    call = {"name": "remember", "arguments": {"text": "zebrafish", "kind": "zebrafish"}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    headers = {"Authorization": f"Bearer {new.token}", "Accept": "application/json"}
    with httpx.Client(base_url=replica.url, headers=headers) as http:
        http.post("/v1/memories", json={"text": "zebrafish"})
        http.post("/v1/memories", json={"text": "zebrafish", "at": "zebrafish"})
        http.post("/v1/recall", json={"query": "zebrafish"})
        http.get(f"/v1/memories/zebrafish?token={new.token}")
        http.get(f"/zebrafish/{new.token}")
        for sent in (message, message | {"method": "zebrafish"}, message | {"params": "zebrafish"}):
            http.post("/mcp", json=sent)

    assert replica.stop() == 0
    log = replica.log.read_text()
    replica.start()

    assert f"token={new.id}" in log
    assert "GET /v1/memories/{id} 404" in log
    for private in ("zebrafish", new.token, postgres.PASSWORD):
        assert private not in log
