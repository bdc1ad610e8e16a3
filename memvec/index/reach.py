"""Which partitions a caller's search opens, and which of them are held together.

One row from the ledger tells whether any has changed, so they are listed again only then.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from memvec.forks import ProcessLock
from memvec.ledger import partitions
from memvec.ledger.partitions import Partition, Summary
from memvec.records.access import Identity

_FEWEST_POOLED = 16
"""A pool is one caller's own copy, so it must save more than sharing the partitions would."""
_MOST_REMEMBERED = 100_000  # Partitions, over all callers.


class Group(NamedTuple):
    """What is cached and searched as one: a partition, or a pool of small ones."""

    key: Hashable
    counters: dict[int, int]
    """By partition id."""
    partition: Partition | None
    """None for a pool, which has no vector index."""


class Reach(NamedTuple):
    granted: Sequence[int]
    """The ids of all that the caller may read, of any project."""
    groups: Sequence[Group]


class Reaches:
    def __init__(self) -> None:
        self._known: dict[Hashable, tuple[object, Reach]] = {}
        self._size = 0
        self._lock = ProcessLock()

    def of(
        self,
        connection: Connection,
        identity: Identity,
        session: str | None,
        projects: Sequence[str] | None,
        summary: Summary,
        now: int,
    ) -> Reach:
        """`summary` is of the same caller and session, in the same snapshot."""
        caller = identity.org, identity.principals, identity.project, projects
        state = summary.stamp, summary.expires_at > now
        known = self._known.get((caller, session))
        if known and known[0] == state:
            return known[1]
        granted = partitions.granted(connection, identity, session=session)
        granted = [each for each in granted if each.expires_at > now]
        groups = _grouped(partitions.in_view(granted, identity, projects), caller)
        reach = Reach([each.id for each in granted], groups)
        with self._lock:
            if self._size > _MOST_REMEMBERED:
                self._known, self._size = {}, 0
            self._known[caller, session] = state, reach
            self._size += len(granted) + 1 - (len(known[1].granted) + 1 if known else 0)
        return reach


def _grouped(found: Sequence[Partition], pool_key: Hashable) -> list[Group]:
    small = {e.id: e.counter for e in found if not (e.is_large or e.audience.session)}
    pooled = small if len(small) >= _FEWEST_POOLED else {}
    alone = [Group(e.id, {e.id: e.counter}, e) for e in found if e.id not in pooled]
    return [*alone, Group(pool_key, pooled, None)] if pooled else alone
