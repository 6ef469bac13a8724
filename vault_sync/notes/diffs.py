"""Logged changes as diffs that a person can read."""

import difflib
import posixpath
from collections.abc import Callable, Iterable

from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.notes.changes import Change, FileChange
from vault_sync.notes.swap import Content
from vault_sync.operations.ui import FileDiff, ShownChange

_FILES, _LINES, _LINE_CHARACTERS = 5, 60, 400  # shown at most
_LINES_COMPARED = 2000  # difflib can take time that grows with the square of this


def shown_change(change: Change, may_show: Callable[[str], bool]) -> ShownChange | None:
    """Return the change with its diffs, or None if a note that it wrote is now private, hidden or elsewhere."""
    files = _net_changes(change.files)
    written = [file for file in files if file.after is not None]
    if not written or not all(may_show(file.path) for file in written):
        return None
    removed = [file for file in files if file.after is None]
    diffs = tuple(_file_diff(file, removed) for file in written[:_FILES])
    return ShownChange(change.id, change.time, change.message, diffs, len(written) - len(diffs))


def diff_of(before: Content, after: Content) -> str:
    """Return the start of a unified diff, without its header. It is "" if either side is not text."""
    try:
        old, new = (decode(content or b"").text.splitlines() for content in (before, after))
    except NoteError:
        return ""
    same = next((number for number, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), None)
    start = max((min(len(old), len(new)) if same is None else same) - 2, 0)
    window = slice(start, start + _LINES_COMPARED)
    # The first three lines are the two names and the first range.
    lines = list(difflib.unified_diff(old[window], new[window], n=2, lineterm=""))[3:]
    shown = ["…" if line.startswith("@@") else line[:_LINE_CHARACTERS] for line in lines[:_LINES]]
    if len(lines) > _LINES:
        shown.append("… and more lines")
    return "\n".join(shown)


def _net_changes(files: Iterable[FileChange]) -> list[FileChange]:
    """One change may write a file several times."""
    by_path: dict[str, FileChange] = {}
    for file in files:
        by_path[file.path] = FileChange(file.path, by_path.get(file.path, file).before, file.after)
    return list(by_path.values())


def _file_diff(file: FileChange, removed: list[FileChange]) -> FileDiff:
    if file.before is not None:
        return FileDiff(file.path, "", diff_of(file.before, file.after))
    for old in removed:
        if old.before == file.after or posixpath.basename(old.path) == posixpath.basename(file.path):
            return FileDiff(file.path, f"moved from {old.path}", diff_of(old.before, file.after))
    return FileDiff(file.path, "new", diff_of(None, file.after))
