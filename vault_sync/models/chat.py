"""The chat model that summarises sessions, on llama-server."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from vault_sync.errors import InputError, ModelError
from vault_sync.models.llama_server import LlamaServer, require_program
from vault_sync.models.loading import gguf_file
from vault_sync.models.spec import CHAT_PRESETS, NO_MODEL, ModelSpec, parse_model
from vault_sync.settings import Settings

ANSWER_SECONDS = 900.0
_ANSWER_TOKENS = 900
# On the CPU, to leave a GPU to the embedding model and the user's own work.
_OPTIONS = ("--jinja", "-c", "8192", "-np", "1", "-ngl", "0")


def parse_chat_model(name: str) -> ModelSpec | None:
    if not name.strip() or name.strip().lower() in CHAT_PRESETS:
        return CHAT_PRESETS.get(name.strip().lower())
    try:
        spec = parse_model(name)
        if spec is None or spec.backend == "url" or spec.name.lower().endswith(".gguf"):
            return spec
    except InputError:
        pass
    raise InputError(
        f"There is no chat model {name!r}. Give {', '.join(CHAT_PRESETS)}, llama:FILE.gguf, "
        f"llama:OWNER/NAME/FILE.gguf, the URL of a llama-server, or {NO_MODEL}."
    )


class Chat:
    def __init__(self, spec: ModelSpec, settings: Settings, folder: Path, is_wanted: Callable[[], bool]) -> None:
        from vault_sync.models.llama import LlamaBackend  # httpx would slow every start of the service.

        if spec.backend == "url":
            self._backend = LlamaBackend(spec.name, settings.llama_api_key)
        else:
            server = LlamaServer(require_program(settings.llama_server), gguf_file(spec), _OPTIONS, folder)
            self._backend = LlamaBackend(server.url, server.key, server=server)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._backend.wait_until_loaded(is_wanted)
            on_failure.pop_all()

    def answer(self, instruction: str, text: str, schema: dict[str, Any]) -> str:
        request = {
            "messages": [{"role": "system", "content": instruction}, {"role": "user", "content": text}],
            "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}},
            # Left to think, Qwen spends its whole budget on that and answers with nothing.
            "chat_template_kwargs": {"enable_thinking": False},
            "temperature": 0.2,
            "seed": 1,
            "max_tokens": _ANSWER_TOKENS,
        }
        reply = self._backend.call("/v1/chat/completions", request, ANSWER_SECONDS)
        try:
            return str(reply["choices"][0]["message"]["content"] or "")
        except (LookupError, TypeError):
            raise ModelError("The chat model gave an answer that is not llama.cpp's.") from None

    def close(self) -> None:
        self._backend.close()
