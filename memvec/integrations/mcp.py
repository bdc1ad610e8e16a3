"""The tools and the index, served over the Model Context Protocol."""

import logging
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from importlib.metadata import version
from typing import Any, TypeVar

from memvec.agent.arguments import TOOLS
from memvec.agent.instructions import INSTRUCTIONS
from memvec.agent.schemas import tool_schemas
from memvec.agent.toolkit import Toolkit, ToolResult
from memvec.errors import MemvecError
from memvec.integrations.extras import extra

with extra("mcp"):
    from anyio import to_thread
    from mcp.server import MCPServer
    from mcp.server.lowlevel.helper_types import ReadResourceContents
    from mcp.server.mcpserver import Context
    from mcp.server.mcpserver.exceptions import ResourceError
    from mcp.types import (
        CallToolResult,
        InputRequiredResult,
        Resource,
        TextContent,
        Tool,
        ToolAnnotations,
    )

INDEX_URI = "memvec://index"

ToolkitFor = Callable[[Context[Any, Any]], Toolkit]
TurnFor = Callable[[Context[Any, Any], bool], AbstractAsyncContextManager[None]]
"""What a call waits for and runs inside. It is told whether the call writes."""
_Answer = TypeVar("_Answer")

log = logging.getLogger("memvec")


class _Server(MCPServer[Any]):
    """Hands every call to the toolkit as it came.

    The SDK's own dispatch drops an unknown argument, where the policy must refuse and audit it.
    """

    def __init__(
        self,
        toolkit_for: ToolkitFor,
        schemas: Sequence[dict[str, Any]],
        turn_for: TurnFor,
        **options: Any,
    ) -> None:
        defaults = {"version": version("memvec"), "instructions": INSTRUCTIONS, "log_level": None}
        super().__init__("memvec", **{**defaults, **options})
        self._toolkit_for = toolkit_for
        self._schemas = schemas
        self._turn_for = turn_for

    async def list_tools(self) -> list[Tool]:
        return [_tool(each) for each in self._schemas]

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult:
        writes = name in TOOLS and TOOLS[name].writes
        try:
            result = await self._run(context, lambda tools: tools.call(name, arguments), writes)
        except MemvecError as error:
            result = ToolResult({"error": str(error)}, is_error=True)
        return CallToolResult(
            content=[TextContent(type="text", text=result.text)], is_error=result.is_error
        )

    async def list_resources(self) -> list[Resource]:
        description = "One line for each of the newest memories. Read it first."
        return [
            Resource(uri=INDEX_URI, name="index", description=description, mime_type="text/plain")
        ]

    async def read_resource(
        self, uri: Any, context: Context[Any, Any] | None = None
    ) -> Iterable[ReadResourceContents] | InputRequiredResult:
        if str(uri) != INDEX_URI:
            return await super().read_resource(uri, context)
        try:
            text = await self._run(context, lambda tools: tools.index(), writes=False)
        except MemvecError as error:
            raise ResourceError(str(error)) from None
        return [ReadResourceContents(text, "text/plain")]

    async def _run(
        self, context: Context[Any, Any] | None, use: Callable[[Toolkit], _Answer], writes: bool
    ) -> _Answer:
        given = context or Context(mcp_server=self)
        async with self._turn_for(given, writes):
            return await to_thread.run_sync(lambda: use(self._toolkit_for(given)))


def _tool(schema: dict[str, Any]) -> Tool:
    tool = TOOLS[schema["name"]]
    return Tool(
        name=schema["name"],
        description=schema["description"],
        input_schema=schema["parameters"],
        annotations=ToolAnnotations(
            read_only_hint=not tool.writes, destructive_hint=tool.destroys, open_world_hint=False
        ),
    )


def build_server(
    toolkit_for: ToolkitFor,
    *,
    schemas: Sequence[dict[str, Any]] | None = None,
    turn_for: TurnFor = lambda *_: nullcontext(),
    **options: Any,
) -> MCPServer[Any]:
    """A server that keeps no state: it asks `toolkit_for`, in a worker thread, on each request.

    `schemas` are the tools to advertise, by default all. `options` go to `MCPServer`.
    """
    return _Server(toolkit_for, tool_schemas() if schemas is None else schemas, turn_for, **options)


def serve_stdio(toolkit: Toolkit) -> None:
    """Serve one toolkit until the client hangs up. The model loads meanwhile, in the background."""

    def warm() -> None:
        try:
            toolkit.session.caller.recall("warm up", 1)
        except MemvecError as error:
            log.warning("Search is not ready: %s", error)

    # The SDK has moved stray output to standard error by the time that this runs.
    @asynccontextmanager
    async def lifespan(_: MCPServer[Any]) -> AsyncIterator[None]:
        # The pool waits for it on the way out: exiting in the middle of a model's load aborts.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(warm)
            yield

    build_server(lambda _: toolkit, schemas=toolkit.schemas(), lifespan=lifespan).run("stdio")
