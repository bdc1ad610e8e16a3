import json

import pytest
from typer.testing import CliRunner

from memvec.cli.main import build_app
from tests.support import texts

OLD, NEW = "The Pro plan costs $30 a month", "The Pro plan costs $35 a month"


@pytest.fixture
def pair(me):
    me.remember("Invoices go out on the first working day", at="2025-06-01")
    return me.remember(OLD, at="2025-01-01"), me.remember(NEW, at="2026-01-01")


@pytest.fixture
def conflicts(tmp_path, pair):
    """Runs the command. It has no model to load, since it uses the stored vectors."""

    def run(*arguments, exits=0, typed=None):
        caller = ["--store", str(tmp_path / "store"), "--user", "ayse", "--org", "acme"]
        result = CliRunner().invoke(build_app(), ["conflicts", *arguments, *caller], input=typed)
        assert result.exit_code == exits, result.output
        return result.output

    return run


def test_each_pair_is_listed_once_with_the_older_first(conflicts):
    (found,) = json.loads(conflicts("--json"))
    assert (found["older"]["text"], found["newer"]["text"]) == (OLD, NEW)
    shown = conflicts()
    assert shown.index(OLD) < shown.index(NEW)


@pytest.mark.parametrize(
    ("typed", "current", "left"),
    [("n\n", {NEW}, 0), ("what?\no\n", {OLD}, 0), ("b\n", {OLD, NEW}, 0), ("\n", {OLD, NEW}, 1)],
)
def test_settling_keeps_what_the_person_chose(conflicts, me, typed, current, left):
    conflicts("--settle", typed=typed)
    assert {OLD, NEW}.intersection(texts(me.list())) == current
    assert len(json.loads(conflicts("--json"))) == left


def test_a_script_settles_by_id(conflicts, me, pair):
    old, new = pair
    assert "name both" in conflicts("--replaces", old.id, exits=2)
    conflicts(new.id, "--replaces", old.id)
    assert [each.status for each in me.history(old.id)] == ["replaced"]
