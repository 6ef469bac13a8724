"""The operations that read and write one note."""

import os
import re
import sqlite3
from contextlib import suppress
from pathlib import Path

from vault_sync.encoding import decode
from vault_sync.errors import InputError, NoteError, NoteExistsError
from vault_sync.index import graph
from vault_sync.notes import edit
from vault_sync.notes.changes import Author
from vault_sync.operations import Outcome
from vault_sync.redaction import fingerprints, redact, without_private
from vault_sync.service.engine import Engine
from vault_sync.service.lookup import exact_path, find_note, named_or_new
from vault_sync.service.screen import screen
from vault_sync.service.scribe import INDEX_SECONDS, about, visibility_of, writing
from vault_sync.vault import paths
from vault_sync.vault.note import Note, digest, read_bytes
from vault_sync.vault.sections import find_block, find_section
from vault_sync.vault.visibility import is_note_name

MAX_READ_CHARACTERS = 40_000  # Claude Code turns a result of over 50,000 into a short preview
_LINKS_SHOWN = 30


def read_note(engine: Engine, path: str, section: str = "", lines: str = "") -> Outcome:
    if section and lines:
        raise InputError("Give either section or lines, not both.")
    _catch_up(engine)
    visibility = visibility_of(engine)
    if not (found := find_note(engine, visibility, path)):
        raise NoteError(f"There is no note {path}. Search for it to find its path.")
    path, heading = found
    with about("read", path):
        note, data = edit.open_note(engine.vault_paths.vault / path)
        every_line = decode(data).text.removesuffix("\n").split("\n")
        first, last = _range(note, len(every_line), section or ("" if lines else heading), lines)
    text = "\n".join(every_line[first - 1 : last])
    more = ""
    if len(text) > MAX_READ_CHARACTERS:
        whole_lines = text.rfind("\n", 0, MAX_READ_CHARACTERS)
        text = text[: whole_lines if whole_lines >= 0 else MAX_READ_CHARACTERS]
        wanted, last = last, first + text.count("\n")
        more = f"Line {last} is cut short. " if whole_lines < 0 else ""
        more += f"There is more: read lines {last + 1}-{wanted}." if last < wanted else ""
    targets = dict.fromkeys(link.target for link in note.links if link.target)
    may_show = screen(engine, visibility)
    resolved = {name: to for name in targets if (to := graph.target_of(engine.catalog, path, name)) and may_show(to)}
    links = list(dict.fromkeys(resolved.values()))
    backlinks = list(filter(may_show, graph.backlinks(engine.catalog, path)))
    header = f"## {path} (lines {first}-{last} of {len(every_line)}, version {digest(data)})"
    footer = "\n".join(filter(None, [more.strip(), _listed("Links", links), _listed("Backlinks", backlinks)]))
    return Outcome(
        f"{header}\n{text}" + (f"\n\n{footer}" if footer else ""),
        {
            "path": path,
            "version": digest(data),
            "first_line": first,
            "last_line": last,
            "total_lines": len(every_line),
            "truncated": bool(more),
            "text": text,
            "links": links,
            "unresolved_links": [target for target in targets if target not in resolved],
            "backlinks": backlinks,
        },
    )


def write_note(
    engine: Engine, path: str, content: str, mode: str = "create", section: str = "", version: str = ""
) -> Outcome:
    if mode == "replace_section" and not section:
        raise InputError("replace_section needs the argument section: the heading whose text is to be replaced.")
    if mode == "create" and (section or version):
        raise InputError("section and version go with mode append or replace_section.")
    if mode == "create" or is_note_name(path.strip()):  # A path that ends in `.md` means that path alone.
        path = exact_path(engine, visibility_of(engine), path)
    else:
        _catch_up(engine)
        path = named_or_new(engine, visibility_of(engine), path)
    file = engine.vault_paths.vault / path
    if redact(path) != path:
        raise InputError("The path looks like it holds a secret. Choose another.")
    given, content = content, without_private(content)
    # A secret that the person put in the note is theirs, and must survive a rewrite of its section.
    content = redact(content, _secrets_of(file) if mode == "replace_section" else ())
    verb = "Replace a section of" if mode == "replace_section" else "Append to" if os.path.exists(file) else "Create"
    with about("write", path), writing(engine, Author.CLAUDE, f"{verb} {path}") as writer:
        if mode == "create" or (mode == "append" and not (section or version or file.exists())):
            paths.check_portable(engine.vault_paths.vault, path)
            try:
                mode, version = "create", edit.create(file, content, writer.rewrite)
            except NoteExistsError:
                if mode == "create":
                    raise
        if mode == "append":
            version = edit.append(file, content, section, version, writer.rewrite)
        elif mode == "replace_section":
            version = edit.replace_section(file, content, section, version, writer.rewrite)
    # The note is written. If the journal fails now, an error would only make the caller write it twice.
    with suppress(sqlite3.Error):
        engine.journal.record("note.written", path, mode=mode, version=version)
    done = {"create": "Created", "append": "Appended to", "replace_section": f"Replaced {section!r} in"}[mode]
    remark = " Likely secrets and <private> text were left out." if content != given else ""
    data = {"path": path, "mode": mode, "version": version, "redacted": bool(remark)}
    return Outcome(f"{done} {path} (version {version}).{remark}", data)


def _secrets_of(file: Path) -> set[str]:
    try:
        return fingerprints(decode(read_bytes(file)).text)
    except (OSError, NoteError):
        return set()


def _catch_up(engine: Engine) -> None:
    """Names, aliases and links come from the index."""
    if not engine.has_caught_up:
        engine.wait_for_keywords(INDEX_SECONDS)


def _range(note: Note, total: int, section: str, lines: str) -> tuple[int, int]:
    if re.fullmatch(r"\^[\w-]+", section):
        first, last = find_block(note.document, section)
        return first + 1, last + 1
    if section:
        found = find_section(note.document, section)
        return found.start + 1, min(found.end, total)
    match = re.fullmatch(r"(\d{1,9})(?: *([-–:]) *(\d{1,9})?)?", lines.strip() or "1-")
    if not match:
        raise InputError(f"lines is {lines!r}. Write '12', '12-40' or '12-'.")
    first, last = int(match[1]), int(match[3] or (total if match[2] else match[1]))
    if not 1 <= first <= min(last, total):
        raise NoteError(f"it has lines 1-{total}, so {lines} is out of range")
    return first, min(last, total)


def _listed(label: str, notes: list[str]) -> str:
    more = f"; and {len(notes) - _LINKS_SHOWN} more" if len(notes) > _LINKS_SHOWN else ""
    return f"{label}: {'; '.join(notes[:_LINKS_SHOWN])}{more}" if notes else ""
