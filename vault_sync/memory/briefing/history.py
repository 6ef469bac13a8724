"""An index of each project's notes, so that a change to one note costs the same however many there are.

It is disposable: the notes can be read again. It also lists what the snapshot has yet to take in, so that a service
that is killed in between loses nothing.
"""

from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass
from pathlib import Path

from vault_sync.database import Database
from vault_sync.memory.briefing.items import Item
from vault_sync.memory.projects.page import Section
from vault_sync.vault.layers import Layer

MIGRATIONS = (
    """
    CREATE TABLE notes (
        path TEXT PRIMARY KEY, version TEXT NOT NULL, layer TEXT NOT NULL, project TEXT NOT NULL,
        worked TEXT NOT NULL, has_rule INTEGER NOT NULL
    );
    CREATE INDEX sessions ON notes (project, worked, path) WHERE worked != '';
    CREATE INDEX sessions_with_rules ON notes (project, worked, path) WHERE has_rule;
    CREATE TABLE pitfalls (
        path TEXT PRIMARY KEY REFERENCES notes ON DELETE CASCADE, project TEXT NOT NULL,
        key TEXT NOT NULL, text TEXT NOT NULL, reason TEXT NOT NULL, date TEXT NOT NULL, score REAL NOT NULL
    );
    CREATE INDEX best_pitfalls ON pitfalls (project, score, date, path);
    CREATE TABLE concerns (
        project TEXT NOT NULL, file TEXT NOT NULL, path TEXT NOT NULL REFERENCES notes ON DELETE CASCADE,
        key TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL, time TEXT NOT NULL, session TEXT NOT NULL,
        file_check TEXT NOT NULL
    );
    CREATE INDEX concerns_by_file ON concerns (project, file, kind, time, path);
    CREATE INDEX concerns_by_note ON concerns (path);
    CREATE INDEX concerns_by_key ON concerns (key);
    CREATE TABLE overrides (project TEXT NOT NULL, key TEXT NOT NULL, text TEXT NOT NULL, PRIMARY KEY (project, key));
    CREATE TABLE stale (project TEXT NOT NULL, file TEXT NOT NULL, PRIMARY KEY (project, file))
    """,
)
_WHOLE_PROJECT = ""  # in `stale`, in the place of a file


@dataclass(frozen=True)
class Concern:
    """Something that Claude should know when it opens one file of a project."""

    file: str  # relative to the repository
    path: str  # of the note that says so
    key: str
    kind: str  # the value of a `ConcernKind`
    text: str
    time: str
    session: str
    file_check: str  # of the file as it was then, as `citations.cite` gives it; "" if that is not known


@dataclass(frozen=True)
class KeptNote:
    """What is kept of one note."""

    path: str
    version: str
    layer: Layer
    project: str
    worked: str = ""  # when a substantial session was last active; "" for any other note
    has_rule: bool = False  # whether the session has a decision that does not age
    pitfall: Item | None = None
    concerns: tuple[Concern, ...] = ()


