"""Writing files so that a crash leaves the old content or the new, never a mix."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def make_private_folder(folder: Path) -> Path:
    """Create a folder, and any missing parent, for this user alone."""
    if not folder.parent.exists():
        make_private_folder(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


@contextmanager
def staged(target: Path, content: bytes, mode: int) -> Iterator[Path]:
    """A flushed temporary file beside `target`, ready to be renamed. Its dot keeps Obsidian and the watcher away."""
    temporary = target.with_name(f".vault-sync-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)


def write_private(target: Path, text: str) -> None:
    """Replace a file that only this user may read."""
    make_private_folder(target.parent)
    with staged(target, text.encode(), 0o600) as temporary:
        temporary.replace(target)
