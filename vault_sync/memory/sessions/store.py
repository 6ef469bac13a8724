"""Stores each transcript's steps, and how far it has been read. It is disposable: transcripts can be read again."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from pathlib import Path

from vault_sync.database import Database
from vault_sync.memory.transcripts.steps import Client, Step, StepKind
from vault_sync.memory.transcripts.transcript import read_steps

MIGRATIONS = (
    """
    CREATE TABLE sessions (
        id TEXT PRIMARY KEY, transcript TEXT NOT NULL DEFAULT '', cwd TEXT NOT NULL DEFAULT '',
        offset INTEGER NOT NULL DEFAULT 0, steps INTEGER NOT NULL DEFAULT 0, prompts INTEGER NOT NULL DEFAULT 0,
        saved_steps INTEGER NOT NULL DEFAULT 0, saved_prompts INTEGER NOT NULL DEFAULT 0,
        path TEXT NOT NULL DEFAULT '', project TEXT NOT NULL DEFAULT '', root TEXT NOT NULL DEFAULT '',
        parent TEXT NOT NULL DEFAULT '', state TEXT NOT NULL DEFAULT 'closed', due TEXT NOT NULL DEFAULT '',
        active_at REAL NOT NULL DEFAULT 0, wants_summary INTEGER NOT NULL DEFAULT 0,
        main TEXT NOT NULL DEFAULT '', last_cwd TEXT NOT NULL DEFAULT ''
    );
    CREATE INDEX sessions_by_project ON sessions (project, active_at);
    CREATE TABLE steps (key BLOB NOT NULL UNIQUE, session TEXT NOT NULL, step TEXT);
    CREATE INDEX steps_by_session ON steps (session);
    CREATE TABLE memos (session TEXT NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
        PRIMARY KEY (session, kind, key))
    """,
    """
    ALTER TABLE sessions ADD COLUMN has_old_steps INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE sessions ADD COLUMN has_old_note INTEGER NOT NULL DEFAULT 0;
    UPDATE sessions SET has_old_steps = steps > 0, has_old_note = steps > 0 AND path != ''
    """,
    """
    ALTER TABLE sessions DROP COLUMN has_old_steps;
    ALTER TABLE sessions DROP COLUMN has_old_note;
    ALTER TABLE sessions ADD COLUMN started TEXT NOT NULL DEFAULT '';
    UPDATE sessions SET started = coalesce((
        SELECT min(nullif(json_extract(step, '$[2]'), '')) FROM steps WHERE session = sessions.id
    ), '')
    """,
)


class SessionState(StrEnum):
    """Whether a session's transcript is still watched. In every state but CLOSED it is."""

    OPEN = "open"
    QUIET = "quiet"  # saved after a quiet spell, though its window may still be open
    ENDED = "ended"  # its end hook has fired, but the transcript may lag behind
    CLOSED = "closed"


class SaveReason(StrEnum):
    """Why a session's note is written."""

    MESSAGES = "messages"
    COMPACT = "compact"
    END = "end"
    QUIET = "quiet"
    IMPORT = "import"
    CLAUDE = "claude"


class Memo(StrEnum):
    """The kinds of thing that are remembered about a session, so that none is done twice."""

    FILED = "filed"  # a pitfall that is in the notebook
    RECALLED = "recalled"  # a note that a prompt was given
    OFFERED = "offered"  # an entry of the notebook whose cures the hook offered
    PAUSED = "paused"  # the time of its first step in a pause
    WITHHELD = "withheld"  # a call that was kept out, and whose outcome had not come yet
    EXCLUDED_TURN = "excluded_turn"  # whether Claude has worked on an excluded file since the last prompt
    MEMORY_FOLDER = "memory_folder"  # of Claude Code's own memory, with its checkout unless it serves all projects
    BAD_ANSWERS = "bad_answers"  # a summary model, and how often its answer could not be used
    CHAT = "chat"  # a hash of the title and the messages' ids that an imported chat's note was written from


@dataclass(frozen=True)
class Session:
    """What this machine knows about one session."""

    id: str
    transcript: str
    cwd: str  # where it began
    offset: int
    steps: int
    prompts: int
    saved_steps: int
    saved_prompts: int
    path: str  # of its note
    project: str
    root: str
    parent: str  # the session that it was forked from
    state: SessionState
    due: SaveReason | None  # set from reaching a save point until the note is written
    active_at: float
    wants_summary: int
    main: str  # the main checkout, if it began in a worktree
    last_cwd: str  # of the last line that named one
    started: str  # the time of its first step, once it has a note


@dataclass(frozen=True)
class Row:
    """A step that was read from a transcript, with its key in the database."""

    key: bytes
    step: Step
    is_kept: bool  # If not, only the key is stored, so that no fork brings the step in.


_COLUMNS = ", ".join(field.name for field in fields(Session))
_STEPS = "SELECT step FROM steps WHERE session = ? AND step IS NOT NULL ORDER BY rowid"
_QUOTING_OUTCOMES = (StepKind.FAILURE, StepKind.DOUBT, StepKind.REFUSAL)
_OUTCOMES = (StepKind.SUCCESS, StepKind.REJECTION, *_QUOTING_OUTCOMES)


