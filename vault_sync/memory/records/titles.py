"""Titles for logged changes, with the words of the records and notebook entries that they touched.

A change's message names a record by its id, since it becomes a commit message, which forgetting may not be able to
erase. So a title is made from the logged files each time that it is shown, and is never stored.
"""

from collections.abc import Iterator
from contextlib import suppress

from vault_hook.records import ID, PAGE, find_records
from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.memory.mistakes.notebook import parse_mistake
from vault_sync.memory.records.lessons import read_lesson
from vault_sync.notes.changes import Change, FileChange
from vault_sync.operations.ui import replace_with_quotes
from vault_sync.vault.names import is_note_name
from vault_sync.vault.note import parse_note


def make_change_title(change: Change, root: str) -> str:
    """Return a change's message with words in place of each record's id and each notebook entry's path."""
    texts: dict[str, str] = {}
    for file in change.files:
        if is_note_name(file.path):
            with suppress(NoteError):
                texts.update(_list_texts(file, change.message, root))
    return replace_with_quotes(change.message, texts)


def _list_texts(file: FileChange, message: str, root: str) -> Iterator[tuple[str, str]]:
    """Yield the ids and the path that a message may name in a file, each with its text. The newest text comes last."""
    for data in filter(None, (file.before, file.after)):
        if file.path.startswith((f"{root}mistakes/", f"{root}archive/mistakes/")):
            entry = parse_mistake(parse_note(file.path, data, root), decode(data).text)
            yield read_lesson(entry).id, entry.in_short
            if file.before:  # A new path says where the entry went, so it stays.
                yield file.path, entry.in_short
        elif any(f"^{id_}".encode() in data for id_ in ID.findall(message)):
            yield from ((line.id, line.text) for *_, line in find_records(decode(data).text, PAGE) if line.has_id)
