"""The versions of one memory, and which of them holds when."""

import json
import secrets
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Literal

from xxhash import xxh3_64_hexdigest

from memvec.errors import VersionConflict
from memvec.records.access import Audience, Identity
from memvec.records.results import Content, Memory
from memvec.records.times import NEVER, optional_datetime, to_datetime
from memvec.records.values import Status

Marker = Literal["withdrawn", "superseded", "erased"]
"""Why nothing holds from some moment on. It keeps an earlier version from coming back."""


@dataclass(eq=False, slots=True)
class Version:
    """A statement, or a marker with no content. Times are microseconds."""

    memory_id: str
    origin: Audience
    """The audience that it was written for."""
    scope: str
    readers: tuple[str, ...] | None
    author: str | None
    writer: str | None
    at: int
    recorded_at: int
    expires_at: int = NEVER
    until: int = NEVER
    withdrawn: bool = False
    """Whether the memory as a whole has been withdrawn."""
    marker: Marker | None = None
    begun: bool = False
    ended: bool = False
    """Whether a write has seen `at`, and `until`, pass. A clock that steps back undoes neither."""
    replaced_by: str | None = None
    """The memory that took over: on a `superseded` marker, and on the statement that it ends."""
    planned_at: int | None = None
    """The date that it had before an ending cancelled it."""
    lapses_at: int = NEVER
    """When it goes with its idle session."""
    content: Content | None = None
    id: int = 0
    """The ledger's row, or 0 until it is saved."""

    @property
    def statement(self) -> Content:
        if self.content is None:
            raise ValueError("a marker has no content")
        return self.content

    def says_the_same_as(self, other: "Version") -> bool:
        if (self.at, self.expires_at, self.content) != (other.at, other.expires_at, other.content):
            return False
        # Python holds that True == 1; a `where` filter does not.
        mine, theirs = (json.dumps(v.statement.metadata, sort_keys=True) for v in (self, other))
        return mine == theirs

    @property
    def key_space(self) -> Audience:
        return self.origin.as_named(self.readers)

    @property
    def fingerprint(self) -> str:
        """Made only of what its readers see, so that it tells them nothing new."""
        frame = self.at, self.until, self.expires_at, self.scope, self.readers, self.origin.project
        return xxh3_64_hexdigest(f"{frame}{self.statement.model_dump_json()}".encode())

    def require_version(self, seen: str | None) -> None:
        if seen not in (None, self.fingerprint):
            raise VersionConflict(
                f"memory {self.memory_id} has changed since you read it; get it again, and decide"
            )

    def is_expired(self, now: int) -> bool:
        return min(self.expires_at, self.lapses_at) <= now

    def is_over(self, now: int) -> bool:
        return self.ended or self.until <= max(now, self.at)

    def status(self, now: int) -> Status:
        if self.is_over(now):
            return "withdrawn" if self.withdrawn else "replaced"
        return "current" if self.begun or self.at <= now else "scheduled"

    def to_memory(self, now: int, zone: tzinfo, replaced_by: str | None = None) -> Memory:
        """`replaced_by` is passed in, since not every reader may know of the successor."""
        return Memory(
            **vars(self.statement),
            id=self.memory_id,
            version=self.fingerprint,
            status=self.status(now),
            at=to_datetime(self.at, zone),
            until=optional_datetime(self.until, zone),
            replaced_by=replaced_by,
            recorded_at=to_datetime(self.recorded_at, zone),
            expires_at=optional_datetime(self.expires_at, zone),
            org=self.origin.org,
            project=self.origin.project or None,
            scope=self.scope,
            readers=self.readers,
            author=self.author,
        )


