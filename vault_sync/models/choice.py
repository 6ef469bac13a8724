"""Which model suits this machine and these notes."""

from dataclasses import dataclass

from vault_sync.models.llama_server import HOW_TO_INSTALL, Gpu
from vault_sync.models.spec import NO_MODEL
from vault_sync.optional_parts import ONNX_RUNTIME

# The weights, a context for eight inputs, and room left for the desktop.
_FREE_MIB_NEEDED = {"qwen3-4b": 8000, "qwen3-0.6b": 4000}


@dataclass(frozen=True)
class Choice:
    model: str
    reason: str


def rank_models(has_llama: bool, gpu: Gpu | None, is_english: bool) -> list[Choice]:
    """Best first; the later ones are there in case a download or a start fails."""
    if not has_llama and not ONNX_RUNTIME.is_installed:
        small_model = "english" if is_english else "multilingual"
        remedy = f"Install it ({HOW_TO_INSTALL}) and run `vault-sync models use {small_model}`."
        return [Choice(NO_MODEL, f"Search is by keywords only. {ONNX_RUNTIME.absence} {remedy}")]
    if not has_llama:
        better = "qwen3-0.6b" if is_english else "multilingual"
        limit = "" if is_english else " It knows English only, so your notes are found mostly by keyword."
        return [
            Choice(
                "built-in",
                f"llama-server was not found.{limit} For a better model, install llama.cpp ({HOW_TO_INSTALL}) "
                f"and run `vault-sync models use {better}`.",
            )
        ]
    on_gpu = [
        Choice(model, f"{gpu.name} has room for it. `vault-sync models list` shows the others.")
        for model, needed in _FREE_MIB_NEEDED.items()
        if gpu and gpu.free_mib >= needed
    ]
    language = "mostly English" if is_english else "mostly not English"
    small = Choice(
        "english" if is_english else "multilingual",
        f"llama-server is here, the notes are {language}, and this model is quick on a CPU. "
        "For a larger one, best on a GPU, run `vault-sync models use qwen3-0.6b`.",
    )
    last_resort = "built-in" if ONNX_RUNTIME.is_installed else NO_MODEL
    fallback = Choice(last_resort, "llama.cpp could not run a model. Try again with `vault-sync models use NAME`.")
    return [*on_gpu, small, fallback]
