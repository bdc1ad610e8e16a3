"""When an index that an erasure deleted is built again."""

import pytest

import memvec
from memvec.index.chroma import embedded, scheduling
from tests.support import FILLER, texts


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
