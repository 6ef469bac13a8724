"""Whether a note on disk is private. The service and the hooks both ask here; `properties` has the rule."""

from pathlib import Path

from vault_sync.encoding import decode
from vault_sync.vault.note import read_bytes
from vault_sync.vault.properties import read_properties


def is_private(file: Path) -> bool:
    """Raises OSError or NoteError if the note cannot be read. Then it must not be shown either."""
    return read_properties(decode(read_bytes(file)).text).private
