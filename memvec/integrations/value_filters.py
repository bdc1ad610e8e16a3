"""LangGraph's filter language, for the values in its store."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from memvec.errors import InvalidInput

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


def check_filter(wanted: object) -> None:
    """An unknown operator is an error even when there is nothing to test it on."""
    if isinstance(wanted, Mapping):
        for name, inner in wanted.items():
            if str(name).startswith("$") and name not in _OPERATORS:
                raise InvalidInput(f"filter: {name!r} is unknown; use {', '.join(_OPERATORS)}")
            check_filter(inner)


def matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, Mapping):
        return all(_passes(value, name, inner) for name, inner in wanted.items())
    if isinstance(wanted, list | tuple):
        same_length = isinstance(value, list) and len(value) == len(wanted)
        return same_length and all(map(matches, value, wanted))
    return bool(value == wanted)


def _passes(value: Any, name: str, wanted: Any) -> bool:
    if name not in _OPERATORS:
        return isinstance(value, Mapping) and matches(value.get(name), wanted)
    try:
        return bool(_OPERATORS[name](value, wanted))
    except TypeError:  # A missing field, or one of another type, is neither greater nor less.
        return False
