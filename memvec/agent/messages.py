"""Chat messages in, as the turns of a thread. Sending a message again adds nothing."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from memvec.errors import InvalidInput
from memvec.records import limits
from memvec.records.batches import batches
from memvec.records.caller import BaseCaller
from memvec.records.facets import token
from memvec.records.requests import Fields
from memvec.records.results import Memory
from memvec.text.credentials import redact

_KEPT = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}
_LEFT_OUT = ("system", "developer", "tool", "function", "remove", "reasoning")
_TEXT_BLOCKS = ("text", "input_text", "output_text")

Said = tuple[str, str]
"""A role and its words."""


def add_turns(
    caller: BaseCaller, messages: Iterable[Any], thread: str, fields: Mapping[str, Any]
) -> list[Memory]:
    """Store the messages that the thread has not had yet."""
    Fields.check({**fields, "thread": thread})
    if thread is None or fields.keys() & {"key", "position", "speaker"}:
        raise InvalidInput("give a thread, and leave each turn's key, position and speaker unset")
    said = [(role, redact(text)) for role, text in _read(messages)]
    # Bookmarks outlive `forget`, so a turn that was forgotten does not return with the history.
    scope = fields.get("scope") or "user"
    namespace = f"messages/{token(f'{scope} {thread}'):x}"
    seen = {int(position): mark["said"] for position, mark in caller.bookmarks(namespace).items()}
    stored = {} if seen else _stored(caller, thread, scope)
    seen |= stored
    new = said[_count_known([seen[each] for each in sorted(seen)], list(map(_digest, said))) :]
    runs = batches(enumerate(new, max(seen, default=-1) + 1), limits.SERVED_BATCH_ITEMS)
    written: list[Memory] = []
    for turns in list(runs) or [[]]:
        written += caller.remember_many(
            {**fields, "text": text, "speaker": role, "thread": thread, "position": position}
            for position, (role, text) in turns
        )
        if marks := stored | {position: _digest(each) for position, each in turns}:
            caller.set_bookmarks(namespace, {str(at): {"said": each} for at, each in marks.items()})
        stored = {}
    return written


def _stored(caller: BaseCaller, thread: str, scope: str) -> dict[int, int]:
    """A thread that came another way, such as by an import."""
    turns = caller.scan(thread=thread, scopes=[scope], projects=[caller.project or ""])
    own = (each for each in turns if each.author == caller.identity.user)
    return {each.position or 0: _digest((each.speaker or "", each.text)) for each in own}


def _digest(said: Said) -> int:
    """Short, like the ledger's hints, so that it does not give the text away."""
    return token(" ".join(said)) & 0xFFFFFFFF


def _count_known(seen: list[int], sent: list[int]) -> int:
    """How many of the messages sent, from the first on, the thread has had.

    They are its whole history, perhaps less some replies that were written again; or its last few
    messages; or only new ones, which may well repeat an earlier "yes".
    """
    for size in range(min(len(seen), len(sent)), 0, -1):
        if seen[-size] == sent[0] and seen[-size:] == sent[:size]:
            return max(size, _count_from_the_start(seen, sent))
    return _count_from_the_start(seen, sent)


def _count_from_the_start(seen: list[int], sent: list[int]) -> int:
    if len(sent) < 2 or seen[:1] != sent[:1]:
        return 0
    remaining = iter(seen)
    return next((count for count, each in enumerate(sent) if each not in remaining), len(sent))


def _read(messages: Iterable[Any]) -> Iterator[Said]:
    if isinstance(messages, str | Mapping) or hasattr(messages, "content"):
        messages = [messages]
    if not isinstance(messages, Iterable):
        raise InvalidInput("messages: give a list of chat messages")
    for index, message in enumerate(islice(messages, limits.BATCH_ITEMS + 1)):
        if index == limits.BATCH_ITEMS:
            raise InvalidInput(f"messages: give at most {limits.BATCH_ITEMS:,} at a time")
        role, content = _role_and_content(message)
        if role in _KEPT:
            if len(text := _words(content)) > limits.TEXT_CHARS:
                raise InvalidInput(
                    f"message {index}: is longer than {limits.TEXT_CHARS:,} characters"
                )
            if text.strip():
                yield _KEPT[role], text
        elif role not in _LEFT_OUT and not role.endswith(("_call", "_call_output")):
            raise InvalidInput(
                f"message {index}: {role[:40]!r} is not a role; use user or assistant"
            )


def _role_and_content(message: Any) -> tuple[str, Any]:
    if isinstance(message, str):
        return "user", message
    if isinstance(message, tuple | list) and len(message) == 2:
        return str(message[0]).lower(), message[1]
    role = str(_field(message, "role") or _field(message, "type")).lower()
    # LangChain's `messages_to_dict` puts the content under `data`.
    return role.removesuffix("messagechunk"), _field(_field(message, "data") or message, "content")


def _words(content: Any) -> str:
    """Without thinking, pictures, tool calls and their results."""
    if not isinstance(content, list | tuple):
        return content if isinstance(content, str) else ""
    blocks = (
        each for each in content if isinstance(each, str) or _field(each, "type") in _TEXT_BLOCKS
    )
    return "\n\n".join(
        each if isinstance(each, str) else str(_field(each, "text")) for each in blocks
    )


def _field(holder: Any, name: str) -> Any:
    return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)
