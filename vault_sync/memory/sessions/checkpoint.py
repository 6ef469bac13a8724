"""Brings a session's note up to date with its transcript."""

import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import islice
from typing import assert_never

from vault_hook.where import locate_checkout
from vault_sync.errors import InputError, PrivateNoteError
from vault_sync.index.queries import Label
from vault_sync.journal import EventKind, Journal
from vault_sync.memory.format import citations
from vault_sync.memory.format.citations import make_relative
from vault_sync.memory.format.literal import SessionLabel, format_inline_code, format_wikilink
from vault_sync.memory.projects.directory import Projects
from vault_sync.memory.projects.identity import Project
from vault_sync.memory.sessions import note
from vault_sync.memory.sessions.callers import Caller
from vault_sync.memory.sessions.commits import find_worktree, list_edited_files, relativize_to_repository
from vault_sync.memory.sessions.excluded_paths import ExcludedPaths
from vault_sync.memory.sessions.forgotten import hash_id, read_forgotten_marks
from vault_sync.memory.sessions.heading import (
    Heading,
    make_session_path,
    set_session_properties,
    update_extracted_title,
)
from vault_sync.memory.sessions.lookup import SessionNotes
from vault_sync.memory.sessions.memory_copies import list_copies
from vault_sync.memory.sessions.pauses import Pauses
from vault_sync.memory.sessions.placing import find_work_folder, register_session
from vault_sync.memory.sessions.store import Memo, SaveReason, Session, SessionState, SessionStore
from vault_sync.memory.sessions.titles import choose_title
from vault_sync.memory.transcripts.steps import Step, StepKind, drop_rewound_steps, name_agent
from vault_sync.memory.transcripts.turns import is_trivial, normalize_prompts
from vault_sync.notes.changes import Author
from vault_sync.notes.writer import NoteWriter
from vault_sync.search.filters import Filters
from vault_sync.search.recall import recall
from vault_sync.vault import stored_values
from vault_sync.vault.layers import Layer

_SAVE_LAG_SECONDS = 120
_RELATED = 3
_PAUSED = "The user paused the memory during this session. Nothing was stored."


@dataclass(frozen=True)
class SavedSession:
    """A session whose note has just been written."""

    session: Session
    project: Project | None
    steps: Sequence[Step]
    as_of: float | None  # for a past session, its end: a file that was saved later is no longer as it was then


