"""Reading and writing one note."""

from dataclasses import dataclass
from enum import StrEnum
from typing import assert_never

from vault_sync.operations.declaring import Command, Operation, argument
from vault_sync.operations.results import text_only

_PATH = "Path in the vault, such as wiki/Topic.md"
_LINKS_SHOWN = 30


@dataclass(frozen=True)
class NoteText:
    """A note, or some of its lines. Lines count from 1."""

    path: str
    version: str  # changes whenever the note does
    first_line: int
    last_line: int
    total_lines: int
    truncated: bool  # whether less was returned than was asked for
    text: str
    links: tuple[str, ...]
    unresolved_links: tuple[str, ...]
    backlinks: tuple[str, ...]
    how_to_read_on: str = text_only()

    def in_words(self) -> str:
        lines = f"lines {self.first_line}-{self.last_line} of {self.total_lines}"
        footer = [self.how_to_read_on, _listed("Links", self.links), _listed("Backlinks", self.backlinks)]
        text = f"## {self.path} ({lines}, version {self.version})\n{self.text}"
        return "\n".join([text, "", *filter(None, footer)]) if any(footer) else text


@dataclass(frozen=True)
class ReadNote(Operation[NoteText]):
    name = "read_note"
    description = "Read a note, whole or in part, with its links. A name or alias will do as the path."
    command = Command("read", "show a note with its links", "wiki/Redis.md --section Setup", ("path",))
    read_only = True

    path: str = argument(_PATH)
    section: str = argument("Only this section: 'Heading' or 'Parent > Heading'", "")
    lines: str = argument("Only these lines: '12', '12-40' or '12-'", "")

    def in_words(self, result: NoteText) -> str:
        return result.in_words()


class WriteMode(StrEnum):
    CREATE = "create"
    APPEND = "append"
    REPLACE_SECTION = "replace_section"


@dataclass(frozen=True)
class Written:
    """What a write did."""

    path: str
    mode: WriteMode  # CREATE also when an append found no note
    version: str
    redacted: bool  # whether likely secrets or <private> text were left out


@dataclass(frozen=True)
class WriteNote(Operation[Written]):
    name = "write_note"
    description = (
        "Create a markdown note in the vault, append to one, or replace one section. Creating never overwrites."
    )
    command = Command(
        "write",
        "create or edit a note; CONTENT - reads standard input",
        'wiki/Redis.md "Port 6380." --mode append',
        ("path", "content"),
        "calls:write",
    )
    destructive = True

    path: str = argument(_PATH)
    content: str = argument("Markdown; for a section, the text under its heading", most=2_000_000)
    mode: WriteMode = argument(
        "create (the default); append, to the note or to `section`; replace_section, subsections included",
        WriteMode.CREATE,
    )
    section: str = argument("'Heading' or 'Parent > Heading'", "")
    version: str = argument("From read_note; the edit is refused if the note has changed since", "")

    def in_words(self, result: Written) -> str:
        match result.mode:
            case WriteMode.CREATE:
                done = "Created"
            case WriteMode.APPEND:
                done = "Appended to"
            case WriteMode.REPLACE_SECTION:
                done = f"Replaced {self.section!r} in"
            case _:
                assert_never(result.mode)
        remark = " Likely secrets and <private> text were left out." if result.redacted else ""
        return f"{done} {result.path} (version {result.version}).{remark}"


def _listed(label: str, notes: tuple[str, ...]) -> str:
    more = f"; and {len(notes) - _LINKS_SHOWN} more" if len(notes) > _LINKS_SHOWN else ""
    return f"{label}: {'; '.join(notes[:_LINKS_SHOWN])}{more}" if notes else ""
