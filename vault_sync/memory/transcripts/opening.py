"""Opens a transcript as lines of JSON, also if it was compressed, or saved again by another program."""

import io
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from vault_sync.errors import NoteError
from vault_sync.vault.note import open_regular

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_HEAD_BYTES, MOST_CONVERTED = 65_536, 64_000_000
# How a file starts that is one JSON array, as `jq -s` makes it, or whose lines end in a carriage return alone.
_NOT_JSON_LINES = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[|[^\r\n]*+\r[^\n]+\Z")


class _ConvertedLines(io.BytesIO):
    """A file's lines in memory. It has the file's descriptor, by which readers know the file again."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(_convert_to_lines(file.read()))
        self._descriptor = file.fileno()

    def fileno(self) -> int:
        return self._descriptor


@contextmanager
def open_transcript(file: Path) -> Iterator[IO[bytes]]:
    """Open a transcript for reading its lines as bytes."""
    with (
        open_regular(Path(os.path.realpath(file)), sys.maxsize) as raw,
        open(raw.fileno(), "rb", closefd=False) as lines,
    ):
        try:
            if file.suffix == ".zst":
                yield cast(IO[bytes], zstd.ZstdFile(lines))
            else:
                yield _ConvertedLines(lines) if _needs_converting(lines) else lines
        except (zstd.ZstdError, EOFError) as error:
            raise NoteError(f"it cannot be decompressed ({error})") from error


def is_converted(file: Path) -> bool:
    """Whether the lines that `open_transcript` gives are not the file's own bytes, so that their offsets differ."""
    with open_transcript(file) as lines:
        return not isinstance(lines, io.BufferedReader)


def _needs_converting(file: IO[bytes]) -> bool:
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    return bool(_NOT_JSON_LINES.match(head)) and os.fstat(file.fileno()).st_size <= MOST_CONVERTED


def _convert_to_lines(data: bytes) -> bytes:
    """Return a JSON array with an item on each line, or else the data with line feeds for its line ends."""
    try:
        items = json.loads(data)
    except (ValueError, RecursionError):
        return b"\n".join(data.splitlines())
    return "".join(f"{json.dumps(item)}\n" for item in (items if isinstance(items, list) else [items])).encode()
