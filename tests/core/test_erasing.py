import pytest

from memvec import NotFound
from tests.support import texts


@pytest.fixture
def teammate(store):
    return store.as_user("berk", teams=["billing"], org="acme")


def test_forget_takes_every_version(me):
    memory = me.remember("price 30", key="price", at="2026-01-01")
    me.remember("price 35", key="price")
    me.remember("price 40", key="price", at="2028-01-01")

    me.forget(memory.id)

    for as_of in (None, "2026-02-01", "2028-02-01"):
        assert me.recall("price", as_of=as_of) == []
    with pytest.raises(NotFound):
        me.history(memory.id)
    assert me.remember("price 50", key="price").id != memory.id


def test_erase_user_takes_their_own_and_unsigns_the_rest(store, me, teammate):
    me.remember("private note")
    me.remember("lent note", readers=["user:berk"])
    me.remember("nobody else's note", scope="team:billing", readers=[])
    me.remember("turn", layer="session", thread="s")
    me.set_bookmarks("folder", {"a": {}})
    team = me.update(me.remember("draft note").id, "team note", scope="team:billing")
    lent_to_me = teammate.remember("berk's note", key="k", readers=["user:ayse", "user:cem"])
    namesake = store.as_user("ayse", org="other")
    namesake.remember("a stranger's note")
    assert len(teammate.recall("note")) == 3

    counts = store.erase_user("ayse", org="acme")

    assert (counts.memories, counts.session_items, counts.versions) == (3, 1, 5)
    assert (counts.reader_entries, counts.anonymised) == (1, 1)
    assert texts(me.recall("note")) == texts(me.history(team.id)) == ["team note"]
    assert me.list(layers=["session"]) == [] and me.bookmarks("folder") == {}
    assert set(texts(teammate.recall("note"))) == {"team note", "berk's note"}
    assert teammate.get(team.id).author is None
    assert teammate.get(lent_to_me.id).readers == ("user:cem",)
    assert {entry.actor for entry in teammate.audit()} == {None, "berk"}
    assert teammate.remember("next note", key="k", readers=["user:cem"]).id == lent_to_me.id
    assert texts(store.as_user("cem", org="acme").recall("note")) == ["next note"]
    assert teammate.update(team.id, "edited note").author is None
    assert texts(namesake.list()) == ["a stranger's note"]


def test_erasing_shared_writes_revives_nothing(store, me, teammate):
    me.remember("ayse's note", scope="team:billing")
    memory = teammate.remember("price note 30", scope="team:billing", at="2026-01-01")
    me.update(memory.id, "price note 35")

    counts = store.erase_user("ayse", org="acme", shared=True)

    assert (counts.memories, counts.versions, counts.anonymised) == (1, 2, 0)
    assert teammate.recall("note") == []
    assert texts(teammate.history(memory.id)) == ["price note 30"]


def test_forget_many_is_all_or_nothing(me, teammate):
    ids = [memory.id for memory in me.remember_many({"text": f"note {n}"} for n in range(3))]
    with pytest.raises(NotFound):
        me.forget_many([*ids, teammate.remember("private note").id])
    assert len(me.list()) == 3

    me.forget_many(ids[1:])
    assert texts(me.recall("note")) == ["note 0"]
