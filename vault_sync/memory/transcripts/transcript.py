"""Reads a transcript file into steps, whichever client wrote it.

No client promises its format, so whatever is not understood is skipped. `count_skipped_lines` counts that.
"""

import json
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import cast

from vault_sync.memory.format.literal import shorten_to_line
from vault_sync.memory.transcripts import claude_code, codex
from vault_sync.memory.transcripts.clients import Entry, LineReader, TranscriptSource
from vault_sync.memory.transcripts.entries import get_object, get_string, parse_object
from vault_sync.memory.transcripts.opening import is_converted, open_transcript
from vault_sync.memory.transcripts.private_values import (
    collect_values_before,
    find_values,
    has_private_tag,
    mask_values_in_entry,
)
from vault_sync.memory.transcripts.steps import Step

MAX_LINE_BYTES = 64_000_000
SUFFIXES = (".jsonl", ".jsonl.zst")
SOURCES: tuple[TranscriptSource, ...] = (claude_code, codex)
# By the file and offset at which they stopped, so that a live session's file is not read whole at each new line.
_suspended_readers: dict[tuple[Path, int], dict[TranscriptSource, LineReader]] = {}
_MOST_SUSPENDED = 16


def find_source(entry: Entry) -> TranscriptSource | None:
    """Return the reader of the client that wrote this line, or None if no client is known to write such lines."""
    return next((source for source in SOURCES if source.is_known_line(entry)), None)


def read_steps(file: Path, offset: int) -> Iterator[tuple[list[Step], int]]:
    """Yield the steps of each whole line from `offset` on, with the offset after that line.

    At offset 0, the steps in the session's earlier files come first. A file that has to be converted is always
    read whole, and its last offset is its size.
    """
    first = next(filter(None, (find_source(entry) for entry, _ in read_lines(file, 0))), None)
    is_read_whole = is_converted(file)
    start = end = 0 if is_read_whole else offset
    needs_earlier_lines = bool(first and first.NEEDS_EARLIER_LINES)
    suspended = _suspended_readers.pop((file, start), None)
    readers = suspended or {source: source.make_line_reader() for source in SOURCES}

    def read(entry: Entry) -> list[Step]:
        return readers[source](entry) if (source := find_source(entry)) else []

    for earlier in [] if suspended else _list_earlier_files(file):
        if _find_session(earlier) == _find_session(file):  # A fork's note has only what is new.
            steps = [step for entry, _ in read_lines(earlier, 0) for step in read(entry) if step.id]
            yield [] if start else steps, start
    for entry, end in read_lines(file, 0 if needs_earlier_lines and not suspended else start):
        steps = read(entry)
        if end > start:
            yield steps, end
    if is_read_whole:
        yield [], file.stat().st_size
    elif needs_earlier_lines and end:
        _suspended_readers[file, end] = readers
        for key in list(_suspended_readers)[:-_MOST_SUSPENDED]:
            _suspended_readers.pop(key, None)


def read_lines(file: Path, offset: int) -> Iterator[tuple[Entry, int]]:
    """Yield each whole line from `offset` on, with the offset after it. A half-written last line is left for later.

    What the user has given in `<private>` tags is taken out of every later line.
    """
    with open_transcript(file) as lines:
        private = _find_private_values(file, offset)
        lines.seek(offset)
        while line := lines.readline(MAX_LINE_BYTES):
            offset += len(line)
            if has_private_tag(line):
                private |= _find_given_values(line)
            entry = _parse_line(line, private)
            if entry is None and not line.endswith(b"\n") and len(line) < MAX_LINE_BYTES:
                return
            yield entry or {}, offset


def count_skipped_lines(file: Path) -> Counter[str]:
    """Return how many of the file's lines cannot be read, by the reason."""
    skipped: Counter[str] = Counter()
    with open_transcript(file) as lines:
        while line := lines.readline(MAX_LINE_BYTES):
            entry = _parse_line(line)
            if len(line) == MAX_LINE_BYTES and not line.endswith(b"\n"):
                skipped[f"longer than {MAX_LINE_BYTES // 1_000_000} MB"] += 1
                while line and not line.endswith(b"\n"):
                    line = lines.readline(MAX_LINE_BYTES)
            elif entry is None and line.strip():
                skipped["not JSON" if line.endswith(b"\n") else "unfinished"] += 1
            elif entry is not None and not find_source(entry):
                kind = shorten_to_line(codex.read_line_kind(entry), 40)
                skipped[f"of the unknown kind {kind}" if kind else "of no kind"] += 1
    return skipped


def read_private_values(file: Path) -> frozenset[str]:
    """Return the values that the user has given in `<private>` tags so far."""
    return _find_private_values(file, sys.maxsize)


def _find_private_values(file: Path, offset: int) -> frozenset[str]:
    """Return the values given before `offset`, and in the files that this one continues."""
    values: frozenset[str] = frozenset()
    for each in [*_list_earlier_files(file), file]:
        with open_transcript(each) as lines:
            values |= collect_values_before(
                lines, offset if each == file else sys.maxsize, MAX_LINE_BYTES, _find_given_values
            )
    return values


def _list_earlier_files(file: Path) -> list[Path]:
    """Return the files that this one continues, the oldest first."""
    chain = [file]
    while (earlier := codex.find_earlier_file(_read_first_line(chain[0]), chain[0])) and earlier not in chain:
        chain.insert(0, earlier)
    return chain[:-1]


def _find_session(file: Path) -> str:
    """Return the session id in a Codex file's first line, or ""."""
    return get_string(get_object(_read_first_line(file), "payload"), "id")


def _read_first_line(file: Path) -> Entry:
    with open_transcript(file) as lines:
        return _parse_line(lines.readline(MAX_LINE_BYTES)) or {}


def _parse_line(line: bytes, private: Collection[str] = ()) -> Entry | None:
    """Return a line's object without the private values, or None if it is not JSON."""
    try:
        entry = json.loads(line.decode("utf-8-sig", "replace"))
        if not isinstance(entry, dict):
            return {}
        _parse_nested_json(get_object(entry, "payload"))
        return cast(Entry, mask_values_in_entry(entry, private)) if private else entry
    except (ValueError, RecursionError):
        return None


def _parse_nested_json(payload: Entry) -> None:
    """Parse the JSON that Codex keeps inside strings, where escapes would keep a private value from being masked."""
    for key in ("arguments", "output"):
        if inner := parse_object(get_string(payload, key)):
            payload[key] = inner


def _find_given_values(line: bytes) -> set[str]:
    """Return a line's private values. A tag in a file that Claude read, or in its own words, gives none."""
    entry = _parse_line(line) or {}
    source = find_source(entry)
    return find_values(entry) if source and source.is_users_line(entry) else set()
