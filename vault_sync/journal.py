"""L0: this machine's append-only journal of recent events. It holds ids and paths, never a note's text."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from vault_sync import database

MIGRATIONS = (
    """
    CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, kind TEXT NOT NULL, path TEXT, detail TEXT NOT NULL
    );
    CREATE TRIGGER no_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'L0 is append-only'); END;
    CREATE TRIGGER no_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'L0 is append-only'); END
    """,
    # Each new event pushes out the one 200,000 before it. Mistakes stay for the statistics, and moves for undo.
    """
    DROP TRIGGER no_delete;
    CREATE TRIGGER no_delete BEFORE DELETE ON events WHEN OLD.id > (SELECT max(id) FROM events) - 200000
        BEGIN SELECT RAISE(ABORT, 'L0 is append-only'); END;
    CREATE TRIGGER drop_oldest AFTER INSERT ON events
        BEGIN DELETE FROM events WHERE id = NEW.id - 200000 AND kind NOT LIKE 'mistake.%' AND kind != 'note.moved'; END
    """,
    # The one change that an event may undergo is to lose its path, since that can have a forgotten session's title.
    """
    DROP TRIGGER no_update;
    CREATE TRIGGER no_update BEFORE UPDATE ON events WHEN OLD.path IS NULL OR NEW.path IS NOT NULL
        OR (NEW.id, NEW.time, NEW.kind) != (OLD.id, OLD.time, OLD.kind)
        BEGIN SELECT RAISE(ABORT, 'L0 is append-only'); END
    """,
)


class EventKind(StrEnum):
    """What the journal records. The values are public: docs/reference.md is made from them and their comments."""

    NOTE_FOUND = "note.found"  # an empty index meets an existing note
    NOTE_CREATED = "note.created"  # a note's file is created, by anyone
    NOTE_CHANGED = "note.changed"  # a note's file is changed, by anyone
    NOTE_DELETED = "note.deleted"  # a note's file is deleted, by anyone
    NOTE_MOVED = "note.moved"  # the same bytes appear under another path; `from` is the old one
    NOTE_HIDDEN = "note.hidden"  # an indexed note becomes hidden
    NOTE_UNREADABLE = "note.unreadable"  # an indexed note becomes unreadable
    NOTE_WRITTEN = "note.written"  # `write_note`, `edit_note` or `move_note` wrote a note, in any known `session`
    NOTE_UNDONE = "note.undone"  # `undo` changed a note
    NOTE_RESTORED = "note.restored"  # `history --restore` changed a note
    NOTE_CURATED = "note.curated"  # `curate` changed a note
    FACT_RECORDED = "fact.recorded"  # `record_fact` changed a note
    RECORD_ADDED = "record.added"  # a record was added, with its `id` and `by` whom; `path` is its page
    RECORD_ENDED = "record.ended"  # a record was replaced or ended; the details are as for `record.added`
    RECALL = "recall"  # passages were returned, `by` `retrieve` or on a `prompt`, with their `tokens` and their notes'
    SESSION_STARTED = "session.started"  # the hook at a session's start fired
    SESSION_PROMPT = "session.prompt"  # the hook for a prompt fired
    SESSION_TOLD = "session.told"  # a hook added `tokens`; `what` is `briefing`, `recall`, `file`, `cure` or `stopped`
    SESSION_COMPACTING = "session.compacting"  # the hook before a compaction fired
    SESSION_ENDED = "session.ended"  # the hook at a session's end fired
    SESSION_SAVED = "session.saved"  # a session's note was written
    SESSION_SUMMARIZED = "session.summarized"  # the summary model caught up a session
    SESSION_SUMMARY_FAILED = "session.summary_failed"  # the summary model failed on a session
    SESSION_CRYSTALLIZED = "session.crystallized"  # `crystallize_session` wrote a session's note
    SESSION_FORGOTTEN = "session.forgotten"  # a session's note was removed
    MISTAKE_FOUND = "mistake.found"  # a mistake was found in a session
    MISTAKE_RECORDED = "mistake.recorded"  # `record_mistake` filed a mistake
    MISTAKE_FIX_OFFERED = "mistake.fix_offered"  # a hook offered the fix for a known error
    MISTAKE_FIX_WORKED = "mistake.fix_worked"  # an offered fix was used, and the next try succeeded
    MISTAKE_FIX_FAILED = "mistake.fix_failed"  # an offered fix was used, and the error came again
    MISTAKE_CALL_STOPPED = "mistake.call_stopped"  # a hard rule stopped a call
    BACKUP_COMMITTED = "backup.committed"  # a commit was made
    BACKUP_MERGED = "backup.merged"  # the remote's commits were merged
    BACKUP_PUSHED = "backup.pushed"  # commits were pushed
    BACKUP_FAILED = "backup.failed"  # a commit or a sync failed
    BACKUP_LOCK_REMOVED = "backup.lock_removed"  # a stale lock file of git was removed
    SERVICE_STARTED = "service.started"  # the service started
    SERVICE_STOPPED = "service.stopped"  # the service stopped
    WRITER_USED = "writer.used"  # a call of `claude -p`, with its `input_tokens`, `output_tokens` and `dollars`
    MODEL_CHANGED = "model.changed"  # the setting `model` changed
    MODEL_UNLOADED = "model.unloaded"  # a model was unloaded
    INDEX_REBUILT = "index.rebuilt"  # a damaged index file was replaced
    JOURNAL_DAMAGED = "journal.damaged"  # a damaged journal file was replaced


Entry = tuple[EventKind, str | None, Mapping[str, object]]


@dataclass(frozen=True)
class Event:
    id: int
    time: str
    kind: str  # an `EventKind`, or a kind that another release wrote
    path: str | None
    detail: dict[str, object]


class Journal:
    def __init__(self, file: Path) -> None:
        self._file, self._lock = file, threading.Lock()
        self._erased: set[str] = set()  # paths that late events must not bring back
        try:
            self._db = database.connect(file, MIGRATIONS)
        except sqlite3.DatabaseError as error:
            if not database.is_damage(error):
                raise
            # Nothing else holds this history, so even a damaged copy is kept.
            aside = file.with_name(f"events-damaged-{time.time_ns()}.sqlite")
            for old, new in zip(database.list_database_files(file), database.list_database_files(aside), strict=True):
                if old.exists():
                    old.rename(new)
            self._db = database.connect(file, MIGRATIONS)
            self.record(EventKind.JOURNAL_DAMAGED, kept_as=aside.name)

    def record(self, kind: EventKind, path: str | None = None, **detail: object) -> None:
        """Append one event to the journal."""
        self.record_all([(kind, path, detail)])

    def record_all(self, entries: Iterable[Entry]) -> None:
        """Append several events in one transaction."""
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        entries, rows = list(entries), []
        with self._lock, self._db:
            self._erased.difference_update(path for kind, path, _ in entries if kind == EventKind.NOTE_CREATED)
            for kind, path, detail in entries:
                if path in self._erased or detail.get("from") in self._erased:
                    path, detail = None, {key: value for key, value in detail.items() if key != "from"}
                rows.append((now, kind, path, json.dumps(detail)))
            self._db.executemany("INSERT INTO events (time, kind, path, detail) VALUES (?, ?, ?, ?)", rows)

    def list_paths(self) -> list[str]:
        with self._lock:
            return [path for (path,) in self._db.execute("SELECT DISTINCT path FROM events WHERE path IS NOT NULL")]

    def add_former_paths(self, paths: Iterable[str]) -> list[str]:
        """Return the paths, and then those from which the same notes were moved."""
        found = dict.fromkeys(paths)
        for event in reversed(self.events(EventKind.NOTE_MOVED)) if found else ():
            if event.path in found:
                found[str(event.detail["from"])] = None
        return list(found)

    def erase_paths(self, paths: Iterable[str]) -> list[str]:
        """Take these notes' present and former paths out of all events, and return them."""
        if erased := self.add_former_paths(paths):
            update = "UPDATE events SET path = NULL, detail = json_remove(detail, '$.from')"
            is_erased = "IN (SELECT value FROM json_each(?1))"
            where = f"WHERE path {is_erased} OR json_extract(detail, '$.from') {is_erased}"
            with self._lock:
                self._erased.update(erased)
                with self._db:
                    self._db.execute(f"{update} {where}", [json.dumps(erased)])
                self._db.execute("VACUUM")  # Unused parts of the file may have copies.
                self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return erased

    def events(self, kind: str) -> list[Event]:
        """Return the events whose kind starts with `kind`, the oldest first."""
        return read_events(self._file, kind=kind)

    def close(self) -> None:
        with self._lock:
            self._db.close()


