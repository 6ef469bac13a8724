"""Giving past sessions to the writer."""

from vault_sync.app.application import Application
from vault_sync.app.dispatch import handles
from vault_sync.errors import InputError
from vault_sync.memory.sessions.callers import Caller
from vault_sync.operations.writers import Queued, SummarizeSessions


@handles(SummarizeSessions)
def summarize_sessions(app: Application, request: SummarizeSessions, caller: Caller) -> Queued:
    summarizer = app.memory.summarizer
    if not (status := summarizer.status()):
        raise InputError("No chat model is set. Choose one with `vault-sync models use NAME --chat`.")
    sessions = summarizer.never_summarized()
    if not request.dry_run:
        summarizer.queue(sessions)
    return Queued(len(sessions), status.daily_calls)
