"""The operations `record_mistake`, `mistakes` and `stats`."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

from vault_hook.signatures import key_line
from vault_hook.triggers import FORM, parse_trigger
from vault_hook.where import locate
from vault_sync.errors import InputError
from vault_sync.journal import read_events
from vault_sync.memory.format import citations
from vault_sync.memory.format.literal import as_code, as_line, as_text, one_line
from vault_sync.memory.mistakes.notebook import Mistake, Occurrence, with_trigger
from vault_sync.memory.mistakes.sameness import find_same
from vault_sync.memory.mistakes.stats import stats_in_words, stats_of
from vault_sync.notes.changes import Author
from vault_sync.operations import Outcome
from vault_sync.redaction import storable
from vault_sync.service.engine import Engine
from vault_sync.service.memory.callers import Caller, current_project, project_called
from vault_sync.service.memory.filing import closeness, file_occurrence, in_scope
from vault_sync.service.memory.session_tools import caught_up
from vault_sync.service.memory.snapshot import refresh_snapshot
from vault_sync.service.scribe import revise, wait_until_indexed, writing
from vault_sync.vault import records
from vault_sync.vault.links import link_name
from vault_sync.vault.visibility import fold_name

_LISTED = 100
_BARE_FIX = 20  # characters; so short a fix says nothing without its title


def record_mistake(
    engine: Engine,
    caller: Caller,
    title: str,
    problem: str,
    fix: str,
    project: str = "",
    trigger: str = "",
    rule: str = "",
    error: str = "",
    files: Sequence[str] = (),
    same_as: str = "",
) -> Outcome:
    title, problem, fix, rule, error, trigger = map(storable, (title, problem, fix, rule, error, trigger))
    if not title.strip():
        raise InputError("The title is empty. Name the mistake in a few words.")
    checked_trigger(trigger)
    wait_until_indexed(engine)
    with engine.recording:
        of_project = project_called(engine, project, caller)
        name, title = of_project.name if of_project else "", one_line(title, 100)
        session = caught_up(engine, caller, caller.session)[0] if caller.session else ""
        id_ = records.short_id(of_project.id if of_project else "", *title.casefold().split())
        texts = (
            as_line(rule or (fix if len(fix) > _BARE_FIX else f"{title}: {fix}"), 300),
            as_text(problem),
            as_code(error[:4000]) if key_line(error) else "",
            as_text(fix),
        )
        entry = Mistake("", id_, title, "active", name, *texts)
        known = in_scope(engine, name or current_project(engine, caller.cwd))
        same, alike = (find_mistake(engine, same_as), []) if same_as else find_same(entry, known, closeness(engine))
        time, is_rule = records.now(), bool(same and same.status == "rule")
        # A detector may have counted this very occurrence.
        seen = [each for each in same.occurrences if each.source and each.session == session] if same else []
        occurrence = seen[0] if seen else Occurrence(os.urandom(4).hex(), time, session)
        with writing(engine, Author.CLAUDE, f"Record the mistake {title}") as writer:
            cited = citations.cite(locate(caller.cwd).root, files) if caller.cwd else []
            path = file_occurrence(engine, writer, same, entry, of_project, occurrence, cited)
            if trigger and not is_rule:  # What a hard rule stops is for the user to widen.
                revise(engine, writer, path, partial(with_trigger, trigger=trigger))
    engine.journal.record("mistake.recorded", path)
    refresh_snapshot(engine)
    count = len(same.occurrences) + (not seen) if same else 1
    said = f"Known already: {path} now has {count} occurrences." if same else f"Recorded as {path}."
    if alike and not same:
        said += f" If it is really {' or '.join(each.path for each in alike)}, merge them with curate."
    if trigger and not (same and is_rule and trigger in same.triggers):
        said += " The trigger stops calls only once the user agrees: then call curate with promote and that trigger."
    return Outcome(said, {"path": path, "count": count, "new": not same})


def mistakes(engine: Engine, caller: Caller, project: str = "", status: str = "") -> Outcome:
    wait_until_indexed(engine)
    name = current_project(engine, caller.cwd) if project == "." else fold_name(project)
    found = [
        m for m in engine.library.mistakes() if (not project or m.project in ("", name)) and status in ("", m.status)
    ]
    found.sort(
        key=lambda m: (-records.STATUSES.index(m.status) if m.status != "closed" else 1, -len(m.occurrences), m.path)
    )
    more = [f"And {len(found) - _LISTED} more: narrow it by project or status."] * (len(found) > _LISTED)
    text = "\n".join([*map(listed, found[:_LISTED]), *more]) or "The notebook has no such entries."
    return Outcome(text, {"mistakes": [asdict(mistake) | {"count": len(mistake.occurrences)} for mistake in found]})


def stats(engine: Engine, weeks: int = 8) -> Outcome:
    wait_until_indexed(engine)
    events = [event for kind in ("recall", "mistake.") for event in read_events(engine.vault_paths.events, kind=kind)]
    data = stats_of(events, engine.library.mistakes(), len(engine.library.sessions()), weeks)
    return Outcome(stats_in_words(data), data)


def listed(mistake: Mistake) -> str:
    stops = (
        f"; {mistake.action} on {', '.join(mistake.triggers)}" if mistake.triggers and mistake.status == "rule" else ""
    )
    about = f"{mistake.status}, {len(mistake.occurrences)}x, {mistake.project or 'global'}{stops}"
    return f"- {one_line(mistake.in_short, 160)} ({about}) {mistake.path}"


def find_mistake(engine: Engine, given: str) -> Mistake:
    for mistake in engine.library.mistakes(with_archive=True):
        if link_name(given.strip("[] ")) in (mistake.id, link_name(mistake.path), fold_name(mistake.title)):
            return mistake
    raise InputError(f"The notebook has no entry {given!r}. List the mistakes to find its path.")


def checked_trigger(trigger: str) -> str:
    if trigger and not parse_trigger(trigger):
        raise InputError(f"The trigger must be a tool and a shell-style pattern, such as {FORM}.")
    return trigger
