"""The commands that serve a store, and the one that moves it to PostgreSQL."""

import ipaddress
import sys
import threading
import webbrowser
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from memvec.cli import output
from memvec.cli.invocation import Invocation, command
from memvec.errors import InvalidInput, MemvecError, how_to_install
from memvec.records.limits import SERVED_BATCH_ITEMS
from memvec.server import defaults

Port = Annotated[int, Option(min=0, max=65535, envvar="MEMVEC_PORT", help="0 takes any free one.")]


def register(app: typer.Typer) -> None:
    for each in (serve, ui, move):
        app.command()(each)


def _require_extra() -> None:
    if not all(map(find_spec, ("fastapi", "limits", "uvicorn"))):
        raise MemvecError(f"the server's libraries are missing; {how_to_install('server')}")


def _announce(run: Invocation, url: str, *lines: str) -> None:
    run.emit({"url": url}, *lines)
    sys.stdout.flush()


@command
def serve(
    run: Invocation,
    host: Annotated[str, Option(envvar="MEMVEC_HOST", help="Where to listen.")] = defaults.HOST,
    port: Port = defaults.PORT,
    rate_limit: Annotated[
        int, Option(min=1, envvar="MEMVEC_RATE_LIMIT", help="Requests a minute for each token.")
    ] = defaults.REQUESTS_PER_MINUTE,
    max_body: Annotated[
        int, Option(min=1, envvar="MEMVEC_MAX_BODY", help="The largest request, in megabytes.")
    ] = defaults.BODY_MEGABYTES,
    max_batch: Annotated[
        int | None,
        Option(
            min=1,
            envvar="MEMVEC_MAX_BATCH",
            help=f"The most items in one write. By default {SERVED_BATCH_ITEMS:,} on a folder.",
        ),
    ] = None,
    cache: Annotated[
        int, Option(min=0, envvar="MEMVEC_CACHE_MB", help="Megabytes of partitions kept in memory.")
    ] = 2_000,
    ann_threshold: Annotated[
        int, Option(min=0, help="Search partitions of this many chunks through Chroma.")
    ] = 10_000,
    llm: Annotated[
        str | None,
        Option(metavar="URL#MODEL", envvar="MEMVEC_LLM", help="Draws facts from chat messages."),
    ] = None,
) -> None:
    """Serve the REST API, MCP and the page to whoever holds a token."""
    _require_extra()
    from memvec.server import optional_mcp, running
    from memvec.server.app import create_app

    if not host.strip():
        raise InvalidInput("--host: must not be empty; 0.0.0.0 stands for every address")
    with run.open(cache_bytes=cache * 1_000_000, ann_threshold=ann_threshold, llm=llm) as store:
        listener, url = running.listen(host, port)
        app = create_app(
            store, requests_per_minute=rate_limit, body_megabytes=max_body, batch_items=max_batch
        )
        running.start_logging(requests=True)
        running.warm_up(store, fully=True)
        if not store.tokens.list():
            output.warn("No token exists yet. Issue one with `memvec token create --user NAME`.")
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            output.warn("This is plain HTTP. Put a proxy with TLS in front of it.")
        store.check()
        mcp = f"MCP is at {url}/mcp" if optional_mcp.is_installed() else optional_mcp.MISSING
        _announce(run, url, f"Serving {store.path} at {url}", mcp)
        running.run(running.server_for(app), listener)


@command
def ui(
    run: Invocation,
    port: Port = 0,
    browser: Annotated[bool, Option(help="Open the page in your browser.")] = True,
) -> None:
    """Open a page, already signed in, to search, review, edit and erase what is remembered."""
    if run.remote:
        raise InvalidInput("a server has its own page; open its URL and sign in with your token")
    _require_extra()
    from memvec.server import running
    from memvec.server.app import create_app
    from memvec.server.sign_in import LocalSignIn

    local = LocalSignIn(run.me)
    listener, url = running.listen(defaults.HOST, port)
    app = create_app(run.store, local=local)
    running.start_logging(requests=False)
    running.warm_up(run.store)
    link = f"{url}/#token={local.secret}"
    _announce(run, link, f"Your memories are at {link}", "The link works until you press Ctrl+C.")
    if browser:
        opening = f"{url}/#code={local.code}"
        threading.Thread(target=webbrowser.open, args=[opening], daemon=True).start()
    running.run(running.server_for(app), listener)


@command
def move(
    run: Invocation,
    destination: Annotated[str, Argument(help="An empty store: a postgresql:// URL or a folder.")],
) -> None:
    """Copy the whole store to PostgreSQL, or back, without embedding anything again."""
    with run.open(read_only=True) as source, output.progress("Copying") as progress:
        rows = source.copy_to(destination, progress=progress)
    moved = replace(run, location=destination)
    with moved.open() as store:
        # An embedded index is built by the process that comes to own it.
        indexes = 0 if isinstance(store.path, Path) else store.build_indexes()
    run.emit(
        {"store": str(store.path), "rows": rows, "indexes": indexes},
        f"Copied {rows['contents']:,} version(s) and {rows['tokens']:,} token(s) to {store.path}.",
        f"{source.path} is unchanged. Point every client at the new store, then delete the old "
        "one: later writes and erasures do not reach it.",
    )
