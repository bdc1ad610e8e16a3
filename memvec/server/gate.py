"""What every request passes before a byte of its body is read: origin, token and rate."""

import math
import time
from collections.abc import Callable, Collection
from urllib.parse import unquote

from limits import RateLimitItem, RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from memvec.errors import PermissionDenied, StoreError
from memvec.records.tokens import Token
from memvec.remote.wire import PROJECT_HEADER, TIMEZONE_HEADER
from memvec.server.failures import failure
from memvec.server.turns import Turns
from memvec.store import Store

Authenticate = Callable[[str], Token | None]

_FAILURES_PER_ADDRESS = RateLimitItemPerMinute(600)


class Gate:
    """Closed by default: only the paths in `public` are served without a token."""

    def __init__(
        self,
        app: ASGIApp,
        *,
        store: Store,
        turns: Turns,
        authenticate: Authenticate,
        public: Collection[str],
        requests_per_minute: int,
    ) -> None:
        self._app = app
        self._store = store
        self._turns = turns
        self._authenticate = authenticate
        self._public = public
        self._rate = RateLimitItemPerMinute(requests_per_minute)
        self._limiter = FixedWindowRateLimiter(MemoryStorage())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else await self._check(Request(scope))
        await (refusal or self._app)(scope, receive, send)

    async def _check(self, request: Request) -> Response | None:
        is_public = request.scope["path"] in self._public
        if is_public and request.method in ("GET", "HEAD"):
            return None
        if _from_another_site(request):
            return failure(PermissionDenied("pages of other sites may not call this server"))
        return None if is_public else await self._admit(request)

    async def _admit(self, request: Request) -> Response | None:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        token = None
        if scheme.lower() == "bearer":
            token = await self._turns.briefly(lambda: self._authenticate(secret.strip()))
        if token is None:
            address = request.client.host if request.client else ""
            return self._over(_FAILURES_PER_ADDRESS, "address", address) or failure(
                PermissionDenied(
                    "the token is missing, unknown, expired or revoked; send one from "
                    "`memvec token create` as `Authorization: Bearer TOKEN`"
                ),
                status=401,
                headers={"WWW-Authenticate": "Bearer"},
            )
        request.state.token = token
        request.state.me = self._store.as_user(
            token.user,
            token.teams,
            read_teams=token.read_teams,
            org=token.org,
            admin=token.admin,
            read_only=token.access != "write",
            # Where the server stands says nothing of where its client does.
            timezone=request.headers.get(TIMEZONE_HEADER, "UTC"),
            project=unquote(request.headers.get(PROJECT_HEADER, "")) or None,
        )
        return self._over(self._rate, "token", token.id)

    def _over(self, rate: RateLimitItem, *key: str) -> Response | None:
        if self._limiter.hit(rate, *key):
            return None
        reset = self._limiter.get_window_stats(rate, *key).reset_time
        wait = max(math.ceil(reset - time.time()), 1)
        error = StoreError(f"more than {rate.amount:,} requests in a minute; wait {wait} s")
        return failure(error, status=429, headers={"Retry-After": str(wait)})


def _from_another_site(request: Request) -> bool:
    """Browsers say where a request comes from, and a page cannot change what they say."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
