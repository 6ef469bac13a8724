"""Which paths are hidden: dot-folders, the vault's ignore file and Obsidian's "Excluded files"."""

import json
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from vault_sync.encoding import decode
from vault_sync.errors import NoteError, describe
from vault_sync.vault.conflicts import original_of

IGNORE_FILE = ".vault-sync-ignore"
OBSIDIAN_SETTINGS = ".obsidian/app.json"
VAULT_SETTINGS = ".vault-sync.toml"
RULE_FILES = (IGNORE_FILE, OBSIDIAN_SETTINGS, VAULT_SETTINGS)
# Before a letter or a star, or at the end, a backslash escapes nothing of use: it is Windows' folder separator.
_SEPARATOR = re.compile(r"\\(?![\\#! \[\]?])|(\\.)")
_last_settings: dict[Path, str] = {}


def fold_name(name: str) -> str:
    """A name as Obsidian, macOS and Windows compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def is_note_name(path: str) -> bool:
    return path.lower().endswith(".md")


def has_dot_part(path: str) -> bool:
    return path.startswith(".") or "/." in path


@dataclass(frozen=True)
class _Pattern:
    regex: re.Pattern[str]
    ignores: bool
    folders_only: bool

    def names(self, entry: str, is_folder: bool) -> bool:
        """This very file or folder. pathspec also matches what lies below one, and marks that with `ps_d`."""
        match = self.regex.search(entry) if is_folder or not self.folders_only else None
        return bool(match and not match.groupdict().get("ps_d"))


@dataclass(frozen=True)
class Visibility:
    patterns: tuple[_Pattern, ...]
    excluded: tuple[re.Pattern[str], ...]

    def hides(self, path: str) -> bool:
        """`path` is relative to the vault; a folder's ends with a slash."""
        if has_dot_part(path) or ("(conflict " in path and path != original_of(path) and self.hides(original_of(path))):
            return True
        folded = fold_name(path)
        # As in git, the last pattern that names an entry decides, and nothing comes back from an ignored folder.
        for part in re.finditer("[^/]+", folded) if self.patterns else ():
            entry, is_folder = folded[: part.end()], part.end() < len(folded)
            if next((p.ignores for p in reversed(self.patterns) if p.names(entry, is_folder)), False):
                return True
        return any(rule.search(form) for rule in self.excluded for form in (folded, unicodedata.normalize("NFC", path)))


def load_visibility(vault: Path) -> Visibility:
    """Raises if the rules cannot be read: to guess would show what the user meant to hide."""
    with _blaming(IGNORE_FILE):
        patterns = _ignore_patterns(_read(vault / IGNORE_FILE) or "")
    with _blaming(OBSIDIAN_SETTINGS):
        return Visibility(patterns, _excluded_files(_read_settings(vault / OBSIDIAN_SETTINGS)))


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, AttributeError, TypeError, NoteError) as error:
        raise NoteError(
            f"Cannot tell which notes are hidden, because {name} is unreadable ({describe(error)}). Correct that file."
        ) from None


def _read(file: Path) -> str | None:
    if file.is_file():
        return decode(file.read_bytes()).text
    if os.path.lexists(file):
        raise ValueError("it is a broken link, or not a file")
    return None


def _read_settings(file: Path) -> str:
    """Obsidian never leaves its settings empty, but they are for a moment during each save."""
    text = _read(file)
    if text:
        _last_settings[file] = text
    return "" if text is None else _last_settings.get(file, "")


@lru_cache(maxsize=1)
def _ignore_patterns(text: str) -> tuple[_Pattern, ...]:
    return tuple(pattern for number, line in enumerate(text.split("\n"), 1) for pattern in _patterns_of(line, number))


def _patterns_of(line: str, number: int) -> Iterator[_Pattern]:
    line = _SEPARATOR.sub(lambda match: match[1] or "/", fold_name(line))
    if line.strip() in ("!", "!/"):
        return  # To git this names nothing; to pathspec it is an error.
    folders_only = line.rstrip().endswith("/")
    try:
        parsed = GitIgnoreSpec.from_lines([line.rstrip()[:-1] if folders_only else line]).patterns
    except (ValueError, re.error):
        raise ValueError(f"line {number} is not a valid pattern") from None
    yield from (_Pattern(p.regex, bool(p.include), folders_only) for p in parsed if p.regex)


@lru_cache(maxsize=1)
def _excluded_files(settings: str) -> tuple[re.Pattern[str], ...]:
    """Only this one list is parsed, so that damage elsewhere in the file, such as a merge conflict, stops nothing."""
    starts = (match.end() for match in re.finditer(r'"userIgnoreFilters"\s*:\s*', settings))
    rules = (rule for start in starts for rule in json.JSONDecoder().raw_decode(settings, start)[0] or ())
    return tuple(_obsidian_rule(rule) for rule in rules if rule.strip())


def _obsidian_rule(rule: str) -> re.Pattern[str]:
    """Obsidian takes /a regular expression/, or else the start of a path."""
    if not (len(rule) > 2 and rule[0] == rule[-1] == "/"):
        return re.compile("^" + re.escape(fold_name(rule.strip())))
    try:
        # JavaScript names a group without Python's P.
        return re.compile(re.sub(r"(?<!\\)\(\?<(?=\w)", "(?P<", unicodedata.normalize("NFC", rule[1:-1])), re.I)
    except re.error as error:
        raise ValueError(f"the excluded files' filter {rule} cannot be used: {error.msg}") from None
