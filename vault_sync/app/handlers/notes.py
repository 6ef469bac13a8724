"""Reading, writing, editing, moving and listing notes."""

import sqlite3
from contextlib import suppress

from vault_sync.app.application import Application
from vault_sync.app.dispatch import handles
from vault_sync.app.privacy import mask_hidden_session_links
from vault_sync.app.workers.indexing import INDEX_SECONDS
from vault_sync.errors import InputError, NoteError, PrivateNoteError, naming_note
from vault_sync.index import graph
from vault_sync.journal import EventKind
from vault_sync.memory.sessions.callers import Caller
from vault_sync.notes.replacements import NoMatchError
from vault_sync.notes.requests import check_edit, check_write, edit_content, move_content, write_content
from vault_sync.operations import notes as ops
from vault_sync.search.listing import list_page
from vault_sync.vault.excerpts import MAX_READ_CHARACTERS, OpenedDocument, cut_excerpt, open_document
from vault_sync.vault.names import is_note_name
from vault_sync.vault.pdf import find_page_heading
from vault_sync.vault.record_notes import find_record_layout
from vault_sync.vault.sources import is_in_source


@handles(ops.ReadNote, needs_index=False)
def read_note(app: Application, request: ops.ReadNote, caller: Caller) -> ops.NoteText:
    return read_note_text(app, request, MAX_READ_CHARACTERS)


def read_note_text(app: Application, request: ops.ReadNote, most: int) -> ops.NoteText:
    """Return a note or a part of it with its links, in at most `most` characters. Refuse a hidden note."""
    if request.section and request.lines:
        raise InputError("Give either section or lines, not both.")
    app.indexing.wait_for_names()
    if not (found := app.finder.find(request.path, any_type=True)):
        raise NoteError(f"There is no note {request.path}. Search for it to find its path.")
    path, heading = found
    may_show = app.memory.records.privacy_filter()
    with naming_note("read", path):
        opened = open_document(app.vault_paths.vault / path)
        if app.memory.notebook.indexed_at(path) and not may_show(path):
            raise PrivateNoteError("its session's note is hidden")
        if find_record_layout(path, opened.note.properties):
            _refresh_project_page(app, path, opened)
            opened = open_document(app.vault_paths.vault / path)
        section = request.section or ("" if request.lines else heading)
        part = cut_excerpt(opened.note.document, opened.text, find_page_heading(path, section), request.lines, most)
    links = () if is_in_source(path) else opened.note.links
    targets = dict.fromkeys(link.target for link in links if link.target)
    resolved = {
        name: to for name in targets if (to := graph.find_link_target(app.catalog, path, name)) and may_show(to)
    }
    return ops.NoteText(
        path=path,
        version=opened.version,
        first_line=part.first_line,
        last_line=part.last_line,
        total_lines=part.total_lines,
        truncated=bool(part.how_to_read_on),
        text=part.text,
        links=tuple(dict.fromkeys(resolved.values())),
        unresolved_links=tuple(target for target in targets if target not in resolved),
        backlinks=tuple(filter(may_show, graph.find_backlinks(app.catalog, path))),
        how_to_read_on=part.how_to_read_on,
    )


def _refresh_project_page(app: Application, path: str, page: OpenedDocument) -> None:
    """Update a project's page before it is read, since a note that it quotes may just have been hidden."""
    may_show = app.finder.privacy_filter()
    linked = {graph.find_link_target(app.catalog, path, link.target) for link in page.note.links if link.target}
    if hidden := [each for each in linked if each and not may_show(each)]:
        app.indexing.queue_paths(hidden)
        app.indexing.wait(INDEX_SECONDS)
    app.refresh_snapshot()


@handles(ops.WriteNote, needs_index=False)
def write_note(app: Application, request: ops.WriteNote, caller: Caller) -> ops.Written:
    """Create a note, append to one or replace a section, and note that in the journal."""
    check_write(request)
    # A path that ends in `.md` means that path alone.
    if request.mode is ops.WriteMode.CREATE or is_note_name(request.path.strip()):
        path = app.finder.exact_path(request.path)
    else:
        app.indexing.wait_for_names()
        path = app.finder.find_or_name_note(request.path)
    written = write_content(app.writer, path, request, caller.agent)
    _journal_write(app, path, caller, mode=written.mode, version=written.version)
    return written


@handles(ops.EditNote, needs_index=False)
def edit_note(app: Application, request: ops.EditNote, caller: Caller) -> ops.Edited:
    """Replace one text in a markdown note or change its properties, and note that in the journal."""
    check_edit(request)
    path = _find_writable_path(app, request.path)
    if not is_note_name(path):
        raise NoteError(f"{path} is not a markdown note, so it cannot be edited. Write a note that links to it.")
    try:
        edited = edit_content(app.writer, path, request, caller.agent)
    except NoMatchError:
        # The places that it quotes could show a private session's title, which `read_note` leaves out of this note.
        text = open_document(app.vault_paths.vault / path).text
        if mask_hidden_session_links(text, app.finder) == text:
            raise
        raise NoteError(f"Cannot edit {path}: `old` must stand in it exactly once; read the note again.") from None
    if edited.changed:
        _journal_write(app, path, caller, mode="edit", version=edited.version)
    return edited


@handles(ops.MoveNote, needs_index=False)
def move_note(app: Application, request: ops.MoveNote, caller: Caller) -> ops.Moved:
    """Move or rename a file of the vault, update the links to it, and note that in the journal."""
    moved = move_content(app.writer, _find_writable_path(app, request.path), request.to, caller.agent)
    _journal_write(app, moved.path, caller, mode="move")
    return moved


@handles(ops.ListNotes, needs_index=False)
def list_notes(app: Application, request: ops.ListNotes, caller: Caller) -> ops.Listing:
    app.indexing.wait_for_names()
    return list_page(app.vault_paths.vault, app.catalog, request, app.memory.records.privacy_filter())


def _find_writable_path(app: Application, given: str) -> str:
    """Return the path of the vault's file that `given` names. Raise if there is none, or it is in a source."""
    app.indexing.wait_for_names()
    path, heading = app.finder.find(given, any_type=True) or ("", "")
    if not path or heading:
        raise NoteError(f"There is no note {given}. Search for it to find its path.")
    if is_in_source(path):
        raise NoteError(f"{path} is in a source, and vault-sync never changes those. Change the file itself.")
    # As for `write_note`, a path that ends in `.md` means that path alone.
    if is_note_name(given.strip()) and path != app.finder.exact_path(given):
        raise NoteError(f"There is no note {given}. If you mean {path}, give that path.")
    return path


def _journal_write(app: Application, path: str, caller: Caller, **detail: str) -> None:
    """Note a write in the journal. A failure is ignored, since an error would make the caller write twice."""
    if caller.session:
        detail["session"] = caller.session
    with suppress(sqlite3.Error):
        app.journal.record(EventKind.NOTE_WRITTEN, path, **detail)
