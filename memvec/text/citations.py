"""Names where a passage comes from, without telling a reader how a server's disk is laid out."""

import re
from collections.abc import Sequence

DRAWN_FROM = "memvec:turn/"
"""Before a turn's id, it is the source of a fact that an LLM drew from that turn."""

_ON_DISK = re.compile(r"(?i)[/\\]|~[/\\]|[a-z]:[/\\]|file:")


def short_source(source: str | None) -> str | None:
    """An absolute path as `folder/file.md`. None for a source that is memvec's own bookkeeping."""
    if source is None or source.startswith("memvec:"):
        return None
    if not _ON_DISK.match(source):
        return source
    return "/".join(re.findall(r"[^/\\]+", source)[-2:]) or None


def citation(place: str | None, headings: Sequence[str]) -> str | None:
    """`folder/file.md › Heading`, with the innermost heading."""
    return " › ".join(filter(None, [place, *headings[-1:]])) or None
