"""The snapshot's entries for hard rules and for known errors, and how any entry names its note."""

from collections.abc import Sequence
from pathlib import Path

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


def cure_entries(vault: Path, mistakes: Sequence[Mistake]) -> list[Json]:
    return [entry | source_of(vault, entry["path"]) for entry in fix_entries(_in_order(mistakes))]


def source_of(vault: Path, path: str) -> Json:
    """Returns the note's path and time, by which a hook tells whether it may have been made private since."""
    try:
        return {"path": path, "modified": (vault / path).stat().st_mtime_ns}
    except OSError:
        return {"path": path, "modified": 0}


def _in_order(mistakes: Sequence[Mistake]) -> list[Mistake]:
    return sorted(mistakes, key=lambda each: (each.action != "deny", not each.project, -len(each.occurrences)))
