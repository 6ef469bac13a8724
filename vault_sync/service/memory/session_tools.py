"""The operations on session notes."""

import os
import time
from collections.abc import Sequence

from vault_sync.encoding import decode
from vault_sync.errors import InputError, NoteError
from vault_sync.memory.format.literal import one_line
from vault_sync.memory.format.parts import find_part, join_parts, split_parts
from vault_sync.memory.sessions import note
from vault_sync.notes import edit
from vault_sync.notes.changes import Author
from vault_sync.operations import Json, Outcome
from vault_sync.redaction import storable
from vault_sync.search.filters import parse_filters
from vault_sync.service.engine import Engine
from vault_sync.service.lookup import find_note
from vault_sync.service.memory.callers import Caller, current_project, is_left_out, project_at, project_called
from vault_sync.service.memory.checkpoint import checkpoint, is_forgotten, note_of, read_on
from vault_sync.service.memory.snapshot import refresh_snapshot
from vault_sync.service.notes import read_note
from vault_sync.service.scribe import about, revise, visibility_of, wait_until_indexed, writing
from vault_sync.vault import records


def crystallize_session(
    engine: Engine,
    caller: Caller,
    summary: str,
    decisions: Sequence[str] = (),
    open_threads: Sequence[str] | None = None,
    handoff: str = "",
    title: str = "",
    project: str = "",
    session_id: str = "",
) -> Outcome:
    if not summary.strip():
        raise InputError("The summary is empty. Say in a few sentences what was asked and what came of it.")
    wait_until_indexed(engine)
    summary, decided = storable(summary), list(map(storable, decisions))
    threads = None if open_threads is None else list(map(storable, open_threads))
    title, now = one_line(storable(title), 100), records.now()
    with engine.recording:
        id_ = caller.session or one_line(storable(session_id), 200) or f"chat-{os.urandom(8).hex()}"
        path, cwd = caught_up(engine, caller, id_)
        of_project = (
            project_called(engine, project, caller) if project else project_at(engine, cwd if caller.session else "")
        )
        of_project = of_project or engine.library.project_named(current_project(engine, cwd))
        heading = note.Heading(id_, title or one_line(summary, 80), now, now, of_project.link if of_project else "")
        path = path or note.note_path(engine.library.root, heading)

        def updated(text: str) -> str:
            text = note.with_claudes_gist(
                note.with_heading(text, heading), summary, decided, threads, storable(handoff)
            )
            return note.with_title(text, path, title)

        with writing(engine, Author.CLAUDE, "Sum up a session") as writer:
            revise(engine, writer, path, updated)
        engine.sessions.update(id_, path=path, active_at=time.time())
    engine.journal.record("session.crystallized", path, session=id_)
    refresh_snapshot(engine)
    again = "" if caller.session else f" To add to this note later, pass session_id {id_}."
    return Outcome(f"Saved to {path}.{again}", {"path": path, "session": id_})


def list_sessions(engine: Engine, caller: Caller, project: str = "", since: str = "", limit: int = 10) -> Outcome:
    wait_until_indexed(engine)
    filters = parse_filters(current_project(engine, caller.cwd) or project if project == "." else project, since=since)
    sessions: list[Json] = []
    for path in engine.library.sessions(filters.project or None):
        if len(sessions) < limit and (found := engine.library.outline(path)) and found.date >= filters.since:
            threads = find_part(found.parts, note.THREADS).items()
            sessions.append(
                {
                    "session": found.session,
                    "path": path,
                    "title": found.title,
                    "date": found.date,
                    "project": found.project,
                    "open_threads": threads,
                }
            )
    lines = ["{date}  {session}  {project}: {title}\n    {path}".format(**session) for session in sessions]
    return Outcome(
        "\n".join(lines) or f"There are no {'such ' * bool(project or since)}session notes.", {"sessions": sessions}
    )


def get_l4_node(engine: Engine, session_id: str, dialogue: bool = False) -> Outcome:
    wait_until_indexed(engine)
    _, path = find_session(engine, session_id)
    if dialogue:
        return read_note(engine, path)
    if visibility_of(engine).hides(path):
        raise NoteError(f"There is no session {session_id!r}.")
    with about("read", path):
        parts = split_parts(decode(edit.open_note(engine.vault_paths.vault / path)[1]).text)
    shown = [
        f"## {part.title}\n{part.text}" if part.title else part.source
        for part in parts
        if part.title != note.DIALOGUE and (part.text or not part.title)
    ]
    more = "\n\n(With dialogue set to true, the whole note.)" * bool(find_part(parts, note.DIALOGUE).text)
    return Outcome(f"## {path}\n" + "\n\n".join(shown)[:40_000] + more, {"path": path, "text": join_parts(parts)})


def find_session(engine: Engine, given: str) -> tuple[str, str]:
    """Its id and its note, from the id, the start of it, or the note's path or name. It is only ever compared."""
    found = engine.library.sessions_starting(given := given.strip())
    if given in found or (len(found) == 1 and len(given) >= 4):
        id_ = given if given in found else next(iter(found))
        return id_, note_of(engine, id_) or found[id_]
    if len(found) > 1 and given:
        raise InputError(f"Several sessions start with {given!r}. Give more of the id.")
    try:
        path = (find_note(engine, visibility_of(engine), given) or ("",))[0]
    except NoteError:
        path = ""
    if path in engine.library.paths("layer = 'L4'") and (outline := engine.library.outline(path)):
        return outline.session, path
    raise NoteError(f"There is no session {given!r}. List the sessions to find its id.")


def caught_up(engine: Engine, caller: Caller, id_: str) -> tuple[str, str]:
    """Saves what the transcript has so far. Returns the note's path, if it has one, and where the session began."""
    known = engine.sessions.find(id_)
    cwd = known.cwd if known and known.cwd else caller.cwd
    if is_left_out(engine, cwd) or is_left_out(engine, caller.cwd) or is_forgotten(engine, id_):
        raise InputError("The user has excluded this project or session from memory. Nothing was stored.")
    if caller.session:
        session = engine.sessions.update(
            id_, cwd=cwd, transcript=caller.transcript, state="open", active_at=time.time()
        )
        checkpoint(engine, read_on(engine, session), "claude")
    return note_of(engine, id_), cwd
