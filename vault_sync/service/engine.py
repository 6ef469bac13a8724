"""The moving parts of one vault, and the thread that drives the indexer."""

import logging
import threading
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from vault_hook.state import State
from vault_sync import database, settings
from vault_sync.errors import VaultSyncError, describe
from vault_sync.index.catalog import Catalog
from vault_sync.index.indexer import Indexer
from vault_sync.index.vectors import VectorIndex
from vault_sync.index.watcher import Watcher
from vault_sync.journal import Journal
from vault_sync.locations import VaultPaths, settings_file
from vault_sync.memory.sessions.chat_model import ChatModel
from vault_sync.memory.sessions.store import SessionStore
from vault_sync.models.loading import is_on_disk, load_model
from vault_sync.models.spec import parse_model
from vault_sync.models.supervisor import Supervisor
from vault_sync.notes.changes import ChangeLog
from vault_sync.service.keeper import Keeper
from vault_sync.service.library import Library
from vault_sync.settings import Settings
from vault_sync.vault.scan import stamp

_log = logging.getLogger(__name__)
RESCAN_SECONDS = 300.0
_RETRY_SECONDS = 2.0
_ARRIVAL_SECONDS = 2.0


class Engine:
    def __init__(self, vault_paths: VaultPaths) -> None:
        self.vault_paths = vault_paths
        self._settings_file = settings_file()
        self._settings_stamp = _stamp_of(self._settings_file)
        self.settings = settings.load(vault_paths.vault)
        parse_model(self.settings.model)
        self.settings_fault = self.index_fault = ""
        self.journal = Journal(vault_paths.events)
        self.catalog = Catalog(vault_paths.index)
        self.indexer = Indexer(vault_paths.vault, self.catalog, self.journal, self.settings.chunk_tokens)
        self._configuring = threading.Lock()
        self._work = threading.Condition()
        self._to_look_at, self._full, self._damaged = {""}, False, False
        self._busy, self._closing = True, False
        self._asked, self._looked = 1, 0
        self.has_caught_up = False  # with what changed while no service ran
        self.vectors = self._open_vectors(self.settings)
        self.changes = ChangeLog(vault_paths)
        self.library = Library(vault_paths.vault, self.catalog)
        self.sessions = SessionStore(vault_paths.sessions)
        self.shared = State(str(vault_paths.vault), str(vault_paths.state))  # with the hooks
        self.chat = ChatModel(vault_paths.state / "chat")
        self.recording = threading.RLock()  # Held while sessions, projects or mistakes are read and then written.
        self.news = threading.Event()  # for the recorder
        self.has_recorded = False  # what the hooks noted while no service ran
        self.snapshot_key: object = None  # all that the snapshot was last made from
        self.memory_faults: dict[str, str] = {}
        self.keeper = Keeper(vault_paths, self.changes, self.journal, lambda: self.settings, self._arrived)
        self.heard_event = threading.Event()
        self.watcher = Watcher(vault_paths.vault, self._saved)
        self._thread = threading.Thread(target=self._run, name="indexer", daemon=True)
        self._thread.start()

    @property
    def is_indexing(self) -> bool:
        return self._busy

    def look_at(self, paths: Iterable[str], *, full: bool = False) -> None:
        with self._work:
            self._to_look_at.update(paths)
            self._full |= full
            self._asked += 1
            self._busy = True
            self._work.notify_all()

    def wait_for_keywords(self, timeout: float, path: str | None = None) -> bool:
        """Wait until what was asked so far, or just one note of it, is searchable."""
        with self._work:
            asked = self._asked

            def is_done() -> bool:
                if self._looked < asked or self._closing:
                    return self._closing
                return bool(self.index_fault) or not self._busy or bool(path and path not in self.indexer.pending)

            return self._work.wait_for(is_done, timeout)

    def rebuild(self) -> None:
        """The index file turned out to be damaged."""
        self._damaged, self.has_caught_up = True, False
        self.look_at([""])

    def follow_settings(self) -> None:
        """Apply the settings file if it has changed. If it is wrong, the old settings hold and the user is told."""
        if _stamp_of(self._settings_file) == self._settings_stamp:
            return
        with self._configuring:
            self._settings_stamp = _stamp_of(self._settings_file)
            try:
                new = settings.load(self.vault_paths.vault)
                parse_model(new.model)
            except VaultSyncError as error:
                self.settings_fault = str(error)
                return
            old, self.settings, self.settings_fault = self.settings, new, ""
            if new.chunk_tokens != old.chunk_tokens:
                self.indexer.chunk_tokens = new.chunk_tokens
                self.look_at([""])
            if _vector_settings(new) != _vector_settings(old):
                if self.vectors:
                    self.vectors.close()
                self.vectors = self._open_vectors(new)
            if _backup_settings(new) != _backup_settings(old):
                self.keeper.ask()
            if new.model != old.model:
                self.journal.record("model.changed", model=settings.without_password(new.model))

    def unload_idle_model(self) -> None:
        minutes = self.settings.model_idle_minutes
        if self.vectors and minutes and self.vectors.model.unload_if_idle(minutes * 60):
            self.journal.record("model.unloaded", reason="idle")

    def has_work(self) -> bool:
        """Work that is getting somewhere: a fault that persists is no reason to stay running."""
        vectors = self.vectors
        is_embedding = vectors and not (vectors.is_current or vectors.fault or vectors.paused)
        return (bool(self._busy or is_embedding) and not self.index_fault) or not self.keeper.may_rest()

    def close(self) -> None:
        with self._work:
            self._closing = True
            self._work.notify_all()
        self.watcher.close()
        self.keeper.close()
        with self._configuring:
            if self.vectors:
                self.vectors.close()
        self._thread.join(5)
        self.indexer.close()
        self.chat.pause()
        self.changes.close()
        self.sessions.close()
        self.catalog.save_postings()
        self.catalog.close()
        self.journal.close()

    def _saved(self, paths: Iterable[str]) -> None:
        self.heard_event.set()
        self.look_at(paths)
        self.keeper.notes_changed()

    def _arrived(self, paths: list[str]) -> None:
        self.look_at(paths)
        self.wait_for_keywords(_ARRIVAL_SECONDS)

    def _open_vectors(self, chosen: Settings) -> VectorIndex | None:
        spec = parse_model(chosen.model)
        if spec is None:
            return None
        model = Supervisor(partial(load_model, spec, chosen, self.vault_paths.state), partial(is_on_disk, spec))
        return VectorIndex(self.vault_paths, chosen, self.catalog, model, may_work=lambda: not self._busy)

    def _run(self) -> None:
        next_scan = 0.0
        while True:
            with self._work:
                has_work = self._to_look_at or (self.indexer.pending and not self.index_fault)
                if not (has_work or self._closing):
                    self._work.wait(next_scan - time.monotonic())
                if self._closing:
                    return
                paths, full, asked = self._to_look_at, self._full, self._asked
                self._to_look_at, self._full = set(), False
            if time.monotonic() >= next_scan or self.index_fault:
                paths.add("")
            fault = self._index(paths, full)
            if fault or "" in paths:
                next_scan = time.monotonic() + (_RETRY_SECONDS if fault else RESCAN_SECONDS)
            with self._work:
                self.index_fault, self._looked = fault, asked
                self._busy = bool(self._to_look_at or (self.indexer.pending and not fault))
                self.has_caught_up |= not self._busy
                self._work.notify_all()

    def _index(self, paths: set[str], full: bool) -> str:
        before = self.catalog.postings
        try:
            if self._damaged:
                self._damaged = False
                self.catalog.start_afresh()
                self.journal.record("index.rebuilt")
            if paths:
                self.indexer.look(paths, full=full)
            self.indexer.step()
        except Exception as error:
            if database.is_damage(error):
                self._damaged = True
            if describe(error) != self.index_fault:
                _log.warning("indexer: %s", describe(error), exc_info=not isinstance(error, VaultSyncError))
            return describe(error)
        finally:
            if self.vectors and self.catalog.postings is not before:
                self.vectors.notes_changed()
        return ""


def _vector_settings(chosen: Settings) -> tuple[str, ...]:
    return chosen.model, chosen.llama_server, chosen.llama_api_key, chosen.qdrant_url, chosen.qdrant_api_key


def _backup_settings(chosen: Settings) -> tuple[object, ...]:
    return chosen.commits, chosen.backup_remote, chosen.backup_branch, chosen.backup_minutes, chosen.backup_file_mb


def _stamp_of(file: Path) -> str:
    try:
        return stamp(file.stat())
    except OSError:
        return ""
