"""Finds the files that a session changed, and the commits and pull requests that it made."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from vault_hook.triggers import SHELL_TOOLS
from vault_hook.where import locate_checkout
from vault_sync.memory.format.literal import escape_line, shorten_to_line
from vault_sync.memory.sessions.prose import join_sentences, list_sentences
from vault_sync.memory.transcripts.steps import Step, StepKind, map_successes

_REASON_BYTES, _MOST_COMMITS = 280, 60
_TRAILER = re.compile(r"^(?:[A-Z]\w*(?:-\w+)+: .*|\W*Generated with .*|(?:Closes|Fixes|Refs):? #\d+\.?)$", re.MULTILINE)
_LINE = re.compile(
    r"[-*+] +(?:`([0-9a-f]+)` |(Pull request)(?: (https://\S+))?: )?\*\*(.*?)\*\*(?: — (.*?))?"
    r"(?: %% claude, commit(?: ([\w-]+))?((?: \| [^|%]+?)*) %%)?\s*"
)
MOST_FILES = 8  # that a commit's line names


@dataclass(frozen=True)
class Commit:
    """A commit or a pull request."""

    subject: str
    reason: str = ""
    reference: str = ""  # the commit's hash or the pull request's address, where the session showed it
    source: str = ""  # the start of the id of the call that made it
    files: tuple[str, ...] = ()
    is_pull_request: bool = False


def format_commit(commit: Commit) -> str:
    """Return a commit as a list item. Its source and files stand in a comment, which Obsidian hides."""
    if commit.is_pull_request:
        lead = f"Pull request {commit.reference}: " if commit.reference else "Pull request: "
    else:
        lead = f"`{commit.reference}` " if commit.reference else ""
    reason = f" — {commit.reason}" if commit.reason else ""
    text = escape_line(f"{lead}**{commit.subject.replace('**', '')}**{reason}", 4000)
    # A path that could end the comment, or act as a link, a tag or a template, is left out.
    files = [
        file for file in commit.files if file == shorten_to_line(file) and not re.search(r"[|%<`]|\[\[|(?<!\S)#", file)
    ]
    return f"- {text} %% {' | '.join([f'claude, commit {commit.source}'.strip(), *files[:MOST_FILES]])} %%"


def read_commit(line: str) -> Commit | None:
    """Return the commit in a list item, or None for any other line."""
    if not (found := _LINE.fullmatch(line)):
        return None
    files = tuple((found[7] or "").split(" | ")[1:])
    return Commit(found[4], found[5] or "", found[1] or found[3] or "", found[6] or "", files, bool(found[2]))


def shorten_step_id(id_: str) -> str:
    """Return enough of a line's or call's id to find it in the transcript."""
    safe = re.sub(r"[^\w-]", "", id_)
    return safe[:8] if re.match(r"[0-9a-f]{8}-", safe) else safe[:16]


def list_edited_files(steps: Sequence[Step]) -> list[str]:
    """Return the path of each file that a tool or a shell command changed, in the order of their first changes."""
    done = map_successes(steps)
    failed = {step.id for step in steps if step.kind == StepKind.FAILURE}
    files: list[str] = []
    for step in steps:
        if step.id in done:
            files += _list_files_of_call(step)
        elif step.id in failed and re.search(r"&&|;|\n", step.text):  # as a line that writes a test, and then runs it
            files += filter(os.path.isfile, _list_files_of_call(step))
    return list(dict.fromkeys(files))


def _list_files_of_call(step: Step) -> list[str]:
    """Return the files that a call changes. A command's count only in its own folder or a repository, unlike a log."""
    if step.kind != StepKind.CALL or step.tool not in SHELL_TOOLS:
        return [step.text] if step.is_edit and step.text else []
    return [
        file
        for file in step.detail.splitlines()
        if PurePath(file).is_relative_to(step.cwd) or locate_checkout(os.path.dirname(file)).is_repository
    ]


def relativize_to_repository(path: str, root: str) -> str:
    """Return a path relative to the repository's root, in whichever of its worktrees, or "" if it lies outside."""
    path = path.replace("\\", "/")
    prefix = find_worktree(path, root).replace("\\", "/").rstrip("/") + "/"
    if root and not path.startswith(prefix) and os.path.isabs(path):
        path = os.path.realpath(path).replace("\\", "/")
    if root and path.startswith(prefix):
        # Such a worktree lay inside the main checkout, and is gone by now.
        return re.sub(r"^\.(?:claude/)?worktrees/[^/]+/", "", path.removeprefix(prefix))
    return "" if re.match(r"/|[A-Za-z]:/|~|\.\./", path) else path


def find_worktree(path: str, root: str) -> str:
    """Return the checkout that an absolute path lies in, if it is of the same repository as `root`; else `root`."""
    if not (os.path.isabs(path) and os.path.isdir(root)):
        return root
    there = locate_checkout(os.path.realpath(os.path.dirname(path)))
    if there.root == root or not there.is_repository:
        return root
    return there.root if there.main == locate_checkout(root).main else root


def remove_trailers(message: str) -> str:
    """Return a commit message without lines such as `Signed-off-by:`."""
    return _TRAILER.sub("", message).strip()


def list_commits(steps: Sequence[Step], root: str) -> list[Commit]:
    """Return the commits and pull requests that were made, each with the files edited since the one before."""
    done = map_successes(steps)
    commits: dict[tuple[bool, str], Commit] = {}  # by subject, as one that is amended or tried again is still one
    uncommitted: dict[str, None] = {}
    for step in steps:
        if step.id not in done:
            continue
        if step.is_edit and (path := relativize_to_repository(step.text, root)):
            uncommitted[path] = None
        elif step.kind in (StepKind.COMMIT, StepKind.PULL_REQUEST):
            is_request = step.kind == StepKind.PULL_REQUEST
            subject, _, body = remove_trailers(step.text).partition("\n")
            made = [each for each in done[step.id].detail.split() if each.startswith("https://") == is_request]
            earlier = commits.get((is_request, subject))
            files = () if is_request else tuple(dict.fromkeys([*(earlier.files if earlier else ()), *uncommitted]))
            reference = made[0] if len(made) == 1 else ""
            reason = join_sentences(list_sentences(body, is_wrapped=True), _REASON_BYTES)
            commits[is_request, subject] = Commit(
                shorten_to_line(subject, 160), reason, reference, shorten_step_id(step.id), files, is_request
            )
            if not is_request:
                uncommitted = {}
    return [commit for commit in commits.values() if commit.subject][-_MOST_COMMITS:]
