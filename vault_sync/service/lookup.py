"""Which note a caller means by a path, a name, an alias or a link."""

import os
import re

from vault_sync.errors import InputError, NoteError
from vault_sync.index import graph
from vault_sync.service.engine import Engine
from vault_sync.service.screen import screen
from vault_sync.vault import paths
from vault_sync.vault.visibility import Visibility

_LINK = re.compile(r"!?\[\[([^|]*)(?:\|.*)?\]\]")


def exact_path(engine: Engine, visibility: Visibility, given: str) -> str:
    """The note need not exist."""
    return paths.resolve(engine.vault_paths.vault, visibility, _without_brackets(given))


def find_note(engine: Engine, visibility: Visibility, given: str) -> tuple[str, str] | None:
    """The path of an existing note, and the heading if `given` was a link to one."""
    whole = _without_brackets(given)
    if path := _called(engine, visibility, whole):
        return path, ""
    name, mark, heading = whole.partition("#")
    if name and mark and (path := _called(engine, visibility, name)):
        return path, heading
    return None


def named_or_new(engine: Engine, visibility: Visibility, given: str) -> str:
    """The note of that name if there is one, and else the path that a new one would get."""
    path, heading = find_note(engine, visibility, given) or (exact_path(engine, visibility, given), "")
    if heading:
        raise InputError(f"Give {path} as path and the heading as section; or end a new note's path with .md.")
    return path


def _called(engine: Engine, visibility: Visibility, name: str) -> str | None:
    vault = engine.vault_paths.vault
    called = list(filter(screen(engine, visibility), graph.notes_called(engine.catalog, name)))
    try:
        if os.path.exists(vault / (path := paths.resolve(vault, visibility, name))):
            return path
    except NoteError:
        if not called:  # As a path it may be hidden, and yet be the name or alias of a note that is not.
            raise
    if len(called) > 1:
        raise NoteError(f"Several notes are called {name!r}. Choose one: {', '.join(called[:10])}")
    return paths.resolve(vault, visibility, called[0]) if called else None


def _without_brackets(given: str) -> str:
    link = _LINK.fullmatch(given.strip())
    return link[1] if link else given.strip()
