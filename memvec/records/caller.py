"""The calls that a user makes. Each checks its arguments and runs as that user."""

import builtins
import copy
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sized
from datetime import date, datetime, tzinfo
from itertools import islice
from typing import Any, Self, TypeVar, Unpack, get_args

from memvec.errors import InvalidInput, NotFound
from memvec.records import calls, limits, requests
from memvec.records.access import Audience, Identity
from memvec.records.archives import Archive, Imported
from memvec.records.batches import batches
from memvec.records.calls import Backend
from memvec.records.requests import Batch, FieldArguments, FilterArguments, ListArguments
from memvec.records.results import AuditEntry, Hit, IndexHealth, Links, Memory, Page, Stats
from memvec.records.values import Layer, Request, Status

_Request = TypeVar("_Request", bound=Request)


class BaseCaller:
    """The calls of a `Caller` that go straight to the store. Sessions and tools build on these."""

    def __init__(self, identity: Identity, backend: Backend) -> None:
        self.identity = identity
        self.backend = backend

    def __repr__(self) -> str:
        return f"Caller({self.identity})"

    @property
    def timezone(self) -> tzinfo:
        """The zone of naive times, of bare dates and of the times that come back."""
        return self.identity.zone

    @property
    def project(self) -> str | None:
        return self.identity.project

    def in_project(self, project: str | None) -> Self:
        """The same user in another project, or with None in none, where they see them all."""
        other = copy.copy(self)
        other.identity = self.identity.in_project(project)
        other.backend = self.backend.in_project(project)
        return other

    def now(self) -> datetime:
        """The time on the store's clock."""
        return self.backend.now()

    def remember(
        self, text: str, *, replaces: str | None = None, **fields: Unpack[FieldArguments]
    ) -> Memory:
        """Store a memory, private unless `scope` or `readers` say otherwise.

        A `key` in use, or `replaces`, makes this the next version of that memory. Saying what is
        already held returns it unchanged. The write is durable once this returns.

        It goes to the caller's project, unless its kind is `user` or `feedback`, or `project=""`.
        """
        draft = requests.Draft.check({"text": text, "replaces": replaces, **fields})
        return self.backend.run(calls.REMEMBER_MANY, _of([draft]))[0]

    def remember_many(self, items: Iterable[Mapping[str, Any]]) -> builtins.list[Memory]:
        """`remember` each dict, and answer in the same order. If one fails, none is stored."""
        return self.backend.run(calls.REMEMBER_MANY, _batch(requests.Draft, items))

    def recall(
        self,
        query: str,
        k: int = 5,
        *,
        as_of: date | str | None = None,
        rerank: bool = False,
        min_score: float | None = None,
        session: str | None = None,
        **filters: Unpack[FilterArguments],
    ) -> builtins.list[Hit]:
        """Up to `k` memories that answer the query, best first.

        Permissions, validity and filters apply before the search. `as_of` searches what held then,
        under today's permissions. `session` adds that session's items. Hits that are far
        behind a good one are left out, unless `min_score` says what to leave out instead.
        """
        arguments = {"query": query, "k": k, "as_of": as_of, "rerank": rerank, "session": session}
        arguments["min_score"] = min_score
        return self.backend.run(calls.RECALL, requests.Search.check({**arguments, **filters}))

    def get(self, id: str) -> Memory:
        """The current version. `status` says so if it is only scheduled, or has been withdrawn."""
        return self.backend.run(calls.GET, _by_id(id))

    def find(self, name: str) -> Memory:
        """The current memory with this name, alias or file name, as `[[name]]` would lead to."""
        return self.backend.run(calls.FIND, requests.ByName.check({"name": name}))

    def list(
        self, *, limit: int = 50, cursor: str | None = None, **filters: Unpack[ListArguments]
    ) -> Page[Memory]:
        """A page of current memories, newest first. Pass `page.cursor` back for the next."""
        listing = requests.Listing.check({"limit": limit, "cursor": cursor, **filters})
        page = self.backend.run(calls.LIST_MEMORIES, listing)
        return Page(page.items, page.cursor)

    def scan(self, **filters: Unpack[ListArguments]) -> Iterator[Memory]:
        """Everything that `list` would page through."""
        cursor = None
        while True:
            page = self.list(limit=500, cursor=cursor, **filters)
            yield from page
            if (cursor := page.cursor) is None:
                return

    def every_version(self) -> Iterator[Memory]:
        """Of any status and any layer, oldest first."""
        return self.scan(status=get_args(Status), layers=get_args(Layer), oldest_first=True)

    def update(
        self,
        id: str,
        text: str | None = None,
        *,
        if_version: str | None = None,
        **fields: Unpack[FieldArguments],
    ) -> Memory:
        """Write a new version that differs only in what is named; None clears a field.

        It keeps its date unless the text changes; `at` alone corrects the date. Giving `text`
        brings back a withdrawn memory. With `if_version`, the `version` of the memory as it was
        read, this raises `VersionConflict` if somebody has changed it since.
        """
        edit = requests.Edit.check({"id": id, "text": text, "if_version": if_version, **fields})
        return self.backend.run(calls.UPDATE_MANY, _of([edit]))[0]

    def update_many(self, items: Iterable[Mapping[str, Any]]) -> builtins.list[Memory]:
        """`update` with each dict, which names its `id`. If one fails, none is applied."""
        return self.backend.run(calls.UPDATE_MANY, _batch(requests.Edit, items))

    def history(self, id: str) -> builtins.list[Memory]:
        """The versions that this caller may read, oldest first, and those that it superseded."""
        return self.backend.run(calls.HISTORY, _by_id(id))

    def links(self, id: str) -> Links:
        """Where a memory's links lead, and which memories link to it."""
        return self.backend.run(calls.LINKS, _by_id(id))

    def conflicts(self, id: str) -> builtins.list[Memory]:
        """The memories that this one may repeat or replace, likeliest first. It is a guess."""
        return self.backend.run(calls.CONFLICTS, _by_id(id))

    def supersede(
        self,
        id: str,
        *,
        by: str,
        if_version: str | None = None,
        if_other_version: str | None = None,
        cancel_scheduled: bool = False,
    ) -> None:
        """Settle a conflict: end one memory at the date of the other, whose history it joins.

        The other must reach everyone who reads this one. If this one has a version scheduled,
        the call is refused unless `cancel_scheduled`.
        """
        seen = {"if_version": if_version, "if_other_version": if_other_version}
        arguments = {"id": id, "other_id": by, "cancel_scheduled": cancel_scheduled, **seen}
        self.backend.run(calls.SUPERSEDE, requests.Supersession.check(arguments))

    def keep_both(
        self,
        id: str,
        other_id: str,
        *,
        if_version: str | None = None,
        if_other_version: str | None = None,
        undo: bool = False,
    ) -> None:
        """Settle a conflict: both are true, so neither is taken to outdate the other."""
        seen = {"if_version": if_version, "if_other_version": if_other_version}
        self.backend.run(
            calls.KEEP_BOTH,
            requests.Ruling.check({"id": id, "other_id": other_id, "undo": undo, **seen}),
        )

    def withdraw(
        self, id: str, *, at: date | str | None = None, if_version: str | None = None
    ) -> None:
        """Take a memory out of recall, with any scheduled versions, and keep its history."""
        arguments = {"id": id, "at": at, "if_version": if_version}
        self.backend.run(calls.WITHDRAW, requests.Withdrawal.check(arguments))

    def restore(self, id: str, *, if_version: str | None = None) -> Memory:
        """Undo a `withdraw` or a `supersede`, and bring back the versions that it cancelled."""
        request = requests.Versioned.check({"id": id, "if_version": if_version})
        return self.backend.run(calls.RESTORE, request)

    def forget(self, id: str) -> None:
        """Erase every version. On return the store's files hold none of its text or vectors."""
        self.backend.run(calls.FORGET_MANY, _of([_by_id(id)]))

    def forget_many(self, ids: Iterable[str]) -> None:
        """`forget` each id, at the cost of one erasure. If one fails, none is forgotten."""
        self.backend.run(calls.FORGET_MANY, _ids(ids))

    def forget_where(self, **filters: Unpack[FilterArguments]) -> int:
        """`forget` each memory with a version that passes the filters, and return how many.

        Those that this caller reads but may not change are left alone.
        """
        checked = requests.Filters.check(filters).model_dump(exclude_unset=True)
        # A variable that was never filled in must not widen this to everything.
        if not checked or not all(checked.values()):
            raise InvalidInput("give at least one filter, and none that is None or empty")

        def matching() -> set[str]:
            return {
                each.id
                for each in self.scan(status=get_args(Status), **checked)
                if self.identity.can_write(Audience.of(each.org, each.scope, each.author, None))
            }

        ids = matching()
        for some in batches(ids, limits.SERVED_BATCH_ITEMS):
            try:
                self.forget_many(some)
            except NotFound:  # Some were derived from an earlier batch, and went with it.
                self.forget_many(matching().intersection(some))
        return len(ids)

    def export(self) -> Iterator[Archive]:
        """Every memory that this caller may read, with its history and rulings."""
        sizes = Counter[str]()
        for version in self.every_version():
            sizes[version.id] += len(version.text)
        for ids in batches(sizes, 500, chars_of=sizes.__getitem__, chars=limits.TEXT_CHARS):
            archives = self.backend.run(calls.EXPORT_MANY, _ids(ids))
            yield from (each for each in archives if not each.is_summary)

    def import_many(self, archives: Iterable[Archive]) -> builtins.list[Imported]:
        """Write what `export` gave, as this caller, adding only what is not there yet."""
        return self.backend.run(calls.IMPORT_MANY, Batch[Archive].check({"items": list(archives)}))

    def stats(self) -> Stats:
        return self.backend.run(calls.STATS, None)

    def index_health(self) -> builtins.list[IndexHealth]:
        return self.backend.run(calls.INDEX_HEALTH, None)

    def audit(
        self, id: str | None = None, *, limit: int = 50, cursor: str | None = None
    ) -> Page[AuditEntry]:
        """Who changed what and when, newest first: for one memory, or all that are readable."""
        query = requests.AuditQuery.check({"id": id, "limit": limit, "cursor": cursor})
        page = self.backend.run(calls.AUDIT, query)
        return Page(page.items, page.cursor)

    def record_refusal(self, code: str) -> None:
        """Note in the audit log that a policy refused a write by this caller."""
        self.backend.run(calls.RECORD_REFUSAL, requests.Refusal.check({"code": code}))

    def bookmarks(self, namespace: str) -> dict[str, dict[str, Any]]:
        """This user's private loader state."""
        return self.backend.run(calls.BOOKMARKS, requests.Bookmarks.check({"namespace": namespace}))

    def set_bookmarks(
        self, namespace: str, changes: Mapping[str, Mapping[str, Any] | None]
    ) -> None:
        """Set bookmarks, or delete them with None. They outlive `forget`: store no text in them."""
        request = requests.Bookmarks.check({"namespace": namespace, "changes": changes})
        self.backend.run(calls.SET_BOOKMARKS, request)


def _by_id(memory_id: str) -> requests.ById:
    return requests.ById.check({"id": memory_id})


def _batch(kind: type[_Request], items: Iterable[Mapping[str, Any]]) -> Batch[_Request]:
    if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
        raise InvalidInput(f"expected a list of dicts, got one {type(items).__name__}")
    # Each is checked as it comes, since a generator may yield one dict again and again.
    checked = (kind.check(item, f"item {index}: ") for index, item in enumerate(items))
    too_many = isinstance(items, Sized) and len(items) > limits.BATCH_ITEMS
    batch = [] if too_many else list(islice(checked, limits.BATCH_ITEMS + 1))
    if too_many or len(batch) > limits.BATCH_ITEMS:
        raise InvalidInput(f"a batch holds at most {limits.BATCH_ITEMS:,} items; split it")
    return _of(batch)


def _ids(ids: Iterable[str]) -> Batch[requests.ById]:
    if isinstance(ids, str):
        raise InvalidInput("expected a list of ids, got one str")
    return _batch(requests.ById, ({"id": each} for each in ids))


def _of(checked: list[_Request]) -> Batch[_Request]:
    return Batch.model_construct(items=checked)