class ProjectHistory(Database):
    def __init__(self, file: Path) -> None:
        super().__init__(file, MIGRATIONS)

    def is_empty(self) -> bool:
        return not self.run("SELECT 1 FROM notes LIMIT 1")

    def paths(self) -> list[str]:
        return [path for (path,) in self.run("SELECT path FROM notes")]

    def find(self, path: str) -> tuple[str, Layer] | None:
        """Returns the version and the layer that the note had when it was put in."""
        rows = self.run("SELECT version, layer FROM notes WHERE path = ?", path)
        return next(((version, Layer(layer)) for version, layer in rows), None)

    def replace(self, path: str, note: KeptNote | None) -> None:
        """Takes out what was known of the path, puts the note in, and marks what either of them bears on as stale."""
        with self.transaction() as db:

            def mark_stale() -> None:
                db.execute("REPLACE INTO stale SELECT project, ? FROM notes WHERE path = ?", (_WHOLE_PROJECT, path))
                db.execute("REPLACE INTO stale SELECT project, file FROM concerns WHERE path = ?", (path,))

            mark_stale()
            db.execute("DELETE FROM notes WHERE path = ?", (path,))
            if not note:
                return
            row = (path, note.version, note.layer, note.project, note.worked, note.has_rule)
            db.execute("INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?)", row)
            if item := note.pitfall:
                pitfall = (path, note.project, item.key, item.text, item.reason, item.date, item.score)
                db.execute("INSERT INTO pitfalls VALUES (?, ?, ?, ?, ?, ?, ?)", pitfall)
            concerns = [(note.project, *astuple(concern)) for concern in note.concerns]
            db.executemany("INSERT INTO concerns VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", concerns)
            mark_stale()

    def sessions(self, project: str, latest: int, with_rules: int) -> list[tuple[str, str]]:
        """Returns the path and version of the latest substantial sessions, then of older ones that have a rule."""
        select, order = "SELECT path, version FROM notes WHERE project = ?", "ORDER BY worked DESC, path DESC LIMIT ?"
        recent = self.run(f"{select} AND worked != '' {order}", project, latest)
        return list(dict.fromkeys([*recent, *self.run(f"{select} AND has_rule {order}", project, with_rules)]))

    def pitfalls(self, project: str, limit: int) -> list[Item]:
        """Returns the project's best pitfalls. Two machines may have filed one of them twice; it comes once."""
        rows = self.run(
            "SELECT key, text, path, reason, date, score FROM pitfalls WHERE project = ? "
            "ORDER BY score DESC, date DESC, path DESC LIMIT ?",
            project,
            limit,
        )
        items: dict[str, Item] = {}
        for key, text, path, reason, date, score in rows:
            items.setdefault(key, Item(Section.PITFALLS, key, text, path, reason, date, score=score))
        return list(items.values())

    def concerns(self, project: str, file: str, kind: str, limit: int) -> list[Concern]:
        """Returns the latest concerns of one kind, in the person's wording, and without those that are withdrawn."""
        rows = self.run(
            "SELECT file, path, key, kind, coalesce(overrides.text, concerns.text) AS told, time, session, file_check "
            "FROM concerns LEFT JOIN overrides USING (project, key) "
            "WHERE project = ? AND file = ? AND kind = ? AND told != '' ORDER BY time DESC, path DESC LIMIT ?",
            *(project, file, kind, limit),
        )
        return [Concern(*row) for row in rows]

    def override(self, project: str, texts: Mapping[str, str], restored: Iterable[str]) -> None:
        """Gives these keys other texts, where "" withdraws one, and gives the restored ones their own again."""
        with self.transaction() as db:
            for key, text in {**dict.fromkeys(restored), **texts}.items():
                old = db.execute("SELECT text FROM overrides WHERE project = ? AND key = ?", (project, key)).fetchone()
                if (old[0] if old else None) != text:
                    db.execute("DELETE FROM overrides WHERE project = ? AND key = ?", (project, key))
                    if text is not None:
                        db.execute("INSERT INTO overrides VALUES (?, ?, ?)", (project, key, text))
                    db.execute("REPLACE INTO stale SELECT project, file FROM concerns WHERE key = ?", (key,))

    def stale_projects(self) -> list[str]:
        return [project for (project,) in self.run("SELECT DISTINCT project FROM stale")]

    def stale_files(self, project: str) -> list[str]:
        rows = self.run("SELECT file FROM stale WHERE project = ? AND file != ?", project, _WHOLE_PROJECT)
        return [file for (file,) in rows]

    def mark_fresh(self, project: str) -> None:
        self.run("DELETE FROM stale WHERE project = ?", project)

    def mark_all_stale(self) -> None:
        self.run("REPLACE INTO stale SELECT DISTINCT project, ? FROM notes", _WHOLE_PROJECT)
        self.run("REPLACE INTO stale SELECT DISTINCT project, file FROM concerns")
