"""Reads a transcript file into steps, whichever client wrote it.

Each line stands alone, so reading can stop and go on anywhere. No client promises its format, so whatever is not
understood is skipped.
"""

import json
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Protocol

from vault_sync.memory.sessions import claude_code
from vault_sync.memory.sessions.claude_code import blocks_of
from vault_sync.memory.sessions.private_values import has_tag, masked, values_before, values_in
from vault_sync.memory.sessions.steps import Step, StepKind
from vault_sync.vault.note import open_regular

__all__ = ["Step", "StepKind", "blocks_of", "private_values_of", "read_lines", "steps_of"]

MAX_LINE_BYTES = 64_000_000
_BY_THE_PERSON = (StepKind.PROMPT, StepKind.QUEUED, StepKind.ANSWER, StepKind.REJECTION, StepKind.PLAN)


class TranscriptSource(Protocol):
    """The reader of one client's transcripts: a module with this function."""

    def steps_of(self, entry: dict[str, Any]) -> list[Step]:
        """Return a line's steps with their text redacted, or none if the line is another client's."""


SOURCES: tuple[TranscriptSource, ...] = (claude_code,)


def steps_of(entry: dict[str, Any]) -> list[Step]:
    """Return the steps that one line of a transcript holds."""
    return [step for source in SOURCES for step in source.steps_of(entry)]


def read_lines(file: Path, offset: int) -> Iterator[tuple[dict[str, Any], int]]:
    """Yield each whole line from `offset` on, with the offset after it. A half-written last line is left for later.

    What the person has given in `<private>` tags is taken out of every later line.
    """
    with _opened(file) as lines:
        private = values_before(lines, offset, MAX_LINE_BYTES, _given_in_private)
        lines.seek(offset)
        while line := lines.readline(MAX_LINE_BYTES):
            offset += len(line)
            if has_tag(line):
                private |= _given_in_private(line)
            entry = _parsed(line, private)
            if entry is None and not line.endswith(b"\n") and len(line) < MAX_LINE_BYTES:
                return
            yield entry or {}, offset


def private_values_of(file: Path) -> set[str]:
    """Return the values that the person has given in `<private>` tags so far."""
    with _opened(file) as lines:
        return values_before(lines, sys.maxsize, MAX_LINE_BYTES, _given_in_private)


@contextmanager
def _opened(file: Path) -> Iterator[IO[bytes]]:
    with (
        open_regular(Path(os.path.realpath(file)), sys.maxsize) as raw,
        open(raw.fileno(), "rb", closefd=False) as lines,
    ):
        yield lines


def _parsed(line: bytes, private: Collection[str] = ()) -> dict[str, Any] | None:
    """Return a line's object without the private values, or None if it is not JSON."""
    try:
        entry = json.loads(line.decode("utf-8-sig", "replace"))
        entry = masked(entry, private) if private else entry
    except (ValueError, RecursionError):
        return None
    return entry if isinstance(entry, dict) else {}


def _given_in_private(line: bytes) -> set[str]:
    """Return a line's private values. A tag in a file that Claude read, or in its own words, gives none."""
    entry = _parsed(line) or {}
    return values_in(entry) if any(step.kind in _BY_THE_PERSON for step in steps_of(entry)) else set()
