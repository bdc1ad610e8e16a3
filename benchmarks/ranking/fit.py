"""Fits the judges in memvec/ranking/weights/ on benchmarks/ranking/suites/.

python benchmarks/ranking/fit.py
"""

import json
import warnings
from importlib.resources import files
from itertools import cycle

import numpy as np
from memvec.eval import cached, read_suite
from sets import FITTED
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

import memvec
from examples import Example, examples_of
from memvec.ranking.judge import judge_name

OTHER_MODELS = [
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "intfloat/e5-small-v2",
]
HIDDEN_UNITS = 16
PENALTY_PER_EXAMPLE = 2e-3


class BagOfWords:
    name = "bag-of-words"
    _vectorizer = HashingVectorizer(n_features=512, token_pattern=r"\w+")

    def embed_documents(self, texts):
        return self._vectorizer.transform(texts).toarray() + 1e-6

    def embed_query(self, text):
        return self.embed_documents([text])[0]


def fit(examples: list[Example]) -> dict:
    """Weights as `load_judge` reads them, with the scaling of the inputs folded in."""
    names = list(examples[0][0])
    inputs = np.array([[evidence[name] for name in names] for evidence, _ in examples], float)
    scaler = StandardScaler().fit(inputs)
    network = MLPClassifier(
        (HIDDEN_UNITS,),
        alpha=PENALTY_PER_EXAMPLE * len(examples),
        solver="lbfgs",
        max_iter=250,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(scaler.transform(inputs), [label for _, label in examples])
    hidden = network.coefs_[0] / scaler.scale_[:, None]
    return {
        "evidence": dict(zip(names, hidden.round(3).tolist(), strict=True)),
        "biases": (network.intercepts_[0] - scaler.mean_ @ hidden).round(3).tolist(),
        "output": np.append(network.coefs_[1], network.intercepts_[1]).round(3).tolist(),
    }


def save(name: str, weights: dict) -> None:
    """One line for each piece of evidence."""
    text = json.dumps(weights).replace('], "', '],\n"').replace('}, "', '},\n"')
    (files("memvec.ranking") / "weights" / f"{name}.json").write_text(text + "\n")


def main() -> None:
    suites = [read_suite(path) for path in FITTED]
    others = [*(cached(memvec.LocalEmbedder(name)) for name in OTHER_MODELS), BagOfWords()]
    for calibrated, embedders in (True, [cached(memvec.LocalEmbedder())]), (False, others):
        found = list(map(examples_of, suites, cycle(embedders)))
        for task in "recall", "conflicts":
            examples = [example for each in found for example in getattr(each, task)]
            name = judge_name(task, calibrated=calibrated)
            save(name, fit(examples))
            print(
                f"{name}: {len(examples):,} pairs, {sum(label for _, label in examples):,} rivals"
            )


if __name__ == "__main__":
    main()
