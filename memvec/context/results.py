"""A compiled context, and the account of what went into it."""

from typing import Any, Literal

from pydantic import computed_field

from memvec.errors import InvalidInput
from memvec.records.results import Result

Section = Literal[
    "instructions",
    "tools",
    "plan",
    "decisions",
    "corrections",
    "notes",
    "index",
    "memories",
    "summary",
    "earlier_turns",
    "recent_turns",
]
"""In the order that they are written."""


class BudgetTooSmall(InvalidInput):
    """The parts that a context must hold need more tokens than the budget."""


class Part(Result):
    name: str
    """A section; `observations`, from any section; or `framing`, the tags around them."""
    tokens: int
    share: float
    ids: tuple[str, ...]
    """The memories and session items that it shows."""
    before: int | None
    """Its size with nothing shrunk or left out. None without `explain=True`."""


class LeftOut(Result):
    part: str
    reason: str
    count: int | None
    """None where counting would mean reading the whole session."""
    ids: tuple[str, ...] = ()


class Breakdown(Result):
    parts: tuple[Part, ...]
    left_out: tuple[LeftOut, ...]
    before: int | None
    """The size with the full history and nothing left out. None without `explain=True`."""
    after: int
    budget: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def largest(self) -> tuple[str, ...]:
        """The two parts that take the most."""
        ranked = sorted(self.parts, key=lambda part: part.tokens, reverse=True)
        return tuple(part.name for part in ranked[:2] if part.tokens)

    def __getitem__(self, name: str) -> Part:
        return {part.name: part for part in self.parts}[name]


class Context(Result):
    text: str
    """Everything as one prompt."""
    messages: list[dict[str, str]]
    """The same for a chat API, without the tool schemas. Stored text is never in `system`."""
    tools: tuple[dict[str, Any], ...]
    tokens: int
    """The size of `text`. Both it and `messages` with `tools` are within the budget."""
    breakdown: Breakdown

    def __str__(self) -> str:
        return self.text
