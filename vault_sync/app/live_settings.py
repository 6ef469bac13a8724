"""The settings of a running service, which follow their file."""

from pathlib import Path

from vault_sync import settings
from vault_sync.errors import VaultSyncError
from vault_sync.locations import settings_file
from vault_sync.models.spec import parse_model
from vault_sync.settings import Settings
from vault_sync.vault.scan import stamp


class LiveSettings:
    """Call it for the current settings. While the file is wrong, the last good ones hold."""

    def __init__(self, vault: Path) -> None:
        self.load_fault = ""
        self._vault, self._file = vault, settings_file()
        self._stamp = self._stamp_now()
        self._current = self._load()

    def __call__(self) -> Settings:
        return self._current

    def has_file_changed(self) -> bool:
        return self._stamp_now() != self._stamp

    def reload(self) -> None:
        self._stamp = self._stamp_now()
        try:
            self._current, self.load_fault = self._load(), ""
        except VaultSyncError as error:
            self.load_fault = str(error)

    def fault(self) -> str:
        """What is wrong with the file, or "". A key that means nothing counts, as it is likely a typing slip."""
        try:
            keys = settings.unknown_keys(self._vault)
        except VaultSyncError as error:
            return str(error)
        unknown = f"{self._file} has keys that mean nothing: {', '.join(keys)}. Check their spelling." if keys else ""
        return self.load_fault or unknown

    def _load(self) -> Settings:
        loaded = settings.load(self._vault)
        parse_model(loaded.model)
        return loaded

    def _stamp_now(self) -> str:
        try:
            return stamp(self._file.stat())
        except OSError:
            return ""
