"""The files in the state folder that the hooks and the service share.

None that a hook writes holds any text of a session. Those in `told` quote the notes.
"""

import json
import os
import time
import zlib
from _thread import get_ident  # `threading` is slower to import.

from vault_hook import Json

VERSION = 1
SPOOL, CALLS, WINDOWS, SNAPSHOT = "spool", "calls", "windows", "snapshot"
TOLD, PAUSES = "told", "pauses.json"
# In the snapshot: the lines of every briefing, and folders with a file for each project, session and source file.
ALWAYS, OF_PROJECTS, OF_SESSIONS, OF_FILES = "always.json", "projects", "sessions", "files"
START_LINE = "start.json"


class State:
    """A vault's state folder, as the hooks use it."""

    def __init__(self, vault: str, folder: str) -> None:
        self.vault, self.folder = vault, folder

    def read(self, *parts: str) -> Json:
        """Returns a file's content, or {} if it is missing, damaged or of another version."""
        try:
            with open(os.path.join(self.folder, *parts), "rb") as file:
                stored = json.load(file)
        except (OSError, ValueError):
            return {}
        return stored if isinstance(stored, dict) and stored.get("version", VERSION) == VERSION else {}

    def write(self, folder: str, name: str, content: Json, durably: bool = False) -> None:
        """Replaces a file in one step. With `durably`, it is on the disk before this returns."""
        folder = os.path.join(self.folder, folder)
        os.makedirs(self.folder, 0o700, exist_ok=True)
        os.makedirs(folder, 0o700, exist_ok=True)
        temporary = os.path.join(folder, f".{os.getpid()}-{get_ident()}.tmp")  # The service has many threads.
        with open(temporary, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(json.dumps({"version": VERSION, **content}).encode())
            if durably:
                file.flush()
                os.fsync(file.fileno())
        os.replace(temporary, os.path.join(folder, name))

    def keep(self, folder: str, name: str, content: Json) -> bool:
        """Writes a file if it can, and returns whether it could. Rules and the briefing hold on a full disk too."""
        try:
            self.write(folder, name, content)
        except OSError:
            return False
        return True

    def claim(self, name: str) -> bool:
        """Leaves a mark, and returns whether it is new. Of hooks that run at the same time, only one gets True."""
        try:
            os.makedirs(os.path.join(self.folder, WINDOWS), 0o700, exist_ok=True)
            os.close(os.open(os.path.join(self.folder, WINDOWS, name), os.O_CREAT | os.O_EXCL, 0o600))
        except OSError:
            return False
        return True

    def spool(self, content: Json, durably: bool = False) -> None:
        """Leaves an event for the service to take in."""
        self.write(SPOOL, f"{time.time_ns()}-{os.getpid()}.json", content, durably)

    def is_as_it_was(self, source: Json) -> bool:
        """Whether the note that a snapshot entry comes from has not been saved since, or the vault's disk is away."""
        try:
            return bool(os.stat(os.path.join(self.vault, source["path"])).st_mtime_ns == source["modified"])
        except OSError:
            return not os.path.isdir(self.vault)

    def is_still_shown(self, source: Json) -> bool:
        """Whether the note that an entry of the snapshot came from may still be quoted.

        The snapshot may be older than the note's deletion, or than its being made private.
        """
        if "path" not in source or self.is_as_it_was(source):
            return True
        # Slow to import, but seldom needed, and so the hooks and the service agree on what is private.
        from pathlib import Path

        from vault_sync.errors import NoteError
        from vault_sync.vault.privacy import is_private

        try:
            return not is_private(Path(self.vault, source["path"]))
        except (OSError, NoteError):
            return False


def name_for(*parts: object) -> str:
    """Returns a file name for any id, or for a tool call's arguments."""
    data = json.dumps(parts, sort_keys=True).encode()
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def find_state(arguments: list[str]) -> State:
    """Returns the state folder that the hook's arguments, the environment or the settings name."""
    options: dict[str, str] = {}
    for flag, value in zip(arguments[::2], arguments[1::2], strict=False):
        options[flag] = value
        if flag == "--env":
            os.environ.update([value.partition("=")[::2]])
    vault = options.get("--vault") or os.environ.get("VAULT_SYNC_VAULT", "")
    if vault and "--state" in options:
        return State(vault, options["--state"])
    home = os.environ.get("VAULT_SYNC_HOME", "")
    settings = os.path.join(home, "settings.toml")
    if not (os.path.isabs(home) and os.path.exists(settings) and (not vault or os.path.isabs(vault))):
        return _by_the_settings(vault)
    # Reading the settings takes longer than all else that a hook does, so the answer is kept.
    cache, key = State("", home), [vault, home, os.stat(settings).st_mtime_ns]
    if (known := cache.read("hook.json")).get("key") == key:
        return State(known["vault"], known["folder"])
    state = _by_the_settings(vault)
    cache.keep("", "hook.json", {"key": key, "vault": state.vault, "folder": state.folder})
    return state


def _by_the_settings(vault: str) -> State:
    from vault_sync.settings import find_vault_paths

    vault_paths = find_vault_paths(vault or None, must_exist=False)
    return State(str(vault_paths.vault), str(vault_paths.state))
