"""Keeping the catalog equal to the notes and the sources. It only ever reads them."""

import os
import posixpath
import time
from collections.abc import Callable, Collection, Iterable, Set
from dataclasses import replace
from functools import cache
from itertools import filterfalse
from pathlib import Path

from vault_sync.errors import NoteError, require_vault
from vault_sync.index.catalog import Catalog
from vault_sync.index.entries import Content, Entry, ParseOptions, parse_content, read_entry
from vault_sync.index.queries import IN_LIST, IN_SOURCE
from vault_sync.index.readers import Parsed, Readers
from vault_sync.index.slow_files import SlowFiles, is_slow, parse_in_child
from vault_sync.journal import Entry as Event
from vault_sync.journal import EventKind, Journal
from vault_sync.vault.filetypes import get_file_type
from vault_sync.vault.folder import read_memory_folder
from vault_sync.vault.names import fold_name, has_dot_part
from vault_sync.vault.note import compute_version, read_bytes
from vault_sync.vault.obsidian import find_template_folders
from vault_sync.vault.scan import ScanResult, make_file_stamp, scan_documents
from vault_sync.vault.sources import Source, SourceRules, find_source, is_in_source
from vault_sync.vault.visibility import Visibility, is_rule_path, load_visibility

_BATCH_SECONDS = 0.08
# Windows has no ctime that a save changes, so a file can get other bytes under the same stamp.
STAMPS_MISS_SAVES = os.name == "nt"
_COMPARING_SECONDS = 0.5
_URGENT_UP_TO = 20  # So few changed files go to the front of the queue.
_MAX_STARTS = 500  # With more paths than this to look at, one scan of everything is quicker.
READERS_FROM = 400  # pending notes; fewer are done before a child has started


