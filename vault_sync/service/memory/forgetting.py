"""The operation `forget`, and carrying it out on every machine."""

import re
from contextlib import suppress

from vault_sync.backup.repositories import find_repository
from vault_sync.errors import InputError, NoteError
from vault_sync.index import graph
from vault_sync.memory.sessions.forgotten import FORGOTTEN_FILE, forgotten_marks, mark_of
from vault_sync.notes import edit
from vault_sync.notes.changes import Author, Writer
from vault_sync.operations import Outcome
from vault_sync.service.engine import Engine
from vault_sync.service.memory.checkpoint import note_of
from vault_sync.service.memory.session_tools import find_session
from vault_sync.service.scribe import revise, wait_until_indexed, writing
from vault_sync.settings import without_password
from vault_sync.vault.records import short_id


def forget(engine: Engine, session: str) -> Outcome:
    wait_until_indexed(engine)
    with engine.recording:
        is_known = engine.sessions.find(session) or re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", session)
        id_, found = (session, "") if is_known else find_session(engine, session)
        if not id_:
            raise InputError(f"{found} names no session in its properties. Delete the file yourself.")
        marks = [mark_of(each) for each in (id_, *(step.id for step in engine.sessions.steps(id_))) if each]
        known = forgotten_marks(engine.vault_paths.vault)
        added = "".join(f"{mark}\n" for mark in dict.fromkeys(marks) if mark not in known)
        with writing(engine, Author.SERVICE, "Forget a session") as writer:
            edit.revise(engine.vault_paths.vault / FORGOTTEN_FILE, lambda text: added + text, writer.rewrite)
        removed = _remove(engine, id_)
    engine.keeper.ask()
    lines = [
        f"Removed {'; '.join(removed)}." if removed else "No note has that id: check it, if you expected one.",
        "No import or other machine will bring it back.",
    ]
    is_in_history = bool(removed and find_repository(engine.vault_paths))
    if is_in_history:
        remote = f" and at {without_password(engine.settings.backup_remote)}" if engine.settings.backup_remote else ""
        lines.append(
            f"Its committed versions stay in git history, here{remote}. To erase those too, rewrite that history, "
            "as with git filter-repo, and restore every other machine's vault afresh."
        )
    lines.append("Claude Code's own transcript stays, as do the notes' file names in `vault-sync log`.")
    return Outcome("\n".join(lines), {"session": id_, "removed": removed, "in_git_history": is_in_history})


def remove_forgotten(engine: Engine) -> None:
    """Another machine may have edited such a note before it heard, and an edit beats a delete."""
    if marks := forgotten_marks(engine.vault_paths.vault):
        sql = "SELECT DISTINCT value FROM labels WHERE kind = 'session'"
        ids = engine.library.remembered(
            marks, lambda: [id_ for (id_,) in engine.catalog.rows(sql) if mark_of(id_) in marks]
        )
        with engine.recording:
            for id_ in ids:
                _remove(engine, id_)


def _remove(engine: Engine, id_: str) -> list[str]:
    """Its note, the candidates that came from it alone, and the links that carry its title."""
    notes = [path for path in dict.fromkeys([*engine.library.session_notes(id_), note_of(engine, id_)]) if path]
    mistakes = engine.library.mistakes(with_archive=True)
    # Links keep the name that the note had, if it was renamed without them.
    named = {*notes, *(o.session for m in mistakes for o in m.occurrences if f"({short_id(id_)})" in o.session)}
    only_here = [
        m.path
        for m in mistakes
        if m.status == "candidate" and m.occurrences and all(o.session in named for o in m.occurrences)
    ]
    with writing(engine, Author.SERVICE, "Remove a forgotten session") as writer:
        for path in notes:
            _unlink_from_ours(engine, writer, path)
        for path in notes + only_here:
            writer.rewrite(engine.vault_paths.vault / path, lambda data: None)
    engine.keeper.commit_now()
    for path in notes + only_here:
        engine.changes.forget(path)
    engine.sessions.drop_text(id_)
    engine.sessions.update(id_, path="")
    engine.journal.record("session.forgotten", session=id_)
    return notes + only_here


def _unlink_from_ours(engine: Engine, writer: Writer, path: str) -> None:
    ours = set(engine.library.paths("layer IN ('L4', 'mistakes')"))
    link = re.compile(rf"\[\[{re.escape(path.removesuffix('.md'))}\|[^\]]*\]\]")
    for other in ours.intersection(graph.backlinks(engine.catalog, path)):
        with suppress(NoteError):
            revise(engine, writer, other, lambda text: link.sub("(forgotten)", text))
