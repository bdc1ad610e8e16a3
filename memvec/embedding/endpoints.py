"""Models behind an OpenAI-compatible server, named as `URL#MODEL` or `openai:MODEL`."""

import math
import os
import re
import weakref
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any, TypeVar
from urllib.parse import urlsplit

import numpy as np
from pydantic import BaseModel, Field

from memvec.embedding.base import Vectors
from memvec.embedding.model_cache import is_folder
from memvec.embedding.once import Once
from memvec.errors import InvalidInput, ModelError, how_to_install
from memvec.forks import in_child
from memvec.records.batches import batches

if TYPE_CHECKING:
    from openai import OpenAI

_Reply = TypeVar("_Reply", bound=BaseModel)

RECORDED = "endpoint:"
"""Begins the name that a store records, which is the same at whatever address the model runs."""

_OPENAI = "openai:"
_BATCH = 32
_PIECE_TOKENS = 500  # fits the common window of 512
_TOKEN = re.compile(r" ?[a-z]{1,2}| ?\S|\s")  # errs high, as the server's tokenizer is unknown
_TIMEOUT = "MEMVEC_MODEL_TIMEOUT"
# One each, so that neither server is sent the other's key.
_EMBEDDER_KEY, _LLM_KEY = "MEMVEC_API_KEY", "MEMVEC_LLM_API_KEY"
_RETRIES = 2
_PLAIN_HEADERS = {"accept", "accept-encoding", "content-length", "content-type", "host"}


class _Message(BaseModel):
    content: str


class _Choice(BaseModel):
    message: _Message


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class _Embedding(BaseModel):
    index: int
    embedding: list[Annotated[float, Field(gt=-1e30, lt=1e30)]]


class _EmbeddingList(BaseModel):
    data: list[_Embedding]


def names_endpoint(model: str) -> bool:
    """Whether a model's name is meant as an endpoint, even if it is a faulty one."""
    is_marked = "://" in model or "#" in model or model.lower().startswith((_OPENAI, RECORDED))
    return is_marked and not is_folder(model)


def variables_for(model: str) -> list[str]:
    """The variables, of those now set, that another process needs to reach a model as this one."""
    if not names_endpoint(model):
        return []
    url, _ = _parse(model, _EMBEDDER_KEY)
    names = [_EMBEDDER_KEY] if url else ["OPENAI_API_KEY", "OPENAI_BASE_URL"]
    return [name for name in [*names, _TIMEOUT] if os.environ.get(name)]


