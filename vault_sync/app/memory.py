"""Connects the kinds of memory: projects, sessions, mistakes and what the hooks say."""

import threading
from collections.abc import Callable
from functools import partial

from vault_hook.state import State
from vault_hook.where import Checkout
from vault_sync.faults import Faults
from vault_sync.index.lookup import NoteFinder
from vault_sync.index.vectors import VectorIndex
from vault_sync.journal import Journal
from vault_sync.locations import VaultPaths
from vault_sync.memory.briefing.pages import ProjectPages
from vault_sync.memory.briefing.project_index import ProjectIndex
from vault_sync.memory.briefing.recall import PromptRecall
from vault_sync.memory.briefing.remarks import Remarks
from vault_sync.memory.briefing.snapshot import Snapshot
from vault_sync.memory.briefing.told import ToldLog
from vault_sync.memory.briefing.tracking import NoteTracker
from vault_sync.memory.forgetting import SessionEraser
from vault_sync.memory.format.reader import MemoryNotes
from vault_sync.memory.mistakes.entries import Notebook
from vault_sync.memory.mistakes.filing import MistakeFiler
from vault_sync.memory.mistakes.inbox import Inbox
from vault_sync.memory.mistakes.learning import file_session_lessons
from vault_sync.memory.projects.directory import Projects
from vault_sync.memory.projects.exclusions import Exclusions
from vault_sync.memory.projects.identity import Project
from vault_sync.memory.records.following import SessionRecords
from vault_sync.memory.records.moving import follow_saved_session, move_sessions_of_clone
from vault_sync.memory.records.search import RecordSearch
from vault_sync.memory.records.store import RecordStore
from vault_sync.memory.records.writing import RecordWriter
from vault_sync.memory.sessions.checkpoint import SavedSession, SessionSaver
from vault_sync.memory.sessions.claude_memory import ClaudeMemory
from vault_sync.memory.sessions.following import SessionFollower
from vault_sync.memory.sessions.lookup import SessionNotes
from vault_sync.memory.sessions.pauses import Pauses
from vault_sync.memory.sessions.store import SessionStore
from vault_sync.memory.sessions.twins import join_twin_notes
from vault_sync.memory.summaries.catching_up import CatchUp
from vault_sync.memory.summaries.queue import Summarizer
from vault_sync.memory.summaries.running import Spending, SummaryModel
from vault_sync.memory.upkeep import RecordUpkeep
from vault_sync.notes.writer import NoteWriter
from vault_sync.settings import Settings


class Memory:
    """The objects of the `memory` packages, each given what it needs."""

    def __init__(
        self,
        vault_paths: VaultPaths,
        settings: Callable[[], Settings],
        finder: NoteFinder,
        writer: NoteWriter,
        journal: Journal,
        faults: Faults,
        vectors: Callable[[], VectorIndex | None],
        commit_now: Callable[[], None],
        request_backup: Callable[[], object],
        has_synced: Callable[[], bool],
    ) -> None:
        self.lock = threading.RLock()  # Held while sessions, projects or mistakes are read and then written.
        self.hook_state = State(str(vault_paths.vault), str(vault_paths.state))
        self.notes = MemoryNotes(vault_paths.vault, finder.catalog)
        self.store = SessionStore(vault_paths.sessions)

        self.exclusions = Exclusions(settings, writer, self.hook_state)
        self.projects = Projects(
            self.notes, writer, settings, self.exclusions.list_patterns, self.lock, self._move_clone_sessions
        )

        self.notebook = Notebook(self.notes)
        self.inbox = Inbox(self.notebook, writer.log, vectors)
        self.filer = MistakeFiler(self.notebook, self.projects, self.store, writer, journal, vectors)

        self.sessions = SessionNotes(self.notes, finder, self.store)
        self.pauses = Pauses(self.hook_state, self.projects, self.store)
        self.told = ToldLog(self.hook_state, self.sessions)
        self.saver = SessionSaver(
            self.sessions, self.projects, writer, journal, self._process_saved_session, self.pauses
        )
        self.claude_memory = ClaudeMemory(self.saver, self.hook_state, faults)
        self.follower = SessionFollower(
            self.saver, self.hook_state, settings, request_backup, self.claude_memory.follow
        )

        self.records = RecordStore(self.projects, self.notebook, self.sessions)
        self.record_writer = RecordWriter(self.records, self.saver)
        self.record_search = RecordSearch(vault_paths.state / "record-vectors.sqlite", vectors)
        following = SessionRecords(self.records, journal, commit_now)
        summary_model = SummaryModel(vault_paths.state / "chat", Spending(journal))
        self.catch_up = CatchUp(self.record_writer, self.record_search)
        self.summarizer = Summarizer(self.catch_up, summary_model, settings, faults)

        self.tracker = NoteTracker(ProjectIndex(vault_paths.state / "projects.sqlite"), self.projects, self.sessions)
        self.upkeep = RecordUpkeep(following, self.tracker, self.record_search, self.told, has_synced)
        self.eraser = SessionEraser(following, self.upkeep, self.told, self.hook_state)
        self.remarks = Remarks(self.records)
        self.recall = PromptRecall(self.records, self.record_search, self.remarks, vectors)
        self.snapshot = Snapshot(self.hook_state, ProjectPages(self.records, self.tracker))

    def list_frequent_jobs(self) -> list[Callable[[], None]]:
        """Return the jobs that the recorder runs about once a second."""
        return [self.exclusions.publish, self.eraser.erase_forgotten_sessions, self.upkeep.embed_records]

    def list_hourly_jobs(self) -> list[Callable[[], None]]:
        """Return the jobs that the recorder runs at its start and then hourly, with `lock` held."""
        return [
            self.pauses.mend_copies,
            partial(join_twin_notes, self.saver),
            self.upkeep.tidy,
            self.filer.archive_expired,
            self.told.prune,
        ]

    def _process_saved_session(self, saved: SavedSession) -> None:
        """Update a saved session's records, queue it for the summary model, and file its mistakes."""
        follow_saved_session(self.records, saved)
        self.summarizer.request(saved)
        file_session_lessons(self.filer, saved)

    def _move_clone_sessions(self, checkout: Checkout, old: Project, new: Project) -> None:
        """Move a checkout's sessions to the new project that the checkout has become."""
        move_sessions_of_clone(self.records, checkout, old, new)
