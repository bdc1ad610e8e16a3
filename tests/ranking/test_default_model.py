"""What takes a real model, and the reranker."""

from pathlib import Path

import pytest
from memvec.eval import cached, loaded, read_suite, score, with_keys
from memvec.ingest import ingest

import memvec
from tests.support import texts

pytestmark = pytest.mark.model

SUITES = Path(__file__).parents[2] / "benchmarks" / "ranking" / "suites"


@pytest.mark.parametrize(
    ("query", "older", "newer"),
    [
        ("Where do I live?", "I live in Berlin", "I moved to Munich"),
        ("When is the launch?", "Launch is planned for March 3", "Launch was delayed to April 15"),
        ("Ayşe hangi takımda?", "Ayşe faturalama takımında.", "Ayşe satış takımına geçti."),
    ],
)
def test_a_reworded_update_comes_first(modelled, query, older, newer):
    old = modelled.remember(older, at="2025-01-01")
    new = modelled.remember(newer, at="2026-01-01")
    found = [(hit.memory.id, hit.outdated_by) for hit in modelled.recall(query)]
    assert found == [(new.id, None), (old.id, new.id)]


@pytest.mark.parametrize(
    ("query", "older", "newer"),
    [
        ("What is the VPN address?", "The VPN is at vpn.acme.io", "The VPN was down on Monday"),
        ("How much is Team?", "The Team plan costs $50", "The Solo plan now costs $12"),
        ("What does a deploy need?", "Deploys need a green build", "Lunch is now at 12:30"),
        (
            "how much is Pro?",
            "The Pro plan costs $30 per seat a month. Refunds follow the refund policy.",
            "Plans are refunded within 14 days, and for the months that have not started.",
        ),
    ],
)
def test_an_old_fact_that_still_holds_stays_first(modelled, query, older, newer):
    modelled.remember_many([{"text": older, "at": "2024-01-01"}, {"text": newer}])
    first, *_ = modelled.recall(query)
    assert (first.text, first.outdated_by) == (older, None)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("Any dietary restrictions?", "I can't eat gluten."),
        ("Who am I married to?", "My wife's name is Joanna."),
        ("Kullanıcı nerede yaşıyor?", "The user moved to Lisbon last spring."),
    ],
)
def test_a_store_of_one_memory_answers_a_paraphrase(modelled, query, text):
    modelled.remember(text)
    assert texts(modelled.recall(query)) == [text]


def test_a_suite_that_the_judge_was_not_fitted_on(model, tmp_path):
    suite = read_suite(SUITES / "charity")
    with loaded(suite, cached(model, tmp_path)) as store:
        run = score(suite, store)
    assert run["changed:right_first"] >= 0.45
    assert run["old_but_true:right_first"] >= 0.75
    assert run["identifier:right_first"] == 1
    assert run["abstention"] >= 0.6
    assert run["false_abstention"] == 0


def test_an_update_that_is_an_aside_in_a_long_turn_comes_first(modelled):
    turns = {
        "2026-02-01": "Can you suggest a route for today? By the way, I've read 4 books by Le Guin "
        "so far. I'd like something flat, near the river if possible.",
        "2026-06-01": "I need to repot a fig tree and have no idea which soil to buy. Also, I've "
        "read 9 books by Le Guin now. Should I wait until the autumn?",
        "2026-09-01": "Which of these two laptops would you choose for travelling? I mostly write "
        "and read on the train, and my old one has become far too heavy to carry.",
    }
    for day, text in turns.items():
        modelled.remember(text, at=day, thread=day, speaker="user")
    assert "9 books" in modelled.recall("How many books by Le Guin have I read?")[0].text


@pytest.mark.parametrize("weeks", [3, 28])
@pytest.mark.parametrize(
    ("note", "query"),
    [("I weigh {} kg", "How much do I weigh?"), ("MRR is ${}k this week", "What is our MRR?")],
)
def test_the_last_of_a_running_figure_comes_first(modelled, note, query, weeks):
    figures = [note.format(60 + day * 11 % 29) for day in range(weeks)]
    modelled.remember_many({"text": t, "at": f"2026-10-{n:02}"} for n, t in enumerate(figures, 1))
    assert modelled.recall(query)[0].text == figures[-1]


@pytest.mark.parametrize(
    ("query", "older", "newer"),
    [
        ("Which shell do I use?", "My shell is bash on every machine.", "Shell is fish now."),
        (
            "How long is probation?",
            "New hires serve six months of probation.",
            "Probation cut to three months.",
        ),
    ],
)
def test_a_terse_update_comes_first(modelled, query, older, newer):
    modelled.remember_many([{"text": older, "at": "2024-01-01"}, {"text": newer}])
    assert modelled.recall(query)[0].text == newer


def test_a_second_change_is_found_through_the_first(modelled):
    chain = [
        "Our parcels are carried by Hermel.",
        "Parcels have moved from Hermel to Dovetail Express.",
        "We have replaced Dovetail Express with Swiftline.",
    ]
    modelled.remember_many({"text": t, "at": f"{2024 + n}-01-01"} for n, t in enumerate(chain))
    assert modelled.recall("Who carries our parcels?")[0].text == chain[-1]


def test_the_default_model_under_another_name_ranks_the_same(model, modelled, tmp_path, clock):
    renamed = cached(model, tmp_path)
    renamed.name = "/models/my-copy"
    with memvec.open(tmp_path / "copy", embedder=renamed, clock=clock) as store:
        found = []
        for me in modelled, store.as_user("ayse"):
            me.remember_many({"text": text} for text in ("I live in Berlin", "Lunch is at noon"))
            hits = me.recall("Where do I live?") + me.recall("Who painted Guernica?")
            found.append([(hit.text, round(hit.score, 3), hit.weak) for hit in hits])
    assert found[0] == found[1]
    assert (found[0][0][2], found[0][-2][2]) == (False, True)


def test_nothing_in_the_example_notes_outdates_anything(modelled):
    ingest(modelled, SUITES.parents[2] / "examples" / "notes")
    questions = "can a customer get their money back?", "how much is Pro?", "refund", "deploys"
    assert not any(hit.outdated_by for each in questions for hit in modelled.recall(each))
    assert not any(modelled.conflicts(each.id) for each in modelled.scan())


def test_keys_put_more_current_facts_first(model, tmp_path):
    suite = with_keys(read_suite(SUITES / "charity"))
    with loaded(suite, cached(model, tmp_path)) as store:
        run = score(suite, store)
    assert run["changed:right_first"] >= 0.7
    assert run["stale_hits"] == 0


def test_a_plain_update_outdates_a_fact_that_has_a_key(modelled):
    old = modelled.remember("Pro costs $30 a month", key="pro", at="2025-01-01")
    new = modelled.remember("Pro now costs $35 a month", at="2026-01-01")
    found = [(hit.memory.id, hit.outdated_by) for hit in modelled.recall("How much is Pro?")]
    assert found == [(new.id, None), (old.id, new.id)]


def test_the_reranker_favours_the_passage_that_answers(modelled):
    answer = "Tokens stop working after sixty minutes."
    modelled.remember_many(
        {"text": text} for text in (answer, "The login token page has a long list of questions.")
    )
    hits = modelled.recall("How long until a token expires?", rerank=True)
    assert hits[0].text == answer
    assert hits[0].parts["rerank"] > 0
