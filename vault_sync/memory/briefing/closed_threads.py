"""Keeps a session note's `open_threads` property in step with the threads that the person closes or opens again."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from vault_sync.errors import NoteError
from vault_sync.memory.briefing.items import PastSession, key_of
from vault_sync.memory.format.reader import MemoryNotes
from vault_sync.memory.projects.page import Edits, Section
from vault_sync.memory.sessions.findings import Finding
from vault_sync.memory.sessions.note import OPEN_THREADS, threads_property
from vault_sync.memory.sessions.reading import read_session_note
from vault_sync.notes.changes import Author
from vault_sync.notes.keys import with_properties
from vault_sync.notes.writer import NoteWriter
from vault_sync.vault.note import Note


class ClosedThreads:
    """A thread is closed by a tick in its note, or by ticking or striking it on the project's page."""

    def __init__(self, notes: MemoryNotes, writer: NoteWriter) -> None:
        self._notes, self._writer = notes, writer
        self._had_closed: set[str] = set()  # the paths of notes, so that the last tick can be taken back

    def note_in(self, sessions: Sequence[PastSession], edits: Edits) -> None:
        """Bring the property up to date. A note in which no thread was ever closed is left alone."""
        closed = edits.ticked | edits.removed
        for session in sessions:
            still_open = _open(session.note.threads, closed)
            if len(still_open) < len(session.note.threads):
                self._had_closed.add(session.path)
            if session.path not in self._had_closed:
                continue
            if self._notes.read(session.path, _listed) not in (None, threads_property(still_open)):
                # The note may be read-only or just made private, which is the person's choice.
                with suppress(NoteError), self._writer.change(Author.SERVICE, "Note which threads are open") as change:
                    change.revise(session.path, partial(_with_open_threads, closed))


def _open(threads: Sequence[Finding], closed: frozenset[str]) -> list[Finding]:
    return [each for each in threads if not each.is_ticked and key_of(Section.THREADS, each.text) not in closed]


def _listed(note: Note, text: str) -> list[str]:
    return list(note.properties.all(OPEN_THREADS))


def _with_open_threads(closed: frozenset[str], text: str) -> str:
    listed = threads_property(_open(read_session_note(text).threads, closed))
    return with_properties(text, {OPEN_THREADS: listed}) if text else text  # It may have been moved meanwhile.
