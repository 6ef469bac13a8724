"""Sources: folders outside the vault whose documents are searched where they lie, and are never written.

Everywhere, a source's document goes by its absolute path, with forward slashes. A note's path is never absolute.
"""

import os
import posixpath
import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

from vault_hook.exclusions import is_excluded
from vault_hook.where import locate_checkout
from vault_sync.encoding import decode
from vault_sync.errors import InputError, NoteError, describe_error
from vault_sync.vault.gitignore import Pattern, match_patterns, parse_patterns, walk_path
from vault_sync.vault.names import fold_name
from vault_sync.vault.visibility import IGNORE_FILE, Visibility, load_visibility

_GIT_SECONDS = 10
_REMEMBERED_SECONDS = 60


@dataclass(frozen=True)
class Source:
    folder: Path  # absolute, with links resolved
    vault: Path  # A repository may hold the vault, whose notes must not be indexed twice.
    excluded_projects: tuple[str, ...] = ()

    @property
    def prefix(self) -> str:
        """What the paths of its documents start with."""
        return self.folder.as_posix() + "/"


def is_in_source(path: str) -> bool:
    """Return whether a path from the index is a source's document, as opposed to a file in the vault."""
    return os.path.isabs(path)


def find_source(path: str, sources: Iterable[Source]) -> Source | None:
    """Return the source whose folder holds this absolute path, or None."""
    return next((source for source in sources if (path + "/").startswith(source.prefix)), None)


def check_new_source(source: Source, others: Iterable[Source]) -> None:
    """Refuse a folder that cannot be a source, and say why."""
    folder = source.folder
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the documents.")
    if folder.is_relative_to(source.vault):
        raise InputError(f"{folder} is in the vault, which is searched already.")
    if Path.home().resolve().is_relative_to(folder) or folder == folder.parent:
        raise InputError(f"{folder} holds far more than documents. Give one below it, such as a repository's docs.")
    if not str(folder).isprintable():
        raise InputError(f"The name {str(folder)!a} is not valid text. Rename the folder.")
    for other in others:
        if folder.is_relative_to(other.folder):
            raise InputError(f"{folder} is searched already, as part of the source {other.folder}.")
        if other.folder.is_relative_to(folder):
            raise InputError(f"{folder} holds the source {other.folder}. Remove that one first.")
    if SourceRules(source).is_in_excluded_project(""):
        raise InputError(f"{folder} is in a project that the setting exclude_projects names. Change that first.")


