"""Connects the parts of one vault, and starts and stops its background workers."""

import os
import threading
from collections.abc import Callable, Iterable
from functools import partial

from vault_sync.app.live_settings import LiveSettings
from vault_sync.app.memory import Memory
from vault_sync.app.sources import LiveSources
from vault_sync.app.workers.backup import BackupWorker
from vault_sync.app.workers.indexing import IndexWorker
from vault_sync.app.workers.recording import Recorder
from vault_sync.app.workers.summaries import SummaryWorker
from vault_sync.backup.erasing import MakeCleaner
from vault_sync.backup.rounds import Backups
from vault_sync.backup.status import describe_backup_faults, mask_hidden_paths
from vault_sync.faults import Faults
from vault_sync.index.catalog import Catalog
from vault_sync.index.lookup import NoteFinder
from vault_sync.index.vectors import VectorIndex
from vault_sync.index.watcher import Watcher
from vault_sync.journal import EventKind, Journal
from vault_sync.locations import VaultPaths
from vault_sync.memory.records.traces import plan_removal
from vault_sync.memory.sessions.forgotten import read_forgotten_marks
from vault_sync.models.loading import is_on_disk, load_model
from vault_sync.models.spec import parse_model
from vault_sync.models.supervisor import Supervisor
from vault_sync.notes.changes import ChangeLog
from vault_sync.notes.writer import NoteWriter
from vault_sync.settings import Settings, mask_url_passwords

_ARRIVAL_SECONDS = 2.0


class AfterReply(threading.local):
    """A queue of jobs to run once a call's reply is sent.

    Each thread has its own, so a call's jobs are done before that client's next call.
    """

    def __init__(self) -> None:
        self._waiting: list[Callable[[], None]] = []

    def add(self, work: Callable[[], None]) -> None:
        self._waiting.append(work)

    def run(self) -> None:
        """Run this thread's queued jobs in order, and empty the queue."""
        while self._waiting:
            self._waiting.pop(0)()


