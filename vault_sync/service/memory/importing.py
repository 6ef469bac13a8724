"""Taking in what Claude Code kept before: one file a call, so that the caller can show progress."""

import os
from pathlib import Path

from vault_sync.encoding import decode
from vault_sync.memory.sessions import past
from vault_sync.notes.changes import Author
from vault_sync.operations import Outcome
from vault_sync.service.engine import Engine
from vault_sync.service.memory.callers import is_left_out, project_at
from vault_sync.service.memory.checkpoint import checkpoint, is_forgotten, note_of, read_on
from vault_sync.service.scribe import about, revise, wait_until_indexed, writing
from vault_sync.vault.note import read_bytes


def import_transcript(engine: Engine, file: str, session: str, cwd: str = "") -> Outcome:
    wait_until_indexed(engine)
    if is_left_out(engine, cwd):
        return Outcome("", {"result": "excluded"})
    with engine.recording:
        known = engine.sessions.find(session)
        changes = {} if known and known.transcript == file else {"transcript": file, "offset": 0}
        changes |= {} if known else {"cwd": cwd, "active_at": os.path.getmtime(file)}
        with about("read", file):
            current = read_on(engine, engine.sessions.update(session, **changes))
        had_note = note_of(engine, session)
        path = checkpoint(engine, current, "import")
    result = ("updated" if had_note else "created") if path else "unchanged" if had_note else "trivial"
    return Outcome("", {"result": "forgotten" if is_forgotten(engine, session) else result})


def import_memory(engine: Engine, file: str, cwd: str = "") -> Outcome:
    wait_until_indexed(engine)
    source = Path(file)
    project = project_at(engine, cwd)
    if not project:
        return Outcome("", {"result": "excluded"})
    with about("read", file):
        text = decode(read_bytes(source.resolve())).text
    with writing(engine, Author.SERVICE, "Import a memory file of Claude Code") as writer:
        revise(
            engine,
            writer,
            past.memory_note_path(engine.vault_paths.vault, project.folder, source),
            lambda old: past.with_memory(old, text, project.link, source),
        )
    return Outcome("", {"result": "memory_files" if writer.paths else "unchanged"})
