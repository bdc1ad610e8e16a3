"""A store and an export of each format, as the release with that format wrote them, open whole."""

import sqlite3
import struct
from contextlib import closing
from datetime import timedelta

import pytest
from memvec.ingest import import_jsonl
from sqlalchemy import inspect

import memvec
from memvec.index.encoding import Encoder
from memvec.ledger.chunks import load_chunks
from memvec.ledger.migrations import STEPS
from memvec.ledger.schema import metadata
from memvec.ledger.versions import load_timelines
from memvec.records.facets import token
from memvec.text.terms import LANGUAGE_TERMS
from tests.embedded.fill import DUMPS, TURKISH, open_at
from tests.support import files_holding, texts

pytestmark = pytest.mark.parametrize("number", range(1, len(STEPS) + 1))


@pytest.fixture(params=["sqlite", "postgres"])
def places(request, number, tmp_path):
    """Where the old store is, and where a new one can go."""
    if request.param == "sqlite":
        with closing(sqlite3.connect(tmp_path / "ledger.db")) as ledger:
            ledger.executescript((DUMPS / f"{number}.sql").read_text(encoding="utf-8"))
            ledger.execute("PRAGMA journal_mode=WAL")
        return tmp_path, tmp_path / "new"
    import psycopg

    server = request.getfixturevalue("postgres")
    with psycopg.connect(server.url) as connection:
        connection.execute("DROP SCHEMA IF EXISTS memvec CASCADE")
        connection.execute((DUMPS / f"{number}.postgres.sql").read_text(encoding="utf-8"))
    return server.url, server.new_store()


@pytest.fixture
def old_store(places, clock):
    with open_at(places[0], clock) as store:
        yield store


@pytest.fixture
def me(old_store):
    return old_store.as_user("ayse", ["billing"], org="acme")


def test_everything_is_still_there(old_store, me):
    price = me.recall("price", tags=["plans"])[0].memory
    (lent,) = old_store.as_user("berk", org="acme").list(where={"city": "İzmir"})

    assert (price.text, lent.text) == ("price 35", TURKISH)
    assert texts(me.history(price.id)) == ["price 30", "price 35", "price 40"]
    assert me.links(price.id).backlinks == [lent]
    assert texts(me.recall("turn", session="s", layers=["session"])) == ["a turn"]
    assert texts(me.list(status=["withdrawn"])) == ["cancelled", "withdrawn"]
    assert me.audit()[0].action == "forget"
    assert me.bookmarks("folder") == {"note": {"digest": "ab"}}
    assert [token.label for token in old_store.tokens.list()] == ["laptop"]
    assert sum(bool(each.kept_with) for each in me.export()) == 2
    assert me.remember("price 36", scope="team:billing", key="price").id == price.id
    assert me.remember(TURKISH, readers=["user:berk"]) == lent
    (superseded,) = (each for each in me.list(status=["replaced"]) if each.text == "desk 1")
    assert me.restore(superseded.id).status == "current"


def test_a_key_that_two_authors_wrote_has_one_value(old_store):
    sales = old_store.as_user("cem", ["sales"], org="acme")
    (quota,) = sales.list(key="quota")
    assert texts(sales.history(quota.id)) == ["quota 5", "quota 9"]


def check_withdrawal(me):
    gone = me.list(status=["withdrawn"])[0].id
    assert me.get(gone).text == me.restore(gone).text == "withdrawn"


def test_restoring_does_not_bring_a_cancelled_version_forward(me):
    check_withdrawal(me)


def check_sessions(me, clock):
    work = me.session("work")
    assert (work.expires_at, me.session("brief").ttl) == (
        clock() + timedelta(days=30),
        timedelta(days=2),
    )
    assert [(each.title, each.status) for each in work.tasks()] == [
        ("Build", "active"),
        ("Design", "done"),
    ]
    assert texts(work.turns()) == ["xylophone", "two", "three"]
    items = me.list(layers=["session"], thread="work")
    assert {name for each in items for name in each.metadata} == {"role"}
    assert [each.expires_at for each in items if each.expires_at] == [clock() + timedelta(days=10)]

    clock.advance(days=20)
    assert work.resume().notes == [] and me.session("brief").tasks() == []
    clock.advance(days=20)
    assert len(work.turns()) == 3
    clock.advance(days=20)
    state = work.resume()
    assert (state.stopped_at.note, texts(state.corrections)) == ("half", ["Amounts are in kuruş"])
    assert state.closed_tasks == state.last_steps == []


def test_sessions_go_on(me, clock):
    check_sessions(me, clock)


