"""Records a mistake that Claude itself describes."""

import os
from dataclasses import replace
from functools import partial
from typing import Any

from vault_hook.signatures import find_cause_line
from vault_hook.triggers import find_trigger_problem, split_triggers
from vault_hook.where import locate_checkout
from vault_sync.errors import InputError
from vault_sync.journal import EventKind
from vault_sync.memory.format import citations
from vault_sync.memory.format.literal import escape_line, escape_markdown, format_code_block, shorten_to_line
from vault_sync.memory.mistakes.filing import MistakeFiler
from vault_sync.memory.mistakes.notebook import Mistake, Occurrence, add_trigger
from vault_sync.memory.mistakes.similarity import find_same, make_closeness
from vault_sync.memory.projects.identity import Project
from vault_sync.memory.sessions.callers import Caller
from vault_sync.memory.sessions.checkpoint import SessionSaver
from vault_sync.operations.mistakes import RecordedMistake, RecordMistake
from vault_sync.redaction import redact_for_storage
from vault_sync.vault import stored_values
from vault_sync.vault.stored_values import MistakeStatus

_BARE_FIX = 20  # characters; so short a fix says nothing without its title


def check_trigger(trigger: str) -> None:
    """Raise an error that says why, if a trigger is given that cannot fire."""
    if trigger and (problem := find_trigger_problem(trigger)):
        raise InputError(f"{problem[0].upper()}{problem[1:]}.")


def record_mistake(filer: MistakeFiler, saver: SessionSaver, caller: Caller, request: RecordMistake) -> RecordedMistake:
    """Add an active entry, or an occurrence of the known one that it repeats."""
    request = _redact_request(request)
    if not request.title.strip():
        raise InputError("The title is empty. Name the mistake in a few words.")
    check_trigger(trigger := request.trigger)
    projects, notebook = filer.projects, filer.notebook
    with projects.lock:
        project = projects.register_named(request.project, caller.cwd)
        calling = saver.admit_caller(caller, caller.session) if caller.session else None
        session = saver.ensure_note(calling, project) if calling else ""
        entry = replace(_make_entry(request, project), author=caller.agent)
        same: Mistake | None
        alike: list[Mistake]
        if request.same_as:
            same, alike = notebook.find(request.same_as), []
        else:
            same, alike = _find_repeated_entry(filer, entry, entry.project or projects.find_name_at(caller.cwd))
        rule = same if same and same.status == MistakeStatus.RULE else None
        # A detector may have counted this very occurrence.
        counted = [each for each in same.occurrences if each.source and each.session == session] if same else []
        occurrence = counted[0] if counted else Occurrence(os.urandom(4).hex(), stored_values.format_now(), session)
        if not same and any(other.id == entry.id for other in notebook.as_indexed(with_archive=True)):
            entry = replace(entry, id=stored_values.short_id(entry.id, occurrence.id))  # Its id is another entry's.
        # The message has no title, since it would outlast a forgotten entry.
        with filer.writer.change(caller.agent, "Record a mistake") as change:
            cited = citations.cite_files(locate_checkout(caller.cwd).root, request.files) if caller.cwd else []
            path = filer.file_occurrence(change, same, entry, project, occurrence, cited)
            if trigger and not rule:  # What a hard rule stops is for the user to widen.
                change.revise(path, partial(add_trigger, trigger=trigger))
    filer.journal.record(EventKind.MISTAKE_RECORDED, path)
    advice = []
    if alike and not same:
        advice.append(f"If it is really {' or '.join(each.path for each in alike)}, merge them with curate.")
    if trigger and not (rule and set(split_triggers(trigger)) <= set(rule.triggers)):
        advice.append(
            "The trigger stops calls only once the user agrees: then call curate with promote and that trigger."
        )
    count = (len(same.occurrences) if same else 0) + (0 if counted else 1)
    return RecordedMistake(path, count, new=not same, advice=" ".join(advice))


def _find_repeated_entry(filer: MistakeFiler, entry: Mistake, project: str) -> tuple[Mistake | None, list[Mistake]]:
    """Return the entry with the same title or the same error, if there is one, or else those that resemble it."""
    notebook, cosine = filer.notebook, make_closeness(filer.vectors())
    same, alike = find_same(entry, notebook.list_in_scope(project), cosine)
    # The index is quicker than the disk, but what it found may just have been changed or hidden.
    if not notebook.are_current([same] if same else alike):
        same, alike = find_same(entry, notebook.list_in_scope(project, from_disk=True), cosine)
    if not same or same.id == entry.id or same.title.casefold() == entry.title.casefold():
        return same, alike
    # Likeness only suggests: "Never log the Cookie header" resembles another rule, and is not that rule.
    return (same, []) if entry.signature and same.signature == entry.signature else (None, alike or [same])


def _redact_request(request: RecordMistake) -> RecordMistake:
    texts = ("title", "problem", "fix", "rule", "error", "trigger")
    changes: dict[str, Any] = {name: redact_for_storage(getattr(request, name)) for name in texts}
    return replace(request, **changes)


def _make_entry(request: RecordMistake, project: Project | None) -> Mistake:
    """Return the active entry that a request describes. Without a rule of its own, its fix is the rule."""
    title, fix = shorten_to_line(request.title, 100), request.fix
    return Mistake(
        path="",
        id=stored_values.short_id(project.id if project else "", *title.casefold().split()),
        title=title,
        status=MistakeStatus.ACTIVE,
        project=project.name if project else "",
        rule=escape_line(request.rule or (fix if len(fix) > _BARE_FIX else f"{title}: {fix}"), 300),
        problem=escape_markdown(request.problem),
        error=format_code_block(request.error[:4000]) if find_cause_line(request.error) else "",
        fix=escape_markdown(fix),
    )
