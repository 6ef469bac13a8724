"""Merging two versions of a file. Where they clash ours is kept, and the caller saves theirs as a copy."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from vault_hook.records import RULES_NOTE
from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.notes.keys import KeyedNote, format_key, split_keys
from vault_sync.notes.line_edits import Hunk, encode_like, find_hunks, split_lines_with_ends
from vault_sync.notes.merge_records import merge_records
from vault_sync.notes.merge_sessions import merge_owned_sections
from vault_sync.vault.marks import compute_checksum
from vault_sync.vault.note import MAX_NOTE_BYTES
from vault_sync.vault.ownership import is_session_note
from vault_sync.vault.properties import read_properties
from vault_sync.vault.record_notes import find_record_layout
from vault_sync.vault.stored_values import STATUSES, is_item_with_id

_LINE_LISTS = (
    ".gitignore",
    ".vault-sync-ignore",
    ".vault-sync-allow",
    ".vault-sync-forgotten",
    ".vault-sync-pauses",
    ".vault-sync-copies",
    ".vault-sync-excluded",
)
_LATEST_WINS, _EARLIEST_WINS = ("updated", "modified"), ("created", "date", "started")
_PAGE_COMMENT = re.compile(r"%% .*\bvault-sync\b")
_ABSENT = object()


@dataclass(frozen=True)
class MergeResult:
    data: bytes
    clashed: bool = False


def merge_file(path: str, base: bytes | None, ours: bytes, theirs: bytes) -> MergeResult:
    """Merge two versions of a file. `base` is None when each side created the file."""
    if ours == base or theirs in (base, ours):
        return MergeResult(theirs if ours == base else ours)
    if max(len(ours), len(theirs)) > MAX_NOTE_BYTES:
        return MergeResult(ours, clashed=True)
    try:
        if decode(ours).is_guess or decode(theirs).is_guess:
            return MergeResult(ours, clashed=True)  # Letters that were misread must not be written.
        old, mine, other = (decode(data).text for data in (base or b"", ours, theirs))
        if mine == other:
            return MergeResult(ours)
        if path.endswith(".json") and "/.obsidian/" in f"/{path}":
            settings = _merge_settings(json.loads(old or "{}"), json.loads(mine), json.loads(other))
            return MergeResult(json.dumps(settings, indent=2, ensure_ascii=False).encode())
        if path.endswith(_LINE_LISTS):
            text, clashed = "".join(_merge_items(*map(split_lines_with_ends, (old, mine, other)))), False
        elif not path.lower().endswith((".md", ".txt")):
            return MergeResult(ours, clashed=True)  # Merged by line, a canvas or a script might no longer load.
        elif base is not None:
            text, clashed = _merge_note(path, old, mine, other)
        elif _is_same_entry(path, mine, other):
            text, clashed = _merge_note(path, None, mine, other)
        else:
            return (
                MergeResult(theirs) if other.startswith(mine) else MergeResult(ours, clashed=not mine.startswith(other))
            )
        return MergeResult(encode_like(ours, text), clashed)
    except (NoteError, ValueError, RecursionError):
        return MergeResult(ours, clashed=True)


def merge_lines(base: list[str], ours: list[str], theirs: list[str]) -> tuple[list[str], bool]:
    """Do a three-way merge of lines. Return the result and whether it clashed; where it did, ours is kept."""
    changes = sorted(
        (start, end, side, lines)
        for side, version in enumerate((ours, theirs))
        for start, end, lines in _split_hunks(find_hunks(base, version))
    )
    merged: list[str] = []
    position, clashed, first = 0, False, 0
    while first < len(changes):
        start, end = changes[first][:2]
        last = first + 1
        while last < len(changes) and (changes[last][0] < end or changes[last][1] == start):
            end, last = max(end, changes[last][1]), last + 1
        mine, other = (
            _apply_changes(base, start, end, [c for c in changes[first:last] if c[2] == side]) for side in (0, 1)
        )
        settled, is_clash = _merge_run(base[start:end], mine, other)
        merged += base[position:start] + settled
        position, clashed, first = end, clashed or is_clash, last
    return merged + base[position:], clashed


def _split_hunks(changes: list[Hunk]) -> Iterator[Hunk]:
    """Yield the changes cut as small as they can be, so that only changes to the very same line meet."""
    for start, end, lines in changes:
        if start < end and len(lines) in (0, end - start):
            yield from ((at, at + 1, lines[at - start : at - start + 1]) for at in range(start, end))
        else:
            yield start, end, lines


def _apply_changes(base: list[str], start: int, end: int, changes: list[tuple[int, int, int, list[str]]]) -> list[str]:
    """Return the lines `base[start:end]` with one side's changes applied."""
    result: list[str] = []
    for first, last, _, lines in changes:
        result += base[start:first] + lines
        start = last
    return result + base[start:end]


