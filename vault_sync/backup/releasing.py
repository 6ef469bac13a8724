"""The person's answers to what a backup holds back: let a likely secret through, or bring deleted files back."""

import os
from collections.abc import Sequence

from vault_sync.backup import trees
from vault_sync.backup.git import Repository
from vault_sync.backup.holds import ALLOW_FILE, Hold
from vault_sync.errors import InputError
from vault_sync.notes import swap
from vault_sync.notes.changes import Author
from vault_sync.notes.writer import NoteWriter
from vault_sync.redaction import redact


def allow_secrets(writer: NoteWriter, holds: Sequence[Hold], given: str) -> None:
    """List the likely secrets of one held file as allowed, so that it is backed up."""
    path = given.replace("\\", "/").removeprefix(writer.log.vault.as_posix() + "/").removeprefix("./")
    secrets = [hold for hold in holds if hold.fingerprint and hold.path in (redact(path), redact(f"{path}.md"))]
    if not secrets:
        raise InputError(f"{given} is not held for a secret. `vault-sync status` lists what is held, and why.")
    with writer.change(Author.PERSON, f"Allow what {redact(path)} holds into the backup") as change:
        change.prepend(ALLOW_FILE, "".join(dict.fromkeys(f"{hold.fingerprint} {hold.path}\n" for hold in secrets)))


def undelete(repository: Repository | None, deleted: Sequence[str]) -> None:
    """Check out again the files of a mass deletion that is held."""
    if not (repository and deleted):
        raise InputError("No deletions are held. For one note, run `vault-sync history NOTE`.")
    files = trees.files_in(repository, "HEAD")
    blobs = {path: files[path] for path in deleted if path in files and files[path].is_file}
    with trees.checked_out(repository, blobs) as folder:
        for path in blobs:
            if os.path.realpath(repository.top / path) != str(repository.top / path):
                raise InputError(f"A link now stands in the way of {path}. Remove the link first.")
            swap.land(repository.top / path, b"", (folder / path).read_bytes())
