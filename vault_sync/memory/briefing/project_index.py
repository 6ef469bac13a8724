"""An SQLite index of each project's notes, so that a change to one note costs the same however many there are.

It is disposable: the notes can be read again. It also lists what the snapshot has yet to take in, so that a service
that is killed in between loses nothing.
"""

import json
from dataclasses import astuple, dataclass
from enum import StrEnum
from pathlib import Path

from vault_sync.database import Database
from vault_sync.vault.layers import Layer

MIGRATIONS = (
    "SELECT 1",  # Nothing of format 1 is worth keeping.
    """
    DROP TABLE IF EXISTS pitfalls; DROP TABLE IF EXISTS concerns; DROP TABLE IF EXISTS overrides;
    DROP TABLE IF EXISTS stale; DROP TABLE IF EXISTS notes;
    CREATE TABLE notes (
        path TEXT PRIMARY KEY, version TEXT NOT NULL, layer TEXT NOT NULL, project TEXT NOT NULL,
        session TEXT NOT NULL, worked TEXT NOT NULL, threads TEXT NOT NULL, chore TEXT NOT NULL
    );
    CREATE INDEX sessions ON notes (project, worked, path) WHERE worked != '';
    CREATE INDEX with_threads ON notes (project) WHERE threads != '[]';
    CREATE INDEX with_chores ON notes (chore) WHERE chore != '';
    CREATE TABLE concerns (
        project TEXT NOT NULL, file TEXT NOT NULL, path TEXT NOT NULL REFERENCES notes ON DELETE CASCADE,
        key TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL, time TEXT NOT NULL, session TEXT NOT NULL,
        file_check TEXT NOT NULL
    );
    CREATE INDEX concerns_by_file ON concerns (project, file, kind, time, path);
    CREATE INDEX concerns_by_note ON concerns (path);
    CREATE TABLE stale (project TEXT NOT NULL, file TEXT NOT NULL, PRIMARY KEY (project, file))
    """,
    "INSERT OR IGNORE INTO stale SELECT DISTINCT project, '' FROM notes",  # An older snapshot's tasks have no keys.
)
_WHOLE_PROJECT = ""  # in `stale`, in the place of a file


class Chore(StrEnum):
    """Background work that a note still needs."""

    NONE = ""
    MIGRATE = "migrate"  # It has sections of an earlier release.
    SHOW = "show"  # It was hidden, and still keeps its records.


@dataclass(frozen=True)
class Concern:
    """A lesson or a commit's reason that Claude is told when it opens one file of a project."""

    file: str  # relative to the repository
    path: str  # of the note that says so
    key: str
    kind: str  # the value of a `ConcernKind`
    text: str
    time: str
    session: str
    file_check: str  # of the file as it was then, as `citations.cite` gives it; "" if that is not known


@dataclass(frozen=True)
class NoteRow:
    """What the index stores of one note."""

    path: str
    version: str
    layer: Layer
    project: str
    session: str = ""
    worked: str = ""  # when a substantial session was last active; "" for any other note
    threads: tuple[str, ...] = ()  # its `open_threads` property
    chore: Chore = Chore.NONE
    concerns: tuple[Concern, ...] = ()


class ProjectIndex(Database):
    """The database projects.sqlite: each project's notes, and which parts of the snapshot are out of date."""

    def __init__(self, file: Path) -> None:
        super().__init__(file, MIGRATIONS)

    def is_empty(self) -> bool:
        return not self.run("SELECT 1 FROM notes LIMIT 1")

    def list_paths(self) -> list[str]:
        return [path for (path,) in self.run("SELECT path FROM notes")]

    def find_note(self, path: str) -> NoteRow | None:
        """Return the version, layer, project and session that the index has for a path, or None."""
        rows = self.run("SELECT version, layer, project, session FROM notes WHERE path = ?", path)
        return next((NoteRow(path, version, Layer(layer), *rest) for version, layer, *rest in rows), None)

    def replace_note(self, path: str, note: NoteRow | None) -> None:
        """Replace a path's row with `note`, or delete it with None. Mark the affected projects and files as stale."""
        with self.transaction() as db:

            def mark_stale() -> None:
                db.execute("REPLACE INTO stale SELECT project, ? FROM notes WHERE path = ?", (_WHOLE_PROJECT, path))
                db.execute("REPLACE INTO stale SELECT project, file FROM concerns WHERE path = ?", (path,))

            mark_stale()
            db.execute("DELETE FROM notes WHERE path = ?", (path,))
            if not note:
                return
            about = (note.session, note.worked, json.dumps(note.threads), note.chore)
            db.execute(
                "INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (path, note.version, note.layer, note.project, *about),
            )
            concerns = [(note.project, *astuple(concern)) for concern in note.concerns]
            db.executemany("INSERT INTO concerns VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", concerns)
            mark_stale()

    def latest_sessions(self, project: str, limit: int) -> list[str]:
        """Return the paths of the project's substantial sessions, the latest first."""
        sql = "SELECT path FROM notes WHERE project = ? AND worked != '' ORDER BY worked DESC, path DESC LIMIT ?"
        return [path for (path,) in self.run(sql, project, limit)]

    def read_open_threads(self, project: str) -> dict[str, list[str]]:
        """Return the `open_threads` property of each of the project's notes that has one."""
        rows = self.run("SELECT path, threads FROM notes WHERE project = ? AND threads != '[]'", project)
        return {path: json.loads(threads) for path, threads in rows}

    def list_with_chore(self, chore: Chore) -> dict[str, str]:
        """Return the project of each note that needs this chore, by the note's path."""
        return dict(self.run("SELECT path, project FROM notes WHERE chore = ? AND chore != '' ORDER BY path", chore))

    def finish_chore(self, path: str) -> None:
        """Clear a note's chore, and mark its project as stale."""
        self.run("UPDATE notes SET chore = '' WHERE path = ?", path)
        self.run("REPLACE INTO stale SELECT project, ? FROM notes WHERE path = ?", _WHOLE_PROJECT, path)

    def list_concerns(self, project: str, file: str, kind: str, limit: int) -> list[Concern]:
        """Return the latest concerns of one kind for a project's file."""
        rows = self.run(
            "SELECT file, path, key, kind, text, time, session, file_check FROM concerns "
            "WHERE project = ? AND file = ? AND kind = ? ORDER BY time DESC, path DESC LIMIT ?",
            *(project, file, kind, limit),
        )
        return [Concern(*row) for row in rows]

    def list_stale_projects(self) -> list[str]:
        """Return the projects whose part of the snapshot must be written again."""
        return [project for (project,) in self.run("SELECT DISTINCT project FROM stale")]

    def list_stale_files(self, project: str) -> list[str]:
        """Return the project's source files whose part of the snapshot must be written again."""
        rows = self.run("SELECT file FROM stale WHERE project = ? AND file != ?", project, _WHOLE_PROJECT)
        return [file for (file,) in rows]

    def mark_fresh(self, project: str) -> None:
        """Note that the project's part of the snapshot is up to date."""
        self.run("DELETE FROM stale WHERE project = ?", project)

    def mark_projects_stale(self) -> None:
        """Mark every project's briefing as out of date."""
        self.run("REPLACE INTO stale SELECT DISTINCT project, ? FROM notes", _WHOLE_PROJECT)

    def mark_all_stale(self) -> None:
        """Mark every project's briefing, and every source file's concerns, as out of date."""
        self.mark_projects_stale()
        self.run("REPLACE INTO stale SELECT DISTINCT project, file FROM concerns")
