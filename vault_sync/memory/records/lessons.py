"""Lessons as records. A lesson is an active entry of the notebook, so that counts, cures and hard rules apply to it."""

import re
from functools import partial

from vault_hook.records import PERSON, RecordKind, derive_id, unescape
from vault_sync.memory.format.literal import escape_line, shorten_to_line
from vault_sync.memory.format.parts import find_part, split_parts
from vault_sync.memory.mistakes import notebook
from vault_sync.memory.mistakes.notebook import Mistake, Occurrence
from vault_sync.memory.mistakes.offers import list_offered_cures
from vault_sync.notes.keys import update_properties
from vault_sync.notes.writer import OpenChange
from vault_sync.operations.records import Record
from vault_sync.vault.stored_values import MistakeStatus, short_id

_TITLE_BYTES, _TEXT_BYTES = 100, 4000
_CHANGED_LINES = re.compile(r"(?<=`): (?:remove|add) `.*?(?=; then |$)")


def read_lesson(mistake: Mistake) -> Record:
    """Return a notebook entry as a record. Its session is that of its first occurrence."""
    cures = list_offered_cures(mistake)
    # The lines of an edit are offered with the error. Here its file is enough.
    cure = _CHANGED_LINES.sub("", re.sub(r"(?m)^(?:```.*|- )", "", cures[0].text)) if cures else ""
    text = mistake.rule or (f"{mistake.title.rstrip('.')} — {cure}" if cure else mistake.title)
    return Record(
        id=mistake.id if re.fullmatch(r"[a-z0-9]{8}", mistake.id) else derive_id(mistake.id),
        kind=RecordKind.LESSON,
        text=unescape(" ".join(text.split())),
        author=mistake.author,
        date=mistake.confirmed or (mistake.occurrences[0].time[:10] if mistake.occurrences else mistake.created),
        project=mistake.project,
        branch=mistake.branch,
        files=mistake.files,
        session=mistake.occurrences[0].session if len(mistake.occurrences) == 1 else "",
        path=mistake.path,
    )


def choose_lesson_path(root: str, record: Record) -> str:
    """Return the path for a new lesson's note, named after its text and its id."""
    return notebook.make_entry_path(root, shorten_to_line(record.text, _TITLE_BYTES), record.id)


def write_lesson(change: OpenChange, record: Record, *, project_link: str, time: str, cited: list[str]) -> None:
    """Write a new lesson's note. `cited` has its files, each with the checksum of its present state where known."""
    note = format_lesson(record, project_link=project_link, time=time, cited=cited)
    change.revise(record.path, lambda text: text or note)


def format_lesson(record: Record, *, project_link: str, time: str, cited: list[str]) -> str:
    """Return the text of a new lesson's note."""
    entry = Mistake(
        path=record.path,
        id=record.id,
        title=shorten_to_line(record.text, _TITLE_BYTES).rstrip("."),
        status=MistakeStatus.ACTIVE,
        rule=escape_line(record.text, _TEXT_BYTES),
        created=record.date,
        author=record.author,
        branch=record.branch,
    )
    occurrence = Occurrence(short_id(record.id, time), time, record.session)
    return notebook.add_occurrences(notebook.format_new_entry(entry, project_link, cited), [occurrence])


def close_lesson(change: OpenChange, record: Record, date: str) -> None:
    """Close a lesson's entry. It is marked as dismissed, so that its error does not make it active again."""
    change.revise(record.path, partial(update_properties, values={"status": MistakeStatus.CLOSED, "dismissed": date}))


def reopen_lesson(change: OpenChange, path: str) -> None:
    """Make a closed lesson's notebook entry active again."""
    change.revise(path, partial(update_properties, values={"status": MistakeStatus.ACTIVE, "dismissed": ""}))


def make_wording(mistake: Mistake, lesson: Record) -> str:
    """Return the markdown that the user is given to edit a lesson: the note's rule, or else the lesson's text."""
    return mistake.rule_source or escape_line(lesson.text, _TEXT_BYTES)


def reword_lesson(change: OpenChange, record: Record, markdown: str) -> None:
    """Replace a lesson's text with the user's markdown, and its title too if that was made from the text."""

    def set_wording(text: str) -> str:
        text = notebook.replace_rule(text, markdown)
        rule = unescape(find_part(split_parts(text), notebook.RULE).shown)
        title = (
            {"title": shorten_to_line(rule, _TITLE_BYTES).rstrip(".")} if rule and notebook.PROBLEM not in text else {}
        )
        return update_properties(text, {"author": PERSON} | title)

    change.revise(record.path, set_wording)
