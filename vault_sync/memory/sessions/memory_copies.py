"""The name and the properties of a note that is a copy of one of Claude Code's memory files."""

import re
from collections.abc import Iterable

from vault_hook.claude_memory import INDEX_FILE
from vault_sync.index.catalog import Catalog
from vault_sync.memory.projects.identity import Project
from vault_sync.notes.keys import split_keys, update_properties
from vault_sync.vault.properties import read_properties
from vault_sync.vault.stored_values import short_id

COPY_NAME = re.compile(r"([^/]+) \(Claude Code ([0-9a-f]{8})\)\.md$")
INDEX_NAME = INDEX_FILE.removesuffix(".md")
_WRITTEN_IN = "written_in"  # a copy's property: the hashes of the sessions that changed its file


def list_copies(catalog: Catalog, project: str | None = None) -> list[tuple[str, str, str]]:
    """Return the path, the file's name and the origin of each copy in a project, in none (""), or in any (None)."""

    def search() -> list[tuple[str, str, str]]:
        paths = (path for path in catalog.notes(project=project) if "(Claude Code " in path)
        return [(path, found[1], found[2]) for path in paths if (found := COPY_NAME.search(path))]

    return catalog.cached(("copies", project), search)


def list_writers(copy: str) -> list[str]:
    """Return the hashes of the sessions that changed a copy's file."""
    return read_properties(copy).all(_WRITTEN_IN)


def is_copy_written_in(session_hash: str, path: str, text: str) -> bool:
    """Whether a note is the copy of a memory file that this session changed."""
    return bool(COPY_NAME.search(path)) and session_hash in list_writers(text)


def replace_body(copy: str, body: str, project: Project | None, writers: Iterable[str]) -> str:
    """Return a copy with a new text. Properties that the user has added stay."""
    if copy and not is_unedited_copy(copy):
        return copy
    written_in = list_writers(copy)
    if not written_in or split_keys(copy).body.split() != body.split():
        written_in = sorted({*written_in, *map(short_id, writers)})
    note = update_properties(
        copy, {"project": project.link if project else "", "imported": short_id(*body.split()), _WRITTEN_IN: written_in}
    )
    return f"{note.removesuffix(split_keys(note).body)}{body}\n"


def is_unedited_copy(copy: str) -> bool:
    """Whether a copy's text still fits the checksum that it was written with."""
    return read_properties(copy).first("imported") == short_id(*split_keys(copy).body.split())
