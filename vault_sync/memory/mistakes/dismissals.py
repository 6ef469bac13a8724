"""Keeps the review items that the user has dismissed in the vault, so that they stay away on every machine."""

from collections.abc import Sequence
from datetime import date
from functools import partial

from vault_sync.errors import InputError
from vault_sync.memory.format.reader import MemoryNotes
from vault_sync.memory.mistakes.entries import Notebook
from vault_sync.notes.keys import update_properties
from vault_sync.notes.writer import NoteWriter
from vault_sync.operations.mistakes import ItemKind, ReviewItem
from vault_sync.operations.wording import format_count
from vault_sync.vault import stored_values
from vault_sync.vault.links import get_link_name
from vault_sync.vault.note import Note
from vault_sync.vault.stored_values import MistakeStatus

# With one id, two machines that each begin the note merge it. The old date keeps it from counting as a report.
_OPENING = """---
id: dismissed
date: 2000-01-01
---
Items that the review no longer offers. Delete a line to see its item again.

"""


def read_dismissed_ids(notes: MemoryNotes) -> frozenset[str]:
    return notes.read(_locate_dismissals(notes), _read_block_ids) or frozenset()


def dismiss(
    notebook: Notebook, writer: NoteWriter, items: Sequence[ReviewItem], named: Sequence[str], agent: str
) -> list[str]:
    """Dismiss the items with these ids or notes, in one commit, and returns the paths of their notes.

    A dismissed candidate is archived with a mark, so that the detectors do not file it again.
    """
    chosen = list(dict.fromkeys(item for given in named for item in _find_items(items, given)))
    candidates = [item for item in chosen if item.kind is ItemKind.LESSON]
    others = [item for item in chosen if item not in candidates]
    marked = partial(update_properties, values={"status": MistakeStatus.CLOSED, "dismissed": date.today().isoformat()})
    paths = list(dict.fromkeys(path for item in chosen for path in item.paths))
    with writer.change(agent, f"Review: dismiss {format_count(len(chosen), 'item')}") as change:
        for item in candidates:
            change.revise(item.paths[0], marked)
            change.move(item.paths[0], notebook.notes.archive_path(item.paths[0]))
        if others:
            change.revise(_locate_dismissals(notebook.notes), partial(_add_dismissal_lines, items=others))
    return paths


def _find_items(items: Sequence[ReviewItem], given: str) -> list[ReviewItem]:
    """Return the review items with this id, or about this note. Raises InputError if there is none."""
    name = get_link_name(given.strip("[] "))
    if found := [item for item in items if given == item.id or name in map(get_link_name, item.paths)]:
        return found
    raise InputError(f"The review has no item {given!r}. Run it again to see the items' ids. Nothing was changed.")


def _add_dismissal_lines(text: str, items: Sequence[ReviewItem]) -> str:
    """Return the note with a line for each item. No line names a note, which may be made private later."""
    lines = "".join(f"- {stored_values.format_now()} {item.kind.replace('_', ' ')} ^{item.id}\n" for item in items)
    return (f"{text.rstrip()}\n" if text.strip() else _OPENING) + lines


def _locate_dismissals(notes: MemoryNotes) -> str:
    """Return the path of the note that lists the dismissed items."""
    return f"{notes.root}reflections/Dismissed.md"


def _read_block_ids(note: Note, text: str) -> frozenset[str]:
    return frozenset(found[1] for line in text.splitlines() if (found := stored_values.RECORD_ID.search(line)))
