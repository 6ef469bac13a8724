"""The state of the source files that a note cites, as `path@check`, to tell later that they have changed."""

import hashlib
import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from vault_sync.errors import NoteError
from vault_sync.vault.note import read_bytes
from vault_sync.vault.scan import stamp

MOST = 30
_UNKNOWN = "00000000"  # It had changed again before its state could be taken.


def cite(root: str, paths: Iterable[str], as_of: float | None = None) -> list[str]:
    cited = []
    for path in dict.fromkeys(paths):
        if file := _inside(root, path):
            is_newer = as_of is not None and os.path.exists(file) and os.path.getmtime(file) > as_of
            if check := _UNKNOWN if is_newer else _check(file):
                cited.append(f"{file.relative_to(os.path.realpath(root)).as_posix()}@{check}")
    return cited[:MOST]


def changes_since(root: str, cited: Iterable[str]) -> str:
    """In words. Nothing is said when the project is not on this machine."""
    found: dict[str, list[str]] = {"changed": [], "gone": []}
    for path, _, check in (entry.rpartition("@") for entry in list(cited)[:MOST] if os.path.isdir(root)):
        if path and (file := _inside(root, path)) and (now := _check(file)) != check:
            found["changed" if now else "gone"].append(path)
    said = [
        f"{kind}: {', '.join(paths[:3])}{f' and {len(paths) - 3} more' if paths[3:] else ''}"
        for kind, paths in found.items()
        if paths
    ]
    return f"Files it cites have since {'; '.join(said)}." if said else ""


def relative(path: str, root: str) -> str:
    """The path from the project's root, if it lies under that; else as it is."""
    for start in (root, os.path.realpath(root)):
        if root and path.startswith((start + "/", start + "\\")):
            return path[len(start) + 1 :].replace("\\", "/")
    return path


def _inside(root: str, path: str) -> Path | None:
    try:
        file = Path(os.path.realpath(os.path.join(root, path)))
    except ValueError:
        return None
    return file if root and file.is_relative_to(os.path.realpath(root)) else None


def _check(file: Path) -> str:
    try:
        return _check_of_version(file, stamp(file.stat()))
    except (OSError, NoteError):
        return ""


@lru_cache(maxsize=4096)
def _check_of_version(file: Path, version: str) -> str:
    return hashlib.sha256(read_bytes(file).replace(b"\r\n", b"\n")).hexdigest()[:8]
