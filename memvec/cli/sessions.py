"""The commands that find a session and say where it stands."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from memvec.cli import output
from memvec.cli.invocation import Invocation, command
from memvec.errors import NotFound

if TYPE_CHECKING:
    from rich.console import RenderableType

    from memvec import Item, Resumption, Session, Task


def register(app: typer.Typer) -> None:
    for each in (sessions, resume):
        app.command()(each)


def existing_session(run: Invocation, name: str) -> "Session":
    """A misspelt name must not pass for a session with nothing in it."""
    session = run.me.session(name)
    if not _exists(session):
        raise NotFound(f"you have no session {name[:80]!r}; `memvec sessions` lists yours")
    return session


def _exists(session: "Session") -> bool:
    return session.log.state() is not None or bool(session.decisions())


@command
def sessions(
    run: Invocation,
    erase: Annotated[
        str | None,
        Option(metavar="NAME", help="Erase this session now. Its persistent memories stay."),
    ] = None,
    limit: Annotated[int | None, Option(help="The most sessions to show.")] = None,
) -> None:
    """List your sessions, the last one used first."""
    if erase is not None:
        count = existing_session(run, erase).erase()
        run.emit({"erased": erase, "items": count}, f"Erased {erase} ({count:,} items).")
        return
    found = run.me.sessions(limit=limit)
    rows = [
        (e.name, output.minute(e.last_active), output.day(e.expires_at), e.open_tasks, e.about)
        for e in found
    ]
    grid = output.table(["Session", "Last used", "Expires", "Open tasks", "About"], rows)
    run.emit(found, grid if found else "No sessions.")


@command
def resume(
    run: Invocation,
    name: Annotated[
        str | None,
        Argument(
            help="A session. Default: this repository's, or else the last one used.",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Say what a session decided, what is open and where work stopped."""
    state = (_session_here(run) if name is None else existing_session(run, name)).resume()
    run.emit(state, *_report(state))


def _session_here(run: Invocation) -> "Session":
    from memvec.clients.workspace import Workspace
    from memvec.sessions.overview import session_names

    workspace = Workspace(Path())
    if _exists(own := workspace.open(run.me)):
        return own
    if not (names := session_names(run.me)):
        raise NotFound("you have no sessions; check --store and --user")
    # Another folder's work must not pass for this repository's.
    if workspace.repository and not (names := [e for e in names if not Path(e).is_absolute()]):
        raise NotFound("this repository has no session yet; `memvec sessions` lists the others")
    return run.me.session(names[0])


def _report(state: "Resumption") -> Iterator["RenderableType"]:
    ends = f"expires {output.day(state.expires_at)} unless used" if state.expires_at else "expired"
    yield output.plain(f"Session {state.session} ({ends})", "bold")
    stopped = [_task(state.stopped_at)] if state.stopped_at else []
    sections = {
        "Decided": [_statement(each) for each in state.decisions] or ["nothing yet"],
        "Corrections": [_statement(each) for each in state.corrections],
        "Open": [_task(each) for each in state.open_tasks] or ["nothing"],
        "Closed": [_task(each) for each in state.closed_tasks],
        "Notes": [_statement(each) for each in state.notes],
        "Stopped at": stopped,
        "Last steps": [f"{e.speaker}: {output.excerpt(e.text, 160)}" for e in state.last_steps],
    }
    for title, lines in sections.items():
        if lines:
            yield output.plain(f"\n{title}", "bold")
            yield from ("  - " + line.replace("\n", "\n    ") for line in lines)


def _statement(item: "Item") -> str:
    mark = "" if item.verified else "[unverified] "
    reason = f"\nwhy: {item.reason}" if item.reason else ""
    return f"{mark}{item.text} ({output.day(item.at)}, {item.id}){reason}"


def _task(task: "Task") -> str:
    detail = f"evidence: {task.evidence}" if task.evidence else task.note
    return f"[{task.status}] {task.title}" + (f"\n{detail}" if detail else "")
