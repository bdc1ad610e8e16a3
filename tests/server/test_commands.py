import json
import os
import socket
from functools import partial

import pytest
from typer.testing import CliRunner

import memvec
from memvec.cli.main import build_app
from tests.support import texts


@pytest.fixture
def run(monkeypatch, embedder):
    monkeypatch.setattr(memvec, "open", partial(memvec.open, embedder=embedder))

    def run(*arguments, exits=0):
        result = CliRunner().invoke(build_app(), [str(each) for each in arguments])
        assert result.exit_code == exits, (result.output, result.exception)
        return json.loads(result.stdout) if "--json" in arguments else result

    return run


def test_tokens_are_issued_listed_and_revoked(run):
    terms = ["--user", "ayse", "--team", "a", "--team", "b", "--org", "acme", "--expires", "90d"]
    issued = run("token", "create", *terms, "--read-only", "--json")
    bare = run("token", "create", "--user", "berk").stdout.strip()

    with memvec.open(os.environ["MEMVEC_STORE"]) as store:
        token = store.tokens.check(issued["token"])
        assert (token.user, token.teams, token.org) == ("ayse", ("a", "b"), "acme")
        assert token.access == "read"
        assert round((token.expires_at - token.created_at).total_seconds() / 86_400) == 90
        assert store.tokens.check(bare).access == "write"
        listed = run("token", "list").output
        assert token.id in listed
        assert issued["token"] not in listed + str(run("token", "list", "--json"))

        run("token", "revoke", token.id)
        assert store.tokens.check(issued["token"]) is None
    assert "no such token" in run("token", "revoke", token.id, exits=1).stderr


def test_the_command_line_works_against_a_server(run, url, token, me, monkeypatch, tmp_path):
    monkeypatch.setenv("MEMVEC_STORE", url)
    monkeypatch.setenv("MEMVEC_TOKEN", token)
    (tmp_path / "vpn.md").write_text("The VPN is in Frankfurt.")

    made = run("remember", "Pro costs $35", "--scope", "team:billing", "--json")
    run("ingest", tmp_path / "vpn.md")
    run("export", tmp_path / "export.jsonl")

    assert run("recall", "Pro costs", "--user", "ayse", "--json")[0]["memory"] == made
    assert url in run("stats").output
    assert "Frankfurt" in (tmp_path / "export.jsonl").read_text()
    run("doctor")
    run("forget", made["id"])
    assert texts(me.list()) == ["The VPN is in Frankfurt."]


def test_a_server_takes_nobodys_word_and_lends_no_store(run, url, token, tmp_path):
    server = ["--store", url, "--token", token]

    assert "takes a token" in run("list", "--store", url, exits=2).stderr
    assert "is for a server" in run("remember", "a", "--token", token, exits=2).stderr
    for claim in (["--user", "berk"], ["--team", "legal"], ["--org", "globex"], ["--admin"]):
        assert "does not match the token" in run("list", *server, *claim, exits=2).stderr
    for own in (["token", "create"], ["erase-user", "berk"], ["backup", tmp_path], ["reindex"]):
        assert "needs the store itself" in run(*own, *server, exits=2).stderr


def test_move_takes_a_store_to_postgres_and_prints_no_password(run, postgres, monkeypatch):
    url = postgres.new_store()
    assert "no store" in run("move", url, exits=1).stderr
    run("remember", "Pro costs $35")

    said = run("move", url).output
    monkeypatch.setenv("MEMVEC_STORE", url)
    said += run("stats").output + run("stats", "--help").output

    assert "Copied 1 version" in said
    assert postgres.PASSWORD not in said
    assert run("recall", "Pro costs", "--json")[0]["text"] == "Pro costs $35"


def test_a_port_in_use_is_one_line(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("serve", "--port", taken.getsockname()[1], exits=1)

    assert "choose another --port" in result.stderr
