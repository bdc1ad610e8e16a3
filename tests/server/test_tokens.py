from datetime import timedelta

import pytest

from memvec import Identity, InvalidInput, NotFound, PermissionDenied
from tests.support import files_holding


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, open_store, tmp_path):
    embedded = request.param == "sqlite"
    return open_store(tmp_path if embedded else request.getfixturevalue("postgres").new_store())


def test_a_secret_stands_for_exactly_what_was_asked(store):
    new = store.tokens.create("ayşe", ["a", "b"], org="acme", admin=True, access="read", label="ci")

    found = store.tokens.check(new.token)

    assert found.identity == Identity(user="ayşe", teams=["a", "b"], org="acme", admin=True)
    assert (found.access, found.label, found.expires_at) == ("read", "ci", None)
    assert store.tokens.list() == [found]
    assert new.token not in repr(new)
    for other in ("", new.id, new.token[:-1], new.token.upper(), new.token + " ", "%", "\0"):
        assert store.tokens.check(other) is None


def test_no_file_holds_the_secret(open_store, tmp_path):
    store = open_store(tmp_path / "own")
    new = store.tokens.create("ayse")

    assert files_holding(store.path, new.id.encode())
    assert files_holding(store.path, new.token[-32:].encode()) == []


def test_a_token_expires_on_time(store, clock):
    new = store.tokens.create("ayse", expires_at=clock.now + timedelta(hours=1))

    clock.advance(minutes=59)
    assert store.tokens.check(new.token)
    clock.advance(minutes=1)
    assert store.tokens.check(new.token) is None


@pytest.mark.parametrize("named_by", ["id", "token"])
def test_revoking_ends_one_token(store, named_by):
    revoked, kept = store.tokens.create("ayse"), store.tokens.create("ayse")

    store.tokens.revoke(getattr(revoked, named_by))

    assert store.tokens.check(revoked.token) is None
    assert store.tokens.check(kept.token)
    with pytest.raises(NotFound) as again:
        store.tokens.revoke(revoked.token)
    assert revoked.token not in str(again.value)


def test_erasing_a_user_takes_their_tokens_in_that_org(store):
    theirs = [store.tokens.create("ayse", org="acme") for _ in range(2)]
    others = [store.tokens.create("berk", org="acme"), store.tokens.create("ayse", org="globex")]

    assert store.erase_user("ayse", org="acme").tokens == 2

    assert not any(store.tokens.check(each.token) for each in theirs)
    assert all(store.tokens.check(each.token) for each in others)


@pytest.mark.parametrize(
    "bad", [{"user": " "}, {"access": "root"}, {"expires_at": "2020-01-01"}, {"expires_at": "soon"}]
)
def test_bad_terms_issue_nothing(store, bad):
    with pytest.raises(InvalidInput, match=next(iter(bad))):
        store.tokens.create(**{"user": "ayse"} | bad)
    assert store.tokens.list() == []


def test_a_read_only_caller_reads_and_changes_nothing(store, me):
    one, other = me.remember_many([{"text": "Pro costs $35"}, {"text": "Pro costs $40"}])
    reader = store.as_user("ayse", org="acme", read_only=True)
    trail = me.audit()

    for change in (
        lambda: reader.remember("new"),
        lambda: reader.update(one.id, "changed"),
        lambda: reader.withdraw(one.id),
        lambda: reader.supersede(one.id, by=other.id),
        lambda: reader.keep_both(one.id, other.id),
        lambda: reader.forget(one.id),
        lambda: reader.set_bookmarks("sync", {"a": {}}),
        lambda: reader.record_refusal("scope"),
    ):
        with pytest.raises(PermissionDenied, match="read-only"):
            change()

    assert reader.get(one.id) == one
    assert me.audit() == trail