Cleaner = Callable[[Step], Step | None]  # returns a step as it may be stored, or None if it may not


def _keep_step(step: Step) -> Step:
    return step


class SessionStore(Database):
    """The file sessions.sqlite."""

    def __init__(self, file: Path) -> None:
        super().__init__(file, MIGRATIONS)

    def where(self, condition: str, *parameters: object) -> list[Session]:
        """Return the sessions that meet an SQL condition, which may end with ORDER BY or LIMIT."""
        stored = (Session(*row) for row in self.run(f"SELECT {_COLUMNS} FROM sessions WHERE {condition}", *parameters))
        return [replace(s, state=SessionState(s.state), due=SaveReason(s.due) if s.due else None) for s in stored]

    def watched(self) -> list[Session]:
        """Return the sessions whose transcripts may still grow or are not yet saved, the longest idle first."""
        return self.where("state != 'closed' OR due != '' ORDER BY active_at")

    def unsaved(self) -> list[Session]:
        """Return the sessions whose notes are due to be written."""
        return self.where("due != ''")

    def list_closed_with_steps(self) -> list[Session]:
        """Return the sessions that are saved and no longer watched, and still have stored steps."""
        return self.where("state = 'closed' AND steps > 0 AND due = ''")

    def latest_saved(self, count: int, project: str | None = None) -> list[Session]:
        """Return the most recently active sessions that have a note."""
        return self.where(
            "path != '' AND (?1 IS NULL OR project = ?1) ORDER BY active_at DESC LIMIT ?2", project, count
        )

    def checkout_of(self, project: str) -> str:
        """Return the folder in which the project was last worked on here, or "" if none of the latest exists."""
        sessions = self.where("project = ? AND root != '' ORDER BY active_at DESC LIMIT 5", project)
        return next((session.root for session in sessions if os.path.isdir(session.root)), "")

    def close_all(self) -> None:
        """Stop watching every session, and have each saved once more."""
        self.run("UPDATE sessions SET due = 'quiet', state = 'closed' WHERE state != 'closed' AND due = ''")

    def find(self, id_: str) -> Session | None:
        return next(iter(self.where("id = ?", id_)), None)

    def update(self, id_: str, **changes: object) -> Session:
        """Set columns of a session's row, which is created if need be. A value of None clears its column."""
        with self.transaction() as db:
            db.execute("INSERT OR IGNORE INTO sessions (id) VALUES (?)", (id_,))
            for column, value in changes.items():
                db.execute(f"UPDATE sessions SET {column} = ? WHERE id = ?", ("" if value is None else value, id_))
        return self.where("id = ?", id_)[0]

    def store_new_steps(
        self, session: Session, may_keep: Callable[[Step], bool], cleaned: Cleaner = _keep_step
    ) -> Session:
        """Store the transcript's new steps, less a fork's copies, and return the updated session."""
        if (size := os.path.getsize(session.transcript)) == session.offset:
            return session
        rows, session = _read_rows(session if size > session.offset else replace(session, offset=0), may_keep, cleaned)
        rows = self._withhold_outcomes(session.id, rows)
        with self.transaction() as db:
            parent = insert_rows(db, session.id, rows) or session.parent
        return self._update_counts(replace(session, parent=parent), rows)

    def _withhold_outcomes(self, id_: str, rows: Sequence[Row]) -> list[Row]:
        """Mark the outcomes of withheld calls as withheld too: an error may quote the file without naming it."""
        withheld = {row.step.id for row in rows if row.step.kind == StepKind.CALL and not row.is_kept} - {""}
        for call in withheld - {row.step.id for row in rows if row.step.kind in _OUTCOMES}:
            self.remember(id_, Memo.WITHHELD, call)
        withheld |= self.memos(id_, Memo.WITHHELD).keys()
        return [
            replace(row, is_kept=False) if row.step.id in withheld and row.step.kind in _QUOTING_OUTCOMES else row
            for row in rows
        ]

    def _update_counts(self, session: Session, rows: Sequence[Row]) -> Session:
        """Save the session's offset, folders and counts after these rows were stored, and return it."""
        if not rows:
            return self.update(session.id, offset=session.offset)
        count = "SELECT count(step), count(CASE WHEN step LIKE '[\"prompt\"%' THEN 1 END) FROM steps WHERE session = ?"
        ((steps, prompts),) = self.run(count, session.id)
        cwd = session.cwd or next((row.step.cwd for row in rows if row.step.cwd), "")
        return self.update(
            session.id,
            offset=session.offset,
            steps=steps,
            prompts=prompts,
            parent=session.parent,
            cwd=cwd,
            last_cwd=session.last_cwd,
        )

    def steps(self, id_: str) -> list[Step]:
        """Return a session's steps, those of rewound branches included."""
        return [_parse_step(step) for (step,) in self.run(_STEPS, id_)]

    def find_start(self, id_: str) -> str:
        """Return the time of a session's first stored step, or ""."""
        first = "SELECT min(nullif(json_extract(step, '$[2]'), '')) FROM steps WHERE session = ?"
        return self.run(first, id_)[0][0] or ""

    def list_markdown_edits(self, ids: Sequence[str]) -> list[tuple[str, str]]:
        """Return the session and the path of each edit to a markdown file, in these sessions or, given none, in all."""
        among = "session IN (SELECT value FROM json_each(?))" if ids else "?"
        sql = f"""SELECT session, step FROM steps WHERE {among} AND step LIKE '["call"%.md"%'"""
        steps = ((session, _parse_step(step)) for session, step in self.run(sql, json.dumps(ids) if ids else True))
        return [(session, step.text) for session, step in steps if step.is_edit and step.text.endswith(".md")]

    def last_turn(self, id_: str) -> list[Step]:
        """Return a session's last prompt and the steps after it."""
        last_prompt = """SELECT max(rowid) FROM steps WHERE session = ?1 AND step LIKE '["prompt"%'"""
        sql = f"SELECT step FROM steps WHERE session = ?1 AND rowid >= ({last_prompt}) AND step NOTNULL ORDER BY rowid"
        return [_parse_step(step) for (step,) in self.run(sql, id_)]

    def memos(self, id_: str, kind: str) -> dict[str, str]:
        """Return the keys and values of one `Memo` kind that are stored for a session."""
        return dict(self.run("SELECT key, value FROM memos WHERE session = ? AND kind = ?", id_, kind))

    def remember(self, id_: str, kind: str, key: str, value: str = "") -> None:
        """Store a key and a value of one `Memo` kind for a session."""
        self.run("REPLACE INTO memos VALUES (?, ?, ?, ?)", id_, kind, key, value)

    def drop_memos_of(self, paths: Sequence[str]) -> None:
        """Delete what any session remembers of these notes, since a path can have a title in it."""
        self.run("DELETE FROM memos WHERE key IN (SELECT value FROM json_each(?))", json.dumps(paths))
        self.scrub()

    def drop_text(self, id_: str) -> None:
        """Delete a session's stored steps and memos. The keys stay, so that a fork does not bring the steps back."""
        self.run("UPDATE steps SET step = NULL WHERE session = ?", id_)
        self.run("DELETE FROM memos WHERE session = ?", id_)
        self.update(id_, steps=0, saved_steps=0, wants_summary=0, due="", state="closed")
        self.scrub()


