import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest

import memvec
from memvec import InvalidInput, NotFound, PolicyViolation
from tests.support import WordEmbedder, files_holding, texts

ROOT = Path(__file__).parents[2]


def test_resume_says_what_was_decided_what_is_open_and_where_work_stopped(me, session, clock):
    for title in ("Design", "Build", "Ship"):
        assert session.open_task(title).status == "draft"
    session.decide("Use PostgreSQL", "refunds need transactions")
    session.finish_task("Design", evidence="Berk approved the diagram")
    session.update_task("Ship", status="blocked", note="waits for legal")
    clock.advance(minutes=1)
    session.update_task("Build", note="two of five tables")
    session.correct("Amounts are in kuruş", reason="no floats")
    session.add_turn("user", "How far along?")
    session.observe("psql", "2 tables")

    state = me.session("work").resume()
    assert [(d.text, d.reason) for d in state.decisions] == [
        ("Use PostgreSQL", "refunds need transactions")
    ]
    assert [(t.title, t.status) for t in state.open_tasks] == [
        ("Build", "active"),
        ("Ship", "blocked"),
    ]
    assert state.closed_tasks[0].evidence == "Berk approved the diagram"
    assert (state.stopped_at.title, state.stopped_at.note) == ("Build", "two of five tables")
    assert texts(state.corrections) == ["Amounts are in kuruş"]
    assert [(s.type, s.speaker) for s in state.last_steps] == [
        ("turn", "user"),
        ("observation", "psql"),
    ]


