import pytest

import memvec


@pytest.fixture(scope="session")
def model():
    return memvec.LocalEmbedder()


@pytest.fixture
def modelled(tmp_path, model, clock):
    """A caller of a store that runs the default model."""
    with memvec.open(tmp_path / "modelled", embedder=model, clock=clock) as store:
        yield store.as_user("ayse")
