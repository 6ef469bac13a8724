"""Merging two versions of a file. Where they clash ours stands, and the caller keeps theirs as a copy."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.notes.keys import Keyed, key_lines, split_keys
from vault_sync.notes.line_edits import Hunk, ended_lines, hunks, with_text
from vault_sync.vault.note import MAX_NOTE_BYTES
from vault_sync.vault.properties import read_properties
from vault_sync.vault.records import STATUSES, is_record

_LINE_LISTS = (".gitignore", ".vault-sync-ignore", ".vault-sync-allow", ".vault-sync-forgotten")
_LATEST_WINS, _EARLIEST_WINS = ("updated", "modified"), ("created", "date")
_ABSENT = object()


@dataclass(frozen=True)
class Merged:
    data: bytes
    clashed: bool = False


def merge_file(path: str, base: bytes | None, ours: bytes, theirs: bytes) -> Merged:
    """`base` is None when each side created the file."""
    if ours == base or theirs in (base, ours):
        return Merged(theirs if ours == base else ours)
    if max(len(ours), len(theirs)) > MAX_NOTE_BYTES:
        return Merged(ours, True)
    try:
        old, mine, other = (decode(data).text for data in (base or b"", ours, theirs))
        if mine == other:
            return Merged(ours)
        if path.endswith(".json") and "/.obsidian/" in f"/{path}":
            settings = _merge_settings(json.loads(old or "{}"), json.loads(mine), json.loads(other))
            return Merged(json.dumps(settings, indent=2, ensure_ascii=False).encode())
        if path.endswith(_LINE_LISTS):
            text, clashed = "".join(_union(*map(ended_lines, (old, mine, other)))), False
        elif not path.lower().endswith((".md", ".txt")):
            return Merged(ours, True)  # Merged by line, a canvas or a script might no longer load.
        elif base is not None:
            text, clashed = _merge_note(old, mine, other)
        elif _is_one_entry(path, mine, other):
            text, clashed = _merge_note(_shared(mine, other), mine, other)
        else:
            return Merged(theirs) if other.startswith(mine) else Merged(ours, not mine.startswith(other))
        return Merged(with_text(ours, text), clashed)
    except (NoteError, ValueError, RecursionError):
        return Merged(ours, True)


def merge_lines(base: list[str], ours: list[str], theirs: list[str]) -> tuple[list[str], bool]:
    changes = sorted(
        (start, end, side, lines)
        for side, version in enumerate((ours, theirs))
        for start, end, lines in _line_by_line(hunks(base, version))
    )
    merged: list[str] = []
    position, clashed, first = 0, False, 0
    while first < len(changes):
        start, end = changes[first][:2]
        last = first + 1
        while last < len(changes) and (changes[last][0] < end or changes[last][1] == start):
            end, last = max(end, changes[last][1]), last + 1
        mine, other = (_applied(base, start, end, [c for c in changes[first:last] if c[2] == side]) for side in (0, 1))
        settled, is_clash = _settle(base[start:end], mine, other)
        merged += base[position:start] + settled
        position, clashed, first = end, clashed or is_clash, last
    return merged + base[position:], clashed


def _line_by_line(changes: list[Hunk]) -> Iterator[Hunk]:
    """As small as they can be, so that only changes to the very same line meet."""
    for start, end, lines in changes:
        if start < end and len(lines) in (0, end - start):
            yield from ((at, at + 1, lines[at - start : at - start + 1]) for at in range(start, end))
        else:
            yield start, end, lines


def _applied(base: list[str], start: int, end: int, changes: list[tuple[int, int, int, list[str]]]) -> list[str]:
    result: list[str] = []
    for first, last, _, lines in changes:
        result += base[start:first] + lines
        start = last
    return result + base[start:end]


def _settle(base: list[str], ours: list[str], theirs: list[str]) -> tuple[list[str], bool]:
    """One stretch that either side, or both, changed."""
    if theirs in (base, ours) or ours == base:
        return theirs if ours == base else ours, False
    if not base:  # Both added lines at one place.
        mine, other = "\n" + "".join(ours), "\n" + "".join(theirs)
        if mine in other or other in mine:
            return max(ours, theirs, key=len), False
        known = set(filter(is_record, ours))
        return ours + [line for line in theirs if line not in known], False
    if not ours or not theirs:
        return ours or theirs, False  # An edit beats a delete.
    old, mine_prose, other_prose = ([line for line in lines if not is_record(line)] for lines in (base, ours, theirs))
    records = _union(*(list(filter(is_record, lines)) for lines in (base, ours, theirs)))
    kept = theirs if mine_prose == old else ours
    wanted, present = set(records), set(kept)
    result = [line for line in kept if line in wanted or not is_record(line)]
    is_clash = mine_prose != old and other_prose not in (old, mine_prose)
    return result + [line for line in records if line not in present], is_clash


def _union(base: list[str], ours: list[str], theirs: list[str]) -> list[str]:
    """What either added, less what either removed."""
    removed, seen = set(base) - set(theirs), {*base, *ours}
    return [item for item in ours if item not in removed] + [item for item in theirs if item not in seen]


def _merge_note(base: str, ours: str, theirs: str) -> tuple[str, bool]:
    old, mine, other = map(split_keys, (base, ours, theirs))
    lines, clashed = merge_lines(ended_lines(old.body), ended_lines(mine.body), ended_lines(other.body))
    is_ours = bool(mine.keys.keys() & {"id", "session"})
    keys = {}
    for key in {**mine.keys, **other.keys}:
        keys[key], is_clash = _merge_key(key, is_ours, *(note.keys.get(key, "") for note in (old, mine, other)))
        clashed |= is_clash
    opening, is_clash = merge_lines(*(ended_lines(note.opening) for note in (old, mine, other)))
    if not any(keys.values()) and len(opening) < 2 and not (mine.opening and other.opening):
        return "".join(lines), clashed
    head = "".join(opening)
    head = head if head.lstrip().startswith("---") and head.count("---\n") == 1 else mine.opening or other.opening
    return Keyed(head, keys, mine.closing or other.closing, "".join(lines)).text, clashed or is_clash


def _merge_key(key: str, is_ours: bool, base: str, ours: str, theirs: str) -> tuple[str, bool]:
    if theirs in (base, ours) or ours == base or not (ours and theirs):
        return theirs if ours == base else ours if theirs == base else ours or theirs, False
    old, mine, other = (read_properties(f"---\n{lines}---\n").all(key) for lines in (base, ours, theirs))
    are_lists = all(_is_flat_list(lines, values) for lines, values in ((ours, mine), (theirs, other)))
    both_replaced = set(old) - set(mine) - set(other) and set(mine) - set(old) and set(other) - set(old)
    if are_lists and (is_ours or not both_replaced) and (items := _union(old, mine, other)):
        return ours if items == mine else key_lines(ours.partition(":")[0], items), False
    if len(mine) == len(other) == ours.count("\n") == theirs.count("\n") == 1:
        if key in _LATEST_WINS + _EARLIEST_WINS * is_ours and mine[0][:4].isdigit() and other[0][:4].isdigit():
            return ours if (mine > other) == (key in _LATEST_WINS) else theirs, False
        if is_ours and key == "status" and {*mine, *other} <= {*STATUSES}:
            return ours if STATUSES.index(mine[0]) >= STATUSES.index(other[0]) else theirs, False
    lines, clashed = merge_lines(*map(ended_lines, (base, ours, theirs))) if base else ([ours], True)
    merged = "".join(lines)
    return (ours, True) if read_properties(f"---\n{merged}---\n").problem else (merged, clashed)


def _is_flat_list(lines: str, values: list[str]) -> bool:
    """With nothing in it, such as a comment, a number or a nested map, that writing its items again would lose."""
    first, *rest = ended_lines(lines)
    if " #" in lines or "{" in lines or any(re.fullmatch(r"[-+.\d]+|true|false", value) for value in values):
        return False
    return len(rest) == len(values) > 0 or (not rest and first.partition(":")[2].lstrip().startswith("["))


def _is_one_entry(path: str, ours: str, theirs: str) -> bool:
    """The same list of facts, project, mistake or session, begun on two machines."""
    mine, other = (read_properties(text).first("id", "session") for text in (ours, theirs))
    return path.rpartition("/")[2] == "facts.md" or bool(mine and mine == other)


def _shared(ours: str, theirs: str) -> str:
    """The lines that both bodies have: a base from which each side has only added."""
    lines = ended_lines(split_keys(ours).body)
    for start, end, _ in reversed(hunks(lines, ended_lines(split_keys(theirs).body))):
        del lines[start:end]
    return "".join(lines)


def _merge_settings(base: Any, ours: Any, theirs: Any) -> Any:
    """Obsidian's own settings are not worth a conflict: where both changed one, ours holds."""
    if ours == base:
        return theirs
    if isinstance(ours, dict) and isinstance(theirs, dict):
        old = base if isinstance(base, dict) else {}
        keys = {**ours, **theirs}
        merged = {key: _merge_settings(*(side.get(key, _ABSENT) for side in (old, ours, theirs))) for key in keys}
        return {key: value for key, value in merged.items() if value is not _ABSENT}
    if isinstance(ours, list) and isinstance(theirs, list):
        sides = (base if isinstance(base, list) else [], ours, theirs)
        return list(map(json.loads, _union(*(list(map(json.dumps, side)) for side in sides))))
    return ours
