"""Writing to a note: atomically, touching only the lines that must change, and never over a newer save."""

import os
import re
import stat
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from vault_sync.encoding import decode
from vault_sync.errors import NoteError, NoteExistsError
from vault_sync.files import patiently, staged
from vault_sync.vault.note import MAX_NOTE_BYTES, Note, digest, parse_note, read_bytes
from vault_sync.vault.properties import read_properties
from vault_sync.vault.splice import Splice, appending, lines_of, replacing

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_ATTEMPTS = 5
_writing = threading.Lock()

# It is given the note, its lines and the new lines.
Plan = Callable[[Note, list[str], list[str]], Splice]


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
                raise NoteExistsError(
                    "it exists already; use mode append or replace_section, or another path"
                ) from None
            temporary.rename(file)  # The file system has no hard links.
    return digest(data)


def append(file: Path, content: str, section: str | None = None, version: str | None = None) -> str:
    return _edit(file, content, version, partial(appending, section=section))


def replace_section(file: Path, content: str, section: str, version: str | None = None) -> str:
    return _edit(file, content, version, partial(replacing, section=section))


def _edit(file: Path, content: str, version: str | None, plan: Plan) -> str:
    new = lines_of(content)
    opening = read_properties("\n".join(new) + "\n")
    # An entry between two rules can be valid YAML too, but it opens with a gap or a heading.
    brings_frontmatter = opening.lines and opening.values and new[1].strip()[:1] not in ("", "#")
    with _writing:
        for _ in range(_ATTEMPTS):
            note, before = open_note(file)
            if version and version != digest(before):
                raise NoteError("it has changed since you read it; read it again")
            if before.strip() and brings_frontmatter:
                raise NoteError("the content opens with frontmatter, which cannot go inside a note; leave it out")
            if not os.access(file, os.W_OK):
                raise NoteError("it is read-only")
            after = _within_limit(_spliced(note, before, new, plan))
            mode = stat.S_IMODE(file.stat().st_mode)
            with staged(file, after, mode) as temporary:
                temporary.chmod(mode)
                if patiently(partial(_replace_if_unchanged, file, before, temporary)):
                    return digest(after)
    raise NoteError("another program keeps changing it; try again in a moment")


def _replace_if_unchanged(file: Path, before: bytes, temporary: Path) -> bool:
    """Editors take no lock. Looking again after the slow part leaves a gap of microseconds."""
    if read_bytes(file) != before:
        return False
    temporary.replace(file)
    return True


def _spliced(note: Note, data: bytes, new: list[str], plan: Plan) -> bytes:
    decoded = decode(data)
    lines = _LINE.findall(decoded.exact)
    first_end = re.search(r"\r\n|\r|\n", decoded.exact)
    line_end = first_end[0] if first_end else "\n"
    splice = plan(note, decoded.text.split("\n")[: len(lines)], new)
    head = "".join(lines[: splice.start])
    if head and splice.new and not head.endswith(("\n", "\r")):
        head += line_end
    result = decoded.encode(head + "".join(line + line_end for line in splice.new) + "".join(lines[splice.end :]))
    if note.properties.lines != read_properties(decode(result).text).lines and data.strip():
        raise NoteError("its `---` lines would turn the top of the note into frontmatter; write a rule as `***`")
    return result


def _within_limit(data: bytes) -> bytes:
    if len(data) > MAX_NOTE_BYTES:
        raise NoteError(f"it would be larger than {MAX_NOTE_BYTES // 1_000_000} MB; start another note")
    return data
