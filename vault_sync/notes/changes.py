"""What we changed in the vault, with the bytes before and after. Commits are made from it, and undo reads it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby

from vault_sync import database
from vault_sync.locations import VaultPaths
from vault_sync.notes import swap
from vault_sync.notes.swap import Content
from vault_sync.operations import BY_COMMAND
from vault_sync.vault.stored_values import format_now

MIGRATIONS = (
    """
    CREATE TABLE changes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, author TEXT NOT NULL, message TEXT NOT NULL,
        to_commit INTEGER NOT NULL, undone INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE files (
        change INTEGER NOT NULL REFERENCES changes ON DELETE CASCADE, path TEXT NOT NULL, before BLOB, after BLOB
    );
    CREATE INDEX files_by_change ON files (change)
    """,
)
UNDO_PREFIX = "Undo: "  # of the message of a change that takes another back
KEPT = 200
KEPT_BYTES = 100_000_000


class Author(StrEnum):
    """Who made a change, other than an agent. The change log has this value, or an agent's name such as Claude."""

    SERVICE = "vault-sync"
    PERSON = "person"
    COMMAND = BY_COMMAND  # the user, by a command or the library; unlike their clicks, `undo` takes these back
    SUMMARY_MODEL = "summary-model"


@dataclass(frozen=True)
class FileChange:
    path: str
    before: Content
    after: Content


@dataclass(frozen=True)
class Change:
    id: int
    time: str
    author: str
    message: str
    files: tuple[FileChange, ...]


