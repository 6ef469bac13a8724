"""Writing Claude's own summary of a session into its note."""

import os
import time

from vault_sync.errors import InputError
from vault_sync.journal import EventKind
from vault_sync.memory.format.literal import one_line
from vault_sync.memory.sessions import note
from vault_sync.memory.sessions.callers import Caller
from vault_sync.memory.sessions.checkpoint import SessionSaver
from vault_sync.memory.sessions.heading import Heading, note_path, with_heading, with_title
from vault_sync.notes.changes import Author
from vault_sync.operations.sessions import Crystallized, CrystallizeSession
from vault_sync.redaction import storable
from vault_sync.vault import records


def crystallize(saver: SessionSaver, caller: Caller, request: CrystallizeSession) -> Crystallized:
    """Where no hook has named the session, as in Claude Desktop, it gets an id and a note of its own."""
    if not request.summary.strip():
        raise InputError("The summary is empty. Say in a few sentences what was asked and what came of it.")
    summary, decided = storable(request.summary), list(map(storable, request.decisions))
    threads = None if request.open_threads is None else list(map(storable, request.open_threads))
    title, now, projects = one_line(storable(request.title), 100), records.now(), saver.projects
    with projects.lock:
        id_ = caller.session or one_line(storable(request.session_id), 200) or f"chat-{os.urandom(8).hex()}"
        path, cwd = saver.save_so_far(caller, id_)
        if request.project:
            project = projects.register_named(request.project, caller.cwd)
        else:
            project = projects.register(cwd) if caller.session else None
        project = project or projects.named(projects.name_at(cwd))
        heading = Heading(id_, title or one_line(summary, 80), now, now, project.link if project else "")
        path = path or note_path(saver.sessions.notes.root, heading)

        def updated(text: str) -> str:
            text = with_heading(text, heading)
            text = note.with_claudes_gist(text, summary, decided, threads, storable(request.handoff))
            return with_title(text, path, title)

        with saver.writer.change(Author.CLAUDE, "Sum up a session") as change:
            change.revise(path, updated)
        saver.store.update(id_, path=path, active_at=time.time())
    saver.journal.record(EventKind.SESSION_CRYSTALLIZED, path, session=id_)
    return Crystallized(path, id_, "" if caller.session else f"To add to this note later, pass session_id {id_}.")
