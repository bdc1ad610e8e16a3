"""Puts the server together."""

import warnings
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Literal

from anyio import to_thread
from fastapi import APIRouter, FastAPI, Request
from pydantic.warnings import UnsupportedFieldAttributeWarning
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import Response
from starlette.routing import Route

from memvec.records import limits
from memvec.records.results import Result
from memvec.remote.wire import Failure
from memvec.server import api, failures, optional_mcp, sign_in, turns
from memvec.server.defaults import BODY_MEGABYTES, REQUESTS_PER_MINUTE
from memvec.server.envelope import Envelope
from memvec.server.gate import Gate
from memvec.store import Store

_PAGE = Path(__file__).parent / "page"
# Spelled out, since a system's own table of types can be wrong about scripts.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}

_open_routes = APIRouter()


class Health(Result):
    status: Literal["ok", "degraded"]
    """Degraded while a Chroma server is down: answers are right, and slower."""


@_open_routes.get("/health", operation_id="health", responses={503: {"model": Failure}})
async def health(request: Request) -> Health:
    """Whether this replica can answer. It takes no token, and tells nothing else."""
    is_whole = await request.app.state.turns.briefly(request.app.state.store.check)
    return Health(status="ok" if is_whole else "degraded")


def _page_routes() -> list[Route]:
    def route(file: Path) -> Route:
        content, media_type = file.read_bytes(), _MEDIA_TYPES[file.suffix]

        async def serve(_: Request) -> Response:
            return Response(content, media_type=media_type)

        return Route("/" if file.name == "index.html" else f"/page/{file.name}", serve)

    return [route(file) for file in _PAGE.iterdir() if file.suffix in _MEDIA_TYPES]


def create_app(
    store: Store,
    *,
    requests_per_minute: int = REQUESTS_PER_MINUTE,
    body_megabytes: int = BODY_MEGABYTES,
    batch_items: int | None = None,
    local: sign_in.LocalSignIn | None = None,
) -> FastAPI:
    """The ASGI application over an open store. With `local`, its token is the only valid one."""
    # FastAPI silences this itself, except for models that are built on first use, as ours are.
    warnings.filterwarnings("ignore", "The 'alias' attribute", UnsupportedFieldAttributeWarning)
    body_bytes = body_megabytes * 1_000_000
    mcp, page = optional_mcp.endpoint(body_bytes), _page_routes()
    queues = turns.Turns(store)
    public = {"/health", "/openapi.json", *(route.path for route in page)}

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        to_thread.current_default_thread_limiter().total_tokens = turns.THREADS
        async with mcp.running():
            yield

    loopback_only = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    app = FastAPI(
        title="memvec",
        version=version("memvec"),
        summary="Long-term memory for AI agents",
        # Both would load scripts from a CDN.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        lifespan=lifespan,
        middleware=[
            Middleware(Envelope),
            *([loopback_only] if local else []),
            Middleware(
                Gate,
                store=store,
                turns=queues,
                authenticate=local.check if local else store.tokens.check,
                public=public | {sign_in.PATH} if local else public,
                requests_per_minute=requests_per_minute,
            ),
            Middleware(RequestBodyLimitMiddleware, max_body_size=body_bytes),
        ],
    )
    app.state.store = store
    app.state.turns = queues
    app.state.batch_items = batch_items or (
        limits.SERVED_BATCH_ITEMS if isinstance(store.path, Path) else limits.BATCH_ITEMS
    )
    failures.install(app)
    for router in (api.router, _open_routes, *([local.router] if local else [])):
        app.include_router(router)
    app.router.routes += [Route("/mcp", mcp), *page]
    return app