def _read_rows(session: Session, may_keep: Callable[[Step], bool], cleaned: Cleaner) -> tuple[list[Row], Session]:
    """Return the rows from the session's offset on, and the session as it stands after them."""
    rows, offset, last_cwd = list[Row](), session.offset, session.last_cwd
    for steps, offset in read_steps(Path(session.transcript), session.offset):
        for step in steps:
            if step.kind is StepKind.COPY_END:
                rows.clear()
                continue
            last_cwd = step.cwd or last_cwd
            placed = replace(step, cwd=last_cwd)
            kept = cleaned(placed) if may_keep(placed) else None
            rows.append(
                Row(make_step_key(step, session.id, offset), replace(kept or step, cwd=step.cwd), kept is not None)
            )
    return rows, replace(session, offset=offset, last_cwd=last_cwd)


def make_step_key(step: Step, session: str, position: int) -> bytes:
    """Return a step's key, which a fork's copy has too. A step without id and time is known by its position."""
    time = "" if step.id and step.client == Client.CODEX else step.time  # Codex dates a fork's copied lines anew.
    identity: tuple[object, ...] = (step.kind, step.id, time, step.text, step.cwd)
    if step.kind == StepKind.TITLE or not (step.id or step.time):
        identity = (session, position)
    elif step.kind == StepKind.ANSWER:  # Two questions of one call may get the same answer.
        identity += (step.detail,)
    return hashlib.blake2b(json.dumps(identity).encode(), digest_size=16).digest()


def _parse_step(stored: str) -> Step:
    kind, *rest = json.loads(stored)
    return Step(StepKind(kind), *rest)


def insert_rows(db: sqlite3.Connection, session: str, rows: Sequence[Row]) -> str:
    """Store the rows that no session has yet. Returns the session that this one was forked from, or ""."""
    owners = [db.execute("SELECT session FROM steps WHERE key = ?", (row.key,)).fetchone() for row in rows]
    copied = [at for at, owner in enumerate(owners) if owner and owner[0] != session]
    # A fork's copy comes first, in one piece. If an earlier release read the parent, not all of its keys are there.
    copy_ends = max((at for at in copied if rows[at].step.id), default=-1)
    for at, row in enumerate(rows):
        if at > copy_ends or row.step.kind == StepKind.TITLE:
            stored = json.dumps(list(vars(row.step).values())) if row.is_kept else None
            db.execute("INSERT OR IGNORE INTO steps VALUES (?, ?, ?)", (row.key, session, stored))
    return str(owners[copied[-1]][0]) if copied else ""
