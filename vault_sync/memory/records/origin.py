"""Where a record comes from: who makes it, in which session, on which branch, and about which files."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass

from vault_hook.records import PERSON, SUMMARY_MODEL
from vault_hook.triggers import SHELL_TOOLS
from vault_hook.where import locate_checkout, read_branch
from vault_sync.memory.format.literal import shorten_to_line
from vault_sync.memory.projects.identity import Project
from vault_sync.memory.sessions.callers import Caller
from vault_sync.memory.sessions.checkpoint import SessionSaver
from vault_sync.memory.sessions.commits import list_edited_files, relativize_to_repository
from vault_sync.memory.sessions.store import Session
from vault_sync.memory.transcripts.steps import StepKind, remove_pasted
from vault_sync.notes.changes import Author
from vault_sync.operations.records import NewKind, NewRecord
from vault_sync.redaction import redact_for_storage
from vault_sync.vault import stored_values

_TRUNKS = ("HEAD", "main", "master", "trunk", "develop", "dev")
_MAX_FILES, _PROMPT_BYTES = 5, 240
_FILE_NAME = re.compile(r"[\w./-]*\w\.[A-Za-z]\w{0,9}\b")


@dataclass(frozen=True)
class Origin:
    """Who is writing records, when, and in which project, session and checkout."""

    author: str  # as a record's line names it
    time: str
    project: Project | None
    session: Session | None = None
    root: str = ""  # the checkout
    branch: str = ""
    prompt: str = ""  # the last one before the call
    edited: tuple[str, ...] = ()  # since that prompt
    is_from_page: bool = False  # whether the user acts on the local page, as opposed to by a command
    cwd: str = ""  # from which an item may name its files, as it may from the root

    @property
    def change_author(self) -> str:
        """The author's name for the change log and the git commit."""
        if self.author == PERSON:
            return Author.PERSON if self.is_from_page else Author.COMMAND
        return Author.SUMMARY_MODEL if self.author == SUMMARY_MODEL else self.author

    def choose_files(self, item: NewRecord) -> tuple[str, ...]:
        """Return the files to attach to a new record: those that the item lists, or else those edited in its turn.

        Files that its text names are not repeated. A rule is about the work, and not about what was just edited.
        """
        if item.files:
            named = (self._resolve_file(shorten_to_line(redact_for_storage(file), 300)) for file in item.files)
            paths = (relativize_to_repository(file, self.root).removeprefix("./") for file in named)
            return tuple(dict.fromkeys(filter(None, paths)))[:_MAX_FILES]
        if item.kind is NewKind.RULE or any(map(self._is_file, _FILE_NAME.findall(item.text))):
            return ()
        return self.edited[-_MAX_FILES:]

    def _resolve_file(self, name: str) -> str:
        """Return a file's path under `cwd` if it exists there and not under the checkout's root, or else `name`."""
        here = os.path.normpath(os.path.join(self.cwd, name))
        return here if self.cwd and os.path.exists(here) and not os.path.exists(f"{self.root}/{name}") else name

    def _is_file(self, name: str) -> bool:
        """Whether the name is that of a file in the checkout's root, or of one that was just edited."""
        return any(f"/{path}".endswith(f"/{name}") for path in self.edited) or os.path.isfile(f"{self.root}/{name}")


def make_agent_origin(saver: SessionSaver, caller: Caller, project: Project | None, session: Session | None) -> Origin:
    """Return the `Origin` for records that an agent writes through a tool."""
    root = locate_checkout(saver.find_folder(caller.cwd, session)).root if caller.cwd else ""
    turn = saver.store.last_turn(session.id) if session else []
    prompts = (step.text for step in turn if step.kind in (StepKind.PROMPT, StepKind.QUEUED))
    # What a command changes is often a scratch file, which no record is about.
    without_commands = [step for step in turn if step.tool not in SHELL_TOOLS]
    return Origin(
        author=caller.agent,
        time=stored_values.format_now(),
        project=project,
        session=session,
        root=root,
        cwd=caller.cwd,
        branch=_read_topic_branch(root),
        prompt=shorten_to_line(remove_pasted(next(prompts, "")), _PROMPT_BYTES),
        edited=_make_relative(list_edited_files(without_commands), root),
    )


def make_user_origin(project: Project | None, cwd: str = "", *, is_from_page: bool = False) -> Origin:
    """Return the `Origin` for records that the user writes. Give `cwd` only if it is a checkout of the project."""
    root = locate_checkout(cwd).root if cwd else ""
    return Origin(
        PERSON,
        stored_values.format_now(),
        project,
        root=root,
        branch=_read_topic_branch(root),
        is_from_page=is_from_page,
    )


def name_topic_branch(branch: str) -> str:
    """Return the branch, or "" for a trunk such as `main`, whose records hold on every branch."""
    return "" if branch in _TRUNKS else branch


def _read_topic_branch(root: str) -> str:
    """Return the branch that is checked out at `root`, or "" for a trunk or with no checkout."""
    return name_topic_branch(redact_for_storage(read_branch(root))) if root else ""


def _make_relative(paths: Iterable[str], root: str) -> tuple[str, ...]:
    """Return those of the paths that lie in the checkout, relative to its root."""
    return tuple(dict.fromkeys(filter(None, (relativize_to_repository(path, root) for path in paths))))
