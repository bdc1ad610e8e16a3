"""What `as_user` and `connect` return."""

import builtins
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any, Unpack

from memvec.agent import learning
from memvec.agent.asynchronous import Asynchronous
from memvec.agent.llm import Llm, llm_of
from memvec.agent.messages import add_turns
from memvec.agent.session import Session
from memvec.context.compiler import compile_context
from memvec.context.options import ContextArguments
from memvec.context.results import Context
from memvec.errors import InvalidInput
from memvec.records.access import Identity
from memvec.records.caller import BaseCaller
from memvec.records.calls import Backend
from memvec.records.results import Learned, Memory
from memvec.sessions.items import SessionInfo
from memvec.sessions.overview import list_sessions


class Caller(BaseCaller):
    """One user's access to a store. Safe to share between threads.

    A memory that this caller may not read raises `NotFound`, exactly as a missing one does.
    """

    def __init__(self, identity: Identity, backend: Backend, llm: Llm | None = None) -> None:
        super().__init__(identity, backend)
        self._llm = llm

    @property
    def aio(self) -> Asynchronous:
        """The same calls, to be awaited."""
        return Asynchronous(self)

    def add_messages(self, messages: Iterable[Any], *, thread: str, **fields: Any) -> Learned:
        """Keep the user's and the assistant's turns of OpenAI, Anthropic or LangChain messages.

        Only what the thread has not had yet is added, with credentials redacted. The turns are
        stored first, and then `learn` runs. It takes the fields of `remember`.
        """
        turns = add_turns(self, messages, thread, fields)
        return self.learn(thread).model_copy(update={"turns": turns})

    def learn(self, thread: str) -> Learned:
        """Have the store's LLM, if it has one, draw facts from the turns that it has not read."""
        return learning.learn(self, self._llm, thread) if self._llm else Learned()

    def settle(
        self,
        llm: str | Callable[[str], Any] | None = None,
        memories: Iterable[Memory] | None = None,
    ) -> Learned:
        """Have an LLM, by default the store's, say which stored facts replace earlier ones."""
        if (ask := self._llm if llm is None else llm_of(llm)) is None:
            raise InvalidInput("llm: give one here, or to memvec.open")
        return learning.settle(self, ask, self.scan() if memories is None else memories)

    def session(self, name: str, *, ttl: timedelta | None = None) -> Session:
        """Start a session, or go on with it. With a `ttl`, it is erased whole once that idle."""
        return Session(self, name, ttl)

    def sessions(self, *, limit: int | None = None, offset: int = 0) -> builtins.list[SessionInfo]:
        """This user's sessions, the last one used first: all, or `limit` of them from `offset`."""
        return list_sessions(self, limit, offset)

    def context(self, query: str, *, budget: int, **options: Unpack[ContextArguments]) -> Context:
        """The memories that a turn needs, as a prompt of at most `budget` tokens.

        Raises `BudgetTooSmall` if the instructions and tools alone need more.
        """
        return compile_context(self, None, query, budget, options)
