"""Tells whether the user has excluded a checkout from memory.

A pattern names a project, a remote or a folder. Other machines know it only in hashed form, in which each stretch
between wildcards is replaced by its length and its hash: `acme-*` becomes `hashed name <5:3fa9…>*`.
"""

import os
import re

from vault_hook.pauses import hash_name
from vault_hook.where import Checkout, list_superprojects, make_portable, normalize_remote_url

HASHED = "hashed "
_LITERAL = r"\[[^]]+\]|([^*?[]+)"
_HASHED_LITERAL = r"<(\d{1,4}):([0-9a-f]{16})>"


def is_excluded(checkout: Checkout, name: str, patterns: list[str]) -> bool:
    """Return whether any pattern, plain or hashed, matches the checkout or one that has it as a submodule."""
    if not patterns:
        return False
    from fnmatch import fnmatchcase

    folders = (checkout.folder, make_portable(checkout.root))
    names = [text for text in (name, checkout.name, checkout.remote, *folders) if text]
    names += [] if checkout.is_repository else checkout.folder.split("/")
    # A path may name a folder inside a repository, which is then excluded in its worktrees too.
    places = [top + checkout.within for top in folders] + names
    for given in patterns:
        kind, pattern = _parse_pattern(given)
        for text in {each.casefold() + "/" for each in (places if kind == "path" else names)}:
            if fnmatchcase(text, _fill_hashes(pattern, text) + "/*"):
                return True
    return any(is_excluded(outer, "", patterns) for outer in list_superprojects(checkout)[:1])


def hash_pattern(given: str) -> str:
    """Return a pattern's hashed form, which matches the same checkouts and does not show their names."""
    kind, pattern = _parse_pattern(given)
    hashed = re.sub(_LITERAL, lambda part: f"<{len(part[1])}:{hash_name(part[1])}>" if part[1] else part[0], pattern)
    return f"{HASHED}{kind} {hashed}"


def _parse_pattern(given: str) -> tuple[str, str]:
    """Return whether a pattern is for a `path` or a `name`, and the pattern in the form in which it is compared."""
    if given.startswith((f"{HASHED}path ", f"{HASHED}name ")):
        kind, _, pattern = given.removeprefix(HASHED).partition(" ")
        return kind, pattern
    if given.startswith("~") or os.path.isabs(given):
        return "path", make_portable(os.path.realpath(os.path.expanduser(given))).casefold().rstrip("/")
    return "name", normalize_remote_url(given).casefold().rstrip("/")


def _fill_hashes(pattern: str, text: str) -> str:
    """Return the pattern with each hash replaced by the part of `text` that has it. A hash that fits none stays."""

    def find_part(hashed: re.Match[str]) -> str:
        parts = (text[start : start + int(hashed[1])] for start in range(len(text)))
        return next((part for part in parts if hash_name(part) == hashed[2]), hashed[0])

    return re.sub(_HASHED_LITERAL, find_part, pattern) if "<" in pattern else pattern
