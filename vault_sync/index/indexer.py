"""Keeping the catalog equal to the notes and the sources. It only ever reads them."""

import os
import posixpath
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from itertools import filterfalse
from pathlib import Path

from vault_sync.errors import NoteError, require_vault
from vault_sync.index.catalog import Catalog
from vault_sync.index.departures import settle_departures
from vault_sync.index.entries import Content, Cut, Entry, content_of
from vault_sync.index.queries import IN_SOURCE
from vault_sync.index.readers import Parsed, Readers
from vault_sync.index.reading import read_entry
from vault_sync.index.slow_files import SlowFiles, is_slow, isolated_content
from vault_sync.index.source_scan import scan_source, starts_in
from vault_sync.journal import Entry as Event
from vault_sync.journal import EventKind, Journal
from vault_sync.vault.filetypes import file_type
from vault_sync.vault.folder import memory_folder
from vault_sync.vault.note import digest
from vault_sync.vault.obsidian import template_folders
from vault_sync.vault.scan import Found, scan, stamp
from vault_sync.vault.sources import Source, is_in_source, source_of
from vault_sync.vault.visibility import Visibility, fold_name, is_rule_path, load_visibility

_BATCH_SECONDS = 0.08
_URGENT_UP_TO = 20
_MOST_STARTS = 500  # With more paths than this to look at, one scan of everything is quicker.
READERS_FROM = 400  # pending notes; fewer are done before a child has started


