"""Having the chat model improve on a session's extracted note."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from vault_sync.errors import InputError, ModelError, NoteError
from vault_sync.faults import Faults
from vault_sync.journal import EventKind
from vault_sync.memory.sessions import extract, note
from vault_sync.memory.sessions.chat_model import ChatModel
from vault_sync.memory.sessions.checkpoint import SessionSaver
from vault_sync.memory.sessions.findings import Gist
from vault_sync.memory.sessions.steps import live_steps
from vault_sync.memory.sessions.store import Memo, Session
from vault_sync.memory.sessions.summarize import as_answer, parse_gist, summarize
from vault_sync.notes.changes import Author
from vault_sync.settings import Settings
from vault_sync.vault.records import short_id


@dataclass(frozen=True)
class Summarizer:
    saver: SessionSaver
    chat: ChatModel
    settings: Callable[[], Settings]
    faults: Faults

    def request(self, session: Session) -> None:
        """Queue a session whose note has just been saved, if a chat model is set."""
        self.saver.store.update(session.id, wants_summary=bool(self.settings().chat_model))
        self.chat.paused = False

    def next_waiting(self) -> Session | None:
        if not self.settings().chat_model or self.chat.paused:
            return None
        return self.saver.store.next_to_summarize()

    def summarize_next(self) -> bool:
        """Summarise one waiting session, and return whether there was one. After a failure, its note stays as it is."""
        if not self.settings().chat_model:
            self.faults.clear("summary")
        if not (session := self.next_waiting()):
            return False
        try:
            gist = self._ask(session)
            self.faults.clear("summary")
        except (ModelError, InputError, OSError) as error:
            if self.chat.paused:
                return False
            self.chat.stop()
            self.faults.report("summary", "A session keeps its extracted summary, as the chat model failed", error)
            self.saver.journal.record(EventKind.SESSION_SUMMARY_FAILED, session.path, session=session.id)
            gist = None
        self._finish(session, gist)
        return True

    def _ask(self, session: Session) -> Gist | None:
        store, settings = self.saver.store, self.settings()
        answers, turns = store.memos(session.id, Memo.ANSWER), extract.dialogue(live_steps(store.steps(session.id)))

        def ask(text: str) -> str:
            if (key := short_id(settings.chat_model, text)) not in answers:
                answers[key] = as_answer(parse_gist(self.chat.ask(settings, text), text))
                store.remember(session.id, Memo.ANSWER, key, answers[key])
            return answers[key]

        return summarize(turns, ask) if turns else None

    def _finish(self, session: Session, gist: Gist | None) -> None:
        saver = self.saver
        with saver.projects.lock:
            if saver.sessions.is_forgotten(session.id):
                saver.store.drop_text(session.id)
            elif gist and (path := saver.sessions.path_of(session.id)):
                with suppress(NoteError), saver.writer.change(Author.SERVICE, "Summarise a session") as change:
                    change.revise(path, lambda text: text and note.with_model_gist(text, gist))
                saver.journal.record(EventKind.SESSION_SUMMARIZED, path, session=session.id)
            # If it was saved again meanwhile, it stays in the queue.
            if (now := saver.store.find(session.id)) and now.saved_steps == session.saved_steps:
                saver.store.update(session.id, wants_summary=False)
