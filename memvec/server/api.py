"""The REST routes. Whatever a user wrote travels in a body, out of the logs that URLs end up in."""

from collections.abc import AsyncIterator
from inspect import Parameter, Signature
from types import NoneType
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Body, Depends, Query, Request
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer

from memvec.caller import Caller
from memvec.errors import InvalidInput
from memvec.local.operations import read_only_access
from memvec.records import limits, requests, values
from memvec.records.archives import Archive
from memvec.records.calls import CALLS, Call
from memvec.records.results import (
    Erasure,
    Learned,
    Memory,
    Paged,
)
from memvec.remote.wire import Failure, TokenInfo, given
from memvec.server.markdown import Markdown, Piece, pieces
from memvec.server.review import Finding, ReviewQuery, review
from memvec.server.routing import ReadingCaller, ThreadedRoute, WritingCaller

_FAILURES = {
    400: "The body cannot be read.",
    401: "The token is missing, unknown, expired or revoked.",
    403: "The caller may not make this change.",
    404: "The memory is missing, or the caller may not read it.",
    409: "The memory is no longer the version that the request named.",
    422: "An argument is malformed or past a limit.",
    429: "Too many requests. Retry-After says how long to wait.",
    503: "The store or the model cannot be used just now.",
}

_EXAMPLE = {"text": "Pro costs $40 a month", "key": "pro-price"}

router = APIRouter(
    route_class=ThreadedRoute,
    # This only describes the token in OpenAPI. The gate checks it.
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={
        413: {"description": "The body is larger than the server accepts."},
        **{status: {"model": Failure, "description": why} for status, why in _FAILURES.items()},
    },
    generate_unique_id_function=lambda route: route.name,
)


class MemoryPatch(requests.Fields):
    """What is absent stays as it is, and null clears a field."""

    text: values.Text | None = None
    if_version: values.Name | None = None


class Confirmation(values.Request):
    user: values.Name
    """The token's own user, spelled out so that nobody erases themselves by accident."""


def _require_write_access(request: Request) -> None:
    if request.state.token.access != "write":
        raise read_only_access()


@router.get("/v1/me")
def whoami(me: ReadingCaller, request: Request) -> TokenInfo:
    """Who the token stands for."""
    return TokenInfo(identity=me.identity, access=request.state.token.access, now=me.now())


@router.get("/v1/me/export", responses={200: {"content": {"application/jsonl": {}}}})
def export(me: ReadingCaller, request: Request) -> StreamingResponse:
    """Everything that the caller may read, with history, as `memvec import` takes it."""
    lines = map(Archive.to_line, me.export())

    async def next_line() -> bytes | None:
        async with request.app.state.turns.take(request.state.token, writes=False):
            return await to_thread.run_sync(next, lines, None)

    async def stream() -> AsyncIterator[bytes]:
        while line := await next_line():
            yield line

    return StreamingResponse(stream(), media_type="application/jsonl")


@router.post("/v1/me/erase")
def erase_me(me: WritingCaller, confirmation: Confirmation, request: Request) -> Erasure:
    """Erase the caller's own memories, sessions and tokens. What they shared loses their name."""
    _require_write_access(request)
    if confirmation.user != me.identity.user:
        raise InvalidInput("user: give your own user name, to confirm; nobody else's is accepted")
    erased: Erasure = request.app.state.store.erase_user(me.identity.user, org=me.identity.org)
    return erased


@router.post("/v1/memories")
def remember(
    me: WritingCaller, draft: Annotated[requests.Draft, Body(examples=[_EXAMPLE])]
) -> Memory:
    """Store a memory. It is durable once this answers."""
    return me.remember(**given(draft))


@router.get("/v1/memories")
def newest(
    me: ReadingCaller,
    limit: Annotated[int, Query(ge=1, le=limits.PAGE_ITEMS)] = 50,
    cursor: str | None = None,
) -> Paged[Memory]:
    """A page of current memories, newest first."""
    page = me.list(limit=limit, cursor=cursor)
    return Paged[Memory](items=page, cursor=page.cursor)


@router.patch("/v1/memories/{id}")
def update(me: WritingCaller, id: str, change: MemoryPatch) -> Memory:
    """Write a new version that differs only in what is named."""
    return me.update(id, **given(change))


@router.delete("/v1/memories/{id}", status_code=204)
def forget(me: WritingCaller, id: str) -> None:
    """Erase every version."""
    me.forget(id)


# It waits for an LLM, so it takes no place in the queue of its org's writers.
@router.post("/v1/learn")
def learn(me: ReadingCaller, thread: requests.ByName, request: Request) -> Learned:
    """Have the server's LLM, if it has one, draw facts from a thread's new turns."""
    _require_write_access(request)
    return me.learn(thread.name)


@router.post("/v1/review")
def to_review(me: ReadingCaller, query: ReviewQuery) -> Paged[Finding]:
    """The conflicts and aged memories among one page of memories."""
    return review(me, query)


@router.post("/v1/markdown", response_model_exclude_defaults=True)
def parse_markdown(markdown: Markdown) -> list[Piece]:
    """A text as the pieces that the page builds its elements from. Nothing is read or stored."""
    return list(pieces(markdown.text))


def _check_size(batch: requests.Batch[Any], limit: int) -> None:
    """An import counts by its versions, unless it is of one memory, which cannot be split."""
    size = sum(len(each.versions) if isinstance(each, Archive) else 1 for each in batch.items)
    if size > limit and len(batch.items) > 1:
        raise InvalidInput(
            f"this server takes up to {limit:,} items at once; send fewer, or raise --max-batch"
        )


def _add_route(call: Call[Any, Any]) -> None:
    method, path = call.route.split()
    takes: dict[str, Any] = {"me": WritingCaller if call.writes else ReadingCaller}
    takes["request"] = Request
    if "{id}" in path:
        takes["id"] = str
    elif call.request is not NoneType:
        takes["body"] = call.request

    def endpoint(
        me: Caller, request: Request, body: object = None, id: str | None = None
    ) -> object:
        if call.writes and isinstance(body, requests.Batch):
            _check_size(body, request.app.state.batch_items)
        return me.backend.run(call, body if id is None else requests.ById.check({"id": id}))

    parameters = [Parameter(n, Parameter.KEYWORD_ONLY, annotation=a) for n, a in takes.items()]
    endpoint.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    is_silent = call.answer is NoneType
    router.add_api_route(
        f"/v1{path}",
        endpoint,
        methods=[method],
        name=call.name,
        description=call.description,
        response_model=None if is_silent else call.answer,
        status_code=204 if is_silent else None,
    )


for _call in CALLS:
    _add_route(_call)
