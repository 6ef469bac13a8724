"""Finds, shows and restores a note's versions. Only the user asks for these, so a hidden note has them too."""

import difflib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from vault_sync.backup import trees
from vault_sync.backup.commits import find_pending_changes
from vault_sync.backup.git import Repository
from vault_sync.backup.hidden_moves import find_hidden_moves
from vault_sync.backup.trees import Difference
from vault_sync.encoding import decode
from vault_sync.errors import InputError, NoteError, naming_note
from vault_sync.index.lookup import NoteFinder
from vault_sync.notes import swap
from vault_sync.notes.changes import Author, ChangeLog
from vault_sync.notes.line_edits import split_lines_with_ends
from vault_sync.notes.swap import Content
from vault_sync.notes.writer import NoteWriter
from vault_sync.operations.backup import Restored
from vault_sync.vault import paths
from vault_sync.vault.conflicts import make_conflict_path
from vault_sync.vault.filetypes import is_document, is_private
from vault_sync.vault.links import get_link_name
from vault_sync.vault.stored_values import format_time
from vault_sync.vault.visibility import is_hidden_file, load_visibility

_LOG = ("log", "-z", "--raw", "--no-abbrev", "--no-renames", "--root", "--format=%x01%H %ct %P%x01%an%x01%s")


@dataclass(frozen=True)
class Version:
    """One version of a note, from git or from the change log."""

    id: str
    time: str
    author: str
    message: str
    path: str
    is_deletion: bool
    read: Callable[[], tuple[Content, Content]]  # the note before and after

    def diff(self) -> str:
        """Return what this version changed, as a unified diff."""
        try:
            before, after = (split_lines_with_ends(decode(data or b"").text) for data in self.read())
        except NoteError:
            return "(not text)"
        return "".join(list(difflib.unified_diff(before, after, n=1))[2:]).rstrip("\n")


def _list_committed_versions(repository: Repository, path: str, is_trusted: bool) -> list[Version]:
    """Return a note's versions in git, newest first, across renames.

    `git log --follow` loses its way at merges, so each name is asked for in turn.
    Filters are programs, so those of a repository that the user has not turned on are not run.
    """
    found: dict[str, tuple[bool, Version]] = {}
    blobs: dict[str, object] = {}
    names = [(repository.prefix + path, repository.resolve("HEAD"))]
    for name, start in names:
        listing = repository.fields(*_LOG, "--full-history", "--date-order", "-m", start, "--", name) if start else []
        for commit, seconds, parents, author, message, change in _parse_log(listing):
            if change.path != name or commit in found:
                continue
            if not change.old and len(parents) == 1:
                renames = trees.diff_trees(repository, parents[0], commit, renames=True)
                change = next((each for each in renames if each.path == name), change)
                names += [(change.source, parents[0])] if change.source else []
            time = format_time(seconds)
            shown, read = name.removeprefix(repository.prefix), partial(_read_contents, repository, change, is_trusted)
            found[commit] = len(parents) > 1, Version(commit[:10], time, author, message, shown, not change.new, read)
            blobs[commit] = change.new
    # A merge is a version only if it made something that neither side had.
    written = {None, *(blobs[commit] for commit, (is_merge, _) in found.items() if not is_merge)}
    versions = [version for commit, (is_merge, version) in found.items() if not (is_merge and blobs[commit] in written)]
    return sorted(versions, key=lambda version: version.time, reverse=True)


def _list_logged_versions(log: ChangeLog, path: str) -> list[Version]:
    """Return a note's versions in the change log, newest first: each change, and what stood before it."""
    versions: list[Version] = []
    last: Content = None
    for change in log.of_note(path):
        before, after = change.files[0].before, change.files[-1].after
        for name, author, message, data in (
            ("b", "you", "As it was", before),
            ("c", change.author, change.message, after),
        ):
            if data != last:
                read = partial(_make_pair, last, data)
                versions.append(Version(f"{name}{change.id}", change.time, author, message, path, data is None, read))
            last = data
    return versions[::-1]


def _list_deleted_paths(repository: Repository) -> list[str]:
    """Return the paths of deleted files, the most recently deleted first."""
    if not repository.resolve("HEAD"):
        return []
    options = ("-z", "-M", "--diff-filter=D", "--name-only", "--format=", "--full-history")
    paths = dict.fromkeys(repository.fields("log", *options, "HEAD", "--", repository.prefix or "."))
    return [path.removeprefix(repository.prefix) for path in paths if path and not (repository.top / path).exists()]


def _parse_log(fields: list[str]) -> Iterator[tuple[str, int, list[str], str, str, Difference]]:
    """Yield (commit, time, parents, author, subject, difference) for each file in `git log --raw` output."""
    header = ""
    for is_header, group in groupby(fields, lambda field: field.startswith("\x01")):
        if is_header:
            header = list(group)[-1]
            continue
        _, about, author, message = header.split("\x01", 3)
        commit, seconds, *parents = about.split()
        for change in trees.parse_raw_diff(group):
            yield commit, int(seconds), parents, author, message, change


def _read_contents(repository: Repository, change: Difference, filtered: bool) -> tuple[Content, Content]:
    """Return a file's bytes before and after a change, with None for no file."""
    before, after = (
        trees.read_blob(repository, change.path, b, filtered) if b else None for b in (change.old, change.new)
    )
    return before, after


def _make_pair(before: Content, after: Content) -> tuple[Content, Content]:
    return before, after


