"""Prints every set's figures with one part of ranking left out at a time.

python benchmarks/ranking/ablate.py [SET ...]
"""

import sys
from contextlib import ExitStack, nullcontext
from functools import cache
from unittest import mock

import numpy as np
from memvec.eval import cached, loaded, read_suite, score, with_keys
from sets import DATA, KEPT_BACK

import memvec
from memvec.ranking import freshness, recall, signals

CHANGES = ["changed:right_first", "old_but_true:right_first"]
SETS = {
    "news": ([DATA / "changes" / "news"], CHANGES),
    "chat": ([DATA / "changes" / "chat"], CHANGES),
    "kept-back": (KEPT_BACK, CHANGES),
    "keyed": (KEPT_BACK, CHANGES[:1]),
    "locomo": ([DATA / "locomo" / "locomo-dev.json"], ["locomo_recall@10"]),
}


def without_signal(signal):
    return mock.patch.object(signals, "SIGNALS", [s for s in signals.SIGNALS if s is not signal])


def no_freshness(pool, *_):
    return freshness.Freshness(np.zeros(len(pool)), {})


VARIANTS = {
    "everything": nullcontext(),
    **{f"no {signal.__name__}": without_signal(signal) for signal in signals.SIGNALS},
    "no sentence": mock.patch.object(signals, "sentence_parts", lambda *_: {}),
    "no freshness": mock.patch.object(recall, "freshness", no_freshness),
}


def column(name: str, embedder: memvec.Embedder, variants: dict = VARIANTS) -> list[str]:
    """The cells of each variant. Suites of one set count alike."""
    paths, measures = SETS[name]
    with ExitStack() as stack:
        suites = [read_suite(path) for path in paths]
        if name == "keyed":
            suites = list(map(with_keys, suites))
        stores = [stack.enter_context(loaded(suite, embedder)) for suite in suites]
        cells = []
        for variant in variants.values():
            with variant:
                runs = [score(suite, store) for suite, store in zip(suites, stores, strict=True)]
            means = (np.mean([run[measure] for run in runs]) for measure in measures)
            digits = 3 if name == "locomo" else 2
            cells.append(" | ".join(f"{mean:.{digits}f}" for mean in means))
        return cells


def main() -> None:
    embedder = cached(memvec.LocalEmbedder())
    embedder.embed_query = cache(embedder.embed_query)
    names = sys.argv[1:] or list(SETS)
    columns = [column(name, embedder) for name in names]
    headings = [f"{name} {each.partition(':')[0]}" for name in names for each in SETS[name][1]]
    print("| |", " | ".join(headings), "|")
    print("|---" * (len(headings) + 1) + "|")
    for row in zip(VARIANTS, *columns, strict=True):
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
