import pytest

from memvec import InvalidInput, NotFound, PermissionDenied
from tests.support import texts


@pytest.fixture
def teammate(store):
    return store.as_user("berk", teams=["billing"], org="acme")


@pytest.fixture
def outsider(store):
    return store.as_user("cem", teams=["sales"], org="acme")


@pytest.fixture
def admin(store):
    return store.as_user("deniz", teams=["billing"], org="acme", admin=True)


def sees(caller):
    listed = set(texts(caller.list()))
    assert set(texts(caller.recall("note", k=50))) == listed
    return listed


def test_scopes(store, me, teammate, outsider, admin):
    me.remember("private note")
    me.remember("team note", scope="team:billing")
    admin.remember("org note", scope="org")

    assert sees(me) == {"private note", "team note", "org note"}
    assert sees(teammate) == sees(admin) == {"team note", "org note"}
    assert sees(outsider) == {"org note"}
    assert sees(store.as_user("ayse", teams=["billing"], org="other", admin=True)) == set()


@pytest.mark.parametrize("name", ["*", "%", "ays_", "ays", "AYSE", "ayse ", "billing", "billing/x"])
def test_names_are_compared_whole(store, me, name):
    me.remember("private note")
    me.remember("team note", scope="team:billing")
    teams = [] if name == "billing" else [name, name.replace("ays", "billin"), "ayse"]

    assert sees(store.as_user(name, teams=teams, org="acme")) == set()


def test_readers_replace_the_scopes_members(store, me, teammate, outsider):
    me.remember("shared note", readers=["user:cem"])
    me.remember("restricted note", scope="team:billing", readers=["team:sales"])
    me.remember("own note", scope="team:billing", readers=[])

    assert sees(teammate) == set()
    assert sees(outsider) == {"shared note", "restricted note"}
    assert sees(me) == {"shared note", "restricted note", "own note"}
    assert sees(store.as_user("ayse", org="acme")) == {"shared note"}


@pytest.mark.parametrize("scope", ["org", "team:sales"])
def test_writing_takes_membership(me, scope):
    with pytest.raises(PermissionDenied):
        me.remember("note", scope=scope)
    with pytest.raises(PermissionDenied):
        me.update(me.remember("note").id, scope=scope)


BY_ID = {
    "get": lambda caller, id, own: caller.get(id),
    "history": lambda caller, id, own: caller.history(id),
    "links": lambda caller, id, own: caller.links(id),
    "conflicts": lambda caller, id, own: caller.conflicts(id),
    "supersede by": lambda caller, id, own: caller.supersede(own, by=id),
    "keep both": lambda caller, id, own: caller.keep_both(own, id),
}
CHANGES = {
    "update": lambda caller, id, own: caller.update(id, "changed"),
    "share": lambda caller, id, own: caller.update(id, readers=["team:sales"]),
    "replace": lambda caller, id, own: caller.remember("changed", replaces=id),
    "withdraw": lambda caller, id, own: caller.withdraw(id),
    "supersede": lambda caller, id, own: caller.supersede(id, by=own),
    "forget": lambda caller, id, own: caller.forget(id),
}


@pytest.mark.parametrize("call", [*BY_ID, *CHANGES])
def test_hidden_and_missing_look_the_same(me, admin, call):
    hidden, own = me.remember("private note"), admin.remember("own note")
    messages = []
    for memory_id in (hidden.id, "0" * 20):
        with pytest.raises(NotFound) as error:
            (BY_ID | CHANGES)[call](admin, memory_id, own.id)
        messages.append(str(error.value).replace(memory_id, "ID"))

    assert messages[0] == messages[1]
    assert me.history(hidden.id) == [hidden]


@pytest.mark.parametrize("call", CHANGES)
def test_a_reader_cannot_change(me, outsider, call):
    shared = me.remember("shared note", readers=["user:cem"])
    with pytest.raises(PermissionDenied):
        CHANGES[call](outsider, shared.id, outsider.remember("own note").id)
    assert me.history(shared.id) == [shared]


def test_only_the_author_or_an_admin_changes_the_audience(me, teammate, admin):
    memory = me.remember("team note", scope="team:billing")
    assert teammate.update(memory.id, "edited note").author == "ayse"
    with pytest.raises(PermissionDenied):
        teammate.update(memory.id, readers=["user:berk"])

    admin.update(memory.id, scope="user")

    assert (sees(me), sees(admin)) == ({"edited note"}, set())


