"""A new vault from a backup."""

import shutil

from vault_sync.backup import remote as remotes
from vault_sync.backup.remote import Remote
from vault_sync.backup.repositories import create_repository
from vault_sync.errors import GitError, InputError
from vault_sync.locations import Place
from vault_sync.settings import without_password


def clone(url: str, place: Place) -> Remote:
    vault, existed = place.vault, place.vault.exists()
    if existed and (not vault.is_dir() or any(entry.name != ".DS_Store" for entry in vault.iterdir())):
        raise InputError(f"{vault} has files in it, and restore overwrites nothing. Give a new or empty folder.")
    if not (branch := remotes.choose_branch(url, "")):
        raise GitError(f"{without_password(url)} has no backup in it yet. Check the address.")
    remote = Remote(url, branch)
    vault.mkdir(parents=True, exist_ok=True)
    if place.git.exists():  # An earlier vault's at this path. It may hold commits that were never pushed.
        place.git.rename(place.git.with_name(f"git-before-restore-{place.git.stat().st_mtime_ns}"))
    try:
        repository = create_repository(place, branch)
        repository.raw("reset", "--quiet", "--hard", remotes.fetch(repository, remote))
        if without_password(url) == url:
            repository.raw("remote", "add", "--", "origin", url)
            repository.raw("config", f"branch.{branch}.remote", "origin")
            repository.raw("config", f"branch.{branch}.merge", f"refs/heads/{branch}")
    except BaseException:
        # So that it can be tried again.
        for folder in (vault, place.git):
            shutil.rmtree(folder, ignore_errors=True)
        if existed:
            vault.mkdir(exist_ok=True)
        raise
    return remote
