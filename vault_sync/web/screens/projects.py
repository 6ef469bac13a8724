"""Projects: each with its page, its next briefing, its sessions and its ended records."""

import re
from dataclasses import replace

from vault_sync.errors import InputError
from vault_sync.operations.mistakes import Curate, CurateAction
from vault_sync.operations.records import (
    KIND_TITLES,
    MOST_CHARACTERS,
    AddRecord,
    BringBack,
    ChangeRecord,
    ListRecords,
    NewKind,
    Record,
)
from vault_sync.operations.sessions import Forget
from vault_sync.operations.steering import Briefing
from vault_sync.operations.ui import (
    TASK_KEY_PREFIX,
    ChangeLine,
    ShownProject,
    ShowProjects,
    ShowTimeline,
    TickTask,
    quote_start,
    replace_with_quotes,
)
from vault_sync.web.visit import Notice, Screen, Visit

_DONE = {
    "tick": "Ticked off {}. Claude is no longer told of it.",
    "strike": "Struck out {}. Claude is no longer told it.",
    "reword": "Corrected. Claude is now told your words in place of {}.",
}
_ENDED_SHOWN = 100  # on one page


def show_projects(visit: Visit) -> Screen:
    return Screen("projects.html", {"shown": visit.send_request(ShowProjects(page=visit.page))})


def show_project(visit: Visit) -> Screen:
    return Screen("project.html", {"project": _load_project(visit), "titles": KIND_TITLES})


def show_briefing(visit: Visit) -> Screen:
    """Return the screen with a project's next briefing, where each line can be changed."""
    project = _load_project(visit)
    briefing = visit.send_request(Briefing(project.name))
    records = {record.id: record for record in visit.send_request(ListRecords(project.name)).records}
    derived = {line.key: line for line in (*project.commands, *project.recent)}
    rules = {rule.path: rule for rule in project.hard_rules}
    tasks = {line.key for line in briefing.lines if line.key.startswith(TASK_KEY_PREFIX)}
    values = {"project": project, "briefing": briefing, "records": records, "derived": derived, "rules": rules}
    return Screen("briefing.html", values | {"tasks": tasks})


def show_sessions(visit: Visit) -> Screen:
    project = _load_project(visit)
    timeline = visit.send_request(ShowTimeline(project.name, page=visit.page))
    return Screen("sessions.html", {"project": project, "timeline": timeline})


def show_ended_records(visit: Visit) -> Screen:
    """Return the screen with a project's ended records, by the day of their end. Each can be brought back."""
    project = _load_project(visit)
    ended = sorted(visit.send_request(ListRecords(project.name, ended=True)).records, key=_read_end_date, reverse=True)
    texts = {each.id: each.text for each in (*ended, *visit.send_request(ListRecords(project.name)).records)}
    pages = [ended[start : start + _ENDED_SHOWN] for start in range(0, len(ended), _ENDED_SHOWN)] or [[]]
    records = [
        replace(each, ending=replace_with_quotes(each.ending, texts)) for each in pages[min(visit.page, len(pages)) - 1]
    ]
    return Screen("ended.html", {"project": project, "records": records, "pages": len(pages)})


def ask_before_forgetting(visit: Visit) -> Screen:
    """Return the screen that asks the user to confirm that a session is to be forgotten."""
    return Screen("forget.html", {"entry": visit.find_session()})


def change_line(visit: Visit) -> Notice:
    """Reword or strike out the generated line that the form names."""
    change = ChangeLine(visit["project"], visit["key"], visit["seen"], _read_new_wording(visit))
    return visit.make_change(change, lambda _: _DONE[visit["action"]].format(quote_start(visit["seen"])))


def change_record(visit: Visit) -> Notice:
    """Reword or end the record that the form names."""
    change = ChangeRecord(visit["project"], visit["key"], visit["seen"], _read_new_wording(visit))
    return visit.make_change(change, lambda record: _DONE[visit["action"]].format(quote_start(record.text)))


def tick_task(visit: Visit) -> Notice:
    """Tick off the session's unfinished task that the form names."""
    notice = _DONE["tick"].format(quote_start(visit["seen"]))
    return visit.make_change(TickTask(visit["path"], visit["key"]), lambda _: notice)


def add_record(visit: Visit) -> Notice:
    """Add the form's record to its project."""
    if visit["kind"] not in KIND_TITLES:
        raise InputError("A record is a rule, an open thread, a decision or a lesson.")
    if (length := len(visit["words"])) > MOST_CHARACTERS:
        raise InputError(f"A record has at most {MOST_CHARACTERS} characters, and this one has {length:,}. Shorten it.")
    addition = AddRecord(NewKind(visit["kind"]), visit["words"], _load_project(visit).name)
    return visit.make_change(
        addition,
        lambda added: f"Recorded {quote_start(added.records[0].text)}.",
        if_unchanged="That is recorded already, so nothing was added.",
    )


def bring_back_record(visit: Visit) -> Notice:
    """Make the ended record that the form names stand again."""
    return visit.make_change(BringBack(visit["key"]), lambda record: f"{quote_start(record.text)} stands again.")


def end_hard_rule(visit: Visit) -> Notice:
    """Close the hard rule that the form names, unless its note has changed since it was shown."""
    rule = next((each for each in _load_project(visit).hard_rules if each.path == visit["path"]), None)
    if not rule or rule.version != visit["version"]:
        raise InputError("That hard rule has changed meanwhile, so nothing was done.")
    notice = f"Ended the hard rule {quote_start(rule.text)}. Claude is no longer told it, and it stops no call."
    return visit.make_change(Curate(CurateAction.CLOSE, (rule.path,)), lambda _: notice)


def forget_session(visit: Visit) -> Notice:
    """Forget the session that the form names, unless its note has changed since it was shown."""
    entry = visit.find_session()
    if entry.version != visit["version"]:
        raise InputError("That session's note has changed meanwhile, so it was not forgotten. Look at it again.")
    return Notice(visit.transport.call(Forget.name, {"session": entry.session}).text)  # the command's own words


def _load_project(visit: Visit) -> ShownProject:
    """Return the project that the request's field `name` names."""
    if not visit["name"]:
        raise InputError("This address names no project.")
    return visit.send_request(ShowProjects(visit["name"], visit.page)).projects[0]


def _read_end_date(record: Record) -> str:
    """Return the day on which a record ended. One that was just ticked in an editor has none, and counts as latest."""
    found = re.search(r"\d{4}-\d\d-\d\d", record.ending)
    return found[0] if found else "9"


def _read_new_wording(visit: Visit) -> str | None:
    """Return the user's wording, or None if the line is to go."""
    if visit["action"] not in _DONE:
        raise InputError("A line can be ticked, struck or reworded.")
    return visit["words"] if visit["action"] == "reword" else None
