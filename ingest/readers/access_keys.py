"""Read what a note says about its audience. Whatever is unclear is a fault, never a guess."""

import re
from collections.abc import Iterable

from .base import AccessKeys, quoted
from .names import canonical

_FLAGS = {"private", "confidential"}
_SCOPES = {"scope", "visibility"}
ACCESS_KEYS = {*_FLAGS, *_SCOPES, "readers"}
ACCESS_LINE = re.compile(
    rf"""(?im)(?:^|[{{,])[ \t"'-]*+(?:{"|".join(sorted(ACCESS_KEYS))})["']?\s*+[:=：]"""
)


def read_access(pairs: Iterable[tuple[str, object]]) -> AccessKeys:
    scopes: set[str] = set()
    readers: set[tuple[str, ...]] = set()
    for key, value in pairs:
        name = canonical(key)
        if name not in ACCESS_KEYS or value is None or value == "":
            continue
        word = str(value).strip().lower()
        if name in _FLAGS:
            if word not in ("false", "no", "0"):
                return AccessKeys("user")
        elif name == "visibility" and word == "public":
            continue
        elif name in _SCOPES and (scope := _scope(value)):
            scopes.add(scope)
        elif name == "readers" and (listed := _readers(value)) is not None:
            readers.add(listed)
        else:
            return AccessKeys(fault=f"{key} {quoted(value)} is not understood")
    if len(scopes) > 1 or len(readers) > 1:
        return AccessKeys(fault="its access keys contradict each other")
    return AccessKeys(next(iter(scopes), None), next(iter(readers), None))


def _scope(value: object) -> str | None:
    word = str(value).strip().lower()
    if word in ("user", "private", "org"):
        return "org" if word == "org" else "user"
    return _principal(value, ("team",))


def _readers(value: object) -> tuple[str, ...] | None:
    items = value if isinstance(value, list) else str(value).split(",")
    readers = [reader for item in items if (reader := _principal(item, ("user", "team")))]
    return tuple(sorted(set(readers))) if len(readers) == len(items) else None


def _principal(value: object, prefixes: tuple[str, ...]) -> str | None:
    prefix, _, name = value.strip().partition(":") if isinstance(value, str) else ("", "", "")
    is_named = prefix.lower() in prefixes and name.strip() and name.isprintable()
    return f"{prefix.lower()}:{name.strip()}" if is_named else None
