"""A store that is open across `fork`, as under a pre-forking web server."""

import multiprocessing
import random
import threading

import pytest

import memvec
from tests.faults.processes import PATIENCE, attached, caller, die, open_store, scaled
from tests.faults.samples import fill, integrity, unfound, word
from tests.support import texts

_fork = multiprocessing.get_context("fork")


def in_child(function, meanwhile=lambda: None):
    ours, theirs = _fork.Pipe()
    child = _fork.Process(target=lambda: theirs.send(function()))
    child.start()
    theirs.close()
    try:
        meanwhile()
        assert ours.poll(PATIENCE / 2), "the child hangs"
        return ours.recv()
    finally:
        child.kill()
        child.join()


def outlive_the_parent():
    store, opened, closed = attached(), _fork.Event(), _fork.Event()

    def child():
        caller(store).remember("before")
        opened.set()
        closed.wait()
        return caller(store).remember("after").text

    def parent():
        opened.wait()
        store.close()
        closed.set()

    # Several idle connections, as a server would have.
    with store._engine.database.read(), store._engine.database.read():
        caller(store).remember("first")
    return in_child(child, parent)


def test_a_childs_writes_survive_the_parents_close(spawn, folder):
    assert spawn().attach(folder).run(outlive_the_parent) == "after"
    with open_store(folder) as store:
        assert sorted(texts(caller(store).list())) == ["after", "before", "first"]


def fork_beside_busy_threads(forks):
    me, stop, written = caller(attached()), threading.Event(), []

    def work(seed):
        rng = random.Random(seed)
        while not stop.is_set():
            written.append(me.remember(word(rng)).text)
            me.recall(written[-1])

    def child(text):
        me.forget(me.remember(f"{text} doomed").id)
        return unfound(me, [me.remember(text).text])

    # Python itself hangs a child that was forked while another thread was importing.
    assert child("warm") == []
    written.append("warm")
    threads = [threading.Thread(target=work, args=[seed], daemon=True) for seed in range(2)]
    for thread in threads:
        thread.start()
    for text in (word(random.Random(f"child {n}")) for n in range(forks)):
        assert in_child(lambda text=text: child(text)) == []
        written.append(text)
    stop.set()
    for thread in threads:
        thread.join()
    return written


def test_a_fork_beside_busy_threads(spawn, folder):
    parent = spawn().attach(folder)
    written = parent.run(fork_beside_busy_threads, scaled(4, 50))
    assert parent.start(die).died()
    with open_store(folder) as store:
        assert sorted(texts(caller(store).scan())) == sorted(written)
    assert spawn().run(integrity, folder) == "ok"


def fork_inside_a_write():
    def child():
        for attempt in (attached, lambda: open_store(attached().path)):
            with pytest.raises(memvec.StoreError, match="fork"):
                caller(attempt()).remember("unsafe")
        return "refused"

    outcomes = []
    attached().reindex(progress=lambda *_: outcomes.append(in_child(child)))
    return outcomes


def test_a_child_forked_inside_a_transaction_is_refused(spawn, folder):
    parent = spawn().attach(folder)
    parent.call("remember", "kept")
    assert parent.run(fork_inside_a_write) == ["refused"]
    assert texts(parent.call("recall", "kept")) == ["kept"]


def search_in_children(other_folder):
    store, rng = attached(), random.Random(0)
    held = texts(fill(caller(store), rng, 20))
    assert store.build_indexes() == 1

    def child():
        with open_store(other_folder, ann_threshold=5) as other:
            new = texts(fill(caller(other), rng, 20))
            return unfound(caller(store), held) + unfound(caller(other), new)

    missed = in_child(child) + unfound(caller(store), held)
    return missed, caller(store).index_health()[0].indexed


def test_a_child_of_chromas_owner_searches_any_store(spawn, folder, tmp_path):
    parent = spawn().attach(folder, ann_threshold=5)
    assert parent.run(search_in_children, tmp_path / "other") == ([], 20)
