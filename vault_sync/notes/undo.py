"""Taking back a change, and keeping what the person has written since."""

from collections.abc import Iterator
from dataclasses import replace

from vault_sync.errors import InputError, naming_note
from vault_sync.journal import EventKind, Journal
from vault_sync.notes import swap
from vault_sync.notes.changes import UNDO_PREFIX, Author, Change, FileChange
from vault_sync.notes.writer import NoteWriter, OpenChange
from vault_sync.operations.backup import Undone


def undo_last(writer: NoteWriter, journal: Journal) -> Undone:
    """Undo the latest of Claude's changes that is not undone yet. The index must be current, to know of moves."""
    with swap.WRITING:
        latest = writer.log.last_by_claude()
        if not latest:
            raise InputError(
                "Claude has made no change on this machine that is left to undo. See `vault-sync history`."
            )
        return _undo(writer, journal, latest[0])


def undo_change(writer: NoteWriter, journal: Journal, id_: int) -> Undone:
    """Undo the change with this id, and keep those made since. The index must be current, to know of moves."""
    with swap.WRITING:
        if id_ not in writer.log.undoable_ids() or not (change := writer.log.find(id_)):
            raise InputError("That change is undone already, or too old to undo. See `vault-sync history`.")
        return _undo(writer, journal, change)


def _undo(writer: NoteWriter, journal: Journal, old: Change) -> Undone:
    remarks: list[str] = []
    with writer.change(Author.PERSON, f"{UNDO_PREFIX}{old.message}") as change:
        for file in reversed(old.files):
            if file.after is not None and not (change.vault / file.path).exists():
                file = replace(file, path=_moved_to(journal, file.path, old.time))
            remarks += _undo_file(change, file)
        writer.log.mark_undone(old)
    journal.record_all((EventKind.NOTE_UNDONE, path, {}) for path in change.paths)
    return Undone(old.message, tuple(change.paths), tuple(remarks))


def _undo_file(change: OpenChange, file: FileChange) -> Iterator[str]:
    """Bring back the file's earlier bytes, and yield what the person should know about the result."""
    on_disk = change.vault / file.path
    if file.after is not None and file.before is not None and not on_disk.exists():
        yield f"{file.path} had been moved or deleted since. It is back as it was before."
    with naming_note("undo the change to", file.path):
        copy = swap.land(on_disk, file.after, file.before, change.rewrite)
    if copy:
        yield f"The same lines of {file.path} were changed since. Its old text is in {copy}."
    if file.before is None and on_disk.exists():
        yield f"{file.path} was edited since, so it stays."
    swap.remove_empty_folders(change.vault, file.path)


def _moved_to(journal: Journal, path: str, since: str) -> str:
    for move in journal.events(EventKind.NOTE_MOVED):
        if move.path and move.time[:19] >= since[:19] and move.detail["from"] == path:
            path = move.path
    return path
