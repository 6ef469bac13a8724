"""Who is calling, and in which project."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vault_hook.state import CALLS, name_for
from vault_hook.where import Checkout, is_excluded, locate, project_of
from vault_sync.backup.git import run_git
from vault_sync.errors import GitError, InputError, NoteError
from vault_sync.memory.projects.identity import Project, identify, page_path, page_text
from vault_sync.notes.changes import Author
from vault_sync.redaction import redact
from vault_sync.service.engine import Engine
from vault_sync.service.scribe import revise, writing
from vault_sync.vault.properties import read_properties
from vault_sync.vault.records import short_id

_CLAIM_SECONDS = 3600  # The person may take a while over a permission prompt.


@dataclass(frozen=True)
class Caller:
    cwd: str = ""
    session: str = ""
    transcript: str = ""


def find_caller(engine: Engine, name: str, arguments: Mapping[str, object], cwd: str) -> Caller:
    """A hook leaves word before each call. Without one there is only the folder that the client was started in."""
    key, folder = name_for(name, arguments), engine.vault_paths.state / CALLS
    for claim in sorted(os.listdir(folder) if folder.is_dir() else (), reverse=True):
        stored = engine.shared.read(CALLS, claim) if claim.startswith(key) else {}
        with suppress(OSError, LookupError):
            if stored and time.time() - (folder / claim).stat().st_mtime < _CLAIM_SECONDS:
                (folder / claim).unlink()
                return Caller(stored["cwd"], stored["session"], stored["transcript"])
    return Caller(cwd)


def project_keys(engine: Engine) -> dict[str, str]:
    def compute() -> dict[str, str]:
        return {entry: project.name for project in engine.library.projects() for entry in project.repositories}

    return engine.library.remembered("project keys", compute)


def current_project(engine: Engine, cwd: str) -> str:
    """By the same quick look that the hooks take."""
    return project_of(locate(cwd), project_keys(engine)) if cwd else ""


def root_of(engine: Engine, project: str, cwd: str) -> str:
    """Where the project's files are on this machine, if that is known."""
    if cwd and project in ("", current_project(engine, cwd)):
        return locate(cwd).root
    sessions = engine.sessions.where("project = ? AND root != '' ORDER BY active_at DESC LIMIT 5", project)
    return next((session.root for session in sessions if os.path.isdir(session.root)), "")


def excluded_patterns(engine: Engine) -> list[str]:
    return [pattern.strip() for pattern in engine.settings.exclude_projects.split(",") if pattern.strip()]


def is_left_out(engine: Engine, cwd: str) -> bool:
    patterns = excluded_patterns(engine)
    return bool(patterns and cwd) and is_excluded(locate(cwd), current_project(engine, cwd), patterns)


def project_at(engine: Engine, cwd: str, *, create: bool = True) -> Project | None:
    """Its page is brought up to date, so that it names this checkout. Without `create`, it may have none yet."""
    if not cwd or is_left_out(engine, cwd):
        return None
    checkout = locate(cwd)
    with engine.recording:
        known = engine.library.projects()
        project = identify(checkout, known, engine.library.root, lambda: _first_commit(checkout), _is_here)
        if project in known or not (create or any(other.path == project.path for other in known)):
            return project
        with suppress(NoteError):  # The page may be hidden, or broken. The project's other notes still name it.
            _write_page(engine, project)
        return project


def project_called(engine: Engine, name: str, caller: Caller) -> Project | None:
    """As a tool names it: "" for none, "." for the caller's."""
    if is_left_out(engine, caller.cwd):
        raise InputError("The user has excluded this project from memory. Nothing was stored.")
    name = name.strip().strip("[]")
    if name.lower() in ("", "global"):
        return None
    if name == "." or os.path.isabs(name):
        if project := project_at(engine, caller.cwd if name == "." else name):
            return project
        raise InputError("There is no current project, or the user has excluded it from memory. Nothing was stored.")
    if is_excluded(Checkout(name, name), name, excluded_patterns(engine)):
        raise InputError(f"The user has excluded the project {name} from memory. Nothing was stored.")
    if caller.cwd and locate(caller.cwd).name.casefold() == name.casefold():
        return project_called(engine, ".", caller)  # which may be the second of that name
    if project := engine.library.project_named(name):
        return project
    return Project(page_path(engine.library.root, redact(name)), short_id(name.casefold()))


def _write_page(engine: Engine, project: Project) -> None:
    with writing(engine, Author.SERVICE, f"Note where the project {project.name} is") as writer:
        revise(
            engine,
            writer,
            project.path,
            lambda text: page_text(text, project, read_properties(text).all("repositories")),
        )


def _first_commit(checkout: Checkout) -> str:
    try:
        return run_git(
            Path(checkout.root), "rev-list", "--max-parents=0", "--first-parent", "HEAD", may_fail=True
        ).decode()[:40]
    except GitError:
        return ""


def _is_here(entry: str) -> bool:
    return (entry.startswith("~") or os.path.isabs(entry)) and os.path.isdir(os.path.expanduser(entry))
