"""Send writes in batches that suit a remote store, without letting one bad item stop the rest."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from memvec import InvalidInput, Memory, MemvecError, NotFound, PermissionDenied, PolicyViolation

BATCH_ITEMS = 100
BATCH_CHARS = 100_000
REFUSALS = (InvalidInput, NotFound, PermissionDenied, PolicyViolation)
"""Errors about one item. Any other, such as a full disk or a missing model, stops the run."""

_Item = TypeVar("_Item")


def batched(items: Iterable[_Item], size_of: Callable[[_Item], int]) -> Iterator[list[_Item]]:
    batch: list[_Item] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) >= BATCH_ITEMS or size >= BATCH_CHARS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def write_each(
    write: Callable[[Sequence[dict[str, Any]]], Sequence[Memory]], items: Sequence[dict[str, Any]]
) -> list[Memory | MemvecError]:
    """Return each item's memory or refusal. A refused batch is tried again one at a time."""
    try:
        return list(write(items)) if items else []
    except REFUSALS as error:
        if len(items) == 1:
            return [type(error)(str(error).removeprefix("item 0: "))]
    return [result for item in items for result in write_each(write, [item])]