def test_every_write_that_returned_survives_a_kill(tmp_path):
    script = """
import itertools, sys, memvec
from tests.support import WordEmbedder
session = memvec.open(sys.argv[1], embedder=WordEmbedder()).as_user("ayse").session("work")
for n in itertools.count():
    session.open_task(f"task {n}")
    session.add_turn("user", f"turn {n}")
    session.decide(f"decision {n}", f"reason {n}")
    print(n, flush=True)
"""
    command = [sys.executable, "-c", script, str(tmp_path / "store")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as child:
        for _ in range(8):
            assert child.stdout.readline()
        child.kill()
        acknowledged = 8 + len(child.stdout.readlines())

    with memvec.open(tmp_path / "store", embedder=WordEmbedder()) as store:
        session = store.as_user("ayse").session("work")
        state, numbers = session.resume(), range(acknowledged)
        assert [d.reason for d in state.decisions][:acknowledged] == [
            f"reason {n}" for n in numbers
        ]
        assert [t.title for t in state.open_tasks][:acknowledged] == [f"task {n}" for n in numbers]
        assert texts(session.turns())[:acknowledged] == [f"turn {n}" for n in numbers]


@pytest.mark.model
def test_the_example_resumes_with_every_decision():
    example = [sys.executable, ROOT / "examples/kill_and_resume.py"]
    printed = subprocess.run(example, capture_output=True, text=True, check=True, env=os.environ)
    before, after = printed.stdout.split("*** killed ***")
    assert "done: Copy the invoices" not in before
    assert "stopped at: Copy the invoices" in after and "Decisions intact: 2" in after
    assert after.endswith("3 decisions, 0 open tasks\n")


@pytest.mark.parametrize("evidence", [None, "", "  ", "done", "Verified!", "it works", "Tamam", 1])
def test_a_task_is_not_done_without_evidence(me, session, evidence):
    task = session.open_task("Build")
    with pytest.raises(PolicyViolation, match="evidence"):
        session.update_task(task, status="done", evidence=evidence)
    assert session.tasks()[0].status == "draft"
    assert me.audit()[0].action == "refuse:no_evidence"


def test_a_reopened_task_needs_new_evidence(session):
    session.open_task("Build")
    session.finish_task("Build", evidence="12 tests pass")
    assert session.open_task(" build").status == "done"
    assert session.update_task("Build", status="active").evidence is None
    with pytest.raises(PolicyViolation):
        session.update_task("Build", status="done")


def test_a_session_is_private_and_apart_from_plain_recall(me, berk, session):
    turn = session.add_turn("user", "the zeppelin is late")
    me.remember("the zeppelin is blue")
    assert set(texts(session.recall("zeppelin"))) == {
        "the zeppelin is late",
        "the zeppelin is blue",
    }
    assert texts(me.recall("zeppelin")) == ["the zeppelin is blue"]
    assert texts(me.session("other").recall("zeppelin")) == ["the zeppelin is blue"]
    assert "Session work" not in texts(session.recall("Session work"))
    assert berk.sessions() == [] and berk.session("work").turns() == []
    with pytest.raises(NotFound):
        berk.session("work").read(turn.id)


def test_decisions_outlive_the_session_unless_told_not_to(me, session, clock):
    session.decide("Use PostgreSQL", "transactions")
    session.decide("Use the scratch bucket", "quick", persistent=False)
    session.decide("Use the scratch bucket", "quick", persistent=False)
    assert [d.persistent for d in session.decisions()] == [True, False]
    clock.advance(days=31)
    assert texts(me.list()) == texts(session.decisions()) == ["Use PostgreSQL"]


def test_a_decision_needs_its_reason(session):
    with pytest.raises(InvalidInput, match="reason"):
        session.decide("Use PostgreSQL", " ")
    assert session.expires_at is None


def test_a_session_shows_a_decision_as_it_stands_now(me, session):
    revised = session.decide("Use MySQL", "familiar", key="database")
    forgotten = session.decide("Hire Zeynep", "best interview")
    me.session("later").decide("Use PostgreSQL", "transactions", key="database")
    me.forget(forgotten.id)
    assert [(d.id, d.text) for d in session.decisions()] == [(revised.id, "Use PostgreSQL")]


def test_a_team_decision_does_not_show_the_session_or_join_a_teammates(me, berk):
    me.session("secret-project").decide("Bill monthly", "cash flow", scope="team:billing")
    (shared,) = berk.list()
    assert "secret-project" not in shared.model_dump_json()
    berk.remember("Bill never", scope="team:billing", source=shared.source)
    assert berk.session("secret-project").decisions() == []
    assert texts(me.session("secret-project").decisions()) == ["Bill monthly"]


def test_a_session_in_use_keeps_everything_and_an_idle_one_is_purged(me, store, clock):
    session = me.session("work", ttl=timedelta(days=7))
    session.add_turn("user", "xylophone first")
    session.open_task("Build")
    assert session.expires_at == clock() + timedelta(days=7)
    for n in range(3):
        clock.advance(days=5)
        me.session("work").add_turn("user", f"more {n}")
    assert texts(session.turns()) == ["xylophone first", "more 0", "more 1", "more 2"]
    assert len(session.tasks()) == 1 and files_holding(store.path, b"xylophone")

    clock.advance(days=7)
    assert (me.sessions(), session.turns(), session.expires_at) == ([], [], None)
    assert files_holding(store.path, b"xylophone") == []


def test_the_ttl_can_be_changed_either_way(me, session, clock):
    session.add_turn("user", "hello")
    me.session("work", ttl=timedelta(days=90))
    clock.advance(days=60)
    assert session.ttl == timedelta(days=90) and len(session.turns()) == 1
    me.session("work", ttl=timedelta(hours=1))
    clock.advance(minutes=30)
    assert me.session("work", ttl=timedelta(hours=1)).turns()
    clock.advance(minutes=30)
    assert session.turns() == []


@pytest.mark.parametrize(
    "bad", [{"name": ""}, {"name": "w", "ttl": timedelta(0)}, {"name": "w", "ttl": 7}, {"name": 3}]
)
def test_bad_settings_are_refused(me, bad):
    with pytest.raises(InvalidInput):
        me.session(**bad)


def test_a_guess_is_promoted_only_once_it_is_verified(me, session, clock):
    guess = session.note("The outage came from DNS", verified=False)
    with pytest.raises(PolicyViolation, match="unverified"):
        session.promote(guess)
    session.verify(guess, evidence="the resolver log shows timeouts")
    promoted = session.promote(guess, scope="team:billing", kind="project")
    assert (promoted.layer, promoted.scope, promoted.verified) == (
        "persistent",
        "team:billing",
        True,
    )
    assert session.resume().notes == []
    clock.advance(days=400)
    assert texts(me.list()) == ["The outage came from DNS"]


def test_promoting_copies_a_turn_and_moves_a_decision(me, session):
    session.promote(session.add_turn("user", "I am vegan"))
    session.promote(session.decide("Order falafel", "vegan", persistent=False))
    assert set(texts(me.list())) == {"I am vegan", "Order falafel"}
    assert len(session.turns()) == 1
    assert [d.persistent for d in session.decisions()] == [True]
    with pytest.raises(NotFound):
        me.session("other").promote(session.turns()[0])


def test_sessions_finds_a_forgotten_name(me, clock):
    me.session("a").open_task("Migrate invoices")
    clock.advance(minutes=1)
    me.session("b").add_turn("user", "Plan the offsite")
    assert [(s.name, s.about, s.open_tasks) for s in me.sessions()] == [
        ("b", "Plan the offsite", 0),
        ("a", "Migrate invoices", 1),
    ]
    clock.advance(minutes=1)
    me.session("a").decide("Batch it", "locks")
    assert me.sessions()[0].name == "a"


def test_erasing_a_session_leaves_no_text_on_disk(me, store, session):
    session.add_turn("user", "xylophone")
    session.decide("Keep this", "it lasts")
    assert files_holding(store.path, b"xylophone")
    assert session.erase() == 1
    assert files_holding(store.path, b"xylophone") == []
    assert me.sessions() == [] and texts(me.list()) == ["Keep this"]


def test_turns_keep_their_order_their_repeats_and_their_dates(session):
    session.add_turns([{"role": "user", "text": "old", "at": "2026-01-01"}])
    session.add_turn("user", "yes")
    session.add_turn("user", "yes", at="2027-01-01T00:00:00")
    session.observe("shell", "")
    assert texts(session.turns()) == ["old", "yes", "yes", "(no output)"]
    assert texts(session.turns(last=1)) == ["(no output)"]
    with pytest.raises(InvalidInput, match="turn 1: role"):
        session.add_turns([{"role": "user", "text": "a"}, {"role": "system", "text": "b"}])
    assert len(session.turns()) == 4


def test_threads_share_a_new_session_without_losing_a_turn(me):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: me.session("work").add_turn("user", f"turn {n}"), range(16)))
    assert len(me.session("work").turns()) == 16
    assert len(me.sessions()) == 1
