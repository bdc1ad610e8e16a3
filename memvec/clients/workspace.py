"""The project and the session that belong to a working folder."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from memvec.agent.session import Session
from memvec.caller import Caller
from memvec.clients.repository import Repository, around, local_name, real
from memvec.errors import InvalidInput, NotFound, PermissionDenied, StoreError
from memvec.records.batches import batches
from memvec.sessions.overview import session_names

_CHECKOUTS = "checkouts"


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = real(folder)
        self.repository = around(self.folder)
        self.top = self.repository.checkout if self.repository else self.folder
        """Where a path that belongs to the repository starts from."""

    def open(self, me: Caller, session: str | None = None) -> Session:
        """This folder's session or the one named, with its caller in this folder's project."""
        return self.caller(me).session(self.session(me) if session is None else session)

    def caller(self, me: Caller) -> Caller:
        """The same user in this folder's project, unless they have named one."""
        if me.project is not None or self.repository is None:
            return me
        project = self.repository.project()
        # Whoever may only read still gets their project.
        with suppress(PermissionDenied, StoreError):
            _follow_renaming(me, self.repository, project)
        return me.in_project(project)

    def session(self, me: Caller) -> str:
        """The root's path, unless the work is already under that of a folder in the repository."""
        if self.repository is None:
            return str(self.folder)
        root = self.repository.root
        names = session_names(me)
        here = (name for name in (str(self.folder), str(root)) if name in names)
        return next(here, None) or next((n for n in names if _root_of(n) == root), str(root))


def _root_of(session: str) -> Path | None:
    found = Path(session).is_absolute() and around(real(Path(session)))
    return found.root if found else None


def _follow_renaming(me: Caller, repository: Repository, project: str) -> None:
    """A repository that gains or changes its remote, or moves, takes its memories along."""
    known, root = me.bookmarks(_CHECKOUTS), str(repository.root)
    now = {"project": project, "commit": repository.head()}
    if known.get(root) == now:
        return
    earlier = _earlier_places(known, repository)
    still_used = {each["project"] for place, each in known.items() if place not in earlier}
    for name in {known[place]["project"] for place in earlier} - still_used - {project}:
        _move(me, name, project)
    me.set_bookmarks(_CHECKOUTS, {**dict.fromkeys(earlier), root: now})


def _earlier_places(known: dict[str, dict[str, Any]], repository: Repository) -> list[str]:
    """Where this repository has been seen. Its commits tell it from another in the same folder."""
    root = str(repository.root)
    if seen := known.get(root):
        was_local = seen["project"] == local_name(repository.root)
        return [root] if was_local or repository.has(seen["commit"]) else []
    local = (place for place, each in known.items() if each["project"] == local_name(Path(place)))
    return [p for p in local if not Path(p).exists() and repository.has(known[p]["commit"])]


def _move(me: Caller, old: str, new: str) -> None:
    """Teammates move what they wrote when their own clones change."""
    held = me.scan(projects=[old], status=["current", "scheduled"])
    for ids in batches(sorted({e.id for e in held if e.author == me.identity.user}), 200):
        try:
            me.update_many({"id": each, "project": new} for each in ids)
        except (InvalidInput, NotFound, PermissionDenied):
            for each in ids:
                _move_one(me, each, new)


def _move_one(me: Caller, memory_id: str, new: str) -> None:
    with suppress(NotFound, PermissionDenied):
        try:
            me.update(memory_id, project=new)
        except InvalidInput:
            # Its key is taken there. Both stay, and a search puts the newer first.
            me.update(memory_id, project=new, key=None)
