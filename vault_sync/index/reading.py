"""Reading one file into an entry of the index. Whatever goes wrong with it becomes that entry's warning."""

import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from vault_sync.errors import NoteError, describe
from vault_sync.index.entries import Content, Entry
from vault_sync.vault.filetypes import read_document
from vault_sync.vault.note import digest
from vault_sync.vault.scan import stamp

_log = logging.getLogger(__name__)


def read_entry(
    vault: Path, path: str, parse: Callable[[bytes], Content | None], indexed: tuple[str, str] | None = None
) -> Entry | None:
    """Return the file's entry, or None if the file is gone or still has the stamp and digest in `indexed`."""
    entry = Entry(path, "", "", 0)
    try:
        status = (vault / path).stat()
        entry = Entry(path, stamp(status), "", status.st_mtime)
        data = read_document(vault / path)
        entry = replace(entry, digest=digest(data))
        if (entry.stamp, entry.digest) == indexed:
            return None
        content = parse(data)
    except FileNotFoundError:
        return None  # Its own event, or the next scan, removes it.
    except OSError as error:
        # No stamp: a file that another program has locked is worth trying again.
        return replace(entry, stamp="", warning=f"not indexed: {error.strerror}")
    except Exception as error:  # One note must never stop the rest.
        if not isinstance(error, NoteError):
            _log.exception("cannot index %r", path)
        return replace(entry, warning=f"not indexed: {describe(error)}")
    return replace(entry, content=content, warning=content.warning) if content else entry
