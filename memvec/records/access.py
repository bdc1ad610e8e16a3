"""Who may read and write what. Every access decision in memvec is made here."""

import json
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import cached_property
from typing import Annotated

from pydantic import Field, StrictBool
from pydantic.json_schema import SkipJsonSchema

from memvec.errors import InvalidInput, PermissionDenied
from memvec.records import limits
from memvec.records.values import Many, Name, Request, Zone
from memvec.records.zones import machine_zone, zone_named

DEFAULT_ORG = "default"


def _as_user(user: str) -> str:
    return f"user:{user}"


def _as_member(user: str, scope: str) -> str:
    """The principal of one user for as long as they belong to a scope."""
    return "member:" + json.dumps([scope, user]) if scope.startswith("team:") else _as_user(user)


def _implied_by(grant: str) -> list[str]:
    """The principals that anybody who holds a grant also holds."""
    if not grant.startswith("member:"):
        return [grant]
    scope, user = json.loads(grant.removeprefix("member:"))
    return [grant, scope, _as_user(user)]


@dataclass(frozen=True)
class Audience:
    """An owner and a set of readers. The memories with one audience form a partition."""

    org: str
    home: str
    """The scope, with a private one spelled out as `user:ID`."""
    grants: frozenset[str]
    """The principals that may read."""
    session: str = ""
    """Sets the items of one session apart from its user's other memories."""
    project: str = ""
    """Sets a project's memories apart from those of the others. It grants and denies nobody."""

    @classmethod
    def of(
        cls,
        org: str,
        scope: str,
        author: str | None,
        readers: tuple[str, ...] | None,
        session: str = "",
        project: str = "",
    ) -> "Audience":
        home = scope
        if scope == "user":
            if author is None:
                raise InvalidInput("scope: its author was erased, so it cannot become private")
            home = _as_user(author)
        grants = {home} if readers is None else set(readers)
        # Leaving out a redundant grant gives equal audiences one partition.
        if author is not None and grants.isdisjoint({home, _as_user(author)}):
            grants.add(_as_member(author, scope))
        return cls(org, home, frozenset(grants), session, project)

    def as_named(self, readers: tuple[str, ...] | None) -> "Audience":
        """Without the author whom `of` adds to named readers. A key is unique within this."""
        if not readers or self.home.startswith("user:"):
            return self
        return replace(self, grants=frozenset(readers))

    def covers(self, other: "Audience") -> bool:
        """Whether all readers of `other` surely read this too. Who is in a team is not known."""
        if self.project not in ("", other.project):
            return False
        return "org" in self.grants or all(
            not self.grants.isdisjoint(_implied_by(grant)) for grant in other.grants
        )

    def besides(self, user: str) -> "Audience":
        """The same, less the grants that name one user."""
        return replace(self, grants=self.grants - {_as_user(user), _as_member(user, self.home)})

    def without(self, user: str) -> "Audience | None":
        """What is left once a user is erased: None if it was their own, or nobody else reads it."""
        rest = self.besides(user)
        return rest if rest.grants and self.home != _as_user(user) else None


class Member(Request):
    """A user, and what they belong to."""

    user: Name
    teams: Annotated[Many[Name], Field(max_length=limits.TEAMS)] = ()
    read_teams: Annotated[Many[Name], Field(max_length=limits.TEAMS)] = ()
    """Teams whose memories they read, and do not write."""
    org: Name = DEFAULT_ORG
    admin: StrictBool = False


class Identity(Member):
    """Who is asking."""

    timezone: Annotated[SkipJsonSchema[Zone | None], Field(exclude=True)] = None
    """None is the machine's."""
    project: Annotated[SkipJsonSchema[Name | None], Field(exclude=True)] = None
    """None sees every project. Like the zone, it is no part of who they are, so not compared."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and self.model_dump() == other.model_dump()

    def __hash__(self) -> int:
        return hash((self.user, self.org))

    @property
    def zone(self) -> tzinfo:
        return machine_zone() if self.timezone is None else zone_named(self.timezone)

    @cached_property
    def principals(self) -> frozenset[str]:
        """Every grant that lets this caller read. Being an admin adds none."""
        teams = [f"team:{team}" for team in (*self.teams, *self.read_teams)]
        memberships = [_as_member(self.user, team) for team in teams]
        return frozenset(["org", _as_user(self.user), *teams, *memberships])

    def can_read(self, audience: Audience) -> bool:
        return self.sees_project(audience.project) and self.is_granted(audience)

    def sees_project(self, project: str) -> bool:
        return self.project is None or project in ("", self.project)

    def is_granted(self, audience: Audience) -> bool:
        """In whichever project: a memory that moves to another takes its history along."""
        return audience.org == self.org and not self.principals.isdisjoint(audience.grants)

    def can_write(self, audience: Audience) -> bool:
        if audience.home.startswith("team:"):
            return audience.home.removeprefix("team:") in self.teams
        return self.admin if audience.home == "org" else audience.home == _as_user(self.user)

    def in_project(self, project: str | None) -> "Identity":
        return Identity.check({**self.model_dump(), "timezone": self.timezone, "project": project})

    def may_write(self, scope: str) -> bool:
        return self.can_write(Audience.of(self.org, scope, self.user, None))

    def require_write(self, audience: Audience) -> None:
        if self.can_write(audience):
            return
        if audience.home == "org":
            raise PermissionDenied("only an admin writes to scope 'org'; use a team or user scope")
        if audience.home.startswith("team:"):
            raise PermissionDenied(
                f"{self.user!r} is not in {audience.home!r}; only its members write to it"
            )
        raise PermissionDenied("this is another user's own memory; only its author can change it")

    def require_reshare(self, author: str | None, scope: str, target: Audience) -> None:
        """Check a change of audience, beyond the write access that any change takes."""
        if author != self.user and not self.admin:
            raise PermissionDenied("only its author or an admin can change who reads a memory")
        # An admin may hand a memory back to its author without being that author.
        if scope != "user":
            self.require_write(target)
