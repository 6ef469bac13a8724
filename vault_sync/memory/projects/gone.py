"""Which project a past session belongs to when its folder is gone, as worktrees and other people's clones are."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from vault_hook.where import Checkout
from vault_sync.memory.projects.identity import Project, new_project, with_entries

# Where tools put worktrees. Each pattern captures the repository's name.
_WORKTREE_LAYOUTS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"/\.codex/worktrees/[^/]+/([^/]+)",
        r"/([^/]+?)[._-]+(?:work)?trees/",
        r"/([^/]+)/\.(?:(?:work)?trees|conductor)/",
        r"/(?:worktrees|conductor/workspaces)/([^/]+)/",
    )
)
_IN_ANY_PROJECT = re.compile(r"\.(?:md|txt|json|ya?ml|toml|sh)$")
_SHARED_FILES = 3  # that show two folders to be one repository, with no other sign
_SHARED_PART = 0.3


@dataclass(frozen=True)
class Traces:
    """What a session tells of its repository."""

    branch: str = ""
    remote: str = ""  # as `remote_key` gives it
    files: frozenset[str] = frozenset()  # that it read or changed, relative to its folder


def identify_gone(
    checkout: Checkout,
    traces: Traces,
    known: Sequence[Project],
    root: str,
    files_of: Callable[[Project], frozenset[str]],
) -> Project:
    """Returns the session's project, known or new, with the entries that its page should have.

    The signs, strongest first: the remote, the folder itself, a folder above it, the project's name in the path, and
    files that the project's other sessions changed. A project with another remote is joined only as a fork of it.
    """
    folder, name = checkout.folder, repository_name(checkout.folder, traces)
    possible = [project for project in known if not (traces.remote and project.remotes)]
    signs: tuple[tuple[Sequence[Project], Callable[[Project], bool]], ...] = (
        (known, lambda project: traces.remote in project.repositories and folder in project.repositories),
        (known, lambda project: traces.remote in project.repositories),
        (known, lambda project: folder in project.repositories),
        (possible, lambda project: _is_below(folder, traces, project, files_of)),
        (possible, lambda project: _key(name) in _names(project) and not _is_apart(traces.files, files_of(project))),
        (known, lambda project: _key(name) in _names(project) and bool(_shared(traces.files, files_of(project)))),
        (possible, lambda project: _is_named_in(folder, project) and _is_worktree_of(traces, files_of(project))),
        (possible, lambda project: _shares_much(traces.files, files_of(project))),
    )
    for candidates, fits in signs:
        if project := next(filter(fits, candidates), None):
            # One session that pushed somewhere else does not give a project a second remote.
            return with_entries(project, "" if project.remotes else traces.remote, folder)
    return new_project(Checkout(checkout.root, checkout.main, traces.remote), name, known, root)


def repository_name(folder: str, traces: Traces) -> str:
    """Returns the repository's likely name: its remote's, or the part of the path that is not the worktree's own."""
    if traces.remote:
        return traces.remote.rpartition("/")[2]
    for layout in _WORKTREE_LAYOUTS:
        if found := layout.search(folder):
            return found[1]
    last = Checkout(folder, folder).name
    for branch in (traces.branch.replace("/", "-"), traces.branch.rpartition("/")[2]):
        if branch and (found := re.fullmatch(rf"(.+?)[._-]+{re.escape(branch)}", last, re.IGNORECASE)):
            return found[1]
    return last


def _key(name: str) -> str:
    """Names that differ only in case or punctuation are one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def _names(project: Project) -> set[str]:
    return {_key(project.name), *(_key(remote.rpartition("/")[2]) for remote in project.remotes)} - {""}


def _is_named_in(folder: str, project: Project) -> bool:
    """Whether a part of the path starts with the project's name, as in `shop-2` or `shop/review`."""
    parts = [_key(part) for part in folder.split("/")[-4:]]
    return any(part.startswith(name) for part in parts for name in _names(project))


def _is_below(folder: str, traces: Traces, project: Project, files_of: Callable[[Project], frozenset[str]]) -> bool:
    """Whether the folder lies inside a checkout of the project. A plain folder such as `~/code` is none."""
    for above in project.folders:
        if above != "~" and folder.startswith(f"{above}/"):
            inside = folder.removeprefix(f"{above}/")
            if project.is_repository or any(f"{inside}/{file}" in files_of(project) for file in traces.files):
                return True
    return False


def _shared(files: frozenset[str], others: frozenset[str]) -> frozenset[str]:
    """Files at the top, such as README.md, are in every repository and show nothing."""
    return frozenset(file for file in files & others if "/" in file)


def _shares_much(files: frozenset[str], others: frozenset[str]) -> bool:
    return len(_shared(files, others)) >= max(_SHARED_FILES, _SHARED_PART * min(len(files), len(others)))


def _is_worktree_of(traces: Traces, others: frozenset[str]) -> bool:
    """Whether the session worked on one of the project's files, or in a folder of it that is not at the top."""
    mine, theirs = ({file.rpartition("/")[0] for file in files} for files in (traces.files, others))
    return bool(_shared(traces.files, others) or _shared(frozenset(mine), frozenset(theirs)))


def _is_apart(files: frozenset[str], others: frozenset[str]) -> bool:
    """Whether two folders of one name are plainly different: each has several source files, of no kind in common."""
    mine, theirs = ([f.rpartition(".")[2] for f in each if not _IN_ANY_PROJECT.search(f)] for each in (files, others))
    return min(len(mine), len(theirs)) >= _SHARED_FILES and set(mine).isdisjoint(theirs)
