"""A store of each format opens whole. To add a dump: `python -m tests.embedded.test_formats`."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

import memvec
from memvec.index.encoding import Encoder
from memvec.ledger.migrations import STEPS
from tests.support import Clock, WordEmbedder, texts

DUMPS = Path(__file__).parent / "formats"
FORMATS = range(1, len(STEPS) + 1)
TURKISH = "İzmir şubesinin kirası ERR_4012 yüzünden gecikti; running totals in 東京"


def open_at(folder):
    return memvec.open(folder, embedder=WordEmbedder(dimension=8), clock=Clock())


def fill(store):
    me = store.as_user("ayse", ["billing"], org="acme")
    for text, at in [
        ("price 30", "2026-01-01"),
        ("price 35", "2026-06-01"),
        ("price 40", "2028-01-01"),
    ]:
        me.remember(text, scope="team:billing", key="price", at=at, name="Price", tags=["plans"])
    me.remember(TURKISH, readers=["user:berk"], links=["price"], metadata={"city": "İzmir"})
    me.remember("a turn", layer="session", thread="s", speaker="Ayşe", expires_at="2030-01-01")
    me.withdraw(me.remember("withdrawn", at="2026-01-01").id)
    me.forget(me.remember("forgotten").id)
    me.set_bookmarks("folder", {"note": {"digest": "ab"}})
    store.tokens.create("ayse", org="acme", label="laptop")


def schema_of(folder):
    with closing(sqlite3.connect(folder / "ledger.db")) as ledger:
        return {
            (name, pragma): ledger.execute(f"PRAGMA {pragma}({name})").fetchall()
            for (name,) in ledger.execute("SELECT name FROM sqlite_master").fetchall()
            for pragma in ("table_info", "index_info")
        }


@pytest.fixture(params=FORMATS)
def old_store(request, tmp_path):
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as ledger:
        ledger.executescript((DUMPS / f"{request.param}.sql").read_text(encoding="utf-8"))
        ledger.execute("PRAGMA journal_mode=WAL")
    with open_at(tmp_path) as store:
        yield store


def test_everything_is_still_there(old_store):
    me = old_store.as_user("ayse", ["billing"], org="acme")
    price = me.recall("price", tags=["plans"])[0].memory
    (lent,) = old_store.as_user("berk", org="acme").list(where={"city": "İzmir"})

    assert (price.text, lent.text) == ("price 35", TURKISH)
    assert texts(me.history(price.id)) == ["price 30", "price 35", "price 40"]
    assert me.links(price.id).backlinks == [lent]
    assert texts(me.recall("turn", session="s", layers=["session"])) == ["a turn"]
    assert texts(me.list(status=["withdrawn"])) == ["withdrawn"]
    assert me.audit()[0].action == "forget"
    assert me.bookmarks("folder") == {"note": {"digest": "ab"}}
    assert [token.label for token in old_store.tokens.list()] == ["laptop"]
    assert me.remember("price 36", scope="team:billing", key="price").id == price.id
    assert me.remember(TURKISH, readers=["user:berk"]) == lent


def test_migrating_gives_the_tables_of_a_new_store(old_store, tmp_path):
    open_at(tmp_path / "new").close()
    assert schema_of(tmp_path) == schema_of(tmp_path / "new")


def test_stored_terms_are_those_that_a_query_looks_for_today(old_store, tmp_path):
    (memory,) = old_store.as_user("berk", org="acme").list()
    ((chunk,),) = Encoder(old_store.embedder).encode([memory])
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as ledger:
        assert (chunk.terms,) in ledger.execute("SELECT terms FROM chunks").fetchall()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        with open_at(scratch) as new_store:
            fill(new_store)
        with closing(sqlite3.connect(Path(scratch) / "ledger.db")) as source:
            dump = "\n".join(source.iterdump()) + "\n"
    with (DUMPS / f"{len(STEPS)}.sql").open("x", encoding="utf-8") as file:
        file.write(dump)
