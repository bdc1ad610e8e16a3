"""Who runs when, so that neither long requests nor one user's many keep the others waiting."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_thread

from memvec.embedding.local import LocalEmbedder
from memvec.records.tokens import Token
from memvec.store import Store

_Answer = TypeVar("_Answer")

THREADS = 64
"""For the requests that have a seat and the long ones that have left theirs."""
SEATS = 16
"""Each may hold a connection to the ledger."""
_SEATS_WITH_NO_NETWORK = 4
"""Where no request waits for another machine, more would only contend for Python's lock."""
_SEAT_SECONDS = 0.25
_BRIEF_THREADS = 4
READS_PER_USER = 8
_WRITES_PER_USER = 4
_WRITES_PER_ORG = 8
_LARGE_WRITE_BYTES = 8_000


class Turns:
    """A request waits here, first come first served, holding no thread and no connection."""

    def __init__(self, store: Store) -> None:
        is_local = isinstance(store.path, Path) and isinstance(store.embedder, LocalEmbedder)
        self._queues = WeakValueDictionary[Hashable, asyncio.Semaphore]()
        self._seats = asyncio.Semaphore(_SEATS_WITH_NO_NETWORK if is_local else SEATS)
        self._brief = CapacityLimiter(_BRIEF_THREADS)

    async def briefly(self, look_up: Callable[[], _Answer]) -> _Answer:
        """For what is asked before anybody is known. It has threads of its own."""
        return await to_thread.run_sync(look_up, limiter=self._brief)

    @asynccontextmanager
    async def take(self, token: Token, *, writes: bool, size: int = 0) -> AsyncIterator[None]:
        user = token.org, token.user
        # The narrowest comes first, so that what waits in it takes no place in the next.
        places: dict[Hashable, int] = {("reads", user): READS_PER_USER}
        if writes:
            # Side by side, a user's batches would hold the write lock back to back.
            places = {("batches", user): 1} if size > _LARGE_WRITE_BYTES else {}
            places |= {("writes", user): _WRITES_PER_USER, ("org", token.org): _WRITES_PER_ORG}
        async with AsyncExitStack() as held:
            for name, count in places.items():
                queue = self._queues.setdefault(name, asyncio.Semaphore(count))
                await held.enter_async_context(queue)
            await held.enter_async_context(self._seat())
            yield

    @asynccontextmanager
    async def _seat(self) -> AsyncIterator[None]:
        """A request that turns out to be long goes on without its seat."""
        await self._seats.acquire()
        with ExitStack() as seat:
            seat.callback(self._seats.release)
            timer = asyncio.get_running_loop().call_later(_SEAT_SECONDS, seat.close)
            try:
                yield
            finally:
                timer.cancel()
