"""A note's versions, from git or else from the change log."""

import difflib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from vault_sync.backup import trees
from vault_sync.backup.git import Repository
from vault_sync.backup.trees import Difference
from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.notes.changes import ChangeLog
from vault_sync.notes.line_edits import ended_lines
from vault_sync.notes.swap import Content
from vault_sync.vault.records import time_text

_LOG = ("log", "-z", "--raw", "--no-abbrev", "--no-renames", "--root", "--format=%x01%H %ct %P%x01%an%x01%s")


@dataclass(frozen=True)
class Version:
    id: str
    time: str
    author: str
    message: str
    path: str
    is_deletion: bool
    read: Callable[[], tuple[Content, Content]]  # the note before and after

    def diff(self) -> str:
        try:
            before, after = (ended_lines(decode(data or b"").text) for data in self.read())
        except NoteError:
            return "(not text)"
        return "".join(list(difflib.unified_diff(before, after, n=1))[2:]).rstrip("\n")


def committed_versions(repository: Repository, path: str, is_trusted: bool) -> list[Version]:
    """Returns a note's versions in git, newest first, across renames.

    `git log --follow` loses its way at merges, so each name is asked for in turn.
    Filters are programs, so those of a repository that the user has not turned on are not run.
    """
    found: dict[str, tuple[bool, Version]] = {}
    blobs: dict[str, object] = {}
    names = [(repository.prefix + path, repository.resolve("HEAD"))]
    for name, start in names:
        listing = repository.fields(*_LOG, "--full-history", "--date-order", "-m", start, "--", name) if start else []
        for commit, seconds, parents, author, message, change in _entries(listing):
            if change.path != name or commit in found:
                continue
            if not change.old and len(parents) == 1:
                renames = trees.differences(repository, parents[0], commit, renames=True)
                change = next((each for each in renames if each.path == name), change)
                names += [(change.source, parents[0])] if change.source else []
            time = time_text(seconds)
            shown, read = name.removeprefix(repository.prefix), partial(_contents, repository, change, is_trusted)
            found[commit] = len(parents) > 1, Version(commit[:10], time, author, message, shown, not change.new, read)
            blobs[commit] = change.new
    # A merge is a version only if it made something that neither side had.
    written = {None, *(blobs[commit] for commit, (is_merge, _) in found.items() if not is_merge)}
    versions = [version for commit, (is_merge, version) in found.items() if not (is_merge and blobs[commit] in written)]
    return sorted(versions, key=lambda version: version.time, reverse=True)


def logged_versions(log: ChangeLog, path: str) -> list[Version]:
    """Returns a note's versions in the change log, newest first: each change, and what stood before it."""
    versions: list[Version] = []
    last: Content = None
    for change in log.of_note(path):
        before, after = change.files[0].before, change.files[-1].after
        for name, author, message, data in (
            ("b", "you", "As it was", before),
            ("c", change.author, change.message, after),
        ):
            if data != last:
                read = partial(_pair, last, data)
                versions.append(Version(f"{name}{change.id}", change.time, author, message, path, data is None, read))
            last = data
    return versions[::-1]


def deleted_paths(repository: Repository) -> list[str]:
    """Returns the paths of deleted files, the most recently deleted first."""
    if not repository.resolve("HEAD"):
        return []
    options = ("-z", "-M", "--diff-filter=D", "--name-only", "--format=", "--full-history")
    paths = dict.fromkeys(repository.fields("log", *options, "HEAD", "--", repository.prefix or "."))
    return [path.removeprefix(repository.prefix) for path in paths if path and not (repository.top / path).exists()]


def _entries(fields: list[str]) -> Iterator[tuple[str, int, list[str], str, str, Difference]]:
    header = ""
    for is_header, group in groupby(fields, lambda field: field.startswith("\x01")):
        if is_header:
            header = list(group)[-1]
            continue
        _, about, author, message = header.split("\x01", 3)
        commit, seconds, *parents = about.split()
        for change in trees.parse_raw(group):
            yield commit, int(seconds), parents, author, message, change


def _contents(repository: Repository, change: Difference, filtered: bool) -> tuple[Content, Content]:
    before, after = (
        trees.content_of(repository, change.path, b, filtered) if b else None for b in (change.old, change.new)
    )
    return before, after


def _pair(before: Content, after: Content) -> tuple[Content, Content]:
    return before, after
