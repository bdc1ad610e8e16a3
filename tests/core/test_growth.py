"""The work of a call follows what it returns, not the store's past. Work is counted, not timed."""

import random
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import timedelta

import pytest
from sqlalchemy import CursorResult, Engine, event

import memvec
from memvec.errors import NarrowerSuccessor
from tests.support import Clock, texts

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


def test_a_long_history_is_not_read_to_add_to_it(store, clock, counting):
    me, work = store.as_user("ayse"), []
    for more in (20, 200):
        *_, last = me.remember_many({"text": f"Depth {n}", "key": "depth"} for n in range(more))
        clock.advance(seconds=1)
        with counting() as calls:
            me.remember("Depth none", key="depth")
            me.update(last.id, "Depth unknown")
            assert me.get(last.id).text == "Depth unknown"
        work.append(calls)

    assert work[0] == work[1]
    assert len(me.history(last.id)) == 224


def test_a_change_that_reaches_back_meets_the_whole_history(store, clock):
    me, berk = store.as_user("ayse", ["ops"]), store.as_user("berk", ["ops"])
    days = [f"2026-03-{day:02}" for day in range(2, 22)]
    first, *_ = me.remember_many(
        {"text": f"Depth on {day}", "key": "depth", "at": day, "scope": "team:ops"} for day in days
    )
    me.remember("Depth at first", key="depth", at="2026-03-01", scope="team:ops")
    assert texts(me.history(first.id)) == ["Depth at first", *(f"Depth on {day}" for day in days)]

    me.withdraw(first.id)
    assert {each.status for each in me.history(first.id)} == {"withdrawn"}
    clock.advance(seconds=1)
    assert me.remember("Depth again", key="depth", scope="team:ops").id == first.id
    assert [each.status for each in me.history(first.id)] == [*["replaced"] * 21, "current"]

    assert len(berk.list(status=["replaced"])) == 21
    me.update(first.id, scope="user")
    assert berk.list(status=["replaced"]) == berk.recall("Depth", as_of="2026-03-03") == []


def random_change(me, chance, ids):
    memory_id, other_id, text = *chance.sample(ids, 2), f"Depth {chance.randrange(4)}"
    at = chance.choice([None] * 6 + [me.now() + timedelta(hours=h) for h in (-90, -2, 0, 3)])
    return chance.choice(
        [lambda: me.remember(text, key=chance.choice("ab"), at=at)] * 8
        + [lambda: me.update(memory_id, text, at=at), lambda: me.get(memory_id)] * 2
        + [
            lambda: me.update(memory_id, at=at),
            lambda: me.update(memory_id, key=chance.choice("ab")),
            lambda: me.update(memory_id, scope=chance.choice(["user", "user", "team:ops"])),
            lambda: me.update(memory_id, expires_at=me.now() + timedelta(days=900)),
            lambda: me.withdraw(memory_id, at=at),
            lambda: me.supersede(memory_id, by=other_id),
            lambda: me.restore(memory_id),
        ]
    )()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_reading_only_recent_versions_changes_nothing(tmp_path, embedder, monkeypatch, seed):
    outcomes = []
    for recent in (2, 10**6):
        monkeypatch.setattr("memvec.ledger.versions.RECENT_VERSIONS", recent)
        chance, clock, seen = random.Random(seed), Clock(), []
        with memvec.open(tmp_path / str(recent), embedder=embedder, clock=clock) as store:
            me = store.as_user("ayse", ["ops"])
            ids = [me.remember(f"Depth of {key}", key=key).id for key in "ab"]
            for _ in range(120):
                clock.advance(hours=chance.choice([1, 1, 1, 0, -1]))
                with suppress(memvec.InvalidInput, memvec.NotFound, NarrowerSuccessor):
                    random_change(me, chance, ids)
                seen.append(
                    [
                        (v.text, v.key, v.status, v.at, v.until, v.expires_at, bool(v.replaced_by))
                        for v in me.every_version()
                    ]
                )
        outcomes.append(seen)

    assert outcomes[0] == outcomes[1] and len(outcomes[0][-1]) > 30