def _merge_run(base: list[str], ours: list[str], theirs: list[str]) -> tuple[list[str], bool]:
    """Merge one run of lines that either side changed. Also returns whether the two clash."""
    if theirs in (base, ours) or ours == base:
        return theirs if ours == base else ours, False
    if not base:  # Both added lines at one place.
        mine, other = "\n" + "".join(ours), "\n" + "".join(theirs)
        if mine in other or other in mine:
            return max(ours, theirs, key=len), False
        if any(_PAGE_COMMENT.match(line) for line in set(ours) & set(theirs)):  # Both began one section of a page.
            return merge_lines(split_lines_with_ends(_find_shared_lines("".join(ours), "".join(theirs))), ours, theirs)
        known = set(filter(is_item_with_id, ours))
        return ours + [line for line in theirs if line not in known], False
    if not ours or not theirs:
        return ours or theirs, False  # An edit beats a delete.
    old, mine_prose, other_prose = (
        [line for line in lines if not is_item_with_id(line)] for lines in (base, ours, theirs)
    )
    records = _merge_items(*(list(filter(is_item_with_id, lines)) for lines in (base, ours, theirs)))
    kept = theirs if mine_prose == old else ours
    wanted, present = set(records), set(kept)
    result = [line for line in kept if line in wanted or not is_item_with_id(line)]
    is_clash = mine_prose != old and other_prose not in (old, mine_prose)
    return result + [line for line in records if line not in present], is_clash


def _merge_items(base: list[str], ours: list[str], theirs: list[str]) -> list[str]:
    """Return the items with what either side added, and without what either removed."""
    removed, seen = set(base) - set(theirs), {*base, *ours}
    return [item for item in ours if item not in removed] + [item for item in theirs if item not in seen]


def _merge_note(path: str, base: str | None, ours: str, theirs: str) -> tuple[str, bool]:
    """Merge the body and each property by itself. With no base, each side is taken to have only added."""
    old, mine, other = map(split_keys, (base or "", ours, theirs))
    is_session = all(is_session_note(path, text.encode(), read_properties(text)) for text in (ours, theirs))
    bodies, settled = [old.body, mine.body, other.body], dict[str, str]()
    later = max(mine, other, key=lambda note: note.keys.get("updated", ""))
    if is_session:
        bodies, settled = merge_owned_sections(old.body, mine.body, other.body, is_ours_later=later is mine)
    if base is None:
        bodies[0] = _find_shared_lines(bodies[1], bodies[2])
    if layout := find_record_layout(path, read_properties(ours)):
        lines, clashed = merge_records(bodies, layout, merge_lines)
    else:
        lines, clashed = merge_lines(*map(split_lines_with_ends, bodies))
    lines = [settled.get(line, line) for line in lines]
    is_ours = is_session or "id" in mine.keys
    # Each save sets these anew, and a title that has a check is not the user's.
    rewritten = {"branch", *(("title", "title_check") if _has_title_check(ours) and _has_title_check(theirs) else ())}
    keys = {}
    for key in {**mine.keys, **other.keys}:
        keys[key], is_clash = _merge_key(key, is_ours, *(note.keys.get(key, "") for note in (old, mine, other)))
        if is_clash and is_session and key in rewritten:
            keys[key], is_clash = later.keys[key], False
        clashed |= is_clash
    opening, is_clash = merge_lines(*(split_lines_with_ends(note.opening) for note in (old, mine, other)))
    if not any(keys.values()) and len(opening) < 2 and not (mine.opening and other.opening):
        return "".join(lines), clashed
    head = "".join(opening)
    head = head if head.lstrip().startswith("---") and head.count("---\n") == 1 else mine.opening or other.opening
    return KeyedNote(head, keys, mine.closing or other.closing, "".join(lines)).text, clashed or is_clash