class SourceRules:
    """Which paths of a source are hidden. Each rule file is read once, so make new rules for each scan or reply.

    All that would be hidden in a vault is hidden here too. So is what git ignores, and any excluded project.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._patterns_in = cache(_read_ignore_patterns)
        self._is_hidden_folder: dict[str, bool] = {}

    def hides(self, path: str) -> bool:
        """Return whether no tool may see this path. It is relative to the source; a folder's ends with a slash.

        Raises NoteError if a rule cannot be read.
        """
        if self._visibility.hides(path) or self._is_folder_hidden(""):
            return True
        return any(
            self._is_folder_hidden(entry) if is_folder else self._is_ignored(entry, is_folder=False)
            for entry, is_folder in walk_path(path)
        )

    def is_in_excluded_project(self, folder: str) -> bool:
        """Return whether this folder of the source is in a project that `exclude_projects` names."""
        patterns = list(self._source.excluded_projects)
        return bool(patterns) and is_excluded(locate_checkout(str(self._source.folder / folder)), "", patterns)

    @cached_property
    def _visibility(self) -> Visibility:
        return load_visibility(self._source.folder)

    @cached_property
    def _top(self) -> Path:
        """The root of the checkout that the source lies in, or else the source itself."""
        root = Path(locate_checkout(str(self._source.folder)).root)
        return root if self._source.folder.is_relative_to(root) else self._source.folder

    def _is_folder_hidden(self, folder: str) -> bool:
        """Return whether this folder itself is ignored, is the vault, or is in an excluded project."""
        if folder not in self._is_hidden_folder:
            # The source itself was chosen by name, so it counts even where git ignores it.
            is_ignored = bool(folder) and self._is_ignored(folder, is_folder=True)
            is_vault = self._source.folder / folder == self._source.vault
            self._is_hidden_folder[folder] = is_ignored or is_vault or self.is_in_excluded_project(folder)
        return self._is_hidden_folder[folder]

    def _is_ignored(self, entry: str, is_folder: bool) -> bool:
        """Return whether an ignore file ignores this very entry. As in git, the nearest that names it decides."""
        within_top = posixpath.join(*self._source.folder.relative_to(self._top).parts, entry)
        parts = within_top.split("/")
        for depth in reversed(range(len(parts))):
            patterns = self._patterns_in(os.path.join(self._top, *parts[:depth]), is_top=depth == 0)
            if (ignored := match_patterns(patterns, fold_name("/".join(parts[depth:])), is_folder)) is not None:
                return ignored
        return False


def _read_ignore_patterns(folder: str, is_top: bool) -> tuple[Pattern, ...]:
    """Return the patterns of the ignore files that hold from a folder down, the weakest first."""
    is_checkout = is_top or os.path.lexists(os.path.join(folder, ".git"))
    of_checkout = _find_git_exclude_files(Path(folder)) if is_checkout else ()
    patterns: list[Pattern] = []
    for file in (*of_checkout, Path(folder, ".gitignore"), Path(folder, IGNORE_FILE)):
        try:
            if os.path.isfile(file):
                text = fold_name(decode(file.read_bytes()).text)
                patterns += parse_patterns(text, skip_invalid=file.name != IGNORE_FILE)
        except (OSError, ValueError, NoteError) as error:
            cause = f"{file} is unreadable ({describe_error(error)})"
            raise NoteError(f"Cannot tell which files are hidden, because {cause}. Correct that file.") from None
    return tuple(patterns)


def make_source_filter(sources: Callable[[], Iterable[Source]]) -> Callable[[str], bool]:
    """Return a function that tells whether an absolute path is a visible file of a source. Use it for one reply."""
    rules: dict[Source, SourceRules] = {}

    def is_open(path: str) -> bool:
        if not rules:  # Most replies name no source's document, and so never get here.
            rules.update({source: SourceRules(source) for source in sources()})
        source = find_source(path, rules)
        try:
            if source is None or not source.folder.is_dir() or Path(os.path.realpath(path)) != Path(path):
                return False
            return not rules[source].hides(path.removeprefix(source.prefix))
        except (NoteError, OSError, ValueError):
            return False  # The indexer reports a rule that cannot be read.

    return is_open


def _find_git_exclude_files(folder: Path) -> tuple[Path, Path]:
    """Return the global ignore file and `info/exclude` for the checkout at this folder. Neither need exist."""
    now = time.monotonic() // _REMEMBERED_SECONDS  # Settings may include files that we do not know, so answers expire.
    git_dir = folder / ".git"
    if os.path.isfile(git_dir):  # In a worktree or a submodule, it leads elsewhere.
        git_dir = folder / (_ask_git(folder, "rev-parse", "--git-common-dir", cache_key=(now,)) or ".git")
    git_home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git")
    saved_at = map(_read_mtime, (Path.home() / ".gitconfig", git_home / "config", git_dir / "config"))
    named = _ask_git(folder, "config", "--path", "--get", "core.excludesFile", cache_key=(now, *saved_at))
    return folder / (named or git_home / "ignore"), git_dir / "info/exclude"


@lru_cache(maxsize=256)
def _ask_git(folder: Path, *words: str, cache_key: tuple[float, ...]) -> str:
    """Return what git prints, or "" if it has no answer or is not installed. It is too slow to ask for each reply."""
    try:
        done = subprocess.run(
            ["git", "-C", folder, *words], stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS
        )
    except FileNotFoundError:
        return ""
    except subprocess.TimeoutExpired:
        raise NoteError(f"Cannot tell which files are hidden, because git does not answer in {folder}.") from None
    return "" if done.returncode else os.fsdecode(done.stdout).strip()


def _read_mtime(file: Path) -> float:
    with suppress(OSError):
        return file.stat().st_mtime
    return 0.0
