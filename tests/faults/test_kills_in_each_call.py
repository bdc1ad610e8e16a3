"""`kill -9` between the statements of each call that writes. It happened whole, or not at all."""

import shutil
from datetime import timedelta

import pytest

from memvec.records.calls import CALLS
from tests.faults.processes import (
    attached,
    caller,
    count_statements,
    die_at_statement,
    kills,
    moments,
    open_store,
)
from tests.faults.samples import integrity, traces_of, unfound, word
from tests.support import Clock, contents_of, texts

NAMES = ["first", "second", "keyed", "ended", "derived", "turn", "lent", "brief", "new", "newer"]


def prepare(store, said):
    """Fill a store, and return what the calls below refer to."""
    me, ids = caller(store), {}
    for name, fields in {
        "first": {"tags": ["old"]},
        "second": {"tags": ["old"], "scope": "team:billing"},
        "keyed": {"key": "price"},
        "ended": {},
        "brief": {"expires_at": me.now() + timedelta(days=1)},
    }.items():
        ids[name] = me.remember(said[name], at="2026-01-01", **fields).id
    me.withdraw(ids["ended"])
    me.remember(said["derived"], derived_from={ids["first"]: me.get(ids["first"]).version})
    me.session("work").add_turn("user", said["turn"])
    caller(store, "leaver").remember(said["lent"], readers=["user:ayse"])
    store.tokens.create("leaver", org="acme")
    with open_store(store.path.with_name("other"), clock=Clock()) as other:
        caller(other).remember_many({"text": said[each], "key": "k"} for each in ("new", "newer"))
        return ids | {"archives": list(caller(other).export())}


def expire(me, *_):
    attached()._engine.clock.advance(days=2)
    attached()._engine.purge()


WRITES = {
    "remember_many": lambda me, ids, said: me.remember_many(
        [{"text": said["new"], "key": "price"}, {"text": said["newer"], "readers": ["user:can"]}]
    ),
    "update_many": lambda me, ids, said: me.update_many(
        [{"id": ids["first"], "text": said["new"]}, {"id": ids["keyed"], "scope": "team:billing"}]
    ),
    "forget_many": lambda me, *_: me.forget_where(tags=["old"]),
    "import_many": lambda me, ids, _: me.import_many(ids["archives"]),
    "withdraw": lambda me, ids, _: me.withdraw(ids["keyed"]),
    "supersede": lambda me, ids, _: me.supersede(ids["keyed"], by=ids["second"]),
    "restore": lambda me, ids, _: me.restore(ids["ended"]),
    "keep_both": lambda me, ids, _: me.keep_both(ids["first"], ids["keyed"]),
    "renew_session": lambda me, *_: me.session("work", ttl=timedelta(days=3)).turns(),
    "erase_session": lambda me, *_: me.session("work").erase(),
    "record_refusal": lambda me, *_: me.record_refusal("probe"),
    "set_bookmarks": lambda me, *_: me.set_bookmarks("loader", {"a": {"at": 1}, "b": {"at": 2}}),
    "add_turn": lambda me, _, said: me.session("work").add_turn("user", said["new"]),
    "add_messages": lambda me, _, said: me.add_messages([said["new"], said["newer"]], thread="t"),
    "erase_user": lambda *_: attached().erase_user("leaver", org="acme"),
    "expire": expire,
}


def write(name, ids, said):
    WRITES[name](caller(attached()), ids, said)


def state_of(folder):
    """All that the store holds, and the texts of its versions."""
    with open_store(folder, clock=Clock()) as store:
        me = caller(store)
        assert unfound(me, texts(me.list())) == []
        versions = sorted((each.text, each.scope) for each in me.every_version())
        trail = sorted(each.action for each in me.audit(limit=100))
        rest = trail, me.bookmarks("loader"), len(store.tokens.list())
        return (contents_of(me), versions, rest), {text for text, _ in versions}


def test_no_call_that_writes_is_left_out():
    assert {each.name for each in CALLS if each.writes} <= WRITES.keys()


@pytest.mark.parametrize("name", WRITES)
def test_a_call_is_whole_or_absent(spawn, folder, tmp_path, rng, on_disk, landed, name):
    said, start, inspector = {each: word(rng) for each in NAMES}, tmp_path / "start", spawn()
    with open_store(start, clock=Clock()) as store:
        ids = prepare(store, said)

    def at_the_start():
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(start, folder)
        return spawn().attach(folder, clock=Clock())

    before, held = state_of(start)
    whole = at_the_start()
    statements = whole.run(count_statements, write, name, ids, said)
    whole.kill()
    after, _ = state_of(folder)
    assert after != before

    for moment in moments(rng, statements, kills(1, 15)):
        victim = at_the_start()
        victim.run(die_at_statement, moment)
        assert victim.start(write, name, ids, said).died()
        landed(in_a_call=True)

        state, left = state_of(folder)
        assert state in (before, after)
        control = traces_of([said["keyed"]])
        erased = traces_of(held - left)
        assert on_disk(erased | control).keys() == control.keys()
        assert inspector.run(integrity, folder) == "ok"
