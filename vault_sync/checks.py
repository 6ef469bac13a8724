"""One finding of `doctor`."""

from collections.abc import Callable
from dataclasses import dataclass

from vault_sync.errors import VaultSyncError, describe


@dataclass(frozen=True)
class Check:
    part: str
    state: str  # ok, fixed, note or fault
    detail: str  # of a fault, with its remedy


class Note(str):
    """What a test returns for something that is worth saying, but no fault."""


def checked(part: str, test: Callable[[], str], mend: Callable[[], object] | None = None) -> Check:
    """`test` says what it found, or raises. After a fault it is run again, if there is a way to mend it."""
    try:
        found = test()
        return Check(part, "note" if isinstance(found, Note) else "ok", str(found))
    except Exception as error:
        fault = describe(error) if isinstance(error, VaultSyncError) else f"{describe(error)}. See the service's log."
    if mend:
        again = checked(part, lambda: (mend(), test())[1])
        return again if again.state == "fault" else Check(part, "fixed", again.detail)
    return Check(part, "fault", fault)
