"""Puts a plan into the ledger, inside the transaction that it was made in."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from sqlalchemy import Connection, bindparam, delete, insert, tuple_, update

from memvec.ledger import audit, compatible, links, partitions, sessions
from memvec.ledger.chunks import Chunk, save_chunks
from memvec.ledger.database import Database
from memvec.ledger.erasure import erase_derived
from memvec.ledger.plan import Edits
from memvec.ledger.schema import contents, derivations, mentions, versions
from memvec.ledger.versions import content_row, validity, version_row
from memvec.records.access import Audience
from memvec.records.batches import batches
from memvec.records.timeline import Version

_UPDATE = update(versions).where(versions.c.id == bindparam("version"))


def save(
    database: Database,
    connection: Connection,
    plan: Edits,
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

    _save_stored(connection, plan, place)
    moved = [each for each, stored in plan.before.items() if each.audience != stored.audience]
    audit.follow(connection, {each.id: partition_of(each.audience) for each in moved})

    for batch in batches(plan.added):
        rows = [
            version_row(version)
            | place(timeline.audience, version)
            | {"origin_id": partition_of(version.origin)}
            for timeline, version in batch
        ]
        connection.execute(insert(versions), rows)
        _save_statements(connection, [version for _, version in batch if version.content])
    save_chunks(database, connection, chunks, plan.latest_stored())
    for marker in plan.removed:
        connection.execute(delete(versions).filter_by(id=marker.id))
    for (one, other), holds in plan.rulings.items():
        compatible.rule(connection, one, other, holds=holds)
    _save_derivations(database, connection, plan)
    for audience in (each for each in counters if each.session):
        sessions.renew(connection, partition_of(audience), plan.ttls.get(audience), plan.now)

    events = [
        audit.Event(action, timeline.id, partition_of(timeline.audience), partition_of(origin))
        for action, timeline, origin in plan.actions
    ]
    audit.record(database, connection, plan.org, plan.actor, plan.now, events)


def _changes(plan: Edits) -> tuple[dict[Audience, set[int]], set[Audience]]:
    """The versions that each partition must reload, and the partitions that a memory left."""
    changed: dict[Audience, set[int]] = defaultdict(set)
    shrunk = set()
    for timeline, stored in plan.before.items():
        moved = timeline.audience != stored.audience
        changed[timeline.audience].update(
            version.id
            for version in (timeline.versions if moved else timeline.recent)
            if moved or stored.validity.get(version) != validity(version)
        )
        if moved and stored.validity:
            changed[stored.audience].update(version.id for version in stored.validity)
            shrunk.add(stored.audience)
    return changed, shrunk


def _save_stored(
    connection: Connection, plan: Edits, place: Callable[[Audience, Version], dict[str, int]]
) -> None:
    edited, moved = [], []
    for timeline, stored in plan.before.items():
        for version, before in stored.validity.items():
            if version in plan.removed:
                continue
            row = {"version": version.id, **validity(version)}
            if timeline.audience != stored.audience:
                moved.append(row | place(timeline.audience, version))
            elif validity(version) != before:
                edited.append(row)
    for rows in (*batches(edited), *batches(moved)):
        connection.execute(_UPDATE, rows)


def _save_derivations(database: Database, connection: Connection, plan: Edits) -> None:
    for batch in batches(plan.derivations):
        pair = tuple_(derivations.c.memory_id, derivations.c.source_id)
        connection.execute(delete(derivations).where(pair.in_(batch)))
        connection.execute(
            insert(derivations), [{"memory_id": a, "source_id": b} for a, b in batch]
        )
    edited = [
        each.id for each in plan.changed() if each.audience.session and plan.before[each].validity
    ]
    erase_derived(database, connection, edited)


def _save_statements(connection: Connection, statements: Sequence[Version]) -> None:
    if statements:
        connection.execute(insert(contents), [content_row(each) for each in statements])
    if rows := [row for each in statements for row in links.mention_rows(each)]:
        connection.execute(insert(mentions), rows)