@dataclass(frozen=True)
class NoteHistory:
    """The versions of a vault's notes, from git and, where commits are off, from the change log."""

    repository: Repository | None
    finder: NoteFinder
    writer: NoteWriter

    def deleted(self) -> list[str]:
        """Return the paths of deleted files, the most recently deleted first."""
        return _list_deleted_paths(self.repository) if self.repository else []

    def find(self, note: str) -> tuple[str, list[Version]]:
        """Return the path that `note` means, which may be a deleted note's, and its versions, newest first."""
        candidates = [paths.resolve_any_file(self.finder.vault, note, extension) for extension in (".md", "")]
        with suppress(NoteError):
            if found := self.finder.find(note):
                candidates.append(found[0])
        for path in dict.fromkeys(candidates):
            if versions := self._list_versions(path):
                return path, versions
        for path in self.deleted():
            if get_link_name(path) == get_link_name(note):
                return path, self._list_versions(path)
        hint = "" if self.writer.are_commits_on() else " Commits are off: `vault-sync backup --on` starts them."
        raise NoteError(f"{note} has no history. `vault-sync history` lists deleted notes.{hint}")

    def restore(self, path: str, version: Version, latest: Version) -> Restored:
        """Write an old version back. Present text that is in no commit is kept in a conflict copy."""
        content, file = read_version(version), self.finder.vault / path
        if os.path.realpath(file) != str(file):
            raise NoteError(f"{path} is behind a link now. Remove the link first.")
        message, is_uncommitted = f"{path} is back as of {version.time}.", self._is_uncommitted(path)
        with (
            naming_note("restore", path),
            self.writer.change(Author.PERSON, f"Restore {path} as of {version.time}") as change,
        ):
            now = swap.read(file)
            later = {} if now else self._follow_renames(path, latest)
            if cause := self._find_exposure_risk(path, version, latest, now, later):
                raise NoteError(
                    f"{cause}, and this would put hidden text where Claude can read it. "
                    f"To see that version, use --show {version.id}"
                )
            # A second copy would stay open when the first is hidden.
            moved = next((each for each in later if (self.finder.vault / each).exists()), "")
            if moved and now is None:
                raise NoteError(
                    f"it was moved to {moved}. Restore it under that name, or see that version with --show {version.id}"
                )
            if now and now != content and is_uncommitted:
                copy = make_conflict_path(path, now)
                change.rewrite(change.vault / copy, lambda there: now)
                message += f" What it held was in no commit, and is now in {copy}."
            swap.merge_into_file(file, now, content, change.rewrite)
        return Restored(path, version.id, message)

    def _find_exposure_risk(
        self, path: str, version: Version, latest: Version, now: Content, later: dict[str, Version]
    ) -> str:
        """Return why restoring this version would make hidden text visible, or "" if it would not."""
        visibility = load_visibility(self.finder.vault)
        if not is_document(path) or visibility.hides(path) or is_private(path, read_version(version)):
            return ""
        last_content = now or read_version(latest)
        if is_private(path, last_content):
            return "the note is private and that version is not"
        if visibility.hides(version.path):
            return "that version is from an ignored folder"
        if now:
            return ""
        is_hidden = find_hidden_moves(visibility, {path: last_content}) or self._was_renamed_and_hidden(later)
        return "the note was moved into an ignored folder, or moved and made private" if is_hidden else ""

    def _was_renamed_and_hidden(self, later: dict[str, Version]) -> bool:
        """Return whether a deleted note's later paths lead to a hidden note. Its text may have changed since."""
        visibility = load_visibility(self.finder.vault)
        for target, version in later.items():
            if (self.finder.vault / target).exists():
                return is_hidden_file(visibility, target)
            # Git does not see a folder that it ignores.
            if find_hidden_moves(visibility, {target: read_version(version)}):
                return True
        return False

    def _follow_renames(self, path: str, latest: Version) -> dict[str, Version]:
        """Return each path that a deleted note had afterwards, oldest first, with its latest version there."""
        later: dict[str, Version] = {}
        while (path := self._find_rename_target(path, latest)) and path not in later:
            later[path] = latest = self._list_versions(path)[0]
        return later

    def _find_rename_target(self, path: str, latest: Version) -> str:
        """Return the path to which a note's latest version renamed it, or ""."""
        if not (self.repository and latest.is_deletion and (parent := self.repository.resolve(f"{latest.id}^"))):
            return ""
        prefix, changes = self.repository.prefix, trees.diff_trees(self.repository, parent, latest.id, renames=True)
        return next((change.path.removeprefix(prefix) for change in changes if change.source == prefix + path), "")

    def _list_versions(self, path: str) -> list[Version]:
        commits_are_on = self.writer.are_commits_on()
        committed = _list_committed_versions(self.repository, path, commits_are_on) if self.repository else []
        logged = [] if commits_are_on and committed else _list_logged_versions(self.writer.log, path)
        return sorted([*logged, *committed], key=lambda version: version.time, reverse=True)

    def _is_uncommitted(self, path: str) -> bool:
        """Return whether commits are on and the file has changes that are in no commit."""
        if not (self.repository and self.writer.are_commits_on()):
            return False  # The change log then keeps the text.
        state = find_pending_changes(self.repository)
        return self.repository.prefix + path in (*state.changed, *state.staged)


def choose_version(versions: list[Version], wanted: str) -> Version:
    """Return the one version whose id is or starts with `wanted`. Raises InputError otherwise."""
    matches = [v for v in versions if v.id == wanted or (len(wanted) >= 4 and v.id.startswith(wanted[: len(v.id)]))]
    if len(matches) != 1:
        latest = ", ".join(version.id for version in versions[:10])
        raise InputError(f"The note has no one version {wanted!r}. The latest are: {latest}.")
    return matches[0]


def read_version(version: Version) -> bytes:
    """Return the note's bytes as that version left them or, for a deletion, what was deleted."""
    before, after = version.read()
    return (before if version.is_deletion else after) or b""
