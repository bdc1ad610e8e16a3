"""After an erasure, no file in the store's folder holds the text, its terms or its vectors."""

import shutil
import sqlite3
from datetime import timedelta

import pytest

import memvec
from memvec.index import chroma_folder, keeper
from memvec.index.chroma_folder import FolderIndex
from memvec.ledger import patience, sqlite
from tests.faults.processes import attached, caller, open_store, scaled
from tests.faults.samples import fill, traces_of, unfound, word
from tests.support import Clock, texts

DETAILS = ("key", "source", "thread", "purpose", "reason")


def random_draft(rng):
    """From a few bytes to several pages, so that rows share pages and also overflow them."""
    repeats = rng.choice([1, 1, 5, 30, 100])
    draft = {"text": " ".join([word(rng)] * rng.randint(1, repeats))}
    draft |= {name: word(rng) for name in DETAILS if rng.random() < 0.2}
    if rng.random() < 0.3:
        draft |= {"tags": [word(rng)], "links": [word(rng)]}
        draft["metadata"] = {word(rng): word(rng) * rng.choice([1, 40, 700])}
    return draft | {"scope": rng.choice(["user", "team:billing"])}


def pieces_of(draft):
    words = [draft[name] for name in DETAILS if name in draft]
    words += draft.get("tags", []) + draft.get("links", [])
    words += [each[:8] for pair in draft.get("metadata", {}).items() for each in pair]
    return {*traces_of([draft["text"]]), *(each.encode() for each in words)}


