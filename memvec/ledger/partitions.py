"""Partitions: the memories of one audience, with a counter and a log of what changed."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    bindparam,
    delete,
    func,
    insert,
    literal_column,
    select,
    update,
)

from memvec.ledger.database import Database, damaged
from memvec.ledger.direct import rows_of
from memvec.ledger.schema import changes, grants, partitions, settings, versions
from memvec.records.access import Audience, Identity
from memvec.records.requests import Listing
from memvec.records.times import NEVER


class Partition(NamedTuple):
    id: int
    audience: Audience
    counter: int
    generation: int
    expires_at: int
    """When a session lapses."""
    is_large: bool
    """Whether it holds enough versions to be worth reading by itself."""


class Summary(NamedTuple):
    """What a search must know before it begins, read in one statement."""

    stamp: tuple[int, ...]
    """Differs once any of the caller's partitions has come, changed or gone."""
    expires_at: int
    """When the session among them lapses."""
    model: str | None
    fingerprint: str | None


def digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:40]


def session_key(name: str | None) -> str:
    """What stands for a session in an audience, since its name is the user's own text."""
    return digest("session", name or "")


def _encode(audience: Audience) -> str:
    fields = [audience.org, audience.home, sorted(audience.grants), audience.session]
    return json.dumps([*fields, audience.project] if audience.project else fields)


@lru_cache(maxsize=4096)
def decode_audience(encoded: str) -> Audience:
    try:
        org, home, principals, *place = json.loads(encoded)
        return Audience(org, home, frozenset(principals), *place)
    except (ValueError, TypeError):
        raise damaged() from None


@lru_cache(maxsize=16384)
def _reader_key(org: str, principal: str, session: str) -> str:
    return digest(org, principal, session)


def _reader_keys(identity: Identity, spaces: Sequence[str]) -> list[str]:
    """What `grants` lists for the partitions that a caller may read."""
    return [
        _reader_key(identity.org, each, space) for each in identity.principals for space in spaces
    ]


def _setting(name: str) -> ColumnElement[str]:
    return select(settings.c.value).where(settings.c.name == name).scalar_subquery()


def _versions_in(partition_id: ColumnElement[int]) -> Select[int]:
    return select(versions.c.id).where(versions.c.partition_id == partition_id)


_ANY_SESSION = "*"
_MOST_IN_A_SMALL_ONE = 200
_IS_LARGE = (
    _versions_in(partitions.c.id)
    .limit(literal_column("1"))
    .offset(literal_column(str(_MOST_IN_A_SMALL_ONE)))
    .exists()
)
_ALL = select(
    partitions.c.id,
    partitions.c.audience,
    partitions.c.counter,
    partitions.c.generation,
    partitions.c.expires_at,
    _IS_LARGE,
).order_by(partitions.c.id)
_GRANTED = select(grants.c.partition_id).where(
    grants.c.reader_key.in_(bindparam("reader_keys", expanding=True))
)
_BY_READER_KEYS = _ALL.where(partitions.c.id.in_(_GRANTED))
_NOT_EMPTY = select(partitions.c.id, partitions.c.project, _IS_LARGE).where(
    partitions.c.id.in_(_GRANTED.where(_versions_in(grants.c.partition_id).exists()))
)
# Counters only rise and a new partition has the highest id, so no two changes cancel out.
_SUMMARY = select(
    func.count(),
    func.max(partitions.c.id),
    func.sum(partitions.c.counter),
    func.min(partitions.c.expires_at),
    _setting("model"),
    _setting("fingerprint"),
).where(partitions.c.id.in_(_GRANTED))
_BY_DIGEST = _ALL.where(partitions.c.digest == bindparam("digest"))


def _decode(rows: Iterable[Sequence[Any]]) -> list[Partition]:
    return [Partition._make((row[0], decode_audience(row[1]), *row[2:])) for row in rows]


def granted(
    connection: Connection,
    identity: Identity,
    *,
    session: str | None = None,
    all_sessions: bool = False,
) -> list[Partition]:
    """The partitions that a caller may read, of any project. Sessions only if asked for."""
    keys = {"reader_keys": _reader_keys(identity, _spaces(session, all_sessions))}
    found = _decode(connection.execute(_BY_READER_KEYS, keys).all())
    return [partition for partition in found if identity.is_granted(partition.audience)]


def to_list(connection: Connection, identity: Identity, listing: Listing) -> dict[int, bool]:
    """The ids of those in view that hold anything, each with `is_large`. It decodes no audience."""
    layers, projects = listing.layers or (), listing.projects
    spaces = _spaces(listing.thread, listing.thread is None) if "session" in layers else [""]
    keys = _reader_keys(identity, spaces[1:] if layers == ("session",) else spaces)
    rows = rows_of(connection, _NOT_EMPTY, "reader_keys", keys)
    return {
        partition_id: is_large
        for partition_id, project, is_large in rows
        if identity.sees_project(project) and (projects is None or project in projects)
    }


def summary(connection: Connection, identity: Identity, session: str | None) -> Summary:
    """Of the partitions that `granted` would list."""
    keys = _reader_keys(identity, _spaces(session))
    ((*stamp, expires_at, model, fingerprint),) = rows_of(connection, _SUMMARY, "reader_keys", keys)
    return Summary(tuple(stamp), expires_at or NEVER, model, fingerprint)


def _spaces(session: str | None, all_sessions: bool = False) -> list[str]:
    if all_sessions:
        return ["", _ANY_SESSION]
    return [""] if session is None else ["", session_key(session)]


