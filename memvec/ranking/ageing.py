"""When a memory is old enough to be checked before anyone acts on it."""

from datetime import datetime, timedelta

from memvec.records.results import Memory
from memvec.records.times import to_datetime, to_micros
from memvec.records.values import Kind

SHELF_LIFE: dict[Kind | None, timedelta] = {
    "project": timedelta(days=30),
    "reference": timedelta(days=90),
    "user": timedelta(days=365),
    "feedback": timedelta(days=365),
    None: timedelta(days=365),
}
"""Work in progress changes within weeks, prices and addresses within months, people slowly."""


def due_for_review(memory: Memory, now: datetime) -> bool:
    """Whether a current memory has outlived the shelf life of its kind. Age never lowers a rank."""
    age = to_datetime(to_micros(now)) - memory.at
    return memory.status == "current" and age > SHELF_LIFE[memory.kind]
