"""Whether to return nothing, because nothing stored is about the question."""

import math

import numpy as np

from memvec.ranking.pool import CANDIDATES, Pool
from memvec.ranking.question import Question

BAR_BY_SIZE = {1: -0.06, 5: 0.0, 20: 0.1, 100: 0.285}
"""The more rows there are, the closer the best of them comes by chance."""

_SHORT_PASSAGE = 20
_FEW_WORDS = 3


def nothing_answers(pool: Pool, question: Question) -> bool:
    """Never true with a model that the bars were not set for."""
    if not pool.calibrated or _holds_half_the_keywords(pool) or _has_rows_in_period(pool, question):
        return False
    sizes, bars = zip(*BAR_BY_SIZE.items(), strict=True)
    bar = float(np.interp(math.log(pool.view.size), np.log(sizes), bars))
    if question.is_topic:  # which is less close to any note than a full question is
        bar = min(bar, BAR_BY_SIZE[20])
    return promise(pool) < bar


def promise(pool: Pool) -> float:
    """How far the best candidate stands out."""
    nearest = np.argsort(-pool.closeness, kind="stable")[:CANDIDATES]
    # Questions in some languages are closer to everything.
    background = min(pool.closeness[nearest[len(nearest) // 2]], 0.15) if len(pool) > 20 else 0
    # One fact among many in a long passage moves its vector little.
    dilution = np.log(np.maximum(pool.rows.columns.length[nearest[:10]] / _SHORT_PASSAGE, 1)).mean()
    closeness, coverage = pool.at_best
    return float(closeness.max() + (coverage.max() - background) / 2 + 0.12 * dilution)


def _holds_half_the_keywords(pool: Pool) -> bool:
    rarity = pool.matches.idf
    return bool(len(rarity) and ((pool.frequencies > 0) @ rarity).max() >= rarity.sum() / 2)


def _has_rows_in_period(pool: Pool, question: Question) -> bool:
    """The answer to "what happened yesterday?" need not resemble it."""
    at, period = pool.rows.columns.at, question.period
    if not period or len(question.subject) >= _FEW_WORDS:
        return False
    return bool(((at >= period.start) & (at < period.stop)).any())
