from contextlib import ExitStack

import httpx
import pytest

import memvec
from tests.server.parts import served


@pytest.fixture
def opened():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def open_store(opened, embedder, clock):
    def open_store(path, **options):
        defaults = {"embedder": embedder, "clock": clock}
        return opened.enter_context(memvec.open(path, **defaults | options))

    return open_store


@pytest.fixture
def url(store):
    with served(store) as url:
        yield url


@pytest.fixture
def token(store):
    """Stands for the `me` of the other fixtures."""
    return store.tokens.create("ayse", ["billing"], org="acme").token


@pytest.fixture
def http(url, token):
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}) as client:
        yield client
