"""Keeping the catalog equal to the notes. It only ever reads the vault."""

import logging
import os
import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

from vault_sync.errors import NoteError, describe, require_vault
from vault_sync.index.catalog import Catalog
from vault_sync.index.entries import Cut, Entry, content_of
from vault_sync.index.readers import Parsed, Readers
from vault_sync.journal import Entry as Event
from vault_sync.journal import Journal
from vault_sync.vault.folder import memory_folder
from vault_sync.vault.note import digest, read_bytes
from vault_sync.vault.obsidian import template_folders
from vault_sync.vault.scan import scan, stamp
from vault_sync.vault.visibility import Visibility, fold_name, is_rule_path, load_visibility

_log = logging.getLogger(__name__)
_BATCH_SECONDS = 0.08
_URGENT_UP_TO = 20
READERS_FROM = 400  # pending notes; fewer are done before a child has started


class Indexer:
    """`look` finds the work and `step` does a little of it, so that a fresh save need not wait behind a large batch.

    One thread calls both.
    """

    def __init__(self, vault: Path, catalog: Catalog, journal: Journal, chunk_tokens: int) -> None:
        self.chunk_tokens = chunk_tokens
        self.pending: dict[str, None] = {}  # an ordered set, taken from the end
        self.skipped: dict[str, str] = {}  # paths that the scan could not enter, and why
        self.notes_read = 0
        self._vault, self._catalog, self._journal = vault, catalog, journal
        self._visibility: Visibility | None = None
        self._root = ""
        self._templates: tuple[str, ...] = ()
        self._first_sight: set[str] = set()
        self._from_scratch: set[str] = set()
        self._readers: Readers | None = None

    def look(self, paths: Iterable[str] = ("",), *, full: bool = False) -> None:
        """Compare these notes or folders ("" is the vault) with the catalog."""
        require_vault(self._vault)  # An unmounted disk is no reason to forget every note.
        named = set(paths)
        starts = named
        if "" in named or not self._visibility or len(named) > 500 or any(map(is_rule_path, named)):
            self._visibility = None  # It stays unknown if the rules are unreadable, and then nothing is indexed.
            self._root = memory_folder(self._vault)
            self._templates = tuple(map(fold_name, template_folders(self._vault)))
            self._visibility, starts = load_visibility(self._vault), {""}
            self._catalog.expire_unless_made_with(f"{self.chunk_tokens}{self._root}{self._templates}")
        on_disk: dict[str, os.stat_result] = {}
        known: dict[str, str] = {}
        for start in starts:
            found = scan(self._vault, self._visibility, start)
            on_disk |= found.notes
            known |= self._stamps_under(start)
            self.skipped = {p: why for p, why in self.skipped.items() if not _is_under(p, start)} | found.warnings
        if starts == {""} and not known:
            self._first_sight = set(on_disk)
        self._from_scratch |= set(on_disk) if full else set()
        self._settle_departures(known.keys() - on_disk.keys(), on_disk.keys() - known.keys())
        # A path that an event named is read in any case: two saves can fall within one tick of the clock.
        changed = [p for p, status in on_disk.items() if full or p in named or known.get(p) != stamp(status)]
        queued = dict.fromkeys(sorted(changed, key=lambda path: on_disk[path].st_mtime))
        rest = {path: None for path in self.pending if path not in queued}
        self.pending = rest | queued if len(queued) <= _URGENT_UP_TO else queued | rest

    def step(self) -> None:
        deadline = time.monotonic() + _BATCH_SECONDS
        cut = Cut(self._root, self.chunk_tokens, self._templates)
        if not self._readers and len(self.pending) >= READERS_FROM:
            self._readers = Readers(self._vault)
        # They work from the other end of the queue.
        parsed = self._readers.exchange(self.pending, cut) if self._readers else {}
        taken = {path: self._examine(path, cut, parsed) for path, *_ in parsed if path in self.pending}
        for path in filterfalse(taken.__contains__, reversed(self.pending)):
            taken[path] = self._examine(path, cut, parsed)
            if time.monotonic() > deadline:
                break
        # The journal first: after a crash an event may stand twice, but none is missing.
        self._journal.record_all(event for _, event in taken.values() if event)
        if entries := [entry for entry, _ in taken.values() if entry]:
            self._catalog.store(entries, keep_vectors=self._from_scratch.isdisjoint(taken))
        self._first_sight.difference_update(taken)
        self._from_scratch.difference_update(taken)
        for path in taken:
            del self.pending[path]
        if not self.pending:
            self.close()

    def close(self) -> None:
        readers, self._readers = self._readers, None
        if readers:
            readers.close()

    def _stamps_under(self, start: str) -> dict[str, str]:
        if not start:
            return dict(self._catalog.rows("SELECT path, stamp FROM notes"))
        sql = "SELECT path, stamp FROM notes WHERE path = ? OR (path > ? AND path < ?)"
        return dict(self._catalog.rows(sql, start, start + "/", start + "0"))  # "0" follows "/"

    def _stored(self, path: str) -> tuple[str, str, bool] | None:
        rows = self._catalog.rows("SELECT stamp, digest, visible FROM notes WHERE path = ?", path)
        return rows[0] if rows else None

    def _settle_departures(self, gone: set[str], new: set[str]) -> None:
        """A note that left one path while its very bytes came to another was moved."""
        if not gone:
            return
        by_digest: dict[str, list[str]] = {}
        for path in sorted(gone):
            if (stored := self._stored(path)) and stored[2]:
                by_digest.setdefault(stored[1], []).append(path)
        moves = []
        for path in sorted(new) if by_digest else ():
            try:
                origins = by_digest.get(digest(read_bytes(self._vault / path)))
            except (OSError, NoteError):
                continue
            if origins:
                origin = next((o for o in origins if Path(o).name == Path(path).name), origins[0])
                origins.remove(origin)
                moves.append((origin, path))
        events: list[Event] = [("note.moved", path, {"from": origin}) for origin, path in moves]
        for path in sorted(path for paths in by_digest.values() for path in paths):
            is_hidden = self._visibility and self._visibility.hides(path)
            events.append(("note.hidden" if is_hidden else "note.deleted", path, {}))
        self._journal.record_all(events)
        self._catalog.move(moves)
        self._catalog.remove(list(gone))
        self.pending = {path: None for path in self.pending if path not in gone}

    def _examine(self, path: str, cut: Cut, parsed: Parsed) -> tuple[Entry | None, Event | None]:
        old_stamp, old_digest, was_visible = self._stored(path) or ("", "", False)
        if not self._visibility or self._visibility.hides(path):
            return None, None
        entry = Entry(path, "", "", 0)
        try:
            status = (self._vault / path).stat()
            entry = Entry(path, stamp(status), "", status.st_mtime)
            data = read_bytes(self._vault / path)
            self.notes_read += 1
            entry = replace(entry, digest=digest(data))
            if (entry.stamp, entry.digest) == (old_stamp, old_digest) and path not in self._from_scratch:
                return None, None
            key = (path, entry.digest, cut)
            if content := parsed[key] if key in parsed else content_of(path, data, cut):
                entry = replace(entry, content=content, warning=content.warning)
        except FileNotFoundError:
            return None, None  # Its own event, or the next scan, removes it.
        except OSError as error:
            # No stamp: a file that another program has locked is worth trying again.
            entry = replace(entry, stamp="", warning=f"not indexed: {error.strerror}")
        except Exception as error:  # One note must never stop the rest.
            if not isinstance(error, NoteError):
                _log.exception("cannot index %r", path)
            entry = replace(entry, warning=f"not indexed: {describe(error)}")
        if not entry.content:
            kind = "note.unreadable" if entry.warning else "note.hidden"
            return entry, (kind, path, {}) if was_visible else None
        if was_visible:
            return entry, ("note.changed", path, {"version": entry.digest}) if entry.digest != old_digest else None
        return entry, ("note.found" if path in self._first_sight else "note.created", path, {"version": entry.digest})


def _is_under(path: str, start: str) -> bool:
    return not start or path == start or path.startswith(start + "/")
