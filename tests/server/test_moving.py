import pytest

import memvec
from tests.support import WordEmbedder, files_holding, texts

EVERY_STATUS = ["current", "replaced", "scheduled", "withdrawn"]


def callers(store):
    return [
        store.as_user("ayse", ["billing"], org="acme"),
        store.as_user("berk", org="acme"),
        store.as_user("ayse", org="globex"),
    ]


def fill(store):
    ayse, berk, namesake = callers(store)
    for at, price in [("2025-01-01", 29), ("2026-01-01", 35), ("2027-06-01", 39)]:
        ayse.remember(f"Pro costs {price}", key="pro", scope="team:billing", at=at, name="Pro")
    shared = ayse.remember("Pro is for teams", readers=["user:berk"], links=["Pro"])
    ayse.keep_both(shared.id, ayse.remember("Pro is for anyone", expires_at="2028-01-01").id)
    ayse.withdraw(ayse.remember("Pro is in beta").id)
    ayse.forget(ayse.remember("Pro and zebrafish").id)
    ayse.remember("Pro came up", layer="session", thread="chat")
    ayse.set_bookmarks("sync", {"a": {"n": 1}})
    berk.remember_many({"text": f"Pro ticket {number}"} for number in range(600))
    namesake.remember("Pro is another product here")


def everything(store):
    def seen_by(me):
        memories = list(me.scan(status=EVERY_STATUS, layers=["persistent", "session"]))
        links = [me.links(each.id) for each in memories[-3:]]
        return (
            memories,
            links,
            me.recall("Pro costs", 10),
            me.audit(limit=999),
            me.bookmarks("sync"),
        )

    return [*map(seen_by, callers(store)), store.tokens.list()]


def test_a_store_moves_whole_and_back_without_embedding(
    store, open_store, postgres, embedder, tmp_path
):
    fill(store)
    token = store.tokens.create("ayse", org="acme").token
    embedded = len(embedder.documents)
    url = postgres.new_store()

    rows = store.copy_to(url)
    moved = open_store(url)
    moved.backup(tmp_path / "back")
    back = open_store(tmp_path / "back")

    assert everything(moved) == everything(store) == everything(back)
    assert len(embedder.documents) == embedded
    assert rows["contents"] == rows["chunks"] == 608
    assert moved.tokens.check(token)
    assert files_holding(back.path, b"zebrafish") == []
    with pytest.raises(memvec.InvalidInput, match="test/words"):
        open_store(url, embedder=WordEmbedder("another"))
    for copy in (moved, back):
        ayse = callers(copy)[0]
        ayse.remember("Pro costs 36", key="pro", scope="team:billing", at="2026-01-01")
        assert texts(ayse.list(key="pro")) == ["Pro costs 36"]


def test_a_move_that_fails_leaves_nothing_and_can_be_run_again(store, me, open_store, postgres):
    me.remember("Pro costs 35")
    url = postgres.new_store()

    def interrupt(done, total):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.copy_to(url, progress=interrupt)
    moved = callers(open_store(url))[0]
    assert moved.list() == []

    store.copy_to(url)
    assert texts(moved.recall("Pro")) == ["Pro costs 35"]


def test_a_store_in_use_is_never_written_over(store, me, open_store, postgres):
    me.remember("the newcomer")
    url = postgres.new_store()
    resident = callers(open_store(url))[0]
    resident.remember("the resident")

    for destination in (url, store.path):
        with pytest.raises(memvec.InvalidInput, match="already holds"):
            store.copy_to(destination)

    assert texts(resident.list()) == ["the resident"]
    assert texts(me.list()) == ["the newcomer"]
