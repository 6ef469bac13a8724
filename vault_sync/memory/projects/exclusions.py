"""Keeps this machine's excluded projects in the vault, in hashed form, so that other machines exclude them too."""

from collections.abc import Callable

from vault_hook.exclusions import HASHED, hash_pattern
from vault_hook.state import State
from vault_sync.encoding import decode
from vault_sync.notes.changes import Author
from vault_sync.notes.writer import NoteWriter
from vault_sync.settings import Settings

EXCLUDED_FILE = ".vault-sync-excluded"
_PUBLISHED = "excluded.json"  # the lines of that file that came from this machine's setting


class Exclusions:
    """The patterns that hold here: those of the setting `exclude_projects`, and those that the vault lists."""

    def __init__(self, settings: Callable[[], Settings], writer: NoteWriter, state: State) -> None:
        self._settings, self._writer, self._state = settings, writer, state
        self._file = writer.log.vault / EXCLUDED_FILE
        self._published: list[str] = state.read(_PUBLISHED).get("lines", [])

    def list_patterns(self) -> list[str]:
        """Return this machine's patterns, and then the hashed ones of other machines."""
        return self._settings().excluded_patterns() + [line for line in self._read() if line not in self._published]

    def publish(self) -> None:
        """Add the setting's patterns to the vault's list, and remove those that the setting has lost."""
        own, listed = list(map(hash_pattern, self._settings().excluded_patterns())), self._read()
        # If another machine has a pattern that this one removes, it adds the line again.
        lines = list(dict.fromkeys([*(line for line in listed if line in own or line not in self._published), *own]))
        if lines != listed:
            with self._writer.change(Author.SERVICE, "Note the excluded projects", wait=False) as change:
                change.rewrite(self._file, lambda _: "".join(f"{line}\n" for line in lines).encode())
        if own != self._published:
            self._state.write("", _PUBLISHED, {"lines": own})
            self._published = own

    def _read(self) -> list[str]:
        lines = decode(self._file.read_bytes()).text.splitlines() if self._file.is_file() else []
        return [line.strip() for line in lines if line.startswith(HASHED)]
