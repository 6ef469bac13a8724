"""Lists the sessions that must not come back. The list is in the vault, for every machine, and has only hashes.

Beside a session's own id it has those of its steps, which a fork would otherwise bring back.
"""

import hashlib
from pathlib import Path

from vault_sync.encoding import decode
from vault_sync.vault.facts import SESSION_DIGITS

FORGOTTEN_FILE = ".vault-sync-forgotten"


def hash_id(session: str) -> str:
    """Return the hash by which a list in the vault names a session or a step without revealing it."""
    return hashlib.sha256(session.encode(errors="replace")).hexdigest()[:24]


def make_deletion_mark(session: str) -> str:
    """Return the mark of a session whose note the user deleted. It gets no new note, but its records stay."""
    return hash_id(f"deleted {session}")


def make_hash_mark(session_hash: str) -> str:
    """Return a forgotten session's mark that can be made from its hash alone, or from the id of one of its facts."""
    return hash_id(f"hash {session_hash[:SESSION_DIGITS]}")


def read_forgotten_marks(vault: Path) -> frozenset[str]:
    """Return the hashes of the forgotten sessions and steps, and of sessions whose notes were deleted."""
    file = vault / FORGOTTEN_FILE
    return frozenset(decode(file.read_bytes()).text.split()) if file.is_file() else frozenset()
