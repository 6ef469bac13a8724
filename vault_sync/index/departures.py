"""Taking files that have gone out of the catalog, and telling a move from a deletion."""

from collections.abc import Set
from itertools import filterfalse
from pathlib import Path

from vault_sync.errors import NoteError
from vault_sync.index.catalog import IN_LIST, Catalog
from vault_sync.journal import Entry as Event
from vault_sync.journal import EventKind, Journal
from vault_sync.vault.note import digest, read_bytes
from vault_sync.vault.sources import is_in_source
from vault_sync.vault.visibility import Visibility


def settle_departures(
    vault: Path, catalog: Catalog, journal: Journal, visibility: Visibility, gone: Set[str], new: Set[str]
) -> None:
    """Remove the `gone` paths. A note whose very bytes have come to one of the `new` paths is moved there instead."""
    if not gone:
        return
    by_digest: dict[str, list[str]] = {}
    sql = f"SELECT path, digest FROM notes WHERE path {IN_LIST} AND visible ORDER BY path"
    for path, version in catalog.rows(sql, list(filterfalse(is_in_source, gone))):
        by_digest.setdefault(version, []).append(path)
    moves = []
    for path in sorted(filterfalse(is_in_source, new)) if by_digest else ():
        try:
            origins = by_digest.get(digest(read_bytes(vault / path)))
        except (OSError, NoteError):
            continue
        if origins:
            origin = next((o for o in origins if Path(o).name == Path(path).name), origins[0])
            origins.remove(origin)
            moves.append((origin, path))
    events: list[Event] = [(EventKind.NOTE_MOVED, path, {"from": origin}) for origin, path in moves]
    for path in sorted(path for paths in by_digest.values() for path in paths):
        events.append((EventKind.NOTE_HIDDEN if visibility.hides(path) else EventKind.NOTE_DELETED, path, {}))
    journal.record_all(events)
    catalog.move(moves)
    catalog.remove(list(gone))
