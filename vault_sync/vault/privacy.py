"""Whether a note on disk is private. The service and the hooks both ask here; `properties` has the rule."""

from pathlib import Path

from vault_sync.vault.filetypes import file_type, read_document


def is_private(file: Path) -> bool:
    """Raises OSError or NoteError if the note cannot be read. Then it must not be shown either."""
    is_marked = file_type(file.name).is_private  # A PDF cannot be marked, so it is not read.
    return bool(is_marked and is_marked(read_document(file)))
