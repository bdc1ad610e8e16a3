"""Where sentences end. Their vectors are stored in this order, so a change needs a migration."""

import re
from typing import NamedTuple

# A stop after an initial or a short title, as in "J. Smith" or "Sen. Ito", ends no sentence.
_GAP = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.)(?<!\b[A-Z][a-z]{2}\.)\s+|(?<=[。？！\n])"
)
SHORT_TEXT = 120
"""Up to this many characters, a text is taken to say one thing."""


class Span(NamedTuple):
    start: int
    stop: int
    asks: bool


def sentence_spans(text: str) -> list[Span]:
    """At least one. A short text is not parted."""
    gaps = _GAP.finditer(text) if len(text) > SHORT_TEXT else []
    edges = [0, *(edge for gap in gaps for edge in gap.span()), len(text)]
    spans = [
        Span(start, stop, sentence.endswith(("?", "？", "؟")))
        for start, stop in zip(edges[::2], edges[1::2], strict=True)
        if (sentence := text[start:stop].strip())
    ]
    return spans or [Span(0, len(text), False)]


def count_lines(text: str) -> int:
    """Those that are not blank."""
    return sum(bool(line.strip()) for line in text.splitlines())
