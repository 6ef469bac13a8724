"""Finds and reads session notes, wherever the user has moved them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from vault_sync.encoding import decode
from vault_sync.errors import InputError, NoteError, naming_note
from vault_sync.index import graph
from vault_sync.index.lookup import NoteFinder
from vault_sync.index.queries import Label
from vault_sync.memory.format.parts import find_part, join_parts, split_parts
from vault_sync.memory.format.reader import MemoryNotes
from vault_sync.memory.sessions.forgotten import hash_id, make_deletion_mark, read_forgotten_marks
from vault_sync.memory.sessions.note import DIALOGUE
from vault_sync.memory.sessions.order import SessionOrder
from vault_sync.memory.sessions.reading import SessionNote, read_session_note
from vault_sync.memory.sessions.store import SessionStore
from vault_sync.memory.sessions.unindexed import UnindexedSessions
from vault_sync.notes import edit
from vault_sync.operations.sessions import SessionText
from vault_sync.vault.excerpts import MAX_READ_CHARACTERS
from vault_sync.vault.facts import SESSION_DIGITS
from vault_sync.vault.names import has_dot_part
from vault_sync.vault.stored_values import short_id
from vault_sync.vault.visibility import is_hidden_file

_SHORTEST_ID_START = 4
_HASH_IN_LINK = re.compile(r"(?:^|\()([0-9a-f]{8})(?:\)|$)")


@dataclass(frozen=True)
class SessionNotes:
    """The vault's session notes, by session, project or link."""

    notes: MemoryNotes
    finder: NoteFinder
    store: SessionStore

    def latest_first(self, project: str | None = None) -> tuple[str, ...]:
        """Return the paths of a project's session notes, or of all."""
        return self._order.latest_first(project)

    def note_at(self, path: str) -> SessionNote | None:
        """Return what the note says, or None if it is hidden or gone."""
        return self.notes.read_text(path, read_session_note)

    def notes_at(self, paths: Sequence[str]) -> list[SessionNote]:
        """Return what those of the notes say that are visible."""
        return self.notes.read_texts(paths, read_session_note)

    def has_only_scripted_runs(self, project: str) -> bool:
        """Whether the project has sessions, and a script ran each of them."""
        paths = self.latest_first(project) if project else ()
        return bool(paths) and all(note.is_scripted for note in map(self.note_at, paths) if note)

    def copies_of(self, session: str) -> list[str]:
        """Return the paths of all of a session's indexed notes, conflict copies and the archive included."""
        return [path for id_, path in self.notes.catalog.list_labelled_notes(Label.SESSION, session) if id_ == session]

    def path_of(self, session: str) -> str:
        """Return the path of a session's note, which may be hidden, or "" if it has none."""
        known, vault = self.store.find(session), self.notes.vault
        expected = [*self.copies_of(session), *([known.path] if known and known.path else [])]
        if path := next((path for path in expected if (vault / path).is_file()), ""):
            return path
        if expected:
            self.unindexed.look_again()
        found = [*self._list_named(session), *self.unindexed.paths().get(session, ())]
        return next((path for path in found if (vault / path).is_file()), "")

    def _list_named(self, session: str) -> Iterator[str]:
        """Yield the files that are named as the session's note. An import asks this for each, so `glob` is too slow."""
        ending = f" ({short_id(session)}).md"
        for year in (self.notes.vault / self.notes.root / "sessions").glob("*/"):
            with suppress(OSError):
                names = [name for name in os.listdir(year) if name.endswith(ending)]
                yield from (f"{self.notes.root}sessions/{year.name}/{name}" for name in names)

    def follow_link(self, link: str) -> str:
        """Return the indexed note that a record's link or session hash leads to, or ""."""
        if self.notes.catalog.note(f"{link}.md"):
            return f"{link}.md"
        return (
            self._map_hashes().get(find_session_hash(link))
            or graph.find_link_target(self.notes.catalog, "", link)
            or ""
        )

    def find_note_of_fact(self, fact_id: str) -> str:
        """Return the indexed note of the session that recorded a fact, or ""."""
        by_start = self.notes.catalog.cached(
            "sessions by fact", lambda: {hash_[:SESSION_DIGITS]: path for hash_, path in self._map_hashes().items()}
        )
        return by_start.get(fact_id[:SESSION_DIGITS], "")

    def _map_hashes(self) -> dict[str, str]:
        """Map each indexed session's hash to its note."""
        catalog = self.notes.catalog
        return catalog.cached(
            "sessions by hash",
            lambda: {short_id(id_): path for id_, path in reversed(catalog.list_labelled_notes(Label.SESSION))},
        )

    def is_hidden(self, path: str) -> bool:
        """Whether the note at this path is private, or lies in a folder that is ignored."""
        return has_dot_part(path) or is_hidden_file(self.finder.visibility(), path)

    def is_forgotten(self, session: str) -> bool:
        """Whether the user has had this session erased with `forget`."""
        return hash_id(session) in read_forgotten_marks(self.notes.vault)

    def was_deleted(self, session: str) -> bool:
        """Whether the user has deleted the session's note, which must then not be written again."""
        known = self.store.find(session)
        had_note = (known and known.path) or make_deletion_mark(session) in read_forgotten_marks(self.notes.vault)
        return bool(had_note) and not self.path_of(session)

    def find(self, given: str) -> tuple[str, str]:
        """Return a session's id and its note's path, from the id, its start, its tag, or the note's path or name."""
        given, catalog = given.strip(), self.notes.catalog
        by_id = dict(reversed(catalog.list_labelled_notes(Label.SESSION, given)))
        if given in by_id or (len(by_id) == 1 and len(given) >= _SHORTEST_ID_START):
            id_ = given if given in by_id else next(iter(by_id))
            return id_, self.path_of(id_) or by_id[id_]
        if len(by_id) > 1 and given:
            raise InputError(
                f"Several sessions start with {given!r}. Give more of the id: {', '.join(list(by_id)[:10])}"
            )
        with suppress(NoteError):
            path = (
                self.follow_link(given) if find_session_hash(given) == given else (self.finder.find(given) or [""])[0]
            )
            if ids := catalog.list_label_values(path, Label.SESSION):
                return ids[0], path
        raise NoteError(f"There is no session {given!r}. List the sessions to find its id.")

    def read(self, path: str) -> SessionText:
        """Return a session note's whole text, and a version without the dialogue. Raises NoteError if it is hidden."""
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
    def unindexed(self) -> UnindexedSessions:
        return UnindexedSessions(self.notes.vault, self.notes.catalog)

    @cached_property
    def _order(self) -> SessionOrder:
        return SessionOrder(self.notes.catalog)


def find_session_hash(link: str) -> str:
    """Return the hash of a session's id, which its note has in its name, or "" if the note was renamed without it."""
    return "".join(_HASH_IN_LINK.findall(link)[-1:])


def tag_session(session: str) -> str:
    """Return a short name by which `find` knows a session. Only a random id can be told by its start."""
    is_random = re.fullmatch(r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f-]{21}", session)
    return session[:6] if is_random else short_id(session)
