"""How a route runs: as the caller that the gate made from the token, in its turn, in a thread."""

from collections.abc import Callable, Coroutine
from functools import wraps
from inspect import signature
from typing import Annotated, Any

from anyio import to_thread
from fastapi import Depends, Request, Response
from fastapi.routing import APIRoute

from memvec.caller import Caller

_Handler = Callable[[Request], Coroutine[Any, Any, Response]]


async def _caller(request: Request) -> Caller:
    me: Caller = request.state.me
    return me


ReadingCaller = Annotated[Caller, Depends(_caller)]
WritingCaller = Annotated[Caller, "waits among the writers", Depends(_caller)]


class ThreadedRoute(APIRoute):
    """FastAPI checks a body and encodes an answer on the event loop, where a large one would stop
    every other request. This does all of its handling in one thread, with one hand-over."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        @wraps(endpoint)
        async def in_place(**arguments: Any) -> Any:
            return endpoint(**arguments)

        takes = signature(endpoint).parameters.values()
        self._writes = any(each.annotation == WritingCaller for each in takes)
        super().__init__(path, in_place, **options)

    def get_route_handler(self) -> _Handler:
        handler = super().get_route_handler()

        async def in_turn(request: Request) -> Response:
            size = len(await request.body()) if self.body_field else 0
            async with request.app.state.turns.take(
                request.state.token, writes=self._writes, size=size
            ):
                return await to_thread.run_sync(_without_waiting, handler, request)

        return in_turn


def _without_waiting(handler: _Handler, request: Request) -> Response:
    """With the body read, the handler has nothing to wait for, so it needs no event loop."""
    try:
        handler(request).send(None)
    except StopIteration as finished:
        response: Response = finished.value
        return response
    raise RuntimeError("a route's dependency awaited something")
