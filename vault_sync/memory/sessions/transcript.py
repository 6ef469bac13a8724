"""Reads a transcript file into steps, whichever client wrote it.

Each line stands alone, so reading can stop and go on anywhere. No client promises its format, so whatever is not
understood is skipped.
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from vault_sync.memory.sessions import claude_code
from vault_sync.memory.sessions.claude_code import blocks_of
from vault_sync.memory.sessions.steps import Step, StepKind
from vault_sync.vault.note import open_regular

__all__ = ["Step", "StepKind", "blocks_of", "read_lines", "steps_of"]

MAX_LINE_BYTES = 64_000_000


class TranscriptSource(Protocol):
    """The reader of one client's transcripts: a module with this function."""

    def steps_of(self, entry: dict[str, Any]) -> list[Step]:
        """Return a line's steps with their text redacted, or none if the line is another client's."""


SOURCES: tuple[TranscriptSource, ...] = (claude_code,)


def steps_of(entry: dict[str, Any]) -> list[Step]:
    """Return the steps that one line of a transcript holds."""
    return [step for source in SOURCES for step in source.steps_of(entry)]


def read_lines(file: Path, offset: int) -> Iterator[tuple[dict[str, Any], int]]:
    """Yield each whole line from `offset` on, with the offset after it. A half-written last line is left for later."""
    with (
        open_regular(Path(os.path.realpath(file)), sys.maxsize) as raw,
        open(raw.fileno(), "rb", closefd=False) as lines,
    ):
        lines.seek(offset)
        while line := lines.readline(MAX_LINE_BYTES):
            offset += len(line)
            try:
                entry = json.loads(line.decode("utf-8-sig", "replace"))
            except (ValueError, RecursionError):
                if not line.endswith(b"\n") and len(line) < MAX_LINE_BYTES:
                    return
                entry = None
            yield entry if isinstance(entry, dict) else {}, offset
