"""What Claude Code has kept so far: transcripts, and its own memory files."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.memory.format.literal import clean, file_name
from vault_sync.memory.sessions.transcript import read_lines
from vault_sync.notes.keys import split_keys, with_properties
from vault_sync.redaction import storable
from vault_sync.vault.note import read_bytes
from vault_sync.vault.properties import read_properties
from vault_sync.vault.records import short_id


@dataclass(frozen=True)
class Transcript:
    file: Path
    session: str = ""  # "" if it holds no conversation of its own, as a subagent's does not
    cwd: str = ""
    started: str = ""
    is_fork: bool = False
    is_readable: bool = True


def find_transcripts(folder: Path) -> list[Transcript]:
    """The oldest first, so that a session comes before its forks and its successor."""
    files = [folder] if folder.is_file() else [file for file in folder.rglob("*.jsonl") if file.is_file()]
    return sorted(
        map(_opened, files), key=lambda each: (each.started, each.is_fork, each.file.stat().st_mtime, each.file)
    )


def find_memory_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("memory/*.md") if file.is_file())


def memory_note_path(vault: Path, project_folder: str, file: Path) -> str:
    """Two clones of one project may each have a file of this name."""
    path = f"{project_folder}/memory/{file_name(file.stem)}.md"
    with suppress(OSError, NoteError):
        if read_properties(decode(read_bytes(vault / path)).text).first("origin") != _origin(file):
            return f"{path.removesuffix('.md')} ({_origin(file)}).md"
    return path


def with_memory(old: str, source: str, project: str, file: Path) -> str:
    """A copy follows its source until the person edits it."""
    body = storable(clean(source))
    if old and read_properties(old).first("imported") != short_id(*split_keys(old).body.split()):
        return old
    if read_properties(body).problem:
        body = f"***\n{body.partition('---')[2]}"
    return with_properties(
        body, {"project": project, "origin": _origin(file), "imported": short_id(*split_keys(body).body.split())}
    )


def _origin(file: Path) -> str:
    return short_id(file.parent.parent.name)


def _opened(file: Path) -> Transcript:
    is_readable = False
    with suppress(OSError, NoteError):
        is_readable = not file.stat().st_size
        for entry, _ in read_lines(file, 0):
            is_readable |= bool(entry)
            if entry.get("type") in ("user", "assistant"):
                if entry.get("isSidechain"):
                    break
                stated = str(entry.get("sessionId") or file.stem)
                # A file is named for its session, and may open with the lines of one that it was resumed from.
                session = file.stem if len(file.stem) == 36 and file.stem.count("-") == 4 else stated
                return Transcript(
                    file, session[:200], str(entry.get("cwd") or ""), str(entry.get("timestamp")), session != stated
                )
    return Transcript(file, is_readable=is_readable)
