"""Finds the session notes that the index lacks, because the user has made them private or moved them out of sight."""

import os
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.index.catalog import Catalog
from vault_sync.vault.conflicts import is_conflict_copy
from vault_sync.vault.names import is_note_name
from vault_sync.vault.note import read_bytes
from vault_sync.vault.ownership import is_session_note
from vault_sync.vault.properties import read_properties
from vault_sync.vault.scan import make_file_stamp

# A note in one of these was deleted, or is a program's copy.
_BINS = (".trash", ".stversions", "#recycle")
_SKIPPED_FOLDERS = {*_BINS, ".git", ".obsidian", "node_modules", "#snapshot"}
_VALID_SECONDS = 60.0


class UnindexedSessions:
    """Finds hidden session notes by walking the vault. The result is kept a minute, or until the index loses a note."""

    def __init__(self, vault: Path, catalog: Catalog) -> None:
        self._vault, self._catalog = vault, catalog
        self._found: Mapping[str, list[str]] = {}
        self._changes, self._lock = catalog.follow_changes(), threading.Lock()
        self._valid_until = 0.0

    def paths(self) -> Mapping[str, list[str]]:
        """Return the paths of the session notes that the index lacks, by their session's id."""
        with self._lock:
            changed = self._changes.take()
            if changed is None or time.monotonic() >= self._valid_until or not all(map(self._catalog.note, changed)):
                self._valid_until = time.monotonic() + _VALID_SECONDS
                self._found = self._group_by_session(set(self._list_note_paths()) - set(self._catalog.notes()))
            return self._found

    def find_everywhere(self) -> dict[str, list[str]]:
        """Look afresh, and return the same as `paths` with the session notes in the vault's trash added."""
        self.look_again()
        found = {session: list(paths) for session, paths in self.paths().items()}
        for session, paths in self._group_by_session(list_discarded_notes(self._vault)).items():
            found.setdefault(session, []).extend(paths)
        return found

    def look_again(self) -> None:
        """Drop the cached result."""
        self._valid_until = 0.0

    def _group_by_session(self, paths: Iterable[str]) -> dict[str, list[str]]:
        """Return those of the paths that are session notes, by session, with conflict copies last."""
        found: dict[str, list[str]] = {}
        for path in sorted(paths, key=lambda path: (is_conflict_copy(path), path)):
            with suppress(OSError, NoteError):
                if session := _read_session_id(self._vault, path, make_file_stamp((self._vault / path).lstat())):
                    found.setdefault(session, []).append(path)
        return found

    def _list_note_paths(self) -> Iterator[str]:
        for parent, folders, names in os.walk(self._vault):
            folders[:] = [name for name in folders if name not in _SKIPPED_FOLDERS]
            prefix = f"{Path(parent).relative_to(self._vault).as_posix()}/".removeprefix("./")
            yield from (prefix + name for name in names if is_note_name(name))


def list_discarded_notes(vault: Path) -> list[str]:
    """Return the notes in Obsidian's trash, and in the folders where sync programs keep old versions."""
    return [file.relative_to(vault).as_posix() for name in _BINS for file in (vault / name).rglob("*.md")]


@lru_cache(maxsize=65_536)
def _read_session_id(vault: Path, path: str, version: str) -> str:
    """Return the session that a note is of, or "" for any other note. `version` only keys the cache."""
    data = read_bytes(vault / path)
    properties = read_properties(decode(data).text)
    return properties.first("session") if is_session_note(path, data, properties) else ""
