"""Whether to return nothing, because nothing stored is about the question."""

from memvec.ranking.pool import Pool
from memvec.ranking.question import Question


def nothing_answers(pool: Pool, question: Question) -> bool:
    return False
