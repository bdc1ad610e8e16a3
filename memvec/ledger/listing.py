"""Paging through, and counting, what one caller may read."""

import heapq
from collections import Counter
from collections.abc import Iterator
from datetime import tzinfo
from itertools import islice
from typing import Any

from sqlalchemy import Connection, Select, bindparam, false, func, or_, select, tuple_

from memvec.ledger import cursors, partitions
from memvec.ledger.schema import versions
from memvec.ledger.versions import (
    VERSIONS,
    has_status,
    hint,
    is_current,
    to_memories,
    to_version,
    unexpired,
    visible_to,
)
from memvec.records.access import Identity
from memvec.records.batches import batches
from memvec.records.facets import conditions, facets_of, period
from memvec.records.ranges import ranges
from memvec.records.requests import Listing
from memvec.records.results import Memory, Paged, Stats
from memvec.records.timeline import Version
from memvec.records.times import to_datetime
from memvec.records.values import Status

_PLACE = tuple_(versions.c.at, versions.c.id)
_IN_ONE = versions.c.partition_id == bindparam("partition")
_IN_ANY = versions.c.partition_id.in_(bindparam("partitions", expanding=True))
_MOST_ROWS_PER_FETCH = 2_000


def page(connection: Connection, identity: Identity, listing: Listing, now: int) -> Paged[Memory]:
    """By `at`, then by order of writing. A cursor stays good while memories come and go."""
    after = None if listing.cursor is None else cursors.unseal(connection, listing.cursor)
    rows = _narrowed(listing, now, identity.zone)
    walks = [
        _walk(connection, rows, some, listing, after)
        for some in _walked_together(partitions.to_list(connection, identity, listing))
    ]
    merged = heapq.merge(*walks, key=lambda v: (v.at, v.id), reverse=not listing.oldest_first)
    wanted, spans = conditions(listing), ranges(listing.where)
    passing = (
        version
        for version in merged
        if identity.is_granted(version.origin) and _passes(version, listing, wanted)
        if all(any(map(each.admits, each.values_in(version.statement.metadata))) for each in spans)
    )
    found = list(islice(passing, listing.limit + 1))
    shown = found[: listing.limit]
    more = len(found) > len(shown)
    return Paged[Memory](
        items=to_memories(connection, identity, shown, now),
        cursor=cursors.seal(connection, shown[-1].at, shown[-1].id) if more else None,
    )


def _walked_together(is_large: dict[int, bool]) -> Iterator[list[int]]:
    """A walk down a partition's index costs a page, whatever its size. Small ones share a walk."""
    yield from ([each] for each in is_large if is_large[each])
    yield from batches((each for each in is_large if not is_large[each]), _MOST_ROWS_PER_FETCH)


def _narrowed(listing: Listing, now: int, zone: tzinfo) -> Select[*tuple[Any, ...]]:
    statuses: tuple[Status, ...] = ("current",) if listing.status is None else listing.status
    rows = VERSIONS.where(
        versions.c.marker.is_(None),
        unexpired(now),
        or_(false(), *(has_status(status, now) for status in statuses)),
    )
    if listing.since or listing.until:
        rows = rows.where(versions.c.at.between(*period(listing, now, zone)))
    if listing.kinds is not None:
        rows = rows.where(versions.c.kind.in_(listing.kinds))
    # Left to `_passes` where it would lure the planner away from a narrower index.
    if listing.layers and len(listing.layers) == 1 and not (listing.key or listing.source):
        rows = rows.where(versions.c.layer == listing.layers[0])
    for field in ("key", "source", "thread"):
        if (value := getattr(listing, field)) is not None:
            rows = rows.where(versions.c[f"{field}_hint"] == hint(value))
    order = [versions.c.at, versions.c.id]
    return rows.order_by(*(order if listing.oldest_first else [each.desc() for each in order]))


def _walk(
    connection: Connection,
    rows: Select[*tuple[Any, ...]],
    partition_ids: list[int],
    listing: Listing,
    after: tuple[int, int] | None,
) -> Iterator[Version]:
    size = min(listing.limit + 1, _MOST_ROWS_PER_FETCH)
    # Only for a plain equality does PostgreSQL see that the index gives the order.
    rows = rows.where(_IN_ONE if len(partition_ids) == 1 else _IN_ANY)
    where = {"partition": partition_ids[0], "partitions": partition_ids}
    while True:
        rest = rows
        if after is not None:
            rest = rows.where(after < _PLACE if listing.oldest_first else after > _PLACE)
        fetched = connection.execute(rest.limit(size), where).all()
        yield from map(to_version, fetched)
        if len(fetched) < size:
            return
        after = fetched[-1].at, fetched[-1].id
        size = min(size * 4, _MOST_ROWS_PER_FETCH)


def _passes(version: Version, listing: Listing, wanted: list[frozenset[int]]) -> bool:
    content = version.statement
    if listing.key not in (None, content.key) or listing.source not in (None, content.source):
        return False
    facets = set(facets_of(version.scope, vars(content))) if wanted else set()
    return all(not facets.isdisjoint(options) for options in wanted)


def stats(connection: Connection, identity: Identity, now: int) -> Stats:
    groups = versions.c.scope, versions.c.kind, versions.c.layer
    rows = connection.execute(
        select(*groups, func.count(), func.min(versions.c.at), func.max(versions.c.at))
        .where(visible_to(identity, sessions=True), is_current(now))
        .group_by(*groups)
    ).all()
    scopes, kinds, layers = Counter[str](), Counter[str](), Counter[str]()
    dates = []
    for scope, kind, layer, count, oldest, newest in rows:
        layers[layer] += count
        if layer != "session":
            scopes[scope] += count
            kinds[kind or "none"] += count
            dates += [to_datetime(each, identity.zone) for each in (oldest, newest)]
    kept = select(func.count()).where(visible_to(identity), unexpired(now))
    return Stats(
        memories=scopes.total(),
        versions=connection.execute(kept).scalar_one(),
        scopes=scopes,
        kinds=kinds,
        layers=layers,
        oldest=min(dates, default=None),
        newest=max(dates, default=None),
    )
