"""How far a mean over questions can be trusted. Seeded, so a report can be reproduced."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, ConfigDict

_RESAMPLES = 2000
_SEED = 0


class Estimate(BaseModel):
    """A mean over `count` questions, with its 95% percentile bootstrap interval."""

    model_config = ConfigDict(frozen=True)

    mean: float
    low: float
    high: float
    count: int


def estimate(values: Sequence[float]) -> Estimate:
    """Resample the questions. Equal values give an interval of no width, however few they are."""
    # Drawing how often each distinct value recurs is the same resampling, at far less cost.
    distinct, counts = np.unique(values, return_counts=True)
    draws = np.random.default_rng(_SEED).multinomial(len(values), counts / len(values), _RESAMPLES)
    low, high = np.percentile(draws @ distinct / len(values), [2.5, 97.5])
    return Estimate(mean=float(np.mean(values)), low=low, high=high, count=len(values))


def p_value(differences: Sequence[float]) -> float:
    """Return the two-sided p of a paired randomisation test, which flips each difference's sign."""
    sizes, counts = np.unique(np.abs(differences), return_counts=True)
    kept = np.random.default_rng(_SEED).binomial(counts, 0.5, (_RESAMPLES, len(counts)))
    as_large = np.abs((2 * kept - counts) @ sizes) >= abs(sum(differences)) - 1e-9
    return (int(as_large.sum()) + 1) / (_RESAMPLES + 1)
