"""The operation `retrieve`, and what it shares with recall on a prompt."""

import re
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from vault_sync.errors import InputError, NoteError
from vault_sync.index.catalog import IN_LIST
from vault_sync.memory.format.citations import changes_since
from vault_sync.memory.mistakes.sameness import shared_words
from vault_sync.operations import Outcome
from vault_sync.search import retrieve as search
from vault_sync.search.filters import parse_filters
from vault_sync.search.reply import as_data, render
from vault_sync.service.engine import Engine
from vault_sync.service.memory.callers import Caller, current_project, root_of
from vault_sync.service.screen import screen
from vault_sync.service.scribe import CATCH_UP_SECONDS
from vault_sync.tokens import reply_tokens
from vault_sync.vault.visibility import load_visibility

_FRESH_SAVE_SECONDS = 0.1
_TOKENS_PER_NOTE = 100
_LATER_SESSIONS = 20
_CHANGE = re.compile(r"\b(?:moved|switched|migrated|replac\w+|instead|no longer|dropped)\b", re.I)


def retrieve(
    engine: Engine, caller: Caller, query: str, limit: int | None = None, max_tokens: int = 0, **filters: Any
) -> Outcome:
    if not query.strip():
        raise InputError("The query is empty. Give a question or some words to look for.")
    parsed = parse_filters(**filters)
    if engine.vectors:
        engine.vectors.model.warm_up()  # It loads while the catch-up scan runs.
    engine.wait_for_keywords(_FRESH_SAVE_SECONDS if engine.has_caught_up else CATCH_UP_SECONDS)
    try:
        may_show = screen(engine, load_visibility(engine.vault_paths.vault))
    except NoteError as error:
        raise NoteError(f"{error} Until then, no note is shown.") from None
    notices = [fault for fault in (engine.index_fault, engine.settings_fault) if fault]
    if (pending := len(engine.indexer.pending)) > 1 and not engine.index_fault:
        notices.append(f"Still indexing: {pending} notes are not up to date yet.")
    # Reading git's files takes a twentieth of a search, and their answer seldom changes.
    project = engine.library.remembered(("project at", caller.cwd), lambda: current_project(engine, caller.cwd))
    parsed = replace(
        parsed,
        project=project or parsed.project if parsed.project == "." else parsed.project,
        without=() if parsed.include_archive else tuple(engine.library.superseded()),
        favoured=project,
    )
    budget = max_tokens or max(engine.settings.reply_tokens, _TOKENS_PER_NOTE * (limit or 0))
    remark_on = remarks(engine, caller.cwd)
    reply = search.retrieve(
        engine.catalog, engine.vectors, query.strip(), parsed, limit, budget, notices, may_show, remark_on
    )
    text = render(reply)
    record_recall(engine, "retrieve", [result.path for result in reply.results], text)
    return Outcome(text, as_data(reply))


def remarks(engine: Engine, cwd: str) -> Callable[[str], str]:
    """Why a note may no longer be true."""

    def remark_on(path: str) -> str:
        rows = engine.catalog.rows(
            "SELECT kind, value, project FROM notes JOIN labels ON note = id WHERE path = ? AND kind IN ('sources', "
            "'outdated')",
            path,
        )
        newer, cited = engine.library.superseded().get(path), [value for kind, value, _ in rows if kind == "sources"]
        said = [
            f"Superseded by {newer}." if newer else "",
            "Marked as outdated." if any(kind == "outdated" and value != "false" for kind, value, _ in rows) else "",
            engine.library.remembered(("later", path), lambda: _later_change(engine, path)),
            changes_since(root_of(engine, rows[0][2], cwd), cited) if cited else "",
        ]
        return " ".join(filter(None, said))

    return remark_on


def _later_change(engine: Engine, path: str) -> str:
    """A later session's decision to change something that this session decided on."""
    rows = engine.catalog.rows("SELECT project FROM notes WHERE path = ? AND layer = 'L4' AND NOT archived", path)
    sessions = engine.library.sessions(rows[0][0]) if rows else ()
    own = engine.library.outline(path) if path in sessions[1:] else None
    if not (own and own.decisions):
        return ""
    for later in filter(None, map(engine.library.outline, sessions[: sessions.index(path)][:_LATER_SESSIONS])):
        for decision in filter(_CHANGE.search, later.decisions):
            if shared_words(re.sub(r"(?i)\b(?:decid|us|mov)\w*", "", decision), " ".join(own.decisions)):
                return f"Later, on {later.date}: {decision}"
    return ""


def record_recall(engine: Engine, by: str, paths: Sequence[str], text: str) -> None:
    if paths:
        stamps = engine.catalog.rows(f"SELECT stamp FROM notes WHERE path {IN_LIST}", list(paths))
        size = sum(int(stamp.rpartition(":")[2] or 0) for (stamp,) in stamps)
        with suppress(sqlite3.Error):  # A full disk is no reason to withhold an answer.
            engine.journal.record(
                "recall", paths[0], by=by, notes=len(paths), tokens=reply_tokens(text), note_tokens=size // 4
            )
