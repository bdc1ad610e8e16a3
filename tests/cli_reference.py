"""Writes docs/cli.md from the commands' own help: `python -m tests.cli_reference`."""

from pathlib import Path

from typer.main import get_command

from memvec.cli.main import build_app

PAGE = Path(__file__).parents[1] / "docs" / "cli.md"

_INTRODUCTION = """\
# The command line

This page is generated from `memvec --help`. An error is one line on standard error. Bad input exits
with 2, and any other failure with 1.

## Options of every command

Each can also be set as a variable: `MEMVEC_STORE`, `MEMVEC_USER` and so on. `MEMVEC_TEAM` takes
names separated by commas.
"""


def _is_shared(parameter):
    return parameter.name.startswith("shared_")


def _table(parameters):
    parameters = [each for each in parameters if not each.hidden]
    rows = ["", "| | |", "|---|---|"] if parameters else []
    for each in parameters:
        named = each.param_type_name == "option"
        words = (
            [", ".join(each.opts + each.secondary_opts), each.metavar]
            if named
            else [each.metavar or each.name.upper()]
        )
        cells = f"`{' '.join(filter(None, words))}`", each.help or ""
        rows.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return rows


def _commands(group, path="memvec"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def render():
    commands = dict(_commands(get_command(build_app())))
    shared = [each for each in commands["memvec recall"].params if _is_shared(each)]
    lines = [_INTRODUCTION.rstrip(), *_table(shared)]
    for name, command in commands.items():
        lines += ["", f"## {name}", "", command.help.strip()]
        lines += _table([each for each in command.params if not _is_shared(each)])
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render())
