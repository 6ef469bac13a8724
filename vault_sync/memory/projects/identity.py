"""Works out which project a checkout belongs to, from the `repositories` property of the projects' pages."""

import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from vault_hook.where import Checkout, locate_checkout, normalize_remote_url
from vault_sync.backup.git import run_git
from vault_sync.children import NO_WINDOW
from vault_sync.errors import GitError
from vault_sync.memory.format.literal import format_wikilink, make_file_name
from vault_sync.memory.projects.page import NEW_PAGE
from vault_sync.notes.keys import update_properties
from vault_sync.vault.names import fold_name
from vault_sync.vault.properties import read_properties
from vault_sync.vault.stored_values import short_id

_COMMIT = "commit "
_UNBORN = _COMMIT + "pending-"  # Earlier releases pass over an entry of this form.
_SSH_HOST = re.compile(r"(?:ssh://)?(?:[^@/]+@)?(\w[\w.-]+)[:/](?!/)")
_FOLDER = re.compile(r"~|/|[A-Za-z]:[/\\]")


@dataclass(frozen=True)
class Project:
    """A project, as the properties of its page describe it."""

    path: str  # of its page
    id: str = ""
    repositories: tuple[str, ...] = ()  # remotes, folders and first commits
    former_names: tuple[str, ...] = ()  # from before a rename or a merge, which another machine may still use

    @property
    def folder(self) -> str:
        """Its folder in the vault."""
        return self.path.rpartition("/")[0]

    @property
    def name(self) -> str:
        """Its folder's name, in the form in which names are compared."""
        return fold_name(self.folder.rpartition("/")[2])

    @property
    def names(self) -> tuple[str, ...]:
        """Its name and its former ones."""
        return self.name, *self.former_names

    @property
    def link(self) -> str:
        """A wikilink to its page."""
        return format_wikilink(self.path)

    @property
    def folders(self) -> list[str]:
        """Where its checkouts are or were, on any machine."""
        return [entry for entry in self.repositories if _FOLDER.match(entry)]

    @property
    def remotes(self) -> list[str]:
        """The git remotes among its `repositories`."""
        return [entry for entry in self.repositories if not _FOLDER.match(entry) and not entry.startswith(_COMMIT)]

    @property
    def is_repository(self) -> bool:
        """Whether it is known by a remote or a commit, and not only by folders."""
        return any(not _FOLDER.match(entry) and not entry.startswith(_UNBORN) for entry in self.repositories)


def parse_project(path: str, text: str) -> Project:
    """Return the project that a page's properties describe."""
    properties = read_properties(text)
    entries = dict.fromkeys(map(_normalize_entry, properties.all("repositories")))
    former_names = tuple(map(fold_name, properties.all("former_names")))
    return Project(path, properties.first("id"), tuple(entries), former_names)


def _normalize_entry(entry: str) -> str:
    """Return a folder or a remote from `repositories` in its canonical spelling."""
    return (entry.replace("\\", "/").rstrip("/") or "/") if _FOLDER.match(entry) else normalize_remote_url(entry)


def page_path(root: str, name: str) -> str:
    """Return the vault path of the page for a project of this name."""
    name = make_file_name(name, 60)
    return f"{root}projects/{name}/{name}.md"


def identify_project(checkout: Checkout, known: Sequence[Project], root: str) -> Project:
    """Return the existing or new project of a checkout, with its remote, folder and first commit added.

    A remote settles it. So does a folder, unless another repository now lies there: a project keeps its page when its
    remote changes. The first commit finds a repository that was renamed, or copied to another machine.
    """
    by_folder = [project for project in known if checkout.folder in project.repositories]
    if by_remote := next((project for project in known if checkout.remote in project.repositories), None):
        return by_remote if by_remote in by_folder else add_repositories(by_remote, checkout.folder)
    commit, resolved = _read_first_commit(checkout), resolve_remote(checkout)
    # Until a repository has a commit, only its git folder shows that it is the same.
    entries = (checkout.remote, resolved, checkout.folder, commit or _identify_git_folder(checkout))
    for project in known:
        if resolved in project.repositories or (commit in project.repositories and _is_mirror(checkout, project)):
            return add_repositories(project, *entries)
    for project in by_folder:
        if (commit in project.repositories or _fits_history(checkout, project)) and not has_parted(checkout, project):
            return add_repositories(project, *entries)
    name = Project(page_path(root, checkout.name)).name
    origins = {commit, _identify_git_folder(checkout), *_list_root_commits(checkout)}
    for project in sorted(known, key=lambda project: name not in project.names):
        is_namesake = name in project.names
        if is_namesake and not project.repositories:
            return add_repositories(project, *entries)
        # As a project is whose sessions were imported after their worktrees had gone.
        is_unplaced = is_namesake and checkout.is_repository and not project.is_repository
        is_moved = not origins.isdisjoint(project.repositories) and _may_have_moved(checkout, project, is_namesake)
        if (is_unplaced or is_moved) and not _has_checkout_here(project):
            return add_repositories(project, *entries)
    return add_repositories(make_project(checkout, checkout.name, known, root, commit), *entries)


def has_parted(checkout: Checkout, project: Project) -> bool:
    """Whether this checkout and another of the project now have different remotes, as clones of a template do."""
    if not checkout.remote or checkout.folder not in project.repositories:
        return False
    # A page lists its entries in the order in which they were first seen.
    return any(
        other.remote != checkout.remote
        and other.remote in project.repositories[project.repositories.index(other.folder) :]
        for other in _list_checkouts_here(project)
    )


