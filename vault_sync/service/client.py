"""Calling the service. It is started when it is not running."""

import threading
from typing import Any

from vault_sync.errors import ServiceError, describe
from vault_sync.locations import VaultPaths
from vault_sync.operations import OPERATIONS, Outcome
from vault_sync.service.connection import Connection
from vault_sync.service.control import connect_or_start

CALL_SECONDS = 60.0


class Client:
    """Safe for several threads. Its connections stay open, and keep the service from idling out."""

    def __init__(self, vault_paths: VaultPaths) -> None:
        self.vault_paths = vault_paths
        self._spare: list[Connection] = []
        self._lock = threading.Lock()

    def connect(self) -> None:
        self._spare.append(self._take())

    def call(self, name: str, arguments: dict[str, Any] | None = None) -> Outcome:
        # A write whose reply was lost may have happened, so it is not sent twice.
        tries_left = 2 if OPERATIONS[name].read_only else 1
        while True:
            connection = self._take()
            try:
                outcome = connection.call(name, arguments or {}, CALL_SECONDS)
            except OSError as error:
                connection.close()
                tries_left -= 1
                if tries_left and not isinstance(error, TimeoutError):
                    continue
                doubt = "" if OPERATIONS[name].read_only else " The call may or may not have taken effect: check first."
                raise ServiceError(
                    f"The service stopped answering ({describe(error)}).{doubt} "
                    f"If it happens again, run `vault-sync service stop`; see {self.vault_paths.log}."
                ) from None
            except Exception:
                self._spare.append(connection)
                raise
            self._spare.append(connection)
            return outcome

    def close(self) -> None:
        while self._spare:
            self._spare.pop().close()

    def _take(self) -> Connection:
        with self._lock:
            while self._spare:
                if (connection := self._spare.pop()).is_open():
                    return connection
                connection.close()
            return connect_or_start(self.vault_paths)
