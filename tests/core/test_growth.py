"""The work of a call follows what it returns, not the store's past. Work is counted, not timed."""

from collections import Counter
from contextlib import contextmanager

import pytest
from sqlalchemy import CursorResult, Engine, event

from tests.support import texts

LONG_NOTE = "\n\n".join(f"## Day {n}\n\n" + f"Crate{n} went to bay{n}. " * 25 for n in range(20))


@pytest.fixture
def counting(monkeypatch):
    """Counts the statements that a block sends, and the rows that it fetches."""
    work = Counter()

    def count_statement(*_):
        work["statements"] += 1

    def counted(fetch):
        def count_rows(*arguments):
            rows = fetch(*arguments)
            work["rows"] += len(rows)
            return rows

        return count_rows

    @contextmanager
    def counting():
        work.clear()
        yield (result := Counter())
        result.update(work)

    for name in ("_fetchall_impl", "_fetchmany_impl"):
        monkeypatch.setattr(CursorResult, name, counted(getattr(CursorResult, name)))
    event.listen(Engine, "before_cursor_execute", count_statement)
    yield counting
    event.remove(Engine, "before_cursor_execute", count_statement)


def with_reader_lists(me, lists):
    return me.remember_many(
        {"text": f"Note {n} is on shelf {n % 7}", "readers": [f"user:r{n % lists}"]}
        for n in range(60)
    )


def test_recall_does_the_same_work_for_any_number_of_reader_lists(open_store, counting):
    work = []
    for lists in (20, 60):
        me = open_store(f"lists{lists}").as_user("ayse")
        with_reader_lists(me, lists)
        with counting() as cold:
            me.recall("Note 5")
        with counting() as warm:
            assert texts(me.recall("Note 5", 1)) == ["Note 5 is on shelf 5"]
        work.append((cold["statements"], warm))

    assert work[0] == work[1]


def test_a_pool_follows_its_partitions_as_they_come_change_grow_and_go(open_store):
    store = open_store()
    me, berk = store.as_user("ayse", ["ops"]), store.as_user("berk", ["ops"])
    first, second, third, *_ = with_reader_lists(me, 30)
    for change in (
        lambda: berk.remember("Note 70 is on shelf 5", scope="team:ops", readers=["user:ayse"]),
        lambda: berk.remember("Note 71 is on shelf 5", readers=["user:ayse"]),
        lambda: me.update(first.id, "Note 72 is on shelf 5"),
        lambda: me.update(first.id, readers=["user:r1"]),
        lambda: me.forget(second.id),
        lambda: me.remember_many({"text": f"Jar {n}", "readers": ["user:r2"]} for n in range(210)),
        lambda: store.erase_user("berk"),
        lambda: me.withdraw(third.id),
    ):
        me.recall("shelf")
        change()
        found = me.recall("Note on shelf 5", 100, min_score=-100.0)

        with open_store() as other:
            fresh = other.as_user("ayse", ["ops"])
            assert found == fresh.recall("Note on shelf 5", 100, min_score=-100.0)
        assert {each for each in texts(found) if "Note" in each} == {
            each for each in texts(me.scan()) if "Note" in each
        }


def test_list_reads_no_reader_list_that_is_empty(store, counting):
    me = store.as_user("ayse")
    me.forget_many([each.id for each in with_reader_lists(me, 60)])
    with counting() as work:
        assert me.list() == []

    assert work["rows"] == 0


def edited(me, times):
    note = me.remember(LONG_NOTE + "\n\nThe gate code is old0.", at="2026-01-01")
    for n in range(1, times + 1):
        me.update(note.id, f"{LONG_NOTE}\n\nThe gate code is new{n}.")
    return note


def test_a_cold_recall_reads_only_the_openings_of_replaced_versions(open_store, counting):
    rows = []
    for edits in (1, 11):
        me = open_store(f"edits{edits}").as_user("ayse")
        edited(me, edits)
        with counting() as work:
            assert f"new{edits}" in me.recall("gate code")[0].text
        rows.append(work["rows"])
        assert "old0" in me.recall("gate code", as_of="2026-06-01")[0].text

    assert rows[1] - rows[0] == 10


def test_old_passages_do_not_count_toward_the_threshold(open_store):
    store = open_store(ann_threshold=60)
    me = store.as_user("ayse")
    note = edited(me, 0)
    (before,) = me.index_health()
    for n in range(5):
        me.update(note.id, f"{LONG_NOTE}\n\nThe gate code is new{n}.")

    assert me.recall("What was the gate code previously?")
    assert store.build_indexes() == 0
    assert me.index_health() == [before]
    assert (before.search, before.indexed) == ("exact", 0) and 6 * before.chunks > 60


def test_a_page_of_sessions_costs_the_same_however_many_there_are(store, clock, counting):
    me, work = store.as_user("ayse"), []
    for names in ("abc", "defghijk"):
        for name in names:
            me.session(name).add_turn("user", f"About {name}")
            clock.advance(minutes=5)
        with counting() as page:
            assert [each.name for each in me.sessions(limit=2)] == [names[-1], names[-2]]
        work.append(page)
    me.session("j").erase()

    assert work[0] == work[1]
    assert [each.about for each in me.sessions(limit=2, offset=1)] == ["About i", "About h"]
    assert [each.name for each in me.sessions(offset=8)] == ["b", "a"]
