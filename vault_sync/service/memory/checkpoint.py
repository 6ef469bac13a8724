"""Bringing one session's note up to date with its transcript."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cache, partial

from vault_hook.triggers import EDIT_TOOLS
from vault_hook.where import locate
from vault_sync.errors import NoteError, PrivateNoteError
from vault_sync.memory.format import citations
from vault_sync.memory.format.literal import as_span, link
from vault_sync.memory.mistakes.pitfalls import relative
from vault_sync.memory.projects.identity import Project
from vault_sync.memory.sessions import extract, note
from vault_sync.memory.sessions.forgotten import forgotten_marks, mark_of
from vault_sync.memory.sessions.store import Session
from vault_sync.memory.sessions.transcript import Step, StepKind
from vault_sync.notes.changes import Author
from vault_sync.search.filters import Filters
from vault_sync.search.recall import recall
from vault_sync.service.engine import Engine
from vault_sync.service.memory.callers import is_left_out, project_at
from vault_sync.service.memory.filing import file_pitfalls
from vault_sync.service.screen import screen
from vault_sync.service.scribe import revise, visibility_of, writing
from vault_sync.vault import records

REASONS = {
    "messages": "checkpoint",
    "compact": "before compaction",
    "end": "session end",
    "quiet": "gone quiet",
    "import": "imported",
    "claude": "saved by Claude",
}
_SAVE_LAG_SECONDS = 120
_RELATED = 3


def is_forgotten(engine: Engine, id_: str) -> bool:
    return mark_of(id_) in forgotten_marks(engine.vault_paths.vault)


def read_on(engine: Engine, session: Session) -> Session:
    """A transcript appears only after its first prompt, and is deleted after some weeks."""
    if not os.path.isfile(session.transcript) or os.path.getsize(session.transcript) == session.offset:
        return session
    left_out = cache(partial(is_left_out, engine))
    if left_out(session.cwd):
        return session
    marks = forgotten_marks(engine.vault_paths.vault)
    is_wanted = mark_of(session.id) not in marks
    return engine.sessions.read_on(
        session, lambda step: is_wanted and mark_of(step.id) not in marks and not left_out(step.cwd)
    )


def checkpoint(engine: Engine, session: Session, reason: str) -> str:
    """Returns the note's path, or "" if nothing was written. Call it with `engine.recording` held."""
    path = ""
    if (
        session.steps > session.saved_steps
        and not is_forgotten(engine, session.id)
        and not is_left_out(engine, session.cwd)
    ):
        steps = engine.sessions.steps(session.id)
        if reason == "claude" or note_of(engine, session.id) or not extract.is_trivial(steps):
            with suppress(PrivateNoteError):  # The person has closed it to us.
                path = _write(engine, session, steps, reason)
    engine.sessions.update(
        session.id, saved_steps=session.steps if path else session.saved_steps, saved_prompts=session.prompts, due=""
    )
    return path


def note_of(engine: Engine, id_: str) -> str:
    """The person may have moved it, or hidden it from the index."""
    session, vault = engine.sessions.find(id_), engine.vault_paths.vault
    for path in (*engine.library.session_notes(id_), session.path if session else ""):
        if path and (vault / path).is_file():
            return path
    named = (vault / engine.library.root / "sessions").glob(f"*/* ({records.short_id(id_)}).md")
    return next((file.relative_to(vault).as_posix() for file in named), "")


