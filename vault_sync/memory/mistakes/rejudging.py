"""Judging again the entries that the detectors of release 0.2.0 made, which filed much that is no lesson."""

import re
from collections.abc import Sequence

from vault_hook.failures import is_misuse
from vault_hook.signatures import key_line
from vault_sync.memory.format.literal import one_line
from vault_sync.memory.format.parts import Part, find_part
from vault_sync.memory.mistakes.causes import Cause, cause_in
from vault_sync.memory.mistakes.lasting import Reach, reach_of, sentences_of
from vault_sync.memory.mistakes.remedies import CONFIGURATION, silences
from vault_sync.vault.properties import read_properties

_PROPERTIES = {"title", "id", "status", "project", "created", "found", "sources"}
_OCCURRENCES = r"(?:- \d{4}-\S+Z .*\^[0-9a-f]{8}\n?)+"
_OF_A_CORRECTION = {"Rule": r".+", "Problem": r"Claude (?:said|tried): .+", "Fix": r".*", "Occurrences": _OCCURRENCES}
_OF_A_FAILURE = {
    "Problem": r".+ failed(?: \d+ times)?\.(?:\n\n(`{3,})text\n(?s:.*)\n\1)?",
    "Error": r"(`{3,})text\n.*\n\1",
    "Fix": r"(?:(?:- Run|- Change|    -) `.*`\n?)*",
    "Occurrences": _OCCURRENCES,
}


def is_untouched_old_entry(text: str, parts: Sequence[Part]) -> bool:
    """Whether a note is a candidate that has exactly the form in which release 0.2.0 wrote one."""
    properties = read_properties(text)
    if properties.first("status") != "candidate" or not properties.first("found") or parts[0].shown:
        return False
    if not _PROPERTIES.issuperset(re.findall(r"(?m)^(\w[^:\n]*):", parts[0].source)):
        return False
    is_correction = properties.first("found") == "correction"
    if is_correction:
        # The title was cut from the same words as the rule.
        rule, title = (
            one_line(each.replace("\\", "")) for each in (find_part(parts, "Rule").text, properties.first("title"))
        )
        if rule != title and not ("…" in title and rule.startswith(title[:30])):
            return False
    forms = _OF_A_CORRECTION if is_correction else _OF_A_FAILURE
    return all(part.title in forms and re.fullmatch(forms[part.title], part.text) for part in parts[1:])


def is_a_lasting_rule(said: str) -> bool:
    return any(reach_of(sentence) >= Reach.HABIT for sentence in sentences_of(said))


def is_a_lesson(problem: str, error: str, fix: str) -> bool:
    """Whether today's detectors would have filed this failure, as far as its note tells."""
    line = key_line(re.sub(r"(?m)^`{3,}.*$", "", error))
    if not line or silences(fix):
        return False
    if is_misuse(line):
        return bool(fix)
    changed = re.findall(r"(?m)^- Change `([^`]+)`", fix)
    changes_code = not all(map(CONFIGURATION.search, changed))
    match cause_in(line, is_from_linter="lint" in problem):
        case Cause.LINT | Cause.MACHINE:
            return bool(fix)
        case Cause.FORMAT:
            return "- Run" in fix
        case _:
            return bool(fix) and not changes_code