@pytest.mark.parametrize("rewrites", [False, True], ids=["in place", "with rewrites"])
def test_random_erasures_among_many_rows(folder, spawn, rng, on_disk, rewrites):
    clock, rounds, size = Clock(), scaled(2, 5), scaled(300, 2_000)
    kept, expiring, erased = {}, set(), set()
    with open_store(folder, clock=clock) as store:
        me, bystander = caller(store), spawn().attach(folder, clock=Clock())
        for _ in range(rounds):
            drafts = [random_draft(rng) for _ in range(size)]
            for draft in rng.sample(drafts, size * 4 // 5):
                draft["expires_at"] = clock.now + timedelta(hours=rng.choice([1, 1, 1, 25]))
            for draft, memory in zip(drafts, me.remember_many(drafts), strict=True):
                kept[memory.id] = pieces_of(draft)
                if memory.expires_at:
                    expiring.add((memory.expires_at, memory.id))
            for id in rng.sample(sorted(kept.keys() - {id for _, id in expiring}), size // 30):
                text = word(rng)
                me.update(id, text, readers=rng.choice([None, ["user:can"]]))
                kept[id] |= traces_of([text]).keys()
            bystander.call("recall", "anything")
            # The control: all is found, but for the odd piece that a page boundary cuts.
            everything = set().union(*kept.values())
            assert len(on_disk(everything)) > len(everything) * 0.99

            if rewrites:
                store.erase_user("nobody", org="acme")
            for id in rng.sample(sorted(kept), size // 15):
                me.forget(id)
                erased |= kept.pop(id)
            assert on_disk(erased) == {}
            clock.advance(days=1)
            me.stats()
            for id in [id for expiry, id in expiring if expiry <= clock.now and id in kept]:
                erased |= kept.pop(id)
            assert on_disk(erased) == {}
            assert {memory.id for memory in me.scan()} == kept.keys()
    print(f"{rounds * size - len(kept)} of {rounds * size} memories erased: {len(erased)} pieces")


def test_the_space_of_erased_rows_comes_back(folder, rng, monkeypatch):
    monkeypatch.setattr(sqlite, "_LEAST_BYTES_WORTH_A_REWRITE", 0)
    with open_store(folder) as store:
        me = caller(store)
        *doomed, kept = fill(me, rng, 10, metadata={"padding": "x" * 200_000})
        me.forget_many([memory.id for memory in doomed])
        assert (folder / "ledger.db").stat().st_size < 1_000_000
        assert unfound(me, [kept.text]) == []


def build_with_flushes():
    chroma_folder._HNSW["sync_threshold"] = 50
    return attached().build_indexes()


def forget(store, clock, memories):
    for memory in memories:
        caller(store, "leaver").forget(memory.id)


def erase_user(store, clock, memories):
    store.erase_user("leaver", org="acme", shared=True)


def expire(store, clock, memories):
    clock.advance(days=2)
    caller(store).stats()


@pytest.mark.parametrize("erase", [forget, erase_user, expire])
@pytest.mark.parametrize("owner_is", ["running", "closed", "killed"])
def test_with_chroma_in_another_process(folder, spawn, rng, on_disk, erase, owner_is):
    clock = Clock()
    with open_store(folder, clock=clock) as store:
        me, leaver = caller(store), caller(store, "leaver")
        kept = texts(fill(me, rng, 80, scope="team:billing"))
        doomed = fill(leaver, rng, 3, scope="team:billing", expires_at="2027-01-01")
        owner = spawn().attach(folder, ann_threshold=50, clock=Clock())
        assert owner.run(build_with_flushes) == 1
        pieces = traces_of(texts(doomed))
        holders = on_disk(pieces)
        assert holders.keys() == pieces.keys()
        assert all("data_level0.bin" in holders[p] for p in pieces if pieces[p] == "vector")
        {"running": lambda: None, "closed": owner.detach, "killed": owner.kill}[owner_is]()

        erase(store, clock, doomed)
        assert on_disk(pieces) == {}
        if owner_is == "running":
            assert doomed[0].text not in texts(owner.call("recall", doomed[0].text[::-1]))
            assert kept[0] in texts(owner.call("recall", kept[0][::-1]))
            assert owner.call("index_health")[0].indexed == len(kept)
            owner.detach()
            assert on_disk(pieces) == {}


def test_erase_user_leaves_no_name(folder, spawn, rng, on_disk):
    names = [word(rng) for _ in range(scaled(12, 100))]
    with open_store(folder, ann_threshold=5) as store:
        spawn().attach(folder)
        for name in names:
            user = caller(store, name)
            fill(user, rng, 6)
            fill(user, rng, 4, scope="team:billing")
            fill(user, rng, 2, layer="session", thread="chat")
            fill(caller(store), rng, 2, readers=[f"user:{name}"])
            user.set_bookmarks("sync", {"file": {"digest": "00"}})
        leavers = rng.sample(names, 4)
        caller(store, leavers[0]).recall("anything")
        assert "chroma.sqlite3" in on_disk([leavers[0].encode()])[leavers[0].encode()]
        for name in leavers:
            store.erase_user(name, org="acme")
        assert on_disk(name.encode() for name in names).keys() == {
            name.encode() for name in names if name not in leavers
        }


def test_a_memory_that_changed_audience_leaves_its_old_index(folder, rng, on_disk):
    with open_store(folder, ann_threshold=10) as store:
        me = caller(store)
        memory = fill(me, rng, 20, scope="team:billing")[0]
        store.build_indexes()
        pieces = traces_of([memory.text])
        assert "chroma.sqlite3" in set().union(*on_disk(pieces).values())
        me.update(memory.id, scope="user")
        me.forget(memory.id)
        assert on_disk(pieces) == {}


def wait_until_removed(index):
    while any(index.glob("*-*/chroma.sqlite3")):
        pass


def pause_before(method, signal):
    """Hold the next call of a FolderIndex method until another process has removed its folder."""
    original = getattr(FolderIndex, method)

    def paused(self, *args, **options):
        setattr(FolderIndex, method, original)
        signal.touch()
        wait_until_removed(attached().path / "index")
        return original(self, *args, **options)

    setattr(FolderIndex, method, paused)


def recall_here(query):
    return texts(caller(attached()).recall(query))


def close_here():
    attached().close()


@pytest.mark.parametrize("method", ["query", "close"])
def test_an_owner_caught_in_the_act_writes_nothing_back(folder, spawn, rng, on_disk, method):
    with open_store(folder, ann_threshold=10) as store:
        doomed, kept, *_ = fill(caller(store), rng, 30)
        store.build_indexes()
    owner, signal = spawn().attach(folder, ann_threshold=10), folder.with_name("paused")
    owner.run(build_with_flushes)
    owner.run(pause_before, method, signal)
    with open_store(folder) as store:
        owner.start(*[(close_here,), (recall_here, kept.text[::-1])][method == "query"])
        while not signal.exists():
            assert not owner.finished(0.005), owner.result()
        caller(store).forget(doomed.id)
        assert method == "close" or kept.text in owner.result()
        assert method == "query" or owner.result() is None
        assert on_disk(traces_of([doomed.text])) == {}
        assert list(folder.glob("index/*-*")) == []


def build_slowly(signal):
    """Index five vectors at a time, and say when the first are in."""
    keeper._BATCH, add = 5, FolderIndex.add

    def add_and_signal(self, *args):
        add(self, *args)
        signal.touch()

    FolderIndex.add = add_and_signal
    return attached().build_indexes()


def test_forget_interrupts_a_build_and_starts_none(folder, spawn, rng, on_disk, monkeypatch):
    monkeypatch.setattr(keeper, "_BATCH", 5)  # Less than one batch is indexed on the spot.
    monkeypatch.setattr(keeper, "DEBOUNCE_SECONDS", 3_600)
    with open_store(folder, ann_threshold=10) as store:
        me, signal = caller(store), folder.with_name("building")
        doomed, *kept = fill(me, rng, 1_000)
        owner = spawn().attach(folder, ann_threshold=10).start(build_slowly, signal)
        while not signal.exists():
            assert not owner.finished(0.005), owner.result()
        me.forget(doomed.id)
        assert on_disk(traces_of([doomed.text])) == {}
        assert owner.result() == 0
        assert list(folder.glob("index/*-*")) == []
        assert unfound(me, texts(kept[:3])) == []
        assert me.index_health()[0].indexed == 0


def test_an_idle_owner_lets_go_of_an_erased_index(folder, spawn, rng):
    with open_store(folder, ann_threshold=10) as store:
        doomed = fill(caller(store), rng, 20)[0]
        owner = spawn().attach(folder, ann_threshold=10)
        assert owner.run(build_with_flushes) == 1
        caller(store).forget(doomed.id)
        owner.run(keep_house)
        assert store.build_indexes() == 1


def keep_house():
    attached()._engine.keep_house(force=True)


_snapshots = []


def hold_a_snapshot(folder):
    _snapshots.append(sqlite3.connect(folder / "ledger.db", isolation_level=None))
    _snapshots[0].executescript("BEGIN; SELECT count(*) FROM versions")


def forget_here(id):
    caller(attached()).forget(id)


def test_forget_waits_for_a_long_reader_and_others_write_meanwhile(folder, spawn, rng, on_disk):
    writer, reader = spawn().attach(folder), spawn()
    doomed = writer.call("remember", word(rng))
    reader.run(hold_a_snapshot, folder)
    eraser = spawn().attach(folder).start(forget_here, doomed.id)
    while writer.call("list"):
        assert not eraser.finished(0.01), eraser.result()
    assert not eraser.finished(0.3)
    assert writer.call("remember", word(rng))
    assert on_disk(traces_of([doomed.text]))
    reader.kill()
    eraser.result()
    assert on_disk(traces_of([doomed.text])) == {}


def test_a_reader_that_never_ends_fails_forget_and_the_next_open_finishes_it(
    folder, spawn, rng, on_disk, monkeypatch
):
    monkeypatch.setattr(patience, "LONGEST_SECONDS", 0.2)
    with open_store(folder) as store:
        doomed, reader = caller(store).remember(word(rng)), spawn()
        reader.run(hold_a_snapshot, folder)
        with pytest.raises(memvec.StoreError, match="long reader"):
            caller(store).forget(doomed.id)
        assert caller(store).list() == []
        reader.kill()
        spawn().attach(folder)
        assert on_disk(traces_of([doomed.text])) == {}


def test_a_backup_holds_nothing_erased_and_never_lies_in_the_store(folder, rng, on_disk):
    original = folder.with_name("original")
    with open_store(original) as store:
        doomed, kept = fill(caller(store), rng, 2)
        caller(store).forget(doomed.id)
        store.backup(folder)
        with pytest.raises(memvec.InvalidInput, match="inside the store"):
            store.backup(original / "backups" / "monday")
    shutil.rmtree(original)
    assert on_disk(traces_of([doomed.text, kept.text])).keys() == traces_of([kept.text]).keys()
