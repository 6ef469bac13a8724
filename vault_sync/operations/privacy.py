"""Taking secrets out of what was stored before."""

from dataclasses import dataclass

from vault_sync.operations.declaring import Operation


@dataclass(frozen=True)
class Redacted:
    notes: int  # how many files of the vault changed


@dataclass(frozen=True)
class RedactStored(Operation[Redacted]):
    """What `doctor --redact` asks of the service."""

    name = "redact_stored"
