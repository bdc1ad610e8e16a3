"""Real processes for the tests to drive and to kill."""

import multiprocessing
import os
import signal
import traceback

import memvec
from tests.faults.samples import ME, MirrorEmbedder

STRESS = os.environ.get("MEMVEC_STRESS") == "1"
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
            self._process.join()
            assert self._process.exitcode == -signal.SIGKILL
            return True
        return False

    def kill(self):
        self._process.kill()
        self._process.join()
        self._pipe.close()


def attached():
    return _store


def die():
    os.kill(os.getpid(), signal.SIGKILL)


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
