"""Writing to a note: atomically, touching only the lines that must change, and never over a newer save."""

import os
import re
import stat
import threading
from collections.abc import Callable
from pathlib import Path

from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.files import staged
from vault_sync.vault.note import MAX_NOTE_BYTES, Note, digest, parse_note, read_bytes
from vault_sync.vault.properties import read_properties
from vault_sync.vault.sections import find_section

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_LIST_OR_ROW = re.compile(r"\s*(?:[-*+] |\d+[.)] |\|)")
_ATTEMPTS = 5
_writing = threading.Lock()

# Given the note, its lines and the new lines: the range to replace, and what goes there.
Splice = Callable[[Note, list[str], list[str]], tuple[int, int, list[str]]]


def open_note(file: Path) -> tuple[Note, bytes]:
    """A note that tools may see, as it is on disk now: the index may be a moment behind."""
    data = read_bytes(file)
    note = parse_note(file.name, data)
    if note.properties.private:
        raise NoteError("it is marked private, so only its owner can open it")
    return note, data


def create(file: Path, content: str) -> str:
    """Returns the new version, as do the edits."""
    data = _within_limit((content if content.endswith("\n") or not content else content + "\n").encode())
    decode(data)  # What we write, we must be able to read.
    if file.parent.exists() and not file.parent.is_dir():
        raise NoteError(f"{file.parent.name} is a file, not a folder; choose another path")
    file.parent.mkdir(parents=True, exist_ok=True)
    with _writing, staged(file, data, 0o666) as temporary:
        try:
            os.link(temporary, file)  # Unlike a rename, this fails if the name is taken.
        except OSError:
            if os.path.lexists(file):
                raise NoteError("it exists already; use mode append or replace_section, or another path") from None
            temporary.rename(file)  # The file system has no hard links.
    return digest(data)


def append(file: Path, content: str, section: str | None = None, version: str | None = None) -> str:
    def splice(note: Note, lines: list[str], new: list[str]) -> tuple[int, int, list[str]]:
        if not new:
            raise NoteError("there is nothing to append; give some content")
        at = _end_of_text(lines, find_section(note.document, section).end) if section else len(lines)
        previous = lines[at - 1] if at else ""
        continues = _LIST_OR_ROW.match(previous) and _LIST_OR_ROW.match(new[0])
        return at, at, ["", *new] if previous.strip() and not continues else new

    return _edit(file, content, version, splice)


def replace_section(file: Path, content: str, section: str, version: str | None = None) -> str:
    def splice(note: Note, lines: list[str], new: list[str]) -> tuple[int, int, list[str]]:
        found = find_section(note.document, section)
        if new and new[0].startswith("#") and new[0].strip("# ").casefold() == found.path[-1].casefold():
            new = _lines_of("\n".join(new[1:]))  # The heading stays; do not write it twice.
        end = max(found.body, _end_of_text(lines, found.end))
        start = next((i for i in range(found.body, end) if lines[i].strip()), found.body)
        return start, end, new

    return _edit(file, content, version, splice)


def _edit(file: Path, content: str, version: str | None, splice: Splice) -> str:
    new = _lines_of(content)
    opening = read_properties("\n".join(new) + "\n")
    brings_frontmatter = opening.lines and opening.values
    with _writing:
        for _ in range(_ATTEMPTS):
            note, before = open_note(file)
            if version and version != digest(before):
                raise NoteError("it has changed since you read it; read it again")
            if before.strip() and brings_frontmatter:
                raise NoteError("the content opens with frontmatter, which cannot go inside a note; leave it out")
            if not os.access(file, os.W_OK):
                raise NoteError("it is read-only")
            after = _within_limit(_spliced(note, before, new, splice))
            mode = stat.S_IMODE(file.stat().st_mode)
            with staged(file, after, mode) as temporary:
                temporary.chmod(mode)
                # Editors take no lock. Looking again after the slow part leaves a gap of microseconds.
                if read_bytes(file) == before:
                    temporary.replace(file)
                    return digest(after)
    raise NoteError("another program keeps changing it; try again in a moment")


def _spliced(note: Note, data: bytes, new: list[str], splice: Splice) -> bytes:
    decoded = decode(data)
    lines = _LINE.findall(decoded.exact)
    first_end = re.search(r"\r\n|\r|\n", decoded.exact)
    line_end = first_end[0] if first_end else "\n"
    start, end, inserted = splice(note, lines, new)
    head = "".join(lines[:start])
    if head and inserted and not head.endswith(("\n", "\r")):
        head += line_end
    result = decoded.encode(head + "".join(line + line_end for line in inserted) + "".join(lines[end:]))
    decode(result)
    return result


def _lines_of(content: str) -> list[str]:
    lines = re.split(r"\r\n|\r|\n", content)
    filled = [i for i, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _end_of_text(lines: list[str], end: int) -> int:
    """`end`, moved back over blank lines: they belong to the gap before the next heading."""
    end = min(end, len(lines))
    while end and not lines[end - 1].strip():
        end -= 1
    return end


def _within_limit(data: bytes) -> bytes:
    if len(data) > MAX_NOTE_BYTES:
        raise NoteError(f"it would be larger than {MAX_NOTE_BYTES // 1_000_000} MB; start another note")
    return data
