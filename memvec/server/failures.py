"""Errors as responses. None repeats a request's body or describes the server's insides."""

import logging
from collections.abc import Mapping

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from memvec.errors import InvalidInput, MemvecError, NotFound
from memvec.records.values import Request as CheckedRequest
from memvec.remote.wire import STATUS_OF, Failure

log = logging.getLogger("memvec.server")


def failure(
    error: MemvecError, *, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    kind = next((each for each in STATUS_OF if isinstance(error, each)), MemvecError)
    # A message may quote the start of an argument, and a lone surrogate cannot be sent.
    message = str(error).encode(errors="replace").decode()
    status = status or STATUS_OF.get(kind, 500)
    if status >= 500:
        log.error("%s: %s", kind.__name__, message)
        message = "the server cannot use its store or its model just now; its log says why"
    body = Failure(error=kind.__name__, message=message).model_dump_json()
    return Response(body, status, headers, media_type="application/json")


def install(app: FastAPI) -> None:
    @app.exception_handler(MemvecError)
    async def refused(_: Request, error: MemvecError) -> Response:
        return failure(error)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        fault = error.errors()[0]
        if fault["type"] == "json_invalid" or isinstance(fault.get("input"), bytes):
            return failure(InvalidInput("send the body as JSON, with that Content-Type"))
        place = ".".join(str(part)[:40] for part in fault["loc"][1:])
        if fault["type"] == "extra_forbidden":
            return failure(InvalidInput(f"unknown argument {place!r}; /openapi.json lists them"))
        return failure(InvalidInput(CheckedRequest._explain(fault | {"loc": (place,)})))

    @app.exception_handler(HTTPException)
    async def unrouted(_: Request, error: HTTPException) -> Response:
        kind = NotFound if error.status_code == 404 else InvalidInput
        explained = kind(f"{error.detail}; /openapi.json describes the routes")
        return failure(explained, status=error.status_code, headers=error.headers)
