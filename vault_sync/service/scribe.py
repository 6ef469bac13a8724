"""The one way in which the service writes to the vault."""

from collections.abc import Iterator
from contextlib import contextmanager

from vault_sync.backup.changes import Writer
from vault_sync.errors import NoteError, missing_vault
from vault_sync.service.engine import Engine
from vault_sync.vault.visibility import Visibility, load_visibility

INDEX_SECONDS = 5.0


@contextmanager
def writing(engine: Engine, author: str, message: str) -> Iterator[Writer]:
    """What is written inside is one commit and one undo, and is searchable afterwards."""
    if not engine.place.vault.is_dir():
        raise missing_vault(engine.place.vault)
    paths: list[str] = []
    try:
        with engine.changes.writing(author, message, engine.settings.commits) as writer:
            paths = writer.paths
            yield writer
    finally:
        if paths:
            engine.keeper.we_wrote()
            engine.look_at(paths)
    for path in paths:
        if not engine.wait_for_keywords(INDEX_SECONDS, path):
            break


def visibility_of(engine: Engine) -> Visibility:
    if not engine.place.vault.is_dir():
        raise missing_vault(engine.place.vault)
    return load_visibility(engine.place.vault)


@contextmanager
def about(verb: str, path: str) -> Iterator[None]:
    """The vault's modules give the cause alone; the caller also needs the note's name."""
    try:
        yield
    except FileNotFoundError:
        raise NoteError(f"Cannot {verb} {path}: there is no such note.") from None
    except (NoteError, OSError) as error:
        raise NoteError(f"Cannot {verb} {path}: {getattr(error, 'strerror', None) or error}.") from None
