"""Why a note that a reply quotes may no longer be true."""

import re
from dataclasses import dataclass

from vault_hook.where import locate
from vault_sync.index.lookup import superseded
from vault_sync.index.queries import IndexedNote, Label
from vault_sync.memory.format.citations import changes_since
from vault_sync.memory.mistakes.sameness import shared_words
from vault_sync.memory.projects.directory import Projects
from vault_sync.memory.sessions.lookup import SessionNotes
from vault_sync.vault.layers import Layer

_LATER_SESSIONS = 20
_CHANGE = re.compile(r"\b(?:moved|switched|migrated|replac\w+|instead|no longer|dropped)\b", re.I)


@dataclass(frozen=True)
class Remarks:
    sessions: SessionNotes
    projects: Projects

    def on(self, path: str, cwd: str) -> str:
        """What a reader who works in `cwd` should know before trusting the note, or ""."""
        catalog = self.sessions.notes.catalog
        if not (note := catalog.note(path)):
            return ""
        newer, cited = superseded(catalog).get(path), catalog.labels_of(path, Label.SOURCES)
        said = [
            f"Superseded by {newer}." if newer else "",
            "Marked as outdated." if catalog.is_outdated(path) else "",
            catalog.cached(("later change", path), lambda: self._later_change(note)),
            changes_since(self._checkout(note.project, cwd), cited) if cited else "",
        ]
        return " ".join(filter(None, said))

    def _checkout(self, project: str, cwd: str) -> str:
        """Where the project's files are on this machine, or "" if that is not known."""
        if cwd and project in ("", self.projects.name_at(cwd)):
            return locate(cwd).root
        return self.sessions.store.checkout_of(project)

    def _later_change(self, note: IndexedNote) -> str:
        """A later session's decision to change something that this session decided on."""
        paths = self.sessions.latest_first(note.project) if note.layer is Layer.SESSION else ()
        own = self.sessions.outline(note.path) if note.path in paths[1:] else None
        if not (own and own.decisions):
            return ""
        for later in filter(None, map(self.sessions.outline, paths[: paths.index(note.path)][:_LATER_SESSIONS])):
            for decision in filter(_CHANGE.search, later.decisions):
                if shared_words(re.sub(r"(?i)\b(?:decid|us|mov)\w*", "", decision), " ".join(own.decisions)):
                    return f"Later, on {later.date}: {decision}"
        return ""
