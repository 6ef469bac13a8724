"""The operation `backup`, and the state of backups for programs and in words."""

import os
from dataclasses import asdict
from datetime import UTC, datetime

from vault_sync.backup import trees
from vault_sync.backup.holds import ALLOW_FILE
from vault_sync.backup.repositories import find_repository
from vault_sync.errors import GitError, InputError
from vault_sync.notes import edit, swap
from vault_sync.notes.changes import Author
from vault_sync.operations import Json, Outcome
from vault_sync.redaction import redact
from vault_sync.service.engine import Engine
from vault_sync.service.scribe import writing
from vault_sync.settings import without_password

_WAIT_SECONDS = 20.0
_SHOWN = 10
_FOR_A_SECRET = "Take a secret out, or let it go up with `vault-sync backup --allow PATH`."


def backup(
    engine: Engine, allow: str = "", confirm_deletions: bool = False, undelete: bool = False, ticket: int = 0
) -> Outcome:
    """A slow push outlasts a call: the caller then comes back with the ticket."""
    if allow or undelete:
        engine.keeper.commit_now()
    if allow:
        _allow(engine, allow)
    if undelete:
        _undelete(engine)
    ticket = ticket if engine.keeper.gave(ticket) else engine.keeper.ask(confirm_deletions)
    if not engine.keeper.wait(ticket, _WAIT_SECONDS):
        return Outcome("The backup is under way.", {"ticket": ticket})
    state = engine.keeper.state
    if fault := state.commit_fault or state.sync_fault:
        raise GitError(fault)
    data = backup_status(engine)
    lines = [f"Backup: {backup_in_words(data)}", *backup_faults(engine).values(), state.warning]
    return Outcome("\n".join(filter(None, lines)), data)


def backup_status(engine: Engine) -> Json:
    state, pushed_at = engine.keeper.state, engine.keeper.pushed_at()
    age = (datetime.now(UTC) - datetime.fromisoformat(pushed_at)).total_seconds() if pushed_at else None
    holds = (*state.committed.held, *state.push_holds)
    return {
        "commits": engine.settings.commits,
        "remote": without_password(engine.settings.backup_remote),
        "pushed_at": pushed_at or None,
        "push_age_seconds": None if age is None else max(int(age), 0),
        "commits_not_pushed": state.unpushed,
        "held": [{key: value for key, value in asdict(hold).items() if key != "fingerprint"} for hold in holds],
        "deletions_held": len(state.committed.deletions_held),
        "staged": list(state.committed.staged),
        "conflicts": _conflicts(engine),
        "warning": state.warning,
    }


def backup_faults(engine: Engine) -> dict[str, str]:
    state, faults = engine.keeper.state, {}
    if fault := state.commit_fault or state.sync_fault:
        faults["backup"] = f"Backup is failing. {fault}"
    if held := state.committed.held:
        faults["held"] = f"Held out of the backup: {_some([str(hold) for hold in held])}. " + (
            _FOR_A_SECRET if any(hold.fingerprint for hold in held) else "Mend that, or list it in .gitignore."
        )
    if deleted := state.committed.deletions_held:
        faults["deletions"] = (
            f"{len(deleted)} files have gone or been emptied at once, and that is not committed. If you meant it, run "
            "`vault-sync backup --confirm-deletions`; to get them back, `vault-sync backup --undelete`."
        )
    if staged := state.committed.staged:
        faults["staged"] = (
            f"Left alone, since you have staged them in git: {_some(list(staged))}. Commit or unstage them."
        )
    if conflicts := _conflicts(engine):
        faults["conflicts"] = (
            f"Two versions of a file could not be merged. Take what you want from {_some(conflicts)}, then delete "
            "the copy."
        )
    return faults


def backup_in_words(data: Json) -> str:
    if not data["commits"]:
        return "off; `vault-sync backup --on` starts a history, and `--remote URL` a backup"
    if not data["remote"]:
        return "committed on this machine only; `vault-sync backup --remote URL` sets up a backup"
    pushed = "nothing pushed yet" if data["pushed_at"] is None else f"last push {_ago(data['push_age_seconds'])}"
    waiting = f"; {data['commits_not_pushed']} commits are not pushed" if data["commits_not_pushed"] else ""
    return f"{data['remote']}, {pushed}{waiting}"


def _allow(engine: Engine, given: str) -> None:
    path = given.replace("\\", "/").removeprefix(engine.vault_paths.vault.as_posix() + "/").removeprefix("./")
    state = engine.keeper.state
    holds = [
        hold for hold in (*state.committed.held, *state.push_holds) if hold.path in (redact(path), redact(f"{path}.md"))
    ]
    if not (lines := dict.fromkeys(f"{hold.fingerprint} {hold.path}\n" for hold in holds if hold.fingerprint)):
        raise InputError(f"{given} is not held for a secret. `vault-sync status` lists what is held, and why.")
    with writing(engine, Author.PERSON, f"Allow what {redact(path)} holds into the backup") as writer:
        edit.revise(engine.vault_paths.vault / ALLOW_FILE, lambda text: "".join(lines) + text, writer.rewrite)


def _undelete(engine: Engine) -> None:
    repository, deleted = find_repository(engine.vault_paths), engine.keeper.state.committed.deletions_held
    if not (repository and deleted):
        raise InputError("No deletions are held. For one note, run `vault-sync history NOTE`.")
    files = trees.files_in(repository, "HEAD")
    blobs = {path: files[path] for path in deleted if path in files and files[path].is_file}
    with trees.checked_out(repository, blobs) as folder:
        for path in blobs:
            if os.path.realpath(repository.top / path) != str(repository.top / path):
                raise InputError(f"A link now stands in the way of {path}. Remove the link first.")
            swap.land(repository.top / path, b"", (folder / path).read_bytes())
    engine.look_at([""])


def _conflicts(engine: Engine) -> list[str]:
    return [path for path in engine.keeper.state.conflicts if (engine.vault_paths.vault / path).exists()]


def _some(items: list[str]) -> str:
    return "; ".join(items[:_SHOWN]) + (f"; and {len(items) - _SHOWN} more" if len(items) > _SHOWN else "")


def _ago(seconds: int) -> str:
    for unit, size in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds // size} {unit} ago"
    return f"{seconds} s ago"
