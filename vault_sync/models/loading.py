"""From a model's name to a running model: download, convert, start."""

import json
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from vault_sync.errors import ModelError, describe
from vault_sync.models import hub
from vault_sync.models.embedder import Embedder
from vault_sync.models.llama_server import (
    HOW_TO_INSTALL,
    LlamaServer,
    embedding_options,
    embedding_slots,
    require_program,
)
from vault_sync.models.spec import ModelSpec, Usage, usage_by_name
from vault_sync.optional_parts import ONNX_RUNTIME
from vault_sync.settings import Settings


def is_on_disk(spec: ModelSpec) -> bool:
    if not spec.repository:
        return True
    return bool(hub.cached(spec.repository, spec.file)) if spec.file else _converted_file(spec).exists()


def load_model(
    spec: ModelSpec, settings: Settings, folder: Path, is_wanted: Callable[[], bool] = lambda: True
) -> Embedder:
    """`folder` takes llama-server's log. `is_wanted` can cut a slow start short."""
    try:
        if spec.backend == "onnx":
            if not ONNX_RUNTIME.is_installed:
                raise ModelError(
                    f"{ONNX_RUNTIME.absence} Install it ({HOW_TO_INSTALL}), and run `vault-sync models use english`."
                )
            from vault_sync.models.onnx import OnnxBackend

            tokenizer = hub.fetch(spec.repository, "tokenizer.json")
            return Embedder(OnnxBackend(hub.fetch(spec.repository, spec.file), tokenizer))
        return _load_llama(spec, settings, folder, is_wanted)
    except OSError as error:
        raise ModelError(f"Cannot prepare the model {spec.name} ({describe(error)}).") from None


def _load_llama(spec: ModelSpec, settings: Settings, folder: Path, is_wanted: Callable[[], bool]) -> Embedder:
    from vault_sync.models.llama import LlamaBackend

    if spec.backend == "url":
        backend = LlamaBackend(spec.name, settings.llama_api_key)
    else:
        program = require_program(settings.llama_server)
        file, usage = _gguf(spec)
        slots = embedding_slots(program)
        server = LlamaServer(program, file, embedding_options(usage, slots), folder)
        backend = LlamaBackend(server.url, server.key, usage, server, slots)
    try:
        backend.connect(is_wanted)
        return Embedder(backend)
    except BaseException:
        backend.close()
        raise


def gguf_file(spec: ModelSpec) -> Path:
    file = hub.fetch(spec.repository, spec.file) if spec.repository else Path(spec.file)
    if not file.is_file():
        raise ModelError(f"The model file {file} is missing. Choose another with `vault-sync models use`.")
    return file


def _gguf(spec: ModelSpec) -> tuple[Path, Usage]:
    if spec.file:
        return gguf_file(spec), usage_by_name(spec.file)
    file = _converted_file(spec)
    usage_file = file.with_name("usage.json")
    if not (file.exists() and usage_file.exists()):
        from vault_sync.models.convert import convert

        with FileLock(file.with_suffix(".lock")):
            if not (file.exists() and usage_file.exists()):
                convert(spec.repository, file, usage_file)
    return file, Usage(**json.loads(usage_file.read_bytes()))


def _converted_file(spec: ModelSpec) -> Path:
    return hub.converted_folder(spec.repository) / f"{spec.repository.rpartition('/')[2]}.gguf"
