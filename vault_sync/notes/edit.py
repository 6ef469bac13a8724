"""Writing to a note: atomically, touching only the lines that must change, and never over a newer save."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from vault_sync.encoding import decode
from vault_sync.errors import NoteError, NoteExistsError, PrivateNoteError
from vault_sync.notes.line_edits import LINE, line_end_of, with_text
from vault_sync.notes.property_edits import PropertyValue, property_replacements
from vault_sync.notes.replacements import exact_replacement, replaced
from vault_sync.notes.splice import Splice, appending, lines_of, replacing
from vault_sync.notes.swap import Content, Rewrite, rewrite
from vault_sync.vault.note import MAX_NOTE_BYTES, Note, digest, parse_note, read_bytes
from vault_sync.vault.properties import read_properties

_PRIVATE = "it is marked private, so only its owner can open it"

# It is given the note, its lines and the new lines.
Plan = Callable[[Note, list[str], list[str]], Splice]


def open_note(file: Path) -> tuple[Note, bytes]:
    """Return a note and its bytes as they are on disk now, or raise if it is private."""
    data = read_bytes(file)
    return _parsed(file, data), data


def create(file: Path, content: str, write: Rewrite = rewrite) -> str:
    """Create the note, and return its version. The edits below return the new version too."""
    data = _within_limit((content if content.endswith("\n") or not content else content + "\n").encode())
    decode(data)  # What we write, we must be able to read.

    def created(before: Content) -> bytes:
        if before is not None:
            raise NoteExistsError("it exists already; use mode append or replace_section, or another path")
        return data

    write(file, created)
    return digest(data)


def append(file: Path, content: str, section: str = "", version: str = "", write: Rewrite = rewrite) -> str:
    return _edit(file, content, version, partial(appending, section=section), write)


def replace_section(file: Path, content: str, section: str, version: str = "", write: Rewrite = rewrite) -> str:
    return _edit(file, content, version, partial(replacing, section=section), write)


def replace_text(file: Path, old: str, new: str, version: str = "", write: Rewrite = rewrite) -> str:
    """Replace the one place where `old` stands, and return the new version."""

    def change(note: Note, data: bytes) -> bytes:
        result = replaced(data, [exact_replacement(decode(data).text, old, new)])
        if (problem := read_properties(decode(result).text).problem) and not note.properties.problem:
            raise NoteError(f"after this edit, {problem}; quote the value, or use `properties`")
        return result

    return _change(file, version, change, write)


def set_properties(file: Path, values: Mapping[str, PropertyValue], version: str = "", write: Rewrite = rewrite) -> str:
    """Set these properties, remove those whose value is None, and return the new version."""

    def change(note: Note, data: bytes) -> bytes:
        for key, value in values.items():
            data = replaced(data, property_replacements(decode(data).text, key, value))
        return data

    return _change(file, version, change, write)


def revise(file: Path, change: Callable[[str], str], write: Rewrite = rewrite) -> None:
    """Rewrite one of our own notes. `change` maps text to text, and is given "" if there is no note yet."""

    def revised(before: Content) -> Content:
        text = decode(before or b"").text
        if read_properties(text).private:
            raise PrivateNoteError(_PRIVATE)
        new = change(text)
        return before if new == text else _within_limit(with_text(before or b"", new))

    write(file, revised)


def _parsed(file: Path, data: bytes) -> Note:
    note = parse_note(file.name, data, with_history=True)
    if note.properties.private:
        raise PrivateNoteError(_PRIVATE)
    return note


def _edit(file: Path, content: str, version: str, plan: Plan, write: Rewrite) -> str:
    new = lines_of(content)
    opening = read_properties("\n".join(new) + "\n")
    # An entry between two rules can be valid YAML too, but it opens with a gap or a heading.
    brings_frontmatter = opening.lines and opening.values and new[1].strip()[:1] not in ("", "#")

    def change(note: Note, data: bytes) -> bytes:
        if data.strip() and brings_frontmatter:
            raise NoteError("the content opens with frontmatter, which cannot go inside a note; leave it out")
        return _spliced(note, data, new, plan)

    return _change(file, version, change, write)


def _change(file: Path, version: str, change: Callable[[Note, bytes], bytes], write: Rewrite) -> str:
    """Change an existing note that is neither private nor read-only, and return its new version."""

    def edited(before: Content) -> bytes:
        if before is None:
            raise FileNotFoundError(file)
        note = _parsed(file, before)
        if version and version != digest(before):
            raise NoteError("it has changed since you read it; read it again")
        if not os.access(file, os.W_OK):
            raise NoteError("it is read-only")
        return _within_limit(change(note, before))

    return digest(write(file, edited) or b"")


def _spliced(note: Note, data: bytes, new: list[str], plan: Plan) -> bytes:
    decoded = decode(data)
    lines, line_end = LINE.findall(decoded.exact), line_end_of(decoded.exact)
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
