"""What surrounds every answer: the headers that confine a browser, and one line in the log."""

import logging
import time

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memvec.errors import MemvecError
from memvec.server.failures import failure

log = logging.getLogger("memvec.server")

_HEADERS = {
    # Trusted Types turn any attempt to parse a string as markup into an error.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Envelope:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 0

        async def send_confined(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            await self._app(scope, receive, send_confined)
        except MemvecError as error:
            if status:
                raise
            await failure(error)(scope, receive, send_confined)
        finally:
            # The route's pattern, never the path or the query, which are the client's to fill.
            route = getattr(scope.get("route"), "path", "-")
            token = getattr(scope.get("state", {}).get("token"), "id", "-")
            elapsed = (time.perf_counter() - started) * 1000
            line = "%s %s %d %.0f ms token=%s"
            log.info(line, scope["method"][:10], route, status or 500, elapsed, token)
        return None
