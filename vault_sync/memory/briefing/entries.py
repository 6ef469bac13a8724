"""The snapshot's entries for hard rules and for known errors, and how any entry names its note."""

from collections.abc import Sequence
from pathlib import Path

from vault_sync.index.catalog import Catalog
from vault_sync.memory.format.literal import one_line
from vault_sync.memory.mistakes.notebook import Mistake
from vault_sync.memory.mistakes.offers import fix_entries
from vault_sync.operations import Json
from vault_sync.vault.records import MistakeStatus


def hard_rules(mistakes: Sequence[Mistake]) -> list[Mistake]:
    """Returns the rules in the order in which they are tried: those that deny, then a project's before a global one."""
    return [mistake for mistake in _in_order(mistakes) if mistake.status == MistakeStatus.RULE]


def trigger_entries(vault: Path, rules: Sequence[Mistake]) -> list[Json]:
    return [
        {"trigger": trigger, "action": rule.action, "project": rule.project, **source_of(vault, rule.path)}
        | {"reason": f"The user has a hard rule: {one_line(rule.in_short, 400)} ({rule.path})"}
        for rule in rules
        for trigger in rule.triggers
    ]


class CureEntries:
    """Words the cures of each entry once, and again only when it changes."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._made: dict[str, tuple[Mistake, list[Json]]] = {}

    def of(self, mistakes: Sequence[Mistake]) -> list[Json]:
        self._made = {mistake.path: self._current(mistake) for mistake in _in_order(mistakes)}
        return [entry for _, entries in self._made.values() for entry in entries]

    def _current(self, mistake: Mistake) -> tuple[Mistake, list[Json]]:
        if (made := self._made.get(mistake.path)) and made[0] is mistake:
            return made
        # The index's time, not the disk's: a hook then checks a note that was saved since, in case it is private.
        note = self._catalog.note(mistake.path)
        modified = int(note.stamp.partition(":")[0] or 0) if note else 0
        return mistake, [entry | {"modified": modified} for entry in fix_entries([mistake])]


def source_of(vault: Path, path: str) -> Json:
    """Returns the note's path and time, by which a hook tells whether it may have been made private since."""
    try:
        return {"path": path, "modified": (vault / path).stat().st_mtime_ns}
    except OSError:
        return {"path": path, "modified": 0}


def _in_order(mistakes: Sequence[Mistake]) -> list[Mistake]:
    return sorted(mistakes, key=lambda each: (each.action != "deny", not each.project, -len(each.occurrences)))
