"""The thread that commits after a quiet spell, and syncs on a timer and on request."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from vault_sync.backup.rounds import Backups, Extent

_LONGEST_SPELL = 300.0  # Someone who never stops typing gets commits too.
_FIRST_RETRY, _LONGEST_RETRY = 5.0, 900.0
_CLOSING_SECONDS = 8.0
_BATCH_PAUSE, _LONGEST_BATCH = 2.0, 30.0


class BackupWorker:
    """Decides when each round of backup is due, and runs it."""

    def __init__(self, backups: Backups) -> None:
        self._backups = backups
        self._work = threading.Condition()
        self._due = {Extent.OUR_CHANGES: math.inf, Extent.ALL_CHANGES: math.inf, Extent.SYNC: 0.0}
        self._last_ticket = self._done_ticket = self._failures = 0
        self._first_save = math.inf  # since the last commit of the user's changes
        self._batch_began = self._batch_ends = 0.0
        self.has_synced = False  # whether a whole round has ended, well or badly, since the start
        self._is_busy = self._deletions_confirmed = self._has_unsynced = False
        self._thread = threading.Thread(target=self._run_rounds, name="backup", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def schedule_commit(self) -> None:
        """Schedule a commit of all changes for when the vault has been quiet for a while."""
        with self._work:
            now = time.monotonic()
            self._first_save = min(self._first_save, now)
            quiet_at = now + self._backups.settings().commit_seconds
            self._due[Extent.ALL_CHANGES] = min(quiet_at, self._first_save + _LONGEST_SPELL)
            self._has_unsynced = True
            self._work.notify_all()

    def request_own_commit(self) -> None:
        """Have the changes that vault-sync made itself committed at once."""
        with self._work:
            self._due[Extent.OUR_CHANGES], self._has_unsynced = 0.0, True
            self._work.notify_all()

    @contextmanager
    def batch_commits(self) -> Iterator[None]:
        """Delay commits of our changes during the block and briefly after it, so that an import makes few commits."""
        with self._work:
            if not self.is_batching():
                self._batch_began = time.monotonic()
            self._batch_ends = self._batch_began + _LONGEST_BATCH
        try:
            yield
        finally:
            with self._work:
                self._batch_ends = min(self._batch_ends, time.monotonic() + _BATCH_PAUSE)
                self._work.notify_all()

    def end_batch(self) -> None:
        """Stop delaying commits now."""
        self._batch_ends = 0.0

    def is_batching(self) -> bool:
        """Return whether commits of our changes are being delayed, as during an import."""
        return time.monotonic() < self._batch_ends

    def request_sync(self, confirm_deletions: bool = False) -> int:
        """Ask for a commit, merge and push now, and return a ticket to wait on."""
        with self._work:
            self._last_ticket += 1
            self._due[Extent.SYNC] = 0.0
            self._deletions_confirmed |= confirm_deletions
            self._work.notify_all()
            return self._last_ticket

    def push_pending(self) -> None:
        """Ask for a commit, merge and push if anything has changed since the last one."""
        with self._work:
            if self._has_unsynced:
                self.request_sync()

    def has_issued(self, ticket: int) -> bool:
        """Return whether this process issued the ticket. A client may hold one from before a restart."""
        return 0 < ticket <= self._last_ticket

    def wait(self, ticket: int, timeout: float) -> bool:
        """Wait until the sync that the ticket stands for has ended. Return False on a time-out."""
        with self._work:
            return self._work.wait_for(lambda: self._done_ticket >= ticket, timeout)

    def is_idle(self) -> bool:
        """Return whether no round of backup is running or requested."""
        with self._work:
            return not self._is_busy and self._done_ticket == self._last_ticket

    def close(self) -> None:
        """Commit what is left, and give a push under way a few seconds to finish."""
        with self._work:
            self._backups.closing.set()
            self._work.notify_all()
        self._thread.join(_CLOSING_SECONDS)
        self._backups.cancelled.set()
        self._thread.join(3)

    def _run_rounds(self) -> None:
        """Run each round of backup when it is due, until the worker is closed."""
        while True:
            with self._work:
                if (extent := self._wait_until_due()) is None:
                    return
                ticket, confirmed = self._last_ticket, self._deletions_confirmed and extent is Extent.SYNC
                self._due |= {included: math.inf for included in Extent if included <= extent}
                if extent is not Extent.OUR_CHANGES:
                    self._first_save = math.inf
                if extent is Extent.SYNC:
                    self._deletions_confirmed = self._has_unsynced = False
                self._is_busy = True
            self._backups.run(extent, confirmed)
            with self._work:
                self._is_busy = False
                self._plan_sync(extent)
                if extent is Extent.SYNC:
                    self._done_ticket, self.has_synced = ticket, True
                self._work.notify_all()

    def _wait_until_due(self) -> Extent | None:
        """Wait until a round is due, and return the largest such. Return None when closing with nothing to commit."""
        while True:
            times, is_closing = dict(self._due), self._backups.closing.is_set()
            if not is_closing:
                times[Extent.OUR_CHANGES] = max(times[Extent.OUR_CHANGES], self._batch_ends)
            if due := [extent for extent, at in times.items() if at <= time.monotonic()]:
                return max(due)
            if is_closing:
                return None if self._due[Extent.ALL_CHANGES] == math.inf else Extent.ALL_CHANGES
            self._work.wait(min(min(times.values()) - time.monotonic(), 3600))

    def _plan_sync(self, finished: Extent) -> None:
        """Plan the next sync: by the timer, or sooner after a failure."""
        state, pause = self._backups.state, self._backups.settings().backup_minutes * 60 or math.inf
        if state.commit_fault or (finished is Extent.SYNC and state.sync_fault):
            self._failures = min(self._failures + 1, 20)
            pause = min(_FIRST_RETRY * 2 ** (self._failures - 1), _LONGEST_RETRY)
        elif finished is Extent.SYNC:
            self._failures = 0
        else:
            return
        self._due[Extent.SYNC] = min(self._due[Extent.SYNC], time.monotonic() + pause)
