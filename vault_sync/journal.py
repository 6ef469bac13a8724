"""L0: this machine's append-only journal. It holds ids and paths, never a note's text."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from vault_sync import database

MIGRATIONS = (
    """
    CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, kind TEXT NOT NULL, path TEXT, detail TEXT NOT NULL
    );
    CREATE TRIGGER no_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'L0 is append-only'); END;
    CREATE TRIGGER no_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'L0 is append-only'); END
    """,
)
Entry = tuple[str, str | None, Mapping[str, object]]


@dataclass(frozen=True)
class Event:
    id: int
    time: str
    kind: str
    path: str | None
    detail: dict[str, object]


class Journal:
    def __init__(self, file: Path) -> None:
        self._lock = threading.Lock()
        try:
            self._db = database.connect(file, MIGRATIONS)
        except sqlite3.DatabaseError as error:
            if not database.is_damage(error):
                raise
            # Nothing else holds this history, so even a damaged copy is kept.
            aside = file.with_name(f"events-damaged-{time.time_ns()}.sqlite")
            for old, new in zip(database.companions(file), database.companions(aside), strict=True):
                if old.exists():
                    old.rename(new)
            self._db = database.connect(file, MIGRATIONS)
            self.record("journal.damaged", kept_as=aside.name)

    def record(self, kind: str, path: str | None = None, **detail: object) -> None:
        self.record_all([(kind, path, detail)])

    def record_all(self, entries: Iterable[Entry]) -> None:
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        rows = [(now, kind, path, json.dumps(detail)) for kind, path, detail in entries]
        with self._lock, self._db:
            self._db.executemany("INSERT INTO events (time, kind, path, detail) VALUES (?, ?, ?, ?)", rows)

    def close(self) -> None:
        with self._lock:
            self._db.close()


def read_events(file: Path, *, after: int = 0, last: int = -1, kind: str = "") -> list[Event]:
    """Events in order, straight from the file, so that the log can be read while the service is down."""
    if not file.exists():
        return []
    with closing(database.connect(file, MIGRATIONS)) as db:
        rows = db.execute(
            "SELECT id, time, kind, path, detail FROM events WHERE id > ? AND instr(kind, ?) = 1 "
            "ORDER BY id DESC LIMIT ?",
            (after, kind, last),
        ).fetchall()
    return [Event(id_, at, kind, path, json.loads(detail)) for id_, at, kind, path, detail in reversed(rows)]
