"""Removes forgotten sessions from git's history, in a repository that we made and that was never shared."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from vault_sync.backup import trees
from vault_sync.backup.advance import advance_branch
from vault_sync.backup.git import Repository
from vault_sync.backup.remote import Remote
from vault_sync.backup.trees import Difference
from vault_sync.vault.names import is_note_name

_PUSH_MARKER = "vault-sync-pushing-"
_DRAFT_REF = b"refs/vault-sync-draft"
_BLOBS_AT_ONCE = 200


class Cleaner(Protocol):
    """Removes what is forgotten from notes and commit messages."""

    def clean_file(self, path: str, data: bytes) -> bytes | None:
        """Return what stays of one version of a note, or None if nothing does."""

    def clean_message(self, message: str, removed: Iterable[str]) -> str:
        """Return a commit message without what is forgotten. `removed` has the paths that lost a whole version."""


# It is given every version of every note, and returns None if none of them has anything to erase.
MakeCleaner = Callable[[Iterable[tuple[str, bytes]]], Cleaner | None]


@dataclass(frozen=True)
class _Commit:
    id: str
    people: str  # its author and committer, as lines for `git fast-import`
    message: str
    files: list[Difference]


def erase_from_history(repository: Repository, make_cleaner: MakeCleaner) -> str:
    """Rewrite the history without what is forgotten. Return "" on success, or else why it was left alone."""
    if not (head := repository.resolve("HEAD")):
        return ""
    if obstacle := _find_obstacle(repository):
        return obstacle
    commits = _read_commits(repository)
    versions = [file for commit in commits for file in commit.files if file.new and is_note_name(file.path)]
    if cleaner := make_cleaner((file.path, data) for file, data in _read_versions(repository, versions)):
        cleaned = {
            file: kept
            for file, data in _read_versions(repository, versions)
            if (kept := cleaner.clean_file(file.path, data)) != data
        }
        advance_branch(repository, head, _write_commits(repository, commits, cleaned, cleaner))
    # Also if nothing was rewritten: a crash may have come between the rewrite and this.
    repository.raw("reflog", "expire", "--expire=now", "--all")
    repository.raw("gc", "--quiet", "--prune=now")
    return ""


def mark_pushing(repository: Repository, remote: Remote) -> None:
    """Leave a marker that a push has begun. The remote may accept it although we never hear so."""
    _get_push_marker(repository, remote).touch()


def unmark_pushing(repository: Repository, remote: Remote) -> None:
    """Remove that marker, once the remote is known to have none of our commits."""
    _get_push_marker(repository, remote).unlink(missing_ok=True)


def _get_push_marker(repository: Repository, remote: Remote) -> Path:
    return repository.git_dir / (_PUSH_MARKER + remote.ref.rpartition("/")[2])


def _find_obstacle(repository: Repository) -> str:
    """Return why the history must not be rewritten, or "" if it may be."""
    refs = repository.line("for-each-ref", "--format=%(refname)").split()
    has_remote_refs = any(ref.startswith(("refs/vault-sync/", "refs/remotes/")) for ref in refs)
    if has_remote_refs or any(repository.git_dir.glob(f"{_PUSH_MARKER}*")):
        return "the vault has been synced with a remote"
    # `create_repository` gives this setting a value that nobody else would.
    excludes = repository.fields("config", "--local", "--list", "-z")
    if repository.prefix or not {"core.excludesfile\n", f"core.excludesfile\n{os.devnull}"}.intersection(excludes):
        return "vault-sync did not make this repository"
    if refs[1:] or set(repository.line("log", "--format=%ce").split("\n")) != {trees.COMMITTER}:
        return "it has commits, branches or tags that vault-sync did not make"
    if not repository.line("check-attr", "filter", "--", "sessions/note.md").endswith("unspecified"):
        return "a git filter stores its notes"
    return ""


def _read_commits(repository: Repository) -> list[_Commit]:
    """Return all commits, the oldest first. Without a remote there are no merges."""
    layout = "--format=%H%x00author %an <%ae> %ad%ncommitter %cn <%ce> %cd%x00%B"
    fields = iter(repository.fields("log", "-z", "--reverse", "--date=raw", layout))
    commits = {id_: _Commit(id_, next(fields), next(fields), []) for id_ in fields}
    listing = "".join(f"{id_}\n" for id_ in commits).encode()
    fields = iter(repository.fields("diff-tree", "--stdin", "--root", "-r", "-z", "--no-renames", stdin=listing))
    files: list[Difference] = []
    for field in fields:
        if field in commits:
            files = commits[field].files
        else:
            files += trees.parse_raw_diff(iter([field, next(fields)]))
    return list(commits.values())


def _read_versions(repository: Repository, files: Sequence[Difference]) -> Iterator[tuple[Difference, bytes]]:
    """Yield each of these file changes with the content that it stored."""
    for start in range(0, len(files), _BLOBS_AT_ONCE):
        batch = files[start : start + _BLOBS_AT_ONCE]
        yield from zip(batch, trees.read_blobs(repository, [file.new.id for file in batch if file.new]), strict=True)


def _write_commits(
    repository: Repository, commits: Sequence[_Commit], cleaned: Mapping[Difference, bytes | None], cleaner: Cleaner
) -> str:
    """Rewrite the commits with the cleaned files, without any that become empty. Return the last one's id."""
    stream: list[bytes] = []
    present: dict[str, bytes] = {}  # the command that last set each path
    removed = {file.path for file, data in cleaned.items() if data is None}
    for commit in commits:
        commands = {file.path: _format_file_command(file, cleaned) for file in commit.files}
        changes = [command for path, command in commands.items() if command != present.get(path, _format_delete(path))]
        present |= commands
        if changes or not stream:
            message = _format_data(os.fsencode(cleaner.clean_message(commit.message, removed)))
            stream += [b"commit %b\nmark :1\n%b\n" % (_DRAFT_REF, os.fsencode(commit.people)), message]
            stream += sorted(changes)  # Deletions go first, since a folder may take a file's name.
    stream.append(b"get-mark :1\nreset %b\n\n" % _DRAFT_REF)  # That leaves no ref behind.
    return repository.line("fast-import", "--quiet", stdin=b"".join(stream))


def _format_file_command(file: Difference, cleaned: Mapping[Difference, bytes | None]) -> bytes:
    """Return the `git fast-import` command that writes a file's cleaned version, or deletes the file."""
    if not file.new or cleaned.get(file, b"") is None:
        return _format_delete(file.path)
    if (data := cleaned.get(file)) is not None:
        return b"M %b inline %b\n%b" % (file.new.mode.encode(), _quote_path(file.path), _format_data(data))
    return b"M %b %b %b\n" % (file.new.mode.encode(), file.new.id.encode(), _quote_path(file.path))


def _format_delete(path: str) -> bytes:
    """Return the `git fast-import` command that deletes a path."""
    return b"D %b\n" % _quote_path(path)


def _format_data(data: bytes) -> bytes:
    """Return bytes as a `data` block for `git fast-import`."""
    return b"data %d\n%b\n" % (len(data), data)


def _quote_path(path: str) -> bytes:
    """Return a path in the quoted form that `git fast-import` reads."""
    return b'"%b"' % os.fsencode(path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))
