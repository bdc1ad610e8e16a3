"""The arguments of `context`: as callers type them, and checked."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, TypedDict

from pydantic import Field, StrictBool, StrictStr

from memvec.context.tokens import TokenCounter, new_estimator
from memvec.records import limits
from memvec.records.requests import FilterArguments
from memvec.records.values import JsonObject, Request, Text

Summariser = Callable[[str], str]
"""Takes the summary so far and the turns since, as one text, and returns the new summary."""

OFFLOAD_TOKENS = 400

_Count = Annotated[int, Field(strict=True, ge=0)]
_HitCount = Annotated[int, Field(strict=True, ge=0, le=limits.HITS // 2)]


class ContextArguments(TypedDict, total=False):
    instructions: str | None
    tools: Iterable[Mapping[str, Any]]
    count_tokens: TokenCounter
    memories: int
    filters: FilterArguments
    index: int
    decisions: int | None
    window: int | None
    summarise: bool | Summariser
    offload: bool
    offload_above: int
    retrieve: bool
    explain: bool


class Options(Request):
    query: Text
    budget: Annotated[int, Field(strict=True, ge=1)]
    instructions: Annotated[StrictStr, Field(max_length=limits.TEXT_CHARS)] | None = None
    tools: tuple[JsonObject, ...] = ()
    count_tokens: TokenCounter = Field(default_factory=new_estimator)
    memories: _HitCount = 8
    """The most memories to recall."""
    filters: dict[str, Any] = Field(default_factory=dict)
    """Narrows the recalled memories and the index, as it would `recall`."""
    index: _HitCount = 20
    """The most lines in the index."""
    decisions: _Count | None = None
    """Require only this many of the newest decisions. The context says how many are missing."""
    window: _Count | None = 6
    """The latest turns to keep as they are; None for as many as fit."""
    summarise: StrictBool | Summariser = False
    offload: StrictBool = True
    offload_above: _Count = OFFLOAD_TOKENS
    retrieve: StrictBool = True
    explain: StrictBool = False
    """Also size what was left out, which reads the whole session."""

    @property
    def search_text(self) -> str:
        """A long message puts its question at one end or the other."""
        half = 1_000
        text = self.query.strip()
        return text if len(text) <= 2 * half else f"{text[:half]}\n{text[-half:]}"
