"""Finding a session whose name has been forgotten."""

from itertools import islice

from memvec.records import calls
from memvec.records.caller import BaseCaller
from memvec.records.requests import SessionQuery
from memvec.records.results import SessionState
from memvec.sessions.decisions import decisions_of
from memvec.sessions.items import ItemType, SessionInfo
from memvec.sessions.log import SessionLog
from memvec.sessions.plan import tasks_of
from memvec.text.quoting import one_line


def list_sessions(caller: BaseCaller, limit: int | None, offset: int) -> list[SessionInfo]:
    query = SessionQuery.check({"limit": limit, "offset": offset})
    found = [_describe(caller, each) for each in caller.backend.run(calls.SESSIONS, query)]
    return sorted(found, key=lambda each: each.last_active, reverse=True)


def session_names(caller: BaseCaller) -> list[str]:
    """The last one used first. It reads none of their tasks and decisions."""
    return [each.name for each in caller.backend.run(calls.SESSIONS, SessionQuery())]


def _describe(caller: BaseCaller, state: SessionState) -> SessionInfo:
    log = SessionLog(caller, state.name)
    tasks, decisions = tasks_of(log), decisions_of(log)
    said: tuple[ItemType, ...] = ("turn", "observation", "note", "correction")
    first = islice(log.walk(*said, first_page=4, oldest_first=True), 1)
    topics = [each.title for each in tasks] + [each.text for each in (*first, *decisions)]
    return SessionInfo(
        name=log.name,
        started_at=state.started_at,
        last_active=max([state.used_at, *(each.recorded_at for each in decisions)]),
        expires_at=state.expires_at,
        open_tasks=sum(each.is_open for each in tasks),
        about=one_line(next(iter(topics), "")),
    )
