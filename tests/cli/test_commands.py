import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from memvec.cli.main import build_app
from tests.support import WordEmbedder


@pytest.fixture
def memvec(monkeypatch):
    """Runs a command line, with word vectors standing in for whatever model it names."""
    for module in ("model_choice", "reindexing"):
        monkeypatch.setattr(f"memvec.index.{module}.LocalEmbedder", WordEmbedder)

    def run(*arguments, exits=0, **options):
        result = CliRunner().invoke(build_app(), arguments, catch_exceptions=False, **options)
        assert result.exit_code == exits, result.output
        return json.loads(result.stdout) if "--json" in arguments and not exits else result

    return run


def test_remember_recall_show_forget(memvec):
    old = memvec("remember", "Pro costs $30", "--key", "pro", "--at", "2026-01-01", "--json")
    memvec("remember", "-", "--key", "pro", "--source", "pricing.md", input="Pro costs $35")

    (hit,) = memvec("recall", "Pro costs", "--json")
    assert (hit["text"], hit["memory"]["id"]) == ("Pro costs $35", old["id"])
    assert memvec("recall", "Pro", "--as-of", "2026-02-01", "--json")[0]["text"] == "Pro costs $30"
    explained = memvec("recall", "Pro costs", "--explain").stdout
    assert all(part in explained for part in [old["id"], "pricing.md", *hit["parts"]])
    shown = memvec("show", old["id"]).stdout
    assert shown.index("Pro costs $35") < shown.index("replaced") < shown.index("Pro costs $30")
    assert len(memvec("show", old["id"], "--json")["history"]) == 2

    memvec("forget", old["id"])
    assert memvec("recall", "Pro", "--json") == []
    assert [e["action"] for e in memvec("audit", "--json")] == ["forget", "replace", "remember"]


def test_the_caller_comes_from_options_or_the_environment(memvec):
    ayse = ["--user", "ayse", "--team", "billing", "--team", "sales", "--org", "acme"]
    memvec("remember", "team fact", "--scope", "team:sales", *ayse)
    berk = {"MEMVEC_USER": "berk", "MEMVEC_TEAM": "sales", "MEMVEC_ORG": "acme"}

    assert memvec("stats", "--json", env=berk)["scopes"] == {"team:sales": 1}
    assert memvec("list", "--json", env=berk | {"MEMVEC_TEAM": "support"}) == []
    assert memvec("list", "--json") == []


def test_a_team_name_in_the_environment_is_not_split_at_spaces(memvec):
    memvec("remember", "team fact", "--scope", "team:sales", "--team", "sales")
    assert memvec("list", "--json", env={"MEMVEC_TEAM": "sales interns"}) == []
    assert len(memvec("list", "--json", env={"MEMVEC_TEAM": "support,sales"})) == 1


@pytest.mark.parametrize("variable", ["MEMVEC_STORE", "MEMVEC_USER", "MEMVEC_ORG"])
def test_an_empty_variable_is_not_the_default(memvec, variable):
    assert variable in memvec("list", env={variable: ""}, exits=2).stderr


def test_list_pages_and_filters(memvec):
    for number in range(3):
        memvec("remember", f"fact {number}", "--metadata", f"n={number}", "--tag", "t")
    cursor = memvec("list", "--limit", "2").stderr.split()[-1]

    assert [m["text"] for m in memvec("list", "--cursor", cursor, "--json")] == ["fact 0"]
    assert [m["text"] for m in memvec("list", "--where", "n=1", "--json")] == ["fact 1"]
    assert len(memvec("list", "--all", "--limit", "1", "--tag", "t", "--json")) == 3


def test_erase_user(memvec):
    memvec("remember", "fact", "--user", "ayse")
    assert "check the name" in memvec("erase-user", "ayse", "--org", "acme").stdout
    assert memvec("erase-user", "ayse", "--json")["memories"] == 1
    assert memvec("list", "--user", "ayse", "--json") == []


def test_reindex_moves_a_store_to_another_model(memvec):
    memvec("remember", "fact")
    assert "memvec reindex" in memvec("recall", "fact", "--model", "other", exits=2).stderr

    assert memvec("reindex", "--model", "other", "--json") == {"versions": 1, "model": "other"}
    assert len(memvec("recall", "fact", "--json")) == 1


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["remember", ""], 2, "empty"),
        (["remember", "x", "--at", "next week"], 2, "2026-11-01"),
        (["remember", "x", "--scope", "everyone"], 2, "team:NAME"),
        (["remember", "x", "--scope", "org"], 1, "admin"),
        (["remember", "x", "--metadata", "plan"], 2, "NAME=VALUE"),
        (["recall", "x", "--user", ""], 2, "user"),
        (["show", "missing"], 1, "check the id"),
    ],
)
def test_an_error_is_one_line_on_standard_error(memvec, arguments, code, cause):
    result = memvec(*arguments, exits=code)
    (line,) = result.stderr.splitlines()
    assert cause in line
    assert result.stdout == ""


def test_text_cannot_steer_the_terminal(memvec):
    text = "[red]fact[/] :smile: \x1b]0;title\x07 \x9b2J \u202e"
    memory = memvec("remember", text, "--name", "[/bad]", "--source", "\x1b[2J", "--json")
    assert memory["text"] == text

    for arguments in (["recall", "fact"], ["list"], ["show", memory["id"]]):
        printed = memvec(*arguments).stdout
        assert "[red]fact[/] :smile:" in printed
        assert not set(printed) & set("\x1b\x07\x9b\u202e")


def test_help_imports_nothing_heavy():
    program = [sys.executable, "-X", "importtime", "-m", "memvec", "--help"]
    result = subprocess.run(program, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}

    assert "typer" in imported
    assert not imported & {"numpy", "pydantic", "sqlalchemy", "chromadb", "torch", "onnxruntime"}
