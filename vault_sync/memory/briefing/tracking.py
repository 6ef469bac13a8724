"""Keeps the projects' history in step with the catalog, by reading only the notes that have changed."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.index.lookup import superseded
from vault_sync.index.queries import IndexedNote, Label
from vault_sync.memory.briefing.concerns import concerns_of_pitfall, concerns_of_session
from vault_sync.memory.briefing.decisions import is_lasting_rule
from vault_sync.memory.briefing.history import KeptNote, ProjectHistory
from vault_sync.memory.briefing.items import PastSession
from vault_sync.memory.briefing.overview import pitfall_item
from vault_sync.memory.mistakes.notebook import mistake_from
from vault_sync.memory.projects.directory import Projects
from vault_sync.memory.projects.page import RECIPE
from vault_sync.memory.sessions.note import DIALOGUE
from vault_sync.memory.sessions.reading import read_session_note
from vault_sync.vault.conflicts import is_conflict_copy
from vault_sync.vault.layers import Layer
from vault_sync.vault.note import read_bytes

# A project's page is derived from this many of its latest substantial sessions, and of those with a lasting rule.
LATEST_SESSIONS, SESSIONS_WITH_RULES = 60, 20
_TRACKED = (Layer.SESSION, Layer.MISTAKES, Layer.FACTS, Layer.OVERVIEW)


class HistoryTracker:
    """Any thread may use it. Hold `lock` from an `update` until the stale projects have been marked as fresh."""

    def __init__(self, history: ProjectHistory, projects: Projects) -> None:
        self.history, self._projects = history, projects
        self.lock = threading.RLock()
        self.changed_layers: set[Layer] = set()  # since `acknowledge` was last called
        self.has_lost_notes = False
        self._notes, self._catalog = projects.notes, projects.notes.catalog
        self._changes = self._catalog.follow_changes()
        self._superseded: set[str] = set()
        self._current_names: Mapping[str, str] | None = None  # None while all notes have to be compared

    def update(self) -> None:
        """Takes in the notes that have changed. The first call compares every note's version."""
        with self.lock:
            changed, names = self._changes.take(), self._projects.current_names()
            old_names, self._current_names = self._current_names, None  # in case this call fails halfway
            if changed is None or names != old_names:
                changed = {*self.history.paths(), *(path for layer in _TRACKED for path in self._catalog.notes(layer))}
            now_superseded = set(superseded(self._catalog))
            changed |= now_superseded ^ self._superseded
            self._superseded = now_superseded
            for path in sorted(changed):
                self._take_in(path, names)
            self._current_names = names

    def compare_all(self) -> None:
        """Has the next `update` compare every note's version."""
        self._current_names = None

    def acknowledge(self) -> None:
        """Says that `changed_layers` and `has_lost_notes` have been acted on."""
        self.changed_layers, self.has_lost_notes = set(), False

    def sessions(self, project: str) -> list[PastSession]:
        """Returns the sessions that the project's page is derived from, the latest first."""
        return self._read(self.history.sessions(project, LATEST_SESSIONS, SESSIONS_WITH_RULES))

    def session(self, path: str) -> PastSession | None:
        """Returns any session's note, or None if it is hidden."""
        note = self._catalog.note(path)
        return next(iter(self._read([(path, note.stamp)])), None) if note else None

    def _read(self, versions: Iterable[tuple[str, str]]) -> list[PastSession]:
        return [session for path, version in versions if (session := _read_session(self._notes.vault, path, version))]

    def _take_in(self, path: str, current_names: Mapping[str, str]) -> None:
        note, old = self._catalog.note(path), self.history.find(path)
        kept = None
        if note and note.layer in _TRACKED and not note.archived and not is_conflict_copy(path):
            project = current_names.get(note.project, note.project)
            version = f"{RECIPE} {note.stamp} {project} {path in self._superseded}"
            if old and old[0] == version:
                return
            kept = self._with_content(KeptNote(path, version, note.layer, project), note)
        if kept or old:
            self.changed_layers |= {layer for layer in (kept and kept.layer, old and old[1]) if layer}
            self.has_lost_notes |= not kept
            self.history.replace(path, kept)

    def _with_content(self, kept: KeptNote, note: IndexedNote) -> KeptNote:
        path = note.path
        if self._catalog.is_outdated(path) or path in self._superseded or not kept.project:
            return kept
        sources = self._catalog.labels_of(path, Label.SOURCES)
        if note.layer is Layer.MISTAKES:
            mistake = self._notes.read(path, mistake_from)
            if pitfall := mistake and pitfall_item(mistake):
                return replace(kept, pitfall=pitfall, concerns=tuple(concerns_of_pitfall(pitfall, sources)))
        elif self._catalog.labels_of(path, Label.SESSION):
            session = _read_session(self._notes.vault, path, kept.version)
            if session and session.is_substantial:
                return replace(
                    kept,
                    worked=session.note.updated or note.date,
                    has_rule=any(map(is_lasting_rule, session.note.decisions)),
                    concerns=tuple(concerns_of_session(session, sources)),
                )
        return kept


@lru_cache(maxsize=512)
def _read_session(vault: Path, path: str, version: str) -> PastSession | None:
    """The dialogue is most of a note, and is cut off before parsing."""
    try:
        text = decode(read_bytes(vault / path)).text
    except (OSError, NoteError):
        return None
    return PastSession(path, read_session_note(text.partition(f"\n## {DIALOGUE}\n")[0]))
