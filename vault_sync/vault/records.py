"""Record lines: list items with a UTC time and an id. We only append them, so two machines merge them by union."""

import hashlib
import re
from datetime import UTC, datetime
from enum import StrEnum

TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
RECORD_ID = re.compile(r" \^([0-9a-f]{8})[ \t]*$")


class MistakeStatus(StrEnum):
    """The `status` property of a mistake. Where two machines set different ones, the later in this list wins."""

    CANDIDATE = "candidate"
    CLOSED = "closed"
    ACTIVE = "active"
    RULE = "rule"


STATUSES = tuple(MistakeStatus)


def now() -> str:
    return time_text(datetime.now(UTC).timestamp())


def time_text(seconds: float) -> str:
    """Return a Unix time in the form of `TIME`."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def short_id(*parts: str) -> str:
    """The same on every machine that is given the same parts."""
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:8]


def is_record(line: str) -> bool:
    return line.startswith("- ") and bool(RECORD_ID.search(line.rstrip("\n")))
