"""The seam to Qdrant. A point is a vector under its key, with no payload: text and paths stay in the catalog."""

import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Protocol

from vault_sync.errors import StoreError, describe
from vault_sync.index.store_memory import MemoryStore
from vault_sync.locations import VaultPaths, slug
from vault_sync.models.backend import Vectors
from vault_sync.optional_parts import QDRANT_CLIENT, QDRANT_EDGE
from vault_sync.settings import Settings, without_password

PAGE = 5000


class VectorStore(Protocol):
    """One thread writes; any may search. A fault is a StoreError."""

    def keys(self) -> set[int]: ...

    def add(self, vectors: Mapping[int, Vectors]) -> None: ...

    def remove(self, keys: Sequence[int]) -> None: ...

    def nearest(self, query: Vectors, limit: int, among: Sequence[int] | None = None) -> dict[int, float]:
        """Keys with their cosines, best first."""

    def tidy(self, is_wanted: Callable[[], bool]) -> None:
        """Called when the writing is done for now. It may be slow, but searches go on."""

    def close(self) -> None: ...


def open_store(
    vault_paths: VaultPaths, settings: Settings, model: str, generation: str, dimensions: int
) -> VectorStore:
    if not settings.qdrant_url:
        if not QDRANT_EDGE.is_installed:
            return MemoryStore(dimensions)
        from vault_sync.index.store_edge import EdgeStore

        return EdgeStore(vault_paths.state / "qdrant" / f"{model}-{generation}", dimensions)
    if not QDRANT_CLIENT.is_installed:
        raise StoreError(f"{QDRANT_CLIENT.absence} Clear it with `vault-sync config qdrant_url --unset`.")
    with translated(f"Qdrant at {without_password(settings.qdrant_url)}", "Check the setting qdrant_url."):
        from vault_sync.index.store_server import ServerStore, connect

        client = connect(settings.qdrant_url, settings.qdrant_api_key)
    # Machines that share a server each get their own collection, or they would delete each other's points.
    vault = slug(vault_paths.vault.name, f"{socket.gethostname()}:{vault_paths.state}")
    return ServerStore(client, f"vault-sync-{vault}-{model}-", generation, dimensions, settings.qdrant_url)


@contextmanager
def translated(subject: str, remedy: str) -> Iterator[None]:
    """Neither library has one base class for its errors, and a Rust panic is not even an Exception."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit, StoreError):
        raise
    except BaseException as error:
        raise StoreError(f"{subject} failed ({without_password(describe(error))}). {remedy}") from None
