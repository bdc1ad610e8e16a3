import random
from collections import Counter

import pytest

from tests.faults.processes import Worker
from tests.faults.samples import scan

_kills, _in_a_call = Counter(), Counter()


def pytest_terminal_summary(terminalreporter):
    if _kills:
        terminalreporter.section("kills that landed, and those that cut a call short")
        rows = [(name, count, _in_a_call[name]) for name, count in _kills.items()]
        for row in [*rows, ("in all", _kills.total(), _in_a_call.total())]:
            terminalreporter.line("{:<64}{:>6,}{:>6,}".format(*row))


@pytest.fixture
def landed(request):
    """Call it once a process is known to have died of SIGKILL."""

    def count(*, in_a_call):
        _kills[request.node.name] += 1
        _in_a_call[request.node.name] += in_a_call

    return count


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
