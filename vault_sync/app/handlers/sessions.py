"""Session notes: writing, listing, reading, forgetting and importing them."""

import os

from vault_sync.app.application import Application
from vault_sync.app.dispatch import handles
from vault_sync.app.handlers.notes import read_note
from vault_sync.app.handlers.records import queue_user_notices
from vault_sync.app.handlers.search import resolve_branch
from vault_sync.backup.repositories import find_repository
from vault_sync.memory.chats.importing import import_chats
from vault_sync.memory.records.crystallizing import save_agent_summary
from vault_sync.memory.sessions import importing, listing
from vault_sync.memory.sessions.callers import Caller
from vault_sync.operations import sessions as ops
from vault_sync.operations.notes import NoteText, ReadNote
from vault_sync.search.filters import parse_filters
from vault_sync.settings import mask_url_passwords
from vault_sync.vault.stored_values import short_id


@handles(ops.CrystallizeSession)
def crystallize_session(app: Application, request: ops.CrystallizeSession, caller: Caller) -> ops.Crystallized:
    """Write an agent's summary into its session's note, and store its decisions and open work as records."""
    with app.memory.lock:
        saved, added = save_agent_summary(app.memory.record_writer, caller, request)
    queue_user_notices(app, caller, added)
    app.refresh_snapshot()
    return saved


@handles(ops.ListSessions)
def list_sessions(app: Application, request: ops.ListSessions, caller: Caller) -> ops.SessionList:
    projects = app.memory.projects
    project = projects.find_name_at(caller.cwd) if request.project == "." else ""
    file, checkout = listing.resolve_file_filter(request.file, caller.cwd)
    filters = parse_filters(
        project or request.project or projects.find_name_at(checkout), since=request.since, until=request.until
    )
    return listing.list_sessions(
        app.memory.sessions, filters, file=file, branch=resolve_branch(request.branch, caller.cwd), limit=request.limit
    )


@handles(ops.GetSessionNote)
def get_session_note(app: Application, request: ops.GetSessionNote, caller: Caller) -> NoteText | ops.SessionText:
    """Return a session's note, with its dialogue only if that is asked for."""
    _, path = app.memory.sessions.find(request.session_id)
    return read_note(app, ReadNote(path), caller) if request.dialogue else app.memory.sessions.read(path)


@handles(ops.Forget)
def forget_session(app: Application, request: ops.Forget, caller: Caller) -> ops.Forgotten:
    """Remove a session's note for good, from git's history too where that is possible."""
    removal = app.memory.eraser.forget(request.session)
    app.refresh_snapshot()
    app.backups.commit_now()
    obstacle = app.backups.erase_forgotten()
    app.backup_worker.request_sync()
    repository = find_repository(app.vault_paths)
    names = (
        repository.line("log", "--all", "--name-only", "--format=", may_fail=True) if repository and obstacle else ""
    )
    return ops.Forgotten(
        session=removal.session,
        removed=removal.removed,
        in_git_history=bool(names) and (bool(removal.removed) or f"({short_id(removal.session)})" in names),
        staying=removal.staying,
        shared_in=removal.shared_in,
        other_states=removal.other_states,
        obstacle=obstacle,
        is_history_clean=bool(repository) and not obstacle,
        remote=mask_url_passwords(app.settings().backup_remote),
    )


@handles(ops.ImportTranscript)
def import_transcript(app: Application, request: ops.ImportTranscript, caller: Caller) -> ops.Imported:
    with app.backup_worker.batch_commits():
        return importing.import_transcript(app.memory.saver, request.file, request.session, request.cwd)


@handles(ops.ImportChats)
def import_chat_batch(app: Application, request: ops.ImportChats, caller: Caller) -> ops.ImportedChats:
    with app.backup_worker.batch_commits():
        return import_chats(app.memory.saver, request.chats)


@handles(ops.ImportMemory)
def import_memory(app: Application, request: ops.ImportMemory, caller: Caller) -> ops.Imported:
    """Copy a folder of Claude Code's memory files into the vault, unless its project is excluded."""
    memory = app.memory
    if not memory.claude_memory.may_copy(request.cwd):
        return ops.Imported(ops.ImportResult.EXCLUDED)
    with app.backup_worker.batch_commits(), memory.lock:
        count = memory.claude_memory.copy_folder(os.path.realpath(request.file), request.cwd)
    result = ops.ImportResult.MEMORY_FILE if count else ops.ImportResult.UNCHANGED
    return ops.Imported(result, memory.projects.find_name_at(request.cwd), count or 1)