@dataclass(eq=False, slots=True)
class Timeline:
    audience: Audience
    """Who may read the memory today."""
    id: str = field(default_factory=lambda: secrets.token_hex(10))
    recent: list[Version] = field(default_factory=list)
    """The last of `versions`, as many as have been read."""
    read_earlier: Callable[[], list[Version]] | None = None
    """Set while some are unread. `recent` then has a statement, and its first version has ended."""

    @property
    def versions(self) -> list[Version]:
        """All of them, in order of `at`, then of writing."""
        if self.read_earlier:
            self.recent[:0] = self.read_earlier()
            self.read_earlier = None
        return self.recent

    def reaching(self, moment: int) -> list[Version]:
        """The last versions, from before a moment on."""
        return self.recent if self.recent and self.recent[0].at < moment else self.versions

    @property
    def last_statement(self) -> Version | None:
        return next((each for each in reversed(self.recent) if each.content), None)

    @property
    def key(self) -> str | None:
        """The key that it answers to within its audience: that of its last statement."""
        last = self.last_statement
        return last.statement.key if last and last.origin == self.audience else None

    @property
    def ending(self) -> Version | None:
        """The withdrawal or supersession that closes it, now or on a later date."""
        last = self.recent[-1] if self.recent else None
        return last if last and last.marker in ("withdrawn", "superseded") else None

    def clock(self, now: int) -> int:
        """The present for this memory, which is never before a version that has begun."""
        return max(now, next((each.at for each in reversed(self.recent) if each.begun), now))

    def add(self, version: Version, now: int) -> None:
        """Take in the latest write. It goes where its date puts it, not always at the end."""
        version.begun, version.ended = version.begun or version.at <= self.clock(now), False
        versions = self.reaching(version.at)
        index = _count_through(versions, version.at)
        versions.insert(index, version)
        if index:
            versions[index - 1].until = version.at
        version.until = versions[index + 1].at if index + 1 < len(versions) else NEVER

    def relink(self, now: int) -> None:
        """Work out again all that follows from the versions' dates."""
        handed_back = self._handed_back()
        self._relink(self.recent, now)
        if self.read_earlier and self._handed_back() != handed_back:
            self._relink(self.versions, now)

    def _handed_back(self) -> list[tuple[object, ...]]:
        """All that the unread versions depend on."""
        return [(v.at == v.until, v.ended, v.withdrawn, v.replaced_by) for v in self.recent[:1]]

    def _relink(self, versions: list[Version], now: int) -> None:
        now = self.clock(now)
        versions.sort(key=lambda each: (each.at, each.id or NEVER))
        withdrawn = bool(versions) and versions[-1].marker == "withdrawn"
        until, successor = NEVER, None
        for version in reversed(versions):
            version.until, version.withdrawn = until, withdrawn
            version.begun, version.ended = version.at <= now, until <= now
            if version.marker:
                successor = version.replaced_by
            else:
                version.replaced_by = successor
                # A version that never held passes the successor on to the one that did.
                successor = successor if version.at == until else None
            until = version.at

    def pull_back_to(self, moment: int, now: int, *, through: int = NEVER) -> None:
        """Re-date what starts after a moment, for a write at that moment to override it all."""
        for version in self.reaching(moment):
            if version.at <= through:
                version.at = min(version.at, moment)
        self.relink(now)

    def change_expiry(self, base: Version, expires_at: int, *, same_text: bool) -> None:
        """No earlier version outlasts a new expiry, and those of an unchanged text follow it."""
        inherited = base.expires_at
        for earlier in self.versions:
            follows = same_text and earlier.expires_at == inherited
            if earlier.content and earlier.at <= base.at:
                earlier.expires_at = expires_at if follows else min(expires_at, earlier.expires_at)

    def holding(self, moment: int) -> Version | None:
        """The version or marker in force at a moment."""
        versions = self.reaching(moment)
        index = _count_through(versions, moment)
        return versions[index - 1] if index else None

    def remaining(self, now: int) -> Iterator[Version]:
        """The current statement and those to come, whoever may read them."""
        clock = self.clock(now)
        for index in range(max(_count_through(self.recent, clock) - 1, 0), len(self.recent)):
            each = self.recent[index]
            if each.content and each.until > max(clock, each.at) and not each.is_expired(now):
                yield each

    def readable(self, identity: Identity, now: int) -> list[Version]:
        """The unexpired statements that a caller may read, oldest first."""
        if not identity.can_read(self.audience):
            return []
        return [
            version
            for version in self.versions
            if version.content
            and not version.is_expired(now)
            and identity.is_granted(version.origin)
        ]

    def present(self, identity: Identity, now: int) -> Version | None:
        """The current version, or the next to come if none holds yet."""
        remaining = self.remaining(now) if identity.can_read(self.audience) else iter(())
        return next((each for each in remaining if identity.is_granted(each.origin)), None)

    def editable(self, identity: Identity, now: int) -> Version | None:
        """What an edit starts from: the present version, or the last before its ending."""
        if (present := self.present(identity, now)) or not self.ending:
            return present
        past = [each for each in self.readable(identity, now) if each.origin == self.audience]
        held = [each for each in past if each.planned_at is None] or past
        return held[-1] if held else None


def _count_through(versions: list[Version], moment: int) -> int:
    return bisect_right(versions, moment, key=lambda other: other.at)
