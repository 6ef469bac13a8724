"""The thread that commits after a quiet spell, and syncs on a timer and on request."""

import json
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from vault_sync.backup import trees
from vault_sync.backup.advance import finish_interrupted, renew_lost_index
from vault_sync.backup.commits import Committed, commit_ours, commit_theirs
from vault_sync.backup.git import Repository
from vault_sync.backup.holds import Hold
from vault_sync.backup.locks import clear_leftovers
from vault_sync.backup.repositories import find_repository, has_consent, require_at_rest, sync_warning
from vault_sync.backup.sync import PushHeldError, remote_of, sync
from vault_sync.errors import GitError, VaultSyncError, describe, require_vault
from vault_sync.files import write_private
from vault_sync.journal import Journal
from vault_sync.locations import VaultPaths
from vault_sync.notes.changes import ChangeLog
from vault_sync.settings import Settings
from vault_sync.vault import records
from vault_sync.vault.conflicts import is_conflict_copy

_log = logging.getLogger(__name__)
_LONGEST_SPELL = 300.0  # Someone who never stops typing gets commits too.
_FIRST_RETRY, _LONGEST_RETRY = 5.0, 900.0
_TIDY_SECONDS = 86_400.0
_PARTING_SECONDS = 8.0
OURS, ALL, SYNC = range(3)  # how much a round does


@dataclass(frozen=True)
class BackupState:
    committed: Committed = field(default_factory=Committed)
    push_holds: tuple[Hold, ...] = ()
    conflicts: tuple[str, ...] = ()
    unpushed: int = 0
    warning: str = ""
    commit_fault: str = ""
    sync_fault: str = ""


