"""What each declared operation does."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from vault_sync import database
from vault_sync.errors import InputError, NoteError
from vault_sync.operations import OPERATIONS, Outcome, check_arguments
from vault_sync.search import retrieve as search
from vault_sync.search.filters import parse_filters
from vault_sync.search.reply import render
from vault_sync.service.backups import backup
from vault_sync.service.engine import Engine
from vault_sync.service.notes import read_note, write_note
from vault_sync.service.screen import screen
from vault_sync.service.status import index_status
from vault_sync.service.versions import history, undo
from vault_sync.vault.visibility import load_visibility

CATCH_UP_SECONDS = 10.0
_FRESH_SAVE_SECONDS = 0.1
_TOKENS_PER_NOTE = 100


def perform(engine: Engine, name: str, arguments: Mapping[str, object]) -> Outcome:
    if name not in OPERATIONS:
        raise InputError(f"This service has no operation {name!r}. Run `vault-sync service stop` and try again.")
    checked = check_arguments(OPERATIONS[name], arguments)
    engine.follow_settings()
    try:
        return _HANDLERS[name](engine, **checked)
    except Exception as error:
        if not (database.is_damage(error) and OPERATIONS[name].read_only):
            raise
    engine.rebuild()
    engine.wait_for_keywords(CATCH_UP_SECONDS)
    return _HANDLERS[name](engine, **checked)


def retrieve(engine: Engine, query: str, limit: int | None = None, max_tokens: int = 0, **filters: Any) -> Outcome:
    if not query.strip():
        raise InputError("The query is empty. Give a question or some words to look for.")
    parsed = parse_filters(**filters)
    if engine.vectors:
        engine.vectors.model.warm_up()  # It loads while the catch-up scan runs.
    engine.wait_for_keywords(_FRESH_SAVE_SECONDS if engine.has_caught_up else CATCH_UP_SECONDS)
    try:
        may_show = screen(engine, load_visibility(engine.place.vault))
    except NoteError as error:
        raise NoteError(f"{error} Until then, no note is shown.") from None
    notices = [fault for fault in (engine.index_fault, engine.settings_fault) if fault]
    if (pending := len(engine.indexer.pending)) > 1 and not engine.index_fault:
        notices.append(f"Still indexing: {pending} notes are not up to date yet.")
    budget = max_tokens or max(engine.settings.reply_tokens, _TOKENS_PER_NOTE * (limit or 0))
    reply = search.retrieve(engine.catalog, engine.vectors, query.strip(), parsed, limit, budget, notices, may_show)
    return Outcome(render(reply), asdict(reply))


def reindex(engine: Engine, full: bool = False) -> Outcome:
    engine.look_at([""], full=full)
    if engine.vectors:
        engine.vectors.resume()
    engine.wait_for_keywords(2.0)
    status = index_status(engine)
    opening = "The index is current." if status.data["vectors_current"] else "Indexing goes on in the background."
    return Outcome(f"{opening}\n{status.text}", status.data)


def shutdown_models(engine: Engine) -> Outcome:
    stopped = bool(engine.vectors and engine.vectors.pause())
    if stopped:
        engine.journal.record("model.unloaded", reason="request")
    text = "The model is unloaded. It loads again at the next search." if stopped else "No model was loaded."
    return Outcome(text, {"stopped": stopped})


_HANDLERS: dict[str, Callable[..., Outcome]] = {
    handler.__name__: handler
    for handler in (retrieve, read_note, write_note, index_status, reindex, shutdown_models, backup, history, undo)
}
