"""Colour for a terminal. It only stresses words that are there, so the text reads the same without it."""

import os
import re
from typing import TextIO

_BOLD, _DIM, _RED, _GREEN, _YELLOW = "1", "2", "31", "32", "33"
_STYLES = (
    (r"^(?:Fault:|FAULT(?= )|vault-sync(?: [a-z-]+)*:(?= ))", _RED),
    (r"^(?:Warning:|Paused:|Still paused:|note(?=   ))", _YELLOW),
    (r"^(?:ok(?=     )|fixed(?=  )|No faults\.$|Resumed:)", _GREEN),
    (r"^(?:## .*|[A-Z\d].{0,80}:)$", _BOLD),  # a note's name in a search, or a heading
    (r"^(?: {6}(?:why|from): .*|\[.*lines? [\d-]+\])$", _DIM),
)


def coloured(text: str, stream: TextIO) -> str:
    """Return the text as it should be written to the stream: with colour only if that is a terminal which wants it."""
    if not _takes_colour(stream):
        return text
    for pattern, style in _STYLES:
        text = re.sub(pattern, f"\x1b[{style}m\\g<0>\x1b[0m", text, flags=re.MULTILINE)
    return text


def _takes_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not (stream and stream.isatty()):
        return False
    return os.name != "nt" or "WT_SESSION" in os.environ  # The old Windows console would print the codes.
