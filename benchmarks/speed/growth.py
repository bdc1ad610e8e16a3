"""What a call costs once the store's past is ten times as long.

It counts CPU time, with an embedder that costs next to nothing, so no fixed cost hides growth.
"""

import random
import re
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

import memvec

_REPEATS = 9


class HashedWords:
    name = "benchmark/hashed-words"

    def embed_query(self, text: str) -> np.ndarray:
        places = [zlib.crc32(word.encode()) % 384 for word in re.findall(r"\w+", text)]
        return np.bincount(places, minlength=384) + 0.01

    def embed_documents(self, texts: list[str]) -> list[np.ndarray]:
        return [self.embed_query(text) for text in texts]


class Cost(NamedTuple):
    name: str
    amount: float
    limit: float
    """How many times as much it may be at ten times the size."""
    unit: str = "ms"


@contextmanager
def _user(folder: Path) -> Iterator[memvec.Caller]:
    with memvec.open(folder, embedder=HashedWords()) as store:
        yield store.as_user("u")


def _cpu_ms(call: Callable[[], object], repeats: int = _REPEATS) -> float:
    """The least of several runs, since a busy machine only ever adds."""
    spent = []
    for _ in range(repeats):
        start = time.process_time()
        call()
        spent.append(time.process_time() - start)
    return min(spent) * 1000


def versions_of_a_key(folder: Path, count: int) -> Iterator[Cost]:
    values = ({"text": f"The queue is {n} deep", "key": "depth"} for n in range(2 * count))
    with _user(folder) as me:
        batch = [next(values) for _ in range(count)]
        yield Cost("one batch", _cpu_ms(lambda: me.remember_many(batch), 1), 12)
        yield Cost("one more write", _cpu_ms(lambda: me.remember(**next(values))), 2)


def reader_lists(folder: Path, count: int) -> Iterator[Cost]:
    notes = [
        {"text": f"Note {n} is on shelf {n % 37}", "readers": [f"user:r{n % count}"]}
        for n in range(2_000)
    ]
    with _user(folder) as me:
        ids = [each.id for each in me.remember_many(notes)]
        yield Cost("recall", _cpu_ms(lambda: me.recall("What is on shelf 5?")), 3)
        yield Cost("list", _cpu_ms(me.list), 3)
        me.forget_many(ids)
        yield Cost("list, once all are forgotten", _cpu_ms(me.list), 3)


def sessions(folder: Path, count: int) -> Iterator[Cost]:
    with _user(folder) as me:
        for n in range(count):
            me.session(f"s{n}").add_turns(
                [{"role": "user", "text": f"Step {step} of job {n}"} for step in range(3)]
            )
        yield Cost("a page of 20", _cpu_ms(lambda: me.sessions(limit=20)), 2)


def edits_of_a_long_note(folder: Path, count: int) -> Iterator[Cost]:
    chance = random.Random(0)
    days = (" ".join(f"w{chance.randrange(99_999)}" for _ in range(80)) for _ in range(180))
    text = "\n\n".join(f"## Day {n}\n\n{words}" for n, words in enumerate(days))
    with _user(folder) as me:
        note = me.remember(text)
        for n in range(count):
            text += f" more{n}"
            me.update(note.id, text)
    # Each version keeps its own text, so the disk grows as a batch does.
    yield Cost("disk", (folder / "ledger.db").stat().st_size / 1e6, 12, "MB")
    with ExitStack() as opened:
        fresh = [opened.enter_context(_user(folder)) for _ in range(_REPEATS)]
        yield Cost("a cold recall", _cpu_ms(lambda: fresh.pop().recall("Day 7")), 2)


SHAPES = {versions_of_a_key: 1_000, reader_lists: 200, sessions: 100, edits_of_a_long_note: 10}


def compare(shape: Callable[[Path, int], Iterator[Cost]], count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, large = (list(shape(Path(folder, str(n)), n)) for n in (count, 10 * count))
    print(f"{count:,} and {10 * count:,} {shape.__name__.replace('_', ' ')}")
    for (name, before, limit, unit), after in zip(small, large, strict=True):
        ratio = after.amount / before
        line = f"  {name:<30} {before:>9,.1f} {unit} {after.amount:>9,.1f} {unit} {ratio:>6.2f}x"
        print(f"{line}  limit {limit}x{'  MISSED' if ratio > limit else ''}", flush=True)


def run() -> None:
    for shape, count in SHAPES.items():
        compare(shape, count)
