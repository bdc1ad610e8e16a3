"""When a session lapses. Its partition holds the one deadline, so renewing it writes one row."""

from collections.abc import Iterable
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, literal_column, select, update

from memvec.ledger import audit, partitions
from memvec.ledger.database import Database
from memvec.ledger.erasure import erase_where
from memvec.ledger.schema import partitions as table
from memvec.ledger.schema import versions
from memvec.ledger.versions import LAPSES_AT, load_versions, unexpired
from memvec.records.access import Audience, Identity
from memvec.records.requests import SessionQuery
from memvec.records.results import SessionState
from memvec.records.times import DEFAULT_TTL, LATEST, NEVER, optional_datetime, to_datetime, to_span

_LONGEST_LAG = to_span(timedelta(minutes=1))
_UNUSED = {"ttl": None, "expires_at": NEVER}


def audience_of(identity: Identity, name: str) -> Audience:
    return Audience.of(identity.org, "user", identity.user, None, partitions.session_key(name))


def states(
    connection: Connection, identity: Identity, query: SessionQuery, now: int
) -> list[SessionState]:
    """The caller's sessions that hold something, the last one used first."""
    items = select(versions.c.id).where(
        versions.c.partition_id == table.c.id, versions.c.marker.is_(None), unexpired(now)
    )
    oldest = items.order_by(versions.c.at, versions.c.id).limit(1).scalar_subquery()
    rows = connection.execute(
        select(table.c.ttl, table.c.used_at, table.c.expires_at, oldest.label("oldest"))
        .where(table.c.id.in_(partitions.session_ids(identity, query.name)), items.exists())
        .order_by(table.c.used_at.desc().nulls_last(), table.c.id.desc())
        .limit(query.limit)
        .offset(query.offset)
    ).all()
    firsts, zone = load_versions(connection, [row.oldest for row in rows]), identity.zone
    return [
        SessionState(
            name=first.statement.thread or "",
            ttl=row.ttl and timedelta(microseconds=row.ttl),
            started_at=to_datetime(first.at, zone),
            used_at=to_datetime(row.used_at or first.recorded_at, zone),
            expires_at=optional_datetime(row.expires_at, zone) if row.expires_at > now else None,
        )
        for row in rows
        for first in [firsts[row.oldest]]
    ]


def ttl_of(connection: Connection, audience: Audience) -> int | None:
    partition = partitions.find(connection, audience) if audience.session else None
    return connection.scalar(select(table.c.ttl).filter_by(id=partition.id)) if partition else None


def needs_renewal(connection: Connection, audience: Audience, ttl: int | None, now: int) -> bool:
    """Reads that come in quick succession are not each worth a write."""
    partition = partitions.find(connection, audience)
    if partition is None:
        return ttl is not None
    row = connection.execute(select(table).filter_by(id=partition.id)).one()
    if ttl not in (None, row.ttl) or row.expires_at == NEVER:
        return True
    return bool(now - row.used_at >= min(_LONGEST_LAG, (row.ttl or DEFAULT_TTL) // 100))


def renew(connection: Connection, partition_id: int, ttl: int | None, now: int) -> None:
    """Count this moment as use. Call `purge` first, or what has lapsed would come back."""
    row = connection.execute(select(table).filter_by(id=partition_id)).one()
    ttl, used_at = ttl or row.ttl, max(now, row.used_at or now)
    deadline = min(used_at + (ttl or DEFAULT_TTL), LATEST)
    changes = {"ttl": ttl, "used_at": used_at, "expires_at": deadline}
    connection.execute(update(table).filter_by(id=partition_id).values(changes))


def _lapsed(now: int) -> ColumnElement[bool]:
    # The literal lets the planner see that the index of expiring sessions covers the query.
    return (table.c.expires_at <= now) & (table.c.expires_at < literal_column(str(NEVER)))


def purge(
    database: Database, connection: Connection, audiences: Iterable[Audience], now: int
) -> None:
    """Erase the items of those of these sessions that have lapsed, but for the pinned ones."""
    for audience in audiences:
        partition = partitions.find(connection, audience) if audience.session else None
        if partition and partition.expires_at <= now:
            which = (versions.c.partition_id == partition.id) & (now >= LAPSES_AT)
            events = erase_where(database, connection, which).events("expire")[audience.org]
            audit.record(database, connection, audience.org, None, now, events)
            connection.execute(update(table).filter_by(id=partition.id).values(_UNUSED))


def purge_lapsed(database: Database, now: int) -> None:
    with database.read() as connection:
        encoded = connection.scalars(select(table.c.audience).where(_lapsed(now))).all()
    for audience in map(partitions.decode_audience, encoded):
        with database.write(audience.org) as connection:
            purge(database, connection, [audience], now)


def erase(
    database: Database, connection: Connection, identity: Identity, name: str, now: int
) -> None:
    """Erase every version in a session, whatever its status."""
    if partition := partitions.find(connection, audience_of(identity, name)):
        outcome = erase_where(database, connection, versions.c.partition_id == partition.id)
        events = outcome.events("forget")[identity.org]
        audit.record(database, connection, identity.org, identity.user, now, events)
        connection.execute(update(table).filter_by(id=partition.id).values(_UNUSED))
