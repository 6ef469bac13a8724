"""Files from the Hugging Face hub. Once a file is cached, nothing here touches the network."""

import logging
import os
from pathlib import Path

from vault_sync.errors import ModelError, describe

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_UPDATE_CHECK", "1")


def cached(repository: str, file: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repository, file)
    return Path(found) if isinstance(found, str) else None


def fetch(repository: str, file: str) -> Path:
    """Shows progress on a terminal."""
    if found := cached(repository, file):
        return found
    from huggingface_hub import hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(hf_hub_download(repository, file))
    except Exception as error:  # The library passes on the errors of two HTTP clients besides its own.
        raise ModelError(
            f"Cannot download {file} of {repository} ({describe(error)[:160]}). Check the name and the network."
        ) from None


def fetch_optional(repository: str, file: str) -> Path | None:
    try:
        return fetch(repository, file)
    except ModelError:
        return None


def converted_folder(repository: str) -> Path:
    from huggingface_hub import cached_assets_path

    return cached_assets_path("vault-sync", repository.replace("/", "--"), "gguf-1")
