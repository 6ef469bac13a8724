"""Titles for logged changes, with the words of the records and notebook entries that they touched.

A change's message only counts entries and names a record by its id, since it becomes a commit message, which forgetting
may not be able to erase. So a title is made from the logged files each time that it is shown, and is never stored.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from vault_hook.records import ID, PAGE, find_records
from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.memory.mistakes.notebook import NOTEBOOK_FOLDERS, parse_mistake
from vault_sync.memory.records.lessons import read_lesson
from vault_sync.notes.changes import Change, FileChange
from vault_sync.operations.ui import quote_start, replace_with_quotes
from vault_sync.vault.names import is_note_name
from vault_sync.vault.note import parse_note

# The end of a message about notebook entries, as in "Review: merge 2 notes".
_COUNTED_ENTRIES = re.compile(r"(?:(\d+) (?:item|note)s?|a mistake)$")


def make_change_title(change: Change, root: str) -> str:
    """Return a change's message with words in place of each record's id and of the notebook entries that it counts."""
    texts: dict[str, str] = {}
    entries: dict[str, str] = {}  # by path
    for file in change.files:
        with suppress(NoteError):
            if _is_entry(file.path, root):
                for id_, text in _list_entry_texts(file, root):
                    entries[file.path] = texts[id_] = text
                    if file.before:  # A new path says where the entry went, so it stays.
                        texts[file.path] = text
            elif is_note_name(file.path):
                texts.update(_list_record_texts(file, change.message))
    quotes = dict.fromkeys(map(quote_start, entries.values()))  # A moved entry has two paths.
    if (counted := _COUNTED_ENTRIES.search(change.message)) and int(counted[1] or 1) == len(quotes):
        return change.message[: counted.start()] + ", ".join(quotes)
    return replace_with_quotes(change.message, texts)


def _is_entry(path: str, root: str) -> bool:
    """Whether a path is that of a notebook entry."""
    return is_note_name(path) and any(path.startswith(root + folder) for folder in NOTEBOOK_FOLDERS)


def _list_entry_texts(file: FileChange, root: str) -> Iterator[tuple[str, str]]:
    """Yield a notebook entry's id and short text, before the change and after it."""
    for data in filter(None, (file.before, file.after)):
        entry = parse_mistake(parse_note(file.path, data, root), decode(data).text)
        yield read_lesson(entry).id, entry.in_short


def _list_record_texts(file: FileChange, message: str) -> Iterator[tuple[str, str]]:
    """Yield the id and text of each record in a file, if the message names one of them. The newest text comes last."""
    for data in filter(None, (file.before, file.after)):
        if any(f"^{id_}".encode() in data for id_ in ID.findall(message)):
            yield from ((line.id, line.text) for *_, line in find_records(decode(data).text, PAGE) if line.has_id)