@dataclass(frozen=True)
class SessionSaver:
    """Writes session notes. Hold `projects.lock` while using it."""

    sessions: SessionNotes
    projects: Projects
    writer: NoteWriter
    journal: Journal
    on_saved: Callable[[SavedSession], None]
    pauses: Pauses

    @property
    def store(self) -> SessionStore:
        return self.sessions.store

    def read_new_lines(self, session: Session) -> Session:
        """Store the transcript's new steps, but none of a forgotten session, an excluded project or a pause."""
        # A transcript appears only after its first prompt, and is deleted after some weeks.
        if not os.path.isfile(session.transcript) or os.path.getsize(session.transcript) == session.offset:
            return session
        if self.projects.excludes(session.cwd):
            return session
        marks, paths = read_forgotten_marks(self.sessions.notes.vault), self.excluded_paths()
        paths.is_turn_excluded = was_excluded = self._is_turn_excluded(session.id)

        def is_wanted(step: Step) -> bool:
            return marks.isdisjoint((hash_id(session.id), hash_id(step.id)))

        def read(is_outside_pause: Callable[[Step], bool]) -> Session:
            return self.store.store_new_steps(
                session, lambda step: is_outside_pause(step) and is_wanted(step), paths.cleaned
            )

        updated = self.pauses.read_outside(session, read)
        if paths.is_turn_excluded != was_excluded:
            self.store.remember(session.id, Memo.EXCLUDED_TURN, "", "yes" if paths.is_turn_excluded else "")
        return updated

    def _is_turn_excluded(self, id_: str) -> bool:
        """Whether the session has worked on an excluded or hidden file since its last prompt."""
        return any(self.store.memos(id_, Memo.EXCLUDED_TURN).values())

    def excluded_paths(self) -> ExcludedPaths:
        """Return the filter for the paths that a stored step may name, as the settings and the vault have it now."""
        patterns = self.projects.excluded_patterns()
        return ExcludedPaths(self.sessions.notes.vault, patterns, cache(self.projects.excludes))

    def checkpoint(self, session: Session, reason: SaveReason) -> str:
        """Write the session's note from its stored steps. Returns its path, or "" if there was nothing to write."""
        path = ""
        has_news = session.steps > session.saved_steps
        if has_news and not self.find_objection(session.id, session.cwd) and not self.sessions.was_deleted(session.id):
            steps = self.store.steps(session.id)
            if reason is SaveReason.CLAUDE or self.sessions.path_of(session.id) or not is_trivial(steps):
                with suppress(PrivateNoteError):  # It was made private just now.
                    path = self._write_note(session, steps, reason)
        saved_steps = session.steps if path else session.saved_steps
        self.store.update(session.id, saved_steps=saved_steps, saved_prompts=session.prompts, due=None)
        return path

    def find_objection(self, id_: str, cwd: str) -> str:
        """Return why nothing of this session may be written into the vault, or "" if it may."""
        if self.projects.excludes(cwd) or self.sessions.is_forgotten(id_):
            return "The user has excluded this project or session from memory."
        if (path := self.sessions.path_of(id_)) and self.sessions.is_hidden(path):
            return "The user has hidden this session's note."
        return ""

    def admit_caller(self, caller: Caller, id_: str) -> Session | None:
        """Raise unless a session that calls a tool may store something. Returns it with its transcript read so far."""
        known = self.store.find(id_) if id_ else None
        cwd = known.cwd if known and known.cwd else caller.cwd
        if self.projects.excludes(caller.cwd):
            raise InputError("The user has excluded this project from memory. Nothing was stored.")
        if objection := id_ and self.find_objection(id_, cwd):
            raise InputError(f"{objection} Nothing was stored.")
        if self.pauses.is_paused_at(cwd) or self.pauses.is_paused_at(caller.cwd):
            raise InputError(_PAUSED)
        if caller.session:
            changes: dict[str, object] = {"cwd": cwd, "state": SessionState.OPEN}
            if not known or known.transcript != caller.transcript:
                changes |= {"transcript": caller.transcript, "offset": 0}
            known = self.read_new_lines(self.store.update(id_, active_at=time.time(), **changes))
        if self.pauses.has_met(id_):
            raise InputError(_PAUSED)
        if caller.session and self._is_turn_excluded(id_):
            raise InputError("This turn used a file that the user keeps out of memory. Nothing was stored.")
        return known

    def find_folder(self, cwd: str, session: Session | None) -> str:
        """Return the folder whose project a tool's call from `cwd` is about, going by the session's latest edits."""
        if not (cwd and session) or locate_checkout(cwd).is_repository:
            return cwd
        turn = self.store.last_turn(session.id)
        folder = find_work_folder(cwd, turn if list_edited_files(turn) else self.store.steps(session.id))
        if self.pauses.is_paused_at(folder):
            raise InputError(_PAUSED)
        return folder

    def ensure_note(self, session: Session, project: Project | None) -> str:
        """Return the path of a session's note, made if need be however slight, or "" if the user deleted it."""
        if (path := self.sessions.path_of(session.id)) or self.sessions.was_deleted(session.id):
            return path
        if path := self.checkpoint(session, SaveReason.CLAUDE):
            return path
        now = stored_values.format_now()  # The client has not written the transcript yet.
        heading = Heading(session.id, "Session", now, now, project.link if project else "")
        path = make_session_path(self.sessions.notes.root, heading)
        with self.writer.change(Author.SERVICE, "Save a session") as change:
            change.revise(path, lambda text: set_session_properties(text, heading))
        self.store.update(session.id, path=path, project=project.name if project else "")
        return path

    def _write_note(self, session: Session, all_steps: list[Step], reason: SaveReason) -> str:
        """Write the session's note, record that in the store and the journal, and return the note's path."""
        steps = drop_rewound_steps(all_steps)
        project = register_session(self.projects, self.sessions, session, steps)
        root = locate_checkout(find_work_folder(session.cwd, steps)).root if session.cwd else ""
        times = [step.time for step in all_steps if step.time] or [stored_values.format_now()]
        worktrees = {  # of each changed file
            relativize_to_repository(path, root) or make_relative(path, session.cwd): find_worktree(path, root)
            for path in list_edited_files(steps)
        }
        files = list(worktrees)
        ended = datetime.fromisoformat(max(times)).timestamp()
        as_of = ended + _SAVE_LAG_SECONDS if reason is SaveReason.IMPORT else None
        cited = (each for file in files for each in citations.cite_files(worktrees[file], [file], as_of))
        heading = Heading(
            session=session.id,
            title=choose_title(steps),
            started=times[0],
            updated=max(times),
            project=project.link if project else "",
            branch=next((step.branch for step in reversed(steps) if step.branch), ""),
            sources=tuple(islice(cited, citations.MOST)),
        )
        path = self.sessions.path_of(session.id) or make_session_path(self.sessions.notes.root, heading)
        links = _list_links(self.sessions, session, project, path, heading.started, normalize_prompts(steps))
        line = _format_checkpoint(session, all_steps, heading.updated, reason)

        def update_text(text: str) -> str:
            text = update_extracted_title(set_session_properties(text, heading), path, heading.title, all_steps)
            return note.update_note(
                text, all_steps, saved_steps=session.saved_steps, files=files, links=links, checkpoint=line, root=root
            )

        with self.writer.change(Author.SERVICE, f"Save a session ({_describe_reason(reason, all_steps)})") as change:
            change.revise(path, update_text)
        self.store.update(session.id, path=path, project=project.name if project else "", root=root, started=times[0])
        self.journal.record(EventKind.SESSION_SAVED, path, session=session.id, reason=reason, offset=session.offset)
        self.on_saved(SavedSession(replace(session, path=path, root=root), project, steps, as_of))
        return path


