"""Reads a saved conversation: chat messages as JSON or JSON Lines, or `User:` lines."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memvec.errors import InvalidInput

_MOST_BYTES = 50_000_000
_ROLES = {
    **dict.fromkeys(["user", "human", "kullanıcı"], "user"),
    **dict.fromkeys(["assistant", "ai", "model", "asistan"], "assistant"),
    **dict.fromkeys(["system", "developer", "sistem"], "system"),
    **dict.fromkeys(["tool", "function", "araç"], "tool"),
}
_LABEL = re.compile(rf"^(?:#+ +)?[*_]*({'|'.join(_ROLES)})[*_]*(?::[*_]*|[ \t]*$)", re.I | re.M)
_FORMS = "give chat messages with role and content, or lines that start with User: and Assistant:"


@dataclass
class Transcript:
    instructions: list[str] = field(default_factory=list)
    tools: list[dict[str, Any]] = field(default_factory=list)
    steps: list[dict[str, Any]] = field(default_factory=list)
    """As `Session.add_turns` takes them."""
    _tool_names: dict[str, str] = field(default_factory=dict)

    @property
    def last_question(self) -> str | None:
        return next((each["text"] for each in reversed(self.steps) if each["role"] == "user"), None)

    def add(self, role: str, text: str, speaker: str | None = None) -> None:
        if role == "system":
            self.instructions.append(text)
        elif text.strip():
            self.steps.append({"role": role, "text": text, "speaker": speaker})

    def add_record(self, record: Any) -> None:
        """Take one message, or a whole request. Logs also hold other records, which are skipped."""
        if isinstance(record, list):
            for each in record:
                self.add_record(each)
        elif not isinstance(record, dict):
            raise TypeError(f"a {type(record).__name__} is not a message")
        elif "messages" in record:
            self.add("system", _text_of(record.get("system")))
            self.tools += record.get("tools") or ()
            self.add_record(record["messages"])
        elif isinstance(inner := record.get("message") or record.get("payload"), dict):
            self.add_record(inner)
        elif "role" in record or record.get("type") in _ROLES:
            self._add_message(record)
        else:
            self._add_tool_use(record)

    def _add_message(self, message: dict[str, Any]) -> None:
        named = str(message.get("role") or message["type"])
        if (role := _ROLES.get(named.lower())) is None:
            raise ValueError(f"{named[:40]!r} is not a role")
        content = message.get("content", message.get("text"))
        name = message.get("name") or self._tool_names.get(message.get("tool_call_id", ""))
        self.add(role, _text_of(content), name)
        for part in content if isinstance(content, list) else ():
            if isinstance(part, dict):
                self._add_tool_use(part)
        for call in message.get("tool_calls") or ():
            self._add_tool_use({**call, **call.get("function", {}), "type": "tool_use"})

    def _add_tool_use(self, part: dict[str, Any]) -> None:
        call_id = part.get("call_id") or part.get("tool_use_id") or part.get("id") or ""
        if part.get("type") in ("tool_use", "function_call"):
            self._tool_names[call_id] = part["name"]
            given = part.get("input") or part.get("arguments") or part.get("args")
            self.add("assistant", f"Called {part['name']}({_text_of(given)})")
        elif part.get("type") in ("tool_result", "function_call_output"):
            output = _text_of(part.get("content", part.get("output")))
            self.add("tool", output, self._tool_names.get(call_id))


def _text_of(content: Any) -> str:
    if isinstance(content, list):
        parts = (each.get("text") if isinstance(each, dict) else each for each in content)
        return "\n".join(str(each) for each in parts if each)
    if content is None or isinstance(content, str):
        return content or ""
    return json.dumps(content, ensure_ascii=False)


def read_text(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            raw = stream.read(_MOST_BYTES + 1)
        if len(raw) > _MOST_BYTES:
            raise InvalidInput(f"{file} is larger than {_MOST_BYTES // 10**6} MB; give a part")
        return raw.decode(json.detect_encoding(raw)).replace("\r\n", "\n")
    except OSError as error:
        raise InvalidInput(f"cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InvalidInput(f"{file} is not UTF-8 or UTF-16 text; save it as UTF-8") from None


def json_values(text: str, file: Path) -> Iterator[Any]:
    """One JSON value, or several in a row."""
    decoder, gap, end = json.JSONDecoder(), re.compile(r"\s*"), 0
    while (found := gap.match(text, end)) and found.end() < len(text):
        try:
            value, end = decoder.raw_decode(text, found.end())
        except json.JSONDecodeError as error:
            raise InvalidInput(f"{file}, line {error.lineno}: not JSON ({error.msg})") from None
        except RecursionError:
            raise InvalidInput(f"{file} is nested too deeply") from None
        yield value


def read_transcript(file: Path) -> Transcript:
    text, transcript = read_text(file), Transcript()
    if text.lstrip().startswith(("[", "{")):
        try:
            for record in json_values(text, file):
                transcript.add_record(record)
        except (TypeError, ValueError, KeyError, AttributeError, RecursionError) as error:
            raise InvalidInput(f"{file} is not a transcript ({error}); {_FORMS}") from None
    else:
        preamble, *pieces = _LABEL.split(text)
        transcript.add("system", preamble.strip())
        for label, said in zip(pieces[::2], pieces[1::2], strict=True):
            role = next(_ROLES[each] for each in _ROLES if re.fullmatch(each, label, re.I))
            transcript.add(role, said.strip())
    if not transcript.steps:
        raise InvalidInput(f"{file} holds no turns; {_FORMS}")
    return transcript
