"""Random writes, edits, shares and deletes, checked against a model of who sees what."""

import itertools
from dataclasses import dataclass, replace

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    invariant,
    multiple,
    rule,
    run_state_machine_as_test,
)

from memvec import NotFound, PermissionDenied


@dataclass(frozen=True)
class Who:
    user: str
    teams: tuple = ()
    org: str = "acme"
    admin: bool = False


@dataclass(frozen=True)
class Fact:
    text: str
    org: str
    author: str
    scope: str
    readers: tuple | None


def member(who, fact):
    teams = [f"team:{team}" for team in who.teams]
    return who.user == fact.author if fact.scope == "user" else fact.scope in ["org", *teams]


def reads(who, fact):
    if who.org != fact.org or fact.readers is None:
        return who.org == fact.org and member(who, fact)
    names = {f"user:{who.user}", *(f"team:{team}" for team in who.teams)}
    return bool(names & set(fact.readers)) or (who.user == fact.author and member(who, fact))


def writes(who, fact):
    return who.admin if fact.scope == "org" else member(who, fact)


CALLERS = [
    Who("ayse", ("red",)),
    Who("berk", ("red", "blue")),
    Who("ayse"),
    Who("cem", ("blue",), admin=True),
    Who("ayse", ("red",), org="other", admin=True),
]
callers = st.sampled_from(CALLERS)
scopes = st.sampled_from(["team:red", "user", "team:blue", "org"])
reader = st.sampled_from(["user:ayse", "user:berk", "user:cem", "team:red", "team:blue"])
readers = st.none() | st.lists(reader, max_size=2, unique=True).map(lambda r: tuple(sorted(r)))


class Sharing(RuleBasedStateMachine):
    ids = Bundle("ids")

    def __init__(self, store, clock):
        super().__init__()
        self.store, self.clock = store, clock
        self.versions = {}
        self.wordings = (f"fact w{number}" for number in itertools.count())

    def teardown(self):
        self.store.close()

    def caller(self, who):
        self.clock.advance(microseconds=1)
        return self.store.as_user(who.user, who.teams, org=who.org, admin=who.admin)

    def allowed(self, who, memory_id, call, also=True):
        """Make a change, expecting exactly the refusal that the model gives, if any."""
        fact = self.versions[memory_id][-1] if memory_id in self.versions else None
        if fact and reads(who, fact) and writes(who, fact) and also:
            call()
            return True
        with pytest.raises(PermissionDenied if fact and reads(who, fact) else NotFound):
            call()
        return False

    @rule(target=ids, who=callers, scope=scopes, readers=readers)
    def remember(self, who, scope, readers):
        fact = Fact(next(self.wordings), who.org, who.user, scope, readers)
        if not writes(who, fact):
            with pytest.raises(PermissionDenied):
                self.caller(who).remember(fact.text, scope=scope, readers=readers)
            return multiple()
        memory = self.caller(who).remember(fact.text, scope=scope, readers=readers)
        self.versions[memory.id] = [fact]
        return memory.id

    @rule(who=callers, memory_id=ids, by_replacing=st.booleans())
    def edit(self, who, memory_id, by_replacing):
        text, me = next(self.wordings), self.caller(who)

        def call():
            me.remember(text, replaces=memory_id) if by_replacing else me.update(memory_id, text)

        if self.allowed(who, memory_id, call):
            self.versions[memory_id].append(replace(self.versions[memory_id][-1], text=text))

    @rule(who=callers, memory_id=ids, scope=scopes, readers=readers, as_author=st.booleans())
    def share(self, who, memory_id, scope, readers, as_author):
        if memory_id not in self.versions:
            return
        old = self.versions[memory_id][-1]
        new = replace(old, scope=scope, readers=readers)
        if as_author:
            who = Who(old.author, ("red", "blue"), old.org, admin=True)
        may = (who.user == old.author or who.admin) and (scope == "user" or writes(who, new))

        def call():
            self.caller(who).update(memory_id, scope=scope, readers=readers)

        if new != old and self.allowed(who, memory_id, call, also=may):
            self.versions[memory_id].append(new)

    @rule(who=callers, memory_id=ids)
    def forget(self, who, memory_id):
        if self.allowed(who, memory_id, lambda: self.caller(who).forget(memory_id)):
            del self.versions[memory_id]

    @invariant()
    def everybody_sees_what_the_model_says(self):
        for who in CALLERS:
            me = self.caller(who)
            expected = {
                id: all[-1].text for id, all in self.versions.items() if reads(who, all[-1])
            }
            assert {hit.memory.id: hit.text for hit in me.recall("fact", k=100)} == expected
            assert {memory.id: memory.text for memory in me.scan()} == expected
            assert me.stats().memories == len(expected)
            for memory_id, versions in self.versions.items():
                if memory_id in expected:
                    history = [fact.text for fact in versions if reads(who, fact)]
                    assert [memory.text for memory in me.history(memory_id)] == history
                else:
                    with pytest.raises(NotFound):
                        me.get(memory_id)


def test_the_store_agrees_with_the_model(open_store, clock, ann_threshold):
    names = (f"store{number}" for number in itertools.count())
    run_state_machine_as_test(
        lambda: Sharing(open_store(next(names), ann_threshold=ann_threshold), clock),
        settings=settings(max_examples=20 if ann_threshold else 8, stateful_step_count=25),
    )
