"""The REST routes. Whatever a user wrote travels in a body, out of the logs that URLs end up in."""

from collections.abc import Iterator
from importlib import import_module
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer

from memvec.errors import InvalidInput
from memvec.records import limits, requests, values
from memvec.records.results import AuditEntry, Erasure, Hit, IndexHealth, Links, Memory, Stats
from memvec.remote.wire import Batch, Failure, Paged, Standing, given
from memvec.server.callers import Reader, Writer
from memvec.server.review import Finding, ReviewQuery, review

_FAILURES = {
    400: "The body cannot be read.",
    401: "The token is missing, unknown, expired or revoked.",
    403: "The caller may not make this change.",
    404: "The memory is missing, or the caller may not read it.",
    422: "An argument is malformed or past a limit.",
    429: "Too many requests. Retry-After says how long to wait.",
    503: "The store or the model cannot be used just now.",
}

router = APIRouter(
    # This only describes the token in OpenAPI. The gate checks it.
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={
        413: {"description": "The body is larger than the server accepts."},
        **{status: {"model": Failure, "description": why} for status, why in _FAILURES.items()},
    },
    generate_unique_id_function=lambda route: route.name,
)


class Change(requests.Fields):
    """What is absent stays as it is, and null clears a field."""

    text: values.Text | None = None


class Confirmation(values.Request):
    user: values.Name
    """The token's own user, spelled out so that nobody erases themselves by accident."""


@router.get("/v1/me")
def whoami(me: Reader, request: Request) -> Standing:
    """Who the token stands for."""
    return Standing(identity=me.identity, access=request.state.token.access, now=me.now())


@router.get("/v1/me/export", responses={200: {"content": {"application/jsonl": {}}}})
def export(me: Reader) -> StreamingResponse:
    """Everything that the caller may read, with history, as `memvec import` takes it."""
    lines: Iterator[bytes] = import_module("memvec.ingest").export_lines(me)
    return StreamingResponse(lines, media_type="application/jsonl")


@router.post("/v1/me/erase")
def erase_me(me: Writer, confirmation: Confirmation, request: Request) -> Erasure:
    """Erase the caller's own memories, sessions and tokens. What they shared loses their name."""
    if confirmation.user != me.identity.user:
        raise InvalidInput("user: give your own user name, to confirm; nobody else's is accepted")
    erased: Erasure = request.app.state.store.erase_user(me.identity.user, org=me.identity.org)
    return erased


@router.post("/v1/recall")
def recall(me: Reader, search: requests.Search) -> list[Hit]:
    """Search what the caller may read, best first."""
    return me.recall(**given(search))


@router.post("/v1/memories")
def remember(me: Writer, draft: requests.Draft) -> Memory:
    """Store a memory. It is durable once this answers."""
    return me.remember(**given(draft))


@router.get("/v1/memories")
def newest(
    me: Reader,
    limit: Annotated[int, Query(ge=1, le=limits.PAGE_ITEMS)] = 50,
    cursor: str | None = None,
) -> Paged[Memory]:
    """A page of current memories, newest first."""
    page = me.list(limit=limit, cursor=cursor)
    return Paged[Memory](items=page, cursor=page.cursor)


@router.post("/v1/list")
def list_memories(me: Reader, listing: requests.Listing) -> Paged[Memory]:
    """A page of the memories that pass the filters."""
    page = me.list(**given(listing))
    return Paged[Memory](items=page, cursor=page.cursor)


@router.get("/v1/memories/{id}")
def get(me: Reader, id: str) -> Memory:
    """The current version."""
    return me.get(id)


@router.patch("/v1/memories/{id}")
def update(me: Writer, id: str, change: Change) -> Memory:
    """Write a new version that differs only in what is named."""
    return me.update(id, **given(change))


@router.delete("/v1/memories/{id}", status_code=204)
def forget(me: Writer, id: str) -> None:
    """Erase every version."""
    me.forget(id)


@router.get("/v1/memories/{id}/history")
def history(me: Reader, id: str) -> list[Memory]:
    """Every version that the caller may read, oldest first."""
    return me.history(id)


@router.get("/v1/memories/{id}/links")
def links(me: Reader, id: str) -> Links:
    """Where its links lead, and which memories link to it."""
    return me.links(id)


@router.get("/v1/memories/{id}/conflicts")
def conflicts(me: Reader, id: str) -> list[Memory]:
    """The memories that it may repeat or replace."""
    return me.conflicts(id)


@router.post("/v1/batch/remember")
def remember_many(me: Writer, batch: Batch[requests.Draft]) -> list[Memory]:
    """Store many memories, all or none."""
    return me.remember_many(map(given, batch.items))


@router.post("/v1/batch/update")
def update_many(me: Writer, batch: Batch[requests.Edit]) -> list[Memory]:
    """Update many memories, all or none."""
    return me.update_many(map(given, batch.items))


@router.post("/v1/batch/forget", status_code=204)
def forget_many(me: Writer, batch: Batch[requests.ById]) -> None:
    """Erase many memories, all or none."""
    me.forget_many(item.id for item in batch.items)


@router.post("/v1/withdraw", status_code=204)
def withdraw(me: Writer, withdrawal: requests.Withdrawal) -> None:
    """Take a memory out of recall, and keep its history."""
    me.withdraw(**given(withdrawal))


@router.post("/v1/supersede", status_code=204)
def supersede(me: Writer, pair: requests.Pair) -> None:
    """Settle a conflict: `other_id` replaces `id`."""
    me.supersede(pair.id, by=pair.other_id)


@router.post("/v1/keep-both", status_code=204)
def keep_both(me: Writer, pair: requests.Pair) -> None:
    """Settle a conflict: both are true."""
    me.keep_both(pair.id, pair.other_id)


@router.post("/v1/review")
def to_review(me: Reader, query: ReviewQuery) -> Paged[Finding]:
    """The conflicts and aged memories among one page of memories."""
    return review(me, query)


@router.get("/v1/stats")
def stats(me: Reader) -> Stats:
    """Counts of what the caller may read."""
    return me.stats()


@router.get("/v1/index-health")
def index_health(me: Reader) -> list[IndexHealth]:
    """How each of the caller's partitions is searched."""
    return me.index_health()


@router.post("/v1/audit")
def audit(me: Reader, query: requests.AuditQuery) -> Paged[AuditEntry]:
    """Who changed what and when, newest first."""
    page = me.audit(**given(query))
    return Paged[AuditEntry](items=page, cursor=page.cursor)


@router.post("/v1/audit/refusals", status_code=204)
def record_refusal(me: Writer, refusal: requests.Refusal) -> None:
    """Note that a policy on the client's side refused a write."""
    me.record_refusal(refusal.code)


@router.post("/v1/bookmarks/get")
def bookmarks(me: Reader, place: requests.Bookmarks) -> dict[str, dict[str, Any]]:
    """The caller's private loader state."""
    return me.bookmarks(place.namespace)


@router.post("/v1/bookmarks/set", status_code=204)
def set_bookmarks(me: Writer, place: requests.Bookmarks) -> None:
    """Set bookmarks, or delete them with null."""
    me.set_bookmarks(place.namespace, place.changes)