def test_an_admin_learns_nothing_of_keys_in_an_audience_that_leaves_them_out(me, admin):
    me.remember("private note", key="taken")
    for key in ("taken", "free"):
        memory = me.remember("team note", scope="team:billing", key=key)
        with pytest.raises(PermissionDenied, match="leaves you out"):
            admin.update(memory.id, scope="user")


def test_metadata_is_only_data(me, teammate):
    claims = {"scope": "org", "readers": ["user:berk"], "author": "berk"}
    memory = me.remember("private note", metadata=claims)

    assert (memory.scope, memory.author, memory.metadata) == ("user", "ayse", claims)
    assert sees(teammate) == set()


def test_sharing_does_not_open_earlier_versions(me, teammate):
    memory = me.remember("salary note draft", at="2026-01-01")
    me.update(memory.id, "salary note final", at="2026-06-01")
    me.update(memory.id, scope="team:billing")

    assert texts(teammate.history(memory.id)) == ["salary note final"]
    assert teammate.recall("salary", as_of="2026-02-01") == []
    assert teammate.list(status=["replaced"]) == []
    assert [entry.action for entry in teammate.audit()] == ["share"]
    assert teammate.stats().versions == 1
    assert texts(me.recall("salary", as_of="2026-02-01")) == ["salary note draft"]


def test_unsharing_closes_the_past_and_the_future(me, teammate, clock):
    memory = me.remember("price note 30", scope="team:billing", key="price", at="2026-01-01")
    me.remember("price note 40", scope="team:billing", key="price", at="2027-02-01")
    assert sees(teammate) == {"price note 30"}

    me.update(memory.id, readers=[])

    assert teammate.recall("price", as_of="2026-02-01") == []
    assert teammate.audit() == []
    clock.advance(days=60)
    assert (sees(teammate), sees(me)) == (set(), {"price note 40"})


def test_replaces_keeps_the_audience(me, teammate):
    memory = me.remember("old note", scope="team:billing", readers=[], key="k", kind="project")
    new = me.remember("new note", replaces=memory.id)

    assert (new.id, new.scope, new.readers, new.key) == (memory.id, "team:billing", (), "k")
    assert sees(teammate) == set()
    with pytest.raises(InvalidInput, match="update"):
        me.remember("newer note", replaces=memory.id, readers=["team:billing"])


def test_a_key_belongs_to_one_audience(me, teammate):
    private = me.remember("private note", key="k")
    team = me.remember("team note", key="k", scope="team:billing")
    restricted = me.remember("restricted note", key="k", scope="team:billing", readers=[])

    assert len({private.id, team.id, restricted.id, teammate.remember("note", key="k").id}) == 4
    assert teammate.remember("next note", key="k", scope="team:billing").id == team.id
    assert me.remember("n", key="k", scope="team:billing", readers=["team:billing"]).id == team.id
    with pytest.raises(InvalidInput, match=team.id):
        me.update(private.id, scope="team:billing")


def test_links_resolve_only_among_what_the_caller_reads(me, teammate):
    secret = me.remember("private note", name="Layoffs", links=["plan"])
    plan = me.remember("team note", scope="team:billing", name="Plan", links=["layoffs", secret.id])

    assert [link.memory.id for link in me.links(plan.id).outgoing] == [secret.id, secret.id]
    assert texts(me.links(plan.id).backlinks) == ["private note"]
    assert [link.memory for link in teammate.links(plan.id).outgoing] == [None, None]
    assert teammate.links(plan.id).backlinks == []


def test_session_items_are_private_and_apart(me):
    item = me.remember("session note", layer="session", thread="s1")
    me.remember("other session note", layer="session", thread="s2")
    me.remember("lasting note")

    assert sees(me) == {"lasting note"}
    assert set(texts(me.recall("note", session="s1"))) == {"session note", "lasting note"}
    assert texts(me.list(layers=["session"], thread="s1")) == ["session note"]
    with pytest.raises(InvalidInput):
        me.update(item.id, scope="team:billing")
    with pytest.raises(InvalidInput):
        me.remember("note", layer="session", readers=["user:berk"])