class Indexer:
    """`look` finds the work and `step` does a little of it, so that a fresh save need not wait behind a large batch.

    One thread calls both. Given `wake`, slow files are read in the background, and `wake` asks for another `step`.
    """

    def __init__(
        self, vault: Path, catalog: Catalog, journal: Journal, chunk_tokens: int, wake: Callable[[], None] | None = None
    ) -> None:
        self.chunk_tokens = chunk_tokens
        self.sources: Callable[[], tuple[Source, ...]] = tuple  # is asked at each look at ""
        self.project_at: Callable[[str], str] = lambda folder: ""  # names the project of a source's folder
        self.pending: dict[str, None] = {}  # an ordered set, taken from the end
        self.skipped: dict[str, str] = {}  # paths that the scan could not enter, and why
        self.source_faults: dict[Path, str] = {}
        self.notes_read = 0
        self._vault, self._catalog, self._journal = vault, catalog, journal
        self._slow, self._uses_background = SlowFiles(vault, wake or (lambda: None)), wake is not None
        self._visibility: Visibility | None = None
        self._cut = Cut("", chunk_tokens)
        self._project_at = self.project_at  # with its answers remembered until the next full look
        self._first_sight: set[str] = set()
        self._from_scratch: set[str] = set()
        self._readers: Readers | None = None

    def in_background(self) -> set[str]:
        """Return the slow files that are still being read. They are not among the `pending`."""
        return self._slow.paths()

    def look(self, paths: Iterable[str] = ("",), *, full: bool = False) -> None:
        """Compare these files or folders with the catalog. "" is the vault and every source."""
        require_vault(self._vault)  # An unmounted disk is no reason to forget every note.
        named = set(paths)
        starts = set(filterfalse(is_in_source, named))
        if "" in starts or not self._visibility or len(starts) > _MOST_STARTS or any(map(is_rule_path, starts)):
            self._read_rules()
            starts = {""}
        assert self._visibility
        found = {start: scan(self._vault, self._visibility, start) for start in starts}
        found |= self._scan_sources(named | starts)
        on_disk = {path: status for each in found.values() for path, status in each.notes.items()}
        known = {path: stamp for start in found for path, stamp in self._stamps_under(start).items()}
        for start, each in found.items():
            self.skipped = {p: why for p, why in self.skipped.items() if not _is_under(p, start)} | each.warnings
        if starts == {""} and not known:
            self._first_sight = set(on_disk)
        gone = known.keys() - on_disk.keys()
        settle_departures(
            self._vault, self._catalog, self._journal, self._visibility, gone, on_disk.keys() - known.keys()
        )
        self._drop_work(lambda path: path not in on_disk and any(_is_under(path, start) for start in found))
        if "" in starts:
            self._follow_sources()
        self._from_scratch |= set(on_disk) if full else set()
        # A path that an event named is read in any case: two saves can fall within one tick of the clock.
        changed = [
            path
            for path, status in on_disk.items()
            if path in named or path in self._from_scratch or known.get(path) != stamp(status)
        ]
        queued = dict.fromkeys(sorted(changed, key=lambda path: (not is_in_source(path), on_disk[path].st_mtime)))
        rest = {path: None for path in self.pending if path not in queued}
        self.pending = rest | queued if len(queued) <= _URGENT_UP_TO else queued | rest

    def step(self) -> None:
        """Index pending files for a moment, and store what the background has finished."""
        deadline = time.monotonic() + _BATCH_SECONDS
        self._cut = replace(self._cut, chunk_tokens=self.chunk_tokens)
        if not self._readers and len(self.pending) >= READERS_FROM:
            self._readers = Readers(self._vault)
        # They work from the other end of the queue.
        parsed = self._readers.exchange(self.pending, self._cut) if self._readers else {}
        taken = {path: self._examine(path, parsed) for path, *_ in parsed if path in self.pending}
        for path in filterfalse(taken.__contains__, reversed(self.pending)):
            taken[path] = self._examine(path, parsed)
            if time.monotonic() > deadline:
                break
        finished = self._slow.finished() if self._visibility else []
        self._store([*filter(None, taken.values()), *finished])
        for entry in finished:
            self._slow.discard(entry.path)
        self._from_scratch -= taken.keys() - self.in_background()
        for path in taken:
            del self.pending[path]
        if not self.pending:
            self._stop_readers()

    def close(self) -> None:
        self._stop_readers()
        self._slow.close()

    def _stop_readers(self) -> None:
        readers, self._readers = self._readers, None
        if readers:
            readers.close()

    def _read_rules(self) -> None:
        self._visibility = None  # It stays unknown if the rules are unreadable, and then nothing is indexed.
        templates = tuple(map(fold_name, template_folders(self._vault)))
        self._cut = Cut(memory_folder(self._vault), self.chunk_tokens, templates, self.sources())
        self._project_at = cache(self.project_at)
        self._visibility = load_visibility(self._vault)
        self._catalog.expire_unless_made_with(f"{self.chunk_tokens}{self._cut.root}{templates}")

    def _scan_sources(self, named: set[str]) -> dict[str, Found]:
        """Return what lies at the named paths of the sources. One that cannot be scanned keeps what is indexed."""
        found: dict[str, Found] = {}
        faults = {}
        for source in self._cut.sources:
            try:
                if starts := starts_in(source, {""} if source.folder in self.source_faults else named):
                    found |= scan_source(source, starts)
            except NoteError as error:
                faults[source.folder] = str(error)
        self.source_faults = faults
        return found

    def _follow_sources(self) -> None:
        """Forget the documents of sources that were removed, and read those again whose project has changed."""

        def is_orphan(path: str) -> bool:
            return is_in_source(path) and not source_of(path, self._cut.sources)

        rows = self._catalog.rows(f"SELECT path, project FROM notes WHERE {IN_SOURCE}")
        if orphans := [path for path, _ in rows if is_orphan(path)]:
            self._catalog.remove(orphans)
        self._drop_work(is_orphan)
        self.skipped = {path: why for path, why in self.skipped.items() if not is_orphan(path)}
        for path, project in rows:
            source = source_of(path, self._cut.sources)
            if source and source.folder not in self.source_faults and project not in (None, self._project_of(path)):
                self._from_scratch.add(path)

    def _drop_work(self, is_gone: Callable[[str], bool]) -> None:
        self.pending = dict.fromkeys(filterfalse(is_gone, self.pending))
        for path in filter(is_gone, self.in_background()):
            self._slow.discard(path)

    def _stamps_under(self, start: str) -> dict[str, str]:
        if not start:
            return {
                path: at for path, at in self._catalog.rows("SELECT path, stamp FROM notes") if not is_in_source(path)
            }
        sql = "SELECT path, stamp FROM notes WHERE path = ? OR (path > ? AND path < ?)"
        return dict(self._catalog.rows(sql, start, start + "/", start + "0"))  # "0" follows "/"

    def _stored(self, path: str) -> tuple[str, str, bool]:
        """Return the indexed stamp and digest, and whether the file was visible."""
        rows = self._catalog.rows("SELECT stamp, digest, visible FROM notes WHERE path = ?", path)
        return rows[0] if rows else ("", "", False)

    def _examine(self, path: str, parsed: Parsed) -> Entry | None:
        """Return the file's new entry, or None if there is nothing to store now."""
        if not self._visibility or (not is_in_source(path) and self._visibility.hides(path)):
            return None
        indexed = None if path in self._from_scratch else self._stored(path)[:2]
        self.notes_read += 1
        if self._uses_background:
            status = _status(self._vault / path)
            if status and is_slow(path, status.st_size, self._cut.root):
                if not indexed or indexed[0] != stamp(status):
                    self._slow.add(path, stamp(status), status.st_size, self._cut)
                return None
            self._slow.discard(path)

        def parse(data: bytes) -> Content | None:
            if (key := (path, digest(data), self._cut)) in parsed:
                return parsed[key]
            return (isolated_content if file_type(path).is_isolated else content_of)(path, data, self._cut)

        return read_entry(self._vault, path, parse, indexed)

    def _store(self, entries: list[Entry]) -> None:
        if not entries:
            return
        paths = [entry.path for entry in entries]
        # The journal first: after a crash an event may stand twice, but none is missing.
        self._journal.record_all(filter(None, map(self._event_of, entries)))
        self._catalog.store(list(map(self._with_project, entries)), keep_vectors=self._from_scratch.isdisjoint(paths))
        self._first_sight.difference_update(paths)
        self._from_scratch.difference_update(paths)

    def _with_project(self, entry: Entry) -> Entry:
        if not (entry.content and is_in_source(entry.path)):
            return entry
        return replace(entry, content=replace(entry.content, project=self._project_of(entry.path)))

    def _project_of(self, path: str) -> str:
        return self._project_at(posixpath.dirname(path))

    def _event_of(self, entry: Entry) -> Event | None:
        """Return what the journal is told of a new entry. It tells of the vault alone."""
        path, (_, old_digest, was_visible) = entry.path, self._stored(entry.path)
        if is_in_source(path):
            return None
        if not entry.content:
            kind = EventKind.NOTE_UNREADABLE if entry.warning else EventKind.NOTE_HIDDEN
            return (kind, path, {}) if was_visible else None
        if was_visible:
            return (EventKind.NOTE_CHANGED, path, {"version": entry.digest}) if entry.digest != old_digest else None
        kind = EventKind.NOTE_FOUND if path in self._first_sight else EventKind.NOTE_CREATED
        return kind, path, {"version": entry.digest}


def _status(file: Path) -> os.stat_result | None:
    try:
        return file.stat()
    except OSError:
        return None


def _is_under(path: str, start: str) -> bool:
    if not start:
        return not is_in_source(path)
    return path == start or path.startswith(start + "/")
