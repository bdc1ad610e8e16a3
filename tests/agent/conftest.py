import pytest

import memvec


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")


@pytest.fixture
def session(me):
    return me.session("work")


@pytest.fixture
def berk(store):
    """A teammate of `me`."""
    return store.as_user("berk", teams=["billing"], org="acme")


@pytest.fixture
def tools(me):
    return memvec.Toolkit(me, session="work")


@pytest.fixture
def call(tools):
    """Calls a tool that is expected to succeed, and returns its answer."""

    def call(name, **arguments):
        result = tools.call(name, arguments)
        assert not result.is_error, result.data
        return result.data

    return call
