"""How a version is laid out in rows, and how timelines are read back."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic_core import from_json
from sqlalchemy import ColumnElement, Connection, and_, bindparam, case, or_, select

from memvec.ledger.database import damaged
from memvec.ledger.direct import rows_of
from memvec.ledger.partitions import decode_audience, ids_granted_to, ids_readable_by
from memvec.ledger.schema import contents, partitions, versions
from memvec.records.access import Identity
from memvec.records.batches import batches
from memvec.records.facets import token
from memvec.records.results import Content, Memory
from memvec.records.timeline import Timeline, Version
from memvec.records.times import EARLIEST, LATEST, NEVER
from memvec.records.values import Status

_home = partitions.alias("home")
_origin = partitions.alias("origin")
_session = partitions.alias("session")

OUTLASTS_IDLENESS = and_(versions.c.pinned, versions.c.until == NEVER)
"""An open task or a correction. Only a ttl that its user chose ends it."""
_SESSION_ENDS = (
    select(
        case(
            (and_(OUTLASTS_IDLENESS, _session.c.ttl.is_(None)), NEVER), else_=_session.c.expires_at
        )
    )
    .where(_session.c.id == versions.c.partition_id)
    .correlate(versions)
    .scalar_subquery()
)
LAPSES_AT = case((versions.c.layer == "session", _SESSION_ENDS), else_=NEVER)

VERSIONS = select(
    versions.c.id,
    versions.c.memory_id,
    _origin.c.audience.label("origin"),
    versions.c.scope,
    versions.c.readers,
    versions.c.author,
    versions.c.writer,
    versions.c.at,
    versions.c.recorded_at,
    versions.c.expires_at,
    versions.c.until,
    versions.c.withdrawn,
    versions.c.marker,
    versions.c.begun,
    versions.c.ended,
    versions.c.replaced_by,
    versions.c.planned_at,
    LAPSES_AT.label("lapses_at"),
    contents.c.details,
    contents.c.text,
).select_from(
    versions.join(_origin, _origin.c.id == versions.c.origin_id).outerjoin(
        contents, and_(contents.c.id == versions.c.id, versions.c.marker.is_(None))
    )
)
"""Select rows for `to_version`."""

_VALIDITY = "at", "until", "expires_at", "withdrawn", "begun", "ended", "replaced_by", "planned_at"
_BY_ID = VERSIONS.where(versions.c.id.in_(bindparam("ids", expanding=True)))
_OF_MEMORIES = versions.c.memory_id.in_(bindparam("ids", expanding=True))
_WITH_HOME = VERSIONS.add_columns(_home.c.audience.label("home")).join(
    _home, _home.c.id == versions.c.partition_id
)
_BY_MEMORY = _WITH_HOME.where(_OF_MEMORIES).order_by(versions.c.at, versions.c.id)

RECENT_VERSIONS = 8
_LAST_OF_MEMORY = (
    _WITH_HOME.where(versions.c.memory_id == bindparam("memory"))
    .order_by(versions.c.until.desc(), versions.c.at.desc(), versions.c.id.desc())
    .limit(bindparam("recent"))
)
_other = versions.alias("other")
_LONG_MEMORIES = select(versions.c.memory_id).where(
    _OF_MEMORIES,
    versions.c.until == NEVER,
    select(_other.c.id)
    .where(_other.c.memory_id == versions.c.memory_id)
    .limit(1)
    .offset(bindparam("recent"))
    .exists(),
)


def hint(text: str | None) -> int | None:
    """Enough of a hash to narrow a look-up, and too little to give the text away."""
    return None if text is None else token(text) & 0xFFFFFFFF


def text_hint(content: Content) -> int | None:
    return hint(json.dumps([content.source, content.thread, content.position]) + content.text)


def unexpired(now: int) -> ColumnElement[bool]:
    return and_(versions.c.expires_at > now, now < LAPSES_AT)


def has_status(status: Status, now: int) -> ColumnElement[bool]:
    """`Version.status` in SQL."""
    over = or_(versions.c.ended, versions.c.until <= now, versions.c.until <= versions.c.at)
    begun = or_(versions.c.begun, versions.c.at <= now)
    return {
        "current": and_(~over, begun),
        "scheduled": and_(~over, ~begun),
        "replaced": and_(over, ~versions.c.withdrawn),
        "withdrawn": and_(over, versions.c.withdrawn),
    }[status]


def is_current(now: int) -> ColumnElement[bool]:
    return and_(has_status("current", now), unexpired(now))


def visible_to(identity: Identity, *, sessions: bool = False) -> ColumnElement[bool]:
    """A statement is for those in both its own audience and the memory's audience of today."""
    readable = ids_readable_by(identity, sessions=sessions)
    return and_(
        versions.c.partition_id.in_(readable),
        versions.c.origin_id.in_(ids_granted_to(identity, sessions=sessions)),
        versions.c.marker.is_(None),
    )


