"""Real processes for the tests to drive and to kill."""

import itertools
import math
import multiprocessing
import os
import signal
import traceback

from sqlalchemy import Engine, event

import memvec
from tests.faults.samples import ME, MirrorEmbedder

STRESS = os.environ.get("MEMVEC_STRESS") == "1"
_KILLS = int(os.environ.get("MEMVEC_KILLS", "1000"))
PATIENCE = 900 if STRESS else 120
"""Seconds after which a process counts as hung."""

# Forked from a server that has done the imports and nothing else, a process starts at once.
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    ["chromadb", "memvec.store", "memvec.ingest.sync.run", "numpy.random", "pytest", __name__]
)
_store = None


def scaled(short, long):
    return long if STRESS else short


def kills(short, of_a_thousand):
    return scaled(short, math.ceil(of_a_thousand * _KILLS / 1000))


def open_store(folder, **options):
    return memvec.open(folder, **{"embedder": MirrorEmbedder(), **options})


def caller(store, user=ME):
    return store.as_user(user, teams=["billing"], org="acme")


class Worker:
    """A process that runs one module-level function after another."""

    def __init__(self):
        self._pipe, theirs = _context.Pipe()
        self._process = _context.Process(target=_serve, args=(theirs,))
        self._process.start()
        theirs.close()
        self.pid = self._process.pid

    def start(self, function, *args, **options):
        self._pipe.send((function, args, options))
        return self

    def finished(self, within=0):
        return self._pipe.poll(within)

    def result(self):
        assert self.finished(PATIENCE), "the process hangs"
        value, trace = self._pipe.recv()
        if trace:
            raise value from RuntimeError(trace)
        return value

    def run(self, function, *args, **options):
        return self.start(function, *args, **options).result()

    def attach(self, folder, **options):
        """Keep a store open in the process, for `call` and `attached`."""
        self.run(_attach, folder, **options)
        return self

    def call(self, method, *args, user=ME, **options):
        return self.run(_call, user, method, *args, **options)

    def detach(self):
        self.run(_detach)

    def died(self):
        """Wait for a process that kills itself. False if its function returned first."""
        try:
            self.result()
        except EOFError:
            assert self._exit_code() == -signal.SIGKILL
            return True
        return False

    def kill(self):
        """Whether it was this that ended the process."""
        if self._pipe.closed:
            return False
        was_alive = self._process.is_alive()
        self._process.kill()
        return self._exit_code() == -signal.SIGKILL and was_alive

    def _exit_code(self):
        """It also closes the handles, of which a thousand processes would leave too many."""
        self._process.join()
        code = self._process.exitcode
        self._pipe.close()
        self._process.close()
        return code


def attached():
    return _store


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def _trace_statements(trace):
    event.listen(Engine, "checkout", lambda handle, *_: handle.set_trace_callback(trace))


def die_at_statement(number):
    """Die just before the process's n-th SQL statement from now, BEGIN and COMMIT included."""
    statements = itertools.count(1)
    _trace_statements(lambda _: next(statements) == number and die())


def count_statements(function, *args):
    seen = []
    _trace_statements(seen.append)
    function(*args)
    return len(seen)


def moments(rng, statements, wanted):
    """One statement from each of `wanted` equal stretches of the work, or else every one."""
    stretches = min(wanted, statements)
    edges = [statements * n // stretches for n in range(stretches + 1)]
    return [rng.randint(start + 1, stop) for start, stop in itertools.pairwise(edges)]


def _attach(folder, **options):
    global _store
    _store = open_store(folder, **options)


def _detach():
    _store.close()


def _call(user, method, *args, **options):
    return getattr(caller(_store, user), method)(*args, **options)


def _serve(pipe):
    while True:
        function, args, options = pipe.recv()
        try:
            pipe.send((function(*args, **options), None))
        except BaseException as error:  # noqa: BLE001 - Chroma's panics are no Exception
            portable = type(error).__module__ in ("builtins", "memvec.errors")
            pipe.send((error if portable else RuntimeError(repr(error)), traceback.format_exc()))