def ids_granted_to(identity: Identity, *, sessions: bool = False) -> Select[int]:
    """The same as a subquery."""
    return _ids_granted_in(identity, _spaces(None, sessions))


def session_ids(identity: Identity, name: str | None) -> Select[int]:
    """Of all the caller's sessions, or of the one with this name."""
    return _ids_granted_in(identity, _spaces(name, name is None)[1:])


def _ids_granted_in(identity: Identity, spaces: list[str]) -> Select[int]:
    reader_keys = _reader_keys(identity, spaces)
    return select(grants.c.partition_id).where(grants.c.reader_key.in_(reader_keys))


def ids_readable_by(identity: Identity, *, sessions: bool = False) -> Select[int]:
    ids = ids_granted_to(identity, sessions=sessions)
    if identity.project is None:
        return ids
    own = partitions.alias()
    return ids.join(own, own.c.id == grants.c.partition_id).where(
        own.c.project.in_(["", identity.project])
    )


def in_view(
    found: list[Partition], identity: Identity, projects: Sequence[str] | None = None
) -> list[Partition]:
    """Those in the caller's project or in none, and among `projects` if that is given."""
    wanted = (each for each in found if projects is None or each.audience.project in projects)
    return [each for each in wanted if identity.can_read(each.audience)]


def ids_in(org: str) -> Select[int]:
    return select(partitions.c.id).where(partitions.c.org == org)


def every(connection: Connection, org: str | None = None) -> list[Partition]:
    """The partitions of an org, or of the store, whoever may read them."""
    return _decode(connection.execute(_ALL if org is None else _ALL.where(partitions.c.org == org)))


def find(connection: Connection, audience: Audience) -> Partition | None:
    found = _decode(connection.execute(_BY_DIGEST, {"digest": digest(_encode(audience))}).all())
    return found[0] if found else None


def of_any_author(connection: Connection, named: Audience) -> list[Audience]:
    """The audiences that have these readers, and perhaps an author besides."""
    reader_key = _reader_key(named.org, min(named.grants), named.session)
    return [
        each.audience
        for each in _decode(
            connection.execute(_BY_READER_KEYS, {"reader_keys": [reader_key]}).all()
        )
        if (each.audience.home, each.audience.project) == (named.home, named.project)
        and named.grants <= each.audience.grants
        and len(each.audience.grants) <= len(named.grants) + 1
    ]


def is_at(connection: Connection, partition_id: int, generation: int) -> bool:
    """Whether a partition exists and nothing has left it since that generation began."""
    found = select(partitions.c.id).filter_by(id=partition_id, generation=generation)
    return connection.scalar(found) is not None


def ensure(database: Database, connection: Connection, audience: Audience) -> int:
    """The id of an audience's partition, which is created if need be."""
    if existing := find(connection, audience):
        return existing.id
    partition_id = next(database.new_ids(connection, 1))
    encoded = _encode(audience)
    row = {"id": partition_id, "digest": digest(encoded), "org": audience.org, "audience": encoded}
    connection.execute(
        insert(partitions), {**row, "project": audience.project, "counter": 0, "generation": 0}
    )
    spaces = [audience.session, _ANY_SESSION] if audience.session else [""]
    reader_keys = [
        _reader_key(audience.org, each, space) for each in audience.grants for space in spaces
    ]
    connection.execute(
        insert(grants), [{"reader_key": s, "partition_id": partition_id} for s in reader_keys]
    )
    return partition_id


def drop(connection: Connection, partition_id: int) -> None:
    connection.execute(delete(grants).where(grants.c.partition_id == partition_id))
    connection.execute(delete(changes).where(changes.c.partition_id == partition_id))
    connection.execute(delete(partitions).where(partitions.c.id == partition_id))


CHANGES_KEPT = 20_000
"""A cache that is further behind than this loads the partition anew."""

_ADVANCE = (
    update(partitions)
    .where(partitions.c.id == bindparam("partition"))
    .values(
        counter=partitions.c.counter + bindparam("steps"),
        generation=partitions.c.generation + bindparam("generations"),
    )
    .returning(partitions.c.counter)
)
_TRIM = delete(changes).where(
    changes.c.partition_id == bindparam("partition"), changes.c.counter <= bindparam("horizon")
)
_SINCE = select(changes.c.version_id).where(
    changes.c.partition_id == bindparam("partition"), changes.c.counter > bindparam("after")
)


def log_changes(
    connection: Connection, partition_id: int, version_ids: Sequence[int], *, shrank: bool
) -> dict[int, int]:
    """Record that versions came, changed or left, and return the counter value given to each."""
    steps = {"partition": partition_id, "steps": len(version_ids), "generations": int(shrank)}
    last: int = connection.execute(_ADVANCE, steps).scalar_one()
    counters = {version: n for n, version in enumerate(version_ids, last - len(version_ids) + 1)}
    connection.execute(_TRIM, {"partition": partition_id, "horizon": last - CHANGES_KEPT})
    connection.execute(
        insert(changes),
        [
            {"partition_id": partition_id, "counter": counters[version], "version_id": version}
            for version in version_ids[-CHANGES_KEPT:]
        ],
    )
    return counters


def changed_since(connection: Connection, partition_id: int, counter: int) -> list[int]:
    return sorted(set(connection.scalars(_SINCE, {"partition": partition_id, "after": counter})))


def start_new_generations(connection: Connection) -> None:
    """Outdate every cached copy and every vector index in the store."""
    connection.execute(delete(changes))
    connection.execute(
        update(partitions).values(
            counter=partitions.c.counter + CHANGES_KEPT + 1, generation=partitions.c.generation + 1
        )
    )