class Indexer:
    """Indexes files. `look` queues those that changed and `step` indexes a few, so a save never waits for long.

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
        self._slow_files = SlowFiles(vault, wake or (lambda: None))
        self._uses_background = wake is not None
        self._visibility: Visibility | None = None
        self._options = ParseOptions("", chunk_tokens)
        self._project_at = self.project_at  # with its answers remembered until the next full look
        self._in_first_scan: set[str] = set()  # The journal calls these found, not created.
        self._forced: set[str] = set()  # to be read even if unchanged, and to get new vector keys
        self._to_compare: list[str] = []  # what is left of a round of `_find_unstamped_saves`
        self._readers: Readers | None = None

    def list_background_files(self) -> set[str]:
        """Return the slow files that are still being read. They are not among the `pending`."""
        return self._slow_files.paths()

    def look(self, paths: Iterable[str] = ("",), *, full: bool = False) -> None:
        """Queue what has changed at these files or folders, and remove what is gone. "" stands for everything."""
        require_vault(self._vault)  # An unmounted disk is no reason to forget every note.
        named = set(paths)
        starts = set(filterfalse(is_in_source, named))
        if "" in starts or not self._visibility or len(starts) > _MAX_STARTS or any(map(is_rule_path, starts)):
            self._read_rules()
            starts = {""}
        assert self._visibility
        found = {start: scan_documents(self._vault, self._visibility, start) for start in starts}
        found |= self._scan_sources(named | starts)
        on_disk = {path: status for each in found.values() for path, status in each.notes.items()}
        known = {path: stamp for start in found for path, stamp in self._read_stamps(start).items()}
        for start, each in found.items():
            self.skipped = {p: why for p, why in self.skipped.items() if not _is_under(p, start)} | each.warnings
        if starts == {""} and not known:
            self._in_first_scan = set(on_disk)
        if gone := known.keys() - on_disk.keys():
            self._remove_or_move(gone, new=on_disk.keys() - known.keys())
        self._drop_work(lambda path: path not in on_disk and any(_is_under(path, start) for start in found))
        if "" in starts:
            self._apply_source_changes()
        self._forced |= set(on_disk) if full else set()
        # A path that an event named is read in any case: two saves can fall within one tick of the clock.
        changed = [
            path
            for path, status in on_disk.items()
            if path in named or path in self._forced or known.get(path) != make_file_stamp(status)
        ]
        if STAMPS_MISS_SAVES and "" in starts:
            changed += self._find_unstamped_saves(on_disk.keys() - changed)
        queued = dict.fromkeys(sorted(changed, key=lambda path: (not is_in_source(path), on_disk[path].st_mtime)))
        rest = {path: None for path in self.pending if path not in queued}
        self.pending = rest | queued if len(queued) <= _URGENT_UP_TO else queued | rest

    def step(self) -> None:
        """Index pending files for a moment, and store what the background has finished."""
        deadline = time.monotonic() + _BATCH_SECONDS
        self._options = replace(self._options, chunk_tokens=self.chunk_tokens)
        if not self._readers and len(self.pending) >= READERS_FROM:
            self._readers = Readers(self._vault)
        # They work from the other end of the queue.
        parsed = self._readers.exchange(self.pending, self._options) if self._readers else {}
        taken = {path: self._read_file(path, parsed) for path, *_ in parsed if path in self.pending}
        for path in filterfalse(taken.__contains__, reversed(self.pending)):
            taken[path] = self._read_file(path, parsed)
            if time.monotonic() > deadline:
                break
        finished = self._slow_files.finished() if self._visibility else []
        self._store([*filter(None, taken.values()), *finished])
        for entry in finished:
            self._slow_files.discard(entry.path)
        self._forced -= taken.keys() - self.list_background_files()
        for path in taken:
            del self.pending[path]
        if not self.pending:
            self._stop_readers()

    def close(self) -> None:
        self._stop_readers()
        self._slow_files.close()

    def _find_unstamped_saves(self, paths: Set[str]) -> list[str]:
        """Return those of the files whose bytes have changed. Each call compares for a moment, the next goes on."""
        self._to_compare = [path for path in self._to_compare if path in paths] or sorted(paths)
        deadline, changed = time.monotonic() + _COMPARING_SECONDS, []
        while self._to_compare and time.monotonic() < deadline:
            if self._has_changed(path := self._to_compare.pop()):
                changed.append(path)
        return changed

    def _has_changed(self, path: str) -> bool:
        """Return whether a file's stamp or bytes differ from those in the index."""
        indexed = self._read_indexed_state(path)[:2]
        entry = read_entry(self._vault, path, lambda data: None, indexed)
        return bool(entry and (entry.stamp, entry.digest) != indexed)

    def _stop_readers(self) -> None:
        readers, self._readers = self._readers, None
        if readers:
            readers.close()

    def _read_rules(self) -> None:
        """Reload the vault's rules on hidden paths, and its options for parsing."""
        self._visibility = None  # It stays unknown if the rules are unreadable, and then nothing is indexed.
        templates = tuple(map(fold_name, find_template_folders(self._vault)))
        self._options = ParseOptions(read_memory_folder(self._vault), self.chunk_tokens, templates, self.sources())
        self._project_at = cache(self.project_at)
        self._visibility = load_visibility(self._vault)
        self._catalog.expire_if_settings_changed(f"{self.chunk_tokens}{self._options.root}{templates}")

    def _scan_sources(self, named: set[str]) -> dict[str, ScanResult]:
        """Return what lies at the named paths of the sources. One that cannot be scanned keeps what is indexed."""
        found: dict[str, ScanResult] = {}
        faults = {}
        for source in self._options.sources:
            try:
                if starts := _choose_starts(source, {""} if source.folder in self.source_faults else named):
                    found |= _scan_source(source, starts)
            except NoteError as error:
                faults[source.folder] = str(error)
        self.source_faults = faults
        return found

    def _remove_or_move(self, gone: Set[str], new: Set[str]) -> None:
        """Remove the `gone` paths. A note whose exact bytes are now at one of the `new` paths is moved instead."""
        assert self._visibility
        by_digest: dict[str, list[str]] = {}
        sql = f"SELECT path, digest FROM notes WHERE path {IN_LIST} AND visible ORDER BY path"
        for path, version in self._catalog.rows(sql, list(filterfalse(is_in_source, gone))):
            by_digest.setdefault(version, []).append(path)
        moves = []
        for path in sorted(filterfalse(is_in_source, new)) if by_digest else ():
            try:
                origins = by_digest.get(compute_version(read_bytes(self._vault / path)))
            except (OSError, NoteError):
                continue
            if origins:
                origin = next((old for old in origins if Path(old).name == Path(path).name), origins[0])
                origins.remove(origin)
                moves.append((origin, path))
        events: list[Event] = [(EventKind.NOTE_MOVED, path, {"from": origin}) for origin, path in moves]
        for path in sorted(path for paths in by_digest.values() for path in paths):
            events.append((EventKind.NOTE_HIDDEN if self._visibility.hides(path) else EventKind.NOTE_DELETED, path, {}))
        self._journal.record_all(events)
        self._catalog.move(moves)
        self._catalog.remove(list(gone))

    def _apply_source_changes(self) -> None:
        """Forget the documents of sources that were removed, and read those again whose project has changed."""

        def is_orphan(path: str) -> bool:
            return is_in_source(path) and not find_source(path, self._options.sources)

        rows = self._catalog.rows(f"SELECT path, project FROM notes WHERE {IN_SOURCE}")
        if orphans := [path for path, _ in rows if is_orphan(path)]:
            self._catalog.remove(orphans)
        self._drop_work(is_orphan)
        self.skipped = {path: why for path, why in self.skipped.items() if not is_orphan(path)}
        for path, project in rows:
            source = find_source(path, self._options.sources)
            if source and source.folder not in self.source_faults and project not in (None, self._find_project(path)):
                self._forced.add(path)

    def _drop_work(self, is_gone: Callable[[str], bool]) -> None:
        """Take the paths for which `is_gone` is true out of the queue and out of the background."""
        self.pending = dict.fromkeys(filterfalse(is_gone, self.pending))
        for path in filter(is_gone, self.list_background_files()):
            self._slow_files.discard(path)

    def _read_stamps(self, start: str) -> dict[str, str]:
        """Return the indexed stamp of each file at or under a path."""
        if not start:
            return dict(self._catalog.rows(f"SELECT path, stamp FROM notes WHERE NOT {IN_SOURCE}"))
        sql = "SELECT path, stamp FROM notes WHERE path = ? OR (path > ? AND path < ?)"
        return dict(self._catalog.rows(sql, start, start + "/", start + "0"))  # "0" follows "/"

    def _read_indexed_state(self, path: str) -> tuple[str, str, bool]:
        """Return the indexed stamp and digest, and whether the file was visible."""
        sql = "SELECT stamp, digest, visible FROM notes WHERE path = ?"
        rows = [] if path in self._in_first_scan else self._catalog.rows(sql, path)
        return rows[0] if rows else ("", "", False)

    def _read_file(self, path: str, parsed: Parsed) -> Entry | None:
        """Return the file's new entry, or None if there is nothing to store now."""
        if not self._visibility or (not is_in_source(path) and self._visibility.hides(path)):
            return None
        indexed = None if path in self._forced else self._read_indexed_state(path)[:2]
        self.notes_read += 1
        if self._uses_background:
            status = _try_stat(os.path.join(self._vault, path))
            if status and is_slow(path, status.st_size, self._options.root):
                if not indexed or indexed[0] != make_file_stamp(status) or self._has_changed(path):
                    self._slow_files.add(path, make_file_stamp(status), status.st_size, self._options)
                return None
            self._slow_files.discard(path)

        def parse(data: bytes) -> Content | None:
            if (key := (path, compute_version(data), self._options)) in parsed:
                return parsed[key]
            return (parse_in_child if get_file_type(path).is_isolated else parse_content)(path, data, self._options)

        return read_entry(self._vault, path, parse, indexed)

    def _store(self, entries: list[Entry]) -> None:
        """Write the entries' events to the journal, and then the entries to the catalog."""
        if not entries:
            return
        paths = [entry.path for entry in entries]
        # The journal first: after a crash an event may stand twice, but none is missing.
        self._journal.record_all(filter(None, map(self._make_event, entries)))
        self._catalog.store(list(map(self._assign_project, entries)), keep_vectors=self._forced.isdisjoint(paths))
        self._in_first_scan.difference_update(paths)
        self._forced.difference_update(paths)

    def _assign_project(self, entry: Entry) -> Entry:
        """Return a source's entry with the project that its folder belongs to. A vault's entry stays as it is."""
        if not (entry.content and is_in_source(entry.path)):
            return entry
        return replace(entry, content=replace(entry.content, project=self._find_project(entry.path)))

    def _find_project(self, path: str) -> str:
        return self._project_at(posixpath.dirname(path))

    def _make_event(self, entry: Entry) -> Event | None:
        """Return the journal's event for a new entry, if any. Sources have none."""
        path, (_, old_digest, was_visible) = entry.path, self._read_indexed_state(entry.path)
        if is_in_source(path):
            return None
        if not entry.content:
            kind = EventKind.NOTE_UNREADABLE if entry.warning else EventKind.NOTE_HIDDEN
            return (kind, path, {}) if was_visible else None
        if was_visible:
            return (EventKind.NOTE_CHANGED, path, {"version": entry.digest}) if entry.digest != old_digest else None
        kind = EventKind.NOTE_FOUND if path in self._in_first_scan else EventKind.NOTE_CREATED
        return kind, path, {"version": entry.digest}


