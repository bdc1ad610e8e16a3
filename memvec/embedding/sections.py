"""Finds the sections of a markdown text."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MAYBE_HEADING = re.compile(r"(?:\A|[\r\n]) {0,3}(?:#|[=-]+[ \t]*(?:[\r\n]|\Z))")
_LINE_END = re.compile(r"\r\n?|\n")
_MAX_TITLE = 200  # characters of a heading that are repeated in the sections below it


class Section(NamedTuple):
    """A span that opens with its headings, if it has any."""

    start: int
    end: int
    above: tuple[str, ...]
    """The headings over it that are not in the span itself."""
    trail: tuple[str, ...]
    """All the headings over its body, outermost first."""


class _Heading(NamedTuple):
    start: int
    end: int
    level: int
    title: str


def sections(text: str) -> list[Section]:
    """Return spans that cover `text` in order. A heading with no body joins the next section."""
    found: list[Section] = []
    open_headings: list[_Heading] = []
    start = body_start = 0

    def close(end: int) -> None:
        above = tuple(heading.title for heading in open_headings if heading.start < start)
        found.append(Section(start, end, above, tuple(heading.title for heading in open_headings)))

    for heading in _headings(text):
        if text[body_start : heading.start].strip():
            close(heading.start)
            start = heading.start
        open_headings = [outer for outer in open_headings if outer.level < heading.level]
        open_headings.append(heading)
        body_start = heading.end
    close(len(text))
    return found


def _headings(text: str) -> Iterator[_Heading]:
    if not _MAYBE_HEADING.search(text):
        return
    line_starts = [0, *(line_end.end() for line_end in _LINE_END.finditer(text)), len(text)]
    tokens = _block_parser().parse(text)
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            first_line, next_line = token.map
            title = tokens[index + 1].content[:_MAX_TITLE]
            yield _Heading(
                line_starts[first_line], line_starts[next_line], int(token.tag[1]), title
            )


@cache
def _block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Inline markup and link definitions cannot make a heading, and can take quadratic time.
    return MarkdownIt("commonmark").disable(["inline", "text_join", "reference"])
