"""Weighs the evidence on a pair of passages, with weights from benchmarks/ranking/fit.py."""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple

import numpy as np

from memvec.index.keywords import Scores
from memvec.ranking.evidence import Evidence

Task = Literal["recall", "conflicts"]


class Judge(NamedTuple):
    """A network with one small hidden layer."""

    evidence: list[str]
    hidden: Scores
    """A row for each piece of evidence, then one of biases."""
    output: Scores
    """A weight for each hidden unit, then the bias."""

    def likelihoods(self, pairs: Sequence[Evidence]) -> Scores:
        inputs = np.array([[pair[name] for name in self.evidence] for pair in pairs], float)
        hidden = np.maximum(inputs @ self.hidden[:-1] + self.hidden[-1], 0)
        logistic: Scores = (1 + np.tanh((hidden @ self.output[:-1] + self.output[-1]) / 2)) / 2
        return logistic


def judge_name(task: Task, *, calibrated: bool) -> str:
    return f"{task}-{'default' if calibrated else 'any'}-model"


@cache
def load_judge(name: str) -> Judge:
    fitted = json.loads((files("memvec.ranking") / "weights" / f"{name}.json").read_bytes())
    rows = [*fitted["evidence"].values(), fitted["biases"]]
    return Judge(list(fitted["evidence"]), np.array(rows), np.array(fitted["output"]))
