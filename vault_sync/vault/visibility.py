"""Which paths are hidden: dot-folders, the vault's ignore file and Obsidian's "Excluded files"."""

import json
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from vault_sync.encoding import decode
from vault_sync.errors import NoteError, describe

IGNORE_FILE = ".vault-sync-ignore"
OBSIDIAN_SETTINGS = ".obsidian/app.json"
RULE_FILES = (IGNORE_FILE, OBSIDIAN_SETTINGS)


def fold_name(name: str) -> str:
    """A name as Obsidian, macOS and Windows compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def is_note_name(path: str) -> bool:
    return path.lower().endswith(".md")


def has_dot_part(path: str) -> bool:
    return path.startswith(".") or "/." in path


@dataclass(frozen=True)
class Visibility:
    patterns: GitIgnoreSpec
    excluded: tuple[re.Pattern[str], ...]

    def hides(self, path: str) -> bool:
        """`path` is relative to the vault; a folder's ends with a slash."""
        if has_dot_part(path):
            return True
        folded = fold_name(path)
        # As in git, nothing comes back from inside an ignored folder.
        folders = (folded[: slash.end()] for slash in re.finditer("/", folded))
        if len(self.patterns) and any(map(self.patterns.match_file, (folded, *folders))):
            return True
        return any(rule.search(folded) for rule in self.excluded)


def load_visibility(vault: Path) -> Visibility:
    """Raises if the rules cannot be read: to guess would show what the user meant to hide."""
    name = IGNORE_FILE
    try:
        patterns = GitIgnoreSpec.from_lines(fold_name(_read(vault / name)).split("\n"))
        name = OBSIDIAN_SETTINGS
        rules = _excluded_files(_read(vault / name))
        return Visibility(patterns, tuple(_obsidian_rule(rule) for rule in rules if rule.strip()))
    except (OSError, ValueError, AttributeError, TypeError, re.error, NoteError) as error:
        raise NoteError(
            f"Cannot tell which notes are hidden, because {name} is unreadable ({describe(error)}). Correct that file."
        ) from None


def _read(file: Path) -> str:
    return decode(file.read_bytes()).text if file.is_file() else ""


def _excluded_files(settings: str) -> list[str]:
    """Only this one list is parsed, so that damage elsewhere in the file, such as a merge conflict, stops nothing."""
    starts = (match.end() for match in re.finditer(r'"userIgnoreFilters"\s*:\s*', settings))
    return [rule for start in starts for rule in json.JSONDecoder().raw_decode(settings, start)[0] or ()]


def _obsidian_rule(rule: str) -> re.Pattern[str]:
    """Obsidian takes /a regular expression/, or else the start of a path."""
    if len(rule) > 2 and rule[0] == rule[-1] == "/":
        return re.compile(rule[1:-1], re.IGNORECASE)
    return re.compile("^" + re.escape(fold_name(rule.strip())))
