"""The index file: notes, chunks, labels and links in SQLite, and the postings in step. It can always be rebuilt."""

import json
import secrets
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import Any

from vault_sync import database
from vault_sync.index.entries import Entry
from vault_sync.index.postings import ChunkRow, Mask, Postings, read_postings, write_postings
from vault_sync.index.queries import IN_LIST, NoteQueries
from vault_sync.vault.links import get_link_name

# The version of how notes become chunks and terms. When it changes, every note is read again; unchanged chunks keep
# their vectors.
RECIPE = 10
MIGRATIONS = (
    """
    CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE notes (
        id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL, digest TEXT NOT NULL,
        modified REAL NOT NULL, warning TEXT NOT NULL, visible INTEGER NOT NULL,
        name TEXT, title TEXT, layer TEXT, project TEXT, archived INTEGER, date TEXT
    );
    CREATE INDEX notes_by_name ON notes (name);
    CREATE INDEX archived_notes ON notes (id) WHERE archived;
    CREATE TABLE chunks (
        id INTEGER PRIMARY KEY AUTOINCREMENT, note INTEGER NOT NULL REFERENCES notes ON DELETE CASCADE,
        line INTEGER NOT NULL, is_properties INTEGER NOT NULL, length INTEGER NOT NULL, vector INTEGER NOT NULL,
        headings TEXT NOT NULL, text TEXT NOT NULL, terms BLOB NOT NULL
    );
    CREATE INDEX chunks_by_note ON chunks (note);
    CREATE INDEX chunks_by_vector ON chunks (vector);
    CREATE TABLE labels (
        note INTEGER NOT NULL REFERENCES notes ON DELETE CASCADE, kind TEXT NOT NULL, value TEXT NOT NULL
    );
    CREATE INDEX labels_by_note ON labels (note);
    CREATE INDEX labels_by_value ON labels (kind, value);
    CREATE TABLE links (
        note INTEGER NOT NULL REFERENCES notes ON DELETE CASCADE, name TEXT NOT NULL, target TEXT NOT NULL
    );
    CREATE INDEX links_by_note ON links (note);
    CREATE INDEX links_by_name ON links (name)
    """,
    # Filters, and the status that is polled during a first index, must not read every note's row.
    """
    CREATE INDEX notes_by_project ON notes (project);
    CREATE INDEX notes_by_layer ON notes (layer);
    CREATE INDEX notes_by_date ON notes (date);
    CREATE INDEX visible_notes ON notes (visible) WHERE visible;
    CREATE INDEX notes_with_warnings ON notes (path, warning) WHERE warning != ''
    """,
)
_CACHED_MASKS = 32
_CHUNKS_PER_LOAD = 10_000
_MIN_REMOVED_TO_COMPACT = 10_000


class IndexChangedError(Exception):
    """A note was stored or removed since the caller took the postings."""