def _is_mirror(checkout: Checkout, project: Project) -> bool:
    """Whether the checkout's remote has the owner and name of one of the project's, under whatever host."""
    return any(remote.split("/")[-2:] == checkout.remote.split("/")[-2:] for remote in project.remotes)


def _may_have_moved(checkout: Checkout, project: Project, is_namesake: bool) -> bool:
    """Whether a checkout that shares a project's first commit is that project, moved or renamed.

    The commit alone does not show it, since all clones of a template share theirs.
    """
    if project.remotes:
        return is_namesake and not checkout.remote
    if is_namesake or not checkout.remote:
        return True
    return not _run_git_quietly(checkout, "reflog", "--format=%gs", "--grep-reflog=^clone: ")


def _has_checkout_here(project: Project) -> bool:
    """Whether one of the project's folders is on this machine, and has not been taken by another repository."""
    return any(_fits_history(checkout, project) for checkout in _list_checkouts_here(project))


def _fits_history(checkout: Checkout, project: Project) -> bool:
    """Whether the checkout contains the project's first commit. True also if either has no known first commit."""
    commits = [entry.removeprefix(_COMMIT) for entry in project.repositories if re.fullmatch(_COMMIT + r"\w+", entry)]
    if not (commits and _read_first_commit(checkout)):
        return True
    return any(_run_git_quietly(checkout, "cat-file", "-t", commit) for commit in commits)


def _list_checkouts_here(project: Project) -> list[Checkout]:
    """Return the project's checkouts that exist on this machine."""
    found = (locate_checkout(folder) for folder in map(os.path.expanduser, project.folders) if os.path.isdir(folder))
    return [checkout for checkout in found if checkout.folder in project.repositories]


def _read_first_commit(checkout: Checkout) -> str:
    """Return the checkout's first commit as an entry of `repositories`, or "" if it has none."""
    found = _run_git_quietly(checkout, "rev-list", "--max-parents=0", "--first-parent", "HEAD")
    return _COMMIT + found[:12] if found else ""


def _list_root_commits(checkout: Checkout) -> list[str]:
    """Return the first commit of each branch, as entries of `repositories`."""
    found = _run_git_quietly(checkout, "rev-list", "--max-parents=0", "--first-parent", "--branches")
    return [_COMMIT + commit[:12] for commit in found.split()]


def _identify_git_folder(checkout: Checkout) -> str:
    """Return an entry of `repositories` that a rename leaves alone, from a file that only `git init` writes, or ""."""
    try:
        status = os.stat(os.path.join(checkout.main, ".git", "description"))
    except OSError:
        return ""
    return "" if checkout.remote else _UNBORN + short_id(f"{status.st_ino} {status.st_mtime_ns}")


def resolve_remote(checkout: Checkout) -> str:
    """Return the checkout's remote after git's `insteadOf` and the user's ssh aliases. Nothing is connected to."""
    url = _run_git_quietly(checkout, "remote", "get-url", "origin").strip() if checkout.remote else ""
    remote, config = normalize_remote_url(url), os.path.expanduser("~/.ssh/config")
    if (host := _SSH_HOST.match(url)) and os.path.isfile(config):
        with suppress(OSError, subprocess.SubprocessError):
            command = ["ssh", "-G", "-F", config, "-o", "CanonicalizeHostname=no", host[1]]
            done = subprocess.run(command, input=b"", capture_output=True, timeout=2, creationflags=NO_WINDOW)
            if real := re.search(r"(?m)^hostname (\S+)", done.stdout.decode(errors="replace")):
                return normalize_remote_url(f"{real[1]}:{remote.partition('/')[2]}")
    return remote if ":" in url else ""


def _run_git_quietly(checkout: Checkout, *arguments: str) -> str:
    """Run git in a checkout and return its output, or "" if it fails or the folder is no repository."""
    try:
        output = run_git(Path(checkout.root), *arguments, may_fail=True) if checkout.is_repository else b""
    except GitError:
        return ""
    return output.decode(errors="replace")


def make_project(checkout: Checkout, name: str, known: Sequence[Project], root: str, commit: str = "") -> Project:
    """Return a new project for a checkout, with an id that is the same on any machine. A taken name gets a suffix."""
    folded = Project(page_path(root, name)).name
    id_ = short_id(checkout.remote) if checkout.remote else short_id(commit or checkout.folder, folded)
    if any(project.id == id_ for project in known):
        id_ = short_id(id_, checkout.folder)
    if any(folded in project.names for project in known):
        name = f"{name[:40]}-{id_[:4]}"
    return add_repositories(Project(page_path(root, name), id_), checkout.remote, checkout.folder, commit)


def add_repositories(project: Project, *entries: str) -> Project:
    """Return the project with these `repositories` added, leaving out empty ones."""
    repositories = tuple(dict.fromkeys([*project.repositories, *filter(None, entries)]))
    return replace(project, id=project.id or short_id(repositories[0]), repositories=repositories)


def set_page_properties(text: str, project: Project, without: str = "") -> str:
    """Return a page, new if `text` is empty, with the project's id and `repositories`, except the entry `without`.

    Entries that the page has already keep their spelling.
    """
    listed = {_normalize_entry(entry): entry for entry in read_properties(text).all("repositories")}
    entries = [listed.get(key, key) for key in dict.fromkeys([*listed, *project.repositories]) if key != without]
    return update_properties(text or NEW_PAGE, {"id": project.id, "repositories": entries})
