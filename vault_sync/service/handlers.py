"""Which function carries out each declared operation."""

import inspect
from collections.abc import Callable, Mapping

from vault_sync import database
from vault_sync.errors import InputError
from vault_sync.operations import CWD, OPERATIONS, Outcome, check_arguments
from vault_sync.service.backups import backup
from vault_sync.service.engine import Engine
from vault_sync.service.examining import examine
from vault_sync.service.memory.callers import find_caller
from vault_sync.service.memory.curating import curate
from vault_sync.service.memory.fact_tools import record_fact
from vault_sync.service.memory.forgetting import forget
from vault_sync.service.memory.importing import import_memory, import_transcript
from vault_sync.service.memory.mistake_tools import mistakes, record_mistake, stats
from vault_sync.service.memory.prompts import hook_event
from vault_sync.service.memory.reviews import review
from vault_sync.service.memory.session_tools import crystallize_session, get_l4_node, list_sessions
from vault_sync.service.notes import read_note, write_note
from vault_sync.service.scribe import CATCH_UP_SECONDS
from vault_sync.service.searching import retrieve
from vault_sync.service.status import index_status
from vault_sync.service.versions import history, undo


def perform(engine: Engine, name: str, arguments: Mapping[str, object]) -> Outcome:
    if name not in OPERATIONS:
        raise InputError(f"This service has no operation {name!r}. Run `vault-sync service stop` and try again.")
    given = {key: value for key, value in arguments.items() if key != CWD}
    checked = check_arguments(OPERATIONS[name], given)
    engine.follow_settings()
    if name in _WANT_THE_CALLER:
        checked["caller"] = find_caller(engine, name, given, str(arguments.get(CWD, "")))
    try:
        return _HANDLERS[name](engine, **checked)
    except Exception as error:
        if not (database.is_damage(error) and OPERATIONS[name].read_only):
            raise
    engine.rebuild()
    engine.wait_for_keywords(CATCH_UP_SECONDS)
    return _HANDLERS[name](engine, **checked)


def reindex(engine: Engine, full: bool = False) -> Outcome:
    engine.look_at([""], full=full)
    engine.news.set()
    if engine.vectors:
        engine.vectors.resume()
    engine.wait_for_keywords(2.0)
    status = index_status(engine)
    opening = "The index is current." if status.data["vectors_current"] else "Indexing goes on in the background."
    return Outcome(f"{opening}\n{status.text}", status.data)


def shutdown_models(engine: Engine) -> Outcome:
    stopped = engine.chat.pause() | bool(engine.vectors and engine.vectors.pause())
    if stopped:
        engine.journal.record("model.unloaded", reason="request")
    text = "The model is unloaded. It loads again at the next search." if stopped else "No model was loaded."
    return Outcome(text, {"stopped": stopped})


_HANDLERS: dict[str, Callable[..., Outcome]] = {
    handler.__name__: handler
    for handler in (
        *(retrieve, read_note, write_note, index_status, reindex, shutdown_models, backup, history, undo),
        *(crystallize_session, list_sessions, get_l4_node, forget, import_transcript, import_memory, hook_event),
        *(record_fact, record_mistake, mistakes, review, curate, stats, examine),
    )
}
_WANT_THE_CALLER = {name for name, handler in _HANDLERS.items() if "caller" in inspect.signature(handler).parameters}
