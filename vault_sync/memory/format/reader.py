"""Reading our own kinds of note. The catalog finds them, and they are read from the disk as it is now."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.index.catalog import Catalog
from vault_sync.vault.folder import memory_folder
from vault_sync.vault.note import Note, parse_note, read_bytes
from vault_sync.vault.scan import stamp
from vault_sync.vault.visibility import load_visibility

Parsed = TypeVar("Parsed")


class MemoryNotes:
    """Reads notes through a parser of the caller's, and keeps each result until the note is saved again."""

    def __init__(self, vault: Path, catalog: Catalog) -> None:
        self.vault, self.catalog = vault, catalog
        self._parsed: dict[tuple[object, str], tuple[str, Any]] = {}

    @property
    def root(self) -> str:
        """The folder that our notes go under: "" for the vault itself, or else a path that ends in a slash."""
        return memory_folder(self.vault)

    def read_all(self, paths: Sequence[str], parse: Callable[[Note, str], Parsed]) -> list[Parsed]:
        """What `parse` makes of each note and its text. Notes that are hidden, private or unreadable are left out."""
        if not paths:
            return []
        visibility = load_visibility(self.vault)
        found = (self._read(path, parse) for path in paths if not visibility.hides(path))
        return [each for each in found if each is not None]

    def read(self, path: str, parse: Callable[[Note, str], Parsed]) -> Parsed | None:
        return next(iter(self.read_all([path], parse)), None)

    def archive_path(self, path: str) -> str:
        """Where a note goes when it is archived."""
        return f"{self.root}archive/{path.removeprefix(self.root)}"

    def unarchived_path(self, path: str) -> str:
        return self.root + path.removeprefix(self.root).removeprefix("archive/")

    def _read(self, path: str, parse: Callable[[Note, str], Parsed]) -> Parsed | None:
        try:
            version = stamp((self.vault / path).lstat())
            known = self._parsed.get((parse, path))
            if not known or known[0] != version:
                data = read_bytes(self.vault / path)
                note = parse_note(path, data, self.root)
                known = version, None if note.properties.private else parse(note, decode(data).text)
                self._parsed[parse, path] = known
        except (OSError, NoteError):
            self._parsed.pop((parse, path), None)
            return None
        parsed: Parsed | None = known[1]
        return parsed
