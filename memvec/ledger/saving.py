"""Puts a plan into the ledger, inside the transaction that it was made in."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from sqlalchemy import Connection, bindparam, insert, update

from memvec.ledger import audit, links, partitions
from memvec.ledger.chunks import Chunk, save_chunks
from memvec.ledger.database import Database, batches
from memvec.ledger.plan import Plan, validity
from memvec.ledger.schema import contents, mentions, versions
from memvec.ledger.versions import content_row, version_row
from memvec.records.access import Audience
from memvec.records.timeline import Version

_UPDATE = update(versions).where(versions.c.id == bindparam("version"))


def save(
    database: Database,
    connection: Connection,
    plan: Plan,
    chunks: Mapping[Version, Sequence[Chunk]],
) -> None:
    @cache
    def partition_of(audience: Audience) -> int:
        return partitions.ensure(database, connection, audience)

    ids = database.new_ids(connection, len(plan.added))
    for _, version in plan.added:
        version.id = next(ids)

    changed, shrunk = _changes(plan)
    counters = {
        audience: partitions.log_changes(
            connection, partition_of(audience), sorted(version_ids), shrank=audience in shrunk
        )
        for audience, version_ids in changed.items()
        if version_ids
    }

    def place(audience: Audience, version: Version) -> dict[str, int]:
        return {"partition_id": partition_of(audience), "entered": counters[audience][version.id]}

    for timeline, stored in plan.before.items():
        moved = timeline.audience != stored.audience
        for version, before in stored.validity.items():
            if moved or validity(version) != before:
                row = validity(version) | (place(timeline.audience, version) if moved else {})
                connection.execute(_UPDATE, {"version": version.id, **row})
        if moved:
            audit.follow(connection, timeline.id, partition_of(timeline.audience))

    for batch in batches(plan.added):
        rows = [
            version_row(version)
            | place(timeline.audience, version)
            | {"origin_id": partition_of(version.origin)}
            for timeline, version in batch
        ]
        connection.execute(insert(versions), rows)
        _save_statements(connection, [version for _, version in batch if version.content])
    pieces = [(version.id, chunk) for _, version in plan.added for chunk in chunks.get(version, ())]
    save_chunks(database, connection, pieces)

    events = [
        audit.Event(action, timeline.id, partition_of(timeline.audience), partition_of(origin))
        for action, timeline, origin in plan.actions
    ]
    audit.record(database, connection, plan.identity.org, plan.identity.user, plan.now, events)


def _changes(plan: Plan) -> tuple[dict[Audience, set[int]], set[Audience]]:
    """The versions that each partition must reload, and the partitions that a memory left."""
    changed: dict[Audience, set[int]] = defaultdict(set)
    shrunk = set()
    for timeline, stored in plan.before.items():
        moved = timeline.audience != stored.audience
        changed[timeline.audience].update(
            version.id
            for version in timeline.versions
            if moved or stored.validity.get(version) != validity(version)
        )
        if moved and stored.validity:
            changed[stored.audience].update(version.id for version in stored.validity)
            shrunk.add(stored.audience)
    return changed, shrunk


def _save_statements(connection: Connection, statements: Sequence[Version]) -> None:
    if statements:
        connection.execute(insert(contents), [content_row(each) for each in statements])
    if rows := [row for each in statements for row in links.mention_rows(each)]:
        connection.execute(insert(mentions), rows)