def _has_title_check(text: str) -> bool:
    """Return whether the note's `title_check` matches its title, which means that we wrote that title."""
    properties = read_properties(text)
    return properties.first("title_check") == compute_checksum(properties.first("title"))


def _merge_key(key: str, is_ours: bool, base: str, ours: str, theirs: str) -> tuple[str, bool]:
    """Merge one frontmatter key's lines, and say whether they clash. `is_ours` is true of a note that we made."""
    if theirs in (base, ours) or ours == base or not (ours and theirs):
        return theirs if ours == base else ours if theirs == base else ours or theirs, False
    old, mine, other = (read_properties(f"---\n{lines}---\n").all(key) for lines in (base, ours, theirs))
    are_lists = all(_is_flat_list(lines, values) for lines, values in ((ours, mine), (theirs, other)))
    both_replaced = set(old) - set(mine) - set(other) and set(mine) - set(old) and set(other) - set(old)
    if are_lists and (is_ours or not both_replaced) and (items := _merge_items(old, mine, other)):
        return ours if items == mine else format_key(ours.partition(":")[0], items), False
    if len(mine) == len(other) == ours.count("\n") == theirs.count("\n") == 1:
        if (
            (key in _LATEST_WINS or (is_ours and key in _EARLIEST_WINS))
            and mine[0][:4].isdigit()
            and other[0][:4].isdigit()
        ):
            return ours if (mine > other) == (key in _LATEST_WINS) else theirs, False
        if is_ours and key == "status" and {*mine, *other} <= {*STATUSES}:
            return ours if STATUSES.index(mine[0]) >= STATUSES.index(other[0]) else theirs, False
    lines, clashed = merge_lines(*map(split_lines_with_ends, (base, ours, theirs))) if base else ([ours], True)
    merged = "".join(lines)
    return (ours, True) if read_properties(f"---\n{merged}---\n").problem else (merged, clashed)


def _is_flat_list(lines: str, values: list[str]) -> bool:
    """Return whether a list can be written again from its items. A comment, a number or a nested map would be lost."""
    first, *rest = split_lines_with_ends(lines)
    if " #" in lines or "{" in lines or any(re.fullmatch(r"[-+.\d]+|true|false", value) for value in values):
        return False
    return len(rest) == len(values) > 0 or (not rest and first.partition(":")[2].lstrip().startswith("["))


def _is_same_entry(path: str, ours: str, theirs: str) -> bool:
    """Return whether both are the same list of facts or rules, project, mistake or session, begun on two machines."""
    mine, other = (_read_entry_id(path, text) for text in (ours, theirs))
    return path.rpartition("/")[2] in ("facts.md", RULES_NOTE) or bool(mine and mine == other)


def _read_entry_id(path: str, text: str) -> str:
    """Return the `session` property of a session note, or the `id` property of any other."""
    properties = read_properties(text)
    return properties.first("session" if is_session_note(path, text.encode(), properties) else "id")


def _find_shared_lines(ours: str, theirs: str) -> str:
    """Return the lines that both bodies have: a base from which each side has only added."""
    lines = split_lines_with_ends(ours)
    for start, end, _ in reversed(find_hunks(lines, split_lines_with_ends(theirs))):
        del lines[start:end]
    return "".join(lines)


def _merge_settings(base: Any, ours: Any, theirs: Any) -> Any:
    """Merge Obsidian's own settings. They are not worth a conflict, so where both changed one, ours holds."""
    if ours == base:
        return theirs
    if isinstance(ours, dict) and isinstance(theirs, dict):
        old = base if isinstance(base, dict) else {}
        keys = {**ours, **theirs}
        merged = {key: _merge_settings(*(side.get(key, _ABSENT) for side in (old, ours, theirs))) for key in keys}
        return {key: value for key, value in merged.items() if value is not _ABSENT}
    if isinstance(ours, list) and isinstance(theirs, list):
        sides = (base if isinstance(base, list) else [], ours, theirs)
        return list(map(json.loads, _merge_items(*(list(map(json.dumps, side)) for side in sides))))
    return ours