def _choose_starts(source: Source, named: Collection[str]) -> set[str]:
    """Return the paths of a source that must be scanned, given the paths that were reported. "" names everything."""
    whole = source.folder.as_posix()
    starts = {path for path in named if path.startswith(source.prefix)}
    # Of the files whose names start with a dot, only those that hold rules are reported.
    changes_rules = any(has_dot_part(path.removeprefix(source.prefix)) for path in starts)
    is_whole = "" in named or whole in named or source.prefix in named
    return {whole} if is_whole or changes_rules or len(starts) > _MAX_STARTS else starts


def _scan_source(source: Source, starts: Collection[str]) -> dict[str, ScanResult]:
    """Return what lies at each of these absolute paths. Raise NoteError if the folder or its rules cannot be read."""
    if not source.folder.is_dir():
        raise NoteError("The folder is missing. It is searched again as soon as it is back.")
    rules, result = SourceRules(source), {}
    for start in starts:
        found = scan_documents(
            source.folder, rules, (start + "/").removeprefix(source.prefix).rstrip("/"), in_vault=False
        )
        if "" in found.warnings:
            raise NoteError(f"The folder cannot be read: {found.warnings['']}.")
        notes = {source.prefix + path: status for path, status in found.notes.items()}
        result[start] = ScanResult(notes, {source.prefix + path: cause for path, cause in found.warnings.items()})
    return result


def _try_stat(file: str) -> os.stat_result | None:
    try:
        return os.stat(file)
    except OSError:
        return None


def _is_under(path: str, start: str) -> bool:
    """Return whether the path is `start` or lies below it. An empty `start` is the vault, without the sources."""
    if not start:
        return not is_in_source(path)
    return path == start or path.startswith(start + "/")
