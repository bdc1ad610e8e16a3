"""Every call that a caller makes on a store, declared once.

The REST route and the client's request come from the declaration. A store in this process answers
it with the method of `LocalBackend` that has its name.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Protocol, TypeVar

from memvec.records import requests
from memvec.records.archives import Archive, Imported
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

_Request = TypeVar("_Request")
_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class Call(Generic[_Request, _Answer]):
    name: str
    route: str
    """The HTTP method and the path below /v1. `{id}` stands for the request's id."""
    request: type[_Request]
    answer: type[_Answer]
    description: str
    writes: bool = False


class Backend(Protocol):
    """What runs a caller's checked requests: a store in this process, or a server."""

    def now(self) -> datetime: ...

    def in_project(self, project: str | None) -> "Backend": ...

    def run(self, call: Call[_Request, _Answer], request: _Request) -> _Answer: ...


_Nothing = type(None)

RECALL = Call(
    "recall",
    "POST /recall",
    requests.Search,
    list[Hit],
    "Search what the caller may read, best first.",
)
LIST_MEMORIES = Call(
    "list_memories",
    "POST /list",
    requests.Listing,
    Paged[Memory],
    "A page of the memories that pass the filters.",
)
GET = Call("get", "GET /memories/{id}", ById, Memory, "The current version.")
FIND = Call(
    "find", "POST /find", requests.ByName, Memory, "The memory that a link by name leads to."
)
HISTORY = Call(
    "history",
    "GET /memories/{id}/history",
    ById,
    list[Memory],
    "Every version that the caller may read, oldest first.",
)
LINKS = Call(
    "links",
    "GET /memories/{id}/links",
    ById,
    Links,
    "Where its links lead, and which memories link to it.",
)
CONFLICTS = Call(
    "conflicts",
    "GET /memories/{id}/conflicts",
    ById,
    list[Memory],
    "The memories that it may repeat or replace.",
)
REMEMBER_MANY = Call(
    "remember_many",
    "POST /batch/remember",
    Batch[requests.Draft],
    list[Memory],
    "Store many memories, all or none.",
    writes=True,
)
UPDATE_MANY = Call(
    "update_many",
    "POST /batch/update",
    Batch[requests.Edit],
    list[Memory],
    "Update many memories, all or none.",
    writes=True,
)
FORGET_MANY = Call(
    "forget_many",
    "POST /batch/forget",
    Batch[ById],
    _Nothing,
    "Erase many memories, all or none.",
    writes=True,
)
EXPORT_MANY = Call(
    "export_many",
    "POST /batch/export",
    Batch[ById],
    list[Archive],
    "Memories with their history and rulings.",
)
IMPORT_MANY = Call(
    "import_many",
    "POST /batch/import",
    Batch[Archive],
    list[Imported],
    "Write exported memories as the caller's own, all or none.",
    writes=True,
)
WITHDRAW = Call(
    "withdraw",
    "POST /withdraw",
    requests.Withdrawal,
    _Nothing,
    "Take a memory out of recall, and keep its history.",
    writes=True,
)
SUPERSEDE = Call(
    "supersede",
    "POST /supersede",
    requests.Supersession,
    _Nothing,
    "Settle a conflict: `other_id` replaces `id`.",
    writes=True,
)
RESTORE = Call(
    "restore",
    "POST /restore",
    requests.Versioned,
    Memory,
    "Undo a withdrawal or a supersede.",
    writes=True,
)
KEEP_BOTH = Call(
    "keep_both",
    "POST /keep-both",
    requests.Ruling,
    _Nothing,
    "Settle a conflict: both are true. `undo` takes that back.",
    writes=True,
)
SESSIONS = Call(
    "sessions",
    "POST /sessions/list",
    requests.SessionQuery,
    list[SessionState],
    "The caller's sessions that hold something, the last one used first.",
)
RENEW_SESSION = Call(
    "renew_session",
    "POST /sessions/renew",
    requests.SessionUse,
    _Nothing,
    "Count this moment as use of a session, and perhaps set its ttl.",
    writes=True,
)
ERASE_SESSION = Call(
    "erase_session",
    "POST /sessions/erase",
    requests.ByName,
    _Nothing,
    "Erase every item of a session.",
    writes=True,
)
STATS = Call("stats", "GET /stats", _Nothing, Stats, "Counts of what the caller may read.")
INDEX_HEALTH = Call(
    "index_health",
    "GET /index-health",
    _Nothing,
    list[IndexHealth],
    "How each of the caller's partitions is searched.",
)
AUDIT = Call(
    "audit",
    "POST /audit",
    requests.AuditQuery,
    Paged[AuditEntry],
    "Who changed what and when, newest first.",
)
RECORD_REFUSAL = Call(
    "record_refusal",
    "POST /audit/refusals",
    requests.Refusal,
    _Nothing,
    "Note that a policy on the client's side refused a write.",
    writes=True,
)
BOOKMARKS = Call(
    "bookmarks",
    "POST /bookmarks/get",
    requests.Bookmarks,
    dict[str, dict[str, Any]],
    "The caller's private loader state.",
)
SET_BOOKMARKS = Call(
    "set_bookmarks",
    "POST /bookmarks/set",
    requests.Bookmarks,
    _Nothing,
    "Set bookmarks, or delete them with null.",
    writes=True,
)

CALLS: list[Call[Any, Any]] = [each for each in vars().values() if isinstance(each, Call)]
