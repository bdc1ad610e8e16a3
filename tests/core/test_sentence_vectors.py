"""A remark's statements have vectors of their own, which live and go with its passage."""

import numpy as np
import pytest
from sqlalchemy import select

from memvec.ledger.schema import chunks
from tests.support import files_holding

ASIDE, PLAN = "My locker code is 4471.", "I am planning a long walk along the coast in the spring."
TURN = f"{PLAN} Which boots would you choose for wet ground and loose stones? {ASIDE}"


def stored(store):
    with store._engine.database.read() as connection:
        rows = connection.scalars(select(chunks.c.sentences))
        return [each for each in rows if each and np.frombuffer(each, np.uint8).any()]


def test_each_statement_is_embedded_once_with_its_speaker(me, embedder):
    memory = me.remember(TURN, speaker="Ana")
    me.update(memory.id, tags=["walks"])
    assert embedder.documents == [f"Ana\n{each}" for each in (TURN, PLAN, ASIDE)]


@pytest.mark.parametrize(
    "text",
    [f"{ASIDE} So is Bo's.", f"{PLAN} " * 13, f"{PLAN}\n" * 4],
    ids=["short", "long", "list"],
)
def test_a_short_note_or_a_document_is_embedded_only_whole(store, me, text):
    me.remember(text)
    assert stored(store) == []


def test_a_title_marks_a_note_unless_somebody_said_it(store, me):
    me.remember(TURN, name="Walks")
    assert stored(store) == []
    me.remember(TURN, name="Walks", speaker="user")
    assert len(stored(store)) == 1


def test_they_serve_a_later_version_and_a_copy_and_are_erased(open_store, tmp_path):
    store = open_store()
    me = store.as_user("ayse")
    memory = me.remember(TURN)
    (before,) = me.recall("locker code")
    me.update(memory.id, metadata={"read": True})
    (vectors,) = stored(store)
    store.copy_to(tmp_path / "copy")
    with open_store(path=tmp_path / "copy") as copy:
        assert copy.as_user("ayse").recall("locker code")[0].parts == before.parts
    assert before.parts["sentence"] > before.parts["meaning"] / 2

    me.forget(memory.id)
    assert stored(store) == []
    if not isinstance(store.path, str):
        assert files_holding(store.path, vectors[:32]) == []
