"""What a store keeps in `index/`: when it is made, trusted, deleted and made again."""

import shutil

import pytest

import memvec
from memvec.index import saved_rows
from memvec.index.chroma import embedded, scheduling
from tests.support import FILLER, files_holding, texts

TURN = {"text": "The gate code is 4711", "speaker": "Zeynep", "thread": "t", "tags": ["door"]}


@pytest.mark.slow
def test_a_rebuild_waits_until_exact_searches_have_cost_as_much(tmp_path, embedder, monkeypatch):
    monkeypatch.setattr(scheduling, "SMALL", 5)
    monkeypatch.setattr(embedded, "SEARCHES_PER_REBUILD", 3)
    monkeypatch.setattr(scheduling.Scheduler, "run_later", lambda _s, _p, job, _delay: job())
    with memvec.open(tmp_path, embedder=embedder, ann_threshold=10) as store:
        me = store.as_user("ayse")
        first, second, third, *_ = me.remember_many(FILLER[:30])

        def indexed_after_a_search():
            assert texts(me.recall(third.text, 1)) == [third.text]
            return me.index_health()[0].indexed

        assert indexed_after_a_search() == 30
        me.forget(first.id)
        assert [indexed_after_a_search() for _ in range(2)] == [0, 0]
        me.forget(second.id)
        assert [indexed_after_a_search() for _ in range(3)] == [0, 0, 28]


@pytest.fixture
def ledger_loads(monkeypatch):
    """Has rows saved from ten on, and Chroma left out. Lists each load from the ledger."""
    loads, load = [], saved_rows.load_partitions
    monkeypatch.setattr(saved_rows, "FEWEST_ROWS", 10)
    monkeypatch.setattr(saved_rows, "load_partitions", lambda *a: loads.append(a) or load(*a))
    monkeypatch.setattr(embedded.EmbeddedIndexes, "indexed_through", lambda *_: None)
    return loads


@pytest.fixture
def anew(tmp_path, embedder, clock, ledger_loads):
    """Makes one call as a new process would, on a store whose rows have been saved."""

    def anew(call, *arguments, ann_threshold=10, **options):
        opening = {"embedder": embedder, "clock": clock, "ann_threshold": ann_threshold}
        with memvec.open(tmp_path / "store", **opening) as store:
            return getattr(store.as_user("ayse"), call)(*arguments, **options)

    anew("remember_many", [TURN, *FILLER[:30]])
    anew("recall", "gate")
    return anew


def test_saved_rows_are_caught_up_and_answer_as_the_ledger_does(anew, ledger_loads):
    anew("update", anew("recall", "shelf 3")[0].memory.id, "The gate is by shelf 3")
    for filters in ({}, {"tags": ["door"]}):
        found = anew("recall", "Zeynep's gate", **filters)
        assert found == anew("recall", "Zeynep's gate", ann_threshold=10_000, **filters) != []

    assert len(ledger_loads) == 1


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-99], lambda b: b"x" + b[1:]])
def test_damaged_rows_are_saved_again(anew, ledger_loads, tmp_path, damage):
    (file,) = tmp_path.glob("store/index/*.rows")
    file.write_bytes(damage(file.read_bytes()))

    assert [texts(anew("recall", "gate code", 1)) for _ in range(2)] == [[TURN["text"]]] * 2
    assert len(ledger_loads) == 2


def test_rows_saved_from_another_ledger_are_not_used(anew, tmp_path):
    ledger, backup = tmp_path / "store/ledger.db", tmp_path / "backup.db"
    shutil.copy(ledger, backup)
    anew("remember", "The bell is broken")
    shutil.rmtree(tmp_path / "store/index")
    anew("recall", "bell")
    shutil.copy(backup, ledger)
    anew("remember", "The lamp is new", tags=["light"])

    assert texts(anew("recall", "lamp", tags=["light"])) == ["The lamp is new"]


def test_an_erasure_deletes_saved_rows(anew, tmp_path):
    assert any(name.endswith(".rows") for name in files_holding(tmp_path, b"Zeynep"))
    anew("forget", anew("recall", "gate code")[0].memory.id)

    assert files_holding(tmp_path, b"Zeynep") == []


def test_rows_that_were_erased_while_loading_are_not_saved(anew, tmp_path, monkeypatch):
    doomed, load = anew("recall", "gate code")[0].memory.id, saved_rows.load_partitions
    shutil.rmtree(tmp_path / "store/index")

    def load_then_erase(*arguments):
        blocks = load(*arguments)
        with monkeypatch.context() as patch:  # A scrub would wait for this very search.
            patch.setattr("memvec.ledger.sqlite.SqliteDatabase.scrub", lambda _: None)
            anew("forget", doomed)
        return blocks

    monkeypatch.setattr(saved_rows, "load_partitions", load_then_erase)
    monkeypatch.setattr(embedded.EmbeddedIndexes, "sweep", lambda _: None)
    anew("recall", "shelf")

    assert list(tmp_path.glob("store/index/*.rows")) == []


def test_an_erasure_through_a_chroma_server_clears_the_folder_too(anew, tmp_path, embedder, chroma):
    doomed = anew("recall", "gate code")[0].memory.id
    with memvec.open(tmp_path / "store", embedder=embedder, **chroma.new_database()) as store:
        store.as_user("ayse").forget(doomed)

    assert files_holding(tmp_path / "store", b"Zeynep") == []
