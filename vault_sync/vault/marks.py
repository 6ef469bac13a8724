"""The comment under a heading that says which writer may rewrite the section. An edit makes it stop fitting."""

import re
from enum import StrEnum

from vault_sync.vault.records import short_id

MARK = re.compile(r"%% by (\w+)(?: at (\S+))?, check ([0-9a-f]{8}) %%")
MERGED = "merged"  # what a mark has for `at` once the section holds text from two machines


class Writer(StrEnum):
    """The writers of a session note, each better than the one before."""

    EXTRACTION = "extraction"
    MODEL = "model"
    CLAUDE = "claude"


def check_of(text: str) -> str:
    """Return a checksum of the text that ignores spacing, which editors change by themselves."""
    return short_id(*text.split())


def marked_section(title: str, text: str, writer: str, at: str = "") -> str:
    """Return a whole section. It has no mark if `writer` is empty. `at` says how far the writer had got."""
    position = f" at {at}" if at else ""
    mark = f"%% by {writer}{position}, check {check_of(text)} %%\n" if writer else ""
    return f"## {title}\n{mark}\n{text}\n" if text else f"## {title}\n{mark}"
