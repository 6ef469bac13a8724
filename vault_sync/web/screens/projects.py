"""Projects: each with its page, its next briefing and its sessions."""

from vault_sync.errors import InputError
from vault_sync.operations.sessions import Forget
from vault_sync.operations.steering import Briefing
from vault_sync.operations.ui import ChangeLine, LineAction, ShownProject, ShowProjects, ShowTimeline
from vault_sync.web.visit import Notice, Screen, Visit

_DONE = {
    LineAction.TICK: "Ticked off. Claude is no longer told of that thread.",
    LineAction.STRIKE: "Struck out. Claude is no longer told that line.",
    LineAction.REWORD: "Corrected. Claude is told your words from now on.",
}


def show_all(visit: Visit) -> Screen:
    return Screen("projects.html", {"shown": visit.ask(ShowProjects(page=visit.page))})


def show_page(visit: Visit) -> Screen:
    return Screen("project.html", {"project": _project(visit)})


def show_briefing(visit: Visit) -> Screen:
    project = _project(visit)
    briefing = visit.ask(Briefing(project.name))
    on_page = {line.key: line for section in project.sections for line in section.lines}
    return Screen("briefing.html", {"project": project, "briefing": briefing, "on_page": on_page})


def show_sessions(visit: Visit) -> Screen:
    project = _project(visit)
    timeline = visit.ask(ShowTimeline(project.name, page=visit.page))
    return Screen("sessions.html", {"project": project, "timeline": timeline})


def ask_before_forgetting(visit: Visit) -> Screen:
    return Screen("forget.html", {"entry": visit.session()})


def change_line(visit: Visit) -> Notice:
    if visit["action"] not in _DONE:
        raise InputError("A line can be ticked, struck or reworded.")
    action = LineAction(visit["action"])
    return visit.change(
        ChangeLine(visit["project"], visit["key"], action, visit["seen"], visit["words"]), _DONE[action]
    )


def forget(visit: Visit) -> Notice:
    entry = visit.session()
    if entry.version != visit["version"]:
        raise InputError("That session's note has changed meanwhile, so it was not forgotten. Look at it again.")
    forgotten = visit.ask(Forget(entry.session))
    in_git = " Its committed versions stay in git history." if forgotten.in_git_history else ""
    return Notice(f"The session is forgotten, and no import will bring it back.{in_git}")


def _project(visit: Visit) -> ShownProject:
    if not visit["name"]:
        raise InputError("This address names no project.")
    return visit.ask(ShowProjects(visit["name"])).projects[0]
