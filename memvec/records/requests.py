"""The arguments of each call: as callers type them, and as checked requests."""

from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Any, Generic, Self, TypedDict, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, model_validator

from memvec.records import limits
from memvec.records.ranges import ranges
from memvec.records.times import Clock
from memvec.records.values import (
    JsonObject,
    Kind,
    Layer,
    Many,
    Name,
    Note,
    Position,
    Project,
    QueryText,
    Reader,
    Request,
    Scope,
    Status,
    Text,
    When,
)

_Item = TypeVar("_Item")


class FieldArguments(TypedDict, total=False):
    """What `remember` and `update` take beside the text."""

    scope: str | None
    readers: Iterable[str] | None
    project: str | None
    key: str | None
    kind: str | None
    layer: str | None
    at: date | str | None
    expires_at: date | str | None
    tags: Iterable[str] | None
    metadata: Mapping[str, Any] | None
    source: str | None
    thread: str | None
    position: int | None
    speaker: str | None
    name: str | None
    aliases: Iterable[str] | None
    description: str | None
    links: Iterable[str] | None
    purpose: str | None
    reason: str | None
    verified: bool | None
    state: Mapping[str, Any] | None


class FilterArguments(TypedDict, total=False):
    """What narrows `recall` and `list`."""

    scopes: Iterable[str] | None
    projects: Iterable[str] | None
    kinds: Iterable[str] | None
    layers: Iterable[str] | None
    tags: Iterable[str] | None
    where: Mapping[str, Any] | None
    thread: str | None
    since: date | str | None
    until: date | str | None


class ListArguments(FilterArguments, total=False):
    """What narrows and orders `list` and `scan`."""

    status: Iterable[str] | None
    key: str | None
    source: str | None
    oldest_first: bool


class Fields(Request):
    scope: Scope | None = None
    readers: Many[Reader] | None = None
    project: Project | None = None
    key: Name | None = None
    kind: Kind | None = None
    layer: Layer | None = None
    at: When | None = None
    expires_at: When | None = None
    tags: Many[Name] | None = None
    metadata: JsonObject | None = None
    source: Note | None = None
    thread: Name | None = None
    position: Position | None = None
    speaker: Name | None = None
    name: Name | None = None
    aliases: Many[Name] | None = None
    description: Note | None = None
    links: Many[Name] | None = None
    purpose: Note | None = None
    reason: Note | None = None
    verified: StrictBool | None = None
    state: JsonObject | None = None


class Draft(Fields):
    """One `remember`. A field that is None was not given."""

    text: Text
    replaces: Name | None = None
    derived_from: Annotated[dict[Name, Name], Field(max_length=limits.BATCH_ITEMS)] | None = None
    """The id and version of each memory that it was made from, and is erased with."""
    if_new: StrictBool | None = None
    """Refuse, in place of changing a memory that has this text or key."""


class Edit(Fields):
    """One `update`. A field given as None is cleared, except text, scope, layer and at."""

    id: Name
    text: Text | None = None
    if_version: Name | None = None


def _conditions(where: dict[str, Any]) -> dict[str, Any]:
    ranges(where)
    for field, wanted in where.items():
        options = wanted if isinstance(wanted, list) else []
        if field.startswith("$") or any(isinstance(option, dict | list) for option in options):
            raise ValueError(
                f"{field[:40]!r} is not a known test; give a value, a list of values or a range"
            )
    return where


class Filters(Request):
    scopes: Many[Scope] | None = None
    projects: Many[Project] | None = None
    kinds: Many[Kind] | None = None
    layers: Many[Layer] | None = None
    tags: Many[Name] | None = None
    where: Annotated[JsonObject, AfterValidator(_conditions)] | None = None
    thread: Name | None = None
    since: When | None = None
    until: When | None = None


class Search(Filters):
    """One `recall`."""

    query: QueryText
    k: Annotated[int, Field(strict=True, ge=1, le=limits.HITS)] = 5
    as_of: When | None = None
    rerank: StrictBool = False
    min_score: Annotated[float, Field(strict=True, allow_inf_nan=False)] | None = None
    session: Name | None = None

    @model_validator(mode="after")
    def _session_layer_names_its_session(self) -> Self:
        if self.layers and "session" in self.layers and self.session is None:
            raise ValueError("layers: searching the session layer takes session=NAME")
        return self


PageSize = Annotated[int, Field(strict=True, ge=1, le=limits.PAGE_ITEMS)]


class Listing(Filters):
    """One page of `list`."""

    limit: PageSize = 50
    cursor: Name | None = None
    status: Many[Status] | None = None
    key: Name | None = None
    source: Note | None = None
    oldest_first: StrictBool = False


class ById(Request):
    id: Name


class ByName(Request):
    name: Name


class Batch(Request, Generic[_Item]):
    """All of the items are applied, or none."""

    items: Annotated[list[_Item], Field(max_length=limits.BATCH_ITEMS, fail_fast=True)]


class Versioned(ById):
    if_version: Name | None = None


class Withdrawal(Versioned):
    at: When | None = None


class Pair(Versioned):
    other_id: Name
    if_other_version: Name | None = None


class Ruling(Pair):
    undo: StrictBool = False


class Supersession(Pair):
    cancel_scheduled: StrictBool = False


Ttl = Annotated[timedelta, Field(gt=timedelta(0), le=timedelta(days=limits.TTL_DAYS))]


class SessionQuery(Request):
    name: Name | None = None
    limit: PageSize | None = None
    offset: Annotated[int, Field(strict=True, ge=0, lt=2**31)] = 0


class SessionUse(ByName):
    ttl: Ttl | None = None


class AuditQuery(Request):
    id: Name | None = None
    limit: PageSize = 50
    cursor: Name | None = None


class Refusal(Request):
    code: Annotated[str, Field(pattern=r"^[a-z_]{1,40}$")]


class Bookmarks(Request):
    namespace: Name
    changes: dict[Name, JsonObject | None] = Field({}, max_length=limits.BATCH_ITEMS)


class StoreOptions(Request):
    model: Name | None
    ann_threshold: Annotated[int, Field(strict=True, ge=0)]
    cache_bytes: Annotated[int, Field(strict=True, ge=0)]
    clock: Clock
    read_only: StrictBool


def _folder_name(path: object) -> object:
    if isinstance(path, str) and (not path.strip() or "://" in path or "\0" in path):
        raise ValueError("must name a folder")
    return path


class Location(Request):
    path: Annotated[Path, BeforeValidator(_folder_name)]

    def folder(self) -> Path:
        return self.path.expanduser().resolve()
