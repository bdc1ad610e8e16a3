"""Who did what, and when. A row holds names, ids and an action code, and nothing a user wrote."""

import heapq
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, and_, bindparam, insert, or_, select, update

from memvec.ledger import cursors, partitions
from memvec.ledger.database import Database
from memvec.ledger.schema import audit
from memvec.records.access import Identity
from memvec.records.batches import batches
from memvec.records.requests import AuditQuery
from memvec.records.results import AuditEntry, Paged
from memvec.records.timeline import Timeline
from memvec.records.times import to_datetime


class Event(NamedTuple):
    action: str
    memory_id: str | None = None
    partition_id: int | None = None
    origin_id: int | None = None


def events_on(connection: Connection, action: str, timelines: Sequence[Timeline]) -> list[Event]:
    found = (partitions.find(connection, audience) for audience in {t.audience for t in timelines})
    ids = {partition.audience: partition.id for partition in found if partition}
    return [Event(action, each.id, ids[each.audience], ids[each.audience]) for each in timelines]


def record(
    database: Database,
    connection: Connection,
    org: str,
    actor: str | None,
    now: int,
    events: Sequence[Event],
) -> None:
    ids = database.new_ids(connection, len(events))
    common = {"org": org, "actor": actor, "at": now}
    for batch in batches(events):
        rows = [{"id": next(ids), **common, **event._asdict()} for event in batch]
        connection.execute(insert(audit), rows)


def follow(connection: Connection, homes: Mapping[str, int]) -> None:
    """A memory's trail goes with it, so whoever loses the memory loses sight of the trail."""
    trail = update(audit).where(audit.c.memory_id == bindparam("memory"))
    for batch in batches(homes):
        connection.execute(trail, [{"memory": each, "partition_id": homes[each]} for each in batch])


def page(connection: Connection, identity: Identity, query: AuditQuery) -> Paged[AuditEntry]:
    """Newest first. A row shows to those in both the audience of then and that of today."""
    granted = partitions.granted(connection, identity, all_sessions=True)
    mine = [each.id for each in partitions.in_view(granted, identity)]
    own_actions = audit.c.actor == identity.user
    if identity.admin:
        own_actions = or_(own_actions, audit.c.action == "erase_user")
    branches = [and_(audit.c.partition_id.is_(None), audit.c.org == identity.org, own_actions)]
    branches += [audit.c.partition_id == each for each in mine]

    rows = select(audit).order_by(audit.c.id.desc()).limit(query.limit + 1)
    rows = rows.where(
        or_(
            audit.c.origin_id.is_not_distinct_from(audit.c.partition_id),
            audit.c.origin_id.in_(partitions.ids_granted_to(identity)),
        )
    )
    if query.id is not None:
        rows = rows.where(audit.c.memory_id == query.id)
    if query.cursor is not None:
        rows = rows.where(audit.c.id < cursors.unseal(connection, query.cursor)[1])
    found = heapq.nlargest(
        query.limit + 1,
        (row for branch in branches for row in connection.execute(rows.where(branch)).all()),
        key=lambda row: row.id,
    )
    shown = found[: query.limit]
    return Paged[AuditEntry](
        items=[
            AuditEntry(
                at=to_datetime(row.at, identity.zone),
                actor=row.actor,
                action=row.action,
                memory_id=row.memory_id,
            )
            for row in shown
        ],
        cursor=cursors.seal(connection, 0, shown[-1].id) if len(found) > len(shown) else None,
    )
