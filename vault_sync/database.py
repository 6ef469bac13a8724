"""Opening SQLite files, each with a format version."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vault_sync.errors import FormatError
from vault_sync.files import make_private_folder


def connect(file: Path, migrations: Sequence[str]) -> sqlite3.Connection:
    """Open a SQLite file, and run the migrations that it has not had yet. Callers do the locking."""
    make_private_folder(file.parent)
    if not file.exists():
        file.touch(mode=0o600)
    connection = sqlite3.connect(file, check_same_thread=False, timeout=10)
    try:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > len(migrations):
            raise FormatError(
                f"{file} has format {version}, from a newer vault-sync; this one reads up to {len(migrations)}. "
                "Upgrade vault-sync. Your notes are not affected."
            )
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON")
        connection.execute("PRAGMA secure_delete=ON")  # What the user has hidden or forgotten must not linger.
        for number, script in enumerate(migrations[version:], version + 1):
            connection.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version={number}; COMMIT")
    except BaseException:
        connection.close()
        raise
    return connection


def connect_disposable(file: Path, migrations: Sequence[str]) -> sqlite3.Connection:
    """Open a file that can be rebuilt from the notes, starting afresh if it is damaged."""
    try:
        return connect(file, migrations)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
    delete_database(file)
    return connect(file, migrations)


def is_damage(error: BaseException) -> bool:
    """Return whether the error means a corrupt file, as opposed to a full disk or a busy lock."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def list_database_files(file: Path) -> list[Path]:
    """Return the paths of a SQLite file and of its `-wal` and `-shm` files."""
    return [file.with_name(file.name + suffix) for suffix in ("", "-wal", "-shm")]


def delete_database(file: Path) -> None:
    """Delete a SQLite file, with its `-wal` and `-shm` files."""
    for part in list_database_files(file):
        part.unlink(missing_ok=True)


class Database:
    """A SQLite file for any thread, made afresh if it is damaged. What is deleted from it is overwritten."""

    def __init__(self, file: Path, migrations: Sequence[str]) -> None:
        self._file, self._migrations = file, migrations
        self._lock = threading.Lock()
        self._open()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Yield the connection under the lock, and commit at the end. A damaged file is replaced by an empty one."""
        with self._lock:
            try:
                with self._db:
                    yield self._db
            except sqlite3.DatabaseError as error:
                if is_damage(error):  # This call fails, and the next finds a sound file.
                    self._db.close()
                    delete_database(self._file)
                    self._open()
                raise

    def run(self, sql: str, *parameters: object) -> list[Any]:
        """Run one SQL statement in a transaction, and return its rows."""
        with self.transaction() as db:
            return db.execute(sql, parameters).fetchall()

    def scrub(self) -> None:
        """Empty the write-ahead log, so that no copy of deleted rows stays in it."""
        self.run("PRAGMA wal_checkpoint(TRUNCATE)")

    def compact(self) -> None:
        """Write the file anew. When SQLite moves rows between pages it leaves copies, which no deletion overwrites."""
        self.run("VACUUM")
        self.scrub()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _open(self) -> None:
        self._db = connect_disposable(self._file, self._migrations)
