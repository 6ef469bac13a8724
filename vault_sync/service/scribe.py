"""The one way in which the service writes to the vault."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from vault_sync.errors import NoteError, require_vault
from vault_sync.notes import edit
from vault_sync.notes.changes import Writer
from vault_sync.service.engine import Engine
from vault_sync.vault import paths
from vault_sync.vault.note import digest, read_bytes
from vault_sync.vault.visibility import Visibility, load_visibility

INDEX_SECONDS, CATCH_UP_SECONDS = 5.0, 10.0
_LONG_CATCH_UP_SECONDS = 45.0


@contextmanager
def writing(engine: Engine, author: str, message: str) -> Iterator[Writer]:
    """What is written inside is one commit and one undo, and is searchable afterwards."""
    require_vault(engine.vault_paths.vault)
    written: list[str] = []
    try:
        with engine.changes.writing(author, message, engine.settings.commits) as writer:
            written = writer.paths
            yield writer
    finally:
        if written:
            engine.keeper.we_wrote()
            engine.look_at(written)
    for path in written:
        if not engine.wait_for_keywords(INDEX_SECONDS, path):
            break


def revise(engine: Engine, writer: Writer, path: str, change: Callable[[str], str]) -> None:
    """One of our own kinds of note, which is created if need be."""
    real = paths.resolve(engine.vault_paths.vault, visibility_of(engine), path)
    with about("write", path):
        edit.revise(engine.vault_paths.vault / real, change, writer.rewrite)


def move(engine: Engine, writer: Writer, path: str, wanted: str) -> str:
    """Returns where it went, which is beside `wanted` if that is taken. A save meanwhile keeps it in both places."""
    vault = engine.vault_paths.vault
    with about("move", path):
        data = read_bytes(vault / path)
        is_taken = os.path.lexists(vault / wanted)
        target = paths.inside(vault, f"{wanted.removesuffix('.md')} {digest(data)[:6]}.md" if is_taken else wanted)
        writer.rewrite(vault / target, lambda there: data if there is None else there)
        writer.rewrite(vault / path, lambda now: None if now == data else now)
    return target


def wait_until_indexed(engine: Engine) -> None:
    """Our notes are found through the index. To go on without it would be to create them a second time."""
    require_vault(engine.vault_paths.vault)
    engine.wait_for_keywords(0.2 if engine.has_caught_up else _LONG_CATCH_UP_SECONDS)
    if engine.index_fault or not engine.has_caught_up:
        raise NoteError(
            engine.index_fault or "The vault is still being indexed for the first time. Try again in a minute."
        )


def visibility_of(engine: Engine) -> Visibility:
    require_vault(engine.vault_paths.vault)
    return load_visibility(engine.vault_paths.vault)


@contextmanager
def about(verb: str, path: str) -> Iterator[None]:
    """The vault's modules give the cause alone; the caller also needs the note's name."""
    try:
        yield
    except FileNotFoundError:
        raise NoteError(f"Cannot {verb} {path}: there is no such note.") from None
    except (NoteError, OSError) as error:
        kind = type(error) if isinstance(error, NoteError) else NoteError
        raise kind(f"Cannot {verb} {path}: {getattr(error, 'strerror', None) or error}.") from None