class ChangeLog(database.Database):
    """The SQLite log of our changes to the vault."""

    def __init__(self, vault_paths: VaultPaths) -> None:
        super().__init__(vault_paths.changes, MIGRATIONS)
        self.vault = vault_paths.vault

    def add_change(self, author: str, message: str, to_commit: bool) -> int:
        """Begin a change, and return its id."""
        sql = "INSERT INTO changes (time, author, message, to_commit) VALUES (?, ?, ?, ?) RETURNING id"
        return int(self.run(sql, format_now(), author, message, to_commit)[0][0])

    def add_file(self, change: int, path: str, before: Content, after: Content) -> int:
        """Log what a change does to one file, and return the row's id."""
        return int(self.run("INSERT INTO files VALUES (?, ?, ?, ?) RETURNING rowid", change, path, before, after)[0][0])

    def remove_file(self, row: int) -> None:
        """Take back the log entry that `add_file` made for a file. The file itself is not touched."""
        self.run("DELETE FROM files WHERE rowid = ?", row)

    def to_commit(self) -> list[Change]:
        """Return the changes that are not yet committed to git, the oldest first."""
        with swap.WRITING:  # so that none is seen half made
            return self._select_changes("to_commit")

    def list_uncommitted_paths(self) -> set[str]:
        return {path for (path,) in self.run("SELECT path FROM files JOIN changes ON id = change WHERE to_commit")}

    def mark_committed(self, change: Change) -> None:
        self.run("UPDATE changes SET to_commit = 0 WHERE id = ?", change.id)

    def list_last_by_agents(self, count: int = 1) -> list[Change]:
        """Return the latest changes by an agent or a command that are not undone."""
        others = (Author.SERVICE, Author.PERSON, Author.SUMMARY_MODEL)
        has_files = "id IN (SELECT change FROM files)"
        newest = f"SELECT id FROM changes WHERE author NOT IN (?, ?, ?) AND NOT undone AND {has_files}"
        return self._select_changes(f"id IN ({newest} ORDER BY id DESC LIMIT ?)", *others, count)

    def list_undoable_ids(self) -> list[int]:
        """Return the ids of the changes, not by the service, that are neither undone nor an undo, the latest first."""
        sql = "SELECT id FROM changes WHERE author != ? AND NOT undone AND id IN (SELECT change FROM files)"
        rows = self.run(f"{sql} AND instr(message, ?) != 1 ORDER BY id DESC", Author.SERVICE, UNDO_PREFIX)
        return [id_ for (id_,) in rows]

    def list_written(self, id_: int) -> tuple[str, list[str]]:
        """Return a change's time, and the paths at which it left a file. The files' bytes are not read."""
        sql = (
            "SELECT time, path, typeof(after) FROM changes JOIN files ON id = change WHERE id = ? ORDER BY files.rowid"
        )
        rows = self.run(sql, id_)
        last = {path: kind for _, path, kind in rows}
        return rows[0][0] if rows else "", [path for path, kind in last.items() if kind != "null"]

    def find_last_id_by(self, author: str) -> int:
        """Return the id of this author's latest change, or 0."""
        return int(self.run("SELECT coalesce(max(id), 0) FROM changes WHERE author = ?", author)[0][0])

    def find(self, id_: int) -> Change | None:
        """Return the change with this id, or None."""
        return next(iter(self._select_changes("id = ?", id_)), None)

    def mark_undone(self, change: Change) -> None:
        self.run("UPDATE changes SET undone = 1 WHERE id = ?", change.id)

    def of_note(self, path: str) -> list[Change]:
        """Return the logged changes to this file, the oldest first, each without its other files."""
        return self._select_changes("path = ?", path)

    def list_paths(self) -> list[str]:
        return [path for (path,) in self.run("SELECT DISTINCT path FROM files")]

    def iter_versions(self) -> Iterator[tuple[str, bytes]]:
        """Yield the path and the content of every logged version of every file."""
        for path in self.list_paths():
            for versions in self.run("SELECT before, after FROM files WHERE path = ?", path):
                yield from ((path, data) for data in versions if data)

    def rewrite(self, path: str, transform: Callable[[Content], Content]) -> None:
        """Change every logged version of a file. A change that then does nothing to the file no longer lists it."""
        for row, before, after in self.run("SELECT rowid, before, after FROM files WHERE path = ?", path):
            versions = transform(before), transform(after)
            if versions[0] == versions[1]:
                self.remove_file(row)
            elif versions != (before, after):
                self.run("UPDATE files SET before = ?, after = ? WHERE rowid = ?", *versions, row)

    def rewrite_messages(self, transform: Callable[[str], str]) -> None:
        """Change the message of every logged change."""
        for id_, message in self.run("SELECT id, message FROM changes"):
            if (new := transform(message)) != message:
                self.run("UPDATE changes SET message = ? WHERE id = ?", new, id_)

    def forget(self, path: str) -> None:
        """Delete every logged version of this file."""
        self.run("DELETE FROM files WHERE path = ?", path)
        self.drop_empty_changes()

    def drop_empty_changes(self) -> None:
        """Delete the changes that list no file any more, since a message can have a title in it."""
        with swap.WRITING:
            self.run("DELETE FROM changes WHERE id NOT IN (SELECT change FROM files)")
        self.scrub()

    def _select_changes(self, condition: str, *parameters: object) -> list[Change]:
        """Return the changes, with their files, that meet an SQL condition, the oldest first."""
        rows = self.run(
            "SELECT id, time, author, message, path, before, after FROM changes JOIN files ON id = change "
            f"WHERE {condition} ORDER BY id, files.rowid",
            *parameters,
        )
        return [
            Change(about[0], about[1], about[2], about[3], tuple(FileChange(*row[4:]) for row in files))
            for about, files in groupby(rows, lambda row: row[:4])
        ]

    def prune(self) -> None:
        """Delete old changes. Those by the service cannot be undone, so they are kept only until committed."""
        kept = "SELECT id FROM changes WHERE author != ? ORDER BY id DESC LIMIT ?"
        self.run(f"DELETE FROM changes WHERE NOT to_commit AND id NOT IN ({kept})", Author.SERVICE, KEPT)
        # Also of those that wait for a commit that keeps failing. Their files are then committed from the disk.
        sizes = "SELECT change, total(length(before)) + total(length(after)) AS size FROM files GROUP BY change"
        newer = f"SELECT change, sum(size) OVER (ORDER BY change DESC) - size AS size FROM ({sizes})"
        self.run(f"DELETE FROM changes WHERE id IN (SELECT change FROM ({newer}) WHERE size > ?)", KEPT_BYTES)
