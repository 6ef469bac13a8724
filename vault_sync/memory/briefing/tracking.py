"""Keeps the projects' index in step with the catalog, by reading only the notes that have changed."""

import threading
from collections.abc import Mapping
from dataclasses import replace

from vault_sync.index.lookup import find_superseded_notes
from vault_sync.index.queries import Label
from vault_sync.memory.briefing.concerns import list_commit_concerns, list_lesson_concerns
from vault_sync.memory.briefing.project_index import Chore, NoteRow, ProjectIndex
from vault_sync.memory.mistakes.notebook import parse_mistake
from vault_sync.memory.projects.directory import Projects
from vault_sync.memory.projects.page import is_old_page
from vault_sync.memory.sessions.lookup import SessionNotes
from vault_sync.memory.sessions.memory_copies import COPY_NAME, list_copies
from vault_sync.memory.sessions.reading import SessionNote
from vault_sync.vault.conflicts import is_conflict_copy
from vault_sync.vault.layers import Layer

LATEST_SESSIONS = 60  # A project's commands and recent work are derived from this many substantial sessions.
_TRACKED = (Layer.SESSION, Layer.MISTAKES, Layer.FACTS, Layer.OVERVIEW)


class NoteTracker:
    """Copies changes of notes into the `ProjectIndex`. Any thread may use it.

    Hold `lock` from an `update` until the stale projects have been marked as fresh.
    """

    def __init__(self, index: ProjectIndex, projects: Projects, sessions: SessionNotes) -> None:
        self.index, self._projects, self._sessions = index, projects, sessions
        self.lock = threading.RLock()
        self.changed_layers: set[Layer] = set()  # since `clear_changes` was last called
        self.has_lost_notes = False
        self.lost_sessions: dict[str, str] = {}  # the path that each had, by id; `RecordUpkeep` empties this
        self.found_sessions: dict[str, str] = {}  # the same for those whose note is new to the index
        self._notes, self._catalog = projects.notes, projects.notes.catalog
        self._changes = self._catalog.follow_changes()
        self._superseded: set[str] = set()
        self._current_names: Mapping[str, str] | None = None  # None while all notes have to be compared

    def update(self) -> None:
        """Read the changed notes into the index. The first call compares every note's version."""
        with self.lock:
            changed, names = self._changes.take(), self._projects.map_former_names()
            old_names, self._current_names = self._current_names, None  # in case this call fails halfway
            if changed is None or names != old_names:
                changed = {
                    *self.index.list_paths(),
                    *(path for layer in _TRACKED for path in self._catalog.notes(layer)),
                }
                changed |= {path for path, *_ in list_copies(self._catalog)}
            now_superseded = set(find_superseded_notes(self._catalog))
            changed |= now_superseded ^ self._superseded
            self._superseded = now_superseded
            for path in sorted(changed):
                self._index_note(path, names)
            self._current_names = names

    def request_full_scan(self) -> None:
        """Have the next `update` compare every note's version."""
        self._current_names = None

    def clear_changes(self) -> None:
        """Reset `changed_layers` and `has_lost_notes`, once they have been acted on."""
        self.changed_layers, self.has_lost_notes = set(), False

    def latest_sessions(self, project: str) -> list[SessionNote]:
        """Return the sessions that the project's page is derived from, the latest first."""
        return self._sessions.notes_at(self.index.latest_sessions(project, LATEST_SESSIONS))

    def _index_note(self, path: str, current_names: Mapping[str, str]) -> None:
        """Add, update or delete one note's row in the index, and note which layers and sessions that changes."""
        note, old = self._catalog.note(path), self.index.find_note(path)
        row = None
        is_tracked = note and (note.layer in _TRACKED or COPY_NAME.search(path))
        if note and is_tracked and not note.archived and not is_conflict_copy(path):
            project = current_names.get(note.project, note.project)
            version = f"{note.stamp} {project} {path in self._superseded}"
            if old and old.version == version:
                return
            session = "".join(self._catalog.list_label_values(path, Label.SESSION)[:1])
            row = self._read_content(NoteRow(path, version, note.layer, project, session))
        if row or old:
            self.changed_layers |= {each.layer for each in (row, old) if each}
            self.has_lost_notes |= not row
            if old and old.session and not row:
                self.lost_sessions[old.session] = path
            elif row and row.session and not old:
                self.found_sessions[row.session] = path
            self.index.replace_note(path, row)

    def _read_content(self, row: NoteRow) -> NoteRow:
        """Return the row with what the note's content adds: its chore, open threads, concerns and last activity."""
        path = row.path
        is_current = row.project and not self._catalog.is_outdated(path) and path not in self._superseded
        sources = self._catalog.list_label_values(path, Label.SOURCES)
        if row.layer is Layer.OVERVIEW:
            return replace(row, chore=Chore.MIGRATE) if is_old_page(self._notes.text_of(path)) else row
        if row.layer is Layer.MISTAKES and is_current and (mistake := self._notes.read(path, parse_mistake)):
            return replace(row, concerns=tuple(list_lesson_concerns(mistake, sources)))
        if not (session := self._sessions.note_at(path) if row.session else None):
            return row
        chore = Chore.MIGRATE if session.has_old_sections and is_current else Chore.NONE
        row = replace(row, threads=session.open_threads, chore=Chore.SHOW if session.has_hidden_records else chore)
        if not (is_current and session.is_substantial):
            return row
        return replace(
            row, worked=session.updated or session.started, concerns=tuple(list_commit_concerns(session, sources))
        )
