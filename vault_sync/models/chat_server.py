"""A chat model behind OpenAI's chat API: a llama-server of our own, or any server that the user names."""

import json
import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import httpx

from vault_sync.errors import ModelError, describe
from vault_sync.models.chat import Request, ServerSpec, TooLongError
from vault_sync.models.llama import LlamaBackend
from vault_sync.models.llama_server import LlamaServer, require_program
from vault_sync.models.loading import gguf_file
from vault_sync.models.spec import ModelSpec
from vault_sync.redaction import redact
from vault_sync.settings import Settings, without_password

KEY_VARIABLE = "VAULT_SYNC_CHAT_KEY"
ANSWER_SECONDS = 900.0
_CONNECT_SECONDS = 10.0
_LEAST_ANSWER_TOKENS, _ANSWER_TOKENS = 350, 1500
# Room for a whole digest and its answer. On the CPU, to leave a GPU to the embedding model and the user's own work.
_OPTIONS = ("--jinja", "-c", "12288", "-np", "1", "-ngl", "0")
_REFUSES_REQUEST = (httpx.codes.BAD_REQUEST, httpx.codes.UNPROCESSABLE_ENTITY)


class ChatServer:
    """A `Chat` over HTTP."""

    def __init__(self, spec: ServerSpec, key: str, own: LlamaBackend | None = None) -> None:
        """`own` is a server that we started, which is stopped on `close`."""
        self._spec, self._key, self._own = spec, key, own
        self._name = "llama-server" if own else f"The server at {without_password(spec.endpoint)}"
        # A proxy from the environment must not see the sessions. Servers drop idle connections, so none is kept.
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            trust_env=False,
            timeout=httpx.Timeout(ANSWER_SECONDS, connect=_CONNECT_SECONDS),
            limits=httpx.Limits(max_keepalive_connections=0),
        )

    def answer(self, request: Request) -> str:
        response = self._post(_full_body(request))
        if response.status_code in _REFUSES_REQUEST and not _is_too_long(response):
            response = self._post(_plain_body(request))
        if not response.is_success:
            raise self._refusal(response)
        try:
            return str(response.json()["choices"][0]["message"]["content"] or "")
        except (ValueError, LookupError, TypeError):
            raise ModelError(f"{self._name} does not answer as OpenAI's chat API does.") from None

    def close(self) -> None:
        if self._own:
            self._own.close()
        self._http.close()

    def _post(self, body: dict[str, Any]) -> httpx.Response:
        model = {"model": self._spec.model} if self._spec.model else {}
        try:
            return self._http.post(self._spec.endpoint, json=model | body)
        except (httpx.HTTPError, httpx.InvalidURL, RuntimeError) as error:  # RuntimeError: another thread closed it.
            remedy = "See chat/llama-server.log in the state folder." if self._own else "Check that it runs."
            raise ModelError(f"{self._name} does not answer ({describe(error)}). {remedy}") from None

    def _refusal(self, response: httpx.Response) -> ModelError:
        if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            return ModelError(
                f"{self._name} wants {'another' if self._key else 'a'} key. Put it in the environment variable "
                f"{KEY_VARIABLE}, and run `vault-sync service stop` so that the service starts again with it."
            )
        said = " ".join(redact(response.text[:2000]).split())
        said = said.replace(self._key, "***") if self._key else said
        hint = " If it has several models, name one: URL#MODEL." if "model" in said and not self._spec.model else ""
        kind = TooLongError if _is_too_long(response) else ModelError
        return kind(f"{self._name} answered {response.status_code}: {said[:200]}.{hint}")


def connect(spec: ServerSpec, settings: Settings) -> ChatServer:
    """Return the user's server. Nothing is sent yet."""
    # `llama_api_key` belongs to a llama-server of the user's. A server that needs a model's name may be anyone's.
    key = os.environ.get(KEY_VARIABLE, "").strip() or ("" if spec.model else settings.llama_api_key)
    if not (key.isascii() and key.isprintable()):
        raise ModelError(f"The key in {KEY_VARIABLE} or llama_api_key has characters that no key has. Copy it again.")
    return ChatServer(spec, key)


def start(spec: ModelSpec, settings: Settings, folder: Path, is_wanted: Callable[[], bool]) -> ChatServer:
    """Start a llama-server with the model, and return once it is loaded."""
    server = LlamaServer(require_program(settings.llama_server), gguf_file(spec), _OPTIONS, folder)
    backend = LlamaBackend(server.url, server.key, server=server)
    with ExitStack() as on_failure:
        on_failure.callback(backend.close)
        backend.wait_until_loaded(is_wanted)
        on_failure.pop_all()
    return ChatServer(ServerSpec(spec.name, f"{server.url}/v1/chat/completions", ""), server.key, backend)


def _full_body(request: Request) -> dict[str, Any]:
    return {
        "messages": _messages(request.instruction, request.text),
        "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": request.schema}},
        # Left to think, Qwen spends its whole budget on that and answers with nothing.
        "chat_template_kwargs": {"enable_thinking": False},
        "temperature": 0.2,
        "seed": 1,
        # A small model may ramble on to the limit, and a short session needs no long answer.
        "max_tokens": min(_ANSWER_TOKENS, _LEAST_ANSWER_TOKENS + len(request.text) // 2),
    }


def _plain_body(request: Request) -> dict[str, Any]:
    """Return a request with no options, for a server that refuses one of them."""
    instruction = f"{request.instruction}\n\nAnswer with JSON alone, in this schema: {json.dumps(request.schema)}"
    return {"messages": _messages(instruction, request.text)}


def _messages(instruction: str, text: str) -> list[dict[str, str]]:
    return [{"role": "system", "content": instruction}, {"role": "user", "content": text}]


def _is_too_long(response: httpx.Response) -> bool:
    return response.status_code in _REFUSES_REQUEST and "context" in response.text[:2000].lower()
