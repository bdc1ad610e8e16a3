"""What PostgreSQL needs beyond the contract in tests/core."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

import memvec
from memvec.records.times import system_clock
from tests.server.parts import free_port
from tests.support import WordEmbedder, files_holding, texts


def together(*calls):
    start = threading.Barrier(len(calls))

    def run(call):
        start.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def test_processes_that_start_together_make_one_store_and_one_timeline(open_store, postgres):
    url = postgres.new_store()
    stores = together(*[lambda: open_store(url)] * 4)

    def write(number):
        me = stores[number % 4].as_user("ayse", org=f"org{number % 2}")
        return lambda: me.remember(f"price {number}", key="price")

    written = together(*map(write, range(8)))

    assert len({memory.id for memory in written}) == 2
    assert len(stores[0].as_user("ayse", org="org0").history(written[0].id)) == 4


def test_two_orgs_cannot_start_a_store_with_two_models(open_store, postgres):
    url = postgres.new_store()

    def first_write(name):
        me = open_store(url, embedder=WordEmbedder(name)).as_user("ayse", org=name)

        def write():
            try:
                return me.remember("hello").text
            except memvec.InvalidInput:
                return "refused"

        return write

    assert sorted(together(*map(first_write, "abc"))) == ["hello", "refused", "refused"]


def test_a_long_write_holds_up_no_other_org_and_no_read(open_store, postgres):
    store = open_store(postgres.new_store())
    busy, other = store.as_user("ayse", org="busy"), store.as_user("berk", org="other")
    busy.remember("hello")

    with store._engine.database.write("busy"):
        assert other.remember("goes through").status == "current"
        assert texts(busy.recall("hello")) == ["hello"]


def test_a_machine_whose_clock_is_behind_sees_a_fresh_write(open_store, postgres, monkeypatch):
    url = postgres.new_store()
    memory = open_store(url, clock=system_clock).as_user("ayse").remember("Pro costs $35")

    def slow_system_clock():
        return system_clock() - timedelta(hours=1)

    monkeypatch.setattr("memvec.store.system_clock", slow_system_clock)
    behind = open_store(url, clock=slow_system_clock).as_user("ayse")

    assert behind.list() == [memory]


def test_the_longest_names_fit_in_its_indexes(open_store, postgres):
    letters = random.Random(1)
    name = "".join(chr(letters.randrange(0x20000, 0x2A000)) for _ in range(1_000))
    store = open_store(postgres.new_store())
    me = store.as_user(name, org=name)

    memory = me.remember("nul \0 inside", key=name, source="a\0b", metadata={"\0": "\0"})
    for value in (1, 2):
        me.set_bookmarks(name, {name: {"\0": value}})

    assert me.get(memory.id) == memory
    assert me.bookmarks(name) == {name: {"\0": 2}}
    assert store.tokens.check(store.tokens.create(name, org=name, label=name).token).user == name


def test_no_error_or_description_shows_the_password(open_store, postgres):
    store = open_store(postgres.new_store())
    assert store.path.startswith("postgresql://memvec@127.0.0.1:")
    assert postgres.PASSWORD not in store.path

    closed = f"127.0.0.1:{free_port()}"
    for url, message in [
        (postgres.url.replace(postgres.PASSWORD, "hunter2"), "authentication failed"),
        (f"postgresql://memvec:hunter2@{closed}/memvec", "server is running"),
        (f"postgresql://memvec@{closed}/memvec?password=hunter2", "server is running"),
        (f"postgresql://memvec:a@hunter2@{closed}/memvec", "percent-encoded"),
        ("postgresql://memvec:hunter2/memvec", "percent-encoded"),
        (f"postgresql://memvec:hunter2@{closed}/memvec?schema=a;b", "schema"),
        (f"mysql://memvec:hunter2@{closed}/memvec", "folder"),
    ]:
        with pytest.raises(memvec.MemvecError, match=message) as raised:
            open_store(url)
        assert "hunter2" not in str(raised.value)


def test_it_keeps_to_its_own_schema(open_store, postgres):
    postgres.run("CREATE SCHEMA shop; CREATE TABLE shop.settings (theirs text)")

    with pytest.raises(memvec.StoreError, match="other tables"):
        open_store(f"{postgres.url}?schema=shop")
    with pytest.raises(memvec.StoreError, match="no store"):
        open_store(f"{postgres.url}?schema=mistyped", read_only=True)

    assert postgres.run("SELECT * FROM pg_namespace WHERE nspname = 'mistyped'") == []
    assert len(postgres.run("SELECT * FROM pg_tables WHERE schemaname = 'shop'")) == 1


def test_an_open_store_outlives_a_restart_of_the_server(open_store, postgres):
    me = open_store(postgres.new_store()).as_user("ayse")
    me.remember("before")

    postgres.stop()
    try:
        with pytest.raises(memvec.StoreError, match="server is running"):
            me.remember("lost, and said so")
    finally:
        postgres.start()

    me.remember("after")
    assert texts(me.list()) == ["after", "before"]


def test_commits_are_flushed_although_the_server_would_not(open_store, postgres):
    store = open_store(postgres.new_store() + "&options=-csynchronous_commit%3Doff")

    with store._engine.database.write("acme") as connection:
        assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"


def test_the_documented_recipe_clears_an_erasure_from_the_table_files(open_store, postgres):
    postgres.run("CREATE DATABASE erasure")
    url = postgres.url.removesuffix("postgres") + "erasure"
    me = open_store(url).as_user("ayse")
    doomed = me.remember_many({"text": "my zebrafish", "source": f"{n}"} for n in range(20))
    me.remember("something else")
    postgres.run("ANALYZE", url)
    postgres.run("CHECKPOINT")
    assert files_holding(postgres.data / "base", b"zebrafish")

    me.forget_many(memory.id for memory in doomed)
    postgres.run("VACUUM FULL memvec.contents, memvec.chunks", url)
    postgres.run("CHECKPOINT")

    assert files_holding(postgres.data / "base", b"zebrafish") == []
    assert files_holding(postgres.data / "pg_wal", b"zebrafish"), "the docs warn of the log"
