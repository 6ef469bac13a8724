"""What every hook event needs to know: the session, its project, and the snapshot."""

import os
import time

from vault_hook import TYPE_CHECKING, Json
from vault_hook.exclusions import is_excluded
from vault_hook.kinds import DEFAULT_AGENT, HookRequest, SpoolKind
from vault_hook.state import PAUSES, WINDOWS, State, hash_to_file_name
from vault_hook.where import Checkout, find_project_name, locate_checkout

if TYPE_CHECKING:
    from collections.abc import Callable

    from vault_hook.claude_memory import MemoryFolder


class HookSession:
    """One client's session, at one event. `ask` sends a request to the service."""

    def __init__(self, state: State, event: Json, ask: "Callable[..., Json | None]") -> None:
        self.state, self.event, self._ask = state, event, ask
        self.session = str(event["session_id"])[:200]
        self.cwd = str(event.get("cwd") or os.getcwd())
        self.agent = str(event.get("agent", DEFAULT_AGENT))
        state.reload_core()
        self.faults: list[str] = []
        self.checkout = locate_checkout(self.cwd)
        self.memory = state.read(WINDOWS, hash_to_file_name(self.session))  # what earlier events of this session left
        self.project = find_project_name(self.checkout, self.core.get("projects", {}))
        root = self.memory.get("root", "\0")
        # The project that the service named at the start holds, also after a step down into a plain folder.
        if self.checkout.root == root or _is_plain_below(self.checkout, root):
            self.project, self.checkout.root = self.memory["project"], root
        self.is_paused = False
        if pauses := state.read(PAUSES).get("pauses"):
            from vault_hook.pauses import is_in_force, is_project_paused_by

            now = time.time()
            self.is_paused = any(
                is_in_force(each, now) and is_project_paused_by(each, self.checkout, self.project) for each in pauses
            )

    @property
    def core(self) -> Json:
        return self.state.core

    def ask(self, arguments: Json) -> Json | None:
        """Send a request to the service, and return its answer, or None if there is none in time."""
        return self._ask(self.state, arguments)

    def wake_service(self) -> None:
        """Ask the service to process the spool and renew the snapshot, without waiting for it."""
        self._ask(self.state, {"event": HookRequest.SAVE}, wait=False)

    def describe_session(self) -> Json:
        """Return the session's id, transcript path, working folder and agent."""
        transcript = str(self.event.get("transcript_path") or "")
        return {"session": self.session, "transcript": transcript, "cwd": self.cwd, "agent": self.agent}

    def is_recorded(self) -> bool:
        """Return whether anything may be kept of this event: its project is neither paused nor excluded."""
        return not (self.is_paused or is_excluded(self.checkout, self.project, self.core.get("excluded", [])))

    def may_remember(self) -> bool:
        """Return whether Claude should be told of `remember`: recording is on, and not paused or excluded here."""
        is_on, excluded = self.core.get("recording", True), self.core.get("excluded", [])
        if self.state.is_behind():
            from pathlib import Path

            from vault_sync import settings

            chosen = settings.load(Path(self.state.vault))
            is_on, excluded = chosen.recording, chosen.excluded_patterns()
        return bool(is_on) and not (self.is_paused or is_excluded(self.checkout, self.project, excluded))

    def find_memory_folder(self) -> "MemoryFolder | None":
        """Return the folder of Claude Code's own memory that this session loads. Other clients have none."""
        if self.agent != DEFAULT_AGENT:
            return None
        from vault_hook.claude_memory import find_memory_folder

        return find_memory_folder(os.environ.get("CLAUDE_PROJECT_DIR") or self.cwd)

    def get_loaded_origin(self) -> str:
        """Return the origin id of the Claude Code memory folder that this session loads by itself, or ""."""
        from vault_hook.claude_memory import get_origin_id

        folder = self.find_memory_folder()
        return get_origin_id(self.state, folder.path) if folder else ""

    def log_if_excluded(self) -> None:
        """Log an excluded session's use of a memory folder that other projects or folders share."""
        if self.is_paused or self.is_recorded() or not (folder := self.find_memory_folder()):
            return
        if folder.is_configured or os.path.realpath(self.cwd) != folder.checkout:
            from vault_hook.claude_memory import log_excluded_use

            log_excluded_use(self.state, folder.path, self.session, self.event["hook_event_name"] == "SessionEnd")

    def spool_event(self, kind: SpoolKind, durably: bool = False, **detail: str | int) -> None:
        """Leave an event in the spool folder for the service, unless the project is paused or excluded."""
        if not self.is_recorded():
            return
        if kind is not SpoolKind.TOLD and (folder := self.find_memory_folder()):
            detail |= {"memory": folder.path, "memory_of": folder.checkout}
        try:
            self.state.spool(
                {"kind": kind, "time": time.time(), "main": self.checkout.main, **self.describe_session(), **detail},
                durably,
            )
        except OSError as error:
            self.faults.append(f"This session cannot be recorded in {self.state.folder}: {error.strerror}.")

    def find_project(self, checkout: Checkout) -> tuple[str, str]:
        """Return the name and the root folder of the project that a checkout belongs to."""
        if checkout.root == self.checkout.root or _is_plain_below(checkout, self.checkout.root):
            return self.project, self.checkout.root
        return find_project_name(checkout, self.core.get("projects", {})), checkout.root


def _is_plain_below(checkout: Checkout, root: str) -> bool:
    """Return whether `checkout` is a folder below `root` that is no repository of its own."""
    return not checkout.is_repository and checkout.root.startswith(root + os.sep)
