"""Cuts a memory into passages that an embedder reads whole."""

import math
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from memvec.embedding.base import Embedder, TokenWindow
from memvec.embedding.markup import HIDDEN, masked, without_base64
from memvec.embedding.sections import Section, sections
from memvec.text.sentences import count_lines, sentence_spans

_SHORT_TEXT = 400  # characters; up to here a text is not worth parting at its headings
_LONGEST_REMARK, _MOST_LINES = 700, 3  # a document keeps to its subject, and so has no asides
_MAX_TOKENS = 512  # also for models with longer windows: a hit has to fit in a prompt
_PIECE_TOKENS = 256  # of a text that has to be cut anyway: about a paragraph
_MAX_CHARACTERS_PER_TOKEN = 16  # runs of spaces or unknown characters cost next to no tokens
_UNKNOWN_WINDOW_BYTES = 750  # some 200 tokens of English, and under 400 of nearly any script
_BLOCK = 20_000  # characters; the splitter is quadratic on text without breaks, so it gets no more
_HIDDEN_RUN = re.compile(f"{HIDDEN}+")
_BREAKS = [re.compile(rf"(?s).*{gap}") for gap in (r"\n\r?\n", r"\n", r"\s")]


class Passage(NamedTuple):
    """One searchable part of a memory."""

    start: int
    end: int
    """`text[start:end]` is what a hit shows."""
    indexed: str
    """What is embedded and keyword-indexed: the context, the headings above, and the passage."""
    keywords: str = ""
    """The link targets and comments that were left out of that. They still count as keywords."""
    statements: tuple[str, ...] = ()
    """A remark's sentences that do not ask. They are embedded too, as a fact is often an aside."""


class _Window(NamedTuple):
    count: Callable[[str], int]
    size: int
    piece: int
    """The size of the passages of a text that is cut."""

    def load(self, text: str) -> float:
        """Return the share of the window that `text` takes."""
        by_length = len(text) / (self.size * _MAX_CHARACTERS_PER_TOKEN)
        return max(self.count(text) / self.size, by_length)

    def fits(self, text: str) -> bool:
        return len(text) <= self.size * _MAX_CHARACTERS_PER_TOKEN and self.count(text) <= self.size

    def clip(self, text: str, share: float) -> str:
        """Return as much of the start of `text` as takes about `share` of the window."""
        text = text[: self.size * _MAX_CHARACTERS_PER_TOKEN]
        while text and (load := self.load(text)) > share:
            text = text[: int(len(text) * share / load * 0.95)]
        return text


def split_passages(
    text: str, context: str, embedder: Embedder, *, may_digress: bool = False
) -> list[Passage]:
    """Return at least one passage, each within the embedder's window.

    Every character of `text` and `context` but white space and base64 is indexed. Unless it is
    short, a section's passages depend only on itself, the headings above it and `context`. A
    context too long to repeat gets passages of its own, last, which show the text's opening.
    """
    readable = without_base64(text)
    if not (shown := masked(readable)).replace(HIDDEN, "").strip():
        readable = shown = text
    passages = [
        Passage(start, end, indexed.replace(HIDDEN, ""), _hidden(readable, shown, start, end))
        for start, end, indexed, *_ in _split(shown, context.strip(), _window_of(embedder))
    ]
    is_remark = may_digress and len(text) <= _LONGEST_REMARK and count_lines(text) <= _MOST_LINES
    if is_remark and len(passages) == 1:
        own = slice(*passages[0][:2])
        return [passages[0]._replace(statements=_statements(text[own], shown[own], context))]
    return passages


def _statements(text: str, shown: str, context: str) -> tuple[str, ...]:
    spans = sentence_spans(text)
    said = [
        shown[start:stop].replace(HIDDEN, "").strip() for start, stop, asks in spans if not asks
    ]
    if len(spans) == 1 or not all(said):
        return ()
    return tuple(_joined(context.strip(), each) for each in said)


