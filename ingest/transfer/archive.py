"""Export everything that a caller may read as JSON Lines, one memory to a line."""

import json
import os
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from memvec import Caller, InvalidInput, Memory, NotFound

from ..archive_format import ARCHIVE_KEY, ARCHIVE_VERSION, is_archive_line
from ..files import explained, replace_file, resolved
from ..report import Transfer

ALL_LAYERS = ("persistent", "knowledge", "session")
# JSON allows these raw, but terminals act on them and line splitters break at them.
_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}


def export_jsonl(caller: Caller, target: str | os.PathLike[str] | BinaryIO) -> Transfer:
    """Write to a path or a binary stream. Only an earlier export is ever overwritten."""
    report = Transfer()
    lines = (_line(versions, report) for versions in _histories(caller))
    if not isinstance(target, str | os.PathLike):
        target.writelines(lines)
        return report
    path = resolved(target)
    with explained("write", path):
        if path.exists() and not path.is_file():
            raise InvalidInput(f"{path} is not a file; name a file, or pass --format markdown")
        if path.exists() and path.stat().st_size:
            with path.open(errors="replace") as file:
                if not is_archive_line(file.read(100)):
                    raise InvalidInput(
                        f"{path} exists and is no memvec export; choose another name"
                    )
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, lines)
    return report


def export_lines(caller: Caller) -> Iterator[bytes]:
    """What `export_jsonl` writes, a line at a time."""
    return (_line(versions, Transfer()) for versions in _histories(caller))


def _histories(caller: Caller) -> Iterator[Sequence[Memory]]:
    """Living memories first. Most have one version, and so need no call of their own."""
    others = caller.scan(
        status=["replaced", "scheduled", "withdrawn"], layers=ALL_LAYERS, oldest_first=True
    )
    with_history = dict.fromkeys(version.id for version in others)
    seen = set()
    for memory in caller.scan(layers=ALL_LAYERS, oldest_first=True):
        if memory.id not in seen:
            seen.add(memory.id)
            yield from _history(caller, memory.id) if memory.id in with_history else [[memory]]
    for memory_id in with_history:
        if memory_id not in seen:
            yield from _history(caller, memory_id)


def _history(caller: Caller, memory_id: str) -> list[Sequence[Memory]]:
    try:
        return [caller.history(memory_id)]
    except NotFound:  # Forgotten while the export ran.
        return []


def _line(versions: Sequence[Memory], report: Transfer) -> bytes:
    report.memories += 1
    report.versions += len(versions)
    main = next((version for version in versions if version.status == "current"), versions[-1])
    record = {ARCHIVE_KEY: ARCHIVE_VERSION, **main.model_dump(mode="json")}
    if len(versions) > 1:
        record["history"] = [version.model_dump(mode="json") for version in versions]
    line = json.dumps(record, ensure_ascii=False)
    return f"{line.translate(_ESCAPES)}\n".encode()
