"""The options that every command takes, and the store and caller that they name."""

import functools
import getpass
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Concatenate, ParamSpec

import typer

import memvec
from memvec.cli import output
from memvec.errors import InvalidInput, MemvecError

if TYPE_CHECKING:
    from rich.console import RenderableType

_Parameters = ParamSpec("_Parameters")


def _option(name: str, description: str, metavar: str | None = None) -> Any:
    return typer.Option(
        f"--{name}",
        envvar=f"MEMVEC_{name.upper()}",
        help=description,
        metavar=metavar,
        show_default=False,
        rich_help_panel="Store and caller",
    )


@dataclass
class Invocation:
    location: Annotated[
        str | None, _option("store", "The store. Default: your data folder.", "FOLDER")
    ] = None
    user: Annotated[str | None, _option("user", "Who is asking. Default: your login.", "ID")] = None
    teams: Annotated[
        list[str] | None, _option("team", "A team of theirs; repeat for more.", "NAME")
    ] = None
    org: Annotated[str, _option("org", "Their organisation. Default: default.", "NAME")] = "default"
    admin: Annotated[bool, _option("admin", "May write to the org scope.")] = False
    model: Annotated[
        str | None, _option("model", "The embedding model. Default: the store's own.", "NAME")
    ] = None
    json: Annotated[bool, _option("json", "Print JSON.")] = False

    def open(self, **options: Any) -> "memvec.Store":
        """Open the store with further `memvec.open` options. The caller closes it."""
        return memvec.open(self.location, **{"model": self.model, **options})

    def caller_on(self, store: "memvec.Store") -> "memvec.Caller":
        return store.as_user(self._user(), self.teams or (), org=self.org, admin=self.admin)

    @functools.cached_property
    def store(self) -> "memvec.Store":
        """Opened on first use, and closed when the command ends."""
        return self.open()

    @functools.cached_property
    def me(self) -> "memvec.Caller":
        return self.caller_on(self.store)

    def emit(self, data: object, *for_people: "RenderableType") -> None:
        """Print `data` as JSON or the renderables, whichever was asked for."""
        if self.json:
            output.print_json(data)
        else:
            output.show(*for_people)

    def close(self) -> None:
        if "store" in vars(self):
            self.store.close()

    def _user(self) -> str:
        try:
            return getpass.getuser() if self.user is None else self.user
        except (KeyError, OSError):
            raise InvalidInput("this account has no login name; pass --user") from None


def command(run: Callable[Concatenate[Invocation, _Parameters], None]) -> Callable[..., None]:
    """Give a command the shared options, and turn memvec's errors into one line and an exit code.

    Bad input exits with 2, as a usage error does; any other failure with 1.
    """
    shared = inspect.signature(Invocation).parameters
    own = list(inspect.signature(run, eval_str=True).parameters.values())[1:]
    # The prefix keeps these apart from a command's own parameters.
    added = [
        each.replace(name=f"shared_{each.name}", kind=each.KEYWORD_ONLY) for each in shared.values()
    ]

    def wrapper(*args: Any, **arguments: Any) -> None:
        invocation = Invocation(**{name: arguments.pop(f"shared_{name}") for name in shared})
        try:
            run(invocation, *args, **arguments)
        except MemvecError as error:
            output.warn(f"error: {error}")
            raise typer.Exit(2 if isinstance(error, InvalidInput) else 1) from None
        finally:
            invocation.close()

    wrapper.__name__, wrapper.__doc__ = run.__name__, run.__doc__
    wrapper.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in own + added}
    return wrapper
