"""Seeing what Claude is told and why, and pausing the memory."""

from vault_hook.context import briefing_items, briefing_lines, fault_lines
from vault_hook.kinds import ToldKind
from vault_hook.state import SNAPSHOT
from vault_hook.where import locate
from vault_hook.wording import briefing, tokens_of
from vault_sync.app.application import Application
from vault_sync.app.dispatch import handles
from vault_sync.memory.briefing.told import told_item
from vault_sync.memory.sessions.callers import Caller
from vault_sync.memory.sessions.pauses import folder_meant
from vault_sync.operations.steering import Briefing, NextBriefing, Pause, PauseList, Resume, SessionTold, Why


@handles(Briefing)
def next_briefing(app: Application, request: Briefing, caller: Caller) -> NextBriefing:
    app.indexing.require_current()
    app.recorder.save_sessions()
    app.refresh_snapshot()
    memory, state = app.memory, app.memory.hook_state
    if folder := folder_meant(memory.projects, request.project, caller.cwd):
        name, root, is_paused = memory.projects.name_at(folder), locate(folder).root, memory.pauses.is_paused_at(folder)
    else:
        name = memory.projects.require(request.project).name if request.project else ""
        # Without a checkout there is no branch to favour, and the state folder is on none.
        root, is_paused = memory.store.checkout_of(name) or state.folder, memory.pauses.is_project_paused(name)
    lines = briefing_lines(state, name, root, extra=fault_lines(state.read(SNAPSHOT, "core.json").get("faults", [])))
    text, items = briefing(lines), tuple(told_item(item, ToldKind.BRIEFING) for item in briefing_items(lines))
    return NextBriefing(name, text, tokens_of(text), items, is_paused)


@handles(Why)
def why(app: Application, request: Why, caller: Caller) -> SessionTold:
    app.indexing.require_current()
    told, given = app.memory.told, request.session.strip()
    return told.of_session(told.find(given) if given else told.latest(app.memory.projects.name_at(caller.cwd)))


@handles(Pause)
def pause(app: Application, request: Pause, caller: Caller) -> PauseList:
    if request.project:  # Pausing everything needs no index, so it works while that is being built.
        app.indexing.require_current()
    app.memory.pauses.start(request.project, caller.cwd, request.duration)
    return PauseList(app.memory.pauses.in_force())


@handles(Resume)
def resume(app: Application, request: Resume, caller: Caller) -> PauseList:
    if request.project:
        app.indexing.require_current()
    ended = app.memory.pauses.end(request.project, caller.cwd)
    return PauseList(app.memory.pauses.in_force(), ended)
