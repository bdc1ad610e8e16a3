"""Listening, logging and stopping."""

import logging
import signal
import socket
import sys
import threading
import traceback
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from memvec.embedding.base import query_vector
from memvec.embedding.local import LocalEmbedder
from memvec.errors import MemvecError
from memvec.store import Store

log = logging.getLogger("memvec.server")


class TextFreeFormatter(logging.Formatter):
    """Keeps users' text out of the log, where no erasure would reach it.

    An exception's message and a library's log line may quote a request, so of the first this
    writes the type and the stack, and of the second only where it came from.
    """

    def format(self, record: logging.LogRecord) -> str:
        trusted = record.name.partition(".")[0] in ("memvec", "uvicorn")
        message = record.getMessage() if trusted else f"at {record.module}:{record.lineno}"
        lines = [f"{self.formatTime(record)} {record.levelname} {record.name} {message.strip()}"]
        if record.exc_info and (error := record.exc_info[1]):
            lines += ["".join(traceback.format_tb(error.__traceback__)) + type(error).__name__]
        return "\n".join(lines)


def start_logging(*, requests: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(TextFreeFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    log.setLevel(logging.INFO if requests else logging.WARNING)


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """A socket that already queues connections, and its URL. Port 0 takes any free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise MemvecError(
            f"cannot listen on {host}:{port} ({cause}); choose another --port or --host"
        ) from error
    # Connections inherit it. Without it an answer can wait 40 ms between its head and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    shown = f"[{host}]" if ":" in host else host
    return listener, f"http://{shown}:{listener.getsockname()[1]}"


def warm_up(store: Store, *, fully: bool = False) -> None:
    """Load the model in the background, so that the first search need not.

    `fully` also loads its whole vocabulary, which would stop every request for a second later on.
    """

    def load() -> None:
        try:
            query_vector(store.embedder, "warm up")
            if fully and isinstance(store.embedder, LocalEmbedder):
                store.embedder.warm()
        except MemvecError as error:
            log.error("The model cannot be loaded: %s", error)

    threading.Thread(target=load, daemon=True).start()


def server_for(app: ASGIApp, **options: Any) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        # Longer than clients and balancers keep an idle connection, so theirs is the first move.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=30,
        **options,
    )
    return uvicorn.Server(config)


def run(server: uvicorn.Server, listener: socket.socket) -> None:
    """Serve until a signal, and let the requests in flight finish."""
    # Each row from SQLite costs a turn of the interpreter, which a busy thread keeps this long.
    sys.setswitchinterval(0.001)
    # Uvicorn raises the signal again as it ends; as an interrupt, it lets the store be closed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        server.run([listener])
