import json
import os

import pytest
from typer.testing import CliRunner

import memvec
from memvec.cli.main import build_app
from memvec.context.transcripts import read_transcript
from tests.support import WordEmbedder, files_holding

LOG = "\n".join(f"row {n} of the xylophone report" for n in range(400))
ASKED, ANSWERED = "Kargo ücreti ne kadar?", "40 lira."
CALL = {"id": "c1", "type": "function", "function": {"name": "sql", "arguments": "{}"}}
OPENAI = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": ASKED},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": LOG},
    {"role": "assistant", "content": ANSWERED},
]
ANTHROPIC = [
    {"role": "user", "content": [{"type": "text", "text": ASKED}, {"type": "image"}]},
    {
        "role": "assistant",
        "content": [{"type": "tool_use", "id": "c1", "name": "sql", "input": {}}],
    },
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": LOG}]},
    {"role": "assistant", "content": ANSWERED},
]
AGENT_LOG = [{"type": "summary"}, *({"type": e["role"], "message": e} for e in ANTHROPIC)]


@pytest.fixture
def run(monkeypatch):
    for module in ("model_choice", "reindexing"):
        monkeypatch.setattr(f"memvec.index.{module}.LocalEmbedder", WordEmbedder)
    monkeypatch.setenv("MEMVEC_USER", "ayse")

    def run(*arguments, exits=0):
        result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == exits, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return run


@pytest.fixture
def worked(run):
    with memvec.open(os.environ["MEMVEC_STORE"]) as store:
        me = store.as_user("ayse")
        me.session("older").note("nothing much")
        session = me.session("[red]invoices")
        session.open_task("Copy the rows \x1b[2J")
        session.decide("Use batches", "long locks")
        session.observe("sql", LOG)
        session.add_turn("user", "How is the copy going?")


def test_sessions_and_resume(run, worked):
    assert [each["name"] for each in run("sessions", "--json")] == ["[red]invoices", "older"]
    assert [each["name"] for each in run("sessions", "--limit", "1", "--json")] == ["[red]invoices"]
    assert "[red]invoices" in run("sessions")
    report = run("resume")
    assert all(e in report for e in ["Use batches", "long locks", "Stopped at", "[draft] Copy"])
    assert "\x1b" not in report + run("sessions")
    assert run("resume", "older", "--json")["notes"][0]["text"] == "nothing much"
    assert "memvec sessions" in run("resume", "typo", exits=1)
    assert "no sessions" in run("resume", "--user", "berk", exits=1)
    assert run("sessions", "--erase", "older", "--json")["items"] == 1
    assert len(run("sessions", "--json")) == 1


def test_context_and_its_explanation(run, worked):
    session = ["--session", "[red]invoices"]
    compiled = run("context", *session, "--budget", 400, "--json")
    assert (
        compiled["tokens"] <= 400
        and run("context", *session, "--budget", 400).strip() == (compiled["text"])
    )
    explained = run("context", *session, "--explain")
    assert all(e in explained for e in ["decisions", "%", "Largest:", "Before:", "offloaded"])
    assert "the required parts need" in run("context", *session, "--budget", 20, exits=2)
    assert "give a query" in run("context", exits=2)


def test_a_transcript_is_explained_and_not_stored(run, tmp_path):
    file = tmp_path / "chat.json"
    file.write_text(json.dumps({"messages": OPENAI, "tools": [CALL["function"]]}))
    breakdown = run("context", "--transcript", file, "--explain", "--json")["breakdown"]
    before = {each["name"]: each["before"] for each in breakdown["parts"]}
    assert (
        max(before, key=before.get) == "observations" and before["instructions"] and before["tools"]
    )
    assert breakdown["before"] > 2000 > breakdown["after"] and len(breakdown["largest"]) == 2
    assert files_holding(os.environ["MEMVEC_STORE"], b"xylophone") == []


def test_a_long_transcript_is_searched_by_keywords(run, tmp_path):
    chatter = "".join(f"Tool: {LOG}\nAssistant: Step {n} is over.\n" for n in range(20))
    (tmp_path / "chat").write_text(f"User: The ferry leaves at noon.\n{chatter}")
    printed = run("context", "ferry", "--transcript", tmp_path / "chat", "--budget", 600)
    assert "keywords alone" in printed and "The ferry leaves at noon." in printed


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "saved",
    [
        json.dumps(OPENAI, ensure_ascii=False, indent=2),
        "\n\n".join(map(json.dumps, OPENAI)),
        json.dumps({"system": "Be brief.", "messages": ANTHROPIC}),
        "\n".join(map(json.dumps, AGENT_LOG)),
        f"User: {ASKED}\nAssistant: Called sql()\nTool: {LOG}\n\nAssistant: {ANSWERED}\n",
        f"**Kullanıcı:** {ASKED}\n## Assistant\nCalled sql()\nTOOL:\n{LOG}\nAI: {ANSWERED}",
    ],
    ids=["messages", "lines", "request", "agent log", "text", "markdown"],
)
def test_every_form_of_transcript_gives_the_same_turns(tmp_path, saved, encoding):
    (tmp_path / "chat").write_text(saved, encoding=encoding, newline="\r\n")
    asked, called, output, answered = read_transcript(tmp_path / "chat").steps
    assert (asked["role"], asked["text"]) == ("user", ASKED)
    assert called["text"].startswith("Called sql(")
    assert (output["role"], output["text"]) == ("tool", LOG)
    assert (answered["role"], answered["text"]) == ("assistant", ANSWERED)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"", "holds no turns"),
        (b"just some prose", "holds no turns"),
        (b'{"role": "user", "content": "a"}\n{"role":', "line 2"),
        (b'[{"role": "wizard", "content": "a"}]', "'wizard' is not a role"),
        (b"[1, 2]", "not a message"),
        (b"[" * 100_000, "nested too deeply"),
        ("User: ışık".encode("cp1254"), "save it as UTF-8"),
    ],
    ids=range(7),
)
def test_a_bad_transcript_names_the_cause(run, tmp_path, saved, cause):
    (tmp_path / "chat").write_bytes(saved)
    assert cause in run("context", "--transcript", tmp_path / "chat", exits=2)


def test_instructions(run):
    assert run("instructions") == memvec.INSTRUCTIONS
    assert memvec.estimate_tokens(memvec.INSTRUCTIONS) < 350


def test_mcp_does_not_start_with_a_scope_that_the_user_cannot_write_to(run):
    pytest.importorskip("mcp")
    assert "is not in 'team:sales'" in run("mcp", "--write-scope", "team:sales", exits=1)