class Keeper:
    def __init__(
        self,
        vault_paths: VaultPaths,
        log: ChangeLog,
        journal: Journal,
        settings: Callable[[], Settings],
        on_arrival: Callable[[list[str]], None],
    ) -> None:
        self.state = BackupState()
        self._vault_paths, self._log, self._journal = vault_paths, log, journal
        self._settings, self._on_arrival = settings, on_arrival
        self._work = threading.Condition()
        self._committing = threading.RLock()
        self._due = {OURS: math.inf, ALL: math.inf, SYNC: 0.0}
        self._asked = self._answered = 0
        self._first_touch, self._tidy_at, self._failures = math.inf, 0.0, 0
        self._is_busy = self._closing = self._gave_up = self._confirmed = self._has_untried = False
        self._thread = threading.Thread(target=self._run, name="keeper", daemon=True)
        self._thread.start()

    def notes_changed(self) -> None:
        with self._work:
            now = time.monotonic()
            self._first_touch = min(self._first_touch, now)
            self._due[ALL] = min(now + self._settings().commit_seconds, self._first_touch + _LONGEST_SPELL)
            self._has_untried = True
            self._work.notify_all()

    def we_wrote(self) -> None:
        with self._work:
            self._due[OURS], self._has_untried = 0.0, True
            self._work.notify_all()

    def ask(self, confirm_deletions: bool = False) -> int:
        """For a whole round, now. Returns the ticket to wait on."""
        with self._work:
            self._asked += 1
            self._due[SYNC] = 0.0
            self._confirmed |= confirm_deletions
            self._work.notify_all()
            return self._asked

    def gave(self, ticket: int) -> bool:
        """A ticket may be an earlier service's."""
        return 0 < ticket <= self._asked

    def wait(self, ticket: int, timeout: float) -> bool:
        with self._work:
            return self._work.wait_for(lambda: self._answered >= ticket, timeout)

    def may_rest(self) -> bool:
        """Not before what there is has had one try at being pushed. Asking starts that try."""
        with self._work:
            if self._has_untried:
                self.ask()
            return not self._is_busy and self._answered == self._asked

    def pushed_at(self) -> str:
        """When the remote that is set now last took a push of ours, or was first seen to hold our commit."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            stored = json.loads(self._vault_paths.backup.read_bytes())
            return str(stored["time"]) if stored["remote"] == remote_of(self._settings()).ref else ""
        return ""

    def commit_now(self) -> None:
        """On the caller's thread, so that it does not wait behind a slow remote."""
        if self._settings().commits:
            with self._reporting("commit_fault"):
                self._commit(ALL)

    def close(self) -> None:
        with self._work:
            self._closing = True
            self._work.notify_all()
        self._thread.join(_PARTING_SECONDS)
        self._gave_up = True
        self._thread.join(3)

    def _run(self) -> None:
        while True:
            with self._work:
                while not (due := [kind for kind, at in self._due.items() if at <= time.monotonic()]):
                    if self._closing and self._due[ALL] == math.inf:
                        return
                    if self._closing:
                        self._due[ALL] = 0.0
                    self._work.wait(min(min(self._due.values()) - time.monotonic(), 3600))
                kind, ticket, confirmed = max(due), self._asked, self._confirmed
                self._due |= dict.fromkeys(range(kind + 1), math.inf)
                self._first_touch = self._first_touch if kind == OURS else math.inf
                if kind == SYNC:
                    self._confirmed = self._has_untried = False
                self._is_busy = True
            self._round(kind, confirmed and kind == SYNC)
            with self._work:
                self._is_busy = False
                self._plan_next(kind)
                self._answered = ticket if kind == SYNC else self._answered
                self._work.notify_all()

    def _plan_next(self, kind: int) -> None:
        pause = self._settings().backup_minutes * 60 or math.inf
        if self.state.commit_fault or (kind == SYNC and self.state.sync_fault):
            self._failures = min(self._failures + 1, 20)
            pause = min(_FIRST_RETRY * 2 ** (self._failures - 1), _LONGEST_RETRY)
        elif kind == SYNC:
            self._failures = 0
        else:
            return
        self._due[SYNC] = min(self._due[SYNC], time.monotonic() + pause)

    def _round(self, kind: int, confirmed: bool) -> None:
        settings, repository = self._settings(), None
        if not settings.commits:
            self.state = BackupState()
            return
        with self._reporting("commit_fault"):
            repository = self._commit(kind, confirmed)
        if repository and kind == SYNC:
            with self._reporting("sync_fault"):
                self._sync(repository, settings)

    def _commit(self, kind: int, confirmed: bool = False) -> Repository:
        require_vault(self._vault_paths.vault)
        if not (repository := find_repository(self._vault_paths)) or not has_consent(repository):
            raise GitError(
                "The git repository that commits were turned on for is gone. If its disk is away, reconnect it; "
                "otherwise run `vault-sync backup` with --on, --off or --remote URL."
            )
        most_mb = self._settings().backup_file_mb
        with self._committing:
            require_at_rest(repository)
            for name in clear_leftovers(repository, repository.branch()):
                self._journal.record("backup.lock_removed", lock=name)
            renew_lost_index(repository)
            finish_interrupted(repository)
            before = repository.resolve("HEAD")
            commit_ours(repository, self._log, most_mb)
            if kind != OURS:
                self.state = replace(self.state, committed=commit_theirs(repository, self._log, most_mb, confirmed))
            if (head := repository.resolve("HEAD")) != before:
                self._journal.record("backup.committed", commit=head)
            self._take_stock(repository)
        return repository

    def _sync(self, repository: Repository, settings: Settings) -> None:
        self.state = replace(self.state, push_holds=())
        try:
            if settings.backup_remote:
                commit, pushed = sync(
                    repository, self._log, settings, self._committing, self._arrived, lambda: not self._gave_up
                )
                if pushed:
                    self._journal.record("backup.pushed", commit=commit)
                if commit and (pushed or not self.pushed_at()):
                    stored = {"version": 1, "remote": remote_of(settings).ref, "commit": commit, "time": records.now()}
                    write_private(self._vault_paths.backup, json.dumps(stored))
        except PushHeldError as error:
            self.state = replace(self.state, push_holds=tuple(error.holds))
            raise
        finally:
            self._take_stock(repository)
        if time.monotonic() > self._tidy_at and not self._closing:
            self._tidy_at = time.monotonic() + _TIDY_SECONDS
            with suppress(GitError):  # Plumbing never packs by itself.
                repository.transfer("gc", "--auto", silence=3600, is_wanted=lambda: not self._closing)

    def _arrived(self, paths: list[str]) -> None:
        self._journal.record("backup.merged", files=len(paths))
        self._on_arrival(paths)

    def _take_stock(self, repository: Repository) -> None:
        head, settings = repository.resolve("HEAD"), self._settings()
        files = trees.files_in(repository, head, repository.prefix or ".")
        conflicts = tuple(path.removeprefix(repository.prefix) for path in files if is_conflict_copy(path))
        unpushed = 0
        if settings.backup_remote and head:
            theirs = repository.resolve(remote_of(settings).ref)
            unpushed = int(repository.line("rev-list", "--count", head, *([f"^{theirs}"] if theirs else [])))
            with suppress(OSError, ValueError, LookupError, TypeError):
                pushed = json.loads(self._vault_paths.backup.read_bytes())["commit"]
                if pushed != theirs and repository.merge_base(pushed, theirs) != pushed:
                    self._vault_paths.backup.unlink()  # The remote has lost it.
        self.state = replace(self.state, conflicts=conflicts, unpushed=unpushed, warning=sync_warning(repository))

    @contextmanager
    def _reporting(self, part: str) -> Iterator[None]:
        fault = ""
        try:
            yield
        except Exception as error:
            fault = describe(error)
            if fault != getattr(self.state, part):
                _log.warning("backup: %s", fault, exc_info=not isinstance(error, VaultSyncError | OSError))
                with suppress(Exception):
                    self._journal.record("backup.failed")
        if part == "commit_fault":
            self.state = replace(self.state, commit_fault=fault)
        else:
            self.state = replace(self.state, sync_fault=fault)
