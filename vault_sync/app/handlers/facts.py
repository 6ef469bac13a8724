"""Facts and preferences."""

from vault_sync.app.application import Application
from vault_sync.app.dispatch import handles
from vault_sync.journal import EventKind
from vault_sync.memory import facts
from vault_sync.memory.sessions.callers import Caller
from vault_sync.operations import facts as ops


@handles(ops.RecordFact)
def record_fact(app: Application, request: ops.RecordFact, caller: Caller) -> ops.Remembered:
    """Store a key and its value in the `facts.md` of a project, or in the one for all projects."""
    if caller.session:
        with app.memory.lock:
            app.memory.saver.admit_caller(caller, caller.session)
    project = app.memory.projects.register_named(request.project, caller.cwd)
    folder = f"{project.folder}/" if project else app.memory.notes.root
    path = f"{folder}facts.md"
    remembered = facts.record_fact(app.writer, path, request.key, request.value, caller.agent, caller.session)
    app.journal.record(EventKind.FACT_RECORDED, remembered.path)
    app.refresh_snapshot()
    return remembered
