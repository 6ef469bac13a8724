"""Looks up, registers, renames and merges the vault's projects."""

import os
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from vault_hook.exclusions import is_excluded
from vault_hook.where import Checkout, find_project_name, locate_checkout
from vault_sync.errors import InputError, NoteError, PrivateNoteError
from vault_sync.memory.format.reader import MemoryNotes
from vault_sync.memory.projects.gone import RepositoryClues, identify_gone
from vault_sync.memory.projects.identity import (
    Project,
    has_parted,
    identify_project,
    page_path,
    parse_project,
    resolve_remote,
    set_page_properties,
)
from vault_sync.memory.projects.merging import merge_late_notes, merge_projects, rename_project
from vault_sync.notes.changes import Author
from vault_sync.notes.writer import NoteWriter
from vault_sync.redaction import redact
from vault_sync.settings import Settings
from vault_sync.vault.layers import Layer
from vault_sync.vault.names import fold_name
from vault_sync.vault.stored_values import short_id

_PAGE = re.compile(r"(?:.*/)?projects/([^/]+)/\1\.md")


@dataclass(frozen=True)
class Projects:
    """The vault's projects: which one a folder or a name means, and which are excluded from memory."""

    notes: MemoryNotes
    writer: NoteWriter
    settings: Callable[[], Settings]
    excluded_patterns: Callable[[], list[str]]  # of the folders and projects that the user keeps out of memory
    lock: threading.RLock  # held while any of our own notes is read and then written
    on_parted: Callable[[Checkout, Project, Project], None]  # gets a clone that became a project, the old and the new

    def all(self) -> list[Project]:
        """Return the projects that have a page, except any that was merged into another and whose page came back."""
        overviews = self.notes.catalog.notes(Layer.OVERVIEW, archived=False)
        found = self.notes.read_texts([path for path in overviews if _PAGE.fullmatch(fold_name(path))], parse_project)
        heirs = {name: project for project in found for name in project.former_names if name != project.name}

        def is_merged_away(project: Project) -> bool:
            # Two machines may each have merged one into the other. Then the first by name stays.
            heir = heirs.get(project.name)
            return bool(heir and not (heir.name in project.former_names and project.name < heir.name))

        return [project for project in found if not is_merged_away(project)]

    def named(self, name: str) -> Project | None:
        """Return the project that has this name, or had it before a rename or a merge, or None."""
        return next((each for each in self.all() if fold_name(name) in each.names), None)

    def require(self, name: str) -> Project:
        """Return the project of this name, or raise InputError."""
        if project := self.named(name):
            return project
        raise InputError(f"There is no project {name!r}. `vault-sync projects` lists them.")

    def map_former_names(self) -> dict[str, str]:
        """Map each former name of a project to its present one."""
        return {name: project.name for project in self.all() for name in project.former_names}

    def map_repositories_to_names(self) -> dict[str, str]:
        """Map each remote, folder and first commit that a page lists to that project's name."""
        return self.notes.catalog.cached(
            "names by repository", lambda: {entry: each.name for each in self.all() for entry in each.repositories}
        )

    def find_name_at(self, cwd: str) -> str:
        """Return the name of the project that a folder belongs to, or "". Like the hooks, it does not run git."""
        return find_project_name(locate_checkout(cwd), self.map_repositories_to_names()) if cwd else ""

    def excludes(self, cwd: str) -> bool:
        """Whether the user has excluded this folder from memory."""
        if not (cwd and (patterns := self.excluded_patterns())):
            return False
        checkout = locate_checkout(cwd)
        forms = [checkout, *([_resolve_checkout(checkout.main, checkout.remote)] if checkout.remote else [])]
        return any(is_excluded(each, self.find_name_at(cwd), patterns) for each in forms)

    def register(self, cwd: str, *, create: bool = True) -> Project | None:
        """Return the folder's project, and add this checkout to its page. Without `create`, no new page is made."""
        if not cwd or self.excludes(cwd):
            return None
        checkout = locate_checkout(cwd)
        with self.lock:
            known = self.all()
            project = identify_project(checkout, known, self.notes.root)
            has_page = any(other.path == project.path for other in known)
            if project in known:
                return project
            former = [other for other in known if other.path != project.path and checkout.folder in other.folders]
            left = [] if has_page else [other for other in former if has_parted(checkout, other)]
            with suppress(NoteError):  # The page may be hidden, or broken. The project's other notes still name it.
                if create or has_page or left:
                    self.write_page(project)
                for other in left:
                    self.on_parted(checkout, other, project)
                # Without a remote, the hooks know it by its folder alone, which no other page may then claim.
                for other in () if checkout.remote else former:
                    self.write_page(other, without=checkout.folder)
            return project

    def register_gone(
        self, cwd: str, traces: RepositoryClues, files_of: Callable[[Project], frozenset[str]]
    ) -> Project:
        """Return the project of a past session whose folder is gone, and add the folder to its page.

        Raises PrivateNoteError if the session turns out to be of an excluded project.
        """
        checkout = locate_checkout(cwd)
        with self.lock:
            known = self.all()
            project = identify_gone(checkout, traces, known, self.notes.root, files_of)
            if self._is_excluded(project):
                raise PrivateNoteError("its project is excluded from memory")
            with suppress(NoteError):
                if project not in known:
                    self.write_page(project)
                # The folder's earlier sessions had no sign of the repository, and were made a project of their own.
                for other in known:
                    if other.path != project.path and other.repositories == (checkout.folder,):
                        merge_projects(self.notes, self.writer, other, project)
            return project

    def rename(self, name: str, new_name: str) -> Project:
        """Give a project another name, and return it."""
        with self.lock:
            project, other = self._require_changeable(name), self.named(new_name)
            if other and other != project:
                raise InputError(f"The name {new_name} is taken. To make one project of two, use `projects merge`.")
            return rename_project(self.notes, self.writer, project, new_name)

    def merge(self, name: str, into: str) -> Project:
        """Merge the project `name` into the project `into`, and return the latter."""
        with self.lock:
            merge_projects(self.notes, self.writer, self._require_changeable(name), self._require_changeable(into))
            return self.require(into)

    def finish_merges(self) -> None:
        """Finish merges across machines: move notes from under former names, and merge projects of equal remotes."""
        with self.lock:
            first_by_remotes: dict[frozenset[str], Project] = {}
            projects = {each.name: each for each in sorted(self.all(), key=lambda each: (len(each.name), each.name))}
            for project in projects.values():
                for name in sorted(project.former_names - projects.keys()):
                    with suppress(NoteError):  # It waits until the notes can be written.
                        merge_late_notes(self.notes, self.writer, name, project)
                first = first_by_remotes.setdefault(frozenset(project.remotes), project)
                if project.remotes and first is not project:
                    with suppress(NoteError, InputError):
                        self.merge(project.name, first.name)

    def register_named(self, name: str, cwd: str) -> Project | None:
        """Return the project that a tool's `project` argument means: "" is none, and "." is that of `cwd`."""
        if self.excludes(cwd):
            raise InputError("The user has excluded this project from memory. Nothing was stored.")
        name = name.strip().strip("[]")
        if name.lower() in ("", "global"):
            return None
        if name == "." or os.path.isabs(name):
            if project := self.register(cwd if name == "." else name):
                return project
            raise InputError(
                "There is no current project, or the user has excluded it from memory. Nothing was stored."
            )
        if is_excluded(Checkout(name, name), name, self.excluded_patterns()):
            raise InputError(f"The user has excluded the project {name} from memory. Nothing was stored.")
        if cwd and locate_checkout(cwd).name.casefold() == name.casefold():
            return self.register_named(".", cwd)  # It may be the second project of that name.
        return self.find_or_make_project(name)

    def find_or_make_project(self, name: str) -> Project:
        """Return the project of this name. If there is none, return one whose page is not written yet."""
        return self.named(name) or Project(page_path(self.notes.root, redact(name)), short_id(name.casefold()))

    def _require_changeable(self, name: str) -> Project:
        """Return the project to rename or merge. Raise InputError if it is unknown or excluded from memory.

        A new name would end an exclusion that goes by the old one, and a merge would spread it.
        """
        project = self.require(name)
        if self._is_excluded(project):
            raise InputError(
                f"The project {name} is excluded from memory. Take it out of `exclude_projects` on each machine."
            )
        return project

    def _is_excluded(self, project: Project) -> bool:
        """Whether the user has excluded the project from memory, by its name or one of its remotes."""
        checkouts = (Checkout(project.name, project.name, remote) for remote in project.remotes or [""])
        return any(is_excluded(checkout, project.name, self.excluded_patterns()) for checkout in checkouts)

    def write_page(self, project: Project, without: str = "") -> None:
        """Create the project's page, or bring its id and its `repositories` up to date."""
        with self.writer.change(Author.SERVICE, f"Note where the project {project.name} is") as change:
            change.revise(project.path, lambda text: set_page_properties(text, project, without))


@lru_cache(maxsize=1024)
def _resolve_checkout(main: str, remote: str) -> Checkout:
    """Return a checkout with the remote that its ssh alias or `insteadOf` stands for. It is cached, as it runs git."""
    return Checkout(main, main, resolve_remote(Checkout(main, main, remote, is_repository=True)), is_repository=True)
