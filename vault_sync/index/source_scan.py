"""Finding the documents of the sources, under their absolute paths."""

from collections.abc import Collection

from vault_sync.errors import NoteError
from vault_sync.vault.scan import Found, scan
from vault_sync.vault.sources import Source, SourceRules
from vault_sync.vault.visibility import has_dot_part

_MOST_STARTS = 500


def starts_in(source: Source, named: Collection[str]) -> set[str]:
    """Return the paths of the source that must be scanned, given the paths that were reported. "" names everything."""
    whole = source.folder.as_posix()
    starts = {path for path in named if path.startswith(source.prefix)}
    # Of the files whose names start with a dot, only those that hold rules are reported.
    changes_rules = any(has_dot_part(path.removeprefix(source.prefix)) for path in starts)
    is_whole = "" in named or whole in named or source.prefix in named
    return {whole} if is_whole or changes_rules or len(starts) > _MOST_STARTS else starts


def scan_source(source: Source, starts: Collection[str]) -> dict[str, Found]:
    """Return what lies at each of these absolute paths. Raises NoteError if the folder is missing or its rules are."""
    if not source.folder.is_dir():
        raise NoteError("The folder is missing. It is searched again as soon as it is back.")
    rules, result = SourceRules(source), {}
    for start in starts:
        found = scan(source.folder, rules, (start + "/").removeprefix(source.prefix).rstrip("/"), in_vault=False)
        if "" in found.warnings:
            raise NoteError(f"The folder cannot be read: {found.warnings['']}.")
        notes = {source.prefix + path: status for path, status in found.notes.items()}
        result[start] = Found(notes, {source.prefix + path: cause for path, cause in found.warnings.items()})
    return result