def readable_ids(
    connection: Connection, identity: Identity, memory_ids: Iterable[str], now: int
) -> set[str]:
    """Those of the memories that the caller may read."""
    ids = select(versions.c.memory_id).distinct()
    return {
        memory_id
        for batch in batches(set(memory_ids))
        for memory_id in connection.scalars(
            ids.where(
                versions.c.memory_id.in_(batch), visible_to(identity, sessions=True), unexpired(now)
            )
        )
    }


def to_memories(
    connection: Connection, identity: Identity, shown: Sequence[Version], now: int
) -> list[Memory]:
    """Versions as a caller gets them: in their zone, naming no successor that is hidden."""
    named = (each.replaced_by for each in shown if each.replaced_by)
    known, zone = readable_ids(connection, identity, named, now), identity.zone
    return [
        each.to_memory(now, zone, each.replaced_by if each.replaced_by in known else None)
        for each in shown
    ]


def validity(version: Version) -> dict[str, Any]:
    """The only columns that ever change in a saved version."""
    return {name: getattr(version, name) for name in _VALIDITY}


def version_row(version: Version) -> dict[str, Any]:
    """Every column of `versions` that does not depend on partitions."""
    content = version.content
    return {
        "id": version.id,
        "memory_id": version.memory_id,
        "scope": version.scope,
        "readers": None if version.readers is None else json.dumps(version.readers),
        "author": version.author,
        "writer": version.writer,
        **validity(version),
        "recorded_at": version.recorded_at,
        "marker": version.marker,
        "kind": content and content.kind,
        "layer": content and content.layer,
        "pinned": bool(content and content.pinned),
        "position": content and content.position,
        "text_hint": content and text_hint(content),
        "key_hint": content and hint(content.key),
        "source_hint": content and hint(content.source),
        "thread_hint": content and hint(content.thread),
    }


def content_row(version: Version) -> dict[str, Any]:
    details = version.statement.model_dump_json(exclude={"text"}, exclude_defaults=True)
    return {"id": version.id, "details": details.encode(), "text": version.statement.text.encode()}


def decode_readers(encoded: str) -> tuple[str, ...]:
    try:
        return tuple(from_json(encoded))
    except (ValueError, TypeError):
        raise damaged() from None


def to_version(row: Sequence[Any]) -> Version:
    (id_, memory_id, origin, scope, readers, *plain, details, text) = row[:20]
    try:
        version = Version(
            memory_id, decode_audience(origin), scope, readers and decode_readers(readers), *plain
        )
        if version.marker is None:
            version.content = Content(text=text.decode(), **from_json(details))
        for moment in (version.at, version.recorded_at, version.until, version.expires_at):
            if moment != NEVER and not EARLIEST <= moment <= LATEST:
                raise damaged()
    except (ValueError, TypeError, AttributeError):
        raise damaged() from None
    version.id = id_
    return version


def load_versions(connection: Connection, ids: Iterable[int]) -> dict[int, Version]:
    return {
        row[0]: to_version(row)
        for batch in batches(ids)
        for row in rows_of(connection, _BY_ID, "ids", batch)
    }


def load_timelines(connection: Connection, memory_ids: Iterable[str]) -> dict[str, Timeline]:
    """Whole timelines, whoever may read them. An unknown id is left out."""
    timelines: dict[str, Timeline] = {}
    for batch in batches(dict.fromkeys(memory_ids)):
        for row in connection.execute(_BY_MEMORY, {"ids": batch}).all():
            version = to_version(row)
            if version.memory_id not in timelines:
                timelines[row.memory_id] = Timeline(decode_audience(row.home), row.memory_id)
            timelines[version.memory_id].recent.append(version)
    return timelines


def load_recent(connection: Connection, memory_ids: Iterable[str]) -> dict[str, Timeline]:
    """The same, but a long one reads its earlier versions only if asked, on this connection."""
    wanted = dict.fromkeys(memory_ids)
    long = {
        memory_id: timeline
        for batch in batches(wanted)
        for memory_id in connection.scalars(
            _LONG_MEMORIES, {"ids": batch, "recent": RECENT_VERSIONS}
        ).all()
        if (timeline := _last_of(connection, memory_id))
    }
    return long | load_timelines(connection, (each for each in wanted if each not in long))


def _last_of(connection: Connection, memory_id: str) -> Timeline | None:
    """None unless the last few versions can stand for the whole."""
    which = {"memory": memory_id, "recent": RECENT_VERSIONS}
    rows = connection.execute(_LAST_OF_MEMORY, which).all()
    recent, read = list(map(to_version, reversed(rows))), {row.id for row in rows}
    if not (recent[0].ended and any(each.content for each in recent)):
        return None

    def read_earlier() -> list[Version]:
        whole = load_timelines(connection, [memory_id])[memory_id]
        return [each for each in whole.versions if each.id not in read]

    return Timeline(decode_audience(rows[0].home), memory_id, recent, read_earlier)
