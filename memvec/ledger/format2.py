"""The migration from format 1 to format 2."""

import json
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, insert, inspect, select, update
from sqlalchemy.schema import CreateColumn

from memvec.ledger.database import Database
from memvec.ledger.erasure import erase_derived
from memvec.ledger.keys import settle_keys
from memvec.ledger.schema import chunks, contents, derivations, metadata, partitions, versions
from memvec.ledger.versions import hint, load_timelines
from memvec.records import format1
from memvec.records.batches import batches
from memvec.records.times import DEFAULT_TTL, NEVER, to_micros, to_span

_IS_SESSION_ITEM = (versions.c.layer == "session") & versions.c.marker.is_(None)


def upgrade(database: Database, connection: Connection) -> None:
    if "seat" in {each["name"] for each in inspect(connection).get_columns("grants")}:
        connection.exec_driver_sql("ALTER TABLE grants RENAME COLUMN seat TO reader_key")
    _add_missing_columns(connection)
    connection.exec_driver_sql("DROP INDEX IF EXISTS ix_versions_memory_id")
    if connection.dialect.name == "postgresql":
        # Its names are too long for a primary key, and logical replication needs one or this.
        connection.exec_driver_sql("ALTER TABLE bookmarks REPLICA IDENTITY FULL")
        connection.exec_driver_sql("ALTER TABLE chunks ALTER sentences SET STATISTICS 0")
    elif connection.execute(update(chunks).values(shared_id=None)).rowcount:
        # SQLite adds a column to a row at its next write. An erasure must not be that write,
        # since a row that grows can move its neighbours and leave copies of them.
        database.request_rewrite(connection)
    # The last write stands in for the present: the store's clock is not known here.
    if (now := connection.scalar(select(func.max(versions.c.recorded_at)))) is None:
        return
    _mark_cancelled(connection)
    session_ids = connection.scalars(
        select(versions.c.partition_id).where(_IS_SESSION_ITEM).distinct()
    )
    for partition_id in session_ids.all():
        _upgrade_session(database, connection, partition_id)
    restricted = select(versions.c.partition_id).where(versions.c.readers.is_not(None))
    orgs = select(partitions.c.org).where(partitions.c.id.in_(restricted)).distinct()
    for org in connection.scalars(orgs).all():
        settle_keys(database, connection, org, now)


def _add_missing_columns(connection: Connection) -> None:
    metadata.create_all(connection)
    catalog = inspect(connection)
    for table in metadata.tables.values():
        present = {each["name"] for each in catalog.get_columns(table.name)}
        if missing := [each for each in table.columns if each.name not in present]:
            for column in missing:
                definition = CreateColumn(column).compile(connection)
                connection.exec_driver_sql(f"ALTER TABLE {table.name} ADD COLUMN {definition}")
            for index in table.indexes:
                index.create(connection, checkfirst=True)


def _mark_cancelled(connection: Connection) -> None:
    never_held = (versions.c.recorded_at < versions.c.at) & (versions.c.at == versions.c.until)
    memory_ids = connection.scalars(select(versions.c.memory_id).where(never_held)).all()
    for timeline in load_timelines(connection, memory_ids).values():
        statements = [each for each in timeline.versions if each.content]
        if timeline.ending and (cancelled := format1.cancelled(statements)):
            rows = update(versions).where(versions.c.id.in_([each.id for each in cancelled]))
            connection.execute(rows.values(planned_at=statements[-len(cancelled) - 1].at - 1))


def _upgrade_session(database: Database, connection: Connection, partition_id: int) -> None:
    """Move the deadline from the items to the partition, and control state out of metadata."""
    rows = connection.execute(
        select(versions, contents.c.details)
        .join_from(versions, contents, contents.c.id == versions.c.id)
        .where(versions.c.partition_id == partition_id, _IS_SESSION_ITEM)
        .order_by(versions.c.id)
    ).all()
    headers = [row for row in rows if row.source_hint == hint(format1.HEADER)]
    deadline = headers[-1].expires_at if headers else NEVER
    if deadline != NEVER:
        chosen = format1.chosen_ttl(json.loads(headers[-1].details))
        ttl = to_span(chosen) if chosen else None
        session = {"ttl": ttl, "used_at": deadline - (ttl or DEFAULT_TTL), "expires_at": deadline}
        connection.execute(update(partitions).filter_by(id=partition_id).values(session))
    for batch in batches(_upgraded(row, deadline) for row in rows):
        for table, changes in zip((versions, contents), zip(*batch, strict=True), strict=True):
            connection.execute(update(table).where(table.c.id == bindparam("row")), changes)
    # A row whose length changed may have left a copy behind, out of reach of its erasure.
    database.request_rewrite(connection)

    # Which items a summary was made from is not known, so it goes with any of them.
    summaries = {row.memory_id for row in rows if row.source_hint == hint(format1.SUMMARY)}
    steps = [row for row in rows if row.key_hint is None]
    pairs = {(summary, row.memory_id) for summary in summaries for row in steps}
    for some in batches(pairs):
        connection.execute(insert(derivations), [{"memory_id": a, "source_id": b} for a, b in some])
    erase_derived(database, connection, {row.memory_id for row in steps if row.until != NEVER})


def _upgraded(row: Row[*tuple[Any, ...]], deadline: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """The changes to an item's row of `versions`, and to its row of `contents`."""
    details = json.loads(row.details)
    expires_at, pinned = NEVER if row.expires_at == deadline else row.expires_at, False
    if item := format1.session_item(details):
        details |= {"metadata": item.metadata, "state": item.state}
        expires_at, pinned = to_micros(item.expires_at) if item.expires_at else NEVER, item.pinned
    return (
        {"row": row.id, "expires_at": expires_at, "pinned": pinned},
        {"row": row.id, "details": json.dumps(details, ensure_ascii=False).encode()},
    )
