"""Projects: a page each, whose `repositories` say which checkouts it stands for."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from vault_hook.where import Checkout, remote_key
from vault_sync.memory.format.literal import file_name, link
from vault_sync.notes.keys import with_properties
from vault_sync.vault.note import Note
from vault_sync.vault.records import short_id
from vault_sync.vault.visibility import fold_name

_COMMIT = "commit "


@dataclass(frozen=True)
class Project:
    path: str  # of its page
    id: str = ""
    repositories: tuple[str, ...] = ()

    @property
    def folder(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def name(self) -> str:
        return fold_name(self.folder.rpartition("/")[2])

    @property
    def link(self) -> str:
        return link(self.path)


def project_from(note: Note) -> Project:
    entries = (remote_key(e) if re.search(r"://|@", e) else e for e in note.properties.all("repositories"))
    return Project(note.path, note.properties.first("id"), tuple(entries))


def page_path(root: str, name: str) -> str:
    name = file_name(name, 60)
    return f"{root}projects/{name}/{name}.md"


def identify(
    checkout: Checkout,
    known: Sequence[Project],
    root: str,
    first_commit: Callable[[], str],
    is_here: Callable[[str], bool],
) -> Project:
    """The site's project, known or new, with the entries that its page should have.

    A remote settles it. A folder does unless another repository now lies there, so a project keeps its page when its
    remote changes. Without a remote, the first commit and the name find it on another machine.
    """
    by_folder = [project for project in known if checkout.folder in project.repositories]
    if by_remote := next((project for project in known if checkout.remote in project.repositories), None):
        return by_remote if by_remote in by_folder else _with(by_remote, checkout.folder)
    commit = (found := first_commit() if checkout.is_repository else "") and _COMMIT + found[:12]
    entries = (checkout.remote, checkout.folder, commit)
    for project in by_folder:
        commits = [entry for entry in project.repositories if entry.startswith(_COMMIT)]
        if not (commit and commits) or commit in commits:
            return _with(project, *entries)
    name = Project(page_path(root, checkout.name)).name
    for project in known:
        is_elsewhere = (
            not checkout.remote and commit in project.repositories and not any(map(is_here, project.repositories))
        )
        if project.name == name and (is_elsewhere or not project.repositories):
            return _with(project, *entries)
    id_ = short_id(checkout.remote) if checkout.remote else short_id(commit or checkout.folder, name)
    id_ = short_id(id_, checkout.folder) if any(project.id == id_ for project in known) else id_
    is_taken = any(project.name == name for project in known)
    return _with(
        Project(page_path(root, f"{checkout.name[:40]}-{id_[:4]}" if is_taken else checkout.name), id_), *entries
    )


def page_text(text: str, project: Project, listed: Sequence[str]) -> str:
    """`listed` is what the page names now, as the person wrote it."""
    body = "\n## Purpose\n\n## How to build, test and run it\n\n## Conventions\n"
    known = {*listed, *map(remote_key, listed)}
    entries = [*listed, *(entry for entry in project.repositories if entry not in known)]
    return with_properties(text or body, {"id": project.id, "repositories": entries})


def _with(project: Project, *entries: str) -> Project:
    repositories = tuple(dict.fromkeys([*project.repositories, *filter(None, entries)]))
    return Project(project.path, project.id or short_id(repositories[0]), repositories)
