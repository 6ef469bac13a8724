"""Lists past sessions by project, period and changed file, each with its result."""

import os
import posixpath
import re
from fnmatch import fnmatchcase
from itertools import islice

from vault_hook.where import locate_checkout
from vault_sync.memory.sessions.lookup import SessionNotes
from vault_sync.memory.sessions.prose import join_sentences
from vault_sync.memory.sessions.reading import SessionNote
from vault_sync.operations.sessions import SessionEntry, SessionList
from vault_sync.search.filters import Filters
from vault_sync.vault.sentences import split_sentences

_RESULT_BYTES = 220
_OUTCOME = re.compile(r"^Outcome: (.*)", re.MULTILINE)
_REQUEST = re.compile(r"^(?:Asked|Why): .*", re.MULTILINE)


def list_sessions(sessions: SessionNotes, filters: Filters, *, file: str, branch: str, limit: int) -> SessionList:
    """Return the latest sessions that ran within the period and, if they are given, changed `file` on `branch`."""
    notes = filter(None, map(sessions.note_at, sessions.latest_first(filters.project or None)))
    matching = (
        _make_entry(sessions, note)
        for note in notes
        if _ran_within(note, filters) and (not file or _has_changed_path(note, file)) and branch in ("", note.branch)
    )
    entries = tuple(islice(matching, limit + 1))
    return SessionList(entries[:limit], "There are earlier ones: raise the limit." if entries[limit:] else "")


def resolve_file_filter(given: str, cwd: str) -> tuple[str, str]:
    """Return a path as session notes have it, and the checkout that it lies in, if the path says which.

    `src/app.py` does not say, but `./src/app.py` and an absolute path do.
    """
    path = os.path.expanduser(given.strip().replace("\\", "/"))
    if not (os.path.isabs(path) or re.match(r"\.\.?(?:/|$)", path)):
        return posixpath.normpath(path) if path else "", ""
    path = os.path.normpath(os.path.join(cwd, path))
    checkout = locate_checkout(path if os.path.isdir(path) else os.path.dirname(path))
    if not checkout.is_repository:
        return path.replace("\\", "/"), ""
    inside = os.path.relpath(os.path.realpath(path), os.path.realpath(checkout.root))
    return f"./{inside}".replace("\\", "/").removesuffix("/."), checkout.root


def _ran_within(note: SessionNote, filters: Filters) -> bool:
    """Whether the session was active at some time in the filters' period."""
    return note.date >= filters.since and (not filters.until or note.started[:10] <= filters.until)


def _has_changed_path(note: SessionNote, path: str) -> bool:
    """Whether the session changed this file, or one in this folder. Without `./`, it may lie in any folder."""
    files = [file.replace("\\", "/") for file in note.files]
    if any(fnmatchcase(path.removeprefix("./"), file) for file in files if "*" in file):  # as a command named them
        return True
    if path == "." or path.startswith("./"):
        return any(f"./{file}/".startswith(f"{path}/") for file in files)
    if os.path.isabs(path):
        return any(path == file or path.endswith(f"/{file}") for file in files)
    return any(f"/{path}/" in f"/{file}/" for file in files)


def _make_entry(sessions: SessionNotes, note: SessionNote) -> SessionEntry:
    """Return the row that a list of sessions shows for this note."""
    indexed = sessions.notes.catalog.note(note.path)
    return SessionEntry(
        session=note.session,
        path=note.path,
        title=note.title,
        date=note.started[:10],
        project=indexed.project if indexed else "",
        open_threads=note.open_threads,
        result=summarize_result(note.summary, note.title),
        branch=note.branch,
    )


def summarize_result(summary: str, title: str) -> str:
    """Return the first sentences of what a summary says came of the session, beyond its title."""
    outcome = _OUTCOME.search(summary)
    sentences = split_sentences(" ".join((outcome[1] if outcome else _REQUEST.sub("", summary)).split()))
    return join_sentences([each for each in sentences if each.rstrip(".") != title] or sentences, _RESULT_BYTES)
