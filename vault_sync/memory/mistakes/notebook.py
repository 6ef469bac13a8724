"""Reads and edits a mistake's note. It has a line for each occurrence, so that two machines' counts add up."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from vault_hook.records import PERSON
from vault_hook.signatures import find_cause_line, make_signature
from vault_hook.triggers import find_trigger_problem, parse_trigger, split_triggers
from vault_sync.errors import InputError
from vault_sync.memory.format.literal import SessionLabel, format_wikilink, make_file_name, strip_control_codes
from vault_sync.memory.format.parts import (
    Part,
    add_missing_items,
    find_part,
    join_parts,
    make_part,
    put_part,
    split_parts,
)
from vault_sync.memory.mistakes.cures import Cure, read_cures, read_trials, remove_block_ids
from vault_sync.notes.keys import Value, update_properties
from vault_sync.redaction import redact_for_storage
from vault_sync.vault.inline import WIKILINK, parse_wikilink
from vault_sync.vault.names import fold_name
from vault_sync.vault.note import Note
from vault_sync.vault.properties import read_properties
from vault_sync.vault.stored_values import RECORD_ID, STATUSES, MistakeStatus, is_item_with_id, short_id

NOTEBOOK_FOLDERS = ("mistakes/", "archive/mistakes/")  # below the vault's root
ORDER = ("Rule", "Problem", "Error", "Fix", "Occurrences", "Outcomes")
RULE, PROBLEM, ERROR, FIX, OCCURRENCES, OUTCOMES = ORDER
PROMOTE_FROM = 3
_OCCURRENCE = re.compile(r"[-*+] +\[{0,2}(\d{4}-\d\d-\d\d(?:T[\d:]+Z)?)(.*)")


class Detector(StrEnum):
    """The `found` property: how an entry that nobody wrote was found. Older entries may have other values."""

    FIX = "fix"
    STRUGGLE = "struggle"


@dataclass(frozen=True)
class Occurrence:
    """One time that a mistake was made."""

    id: str
    time: str
    session: str = ""  # the path of its note
    source: str = ""  # the failed call's id, or the uuid of the user's line

    @property
    def line(self) -> str:
        words = [
            self.time,
            self.session and format_wikilink(self.session, SessionLabel.OWN),
            self.source and f"`{self.source}`",
        ]
        return f"- {' '.join(filter(None, words))} ^{self.id}"


@dataclass(frozen=True)
class Mistake:
    """An entry of the notebook. Its rule, problem, error and fix are markdown, as they stand in the note."""

    path: str
    id: str
    title: str
    status: str = "active"
    project: str = ""  # "" if it holds everywhere
    rule: str = ""
    problem: str = ""
    error: str = ""
    fix: str = ""
    triggers: tuple[str, ...] = ()
    action: str = "ask"
    found: str = ""  # by which detector
    created: str = ""
    archived: bool = False
    occurrences: tuple[Occurrence, ...] = ()
    warning: str = ""
    cures: tuple[Cure, ...] = ()  # what `fix` says, the best first
    program: str = ""  # the error counts only for a command that runs this
    is_machine_wide: bool = False  # its cures are offered in other projects too
    is_dismissed: bool = False
    author: str = ""  # as a record names its author
    branch: str = ""
    files: tuple[str, ...] = ()  # that it cites
    rule_source: str = ""  # `rule` with its comments
    confirmed: str = ""  # the day on which it was confirmed, if it was a candidate

    @cached_property
    def signature(self) -> str:
        """Its error's key line without the parts that vary, by which errors are matched."""
        return make_signature(find_cause_line(re.sub(r"(?m)^`{3,}.*$", "", self.error)))

    @property
    def last_seen(self) -> str:
        return max([self.created, *(occurrence.time[:10] for occurrence in self.occurrences)])

    @property
    def in_short(self) -> str:
        """Its rule, or else its title, in one line."""
        return " ".join((self.rule or self.title).split())


