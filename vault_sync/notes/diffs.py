"""Logged changes as diffs that a person can read, with the changed words marked."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.journal import EventKind, Journal
from vault_sync.notes.changes import Change, ChangeLog, FileChange
from vault_sync.notes.line_edits import find_hunks
from vault_sync.notes.swap import Content
from vault_sync.notes.undo import follow_moves
from vault_sync.operations.ui import Diff, DiffLine, FileDiff, ShownChange

_CONTEXT_LINES = 2
_FILES, _LINES, _LINES_OF_A_RUN, _PART_CHARACTERS = 5, 60, 20, 300  # in a short diff
_MOST_WORD_PAIRS = 3000**2  # A larger stretch is marked as a whole, since comparing it would take seconds.
_WORD = re.compile(r"[^\W\u0e00-\u0eff\u3040-\u9fff]+|\S")  # In scripts without spaces, each character is a word.
_GAP = DiffLine(" ", ("…",))


def list_shown_changes(log: ChangeLog, journal: Journal, may_show: Callable[[str], bool]) -> dict[int, dict[str, str]]:
    """Return the changes that can be undone and shown, the latest first, each with where its notes are now.

    A change is left out if a note that it wrote is now private, hidden or deleted.
    """
    moves, shown = journal.events(EventKind.NOTE_MOVED), {}
    for id_ in log.list_undoable_ids():
        time, paths = log.list_written(id_)
        moved = {path: follow_moves(moves, path, time) for path in paths}
        places = {path: path if (log.vault / path).exists() else moved[path] for path in paths}  # as undo finds them
        if paths and all(map(may_show, [*moved.values(), *places.values()])):
            shown[id_] = places
    return shown


def show_change(change: Change, title: str, places: dict[str, str], is_whole: bool) -> ShownChange:
    """Return a change with its diffs. `places` has the present path of each file that it wrote."""
    files = _combine_by_path(change.files)
    written = [file for file in files if file.path in places]
    removed = [file for file in files if file.after is None]
    diffs = tuple(
        _diff_file(file, places[file.path], removed, is_whole) for file in written[: None if is_whole else _FILES]
    )
    return ShownChange(change.id, change.time, change.author, title, diffs, len(written) - len(diffs))


def make_diff(before: Content, after: Content, is_whole: bool) -> Diff:
    """Return the changed lines amid a few others: all of them, or a sample. It is empty unless both sides are text."""
    try:
        old, new = (decode(content or b"").text.splitlines() for content in (before, after))
    except NoteError:
        return Diff()
    lines: list[DiffLine] = []
    is_cut = False
    for run in _list_runs(old, new):
        if not is_whole and len(lines) >= _LINES:
            return Diff((*lines, _GAP), is_cut=True)
        shown = run if is_whole else _shorten_run(run)
        is_cut |= shown != run
        lines += shown
    return Diff(tuple(lines), is_cut)


def _list_runs(old: list[str], new: list[str]) -> Iterator[list[DiffLine]]:
    """Yield the diff in runs of lines that have the same sign."""
    kept = [(-1, -1), *_match_unchanged(old, new), (len(old), len(new))]
    shown_to = 0
    for (old_at, new_at), (old_end, new_end) in pairwise(kept):
        removed, added = old[old_at + 1 : old_end], new[new_at + 1 : new_end]
        if not (removed or added):
            continue
        between = [DiffLine(" ", (line,)) for line in old[shown_to : old_at + 1]]
        if len(between) > 2 * _CONTEXT_LINES + 1:
            between[_CONTEXT_LINES if shown_to else 0 : -_CONTEXT_LINES] = [_GAP]
        yield between
        yield from _mark_words(removed, added)
        shown_to = old_end
    if old != new:
        yield [DiffLine(" ", (line,)) for line in old[shown_to : shown_to + _CONTEXT_LINES]]


def _match_unchanged(old: Sequence[str], new: Sequence[str], **limit: int) -> list[tuple[int, int]]:
    """Return the old and the new index of each item that did not change."""
    # Items that only one side has are set aside first. difflib would take a repetitive stretch between two as changed.
    shared = set(old) & set(new)
    old_places, new_places = ([at for at, item in enumerate(side) if item in shared] for side in (old, new))
    changed = find_hunks([old[at] for at in old_places], [new[at] for at in new_places], **limit)
    pairs: list[tuple[int, int]] = []
    old_at = new_at = 0
    for start, end, inserted in [*changed, (len(old_places), 0, [])]:
        pairs += zip(old_places[old_at:start], new_places[new_at : new_at + start - old_at], strict=True)
        old_at, new_at = end, new_at + start - old_at + len(inserted)
    return pairs


def _mark_words(removed: list[str], added: list[str]) -> Iterator[list[DiffLine]]:
    """Yield the removed lines and then the added ones. Where they have words in common, the others are marked."""
    old, new = (_WORD.findall("\n".join(lines)) for lines in (removed, added))
    kept = _match_unchanged(old, new, most_pairs=_MOST_WORD_PAIRS)
    for side, (sign, lines) in enumerate((("-", removed), ("+", added))):
        unchanged = {pair[side] for pair in kept}
        is_changed = (bool(kept) and at not in unchanged for at in range(len(old) + len(new)))
        yield [DiffLine(sign, _split_line(line, is_changed)) for line in lines]


def _split_line(line: str, is_changed: Iterator[bool]) -> tuple[str, ...]:
    """Return the line's parts, unchanged and changed by turns. Takes one value from `is_changed` for each word."""
    cuts = [0]
    follows_change = False
    for word, is_word_changed in zip(_WORD.finditer(line), is_changed, strict=False):
        if is_word_changed and follows_change:
            cuts[-1] = word.end()
        elif is_word_changed:
            cuts += word.span()
        follows_change = is_word_changed
    return tuple(line[start:end] for start, end in pairwise([*cuts, len(line)]))


def _shorten_run(run: list[DiffLine]) -> list[DiffLine]:
    """Return the first lines of a run with their long parts cut, and a line that counts the rest."""
    shown = [replace(line, parts=tuple(map(_shorten_part, line.parts))) for line in run[:_LINES_OF_A_RUN]]
    return [*shown, DiffLine(" ", (f"… and {len(run) - len(shown):,} more",))] if len(run) > len(shown) else shown


def _shorten_part(text: str) -> str:
    """Return the text with an ellipsis in place of its middle, if it is too long."""
    half = _PART_CHARACTERS // 2
    return text if len(text) <= _PART_CHARACTERS else f"{text[:half]} … {text[-half:]}"


def _combine_by_path(files: Iterable[FileChange]) -> list[FileChange]:
    """Return one change for each path, from its first content to its last. A file may be written several times."""
    by_path: dict[str, FileChange] = {}
    for file in files:
        by_path[file.path] = FileChange(file.path, by_path.get(file.path, file).before, file.after)
    return list(by_path.values())


def _diff_file(file: FileChange, place: str, removed: list[FileChange], is_whole: bool) -> FileDiff:
    """Return one file's diff. A new file counts as moved if one in `removed` had its content or its name."""
    if file.before is not None:
        return FileDiff(place, "", make_diff(file.before, file.after, is_whole))
    for old in removed:
        if old.before == file.after or posixpath.basename(old.path) == posixpath.basename(file.path):
            return FileDiff(place, f"moved from {old.path}", make_diff(old.before, file.after, is_whole))
    return FileDiff(place, "new", make_diff(None, file.after, is_whole))
