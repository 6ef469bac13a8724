"""Finds what the clients have kept so far: transcripts, and Claude Code's own memory files."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from vault_sync.errors import NoteError
from vault_sync.files import find_paths
from vault_sync.memory.transcripts.clients import Opening
from vault_sync.memory.transcripts.opening import MOST_CONVERTED
from vault_sync.memory.transcripts.transcript import SUFFIXES, find_source, read_lines


class Problem(StrEnum):
    """Why a file is not taken for a transcript. The values are keys of `import --json`."""

    UNREADABLE = "unreadable"
    UNRECOGNISED = "unrecognised"


@dataclass(frozen=True)
class Transcript:
    """A file that is named like a transcript."""

    file: Path
    opening: Opening = field(default_factory=Opening)
    problem: Problem | None = None
    reason: str = ""  # the problem, in words
    size: int = 0
    modified: float = 0.0


def find_transcripts(folders: Sequence[Path]) -> list[Transcript]:
    """Return the transcripts in these folders or files: the oldest first, so a session comes before its forks."""
    files = [file for each in folders for file in ([each] if each.is_file() else find_paths(each, "*.jsonl*"))]
    found = []
    for file in filter(Path.is_file, files):
        with suppress(FileNotFoundError):  # A running client removes its old transcripts.
            status = file.stat()
            found.append(replace(_inspect_file(file, status.st_size), size=status.st_size, modified=status.st_mtime))
    return sorted(found, key=lambda each: (each.opening.started, each.opening.is_fork, each.modified, each.file))


def find_memory_folders(folders: Sequence[Path]) -> list[Path]:
    return sorted(each for folder in folders for each in find_paths(folder, "memory") if each.is_dir())


def _inspect_file(file: Path, size: int) -> Transcript:
    """Return which session a file holds, or why it is no transcript. Only its first lines are read."""
    if ".jsonl" in file.name and not file.name.endswith(SUFFIXES):
        return Transcript(file, problem=Problem.UNRECOGNISED, reason=f"only {' and '.join(SUFFIXES)} files are read")
    has_json = has_known_line = False
    try:
        for entry, _ in read_lines(file, 0):
            source = find_source(entry)
            if source and (opening := source.read_opening(entry, Path(file.name.removesuffix(".zst")).stem)):
                return Transcript(file, opening)
            has_json |= bool(entry)
            has_known_line |= bool(source)
    except (OSError, NoteError) as error:
        reason = error.strerror if isinstance(error, OSError) else None
        return Transcript(file, problem=Problem.UNREADABLE, reason=reason or str(error))
    if has_known_line or not size:
        return Transcript(file)
    if has_json:
        return Transcript(file, problem=Problem.UNRECOGNISED, reason="it is no transcript of Claude Code or Codex")
    reason = "no line of it is a JSON object" + (", and it is too large to convert" if size > MOST_CONVERTED else "")
    return Transcript(file, problem=Problem.UNREADABLE, reason=reason)
