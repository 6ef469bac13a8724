"""The operations `history` and `undo`."""

import os
from contextlib import suppress
from dataclasses import replace

from vault_sync.backup.commits import pending
from vault_sync.backup.history import Version, committed_versions, deleted_paths, logged_versions
from vault_sync.backup.repositories import find_repository
from vault_sync.errors import InputError, NoteError
from vault_sync.journal import read_events
from vault_sync.notes import swap
from vault_sync.notes.changes import Author, FileChange
from vault_sync.operations import Outcome
from vault_sync.service.engine import Engine
from vault_sync.service.lookup import find_note
from vault_sync.service.scribe import INDEX_SECONDS, about, visibility_of, writing
from vault_sync.vault import paths
from vault_sync.vault.conflicts import copy_name
from vault_sync.vault.links import link_name


def history(engine: Engine, note: str = "", limit: int = 10, show: str = "", restore: str = "") -> Outcome:
    engine.keeper.commit_now()
    if not note:
        if show or restore:
            raise InputError("Name the note too, as in `vault-sync history wiki/Topic.md --restore VERSION`.")
        deleted = _deleted(engine)
        text = "Deleted, the latest first:\n" + "\n".join(deleted[:limit]) if deleted else "No note was deleted."
        return Outcome(text, {"deleted": deleted})
    path, versions = _versions(engine, note)
    if restore:
        return _restore(engine, path, _chosen(versions, restore))
    if show:
        text = (_content(_chosen(versions, show))).decode(errors="replace")
        return Outcome(text.removesuffix("\n"), {"path": path, "text": text})
    shown = [
        {"version": v.id, "time": v.time, "author": v.author, "message": v.message, "path": v.path, "diff": v.diff()}
        for v in versions[:limit]
    ]
    blocks = ["{version}  {time}  {author}  {message}\n{diff}".format(**version).strip() for version in shown]
    more = f"{len(versions) - limit} older versions: raise --limit. " if len(versions) > limit else ""
    footer = f"{more}To bring one back, add --restore VERSION."
    return Outcome("\n\n".join([*blocks, footer]), {"path": path, "versions": shown, "total": len(versions)})


def undo(engine: Engine) -> Outcome:
    engine.keeper.commit_now()
    engine.look_at([""])
    engine.wait_for_keywords(INDEX_SECONDS)  # It is the indexer that notices a move.
    vault, remarks = engine.vault_paths.vault, []
    with swap.WRITING:
        changes = engine.changes.last_by_claude()
        if not changes:
            raise InputError(
                "Claude has made no change on this machine that is left to undo. See `vault-sync history`."
            )
        with writing(engine, Author.PERSON, f"Undo: {changes[0].message}") as writer:
            for file in (_where_now(engine, each, changes[0].time) for each in reversed(changes[0].files)):
                if file.after is not None and file.before is not None and not (vault / file.path).exists():
                    remarks.append(f"{file.path} had been moved or deleted since. It is back as it was before.")
                with about("undo the change to", file.path):
                    if copy := swap.land(vault / file.path, file.after, file.before, writer.rewrite):
                        remarks.append(f"The same lines of {file.path} were changed since. Its old text is in {copy}.")
                if file.before is None and (vault / file.path).exists():
                    remarks.append(f"{file.path} was edited since, so it stays.")
                swap.remove_empty_folders(vault, file.path)
            engine.changes.mark_undone(changes[0])
    engine.keeper.commit_now()
    for path in writer.paths:
        engine.journal.record("note.undone", path)
    data = {"message": changes[0].message, "paths": writer.paths, "remarks": remarks}
    return Outcome("\n".join([f"Undone: {changes[0].message}", *remarks]), data)


def _where_now(engine: Engine, file: FileChange, since: str) -> FileChange:
    path = file.path
    if file.after is not None and not (engine.vault_paths.vault / path).exists():
        for move in read_events(engine.vault_paths.events, kind="note.moved"):
            path = move.path if move.path and move.time[:19] >= since[:19] and move.detail["from"] == path else path
    return replace(file, path=path)


def _versions(engine: Engine, note: str) -> tuple[str, list[Version]]:
    """The person asks, so a hidden note has a history too."""
    repository = find_repository(engine.vault_paths)
    candidates = [paths.inside(engine.vault_paths.vault, note, extension) for extension in (".md", "")]
    with suppress(NoteError):
        candidates += (find_note(engine, visibility_of(engine), note) or ())[:1]

    def versions_of(path: str) -> list[Version]:
        committed = committed_versions(repository, path, engine.settings.commits) if repository else []
        logged = [] if engine.settings.commits and committed else logged_versions(engine.changes, path)
        return sorted([*logged, *committed], key=lambda version: version.time, reverse=True)

    for path in dict.fromkeys(candidates):
        if versions := versions_of(path):
            return path, versions
    for path in _deleted(engine):
        if link_name(path) == link_name(note):
            return path, versions_of(path)
    hint = "" if engine.settings.commits else " Commits are off: `vault-sync backup --on` starts them."
    raise NoteError(f"{note} has no history. `vault-sync history` lists deleted notes.{hint}")


def _deleted(engine: Engine) -> list[str]:
    repository = find_repository(engine.vault_paths)
    return deleted_paths(repository) if repository else []


def _chosen(versions: list[Version], wanted: str) -> Version:
    matches = [v for v in versions if v.id == wanted or (len(wanted) >= 4 and v.id.startswith(wanted[: len(v.id)]))]
    if len(matches) != 1:
        raise InputError(
            f"The note has no one version {wanted!r}. The latest are: {', '.join(v.id for v in versions[:10])}."
        )
    return matches[0]


def _content(version: Version) -> bytes:
    """Of a deletion, what was deleted."""
    before, after = version.read()
    return (before if version.is_deletion else after) or b""


def _restore(engine: Engine, path: str, version: Version) -> Outcome:
    content, file = _content(version), engine.vault_paths.vault / path
    if os.path.realpath(file) != str(file):
        raise NoteError(f"{path} is behind a link now. Remove the link first.")
    repository, remark = find_repository(engine.vault_paths), ""
    state = pending(repository) if repository and engine.settings.commits else None
    is_uncommitted = bool(repository and state and repository.prefix + path in (*state.changed, *state.staged))
    with about("restore", path), writing(engine, Author.PERSON, f"Restore {path} as of {version.time}") as writer:
        now = swap.read(file)
        # What is held or staged is in no commit. Where commits are off, the change log shows it.
        if now and now != content and is_uncommitted:
            copy = copy_name(path, now)
            writer.rewrite(engine.vault_paths.vault / copy, lambda there: now)
            remark = f" What it held was in no commit, and is now in {copy}."
        swap.land(file, now, content, writer.rewrite)
    engine.keeper.commit_now()
    engine.journal.record("note.restored", path, version=version.id)
    return Outcome(f"{path} is back as of {version.time}.{remark}", {"path": path, "version": version.id})