def read_events(file: Path, *, after: int = 0, last: int = -1, kind: str = "") -> list[Event]:
    """Return the `last` events after an id, the oldest first. It reads the file itself, so it needs no service."""
    if not file.exists():
        return []
    with closing(database.connect(file, MIGRATIONS)) as db:
        rows = db.execute(
            "SELECT id, time, kind, path, detail FROM events WHERE id > ? AND instr(kind, ?) = 1 "
            "ORDER BY id DESC LIMIT ?",
            (after, kind, last),
        ).fetchall()
    return [Event(id_, at, kind, path, json.loads(detail)) for id_, at, kind, path, detail in reversed(rows)]


class Totals(NamedTuple):
    events: int = 0
    tokens: int = 0


def count_by_week(journal_file: Path, kind: EventKind, since: str) -> dict[str, Totals]:
    """Return the totals of one kind of event from the day `since` on, by each week's Monday in UTC."""
    sql = (
        "SELECT date(time, '-6 days', 'weekday 1'), count(*), total(json_extract(detail, '$.tokens')) FROM events "
        "WHERE kind = ? AND time >= ? GROUP BY 1"
    )
    with closing(database.connect(journal_file, MIGRATIONS)) as db:
        return {monday: Totals(count, int(tokens)) for monday, count, tokens in db.execute(sql, (kind, since))}
