from concurrent.futures import ThreadPoolExecutor

import pydantic
import pytest

from memvec import InvalidInput, NotFound
from tests.support import WordEmbedder, texts

EVERY_FIELD = {
    "text": "Kargo ücreti 900 TL\n\0 🚚",
    "scope": "team:billing",
    "readers": ("user:berk",),
    "key": "kargo",
    "kind": "reference",
    "layer": "knowledge",
    "tags": ("fiyat", "İstanbul"),
    "metadata": {"seats": 3, "nested": {"list": [1.5, None, True]}, "big": 2**70},
    "source": "notes/kargo.md",
    "thread": "pricing",
    "position": 7,
    "speaker": "Ayşe",
    "name": "kargo-pricing",
    "aliases": ("Kargo",),
    "description": "Fiyat ve sınırlar",
    "links": ("iade",),
    "purpose": "quotes",
    "reason": "asked often",
    "verified": False,
}


def test_every_field_survives_a_restart(open_store):
    with open_store() as store:
        written = store.as_user("ayse", ["billing"]).remember(**EVERY_FIELD)
    stored = open_store().as_user("berk").get(written.id)

    assert stored == written
    assert {name: getattr(stored, name) for name in EVERY_FIELD} == EVERY_FIELD
    with pytest.raises(pydantic.ValidationError):
        stored.text = "changed"


def test_the_same_fact_twice_is_one_memory(me, clock, embedder):
    first = me.remember("the door code is 4411", tags=["office"], expires_at="2028-01-01")
    clock.advance(days=1)

    assert me.remember("the door code is 4411") == first
    assert me.remember_many([{"text": "the door code is 4411"}] * 2) == [first, first]
    assert len(embedder.documents) == len(me.audit()) == 1


@pytest.mark.parametrize(
    "difference",
    [
        {"at": "2026-06-01"},
        {"expires_at": "2028-01-01"},
        {"metadata": {"a": True}},
        {"kind": "user"},
    ],
)
def test_the_same_text_with_other_details_is_a_new_version(me, embedder, difference):
    first = me.remember("fact", at="2026-01-01", metadata={"a": 1}, tags=["kept"])
    second = me.remember("fact", **difference)

    assert (second.id, second.tags) == (first.id, ("kept",))
    assert len(me.history(first.id)) == 2
    assert len(embedder.documents) == 1


@pytest.mark.parametrize(
    "difference", [{"scope": "team:billing"}, {"key": "k"}, {"source": "a.md"}, {"thread": "t"}]
)
def test_the_same_text_elsewhere_is_another_memory(me, difference):
    assert me.remember("fact").id != me.remember("fact", **difference).id


def test_a_replaced_text_is_no_duplicate(me):
    memory = me.remember("we use Redis")
    me.update(memory.id, "we use Valkey")
    assert me.remember("we use Redis").id != memory.id


def test_a_thread_keeps_repeated_turns_in_order(me):
    turns = me.remember_many({"text": text, "thread": "t"} for text in ("yes", "no", "yes"))
    turns.append(me.remember("yes", thread="t"))

    assert [turn.position for turn in turns] == [0, 1, 2, 3]
    assert me.remember("no", thread="t", position=1) == turns[1]
    assert me.list(thread="t", oldest_first=True) == turns


def test_loading_a_keyed_history_twice_adds_nothing(me):
    items = [{"text": f"price {n}", "key": "price", "at": f"202{n}-01-01"} for n in (4, 5, 8)]
    first = me.remember_many(items)

    assert me.remember_many(items) == first == me.history(first[0].id)


