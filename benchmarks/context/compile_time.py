"""Time a compile beside a search, as a session grows.

    python benchmarks/context/compile_time.py [TURNS ...]

Text and vectors are synthetic, so no model is timed. Figures are medians of CPU time.
"""

import random
import statistics
import sys
import tempfile
import time
import zlib

import numpy as np

import memvec

BUDGET = 2000
REPEATS = 30


class RandomEmbedder:
    name = "benchmark/random"

    def embed_query(self, text):
        return np.random.default_rng(zlib.crc32(text.encode())).standard_normal(384)

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]


def median_ms(action):
    action()
    times = []
    for _ in range(REPEATS):
        start = time.thread_time()
        action()
        times.append(time.thread_time() - start)
    return 1000 * statistics.median(times)


def measure(turns, folder):
    chance = random.Random(0)
    words = ["".join(chance.choices("aeiouklmnrst", k=5)) for _ in range(3000)]

    def sentence():
        return "the " + " and the ".join(" ".join(chance.choices(words, k=4)) for _ in range(3))

    with memvec.open(folder, embedder=RandomEmbedder()) as store:
        me = store.as_user("me")
        me.remember_many({"text": sentence()} for _ in range(200))
        session = me.session("long")
        for _ in range(3):
            session.open_task(sentence())
            session.decide(sentence(), "a reason")
        session.add_turns({"role": "user", "text": sentence()} for _ in range(turns))
        store.build_indexes()
        # The compiler asks for this many turns at this budget.
        search = {"k": 90, "session": "long", "layers": ["session"]}
        return [
            median_ms(lambda: me.recall(sentence(), **search)),
            median_ms(lambda: session.context(sentence(), budget=BUDGET)),
            median_ms(lambda: session.context(sentence(), budget=BUDGET, summarise=True)),
            median_ms(lambda: session.add_turn("user", sentence())),
            median_ms(session.resume),
        ]


def main(sizes):
    columns = ["turns", "search", "compile", "+ summary", "add_turn", "resume"]
    print("".join(f"{name:>11}" for name in columns), " (ms)")
    for turns in sizes:
        with tempfile.TemporaryDirectory() as folder:
            figures = "".join(f"{each:11.1f}" for each in measure(turns, folder))
        print(f"{turns:11,}{figures}", flush=True)


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or [100, 1_000, 10_000])
