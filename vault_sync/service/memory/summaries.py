"""Having the chat model improve on a session's extracted note, in the background."""

from contextlib import suppress

from vault_sync.errors import InputError, ModelError, NoteError
from vault_sync.memory.sessions import extract, note
from vault_sync.memory.sessions.store import Session
from vault_sync.memory.sessions.summarize import as_answer, parse_gist, summarize
from vault_sync.notes.changes import Author
from vault_sync.service.engine import Engine
from vault_sync.service.memory.checkpoint import is_forgotten, note_of
from vault_sync.service.scribe import revise, writing
from vault_sync.vault.records import short_id


def has_summary_waiting(engine: Engine) -> bool:
    return bool(_next(engine))


def summarize_next(engine: Engine) -> bool:
    """Says whether there was one to do. After a failure the extracted note stands, until the next checkpoint."""
    if not (session := _next(engine)):
        return False
    settings, answers = engine.settings, engine.sessions.memos(session.id, "answer")
    turns = extract.dialogue(engine.sessions.steps(session.id))

    def ask(text: str) -> str:
        if (key := short_id(settings.chat_model, text)) not in answers:
            answers[key] = as_answer(parse_gist(engine.chat.ask(settings, text), text))
            engine.sessions.remember(session.id, "answer", key, answers[key])
        return answers[key]

    try:
        gist = summarize(turns, ask) if turns else None
        engine.memory_faults.pop("summary", None)
    except (ModelError, InputError, OSError) as error:
        if engine.chat.paused:
            return False
        engine.chat.stop()
        engine.memory_faults["summary"] = f"A session keeps its extracted summary, as the chat model failed: {error}"
        engine.journal.record("session.summary_failed", session.path, session=session.id)
        gist = None
    with engine.recording:
        if is_forgotten(engine, session.id):
            engine.sessions.drop_text(session.id)
        elif gist and (path := note_of(engine, session.id)):
            with suppress(NoteError), writing(engine, Author.SERVICE, "Summarise a session") as writer:
                revise(engine, writer, path, lambda text: text and note.with_model_gist(text, gist))
            engine.journal.record("session.summarized", path, session=session.id)
        if (now := engine.sessions.find(session.id)) and now.saved_steps == session.saved_steps:
            engine.sessions.update(session.id, wants_summary=False)
    return True


def _next(engine: Engine) -> Session | None:
    if not engine.settings.chat_model:
        engine.memory_faults.pop("summary", None)
    if not engine.settings.chat_model or engine.chat.paused or not engine.has_caught_up:
        return None
    return next(iter(engine.sessions.where("wants_summary ORDER BY active_at DESC LIMIT 1")), None)
