"""Fits the judges in memvec/ranking/weights/ on benchmarks/ranking/suites/.

python benchmarks/ranking/fit.py
"""

import json
from importlib.resources import files

import numpy as np
from memvec.eval import cached, read_suite
from sets import FITTED, PLAIN
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import HashingVectorizer

import memvec
from examples import Example, Examples, examples_of

TREES, DEPTH = 300, 4


class BagOfWords:
    """Stands for the models that know less of meaning than the default one."""

    name = "bag-of-words"
    _vectorizer = HashingVectorizer(n_features=512, token_pattern=r"\w+")

    def embed_documents(self, texts):
        return self._vectorizer.transform(texts).toarray() + 1e-6

    def embed_query(self, text):
        return self.embed_documents([text])[0]


def fit(examples: list[Example]) -> dict:
    """Trees as `load_judge` reads them."""
    names = list(examples[0][0])
    inputs = np.array([[evidence[name] for name in names] for evidence, _ in examples], float)
    # What users see most is a newer passage put first.
    weights = [1 if e["is_newer"] else 0.2 for e, _ in examples]
    model = HistGradientBoostingClassifier(
        max_iter=TREES,
        max_depth=DEPTH,
        learning_rate=0.1,
        max_features=0.25,
        min_samples_leaf=40,
        l2_regularization=10,
        early_stopping=False,
        random_state=0,
    ).fit(inputs, [label for _, label in examples], sample_weight=weights)
    bias = model._baseline_prediction.item() / TREES
    return {"evidence": names, "trees": [_full(tree.nodes, bias) for (tree,) in model._predictors]}


def _full(nodes: np.ndarray, bias: float) -> list[list]:
    """A tree's features, thresholds and leaves. A leaf above the last level is repeated."""
    level, inner = [nodes[0]], []
    for _ in range(DEPTH):
        inner += level
        level = [n if n["is_leaf"] else nodes[n[side]] for n in level for side in ("left", "right")]
    return [
        [int(node["feature_idx"]) for node in inner],
        [round(float(node["num_threshold"]), 3) for node in inner],
        [round(float(node["value"] + bias), 3) for node in level],
    ]


def save(task: str, judge: dict) -> None:
    """One line for each tree."""
    text = json.dumps(judge, separators=(",", ":")).replace("]],[[", "]],\n[[")
    (files("memvec.ranking") / "weights" / f"{task}.json").write_text(text + "\n")


def all_examples(model: memvec.Embedder) -> list[tuple[str, Examples]]:
    suites = {path.name: read_suite(path) for path in FITTED}
    sources = [
        *((suite, model) for suite in suites.values()),
        *((suite, BagOfWords()) for suite in list(suites.values())[::7]),
    ]
    return [(suite.name, examples_of(suite, embedder)) for suite, embedder in sources]


def pooled(found: list[tuple[str, Examples]], task: str) -> list[Example]:
    """Plain updates count three times: they are common in life, and rare in the suites."""
    return [e for name, each in found for e in getattr(each, task) * (3 if name in PLAIN else 1)]


def main() -> None:
    found = all_examples(cached(memvec.LocalEmbedder()))
    for task in "recall", "conflicts":
        examples = pooled(found, task)
        save(task, fit(examples))
        print(
            f"{task}: {len(examples):,} pairs, {sum(label for _, label in examples):,} of one fact"
        )


if __name__ == "__main__":
    main()
