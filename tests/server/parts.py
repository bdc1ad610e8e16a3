"""Real PostgreSQL, Chroma and memvec servers on loopback, for the tests and the load test."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psycopg

ROOT = Path(__file__).parents[2]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)
    return result


def postgres_programs():
    """The folder of PostgreSQL's server programs, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return Path(found).resolve().parent if found else None


class Process:
    """A server that can be killed and started again on the same port and files."""

    stop_signal = signal.SIGTERM

    def __init__(self, command, log, **options):
        self._command, self.log, self._options = command, log, options
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, **self._options)

        def started():
            assert self.process.poll() is None, self.log.read_text()
            return self.answers()

        try:
            wait_until(started, f"{self._command[0]} answers")
        except BaseException:
            self.kill()
            raise

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.send_signal(self.stop_signal)
        return self.process.wait(60)

    def _serves(self, url):
        try:
            return httpx.get(url).is_success
        except httpx.TransportError:
            return False


class Postgres(Process):
    PASSWORD = "pg-pass-5d1e"
    stop_signal = signal.SIGINT

    def __init__(self, *, durable=False):
        programs, port = postgres_programs(), free_port()
        # Not under pytest's folder: PostgreSQL refuses to run as root, and must reach its own.
        self.folder = Path(tempfile.mkdtemp(prefix="memvec-postgres-"))
        self.data = self.folder / "data"
        password = self.folder / "password"
        password.write_text(self.PASSWORD)
        account = {"cwd": self.folder}
        if os.geteuid() == 0:
            account["user"] = "nobody"
            for path in (self.folder, password):
                shutil.chown(path, "nobody")
        setup = f"-U memvec -E UTF8 --locale C -A password --no-sync --pwfile {password}"
        subprocess.run(
            [programs / "initdb", "-D", self.data, *setup.split()],
            check=True,
            capture_output=True,
            **account,
        )
        self.url = f"postgresql://memvec:{self.PASSWORD}@127.0.0.1:{port}/postgres"
        self._numbers = itertools.count()
        options = ["-h", "127.0.0.1", "-p", str(port), "-k", "", *([] if durable else ["-F"])]
        command = [programs / "postgres", "-D", self.data, *options]
        super().__init__(command, self.folder / "log", **account)

    def answers(self):
        try:
            return self.run("SELECT 1")
        except psycopg.OperationalError:
            return False

    def run(self, statement, url=None):
        with psycopg.connect(url or self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_store(self):
        """The URL of a store that does not exist yet."""
        return f"{self.url}?schema=store{next(self._numbers)}"

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)


class Chroma(Process):
    def __init__(self, folder):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.data = folder / "chroma"
        self._numbers = itertools.count()
        program = Path(sys.executable).with_name("chroma")
        command = [program, "run", "--path", self.data, "--host", "127.0.0.1", "--port", str(port)]
        quiet = os.environ | {"ANONYMIZED_TELEMETRY": "False"}
        super().__init__(command, folder / "chroma.log", cwd=folder, env=quiet)

    def answers(self):
        return self._serves(f"{self.url}/api/v2/heartbeat")

    def new_database(self):
        """The options for `memvec.open` that name a new, empty database."""
        name = f"database{next(self._numbers)}"
        databases = f"{self.url}/api/v2/tenants/default_tenant/databases"
        httpx.post(databases, json={"name": name}).raise_for_status()
        return {"chroma_url": self.url, "chroma_database": name}


class Replica(Process):
    """`memvec serve` in a process of its own."""

    def __init__(self, store, log, *options, program="tests.server.word_cli"):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        command = [sys.executable, "-m", program, "serve", "--port", str(port), *options]
        super().__init__(command, log, cwd=ROOT, env=os.environ | {"MEMVEC_STORE": str(store)})

    def answers(self):
        return self._serves(f"{self.url}/health")


@contextmanager
def served(store, **options):
    """Serve an open store from a thread of this process, and yield the URL."""
    from memvec.server import running
    from memvec.server.app import create_app

    listener, url = running.listen("127.0.0.1", 0)
    server = running.server_for(create_app(store, **options))
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join()