def parse_mistake(note: Note, text: str) -> Mistake:
    """Return the entry in a note. The user may write its texts as sections or as properties, or leave them out."""
    parts, properties = split_parts(text), note.properties
    rule, problem, error, fix = (
        find_part(parts, title).shown or properties.first(title.lower()) for title in ORDER[:4]
    )
    status, action = properties.first("status").lower() or "active", properties.first("action").lower() or "ask"
    triggers = [each for value in properties.all("trigger", "triggers") for each in split_triggers(value)]
    warnings = [reason for reason in map(find_trigger_problem, triggers) if reason]
    if status not in STATUSES:
        warnings.append(f"its status must be one of {', '.join(STATUSES)}")
    if action not in ("ask", "deny"):
        warnings.append("its action must be ask or deny")
    return Mistake(
        path=note.path,
        id=properties.first("id") or short_id(note.path),
        title=note.title,
        status=status if status in STATUSES else "active",
        project=note.project,
        rule=rule,
        problem=problem or " ".join(part.shown for part in parts[:2] if part.title not in ORDER).strip(),
        error=error,
        fix=remove_block_ids(fix),
        triggers=tuple(filter(parse_trigger, triggers)),
        action="deny" if action == "deny" else "ask",
        found=properties.first("found"),
        created=properties.first("created")[:10],
        archived=note.archived
        and "archive/" in fold_name(note.path),  # Search leaves a closed entry out wherever it lies.
        occurrences=read_occurrences(find_part(parts, OCCURRENCES)),
        warning="; ".join(warnings),
        cures=read_cures(fix, read_trials(find_part(parts, OUTCOMES).shown)),
        program=properties.first("program"),
        is_machine_wide=properties.first("scope").lower() == "machine",
        is_dismissed=status == MistakeStatus.CLOSED and bool(properties.first("dismissed")),
        # An entry that a detector found is the user's once they have confirmed it.
        author=properties.first("author")
        or ("Claude" if properties.first("id") and not properties.first("found") else PERSON),
        branch=properties.first("branch"),
        files=tuple(re.sub(r"@[0-9a-f]{8}$", "", source) for source in properties.all("sources")),
        rule_source=find_part(parts, RULE).text or rule,
        confirmed=properties.first("confirmed")[:10],
    )


def merge_copies(mistakes: Iterable[Mistake]) -> list[Mistake]:
    """Merge entries that two machines filed under different names. A copy that the user changed stays apart."""
    by_key: dict[object, Mistake] = {}
    for mistake in sorted(mistakes, key=lambda each: (each.archived, -STATUSES.index(each.status), each.path)):
        key = mistake.id, mistake.signature if mistake.found else mistake.title.casefold(), mistake.triggers
        first = by_key.setdefault(key, mistake)
        if first is mistake:
            continue  # Without a copy it stays the same object, which keeps the signature that it has computed.
        occurrences = {occurrence.id: occurrence for occurrence in (*first.occurrences, *mistake.occurrences)}
        by_key[key] = replace(first, occurrences=tuple(sorted(occurrences.values(), key=lambda each: each.time)))
    return list(by_key.values())


def make_entry_path(root: str, title: str, id_: str) -> str:
    return f"{root}mistakes/{make_file_name(title)} ({id_}).md"


def format_new_entry(mistake: Mistake, project_link: str, sources: Sequence[str]) -> str:
    """Return the text of a new entry's note, as yet without occurrences."""
    properties: dict[str, Value] = {
        "title": mistake.title,
        "id": mistake.id,
        "status": str(mistake.status),
        "project": project_link,
        "created": mistake.created,
        "found": str(mistake.found),
        "author": mistake.author,
        "branch": mistake.branch,
        "scope": "machine" if mistake.is_machine_wide else "",
        "program": mistake.program,
        "sources": sources,
    }
    return add_texts(update_properties("", properties), mistake)


