"""The chat model's life in the service: started for a summary, and stopped when none is waiting."""

import threading
from pathlib import Path

from vault_sync.errors import ModelError
from vault_sync.memory.sessions.summarize import INSTRUCTION, SCHEMA
from vault_sync.models.chat import Chat, parse_chat_model
from vault_sync.settings import Settings


class ChatModel:
    def __init__(self, folder: Path) -> None:
        self.paused = False
        self._folder = folder
        self._lock = threading.Lock()
        self._running: tuple[str, Chat] | None = None

    def ask(self, settings: Settings, text: str) -> str:
        """One thread asks; any may stop it."""
        if self._running and self._running[0] != settings.chat_model:
            self.stop()
        spec, running = parse_chat_model(settings.chat_model), self._running
        if not spec or self.paused:
            raise ModelError("The chat model was stopped.")
        if not running:
            self._running = running = settings.chat_model, Chat(spec, settings, self._folder, lambda: not self.paused)
        return running[1].answer(INSTRUCTION, text, SCHEMA)

    def stop(self) -> bool:
        with self._lock:
            running, self._running = self._running, None
        if running:
            running[1].close()
        return bool(running)

    def pause(self) -> bool:
        """Until the next checkpoint. Says whether it was running."""
        self.paused = True
        return self.stop()
