"""Removes a session for good: its note and all that was made from it, on every machine."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vault_hook.recording import name_notices
from vault_hook.state import CALLS, State
from vault_sync.errors import NoteError
from vault_sync.index.queries import Label
from vault_sync.journal import EventKind
from vault_sync.memory import leftovers
from vault_sync.memory.briefing.told import ToldLog
from vault_sync.memory.records.following import SessionRecords
from vault_sync.memory.records.traces import SessionSigns, list_forgotten_signs, plan_removal
from vault_sync.memory.sessions.forgotten import FORGOTTEN_FILE, hash_id, make_hash_mark, read_forgotten_marks
from vault_sync.memory.upkeep import RecordUpkeep
from vault_sync.notes.changes import Author
from vault_sync.vault.names import is_note_name
from vault_sync.vault.note import read_bytes
from vault_sync.vault.stored_values import short_id

_CLEANED = "forgotten.json"
_SHORTEST_ID_START = 4
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class Removal:
    """What forgetting a session deleted, and which notes that mention it remain."""

    session: str
    removed: tuple[str, ...]  # the paths of its notes and of its notebook entries
    staying: tuple[str, ...]  # notes that Claude wrote in it, entries that it shares, and the user's that link to it
    shared_in: tuple[str, ...]  # the projects whose team's file has records of it
    other_states: tuple[str, ...]  # this machine's state folders for other vaults, which have it too


class SessionEraser:
    """Erases sessions that the user has forgotten, on this machine or another."""

    def __init__(self, following: SessionRecords, upkeep: RecordUpkeep, told: ToldLog, state: State) -> None:
        self._following, self._upkeep, self._told = following, upkeep, told
        self._sessions, self._projects = following.store.sessions, following.store.projects
        self._state, self._followed_marks = state, frozenset[str]()
        self._changes = self._sessions.notes.catalog.follow_changes()
        self._changes.take()  # From here on it has paths, such as those that changed while the service was down.
        self._quoted = deque[SessionSigns]()  # forgotten sessions that a note has brought back; any thread may add

    def forget(self, given: str) -> Removal:
        """Mark a session as forgotten, and remove it.

        A whole id need not have a note yet: the mark then keeps it from getting one.
        """
        store = self._sessions.store
        with self._projects.lock:
            id_ = given if store.find(given) or _UUID.fullmatch(given) else self._find_id(given)
            edited = (os.path.realpath(path) for _, path in store.list_markdown_edits([id_]))  # as memory files are
            names = [id_, *(step.id for step in store.steps(id_)), *edited]
            self._add_marks([*(hash_id(name) for name in names if name), make_hash_mark(short_id(id_))])
            removal = self._erase_session(id_)
            self._following.journal.record(EventKind.SESSION_FORGOTTEN, session=id_)
            return removal

    def erase_forgotten_sessions(self) -> None:
        """Erase from this machine the sessions that another machine has forgotten. Cheap when there are none."""
        catalog, changed = self._sessions.notes.catalog, self._changes.take()
        if not (marks := read_forgotten_marks(self._sessions.notes.vault)):
            return
        # New marks make us read all our notes and the whole undo log. The stored hash spares each start that work.
        has_new_marks = marks != self._followed_marks and self._state.read(_CLEANED).get("marks") != _hash_marks(marks)
        self.look_for_forgotten([*(changed or ()), *(self._following.list_own_notes() if has_new_marks else ())])
        # A merge brings a note back if another machine had edited it.
        returned = catalog.cached(
            marks, lambda: {id_ for id_, _ in catalog.list_labelled_notes(Label.SESSION) if hash_id(id_) in marks}
        )
        with self._projects.lock:
            for id_ in returned:
                self._erase_session(id_)
            has_erased = self._erase_quoted([self._quoted.popleft() for _ in range(len(self._quoted))])
            if has_new_marks:
                has_erased |= self._clean_state(marks)
            if has_erased:
                self._upkeep.compact_state()
            elif has_new_marks:  # Deleting a session's note adds a mark too, but leaves nothing to erase.
                self._upkeep.drop_leftovers()
            if has_new_marks:
                self._state.keep("", _CLEANED, {"marks": _hash_marks(marks)})
            self._followed_marks = marks

    def look_for_forgotten(self, changed: Iterable[str]) -> None:
        """Have a forgotten session erased again if one of these notes quotes it.

        Another machine can write such a note before it hears of the forgetting, and deliver it at any later time.
        """
        paths = list(filter(is_note_name, changed))
        if paths and (marks := read_forgotten_marks(self._sessions.notes.vault)):
            remover = plan_removal(self._read_notes(paths), marks)
            if remover and any(remover.clean_file(path, data) != data for path, data in self._read_notes(paths)):
                self._quoted.extend(remover.sessions)

    def _erase_quoted(self, quoted: Iterable[SessionSigns]) -> bool:
        """Remove these sessions from our notes, unless a note has their path again. Return whether any was removed."""
        vault = self._sessions.notes.vault
        gone = [signs for signs in quoted if not any((vault / path).exists() for path in signs.paths)]
        for signs in gone:
            self._following.erase(signs)
        return bool(gone)

    def _add_marks(self, marks: Iterable[str]) -> None:
        """Add these marks to the vault's list of what is forgotten."""
        known = read_forgotten_marks(self._sessions.notes.vault)
        if new := [mark for mark in dict.fromkeys(marks) if mark not in known]:
            with self._projects.writer.change(Author.SERVICE, "Forget a session") as change:
                change.prepend(FORGOTTEN_FILE, "".join(f"{mark}\n" for mark in new))

    def _find_id(self, given: str) -> str:
        """Return a session's id from its id, the start of its id, its hash or its note's path, even if it is hidden."""
        hidden = [
            id_
            for id_, paths in self._sessions.unindexed.find_everywhere().items()
            if given in (id_, short_id(id_), *paths) or (len(given) >= _SHORTEST_ID_START and id_.startswith(given))
        ]
        is_only_match = len(hidden) == 1 and not self._sessions.notes.catalog.list_labelled_notes(Label.SESSION, given)
        return hidden[0] if is_only_match else self._sessions.find(given)[0]

    def _erase_session(self, id_: str) -> Removal:
        """Delete a session's notes, records and stored steps, and report what was deleted and what remains."""
        sessions = self._sessions
        unindexed = sessions.unindexed.find_everywhere().get(id_, ())
        copies = [*sessions.copies_of(id_), sessions.path_of(id_), *unindexed]
        notes = list(filter(None, dict.fromkeys(copies)))
        signs = self._following.read_signs(id_, notes)
        written = [*leftovers.list_written_notes(self._following, id_), *leftovers.list_entries(self._following, signs)]
        mentioning = leftovers.list_possible_mentions(self._following, notes)
        removed = self._following.erase(signs)
        # By these, another machine finds the names in its own logs.
        self._add_marks(map(hash_id, (*signs.paths, *removed)))
        self._told.forget(id_, removed)
        self._drop_steps(id_)
        self._upkeep.compact_state()
        staying = [*written, *(path for path in mentioning if signs.may_be_in(self._read_note(path)))]
        return Removal(
            session=id_,
            removed=tuple(removed),
            staying=tuple(path for path in dict.fromkeys(staying) if path not in removed),
            shared_in=tuple(leftovers.list_sharing_projects(self._projects, signs)),
            other_states=tuple(leftovers.list_other_states(Path(self._state.folder), id_)),
        )

    def _clean_state(self, marks: frozenset[str]) -> bool:
        """Remove the sessions that have these marks from the state folder. Return whether its logs had any."""
        vault, log = self._sessions.notes.vault, self._projects.writer.log
        # What this machine wrote before it heard of the forgetting may quote the session, in the vault and in the log.
        remover = plan_removal(log.iter_versions(), marks)
        self._erase_quoted(remover.sessions if remover else ())
        logged = {*self._following.journal.list_paths(), *log.list_paths()}
        if signs := list_forgotten_signs((path for path in logged if not (vault / path).exists()), marks):
            self._following.clean_logs(signs, gone=())
        for session in self._sessions.store.where("steps > 0 OR path != ''"):
            if hash_id(session.id) in marks:
                self._drop_steps(session.id)
        self._told.forget_where(lambda session: hash_id(session) in marks)
        return bool(remover or signs)

    def _drop_steps(self, id_: str) -> None:
        """Delete a session's stored transcript steps, and clear the path of its note."""
        self._sessions.store.update(id_, path="")
        self._sessions.store.drop_text(id_)
        Path(self._state.folder, CALLS, name_notices(id_)).unlink(missing_ok=True)

    def _read_notes(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Yield the path and the bytes of each note that can be read."""
        return ((path, data) for path in paths if (data := self._read_note(path)))

    def _read_note(self, path: str) -> bytes:
        """Return a note's bytes, or b"" if it cannot be read."""
        with suppress(OSError, NoteError):
            return read_bytes(self._sessions.notes.vault / path)
        return b""


def _hash_marks(marks: Iterable[str]) -> str:
    """Return one hash for a set of marks."""
    return short_id(*sorted(marks))
