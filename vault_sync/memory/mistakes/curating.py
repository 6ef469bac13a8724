"""Carries out what a review decided. Each call is one commit, and one undo."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import assert_never

from vault_sync.errors import InputError, NoteError, naming_note
from vault_sync.index.lookup import NoteFinder
from vault_sync.memory.format.literal import format_wikilink
from vault_sync.memory.mistakes.entries import Notebook
from vault_sync.memory.mistakes.notebook import (
    ERROR,
    FIX,
    PROBLEM,
    Mistake,
    add_occurrences,
    add_texts,
    add_trigger,
    copy_cures,
)
from vault_sync.memory.mistakes.recording import check_trigger
from vault_sync.memory.mistakes.shares import credit_sections
from vault_sync.memory.mistakes.similarity import is_news
from vault_sync.notes import edit
from vault_sync.notes.keys import Value, update_properties
from vault_sync.notes.writer import NoteWriter, OpenChange
from vault_sync.operations.mistakes import Curate, CurateAction, Curated
from vault_sync.operations.wording import format_count
from vault_sync.vault.properties import read_properties
from vault_sync.vault.stored_values import MistakeStatus

_ON_MISTAKES = (CurateAction.CONFIRM, CurateAction.PROMOTE, CurateAction.CLOSE, CurateAction.MERGE)


def curate(notebook: Notebook, finder: NoteFinder, writer: NoteWriter, request: Curate, agent: str) -> Curated:
    """Apply a review's action to the notes that it names. All are found and opened before any is changed."""
    action = request.action
    check_request(request)
    named = (
        notebook.find(given).path if action in _ON_MISTAKES else _find_editable_note(finder, given)
        for given in request.paths
    )
    paths = list(dict.fromkeys(named))
    if action is CurateAction.ARCHIVE and not request.confirmed:
        return Curated((), waiting=tuple(paths))
    # The message names no note, since it would outlast a forgotten entry.
    with writer.change(agent, f"Review: {action} {format_count(len(paths), 'note')}") as change:
        if action in (CurateAction.CONFIRM, CurateAction.PROMOTE, CurateAction.MERGE):
            # An entry in the archive has no effect, so one that is to hold comes back.
            staying = paths[:1] if action is CurateAction.MERGE else paths
            paths = [_move_out_of_archive(change, notebook, path) if path in staying else path for path in paths]
        _apply_action(change, notebook, request, paths)
    return Curated(tuple(paths))


def check_request(request: Curate) -> None:
    """Raise InputError if the request's paths, trigger or options do not fit its action."""
    if request.action in (CurateAction.MERGE, CurateAction.SUPERSEDE) and len(request.paths) < 2:
        raise InputError(f"{request.action} needs the note that stays and then the others.")
    if not request.paths:
        raise InputError(f"{request.action} needs a path.")
    if (request.trigger or request.deny) and request.action is not CurateAction.PROMOTE:
        raise InputError("trigger and deny go with promote.")
    check_trigger(request.trigger)


def _apply_action(change: OpenChange, notebook: Notebook, request: Curate, paths: list[str]) -> None:
    action, today = request.action, date.today().isoformat()
    match action:
        case CurateAction.CONFIRM:
            for path in paths:
                change.revise(path, partial(_confirm_entry, today=today))
        case CurateAction.PROMOTE:
            _set_properties(
                change, paths, {"status": MistakeStatus.RULE, **({"action": "deny"} if request.deny else {})}
            )
            for path in paths if request.trigger else ():
                change.revise(path, partial(add_trigger, trigger=request.trigger))
        case CurateAction.CLOSE:
            _set_properties(change, paths, {"status": MistakeStatus.CLOSED})
        case CurateAction.MERGE:
            for other in [notebook.find(path) for path in paths[1:]]:
                other_note = notebook.notes.text_of(other.path)
                change.revise(paths[0], partial(_merge_entry, other=other, other_note=other_note))
            _set_properties(change, paths[1:], {"status": MistakeStatus.CLOSED})
            _move_to_archive(change, notebook, paths[1:])
        case CurateAction.CURRENT:
            _set_properties(change, paths, {"reviewed": today, "outdated": ""})
        case CurateAction.OUTDATED:
            _set_properties(change, paths, {"reviewed": today, "outdated": today})
        case CurateAction.SUPERSEDE:
            change.revise(paths[0], partial(_add_supersedes, older=paths[1:]))
        case CurateAction.ARCHIVE:
            _move_to_archive(change, notebook, paths)
        case CurateAction.DISMISS:
            raise ValueError("dismiss names items, not notes: see `dismissals.dismiss`")
        case _:
            assert_never(action)


def _confirm_entry(text: str, today: str) -> str:
    """Return an entry's text with the status active. A candidate becomes the user's lesson today, so it is dated."""
    is_candidate = read_properties(text).first("status").lower() == MistakeStatus.CANDIDATE
    return update_properties(text, {"status": MistakeStatus.ACTIVE, **({"confirmed": today} if is_candidate else {})})


def _set_properties(change: OpenChange, paths: Sequence[str], values: Mapping[str, Value]) -> None:
    for path in paths:
        change.revise(path, partial(update_properties, values=values))


def _move_to_archive(change: OpenChange, notebook: Notebook, paths: Sequence[str]) -> None:
    for path in paths:
        change.move(path, notebook.notes.archive_path(path))


def _move_out_of_archive(change: OpenChange, notebook: Notebook, path: str) -> str:
    """Move an entry out of the archive if it is there, and return its path."""
    return change.move(path, notebook.notes.unarchived_path(path)) if notebook.find(path).archived else path


def _merge_entry(text: str, other: Mistake, other_note: str) -> str:
    """Return an entry's text with the texts, cures and occurrences of another entry added."""
    credited = credit_sections(other_note)  # so that they go when their session is hidden or forgotten
    texts = replace(other, problem=credited[PROBLEM] or other.problem, error=credited[ERROR], fix=credited[FIX])
    text = copy_cures(add_texts(text, texts, is_news), other_note)
    return add_occurrences(text, other.occurrences)


def _add_supersedes(text: str, older: Sequence[str]) -> str:
    """Return the note with links to the older notes in its `supersedes` property."""
    links = dict.fromkeys([*read_properties(text).all("supersedes"), *map(format_wikilink, older)])
    return update_properties(text, {"supersedes": list(links)})


def _find_editable_note(finder: NoteFinder, given: str) -> str:
    """Return the path of the note with this name. Raises NoteError if there is none, or it may not be edited."""
    if not (found := finder.find(given)):
        raise NoteError(f"There is no note {given}. Nothing was changed.")
    with naming_note("change", found[0]):
        edit.open_note(finder.vault / found[0])
    return found[0]