class Application:
    """All the parts of one vault's service. Creating it starts indexing and backup. Only handlers get all of it."""

    def __init__(self, vault_paths: VaultPaths) -> None:
        vault = vault_paths.vault
        self.vault_paths = vault_paths
        self.settings = LiveSettings(vault)
        self.faults = Faults()
        self.journal = Journal(vault_paths.events)
        if os.path.ismount(vault):
            vault_paths.mount_marker.touch(0o600)
        self.after_reply = AfterReply()
        self._configuring = threading.Lock()

        self.catalog = Catalog(vault_paths.index)
        self.indexing = IndexWorker(
            vault, self.catalog, self.journal, self.settings().chunk_tokens, self._wake_vector_index
        )
        self.finder = NoteFinder(vault, self.catalog, self.indexing.queue_paths, lambda: self.sources.list_timeline())

        log = ChangeLog(vault_paths)
        self.writer = NoteWriter(
            log, lambda: self.settings().commits, self._handle_own_writes, self.indexing.wait_for_notes
        )
        self.backups = Backups(
            vault_paths, log, self.journal, self.settings, self._handle_merged_files, self._plan_erasure
        )
        self.backup_worker = BackupWorker(self.backups)

        self.memory = memory = Memory(
            vault_paths,
            self.settings,
            self.finder,
            self.writer,
            self.journal,
            self.faults,
            vectors=lambda: self.vectors,
            commit_now=self.backups.commit_now,
            request_backup=self.backup_worker.request_sync,
            has_synced=lambda: self.backup_worker.has_synced or not self.settings().backup_remote,
        )
        self.sources: LiveSources = LiveSources(vault, self.settings, memory.projects, self.indexing)
        self.recorder = Recorder(
            memory.follower,
            self.indexing,
            self.faults,
            store=memory.store,
            lock=memory.lock,
            refresh_snapshot=self._refresh_unless_importing,
            each_round=memory.list_frequent_jobs(),
            hourly=memory.list_hourly_jobs(),
        )
        self.summary_worker = SummaryWorker(memory.summarizer, self.indexing, self.faults)

        self.vectors = self._open_vectors()  # None if no model is set; replaced when the model is
        self.watcher = Watcher(vault, self._handle_saved_files)
        self.sources.follow_settings()
        self.indexing.start()
        self.backup_worker.start()

    def start_recording(self) -> None:
        """Start the threads that save and summarise sessions."""
        self.recorder.start()
        self.summary_worker.start()

    def collect_faults(self) -> dict[str, str]:
        """Return the message of every current fault, by the name of the part that has it."""
        faults = {"index": self.indexing.fault, "settings": self.settings.describe_fault()}
        if not self.indexing.fault:
            faults["watcher"] = self.watcher.fault
        if vectors := self.vectors:
            faults["vectors"] = vectors.fault or vectors.model.fault
            if vectors.skipped:
                faults["chunks"] = f"The model fails on {vectors.skipped} chunks, which are found by keywords only."
        current = {part: fault for part, fault in faults.items() if fault}
        of_backup = {
            part: mask_hidden_paths(text, self.backups) for part, text in describe_backup_faults(self.backups).items()
        }
        return current | self.sources.describe_faults() | of_backup | self.faults.all()

    def refresh_snapshot(self) -> None:
        """Update the project pages, and the snapshot file that the hooks read."""
        if self.indexing.is_usable:
            self.memory.upkeep.follow_notes()
        self.memory.snapshot.refresh(list(self.collect_faults().values()), self.indexing.is_usable)

    def _refresh_unless_importing(self) -> None:
        """Refresh the snapshot, except during an import, which would otherwise do so after every session."""
        if not self.backup_worker.is_batching():
            self.refresh_snapshot()

    def follow_settings(self) -> None:
        """Apply the settings file, if it has changed."""
        if not self.settings.has_file_changed():
            return
        with self._configuring:
            old = self.settings()
            self.settings.reload()
            new = self.settings()
            if new.chunk_tokens != old.chunk_tokens:
                self.indexing.indexer.chunk_tokens = new.chunk_tokens
                self.indexing.queue_paths([""])
            if (new.sources, new.exclude_projects) != (old.sources, old.exclude_projects):
                self.sources.follow_settings()
                self.indexing.queue_paths([""])
            if _get_vector_settings(new) != _get_vector_settings(old):
                if self.vectors:
                    self.vectors.close()
                self.vectors = self._open_vectors()
            if _get_backup_settings(new) != _get_backup_settings(old):
                self.backup_worker.request_sync()
            if new.model != old.model:
                self.journal.record(EventKind.MODEL_CHANGED, model=mask_url_passwords(new.model))

    def unload_idle_model(self) -> None:
        """Unload the embedding model if it has not been used for `model_idle_minutes`."""
        minutes = self.settings().model_idle_minutes
        if self.vectors and minutes and self.vectors.model.unload_if_idle(minutes * 60):
            self.journal.record(EventKind.MODEL_UNLOADED, reason="idle")

    def finish_work(self) -> None:
        """Start what should be done before an idle service exits: save open sessions, and then push."""
        self.recorder.close_sessions()
        if self.recorder.is_idle():
            self.backup_worker.push_pending()

    def is_idle(self) -> bool:
        """Return whether no work is under way. Work that keeps failing is no reason to stay running."""
        vectors = self.vectors
        is_embedding = vectors and not (vectors.is_current or vectors.fault or vectors.paused)
        is_indexing = (not self.indexing.is_current or is_embedding) and not self.indexing.fault
        workers = (self.recorder, self.summary_worker, self.backup_worker)
        return not is_indexing and all(worker.is_idle() for worker in workers)

    def close(self) -> None:
        """Stop the workers, and close the databases."""
        self.summary_worker.close()
        self.backup_worker.end_batch()  # The recorder's last refresh must not be skipped.
        self.recorder.close()
        self.indexing.request_stop()
        self.watcher.close()
        self.sources.close()
        self.backup_worker.close()
        with self._configuring:
            if self.vectors:
                self.vectors.close()
        self.indexing.close()
        self.writer.log.close()
        self.memory.store.close()
        self.memory.tracker.index.close()
        self.memory.record_search.close()
        self.catalog.save_postings()
        self.catalog.close()
        self.journal.close()

    def _handle_saved_files(self, paths: Iterable[str]) -> None:
        """Queue the files that the watcher saw change for indexing, and plan a commit."""
        self.indexing.queue_paths(paths)
        self.backup_worker.schedule_commit()

    def _handle_own_writes(self, paths: list[str]) -> None:
        """Queue the notes that vault-sync wrote for indexing, and have them committed at once."""
        self.backup_worker.request_own_commit()
        self.indexing.queue_paths(paths)

    def _handle_merged_files(self, paths: list[str]) -> None:
        """Index the files that a merge from the remote changed, and wait briefly for that."""
        self.memory.sessions.unindexed.look_again()
        self.indexing.queue_paths(paths)
        self.indexing.wait(_ARRIVAL_SECONDS)
        self.memory.eraser.look_for_forgotten(paths)  # The next merge may replace them, and leave traces in the index.

    def _plan_erasure(self) -> MakeCleaner | None:
        """Return what plans the removal of forgotten sessions from git's history, or None if none is forgotten."""
        marks = read_forgotten_marks(self.vault_paths.vault)
        return partial(plan_removal, marks=marks) if marks else None

    def _wake_vector_index(self) -> None:
        """Tell the vector index that notes have changed, so that it embeds them."""
        if self.vectors:
            self.vectors.notes_changed()

    def _open_vectors(self) -> VectorIndex | None:
        """Open the vector index for the embedding model in the settings. Return None if no model is set."""
        settings = self.settings()
        spec = parse_model(settings.model)
        if spec is None:
            return None
        model = Supervisor(partial(load_model, spec, settings, self.vault_paths.state), partial(is_on_disk, spec))
        return VectorIndex(self.vault_paths, settings, self.catalog, model, may_work=lambda: not self.indexing.is_busy)


def _get_vector_settings(chosen: Settings) -> tuple[str, ...]:
    """Return the settings whose change needs the vector index to be opened again."""
    return chosen.model, chosen.llama_server, chosen.llama_api_key, chosen.qdrant_url, chosen.qdrant_api_key


def _get_backup_settings(chosen: Settings) -> tuple[object, ...]:
    """Return the settings whose change needs a new backup round."""
    return chosen.commits, chosen.backup_remote, chosen.backup_branch, chosen.backup_minutes, chosen.backup_file_mb
