"""The operation `curate`: carrying out what a review decided. Each call is one commit, and one undo."""

from collections.abc import Sequence
from datetime import date
from functools import partial

from vault_sync.errors import InputError, NoteError
from vault_sync.memory.format.literal import link
from vault_sync.memory.mistakes.notebook import Mistake, with_occurrences, with_texts, with_trigger
from vault_sync.memory.mistakes.sameness import is_news
from vault_sync.notes import edit
from vault_sync.notes.changes import Author, Writer
from vault_sync.notes.keys import Value, with_properties
from vault_sync.operations import Outcome
from vault_sync.service.engine import Engine
from vault_sync.service.lookup import find_note
from vault_sync.service.memory.filing import archive_path
from vault_sync.service.memory.mistake_tools import checked_trigger, find_mistake
from vault_sync.service.memory.snapshot import refresh_snapshot
from vault_sync.service.scribe import about, move, revise, visibility_of, wait_until_indexed, writing
from vault_sync.vault.properties import read_properties

_STATUSES = {"confirm": "active", "promote": "rule", "close": "closed"}


def curate(
    engine: Engine, action: str, paths: Sequence[str], trigger: str = "", deny: bool = False, confirmed: bool = False
) -> Outcome:
    if len(paths) < (least := 2 if action in ("merge", "supersede") else 1):
        raise InputError(f"{action} needs {'the note that stays and then the others' if least > 1 else 'a path'}.")
    if (trigger or deny) and action != "promote":
        raise InputError("trigger and deny go with promote.")
    checked_trigger(trigger)
    wait_until_indexed(engine)
    of_notebook = action in (*_STATUSES, "merge")
    found = list(
        dict.fromkeys(find_mistake(engine, given).path if of_notebook else _note(engine, given) for given in paths)
    )
    if action == "archive" and not confirmed:
        text = "Nothing is moved yet. Show the user this list, and call again with confirmed once they agree:"
        return Outcome("\n- ".join([text, *found]), {"paths": [], "waiting": found})
    with engine.recording, writing(engine, Author.CLAUDE, f"Review: {action} {', '.join(found)}"[:200]) as writer:
        if action == "merge":
            for other in [find_mistake(engine, path) for path in found[1:]]:
                revise(engine, writer, found[0], partial(_merged, other=other))
                revise(engine, writer, other.path, partial(with_properties, values={"status": "closed"}))
        if action in ("archive", "merge"):
            for path in found[action == "merge" :]:
                move(engine, writer, path, archive_path(engine, path))
        elif action == "supersede":
            _supersede(engine, writer, found[0], found[1:])
        else:
            for path in found:
                revise(engine, writer, path, partial(with_properties, values=_properties(action, deny)))
                if trigger:
                    revise(engine, writer, path, partial(with_trigger, trigger=trigger))
    engine.journal.record_all(("note.curated", path, {"action": action}) for path in found)
    refresh_snapshot(engine)
    return Outcome(
        f"Done: {action} {'; '.join(found)}. `vault-sync undo` takes it back.", {"paths": found, "waiting": []}
    )


def _merged(text: str, other: Mistake) -> str:
    return with_occurrences(with_texts(text, other, is_news), other.occurrences)


def _properties(action: str, deny: bool) -> dict[str, Value]:
    if action in _STATUSES:
        return {"status": _STATUSES[action]} | ({"action": "deny"} if deny else {})
    today = date.today().isoformat()
    return {"reviewed": today, "outdated": today if action == "outdated" else ""}


def _supersede(engine: Engine, writer: Writer, newer: str, older: list[str]) -> None:
    def updated(text: str) -> str:
        links = dict.fromkeys([*read_properties(text).all("supersedes"), *map(link, older)])
        return with_properties(text, {"supersedes": list(links)})

    revise(engine, writer, newer, updated)


def _note(engine: Engine, given: str) -> str:
    """All are opened before any is changed."""
    if not (found := find_note(engine, visibility_of(engine), given)):
        raise NoteError(f"There is no note {given}. Nothing was changed.")
    with about("change", found[0]):
        edit.open_note(engine.vault_paths.vault / found[0])
    return found[0]