def add_texts(
    text: str, mistake: Mistake, is_news: Callable[[str, str], bool] = lambda new, old: False, occurrence: str = ""
) -> str:
    """Add an entry's texts to a note's empty sections, and above an old problem or fix if `is_news` says so.

    Given the id of the `occurrence` that they are from, the new texts are credited to it.
    """
    parts = split_parts(text)
    for title, body in zip(ORDER, (mistake.rule, mistake.problem, mistake.error, mistake.fix), strict=False):
        old = find_part(parts, title)
        if body and (not old.shown or (title in (PROBLEM, FIX) and is_news(body, old.shown))):
            credited = credit_text(body, occurrence) if occurrence and title != RULE else body
            parts = put_part(parts, make_part(title, f"{credited}\n\n{old.text}"), ORDER)
    return join_parts(parts)


def credit_text(body: str, occurrence: str) -> str:
    """Return a text with a comment that names its occurrence, so that it can go when that session is hidden."""
    return f"{body}\n%% from occurrence {occurrence} %%"


def replace_rule(text: str, markdown: str) -> str:
    """Return the note with the user's markdown in place of its `rule_source`. No other line changes."""
    parts, properties = split_parts(text), read_properties(text)
    old = find_part(parts, RULE)
    markdown = strip_control_codes(markdown).strip()
    if redact_for_storage(old.text) == old.text:  # What the user put into the note themselves is not redacted.
        markdown = redact_for_storage(markdown)
    if properties.first("rule") and not old.text:
        return update_properties(text, {"rule": markdown})
    above, _, below = old.source.rpartition(old.text) if old.text else (f"## {RULE}\n", "", "\n")
    changed = put_part(parts, Part(old.title, f"{above}{markdown}{below}"), ORDER)
    # The last section stands for those that are added later.
    read_back = split_parts(f"{join_parts(changed)}\n\n## {OUTCOMES}\n")
    if [part.title for part in read_back[:-1]] != [part.title for part in changed]:
        raise InputError("A rule cannot have a heading, or an unclosed `%%` or code block. Nothing was saved.")
    if not find_part(read_back, RULE).shown:
        raise InputError("The new wording is empty. Nothing was saved.")
    return join_parts(changed)


def add_trigger(text: str, trigger: str) -> str:
    triggers = list(dict.fromkeys([*read_properties(text).all("trigger"), *split_triggers(trigger)]))
    return update_properties(text, {"trigger": triggers if triggers[1:] else triggers[0]})


def copy_cures(text: str, other_note: str) -> str:
    """Return the note with the other's found cures and their outcomes."""
    parts, others = split_parts(text), split_parts(other_note)
    for title in (FIX, OUTCOMES):
        if lines := list(filter(is_item_with_id, find_part(others, title).shown.split("\n"))):
            parts = put_part(parts, add_missing_items(find_part(parts, title), lines), ORDER)
    return join_parts(parts)


def add_occurrences(text: str, occurrences: Iterable[Occurrence]) -> str:
    """Return the note with a line for each of these occurrences that it lacks."""
    parts = split_parts(text)
    part = find_part(parts, OCCURRENCES)
    known = {occurrence.id for occurrence in read_occurrences(part)}
    lines = [occurrence.line for occurrence in occurrences if occurrence.id not in known]
    return join_parts(put_part(parts, add_missing_items(part, lines), ORDER)) if lines else text


def read_occurrences(part: Part) -> tuple[Occurrence, ...]:
    """Return the occurrences that an Occurrences section lists, the oldest first."""
    found = {}
    for number, line in enumerate(part.shown.split("\n")):
        if match := _OCCURRENCE.fullmatch(line.strip()):
            id_ = stated[1] if (stated := RECORD_ID.search(line)) else short_id(line, str(number))
            session, source = WIKILINK.search(match[2]), re.search(r"`([^`]+)`", match[2])
            path = f"{parse_wikilink(session).target}.md" if session else ""
            found[id_] = Occurrence(id_, match[1], path, source[1] if source else "")
    return tuple(sorted(found.values(), key=lambda each: each.time))
