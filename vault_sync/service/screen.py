"""The last look before a note is named in a reply: the index may be behind, but hiding a note must work at once."""

from collections.abc import Callable

from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.service.engine import Engine
from vault_sync.vault.note import read_bytes
from vault_sync.vault.properties import read_properties
from vault_sync.vault.scan import stamp
from vault_sync.vault.visibility import Visibility


def screen(engine: Engine, visibility: Visibility) -> Callable[[str], bool]:
    """Tells whether an indexed note may be shown, by the disk as it is now."""
    vault = engine.vault_paths.vault
    if not vault.is_dir():
        return lambda path: True  # Its disk is away, so the index is the latest that is known.

    def may_show(path: str) -> bool:
        stamps = engine.catalog.rows("SELECT stamp FROM notes WHERE path = ? AND visible", path)
        if not stamps or visibility.hides(path):
            return False
        try:
            if stamp((vault / path).lstat()) == stamps[0][0]:
                return True
            is_shown = not read_properties(decode(read_bytes(vault / path)).text).private
        except FileNotFoundError:
            engine.look_at([""])  # The whole vault, so that a move is seen as one.
            return False
        except (OSError, NoteError):
            is_shown = False
        engine.look_at([path])  # Its event may have been lost, or be far back in the queue.
        return is_shown

    return may_show