def test_a_summary_still_goes_with_its_turns(old_store, me):
    work = me.session("work")
    assert "XYLOPHONE" in work.context("q", budget=5000, window=1, summarise=lambda _: "new").text
    me.forget(work.turns()[0].id)
    assert not any("xylophone" in each.text.lower() for each in me.every_version())
    if not isinstance(old_store.path, str):
        assert files_holding(old_store.path, b"XYLOPHONE") == []


@pytest.mark.parametrize("places", ["sqlite"], indirect=True)
def test_an_erasure_leaves_an_old_row_its_size(old_store, me):
    """Or SQLite might move the rows beside it, and leave copies that nothing erases."""

    def size():
        with closing(sqlite3.connect(old_store.path / "ledger.db")) as ledger:
            if ("ENABLE_DBSTAT_VTAB",) not in ledger.execute("PRAGMA compile_options"):
                pytest.skip("this SQLite does not tell the sizes of rows")
            query = "SELECT sum(payload) FROM dbstat WHERE name = 'chunks'"
            return ledger.execute(query).fetchone()

    before = size()
    me.forget(me.list(key="price")[0].id)
    assert size() == before


def test_it_opens_read_only_and_can_be_backed_up(places, tmp_path_factory):
    backup = tmp_path_factory.mktemp("backup")
    with open_at(places[0], read_only=True) as store:
        store.backup(backup)
        with pytest.raises(memvec.StoreError, match="read_only"):
            store.as_user("ayse").remember("more")
    with open_at(backup) as store:
        assert texts(store.as_user("berk", org="acme").list()) == [TURKISH]


def tables_of(store):
    with store._engine.database.read() as connection:
        catalog = inspect(connection)
        return {
            table: (
                [repr(each) for each in catalog.get_columns(table)],
                sorted((each["name"], each["column_names"]) for each in catalog.get_indexes(table)),
            )
            for table in catalog.get_table_names()
        }


def test_migrating_gives_the_tables_of_a_new_store(old_store, places):
    with open_at(places[1]) as new_store:
        assert tables_of(old_store) == tables_of(new_store) != {}


def test_stored_terms_are_those_that_a_query_looks_for_today(old_store):
    (memory,) = old_store.as_user("berk", org="acme").list()
    ((chunk,),) = Encoder(old_store.embedder).encode([memory])
    with old_store._engine.database.read() as connection:
        (version,) = load_timelines(connection, [memory.id])[memory.id].versions
        (stored,) = load_chunks(connection, [version.id])[version.id]
    # A chunk may lack the term for its language, which no query looks for.
    language = struct.pack("<q", token(LANGUAGE_TERMS["tr"]))
    assert chunk.terms.removesuffix(language) == stored.terms.removesuffix(language)


def test_an_export_imports_whole(number, tmp_path, clock):
    with open_at(tmp_path, clock) as store:
        me = store.as_user("ayse", ["billing"], org="acme")
        report = import_jsonl(me, DUMPS / f"{number}.jsonl")
        assert report.ok and report.memories == len({each.id for each in me.every_version()})
        assert {
            (each.text, each.status) for each in me.every_version() if each.layer != "session"
        } == {
            *((text, "current") for text in ("price 35", TURKISH, "desk 2", "desk 3", "quota 9")),
            *((text, "replaced") for text in ("price 30", "desk 1")),
            ("price 40", "scheduled"),
            *((text, "withdrawn") for text in ("withdrawn", "cancelled")),
        }
        check_withdrawal(me)
        check_sessions(me, clock)


@pytest.mark.parametrize("places", ["postgres"], indirect=True)
def test_every_table_can_be_replicated(places, old_store, me, clock, postgres):
    """PostgreSQL refuses to change a published row that it cannot identify."""
    open_at(places[1], clock).close()
    identified = postgres.run(f"""
        SELECT relname, relreplident = 'f' OR EXISTS (
            SELECT FROM pg_index WHERE indrelid = pg_class.oid AND indisprimary)
        FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE relkind = 'r' AND nspname IN ('memvec', '{places[1].rpartition("=")[2]}')""")
    assert sorted(identified) == sorted([(name, True) for name in metadata.tables] * 2)

    postgres.run("CREATE PUBLICATION everything FOR ALL TABLES")
    try:
        for place in (1, 2):
            me.set_bookmarks("loader", {"file": {"place": place}})
        assert me.bookmarks("loader")["file"] == {"place": 2}
        old_store.erase_user("ayse", org="acme")
        assert me.bookmarks("loader") == {}
    finally:
        postgres.run("DROP PUBLICATION everything")
