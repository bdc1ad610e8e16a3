"""One scope of a million chunks, through Chroma and exactly."""

import os
import random
import shutil
import statistics
from itertools import islice
from pathlib import Path

import memvec

from .many_users import open_real
from .measure import Timing, apart, report, seconds, timed
from .synthetic import SyntheticEmbedder, memories, question

CHUNKS = int(os.environ.get("MEMVEC_BENCH_CHUNKS", "1000000"))
_BATCH = 20_000
_NEVER_CHROMA = 10**9


def questions() -> list[str]:
    chance = random.Random(0)
    return [question(each, chance) for each in islice(memories("0", _BATCH), 200)]


def build(folder: Path) -> None:
    # Closer together than notes, as the contents of one large scope are.
    with memvec.open(folder, embedder=SyntheticEmbedder(unrelated=0.71)) as store:
        for batch in range(CHUNKS // _BATCH):
            store.as_user("u").remember_many(memories(str(batch), _BATCH))


def build_index(folder: Path) -> Timing:
    with open_real(folder) as store:
        return Timing.of([seconds(store.build_indexes)])


def recall(folder: Path, ann_threshold: int) -> tuple[Timing, Timing, list[set[str]], int]:
    asked = questions()
    with open_real(folder, ann_threshold=ann_threshold) as store:
        me = store.as_user("u")
        first = timed(me.recall, asked[:1])
        found = [{hit.memory.id for hit in me.recall(query, 10)} for query in asked]
        warm = timed(lambda query: me.recall(query, 10), asked)
        return first, warm, found, me.index_health()[0].indexed


def forget(folder: Path) -> tuple[Timing, Timing, Timing]:
    asked = questions()
    with open_real(folder) as store:
        me = store.as_user("u")
        doomed = [me.recall(query)[0].memory.id for query in asked[:5]]
        return (
            timed(me.forget, doomed[:1]),
            timed(me.recall, asked[:1]),
            timed(me.forget, doomed[1:]),
        )


def run(work: Path) -> None:
    store, scratch = work / f"scope-{CHUNKS}", work / "copy"
    if not store.exists():
        apart(build, store)
    was_built = any(store.glob("index/*/seal.json"))
    building = apart(build_index, store)  # It also renews the saved rows, if the code has changed.
    if not was_built:
        report("building the Chroma index", building)

    exact_first, exact, truth, _ = apart(recall, store, _NEVER_CHROMA)
    first, warm, found, indexed = apart(recall, store, 10_000)
    kept = statistics.mean(len(a & b) / len(a) for a, b in zip(truth, found, strict=True) if a)
    report(f"recall through Chroma, {indexed:,} chunks indexed", warm)
    report(f"  exact ({kept:.3f} of its top 10 kept)", exact, warm)
    report("  the first recall of a process, through Chroma", first)
    report("  the first recall of a process, exact", exact_first)

    shutil.rmtree(scratch, ignore_errors=True)
    shutil.copytree(store, scratch)
    with_index, next_recall, without_index = apart(forget, scratch)
    report("forget, which deletes the index", with_index)
    report("  the next recall, which loads the vectors", next_recall)
    report("  further forgets", without_index)
    shutil.rmtree(scratch)
