"""Editing, moving and listing notes."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from vault_sync.operations.declaring import Command, Operation, argument

_PATHS_SHOWN = 10


@dataclass(frozen=True)
class Edited:
    """What an edit did."""

    path: str
    version: str
    changed: bool  # False if the note was like that already
    redacted: bool  # whether likely secrets or <private> text were left out


@dataclass(frozen=True)
class EditNote(Operation[Edited]):
    name = "edit_note"
    description = "Replace one exact text in a note, or set and remove properties. Nothing else in it changes."
    command = Command(
        "edit", "replace a text in a note, or set its properties", "wiki/Redis.md 6379 6380", ("path", "old", "new")
    )
    destructive = True

    path: str = argument("Its path or name")
    old: str = argument("Text that occurs exactly once", "", most=2_000_000)
    new: str | None = argument("Its replacement; may be empty", None, most=2_000_000)
    properties: dict[str, Any] | None = argument('Such as {"status": "done", "tags": ["a"]}; null removes', None)
    version: str = argument("As for write_note", "")

    def in_words(self, result: Edited) -> str:
        done = f"Edited {result.path}" if result.changed else f"Nothing changed: {result.path} was like that already"
        remark = " Likely secrets and <private> text were left out." if result.redacted else ""
        return f"{done} (version {result.version}).{remark}"


@dataclass(frozen=True)
class Moved:
    """What a move did. Hidden notes are in neither list."""

    path: str
    moved_from: str
    mended: tuple[str, ...]  # the notes and canvases whose links were changed
    not_mended: dict[str, str]  # those that could not be changed, each with the cause


@dataclass(frozen=True)
class MoveNote(Operation[Moved]):
    name = "move_note"
    description = "Rename or move a note, PDF or canvas, and mend every link to it. Never overwrites."
    command = Command("move", "rename or move a note, and mend the links", "Redis.md wiki/Cache.md", ("path", "to"))
    destructive = True

    path: str = argument("Its path or name")
    to: str = argument("The new path in the vault, or a folder ending in /")

    def in_words(self, result: Moved) -> str:
        lines = [f"Moved {result.moved_from} to {result.path}."]
        if result.mended:
            more = len(result.mended) - _PATHS_SHOWN
            rest = f"; and {more} more" if more > 0 else ""
            lines.append(f"Links mended in: {'; '.join(result.mended[:_PATHS_SHOWN])}{rest}")
        lines += [f"Could not mend the links in {path}: {cause}." for path, cause in result.not_mended.items()]
        return "\n".join(lines)


class Order(StrEnum):
    PATH = "path"
    DATE = "date"


@dataclass(frozen=True)
class ListedNote:
    path: str
    title: str
    date: str


@dataclass(frozen=True)
class Listing:
    """One page of a list of notes. Pages count from 1."""

    notes: tuple[ListedNote, ...]
    total: int
    page: int
    pages: int
    folders: dict[str, int]  # the largest folders directly under the listed one, each with its number of notes


@dataclass(frozen=True)
class ListNotes(Operation[Listing]):
    name = "list_notes"
    description = "List notes by folder, tag, property or date, in pages."
    command = Command("list", "list notes by folder, tag, property or date", "wiki --tags ops", ("folder",))
    read_only = True

    folder: str = argument("With its subfolders", "")
    tags: tuple[str, ...] = argument("All of these", (), most=20, words=True)
    properties: dict[str, Any] | None = argument('Such as {"status": "open"}; "*" is any value', None, most=20)
    since: str = argument("As for retrieve", "")
    until: str = argument("As for retrieve", "")
    include_archive: bool = argument("Also the archive and templates", False)
    order: Order = argument("date puts the latest first", Order.PATH)
    limit: int = argument("Per page; 50 by default", 50, most=500)
    page: int = argument("From 1", 1, most=1_000_000)

    def in_words(self, result: Listing) -> str:
        if not result.total:
            return "No note matches."
        lines = [_listed(note) for note in result.notes]
        if result.pages == 1:
            return "\n".join(lines)
        more = f" For more, ask for page {result.page + 1}." if result.page < result.pages else ""
        lines += ["", f"Page {result.page} of {result.pages}; {result.total:,} notes in all.{more}"]
        if result.folders and result.page == 1:
            lines.append("Folders: " + "; ".join(f"{name} ({count})" for name, count in result.folders.items()))
        return "\n".join(lines)


def _listed(note: ListedNote) -> str:
    title = "" if note.title in note.path else f": {' '.join(note.title.split())[:100]}"
    return f"{note.path} ({note.date}){title}"
