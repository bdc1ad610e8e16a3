"""The commands that hand memory to a model."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from memvec.agent.instructions import INSTRUCTIONS
from memvec.cli.invocation import Invocation, command


def register(app: typer.Typer) -> None:
    for each in (mcp, instructions):
        app.command()(each)


@command
def mcp(
    run: Invocation,
    write_scope: Annotated[
        list[str] | None,
        Option(
            "--write-scope",
            "--scope",
            metavar="SCOPE",
            help="A shared scope that the model may also write to; repeat for more.",
        ),
    ] = None,
    session: Annotated[
        str | None,
        Option(
            metavar="NAME",
            envvar="MEMVEC_SESSION",
            help="Holds the plan and the notes. Default: one for each working folder.",
        ),
    ] = None,
    read_only: Annotated[bool, Option("--read-only", help="Offer no tool that writes.")] = False,
) -> None:
    """Serve memory to an MCP client over standard input and output."""
    from memvec.agent.toolkit import Toolkit
    from memvec.integrations.mcp import serve_stdio

    name = str(Path.cwd()) if session is None else session
    scopes = ["user", *(write_scope or ())]
    serve_stdio(Toolkit(run.me, session=name, scopes=scopes, read_only=read_only))


@command
def instructions(run: Invocation) -> None:
    """Print a block for a system prompt, on when to read and write memory."""
    run.emit({"instructions": INSTRUCTIONS}, INSTRUCTIONS.rstrip())