def _hidden(text: str, shown: str, start: int, end: int) -> str:
    return " ".join(text[slice(*run.span())] for run in _HIDDEN_RUN.finditer(shown, start, end))


def _split(text: str, context: str, window: _Window) -> list[Passage]:
    whole = _trimmed(text, 0, len(text))
    parts = sections(text) if len(text) > _SHORT_TEXT else []
    if len(parts) <= 1:
        indexed = _joined(context, text[slice(*whole)])
        if window.fits(indexed):
            return [Passage(*whole, indexed)]

    window = window._replace(size=min(window.size, window.piece))
    lead = window.clip(context, 1 / 4)
    passages = [
        passage
        for section in parts or sections(text)
        for passage in _section_passages(text, section, lead, window)
    ]
    if lead != context or not passages:
        start, end = passages[0][:2] if passages else whole
        overflow = _fitted(context, 0, len(context), "", window)
        passages += [Passage(start, end, piece.indexed) for piece in overflow]
    return passages


def _window_of(embedder: Embedder) -> _Window:
    if not isinstance(embedder, TokenWindow):
        size = _UNKNOWN_WINDOW_BYTES
        return _Window(lambda text: len(text.replace(HIDDEN, "").encode()), size, size)
    size = min(embedder.max_tokens(), _MAX_TOKENS)
    return _Window(
        lambda text: embedder.count_tokens(text.replace(HIDDEN, "")), size, _PIECE_TOKENS
    )


def _section_passages(text: str, section: Section, lead: str, window: _Window) -> Iterator[Passage]:
    def prefix(headings: tuple[str, ...]) -> str:
        return _joined(lead, window.clip(" > ".join(headings), 1 / 8))

    start, end = _trimmed(text, section.start, section.end)
    indexed = _joined(prefix(section.above), text[start:end])
    if start < end and window.fits(indexed):
        yield Passage(start, end, indexed)
    else:
        yield from _fitted(text, start, end, prefix(section.trail), window)


def _fitted(text: str, start: int, end: int, prefix: str, window: _Window) -> Iterator[Passage]:
    """Cut a span at its largest natural breaks until each piece fits after `prefix`."""
    room = max(1 - window.load(prefix), 0.1)
    for block_start, block_end in _blocks(text, start, end):
        block = text[block_start:block_end]
        indexed = _joined(prefix, block)
        load = window.load(indexed)
        if load <= 1 or len(block) == 1:
            yield Passage(block_start, block_end, indexed)
            continue
        # Sizing by characters and checking each piece tokenises the text about twice, where a
        # search by tokens would do so ten times. Pieces aim to be even, with slack for a break.
        rooms = (load - (1 - room)) / room
        capacity = len(block) * min(0.95 / rooms, 1.3 / math.ceil(rooms), 0.9)
        for first, last in _pieces(block, max(int(capacity), 1)):
            yield from _fitted(text, block_start + first, block_start + last, prefix, window)


def _pieces(block: str, capacity: int) -> list[tuple[int, int]]:
    """Return spans of about `capacity` characters, each shorter than the block."""
    from semantic_text_splitter import TextSplitter

    spans: list[tuple[int, int]] = []
    for start, piece in TextSplitter(capacity).chunk_indices(block):
        end = start + len(piece)
        # The splitter strands a heading or a lead-in line that comes before a long paragraph.
        if spans and start - spans[-1][0] < capacity / 5 and end - spans[-1][0] < len(block):
            spans[-1] = (spans[-1][0], end)
        else:
            spans.append((start, end))
    return spans


def _blocks(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end:
        cut = min(end, start + _BLOCK)
        if cut < end:
            breaks = (pattern.match(text, start + _BLOCK // 2, cut) for pattern in _BREAKS)
            cut = next((found.end() for found in breaks if found), cut)
        first, last = _trimmed(text, start, cut)
        if first < last:
            yield first, last
        start = cut


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    rest = text[start:end].lstrip()
    start = end - len(rest)
    return start, start + len(rest.rstrip())


def _joined(*parts: str) -> str:
    return "\n".join(part for part in parts if part)
