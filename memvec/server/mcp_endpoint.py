"""MCP over streamable HTTP. It keeps no state, so any replica answers any request."""

from contextlib import AbstractAsyncContextManager
from typing import Any

from mcp.server.mcpserver import Context
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import Receive, Scope, Send

from memvec.agent.toolkit import Toolkit
from memvec.integrations.mcp import build_server
from memvec.server.turns import Turns


def _toolkit(context: Context[Any, Any]) -> Toolkit:
    """The token says who, and the URL, which a person configures, where a model may write."""
    request: Any = context.request_context.request
    me = request.state.me
    return Toolkit(
        me.in_project(request.query_params.get("project", me.project)),
        session=request.query_params.get("session"),
        scopes=request.query_params.getlist("scope") or ["user"],
        read_only=request.state.token.access != "write",
    )


def _turn(context: Context[Any, Any], writes: bool) -> AbstractAsyncContextManager[None]:
    request: Any = context.request_context.request
    turns: Turns = request.app.state.turns
    return turns.take(request.state.token, writes=writes)


class McpEndpoint:
    def __init__(self, body_bytes: int) -> None:
        server = build_server(_toolkit, turn_for=_turn)
        # The gate checks tokens and origins, and the SDK's host check would refuse a proxy's name.
        unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        server.streamable_http_app(
            stateless_http=True,
            json_response=True,
            max_request_body_size=body_bytes,
            transport_security=unchecked,
        )
        self._requests = server.session_manager

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._requests.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._requests.handle_request(scope, receive, send)