def chat_function(spec: str) -> Callable[..., str]:
    """Return a function from instructions and data to the model's reply. Nothing is sent yet.

    Given a JSON schema too, the function asks for a reply of that shape, which small models need.
    Raises `InvalidInput` for a bad spec. The function raises `ModelError` on any failure.
    """
    endpoint = _Endpoint(spec, _LLM_KEY)

    def chat(instructions: str, data: str, schema: dict[str, Any] | None = None) -> str:
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": data}]
        body: dict[str, Any] = {"messages": messages, "temperature": 0}
        if schema is not None:
            shape = {"name": "reply", "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        return endpoint.post("chat/completions", _Completion, **body).choices[0].message.content

    return chat


class EndpointEmbedder:
    """An embedding model at an endpoint. A long text is embedded in pieces, which are averaged."""

    def __init__(self, spec: str) -> None:
        self._endpoint = _Endpoint(spec, _EMBEDDER_KEY)
        self.name = RECORDED + self._endpoint.model

    def embed_documents(self, texts: list[str]) -> Vectors:
        if not texts:
            return np.empty((0, 0), dtype=np.float32)
        groups = [_pieces(text) for text in texts]
        pieces = (piece for group in groups for piece in group)
        rows = [row for batch in batches(pieces, _BATCH) for row in self._rows(batch)]
        if len({len(row) for row in rows}) > 1 or not all(row.any() for row in rows):
            raise self._endpoint.failure("gave vectors that are zero or of differing sizes")
        parts = np.split(np.stack(rows), np.cumsum([len(group) for group in groups])[:-1])
        return np.stack([part.mean(axis=0) for part in parts])

    def embed_query(self, text: str) -> Vectors:
        return self.embed_documents([text]).reshape(-1)

    def _rows(self, texts: Sequence[str]) -> list[Vectors]:
        # Not every server has base64, the protocol's other format.
        body = {"input": texts, "encoding_format": "float"}
        items = self._endpoint.post("embeddings", _EmbeddingList, **body).data
        items.sort(key=lambda item: item.index)
        if [item.index for item in items] != list(range(len(texts))):
            raise self._endpoint.failure("did not give one vector for each text")
        return [np.array(item.embedding, dtype=np.float32) for item in items]


def _pieces(text: str) -> list[str]:
    """Past its window a server would refuse the text, or cut it without a word."""
    if len(_TOKEN.findall(text)) <= _PIECE_TOKENS:
        return [text]
    middle = len(text) // 2
    space = text.rfind(" ", middle // 2, middle)
    cut = space if space > 0 else middle
    return _pieces(text[:cut]) + _pieces(text[cut:])


class _Endpoint:
    """One model on one server. Threads may share it, and a forked child connects anew."""

    def __init__(self, spec: str, key_name: str) -> None:
        self._url, self.model = _parse(spec, key_name)
        if find_spec("openai") is None:
            raise ModelError(f"to use a model at an endpoint, {how_to_install('openai')}")
        self._key_name = key_name if self._url else "OPENAI_API_KEY"
        self._key = _key(self._key_name, required=not self._url)
        self._timeout = _timeout()
        self._disconnect()
        in_child(self._disconnect)

    def post(self, path: str, shape: type[_Reply], **body: object) -> _Reply:
        import openai

        # A server's own words may quote the text or the key, so no cause is passed on.
        try:
            text = self._client().post(path, cast_to=str, body={"model": self.model, **body})
            return shape.model_validate_json(text)
        except openai.APITimeoutError:
            problem = f"did not answer in {self._timeout:g} s; try again, or raise {_TIMEOUT}"
        except openai.APIConnectionError:
            problem = "cannot be reached; check the address, and that its server is running"
        except openai.APIStatusError as error:
            problem = f"answered HTTP {error.status_code}; {self._remedy(error.status_code)}"
        except UnicodeError:
            problem = "cannot be sent text that is not valid Unicode"
        except (openai.OpenAIError, ValueError):
            problem = f"gave no usable answer to /{path}; check the address and the kind of model"
        raise self.failure(problem)

    def failure(self, problem: str) -> ModelError:
        place = urlsplit(self._url).netloc if self._url else "OpenAI"
        return ModelError(f"the model {self.model!r} at {place} {problem}")

    def _remedy(self, status: int) -> str:
        if status < 400:
            return "redirects are not followed, so give the final address"
        if status in (401, 403):
            return f"check {self._key_name}"
        if status in (404, 405):
            return "check the model's name and the address, which usually ends in /v1"
        if status == 429:
            return "wait, or check your quota"
        return "check that it is the right kind of model, and see its server's log"

    def _disconnect(self) -> None:
        self._client = Once(self._connect)

    def _connect(self) -> "OpenAI":
        import openai

        hooks = {"request": [_only_own_headers(self._key)]} if self._url else {}
        client = openai.OpenAI(
            base_url=self._url,
            api_key=self._key or "unused",
            timeout=openai.Timeout(self._timeout, connect=min(self._timeout, 10)),
            max_retries=_RETRIES,
            # A redirect would take the text to an address that the user did not give.
            http_client=openai.DefaultHttpxClient(follow_redirects=False, event_hooks=hooks),
        )
        weakref.finalize(self, client.close)
        return client


def _only_own_headers(key: str) -> Callable[[Any], None]:
    """The client adds headers from OPENAI_* variables, which are not for other servers."""

    def replace(request: Any) -> None:
        for name in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[name]
        request.headers["user-agent"] = "memvec"
        if key:
            request.headers["authorization"] = f"Bearer {key}"

    return replace


def _parse(spec: str, key_name: str) -> tuple[str | None, str]:
    """The address, which is None for OpenAI, and the model. No error quotes the spec."""
    if isinstance(spec, str) and spec.isprintable():
        if match := re.fullmatch(rf"{_OPENAI}((?!.*://)[^\s#]+)", spec, re.IGNORECASE):
            return None, match[1]
        url, _, model = spec.partition("#")
        if "://" in url and ("@" in url or "?" in url):
            raise InvalidInput(
                f"an endpoint's URL may hold no credentials and no query; put the key in {key_name}"
            )
        if _is_address(url) and re.fullmatch(r"(?!.*://)[^\s#]+", model):
            return url, model
    raise InvalidInput(
        "name an endpoint as URL#MODEL, such as http://localhost:11434/v1#MODEL, or as openai:MODEL"
    )


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_place = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_place and parts.scheme in ("http", "https") and " " not in url


def _key(variable: str, *, required: bool) -> str:
    key = os.environ.get(variable, "").strip()
    if required and not key:
        raise ModelError(f"set {variable} to use a model named openai:MODEL")
    if not (key.isascii() and key.isprintable()):
        raise ModelError(f"{variable} must be one line of ASCII")
    return key


def _timeout() -> float:
    try:
        seconds = float(os.environ.get(_TIMEOUT) or 60)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 86_400:
        raise InvalidInput(f"{_TIMEOUT} must be a number of seconds, above 0 and up to 86400")
    return seconds
