"""Keeps one note of a lesson that two machines each wrote, in other words, when they caught up on one session."""

from collections import defaultdict
from contextlib import suppress

from vault_hook.records import SUMMARY_MODEL
from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.memory.format.literal import format_wikilink
from vault_sync.memory.mistakes.notebook import Mistake
from vault_sync.memory.records.lessons import format_lesson, read_lesson
from vault_sync.memory.records.store import RecordStore
from vault_sync.notes.changes import Author
from vault_sync.vault.properties import read_properties


def delete_lesson_copies(store: RecordStore) -> None:
    """Delete all but one of a summary model's lessons that share an id. One that has been changed since stays."""
    by_id = defaultdict(list)
    for entry in store.notebook.as_indexed(with_archive=True):
        by_id[entry.id].append(entry)
    for entries in (entries for entries in by_id.values() if entries[1:]):
        # Every machine must choose the same one.
        kept, *copies = sorted(entries, key=lambda entry: (_is_as_written(store, entry), entry.path))
        for copy in copies:
            if _is_as_written(store, copy) and store.notes.text_of(kept.path):
                with suppress(NoteError):
                    _delete_copy(store, copy, kept)


def _is_as_written(store: RecordStore, entry: Mistake) -> bool:
    """Whether the lesson's note is exactly what a catch-up writes."""
    if entry.author != SUMMARY_MODEL or not entry.occurrences:
        return False
    text = store.notes.text_of(entry.path)
    properties = read_properties(text)
    return text == format_lesson(
        read_lesson(entry),
        project_link=properties.first("project"),
        time=entry.occurrences[0].time,
        cited=properties.all("sources"),
    )


def _delete_copy(store: RecordStore, copy: Mistake, kept: Mistake) -> None:
    """Delete the copy's note, and let its session link to the one that is kept."""
    seen = store.notes.text_of(copy.path)
    old, new = (f"- Lesson {format_wikilink(each.path.removesuffix('.md'), each.id)}\n" for each in (copy, kept))
    with store.writer.change(Author.SERVICE, f"Keep one note of the lesson {kept.id}") as change:
        change.rewrite(change.vault / copy.path, lambda data: None if data and decode(data).text == seen else data)
        if session := copy.occurrences[0].session:
            change.revise(session, lambda text: text.replace(old, "" if new in text else new))
