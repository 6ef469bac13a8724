"""File events, as paths to look at again. What kind of event it was is not trusted."""

import logging
import os
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

import watchfiles

from vault_sync.errors import describe
from vault_sync.vault.visibility import has_dot_part, is_rule_path

_log = logging.getLogger(__name__)
_QUIET_MS = 40  # long enough for the two halves of a rename, or of a save by delete and create, to arrive together
_LONGEST_WAIT_MS = 200
_TICK_MS = 200
_RETRY_SECONDS = 2.0


class Watcher:
    """Whenever watching starts or cannot start, it reports "" (the whole vault), so that no change goes unseen."""

    def __init__(self, vault: Path, report: Callable[[Iterable[str]], None]) -> None:
        self.fault = ""
        self._vault, self._report = vault, report
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="watcher", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join(5)

    def _run(self) -> None:
        while not self._stop.is_set():
            try:
                self._watch()
            except Exception as error:
                if not self.fault:
                    _log.warning("watcher: %s", describe(error))
                self.fault = f"File events are not available ({describe(error)}), so the vault is scanned every 2 s."
                self._report([""])
                self._stop.wait(_RETRY_SECONDS)

    def _watch(self) -> None:
        folder, links = self._identity(), self._folder_links()
        batches = watchfiles.watch(
            self._vault,
            watch_filter=None,
            debounce=_LONGEST_WAIT_MS,
            step=_QUIET_MS,
            stop_event=self._stop,
            rust_timeout=_TICK_MS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        for number, changes in enumerate(batches):
            paths = {path for _, full in changes if _matters(path := self._relative(full))}
            if number == 0:
                self.fault = ""
                paths.add("")
            if paths:
                self._report(paths)
            if self._identity() != folder:
                return  # The watch is on a folder that was replaced.
            # Linux has one watch for a folder and the links to it, so a link that goes takes the folder's with it.
            links.update(full for _, full in changes if _is_folder_link(full))
            if changes and not all(map(os.path.islink, links)):
                return

    def _folder_links(self) -> set[str]:
        links: set[str] = set()
        for parent, folders, _ in os.walk(self._vault):
            folders[:] = [name for name in folders if name != ".git"]
            links.update(filter(_is_folder_link, (os.path.join(parent, name) for name in folders)))
        return links

    def _identity(self) -> tuple[int, int]:
        status = self._vault.stat()
        return status.st_dev, status.st_ino

    def _relative(self, full: str) -> str:
        """A change in a folder may be reported under a link to it. One that is outside the vault keeps that name."""
        parent, name = os.path.split(full)
        real = Path(os.path.realpath(parent), name)
        path = os.path.relpath(real if real.is_relative_to(self._vault) else full, self._vault).replace(os.sep, "/")
        return "" if path == "." or path.startswith("../") else path


def _is_folder_link(full: str) -> bool:
    return os.path.islink(full) and os.path.isdir(full)


def _matters(path: str) -> bool:
    return not has_dot_part(path) or is_rule_path(path)
