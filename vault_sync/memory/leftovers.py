"""Finds what may still tell of a forgotten session and is not ours to erase, so that `forget` can name it."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

from vault_hook.team import list_shared
from vault_sync.index import graph
from vault_sync.journal import EventKind
from vault_sync.memory.projects.directory import Projects
from vault_sync.memory.records.following import SessionRecords
from vault_sync.memory.records.traces import SessionSigns
from vault_sync.notes.undo import follow_moves


def list_written_notes(records: SessionRecords, session: str) -> list[str]:
    """Return the notes that Claude wrote or edited in a session, as far as this machine knows of them."""
    vault, moves = records.store.notes.vault, records.journal.events(EventKind.NOTE_MOVED)
    writes = (each for each in records.journal.events(EventKind.NOTE_WRITTEN) if each.detail.get("session") == session)
    paths = [follow_moves(moves, each.path, each.time) for each in writes if each.path]
    files = (Path(os.path.realpath(path)) for _, path in records.store.sessions.store.list_markdown_edits([session]))
    paths += [file.relative_to(vault).as_posix() for file in files if file.is_relative_to(vault)]
    return [path for path in paths if (vault / path).is_file()]


def list_entries(records: SessionRecords, signs: SessionSigns) -> list[str]:
    """Return the notebook entries that occurred in a session. One that stays keeps its title and its rule."""
    entries = records.store.notebook.all(with_archive=True)
    return [entry.path for entry in entries if any(signs.is_link(each.session) for each in entry.occurrences)]


def list_possible_mentions(records: SessionRecords, session_notes: Sequence[str]) -> list[str]:
    """Return the files to check for a session's name: notes that link to it, Obsidian's lists, facts and copies."""
    vault, catalog = records.store.notes.vault, records.store.notes.catalog
    linking = {other for path in session_notes for other in graph.find_backlinks(catalog, path)}
    of_obsidian = (file.relative_to(vault).as_posix() for file in vault.glob(".obsidian*/*.json"))
    return [*sorted(linking), *sorted(of_obsidian), *records.list_facts_and_copies()]


def list_sharing_projects(projects: Projects, signs: SessionSigns) -> Iterator[str]:
    """Yield the name of each project whose team's file was given records of a session."""
    for project in projects.all():
        if any(id_ in signs.record_ids for id_, *_ in list_shared(str(projects.notes.vault / project.folder))):
            yield project.name


def list_other_states(own_state: Path, session: str) -> Iterator[str]:
    """Yield this machine's other state folders that have a session's text. Moving a vault leaves one behind."""
    query = "SELECT 1 FROM sessions WHERE id = ? AND steps > 0"
    for file in sorted(own_state.parent.glob("*/sessions.sqlite")):
        with suppress(sqlite3.Error), closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as db:
            if file.parent != own_state and db.execute(query, [session]).fetchone():
                yield str(file.parent)
