"""Backup, a note's history, and undo."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from vault_sync.app.application import Application
from vault_sync.app.dispatch import handles
from vault_sync.app.workers.indexing import INDEX_SECONDS
from vault_sync.backup.releasing import allow_secrets, undelete
from vault_sync.backup.repositories import find_repository
from vault_sync.backup.status import get_backup_status
from vault_sync.backup.versions import NoteHistory, Version, choose_version, read_version
from vault_sync.encoding import decode
from vault_sync.errors import GitError, InputError, naming_note
from vault_sync.journal import EventKind, Journal
from vault_sync.memory.records.traces import plan_removal
from vault_sync.memory.sessions.callers import Caller
from vault_sync.memory.sessions.forgotten import read_forgotten_marks
from vault_sync.notes.undo import undo_last
from vault_sync.notes.writer import NoteWriter
from vault_sync.operations import backup as ops

_WAIT_SECONDS = 20.0


@handles(ops.Backup, needs_index=False)
def run_backup(app: Application, request: ops.Backup, caller: Caller) -> ops.BackupStatus | ops.BackupUnderWay:
    """Commit, merge and push, after releasing any held file that the request names. If slow, return a ticket."""
    backups, worker = app.backups, app.backup_worker
    app.memory.exclusions.publish()
    if request.allow or request.undelete:
        backups.commit_now()  # to know what is held
    if request.allow:
        allow_secrets(app.writer, backups.state.holds, request.allow, request.allow_version)
    if request.undelete:
        try:
            undelete(find_repository(app.vault_paths), backups.state.committed.deletions_held)
        finally:
            app.indexing.queue_paths([""])
    ticket = request.ticket if worker.has_issued(request.ticket) else worker.request_sync(request.confirm_deletions)
    if not worker.wait(ticket, _WAIT_SECONDS):
        return ops.BackupUnderWay(ticket)
    if fault := backups.state.fault:
        raise GitError(fault)
    return get_backup_status(backups)


@handles(ops.History, needs_index=False)
def show_history(
    app: Application, request: ops.History, caller: Caller
) -> ops.Versions | ops.VersionText | ops.Restored | ops.DeletedNotes:
    """List a note's versions, or show or restore one. Without a note, list the deleted notes."""
    app.backups.commit_now()
    past = NoteHistory(find_repository(app.vault_paths), app.finder, app.writer)
    if not request.note:
        if request.show or request.restore:
            raise InputError("Name the note too, as in `vault-sync history wiki/Topic.md --restore VERSION`.")
        return ops.DeletedNotes(tuple(past.deleted()))
    path, versions = past.find(request.note)
    if request.restore:
        version = _remove_forgotten(app, path, choose_version(versions, request.restore))
        restored = past.restore(path, version, latest=versions[0])
        app.backups.commit_now()
        app.journal.record(EventKind.NOTE_RESTORED, path, version=restored.version)
        app.refresh_snapshot()  # This takes out again what the version had of hidden sessions.
        return restored
    if request.show:
        with naming_note("show", path):
            return ops.VersionText(path, decode(read_version(choose_version(versions, request.show))).exact)
    shown = (ops.NoteVersion(v.id, v.time, v.author, v.message, v.path, v.diff()) for v in versions[: request.limit])
    return ops.Versions(path, tuple(shown), len(versions))


def _remove_forgotten(app: Application, path: str, version: Version) -> Version:
    """Return a version without what it has of forgotten sessions. Refuse one that belongs wholly to such a session."""
    content = read_version(version)
    if not (remover := plan_removal([(path, content)], read_forgotten_marks(app.vault_paths.vault))):
        return version
    if (cleaned := remover.clean_file(path, content)) is None:
        raise InputError(f"{path} belongs to a forgotten session, so it is not restored. --show prints its text.")
    return replace(version, read=lambda: (cleaned, cleaned))


@handles(ops.Undo, needs_index=False)
def undo_last_change(app: Application, request: ops.Undo, caller: Caller) -> ops.Undone:
    return carry_out_undo(app, partial(undo_last, skip=request.skip))


def carry_out_undo(app: Application, take_back: Callable[[NoteWriter, Journal], ops.Undone]) -> ops.Undone:
    """Bring the index up to date, call `take_back`, and commit what that undid by itself."""
    app.backups.commit_now()
    app.indexing.queue_paths([""])
    app.indexing.wait(INDEX_SECONDS)  # It is the indexer that notices a move.
    undone = take_back(app.writer, app.journal)
    app.backups.commit_now()
    app.refresh_snapshot()
    return undone
