"""Moving the branch to a new commit, in steps that can each be done again after a crash.

The files change first. Were the branch to move first, anyone's next commit would take back what had arrived.
"""

import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from vault_sync.backup import names, trees
from vault_sync.backup.git import Repository
from vault_sync.backup.holds import NEVER_COMMITTED
from vault_sync.backup.locks import index_lock
from vault_sync.backup.trees import Blob, Difference
from vault_sync.errors import GitError, NoteError, describe, require_vault
from vault_sync.files import replace_private
from vault_sync.locations import slug
from vault_sync.notes import swap


def advance(repository: Repository, old: str, new: str, *, with_files: bool = False) -> None:
    """Moves the branch from `old` to `new`, and the paths that differ in the user's index and, if asked, on disk."""
    changed = trees.differences(repository, old, new)
    was_left_off, left_off = names.left_off_disk(repository, old), names.left_off_disk(repository, new)
    returning = trees.files_among(repository, new, was_left_off - left_off)  # Their twins have gone.
    on_disk = [each for each in changed if with_files and each.path not in was_left_off and each.path not in left_off]
    on_disk += [Difference(path, None, blob) for path, blob in returning.items()]
    with index_lock(repository), trees.scratch_folder(repository) as scratch:
        if (head := repository.resolve("HEAD")) not in (old, new):
            raise GitError("Another program made a commit at the same moment. Try again.")
        replace_private(_intent(repository), json.dumps({"old": old, "new": new, "with_files": with_files}))
        if head == old and on_disk:
            _change_files(repository, on_disk)
        index = scratch / "index"
        with suppress(FileNotFoundError):
            shutil.copy2(repository.git_dir / "index", index)
        env = {"GIT_INDEX_FILE": str(index)}
        entries = {each.path: each.new for each in changed} | returning
        trees.update_index(repository, env, {p: blob for p, blob in entries.items() if not names.is_refused_here(p)})
        names.mark_left_off(repository, env, left_off)
        _refresh(repository, env, [path for path, blob in entries.items() if blob and path not in left_off])
        if head == old:
            repository.raw("update-ref", "-m", "vault-sync", "HEAD", new, old)
        with suppress(FileNotFoundError):
            index.replace(repository.git_dir / "index")
        _intent(repository).unlink()


def finish_interrupted(repository: Repository) -> None:
    """Completes an `advance` that a crash cut short."""
    try:
        intent = json.loads(_intent(repository).read_bytes())
    except FileNotFoundError:
        return
    # If someone has committed since, an ordinary merge brings in the rest.
    if repository.resolve("HEAD") in (intent["old"], intent["new"]) and repository.resolve(intent["new"]):
        with swap.WRITING:
            advance(repository, intent["old"], intent["new"], with_files=intent["with_files"])
    _intent(repository).unlink(missing_ok=True)


def renew_lost_index(repository: Repository) -> None:
    """Rebuilds git's index if a power cut left it empty, since every file would then look staged for deletion."""
    index = repository.git_dir / "index"
    if not (index.exists() and index.stat().st_size):
        index.unlink(missing_ok=True)
        if head := repository.resolve("HEAD"):
            files = trees.files_in(repository, head)
            trees.update_index(repository, {}, {p: blob for p, blob in files.items() if not names.is_refused_here(p)})
            names.mark_left_off(repository, {}, names.left_off_disk(repository, head))
            _refresh(repository, {}, list(files))


def _refresh(repository: Repository, env: dict[str, str], paths: list[str]) -> None:
    """Records the files' sizes and times in the index, so that git need not read them again to see no change."""
    if len(paths) > trees.MOST_PATH_ARGUMENTS:
        repository.raw("update-index", "-q", "--refresh", may_fail=True, env=env)
    elif paths:
        repository.raw("add", "--refresh", "--", *paths, may_fail=True, env=env)


def _intent(repository: Repository) -> Path:
    return repository.git_dir / f"{slug('vault-sync', repository.prefix)}.json"


def _change_files(repository: Repository, changed: list[Difference]) -> None:
    with (
        trees.checked_out(repository, {each.path: each.old for each in changed}) as old,
        trees.checked_out(repository, {each.path: each.new for each in changed}) as new,
    ):
        for each in sorted(changed, key=lambda each: each.new is not None):
            require_vault(repository.vault)
            try:
                _change_file(repository, each, old / each.path, new / each.path)
            except (OSError, NoteError) as error:
                raise GitError(
                    f"Cannot bring in {each.path} ({describe(error)}). Make room for it; the sync then goes on."
                ) from None


def _change_file(repository: Repository, change: Difference, old: Path, new: Path) -> None:
    file = repository.top / change.path
    if Path(os.path.realpath(file.parent)) != file.parent:
        if change.new:
            raise NoteError("its folder is a link here")
        return
    if NEVER_COMMITTED.search(change.path) and file.exists():
        return  # Each machine keeps its own.
    if file.is_symlink() and old.is_symlink() and file.readlink() == old.readlink():
        file.unlink()
    if change.new and file.is_dir() and not file.is_symlink():
        with suppress(OSError):
            file.rmdir()
    before, after = _content(old, change.old), _content(new, change.new)
    if after is not None or (before is not None and file.is_file() and not file.is_symlink()):
        swap.land(file, before, after)
    if new.is_symlink() and not os.path.lexists(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.symlink_to(new.readlink())
    elif after is not None and change.new and change.new.mode != (change.old.mode if change.old else "100644"):
        file.chmod(new.stat().st_mode)
    elif not change.new:
        swap.remove_empty_folders(repository.vault, change.path.removeprefix(repository.prefix))


def _content(file: Path, blob: Blob | None) -> bytes | None:
    return swap.read(file, sys.maxsize) if blob and blob.is_file else None
