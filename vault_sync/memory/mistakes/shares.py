"""Takes one session's words out of a notebook entry that other sessions have met too, and puts them back.

An entry's texts are from its first occurrence. A text that was added later has a comment under it, which names the
occurrence that it is from. A cure is from the occurrence before its first trial.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence

from vault_hook.signatures import find_cause_line
from vault_sync.memory.format.literal import format_code_block
from vault_sync.memory.format.parts import (
    Part,
    add_missing_items,
    find_part,
    join_parts,
    make_part,
    put_part,
    split_parts,
)
from vault_sync.memory.mistakes.cures import read_trials
from vault_sync.memory.mistakes.notebook import (
    ERROR,
    FIX,
    OCCURRENCES,
    ORDER,
    OUTCOMES,
    PROBLEM,
    Occurrence,
    credit_text,
    read_occurrences,
)
from vault_sync.vault.stored_values import RECORD_ID, is_item_with_id, short_id

_CREDIT = re.compile(r"\n%% from occurrence (\w+) %%")
_CURES = "Cures"  # the lines under Fix that a detector found


def take_session_text(text: str, is_its_link: Callable[[str], bool]) -> tuple[str, dict[str, str]]:
    """Return the entry without a session's words, and those words by section. Its title and its rule stay."""
    parts = split_parts(text)
    occurrences = read_occurrences(find_part(parts, OCCURRENCES))
    if not (own := {each.id for each in occurrences if is_its_link(each.session)}):
        return text, {}
    first = _find_first_occurrence(parts)
    cures = _list_own_cures(find_part(parts, OUTCOMES).shown, occurrences, own)
    taken: dict[str, str] = {}
    for title, name, ids in ((OCCURRENCES, OCCURRENCES, own), (OUTCOMES, OUTCOMES, cures), (FIX, _CURES, cures)):
        lines = find_part(parts, title).text.split("\n")
        own_lines = [
            line for line in lines if is_item_with_id(line) and not ids.isdisjoint(re.findall(r"\^(\w+)", line))
        ]
        if own_lines:
            taken[name] = "\n".join(own_lines)
            parts = _set_section(parts, title, "\n".join(line for line in lines if line not in own_lines))
    for title in (PROBLEM, ERROR, FIX):
        kept, own_text = _split_by_credit(find_part(parts, title).text, own, first)
        if own_text and title == ERROR and not kept:
            # The other sessions met this very line, and it is what the entry is recognised by.
            kept = format_code_block(find_cause_line(re.sub(r"(?m)^(?:`{3,}|%% ).*$", "", own_text)))
        if own_text:
            taken[title] = own_text
            parts = _set_section(parts, title, kept)
    return join_parts(parts), taken


def restore_session_text(text: str, taken: Mapping[str, str]) -> str:
    """Return the entry with one session's words put back, after that session's note was hidden."""
    parts = split_parts(text)
    for title in (PROBLEM, ERROR, FIX):
        present = find_part(parts, title).text
        if title in taken and taken[title] not in present:
            parts = _set_section(parts, title, taken[title] if title == ERROR else f"{taken[title]}\n\n{present}")
    for title, name in ((FIX, _CURES), (OCCURRENCES, OCCURRENCES), (OUTCOMES, OUTCOMES)):
        if name in taken:
            parts = put_part(parts, add_missing_items(find_part(parts, title), taken[name].split("\n")), ORDER)
    return join_parts(parts)


def credit_sections(text: str) -> dict[str, str]:
    """Return an entry's problem, error and written fix by section, with each text credited to its occurrence."""
    parts = split_parts(text)
    first = _find_first_occurrence(parts)
    ids = {first, *_CREDIT.findall(text)}
    return {title: _split_by_credit(find_part(parts, title).text, ids, first)[1] for title in (PROBLEM, ERROR, FIX)}


def _find_first_occurrence(parts: Sequence[Part]) -> str:
    """Return the id of the occurrence that an entry lists first, or "none" if it lists none."""
    listed = find_part(parts, OCCURRENCES)
    return min((each.id for each in read_occurrences(listed)), key=listed.text.find, default="none")


def _list_own_cures(outcomes: str, occurrences: Sequence[Occurrence], own: Collection[str]) -> set[str]:
    """Return the ids of the cures that were found in one of the `own` occurrences."""
    cures = set()
    for trial in {trial.cure: trial for trial in reversed(read_trials(outcomes))}.values():
        # A trial's id is made from the call that failed last, and an occurrence names the one that failed first.
        latest = max((each.time for each in occurrences if each.time <= trial.time), default="")
        sources = [each for each in occurrences if short_id(trial.cure, each.source) == trial.id]
        if any(each.id in own for each in sources or (each for each in occurrences if each.time == latest)):
            cures.add(trial.cure)
    return cures


def _split_by_credit(section: str, own: Collection[str], first: str) -> tuple[str, str]:
    """Return the text that stays in a section, and the text that is from one of the `own` occurrences."""
    *credited, rest = _CREDIT.split(section)
    lines = rest.split("\n")
    cures = [line for line in lines if line.startswith("- ") and RECORD_ID.search(line)]
    oldest = "\n".join(line for line in lines if line not in cures)
    blocks = [*zip(credited[::2], credited[1::2], strict=True), (oldest, first)]
    kept = [credit_text(body.strip(), id_) for body, id_ in blocks if body.strip() and id_ not in own]
    taken = [credit_text(body.strip(), id_) for body, id_ in blocks if body.strip() and id_ in own]
    return "\n\n".join([*kept, "\n".join(cures)]).strip(), "\n\n".join(taken)


def _set_section(parts: Sequence[Part], title: str, text: str) -> list[Part]:
    """Return the parts with a section's text replaced. An empty text removes the section."""
    if text.strip():
        return put_part(parts, make_part(title, text), ORDER)
    return [part for part in parts if part is not find_part(parts, title)]