class ChangedPaths:
    """Collects the paths that the catalog stores, moves or removes, for code that derives something from the notes."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._paths: set[str] | None = None

    def add(self, paths: Iterable[str] | None) -> None:
        """Record changed paths. None means that any note may have changed."""
        with self._lock:
            if paths is None or self._paths is None:
                self._paths = None
            else:
                self._paths.update(paths)

    def take(self) -> set[str] | None:
        """Return the paths and forget them. Return None if any note may have changed, as at the first call."""
        with self._lock:
            paths, self._paths = self._paths, set()
        return paths


class Catalog(NoteQueries):
    """The index file. One thread writes, and any may read. Hold `lock` to see `postings` and the tables agree."""

    def __init__(self, file: Path) -> None:
        self.lock = threading.RLock()
        self._file, self._postings_file = file, file.with_name("postings.npz")
        self._masks: dict[str, Mask] = {}
        self._cache = {}
        self._followers: list[ChangedPaths] = []
        self._db = database.connect_disposable(file, MIGRATIONS)
        try:
            marks = self.rows("SELECT value FROM meta WHERE key = 'postings'")
            saved = read_postings(self._postings_file, marks[0][0]) if marks else None
            self.postings, self._is_saved = saved or self._build_postings(), saved is not None
        except sqlite3.DatabaseError as error:
            if not database.is_damage(error):
                raise
            self.reset()

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        """Run SQL and return its rows. A list among the parameters is for an `IN_LIST` in the SQL."""
        values = [json.dumps(value) if isinstance(value, list) else value for value in parameters]
        with self.lock:
            return self._db.execute(sql, values).fetchall()

    @contextmanager
    def unchanged_since(self, postings: Postings) -> Iterator[None]:
        """Hold the lock, to read rows that agree with `postings`. Raise IndexChangedError if those are out of date."""
        with self.lock:
            if postings is not self.postings:
                raise IndexChangedError
            yield

    def select_slots(self, condition: str, *parameters: object) -> Mask:
        """Return for each slot whether its note meets a condition in SQL. The result is cached until a note changes."""
        key = repr((condition, parameters))
        with self.lock:
            mask = self._masks.pop(key, None)
            if mask is None:
                ((ids,),) = self.rows(f"SELECT json_group_array(id) FROM notes WHERE {condition}", *parameters)
                mask = self.postings.select_notes(json.loads(ids))
            self._masks[key] = mask
            if len(self._masks) > _CACHED_MASKS:
                del self._masks[next(iter(self._masks))]
            return mask

    def follow_changes(self) -> ChangedPaths:
        """Return a collector of the paths that change from now on."""
        self._followers.append(ChangedPaths())
        return self._followers[-1]

    def reset(self) -> None:
        """Replace the index file with an empty one."""
        with self.lock:
            self._notify_followers(None)
            self._db.close()
            database.delete_database(self._file)
            self._db = database.connect(self._file, MIGRATIONS)
            self.postings, self._is_saved = Postings(), False
            self._clear_caches()

    def expire_if_settings_changed(self, settings: str) -> None:
        """Have every note read again if the index was made with other settings, or by another recipe."""
        recipe = f"{RECIPE}:{settings}"
        with self.lock, self._db:
            if self.rows("SELECT value FROM meta WHERE key = 'recipe'") != [(recipe,)]:
                self._db.execute("UPDATE notes SET stamp = ''")
                self._db.execute("REPLACE INTO meta VALUES ('recipe', ?)", (recipe,))
                self._clear_caches()

    def move(self, moves: Sequence[tuple[str, str]]) -> None:
        """Give notes new paths, from (old, new) pairs. Each is then read again, as its title may follow its path."""
        with self.lock, self._db:
            self._notify_followers([path for move in moves for path in move])
            rows = [(new, get_link_name(new), old) for old, new in moves]
            self._db.executemany("UPDATE notes SET path = ?, name = ?, stamp = '' WHERE path = ?", rows)
            self._clear_caches()

    def remove(self, paths: list[str]) -> None:
        """Remove these files from the index."""
        with self.lock:
            with self._db:
                ids = self._delete_notes(paths)
            self._update_postings(ids, [])

    def store(self, entries: Sequence[Entry], keep_vectors: bool) -> None:
        """Add or replace files. With `keep_vectors`, an unchanged chunk keeps its vector even under a new title."""
        paths = [entry.path for entry in entries]
        with self.lock:
            old_chunks = self.rows(
                f"SELECT path, headings, text, vector FROM notes JOIN chunks ON note = notes.id WHERE path {IN_LIST}",
                paths if keep_vectors else [],
            )
            old_keys = {(path, headings, text): key for path, headings, text, key in old_chunks}
            with self._db:
                ids = self._delete_notes(paths)
                added = self._insert_notes(entries, old_keys)
            self._update_postings(ids, added)

    def save_postings(self) -> None:
        """Write the postings to their file, which makes the next start quicker. A failure is ignored."""
        with self.lock, suppress(OSError, sqlite3.Error):
            if not self._is_saved:
                write_postings(self._postings_file, self.postings, mark := secrets.token_hex(8))
                with self._db:
                    self._db.execute("REPLACE INTO meta VALUES ('postings', ?)", (mark,))

    def close(self) -> None:
        with self.lock:
            self._db.close()

    def _notify_followers(self, paths: Sequence[str] | None) -> None:
        """Tell each collector of changed paths. Hold `lock`, so that none can read the index before the change."""
        for follower in self._followers:
            follower.add(paths)

    def _update_postings(self, removed_notes: list[int], added: list[ChunkRow]) -> None:
        """Take notes out of the postings and add chunks. Compact the postings if many slots are unused."""
        postings = self.postings.without_notes(removed_notes).with_chunks(added)
        removed = len(postings.alive) - postings.chunk_count
        self.postings = postings.compact() if removed > postings.chunk_count / 4 + _MIN_REMOVED_TO_COMPACT else postings
        self._clear_caches()

    def _clear_caches(self) -> None:
        self._masks.clear()
        self._cache = {}

    def _build_postings(self) -> Postings:
        """Build the postings anew from the `chunks` table."""
        postings = Postings()
        cursor = self._db.execute("SELECT id, note, length, vector, terms FROM chunks ORDER BY id")
        while rows := cursor.fetchmany(_CHUNKS_PER_LOAD):
            postings = postings.with_chunks(rows)
        return postings

    def _delete_notes(self, paths: list[str]) -> list[int]:
        """Delete notes and return their ids. Every change starts here, so this also invalidates the saved postings."""
        self._is_saved = False
        self._notify_followers(paths)
        self.rows("DELETE FROM meta WHERE key = 'postings'")
        with suppress(OSError):
            self._postings_file.unlink()  # It has the words of notes that may now be gone.
        ids = [note_id for (note_id,) in self.rows(f"SELECT id FROM notes WHERE path {IN_LIST}", paths)]
        self.rows(f"DELETE FROM notes WHERE id {IN_LIST}", ids)
        return ids

    def _insert_notes(self, entries: Sequence[Entry], old_keys: dict[tuple[str, str, str], int]) -> list[ChunkRow]:
        """Insert the entries with their labels, links and chunks. Return the chunks as the postings need them."""
        labels, links, chunks = [], [], []
        for entry in entries:
            note_id = self._db.execute(f"INSERT INTO notes VALUES (NULL{', ?' * 12})", _make_note_row(entry)).lastrowid
            if note_id and (content := entry.content):
                labels += [(note_id, *label) for label in content.labels]
                links += [(note_id, get_link_name(target), target) for target in content.targets]
                for chunk in content.chunks:
                    old_key = old_keys.get((entry.path, chunk.headings, chunk.text))
                    chunks.append((note_id, chunk._replace(vector_key=old_key) if old_key else chunk))
        self._db.executemany("INSERT INTO labels VALUES (?, ?, ?)", labels)
        self._db.executemany("INSERT INTO links VALUES (?, ?, ?)", links)
        self._db.executemany(f"INSERT INTO chunks VALUES (NULL{', ?' * 8})", [(note, *chunk) for note, chunk in chunks])
        first_id = self.rows("SELECT last_insert_rowid()")[0][0] - len(chunks) + 1  # The ids are consecutive.
        return [
            (chunk_id, note_id, chunk.length, chunk.vector_key, chunk.terms)
            for chunk_id, (note_id, chunk) in enumerate(chunks, first_id)
        ]


def _make_note_row(entry: Entry) -> tuple[object, ...]:
    """Return an entry's row of the `notes` table, without its id. A note that states no date gets its file's."""
    of_file = (entry.path, entry.stamp, entry.digest, entry.modified, entry.warning, bool(entry.content))
    if not (content := entry.content):
        return *of_file, *[None] * 6
    day = content.date or date.fromtimestamp(min(max(entry.modified, 86_400), 2**33)).isoformat()
    return *of_file, get_link_name(entry.path), content.title, content.layer, content.project, content.archived, day
