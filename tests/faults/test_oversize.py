"""Input past a limit is refused with little memory and little work, and changes nothing."""

import json
import resource
import sys
from functools import reduce

import pytest
from memvec.ingest import ingest

from memvec import InvalidInput
from tests.faults.confinement import limit, limit_memory
from tests.faults.processes import attached, caller
from tests.support import texts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs an address-space limit")

TEN_MB = 10_000_000


def nested(wrap, depth):
    return reduce(lambda inner, _: wrap(inner), range(depth), "leaf")


def cycle():
    value = {}
    value["self"] = value
    return value


def endless():
    while True:
        yield "tag"


CALLS = {
    "query": lambda me: me.recall("word " * (TEN_MB // 5)),
    "text": lambda me: me.remember("word " * (TEN_MB // 5)),
    "edit": lambda me: me.update(me.list()[0].id, "x" * TEN_MB),
    "text in a batch": lambda me: me.remember_many([{"text": "new"}, {"text": "x" * TEN_MB}]),
    "name": lambda me: me.remember("new", name="x" * TEN_MB),
    "id": lambda me: me.get("x" * TEN_MB),
    "date": lambda me: me.remember("new", at="x" * TEN_MB),
    "cursor": lambda me: me.list(cursor="x" * TEN_MB),
    "endless tags": lambda me: me.remember("new", tags=endless()),
    "large metadata": lambda me: me.remember("new", metadata={"a": "x" * TEN_MB}),
    "deep metadata": lambda me: me.remember("new", metadata=nested(lambda x: {"a": x}, 100_000)),
    "shared lists": lambda me: me.remember("new", metadata={"a": nested(lambda x: [x] * 9, 12)}),
    "a cycle": lambda me: me.remember("new", metadata=cycle()),
    "deep filter": lambda me: me.recall("new", where={"a": nested(lambda x: [x], 100_000)}),
}

ALIAS_BOMB = "a0: &a0 [lol, lol, lol, lol, lol, lol, lol, lol, lol]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
FILES = {
    "aliases.md": f"---\n{ALIAS_BOMB}---\nbody",
    "alias-cycle.md": "---\na: &a [*a]\n---\nbody",
    "deep.md": f"---\na: {'[' * 900}{']' * 900}\n---\nbody",
    "deep.json": '[{"text": "body", "a": ' + "[" * 200_000 + "]" * 200_000 + "}]",
    "huge.md": "word " * (TEN_MB // 5),
    "huge.jsonl": json.dumps({"text": "word " * (TEN_MB // 5)}),
}


def confine():
    """Work is capped in processor time, which a busy machine does not stretch."""
    limit_memory(250_000_000)
    used = resource.getrusage(resource.RUSAGE_SELF)
    limit("CPU", int(used.ru_utime + used.ru_stime) + 5)


@pytest.fixture
def worker(spawn, folder):
    worker = spawn().attach(folder)
    worker.call("remember", "kept")
    worker.call("recall", "kept")
    return worker


def refusal(name):
    confine()
    with pytest.raises(InvalidInput) as refused:
        CALLS[name](caller(attached()))
    return str(refused.value)


def test_oversize_arguments(worker):
    for name in CALLS:
        assert len(worker.run(refusal, name)) < 300, name
    assert texts(worker.call("list")) == ["kept"]


def load(notes):
    confine()
    return [notice.path for notice in ingest(caller(attached()), notes).failed]


@pytest.mark.parametrize("name", FILES)
def test_an_oversize_file_fails_alone(worker, tmp_path, name):
    (notes := tmp_path / "notes").mkdir()
    (notes / name).write_text(FILES[name])
    (notes / "sound.md").write_text("sound")
    assert worker.run(load, notes) == [name]
    assert sorted(texts(worker.call("list"))) == ["kept", "sound"]


def exceed_the_cap():
    confine()
    return len(bytearray(300_000_000))


def test_the_cap_is_real(worker):
    with pytest.raises(MemoryError):
        worker.run(exceed_the_cap)
