"""Bringing a project's page up to date."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from vault_sync.errors import NoteError
from vault_sync.index import graph
from vault_sync.memory.briefing.closed_threads import ClosedThreads
from vault_sync.memory.briefing.items import PastSession
from vault_sync.memory.briefing.overview import ON_THE_PAGE, Overview, overview_of
from vault_sync.memory.briefing.tracking import HistoryTracker
from vault_sync.memory.projects import page
from vault_sync.memory.projects.directory import Projects
from vault_sync.notes.changes import Author
from vault_sync.vault.note import Note


@dataclass(frozen=True)
class ProjectState:
    """All that is derived for one project."""

    name: str
    page_path: str  # "" if it has no page that we may read
    page_text: str
    edits: page.Edits
    sessions: list[PastSession]
    overview: Overview


class ProjectPages:
    def __init__(self, projects: Projects, tracker: HistoryTracker) -> None:
        self._projects, self._tracker = projects, tracker
        self._closed_threads = ClosedThreads(projects.notes, projects.writer)
        self._last: tuple[object, Overview] | None = None

    def state_of(self, name: str) -> ProjectState:
        """Returns what the project's notes say now. Call `HistoryTracker.update` first."""
        project = self._projects.named(name)
        text = self._projects.notes.read(project.path, _text) if project else None
        edits, sessions = page.read_edits(text or ""), self._tracker.sessions(name)
        pitfalls = self._tracker.history.pitfalls(name, ON_THE_PAGE[page.Section.PITFALLS] + len(edits.removed))
        # Writing a page changes a note of the project, so the same question comes again at once.
        inputs, last = (sessions, pitfalls, edits.removed), self._last
        overview = last[1] if last and last[0] == inputs else overview_of(sessions, pitfalls, edits)
        self._last = inputs, overview
        return ProjectState(name, project.path if project and text else "", text or "", edits, sessions, overview)

    def write(self, state: ProjectState) -> None:
        """Puts the derived lines into the page. One that never had any is left alone while there are none."""
        self._closed_threads.note_in(state.sessions, state.edits)
        lines = state.overview.page_lines()
        if not state.page_path or not (lines or page.has_derived_sections(state.page_text)):
            return
        catalog, sources = self._projects.notes.catalog, {line.source for line in lines}

        def may_link(path: str) -> bool:
            return path in sources or bool(catalog.note(graph.target_of(catalog, state.page_path, path) or ""))

        def with_lines(text: str) -> str:
            return page.with_lines(text, lines, may_link) if text else text  # It may have been moved meanwhile.

        if with_lines(state.page_text) != state.page_text:
            with suppress(NoteError):  # It is read-only or was just made private, which is the person's choice.
                self._revise(state.page_path, f"Update the page of {state.name}", with_lines)

    def renew(self) -> list[str]:
        """Writes the pages of the projects whose notes have changed, and returns their paths."""
        with self._tracker.lock:
            self._tracker.update()
            states = [self.state_of(name) for name in self._tracker.history.stale_projects() if name]
            for state in states:
                self.write(state)
        return [state.page_path for state in states if state.page_path]

    def _revise(self, path: str, message: str, revision: Callable[[str], str]) -> None:
        with self._projects.writer.change(Author.SERVICE, message) as change:
            change.revise(path, revision)


def _text(note: Note, text: str) -> str:
    return text
