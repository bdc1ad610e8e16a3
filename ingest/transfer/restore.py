"""Import a JSON Lines export, writing as the caller."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from memvec import Caller, InvalidInput, Memory, MemvecError

from ..archive_format import ARCHIVE_KEY, ARCHIVE_VERSION
from ..batches import REFUSALS, batched, write_each
from ..files import explained, resolved
from ..readers.base import decode
from ..report import Notice, Progress, Transfer
from ..sync.sharing import PRIVATE, Sharing, flag_for, may_write
from ..sync.state import digest
from ..sync.stored import find
from .archive import ALL_LAYERS

MAX_MEGABYTES = 2_000
_NAMESPACE = "ingest.imports"
_SET_BY_THE_STORE = {"id", "status", "until", "recorded_at", "org", "author"}


@dataclass
class _Record:
    place: str
    main: Memory
    versions: list[Memory]


def import_jsonl(
    caller: Caller, path: str | os.PathLike[str], *, on_progress: Progress | None = None
) -> Transfer:
    """Write an export's memories, with their history, under new ids and the caller's name.

    A file with a damaged line changes nothing. What has been imported before, or is still in
    this store, is not written again. A memory whose scope the caller may not write becomes private.
    """
    records = list(_records(resolved(path)))
    return _Import(caller, records, on_progress).run()


def _records(path: Path) -> Iterator[_Record]:
    with explained("read", path):
        if path.is_dir():
            raise InvalidInput(f"{path} is a folder; load notes with `memvec ingest`")
        if path.stat().st_size > MAX_MEGABYTES * 10**6:
            raise InvalidInput(f"{path} is larger than {MAX_MEGABYTES:,} MB; split it by lines")
        data = path.read_bytes()
    try:
        lines = decode(data).split("\n")
    except InvalidInput as error:
        raise InvalidInput(f"{path.name} {error}") from None
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield _record(line, f"{path.name}, line {number}")


def _record(line: str, place: str) -> _Record:
    try:
        value = json.loads(line)
        if not isinstance(value, dict) or ARCHIVE_KEY not in value:
            raise InvalidInput(f"{place}: not a memvec export; load it with `memvec ingest`")
        if value[ARCHIVE_KEY] != ARCHIVE_VERSION:
            raise InvalidInput(f"{place}: written by a newer memvec; upgrade to import it")
        main = Memory.model_validate(value)
        versions = [Memory.model_validate(each) for each in value.get("history") or [value]]
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidInput(f"{place}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
    except (ValueError, TypeError, RecursionError):
        raise InvalidInput(f"{place}: not valid JSON; export again, or delete the line") from None
    return _Record(place, main, versions)


def _fact(memory: Memory) -> str:
    """What the store goes by when it merges a write into an existing memory."""
    return digest(memory.key or [memory.text, memory.source, memory.thread, memory.position])


def _statement(version: Memory) -> str:
    return digest(version.model_dump(exclude={"status", "until"}))


class _Import:
    def __init__(
        self, caller: Caller, records: Sequence[_Record], on_progress: Progress | None
    ) -> None:
        self._caller, self._records, self._on_progress = caller, records, on_progress
        self._report = Transfer()
        self._done: dict[str, Any] = caller.bookmarks(_NAMESPACE)
        self._living_ids: set[str] = set()
        self._facts: set[str] = set()
        for memory in caller.scan(layers=ALL_LAYERS):
            self._living_ids.add(memory.id)
            self._facts.add(_fact(memory))

    def run(self) -> Transfer:
        fresh = []
        for record in self._records:
            if record.main.id not in self._done and not self._is_here(record):
                fresh.append(record)
            elif record.main.id not in self._done or not self._continue(record):
                self._report.already_stored += 1
        # Replaying a history passes through old texts, which must not meet their like.
        for record in fresh:
            if not _is_simple(record):
                self._start([record])
        for batch in batched(filter(_is_simple, fresh), lambda record: len(record.main.text)):
            self._start(batch)
        self._mend_links(fresh)
        return self._report

    def _is_here(self, record: _Record) -> bool:
        if record.main.status == "current" and record.main.id in self._living_ids:
            return True
        return not _is_simple(record) and find(self._caller, record.main.id) is not None

    def _start(self, records: Sequence[_Record]) -> None:
        drafts = [self._first_draft(record) for record in records]
        started = {}
        for record, result in zip(
            records, write_each(self._caller.remember_many, drafts), strict=True
        ):
            if isinstance(result, MemvecError):
                self._report.failed.append(Notice(record.place, str(result)))
                continue
            self._report.memories += 1
            self._report.versions += 1
            started[record.main.id] = {
                "id": result.id,
                "versions": [_statement(record.versions[0])],
            }
            if not may_write(self._caller.identity, record.main.scope):
                remedy = f"writing to {record.main.scope} takes {flag_for(record.main.scope)}"
                self._report.warnings.append(Notice(record.place, f"is now private: {remedy}"))
        self._done |= started
        self._caller.set_bookmarks(_NAMESPACE, started)
        for record in records:
            if record.main.id in started and not _is_simple(record):
                self._continue(record)
                if record.versions[-1].until is None:
                    self._facts.add(_fact(record.main))
        if self._on_progress:
            done = self._report.memories + self._report.already_stored
            self._on_progress(done, len(self._records))

    def _first_draft(self, record: _Record) -> dict[str, Any]:
        first = record.versions[0]
        draft = self._fields(first, record)
        if not _is_simple(record) and not draft["key"] and _fact(first) in self._facts:
            draft["source"] = f"{first.source or 'import'}#{first.id}"
        return draft

    def _continue(self, record: _Record) -> bool:
        """Write the versions and withdrawals that are not imported yet; say if there were any."""
        progress = self._done[record.main.id]
        steps, before = progress["versions"], len(progress["versions"])
        ends = [version.at for version in record.versions[1:]] + [None]
        try:
            for version, next_at in zip(record.versions, ends, strict=True):
                if _statement(version) not in steps:
                    self._caller.update(progress["id"], **self._fields(version, record))
                    steps.append(_statement(version))
                    self._report.versions += 1
                if version.until not in (None, next_at) and digest(version.until) not in steps:
                    self._caller.withdraw(progress["id"], at=version.until)
                    steps.append(digest(version.until))
        except REFUSALS as error:
            self._report.failed.append(Notice(record.place, str(error)))
        finally:
            if len(steps) > before:
                self._caller.set_bookmarks(_NAMESPACE, {record.main.id: progress})
        return len(steps) > before

    def _fields(self, version: Memory, record: _Record) -> dict[str, Any]:
        fields = version.model_dump(exclude=_SET_BY_THE_STORE)
        # A withdrawn memory gives up its key, or it would take the key's new holder with it.
        if record.versions[-1].until is not None:
            fields["key"] = None
        return fields | vars(self._sharing(version, record.main)) | {"links": self._links(version)}

    def _sharing(self, version: Memory, main: Memory) -> Sharing:
        """No version is written for more people than may read the memory today."""
        identity = self._caller.identity
        then, today = Sharing.of(version), Sharing.of(main)
        if not may_write(identity, today.scope):
            return PRIVATE
        if then.within(today, identity.user) and may_write(identity, then.scope):
            return then
        return today if today.within(then, identity.user) else PRIVATE

    def _links(self, version: Memory) -> list[str]:
        return [self._done[link]["id"] if link in self._done else link for link in version.links]

    def _mend_links(self, records: Sequence[_Record]) -> None:
        """A link by id to a memory further down the file still holds the old id."""
        for record in records:
            links = self._links(record.main)
            if record.main.id in self._done and links != list(record.main.links):
                self._caller.update(self._done[record.main.id]["id"], links=links)


def _is_simple(record: _Record) -> bool:
    return len(record.versions) == 1 and record.main.until is None
