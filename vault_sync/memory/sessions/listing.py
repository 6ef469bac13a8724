"""Lists past sessions by project, period and changed file, each with its result."""

import os
import posixpath
import re
from itertools import islice

from vault_hook.where import locate
from vault_sync.memory.format.literal import one_line
from vault_sync.memory.format.parts import find_part
from vault_sync.memory.sessions.lookup import Outline, SessionNotes
from vault_sync.memory.sessions.note import FILES, SUMMARY, THREADS
from vault_sync.memory.sessions.prose import sentences_in
from vault_sync.operations.sessions import SessionEntry, SessionList
from vault_sync.search.filters import Filters

_RESULT_BYTES = 220
_OUTCOME = re.compile(r"^Outcome: (.*)", re.MULTILINE)
_REQUEST = re.compile(r"^(?:Asked|Why): .*", re.MULTILINE)


def list_sessions(notes: SessionNotes, filters: Filters, file: str, limit: int) -> SessionList:
    """Return the latest sessions that ran within the period, and changed `file` if one is given."""
    matching = (
        _entry(path, outline)
        for path in notes.latest_first(filters.project or None)
        if (outline := notes.outline(path)) and _ran_within(outline, filters) and (not file or _changed(outline, file))
    )
    entries = tuple(islice(matching, limit + 1))
    return SessionList(entries[:limit], "There are earlier ones: raise the limit." if entries[limit:] else "")


def file_in_checkout(given: str, cwd: str) -> tuple[str, str]:
    """Return a path as session notes have it, and the checkout that it lies in, if the path says which.

    `src/app.py` does not say, but `./src/app.py` and an absolute path do.
    """
    path = os.path.expanduser(given.strip().replace("\\", "/"))
    if not (os.path.isabs(path) or re.match(r"\.\.?(?:/|$)", path)):
        return posixpath.normpath(path) if path else "", ""
    path = os.path.normpath(os.path.join(cwd, path))
    checkout = locate(path if os.path.isdir(path) else os.path.dirname(path))
    if not checkout.is_repository:
        return path.replace("\\", "/"), ""
    inside = os.path.relpath(os.path.realpath(path), os.path.realpath(checkout.root))
    return f"./{inside}".replace("\\", "/").removesuffix("/."), checkout.root


def _ran_within(outline: Outline, filters: Filters) -> bool:
    last_day = max(outline.date, outline.updated[:10])
    return last_day >= filters.since and (not filters.until or outline.date <= filters.until)


def _changed(outline: Outline, path: str) -> bool:
    """Whether the session changed this file, or one in this folder. Without `./`, it may lie in any folder."""
    files = [item.strip("`").replace("\\", "/") for item in find_part(outline.parts, FILES).items()]
    if path == "." or path.startswith("./"):
        return any(f"./{file}/".startswith(f"{path}/") for file in files)
    if os.path.isabs(path):
        return any(path == file or path.endswith(f"/{file}") for file in files)
    return any(f"/{path}/" in f"/{file}/" for file in files)


def _entry(path: str, outline: Outline) -> SessionEntry:
    threads = tuple(find_part(outline.parts, THREADS).items())
    result = _result(find_part(outline.parts, SUMMARY).shown, outline.title)
    return SessionEntry(outline.session, path, outline.title, outline.date, outline.project, threads, result)


def _result(summary: str, title: str) -> str:
    """Return the first sentences of what a summary says came of the session, beyond its title."""
    outcome = _OUTCOME.search(summary)
    sentences = sentences_in(" ".join((outcome[1] if outcome else _REQUEST.sub("", summary)).split()))
    result = ""
    for sentence in [each for each in sentences if each.rstrip(".") != title] or sentences:
        if result and len(f"{result} {sentence}".encode()) > _RESULT_BYTES:
            break
        result = f"{result} {sentence}".strip()
    return one_line(result, _RESULT_BYTES)