def test_racing_writers_keep_one_memory(open_store):
    callers = [open_store().as_user("ayse") for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        for fact in range(10):
            ids = pool.map(lambda me, fact=fact: me.remember(f"fact {fact}").id, callers)
            assert len(set(ids)) == 1
    assert callers[0].stats().versions == 10


def test_an_edit_embeds_only_the_section_that_changed(me, embedder):
    sections = [f"## Part {n}\n\n" + f"topic{n} filler words here. " * 20 for n in range(5)]
    memory = me.remember("\n\n".join(sections))
    embedder.documents.clear()

    me.update(memory.id, "\n\n".join([*sections[:4], "## Part 4\n\nzebra crossing"]))

    assert len(embedder.documents) == 1
    (hit,) = me.recall("zebra")
    assert hit.text == "## Part 4\n\nzebra crossing"
    assert me.recall("topic2")[0].text == sections[2].strip()


def nested(depth):
    value = {}
    for _ in range(depth):
        value = {"a": value}
    return value


def bomb():
    value = ["x"] * 10
    for _ in range(12):
        value = [value] * 10
    return {"a": value}


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ({"text": ""}, "text"),
        ({"text": " \n"}, "text"),
        ({"text": None}, "text"),
        ({"text": b"bytes"}, "text"),
        ({"text": "lone \ud800"}, "text"),
        ({"text": "x" * 1_000_001}, "1,000,000"),
        ({"scope": "team"}, "team:NAME"),
        ({"scope": "team: "}, "team:NAME"),
        ({"scope": "public"}, "team:NAME"),
        ({"readers": ["berk"]}, "user:ID"),
        ({"readers": ["user:"]}, "user:ID"),
        ({"key": ""}, "key"),
        ({"key": "a\0b"}, "control"),
        ({"kind": "fact"}, "reference"),
        ({"at": "01/02/2026"}, "2026-11-01"),
        ({"at": "2026-02-30"}, "2026-02-30"),
        ({"at": "1701011200000"}, "2026-11-01"),
        ({"at": "2026-03-01+03:00"}, "2026-11-01"),
        ({"at": 1700000000}, "at"),
        ({"at": "0001-01-01T00:00+03:00"}, "at"),
        ({"position": 1}, "thread"),
        ({"tags": range(10**9)}, "tags"),
        ({"metadata": {"a": float("nan")}}, "nan"),
        ({"metadata": {"a": {1, 2}}}, "set"),
        ({"metadata": {1: 2}}, "keys"),
        ({"metadata": nested(5000)}, "deeper"),
        ({"metadata": bomb()}, "larger"),
        ({"author": "berk"}, "unknown argument 'author'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_item_and_stores_nothing(me, fault, named):
    with pytest.raises(InvalidInput, match=f"^item 1: .*{named}"):
        me.remember_many([{"text": "good"}, {"text": "fact", **fault}])
    assert me.list() == me.audit() == []


def test_a_batch_that_fails_late_stores_nothing(me):
    with pytest.raises(NotFound, match="item 1"):
        me.remember_many([{"text": "good"}, {"text": "fact", "replaces": "missing"}])
    assert me.list() == []


@pytest.mark.parametrize("items", ["text", {"text": "one"}, ["text"], [{"text": "x"}] * 100_001])
def test_a_batch_is_a_bounded_list_of_dicts(me, items):
    with pytest.raises(InvalidInput):
        me.remember_many(items)


@pytest.mark.parametrize("who", [{"user": ""}, {"org": " "}, {"teams": [""]}, {"admin": "no"}])
def test_a_caller_needs_real_names(store, who):
    with pytest.raises(InvalidInput):
        store.as_user(**{"user": "ayse", **who})


def test_one_string_is_one_team_not_its_letters(store):
    assert store.as_user("ayse", teams="billing").identity.teams == ("billing",)


def test_nan_from_the_embedder_stores_nothing(me, embedder):
    embedder.embed_documents = lambda texts: [[float("nan")] * 128 for _ in texts]
    with pytest.raises(InvalidInput, match="NaN"):
        me.remember("fact")
    assert me.list() == []


def test_another_models_store_is_refused_until_reindexed(open_store):
    first = open_store()
    me = first.as_user("ayse")
    me.remember("price 30", key="price", at="2026-01-01")
    me.remember("price 35", key="price")
    other = WordEmbedder("test/other", 64)
    with pytest.raises(InvalidInput, match="reindex"):
        open_store(embedder=other)
    with pytest.raises(InvalidInput, match="dimensions"):
        open_store(embedder=WordEmbedder(dimension=64)).as_user("ayse").remember("fact")
    assert texts(me.recall("price")) == ["price 35"]

    assert open_store().reindex(embedder=other) == 2

    moved = open_store(embedder=other).as_user("ayse")
    assert texts(moved.recall("price", as_of="2026-02-01")) == ["price 30"]
    for call in (me.recall, me.remember):
        with pytest.raises(InvalidInput, match="test/other"):
            call("price")


def test_a_failed_reindex_changes_nothing(store, me):
    me.remember("price 35")
    broken = WordEmbedder("test/broken")
    broken.embed_documents = lambda texts: []
    with pytest.raises(InvalidInput):
        store.reindex(embedder=broken)
    assert texts(me.recall("price")) == ["price 35"]


def test_a_store_opens_without_its_own_embedder_but_does_not_guess_one(open_store):
    open_store().as_user("ayse").remember("fact")
    me = open_store(model=None).as_user("ayse")

    assert texts(me.list()) == ["fact"]
    with pytest.raises(InvalidInput, match="embedder="):
        me.recall("fact")
