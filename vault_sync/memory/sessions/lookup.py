"""Finding and reading session notes."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

from vault_sync.encoding import decode
from vault_sync.errors import InputError, NoteError, naming_note
from vault_sync.index.lookup import NoteFinder
from vault_sync.index.queries import Label
from vault_sync.memory.format.parts import Part, find_part, join_parts, split_parts
from vault_sync.memory.format.reader import MemoryNotes
from vault_sync.memory.sessions.forgotten import forgotten_marks, mark_of
from vault_sync.memory.sessions.note import ALSO, DECISIONS, DIALOGUE
from vault_sync.memory.sessions.order import SessionOrder
from vault_sync.memory.sessions.store import SessionStore
from vault_sync.notes import edit
from vault_sync.operations.sessions import SessionText
from vault_sync.vault.excerpts import MAX_READ_CHARACTERS
from vault_sync.vault.note import Note
from vault_sync.vault.records import short_id

_SHORTEST_ID_START = 4


@dataclass(frozen=True)
class Outline:
    """A note as its sections, without a session's dialogue."""

    title: str
    session: str
    date: str
    project: str
    parts: tuple[Part, ...]
    updated: str = ""  # when it was last worked on

    @property
    def decisions(self) -> list[str]:
        """The session's decisions, the latest first, taken by turns from its two lists."""
        lists = (reversed(find_part(self.parts, title).items()) for title in (DECISIONS, ALSO))
        return [item for pair in zip_longest(*lists) for item in pair if item]


@dataclass(frozen=True)
class SessionNotes:
    notes: MemoryNotes
    finder: NoteFinder
    store: SessionStore

    def latest_first(self, project: str | None = None) -> tuple[str, ...]:
        """The paths of a project's session notes, or of all."""
        return self._order.latest_first(project)

    def outline(self, path: str) -> Outline | None:
        return self.notes.read(path, _outline)

    def copies_of(self, session: str) -> list[str]:
        """The paths of all of a session's notes: conflict copies and the archive included."""
        return [path for id_, path in self.notes.catalog.labelled(Label.SESSION, session) if id_ == session]

    def path_of(self, session: str) -> str:
        """The path of a session's note, or "". The person may have moved it, or hidden it from the index."""
        known, vault = self.store.find(session), self.notes.vault
        for path in (*self.copies_of(session), known.path if known else ""):
            if path and (vault / path).is_file():
                return path
        named = (vault / self.notes.root / "sessions").glob(f"*/* ({short_id(session)}).md")
        return next((file.relative_to(vault).as_posix() for file in named), "")

    def is_forgotten(self, session: str) -> bool:
        return mark_of(session) in forgotten_marks(self.notes.vault)

    def find(self, given: str) -> tuple[str, str]:
        """Return a session's id and its note's path, from the id, the start of it, or the note's path or name."""
        given = given.strip()
        by_id = dict(reversed(self.notes.catalog.labelled(Label.SESSION, given)))
        if given in by_id or (len(by_id) == 1 and len(given) >= _SHORTEST_ID_START):
            id_ = given if given in by_id else next(iter(by_id))
            return id_, self.path_of(id_) or by_id[id_]
        if len(by_id) > 1 and given:
            raise InputError(f"Several sessions start with {given!r}. Give more of the id.")
        with suppress(NoteError):
            if (found := self.finder.find(given)) and (ids := self.notes.catalog.labels_of(found[0], Label.SESSION)):
                return ids[0], found[0]
        raise NoteError(f"There is no session {given!r}. List the sessions to find its id.")

    def read(self, path: str) -> SessionText:
        if self.finder.visibility().hides(path):
            raise NoteError("There is no such session. List the sessions to find its id.")
        with naming_note("read", path):
            parts = split_parts(decode(edit.open_note(self.notes.vault / path)[1]).text)
        shown = [
            f"## {part.title}\n{part.text}" if part.title else part.source
            for part in parts
            if part.title != DIALOGUE and (part.text or not part.title)
        ]
        more = "\n\n(With dialogue set to true, the whole note.)" if find_part(parts, DIALOGUE).text else ""
        return SessionText(path, join_parts(parts), "\n\n".join(shown)[:MAX_READ_CHARACTERS] + more)

    @cached_property
    def _order(self) -> SessionOrder:
        return SessionOrder(self.notes.catalog)


def _outline(note: Note, text: str) -> Outline:
    parts = tuple(part for part in split_parts(text) if part.title != DIALOGUE)
    first = note.properties.first
    return Outline(note.title, first("session"), note.date, note.project, parts, first("updated"))
