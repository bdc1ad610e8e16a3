"""The contract that every back end keeps. Each test here opens stores through `open_store`."""

import pytest

import memvec


@pytest.fixture
def open_store(tmp_path, embedder, clock):
    """Opens the store called `name`. Opening one name twice stands for two processes."""
    opened = []

    def open_store(name="store", **options):
        defaults = (
            {"clock": clock} if "model" in options else {"clock": clock, "embedder": embedder}
        )
        opened.append(memvec.open(tmp_path / name, **defaults | options))
        return opened[-1]

    yield open_store
    for each in opened:
        each.close()


@pytest.fixture
def store(open_store):
    return open_store()


@pytest.fixture(params=[10_000, 0], ids=["exact", "chroma"])
def ann_threshold(request):
    return request.param
