"""Prints the table of docs/ranking.md: every set, with one part of ranking left out at a time.

python benchmarks/ranking/ablate.py [SET ...]
"""

import sys
from contextlib import ExitStack, nullcontext
from functools import cache
from unittest import mock

import numpy as np
from memvec.eval import cached, loaded, read_suite, score, with_keys
from sets import DATA, FITTED, KEPT_BACK

import memvec
from memvec.ranking import freshness, question, recall, signals

NOTES = ["changed:right_first", "old_but_true:right_first", "past:right_first", "stale_rate"]
SETS = {
    "worknotes": ([DATA / "worknotes"], NOTES),
    "kept-back": (KEPT_BACK, NOTES),
    "keyed": (KEPT_BACK, NOTES),
    "fitted": (FITTED, ["changed:right_first", "stale_rate"]),
    "timelines": ([DATA / "timelines"], ["changed:right_first"]),
    "locomo": ([DATA / "locomo" / "locomo-dev.json"], ["locomo_recall@10"]),
}


def without_signal(signal):
    return mock.patch.object(signals, "SIGNALS", [s for s in signals.SIGNALS if s is not signal])


def no_freshness(pool, *_):
    return freshness.Freshness(np.zeros(len(pool)), {})


def always_present(query, now):
    with mock.patch.object(question, "_tense", return_value=(False, True)):
        return question.read_question(query, now)


VARIANTS = {
    "everything": nullcontext(),
    **{f"no {signal.__name__}": without_signal(signal) for signal in signals.SIGNALS},
    "no freshness": mock.patch.object(recall, "freshness", no_freshness),
    "no second hit": mock.patch.object(freshness, "_CLOSE_SECOND", 0),
    "no looking back": mock.patch.object(recall, "read_question", always_present),
}


def column(name: str, embedder: memvec.Embedder, variants: dict = VARIANTS) -> list[str]:
    """A cell for each variant. Suites of one set count alike."""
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
            digits = 2 if len(measures) > 1 else 3
            cells.append(" / ".join(f"{mean:.{digits}f}" for mean in means))
        return cells


def main() -> None:
    embedder = cached(memvec.LocalEmbedder())
    embedder.embed_query = cache(embedder.embed_query)
    names = sys.argv[1:] or list(SETS)
    columns = [column(name, embedder) for name in names]
    print("| |", " | ".join(names), "|")
    print("|---" * (len(names) + 1) + "|")
    for row in zip(VARIANTS, *columns, strict=True):
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
