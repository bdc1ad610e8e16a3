"""Erasure where an open file cannot be deleted, as on Windows."""

import pytest

import memvec
from memvec.index.chroma import embedded
from memvec.index.chroma import folder as chroma_folder
from tests.support import FILLER, files_holding

SECRET = "The vault opens with quokka-7731"


@pytest.fixture
def indexed(tmp_path, embedder, monkeypatch):
    monkeypatch.setattr(embedded, "_OPEN_FILES_STAY", True)
    with memvec.open(tmp_path / "store", embedder=embedder, ann_threshold=50) as store:
        me = store.as_user("ayse")
        me.remember_many(FILLER[:60])
        secret = me.remember(SECRET)
        assert store.build_indexes() == 1
        assert files_holding(store.path, SECRET.encode())
        yield store, me, secret


def refuse_deletion(monkeypatch, in_use):
    delete = chroma_folder._delete

    def refusing(path):
        if in_use():
            raise PermissionError(13, "The file is being used by another process")
        delete(path)

    monkeypatch.setattr(chroma_folder, "_delete", refusing)


def test_a_process_closes_its_own_index_to_delete_it(indexed, monkeypatch):
    store, me, secret = indexed
    (index,) = store._engine.index_manager._indexes.values()
    refuse_deletion(monkeypatch, lambda: not index.closed)
    me.forget(secret.id)
    assert list(store.path.rglob("chroma.sqlite3")) == []


def test_an_erasure_waits_for_another_process_to_let_go(indexed, embedder, monkeypatch):
    owner, _, secret = indexed
    (index,) = owner._engine.index_manager._indexes.values()
    refuse_deletion(monkeypatch, lambda: not index.closed)
    with memvec.open(owner.path, embedder=embedder) as other:
        other.as_user("ayse").forget(secret.id)
        assert list(owner.path.rglob("chroma.sqlite3")) == []


def test_the_ledger_is_scrubbed_even_if_an_index_cannot_be_deleted(indexed, monkeypatch):
    store, me, secret = indexed
    with monkeypatch.context() as patch:
        patch.setattr(embedded, "_LETTING_GO_SECONDS", 0)
        refuse_deletion(patch, lambda: True)
        with pytest.raises(memvec.StoreError, match="may still hold erased vectors"):
            me.forget(secret.id)
        assert files_holding(store.path, SECRET.encode()) == []
    store._engine.purge()
    assert list(store.path.rglob("chroma.sqlite3")) == []
