import random

import pytest

from tests.faults.processes import Worker
from tests.faults.samples import scan


@pytest.fixture
def spawn():
    """Starts workers, and ends them with the test."""
    workers = []

    def start():
        workers.append(Worker())
        return workers[-1]

    yield start
    for worker in workers:
        worker.kill()


@pytest.fixture
def rng(request):
    return random.Random(request.node.name)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def on_disk(spawn, folder):
    """Scans the store's folder from a process of its own."""
    scanner = spawn()
    return lambda pieces: scanner.run(scan, folder, list(pieces))