def _write(engine: Engine, session: Session, steps: list[Step], reason: str) -> str:
    # A worktree may have been removed by now.
    project = project_at(engine, session.cwd if os.path.isdir(session.cwd) else session.main or session.cwd)
    root = locate(session.cwd).root if session.cwd else ""
    times = [step.time for step in steps if step.time] or [records.now()]
    files = [relative(relative(path, root), session.cwd) for path in extract.edited_files(steps)]
    # Of a past session, a file that was saved later is no longer as it was then.
    as_of = datetime.fromisoformat(max(times)).timestamp() + _SAVE_LAG_SECONDS if reason == "import" else None
    heading = note.Heading(
        session.id,
        extract.title_of(steps),
        times[0],
        max(times),
        project.link if project else "",
        next((step.branch for step in reversed(steps) if step.branch), ""),
        tuple(citations.cite(root, files, as_of)),
    )
    path = note_of(engine, session.id) or note.note_path(engine.library.root, heading)
    links = _links(engine, session, project, path, heading.started, extract.dialogue(steps))
    analysis = _analysis(session, steps, heading.updated, reason)

    def updated(text: str) -> str:
        return note.with_extraction(
            note.with_heading(text, heading), steps, session.saved_steps, files, links, analysis
        )

    with writing(engine, Author.SERVICE, f"Save a session ({REASONS[reason]})") as writer:
        revise(engine, writer, path, updated)
    name = project.name if project else ""
    engine.sessions.update(
        session.id, path=path, project=name, root=root, wants_summary=bool(engine.settings.chat_model)
    )
    engine.chat.paused = False
    engine.journal.record("session.saved", path, session=session.id, reason=reason, offset=session.offset)
    with suppress(NoteError):  # One entry that cannot be written must not hold up the session's note.
        for where, there in _by_repository(steps, root).items():
            of_project = project if where == root else project_at(engine, where)
            file_pitfalls(engine, replace(session, path=path, root=where), of_project, there, as_of)
    return path


def _by_repository(steps: Sequence[Step], root: str) -> dict[str, list[Step]]:
    """What was learnt after a move to another repository is that one's."""
    checkouts = {cwd: locate(cwd) for cwd in {step.cwd for step in steps} if cwd}
    grouped: dict[str, list[Step]] = {}
    for step in steps:
        checkout = checkouts.get(step.cwd)
        grouped.setdefault(checkout.root if checkout and checkout.is_repository else root, []).append(step)
    return grouped


def _analysis(session: Session, steps: Sequence[Step], time: str, reason: str) -> str:
    new = steps[session.saved_steps :]
    kinds, turns = Counter(step.kind for step in new), extract.dialogue(new)
    counts = {
        "messages": sum(turn.kind == StepKind.PROMPT for turn in turns),
        "tool calls": kinds[StepKind.CALL],
        "failed": kinds[StepKind.FAILURE],
        "stopped by you": kinds[StepKind.REJECTION],
        "files changed": len(extract.edited_files(new)),
        "decisions": len(extract.decisions(turns)),
    }
    figures = ", ".join(f"{name} {count}" for name, count in counts.items() if count) or "replies only"
    edits = Counter(
        os.path.basename(step.text) for step in new if step.kind == StepKind.CALL and step.tool in EDIT_TOOLS
    )
    subject = "".join(f" Most edits were to {as_span(name)}." for name, _ in edits.most_common(1))
    # By where it ends, so that reading the same transcript again adds no line.
    return f"- {time} {REASONS[reason]}: {figures}.{subject} ^{records.short_id(session.id, str(len(steps)))}"


def _links(
    engine: Engine, session: Session, project: Project | None, path: str, started: str, turns: Sequence[Step]
) -> list[str]:
    links = [f"Project: {project.link}"] if project else []
    may_show = screen(engine, visibility_of(engine))
    sql = "SELECT 1 FROM notes JOIN labels ON note = id WHERE path = ? AND kind = 'updated' AND value <= ?"
    for other in engine.library.sessions(project.name) if project else ():
        if other != path and engine.catalog.rows(sql, other, started) and may_show(other):
            links.append(f"Previous session: {link(other, 'previous')}")
            break
    if session.parent and (parent := note_of(engine, session.parent)):
        links.append(f"Continues: {link(parent, 'earlier session')}")
    related: list[str] = []
    for prompt in [turn.text for turn in turns if turn.kind == StepKind.PROMPT][:6]:
        # By keywords alone, so that the links do not depend on whether the model happens to be loaded.
        found = recall(engine.catalog, None, prompt, Filters(layer="L2", without=tuple(related)), 100, may_show)
        related += [found.path] if found and len(related) < _RELATED else []
    return links + [f"Related: {link(other)}" for other in related]
