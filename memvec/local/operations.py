"""A caller's calls, carried out on a store in this process. Requests arrive already checked."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import datetime
from typing import Any, TypeVar

from sqlalchemy import Connection

from memvec.errors import PermissionDenied, not_found
from memvec.index.health import index_health
from memvec.ledger import (
    audit,
    bookmarks,
    editing,
    endings,
    listing,
    partitions,
    remembering,
    sessions,
    successors,
    timeouts,
)
from memvec.ledger.audit import Event, events_on
from memvec.ledger.erasure import erase_where
from memvec.ledger.exporting import export
from memvec.ledger.importing import import_archives
from memvec.ledger.links import links_of, named
from memvec.ledger.plan import Plan
from memvec.ledger.schema import versions
from memvec.ledger.versions import load_recent, load_timelines, to_memories
from memvec.local.engine import Engine
from memvec.local.writing import write
from memvec.ranking.conflicts import conflicts
from memvec.ranking.recall import recall
from memvec.records import requests
from memvec.records.access import Identity
from memvec.records.archives import Archive, Imported
from memvec.records.batches import batches
from memvec.records.calls import Call
from memvec.records.requests import Batch, ById
from memvec.records.results import (
    AuditEntry,
    Hit,
    IndexHealth,
    Links,
    Memory,
    Paged,
    SessionState,
    Stats,
)
from memvec.records.timeline import Timeline, Version
from memvec.records.times import to_datetime, to_span

_Request = TypeVar("_Request")
_Answer = TypeVar("_Answer")


class LocalBackend:
    """Has one method for each call in `records.calls`."""

    def __init__(self, engine: Engine, identity: Identity, *, read_only: bool) -> None:
        self._engine = engine
        self._identity = identity
        self._read_only = read_only

    def now(self) -> datetime:
        return to_datetime(self._engine.now(), self._identity.zone)

    def in_project(self, project: str | None) -> "LocalBackend":
        return LocalBackend(
            self._engine, self._identity.in_project(project), read_only=self._read_only
        )

    def run(self, call: Call[_Request, _Answer], request: _Request) -> _Answer:
        if call.writes and self._read_only:
            raise read_only_access()
        self._engine.purge_if_due()
        answer: _Answer = getattr(self, call.name)(request)
        return answer

    def remember_many(self, batch: Batch[requests.Draft]) -> list[Memory]:
        return self._write(lambda plan: remembering.remember(plan, batch.items))

    def update_many(self, batch: Batch[requests.Edit]) -> list[Memory]:
        return self._write(lambda plan: editing.update(plan, batch.items))

    def withdraw(self, request: requests.Withdrawal) -> None:
        self._write(lambda plan: endings.withdraw(plan, request))

    def supersede(self, request: requests.Supersession) -> None:
        self._write(lambda plan: endings.supersede(plan, request))

    def restore(self, request: requests.Versioned) -> Memory:
        return self._write(lambda plan: endings.restore(plan, request))[0]

    def keep_both(self, request: requests.Ruling) -> None:
        self._write(lambda plan: endings.keep_both(plan, request))

    def import_many(self, batch: Batch[Archive]) -> list[Imported]:
        return write(
            self._engine,
            self._identity,
            lambda plan: import_archives(plan, batch.items),
            lambda _connection, _identity, imported, _now: imported,
        )

    def export_many(self, batch: Batch[ById]) -> list[Archive]:
        with self._reading() as (connection, now):
            return export(connection, self._identity, [each.id for each in batch.items], now)

    def forget_many(self, batch: Batch[ById]) -> None:
        with self._writing() as (connection, now):
            ids = list(dict.fromkeys(target.id for target in batch.items))
            timelines = self._timelines(connection, ids, now)
            for timeline in timelines:
                self._identity.require_write(timeline.audience)
            for some in batches(ids):
                erase_where(self._engine.database, connection, versions.c.memory_id.in_(some))
            self._audit(connection, events_on(connection, "forget", timelines), now)
        self._engine.scrub()

    def recall(self, request: requests.Search) -> list[Hit]:
        return recall(self._engine.searcher(self._identity), request)

    def conflicts(self, request: ById) -> list[Memory]:
        with self._reading() as (connection, now):
            version = self._present(connection, request.id, now)
        return conflicts(self._engine.searcher(self._identity), version)

    def get(self, request: ById) -> Memory:
        with self._reading() as (connection, now):
            version = self._present(connection, request.id, now)
            return to_memories(connection, self._identity, [version], now)[0]

    def find(self, request: requests.ByName) -> Memory:
        with self._reading() as (connection, now):
            if version := named(connection, self._identity, request.name, now):
                return version.to_memory(now, self._identity.zone)
        raise not_found(request.name)

    def history(self, request: ById) -> list[Memory]:
        with self._reading() as (connection, now):
            (timeline,) = self._timelines(connection, [request.id], now)
            found = successors.history(connection, self._identity, timeline, now)
            return to_memories(connection, self._identity, found, now)

    def links(self, request: ById) -> Links:
        with self._reading() as (connection, now):
            return links_of(
                connection, self._identity, self._present(connection, request.id, now), now
            )

    def list_memories(self, request: requests.Listing) -> Paged[Memory]:
        with self._reading() as (connection, now):
            return listing.page(connection, self._identity, request, now)

    def sessions(self, request: requests.SessionQuery) -> list[SessionState]:
        with self._reading() as (connection, now):
            return sessions.states(connection, self._identity, request, now)

    def renew_session(self, request: requests.SessionUse) -> None:
        database, audience = (
            self._engine.database,
            sessions.audience_of(self._identity, request.name),
        )
        ttl = to_span(request.ttl) if request.ttl else None
        with self._reading() as (connection, now):
            if not sessions.needs_renewal(connection, audience, ttl, now):
                return
        # With no ttl to set this comes from a read, which must not wait for a long writer.
        with nullcontext() if ttl else timeouts.shortened(), self._writing() as (connection, now):
            sessions.purge(database, connection, [audience], now)
            sessions.renew(connection, partitions.ensure(database, connection, audience), ttl, now)

    def erase_session(self, request: requests.ByName) -> None:
        with self._writing() as (connection, now):
            sessions.erase(self._engine.database, connection, self._identity, request.name, now)
        self._engine.scrub()

    def stats(self, _: None) -> Stats:
        with self._reading() as (connection, now):
            return listing.stats(connection, self._identity, now)

    def index_health(self, _: None) -> list[IndexHealth]:
        engine = self._engine
        with engine.database.read() as connection:
            return index_health(
                connection, self._identity, engine.index_manager, engine.ann_threshold
            )

    def audit(self, request: requests.AuditQuery) -> Paged[AuditEntry]:
        with self._engine.database.read() as connection:
            return audit.page(connection, self._identity, request)

    def record_refusal(self, request: requests.Refusal) -> None:
        with self._writing() as (connection, now):
            self._audit(connection, [Event(f"refuse:{request.code}")], now)

    def bookmarks(self, request: requests.Bookmarks) -> dict[str, dict[str, Any]]:
        with self._engine.database.read() as connection:
            return bookmarks.read(connection, self._identity, request.namespace)

    def set_bookmarks(self, request: requests.Bookmarks) -> None:
        with self._writing() as (connection, _):
            bookmarks.write(connection, self._identity, request)

    @contextmanager
    def _reading(self) -> Iterator[tuple[Connection, int]]:
        with self._engine.database.read() as connection:
            yield connection, self._engine.now()

    @contextmanager
    def _writing(self) -> Iterator[tuple[Connection, int]]:
        with self._engine.database.write(self._identity.org) as connection:
            yield connection, self._engine.now()

    def _write(self, change: Callable[[Plan], list[Version]]) -> list[Memory]:
        return write(self._engine, self._identity, change, to_memories)

    def _audit(self, connection: Connection, events: Sequence[Event], now: int) -> None:
        me = self._identity
        audit.record(self._engine.database, connection, me.org, me.user, now, events)

    def _timelines(self, connection: Connection, ids: Sequence[str], now: int) -> list[Timeline]:
        found = load_timelines(connection, ids)
        for memory_id in ids:
            if memory_id not in found or not found[memory_id].readable(self._identity, now):
                raise not_found(memory_id)
        return [found[memory_id] for memory_id in ids]

    def _present(self, connection: Connection, memory_id: str, now: int) -> Version:
        timeline = load_recent(connection, [memory_id]).get(memory_id)
        version = timeline.editable(self._identity, now) if timeline else None
        if version is None:
            raise not_found(memory_id)
        return version


def read_only_access() -> PermissionDenied:
    return PermissionDenied("this access is read-only; a change takes a token with write access")