def _describe_reason(reason: SaveReason, steps: Sequence[Step]) -> str:
    """Return why a note is saved, in the words of its Checkpoints section."""
    match reason:
        case SaveReason.MESSAGES:
            return "checkpoint"
        case SaveReason.COMPACT:
            return "before compaction"
        case SaveReason.END:
            return "session end"
        case SaveReason.QUIET:
            return "gone quiet"
        case SaveReason.IMPORT:
            return "imported"
        case SaveReason.CLAUDE:
            return f"saved by {name_agent(steps[-1].client)}"
        case _:
            assert_never(reason)


def _format_checkpoint(session: Session, steps: Sequence[Step], time: str, reason: SaveReason) -> str:
    """Return the line for the note's Checkpoints section, with figures of what happened since the last save."""
    new = steps[session.saved_steps :]
    kinds, turns = Counter(step.kind for step in new), normalize_prompts(new)
    counts = {
        "messages": sum(turn.kind == StepKind.PROMPT for turn in turns),
        "tool calls": kinds[StepKind.CALL],
        "failed": kinds[StepKind.FAILURE],
        "stopped by you": kinds[StepKind.REJECTION],
        "files changed": len(list_edited_files(new)),
    }
    figures = ", ".join(f"{name} {count}" for name, count in counts.items() if count) or "replies only"
    edits = Counter(os.path.basename(step.text) for step in new if step.is_edit)
    subject = "".join(f" Most edits were to {format_inline_code(name)}." for name, _ in edits.most_common(1))
    # Its id goes by where it ends, so that reading the same transcript again adds no line.
    id_ = stored_values.short_id(session.id, str(len(steps)), steps[-1].id, steps[-1].time)
    return f"- {time} {_describe_reason(reason, steps)}: {figures}.{subject} ^{id_}"


def _list_links(
    sessions: SessionNotes, session: Session, project: Project | None, path: str, started: str, turns: Sequence[Step]
) -> list[str]:
    """Return the lines of the note's Links section: the project, earlier sessions and related pages."""
    catalog, may_show = sessions.notes.catalog, sessions.finder.privacy_filter()
    links = [f"Project: {project.link}"] if project else []
    for other in sessions.latest_first(project.name) if project else ():
        ended_before = any(updated <= started for updated in catalog.list_label_values(other, Label.UPDATED))
        if other != path and ended_before and may_show(other):
            links.append(f"Previous session: {format_wikilink(other, SessionLabel.PREVIOUS)}")
            break
    if session.parent and (parent := sessions.path_of(session.parent)):
        links.append(f"Continues: {format_wikilink(parent, SessionLabel.EARLIER)}")
    related: list[str] = []
    copies = [path for path, *_ in list_copies(catalog)]  # A link would keep the name of one that is forgotten.
    for prompt in [turn.text for turn in turns if turn.kind == StepKind.PROMPT][:6]:
        # By keywords alone, so that the links do not depend on whether the model happens to be loaded.
        found = recall(catalog, None, prompt, Filters(layer=Layer.TOPIC, without=(*related, *copies)), 100, may_show)
        if found and len(related) < _RELATED:
            related.append(found[0].path)
    return links + [f"Related: {format_wikilink(other)}" for other in related]
