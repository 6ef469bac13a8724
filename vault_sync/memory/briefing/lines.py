"""The lines that a briefing can have, each with a score. The hook's `choose_lines` takes the best that fit."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from vault_sync.memory.briefing.items import Item, PastSession, as_plain
from vault_sync.memory.briefing.overview import UNCONFIRMED, Overview
from vault_sync.memory.format.literal import one_line
from vault_sync.memory.format.parts import split_parts
from vault_sync.memory.projects.page import HEADINGS, Edits, Section, persons_text
from vault_sync.memory.sessions.findings import FINDING_BYTES
from vault_sync.memory.sessions.prose import shortened
from vault_sync.vault.derived import read_marked_line

_LINE_BYTES, _LATEST_BYTES, _TITLE_BYTES, _HANDOFF_BYTES = FINDING_BYTES, 340, 110, 640
_SUBJECT_BYTES, _MOST_LINES = 45, 30
_BEST, _OF_A_BRANCH, _BRANCHES = 12, 3, 10  # how many items are offered to the hook
# An unconfirmed one whose cure only names a file to change is below this. It is told when that file is read.
_LEAST_OF_A_PITFALL = 1.0
_HANDOFF_SESSIONS = 3  # after which a hand-off is no longer told


class Group(IntEnum):
    """A heading of the briefing, in its order there. The hook puts faults before all."""

    THIS_SESSION = 1
    RULES = 2
    FACTS = 3
    PROJECT = 4
    COMMANDS = 5
    HANDOFF = 6
    RECENT = 7
    THREADS = 8
    DECISIONS = 9
    PITFALLS = 10
    UPKEEP = 11


# The score of a group's first line, and the share of it that each next line keeps. So the groups take turns, and a
# long one crowds out no other.
_SCORES = {
    Group.THIS_SESSION: (4.0, 0.85),
    Group.RULES: (5.0, 0.88),
    Group.FACTS: (2.5, 0.85),
    Group.PROJECT: (2.5, 0.85),
    Group.COMMANDS: (2.5, 0.84),
    Group.HANDOFF: (4.0, 0.5),
    Group.RECENT: (2.0, 0.8),
    Group.THREADS: (1.6, 0.78),
    Group.DECISIONS: (1.6, 0.88),
    Group.PITFALLS: (1.2, 0.75),
    Group.UPKEEP: (1.5, 0.5),
}


@dataclass(frozen=True)
class BriefingLine:
    """One line as the snapshot has it."""

    group: Group
    heading: str
    text: str
    reason: str  # why it is offered, in words for the person
    path: str = ""  # of the note that it comes from
    key: str = ""  # by which `page.strike_line` takes it out; "" if the person changes it in its note
    session: str = ""  # that it comes from
    branch: str = ""  # on which it comes first
    score: float = 0.0
    date: str = ""  # Lines that have one are told the latest first.


def ranked(lines: Iterable[BriefingLine]) -> list[BriefingLine]:
    """Returns one group's lines, which are given the best first, with their scores."""
    return [
        replace(line, score=round(_SCORES[line.group][0] * _SCORES[line.group][1] ** rank, 3))
        for rank, line in zip(range(_MOST_LINES), lines, strict=False)
    ]


def quoted_lines(group: Group, heading: str, reason: str, texts: Iterable[tuple[str, str]]) -> list[BriefingLine]:
    """Returns a ranked line for each note's path and text."""
    return ranked(BriefingLine(group, heading, one_line(text, _LINE_BYTES + 20), reason, path) for path, text in texts)


def own_session_lines(session: PastSession) -> list[BriefingLine]:
    """Returns what a session is told of itself after a compaction."""
    path, note = session.path, session.note
    decided = [(path, as_plain(finding.text)) for finding in reversed(note.decisions)]
    left_open = [(path, as_plain(finding.text)) for finding in note.threads if not finding.is_ticked]
    reason = "the session was compacted"
    return [
        *quoted_lines(Group.THIS_SESSION, "Decided in this session", reason, decided),
        *quoted_lines(Group.THIS_SESSION, "Left open in this session", reason, left_open),
    ]


def project_lines(
    name: str, page_path: str, page: str, overview: Overview, edits: Edits, sessions: Sequence[PastSession]
) -> list[BriefingLine]:
    """Returns the lines from a project's overview, from its latest hand-off, and from the person's text on its page."""

    def lines(group: Group, section: Section, heading: str = "", least: float = -math.inf) -> list[BriefingLine]:
        items = [item for item in overview.items[section] if item.key not in edits.ticked and item.score >= least]
        return _offered(group, heading or HEADINGS[section], items, edits)

    heading = f"Project {name} ({page_path})" if page_path else f"Project {name}"
    derived = {item.key for items in overview.items.values() for item in items} | overview.withdrawn
    own = [(page_path, text) for text in _persons_items(name, page, derived)]
    return [
        *quoted_lines(Group.PROJECT, heading, "it stands on the project's page", own),
        *(replace(line, score=0.7) for line in lines(Group.PROJECT, Section.PURPOSE, heading)),
        *lines(Group.COMMANDS, Section.COMMANDS, "How it is worked on"),
        *_handoff(sessions),
        *_recent(overview.items[Section.RECENT], edits),
        *lines(Group.THREADS, Section.THREADS),
        *lines(Group.DECISIONS, Section.DECISIONS),
        *lines(Group.PITFALLS, Section.PITFALLS, least=_LEAST_OF_A_PITFALL),
    ]


def _offered(group: Group, heading: str, items: Sequence[Item], edits: Edits) -> list[BriefingLine]:
    """Returns the best items, and the best few of each recent branch, for a session that starts on that branch."""
    offered = list(items[:_BEST])
    if group in (Group.THREADS, Group.DECISIONS):
        by_date = sorted(items, key=lambda item: item.date, reverse=True)
        for branch in list(dict.fromkeys(item.branch for item in by_date if item.branch))[:_BRANCHES]:
            offered += [item for item in items if item.branch == branch][:_OF_A_BRANCH]
    return ranked(_line(group, heading, item, edits, _LINE_BYTES) for item in dict.fromkeys(offered))


def _line(group: Group, heading: str, item: Item, edits: Edits, size: int) -> BriefingLine:
    is_reworded = item.key in edits.reworded
    whole = as_plain(edits.reworded.get(item.key, item.text))
    ending = UNCONFIRMED if whole.endswith(UNCONFIRMED) else ""  # It must not be cut off.
    text = shortened(whole.removesuffix(ending), 2 * size if is_reworded else size) + ending
    if item.subject and not is_reworded:
        text = f"({one_line(item.subject, _SUBJECT_BYTES)}) {text}"
    reason = "you reworded it on the project's page" if is_reworded else item.reason
    if group in (Group.COMMANDS, Group.PROJECT):  # They are no one session's, and hold on every branch.
        return BriefingLine(group, heading, text, reason, item.source, item.key)
    return BriefingLine(group, heading, text, reason, item.source, item.key, item.session, item.branch)


def _recent(items: Sequence[Item], edits: Edits) -> list[BriefingLine]:
    """The latest session has its outcome. Of the others, each branch's latest has its title, the larger ones first."""
    latest_of_each: dict[str, Item] = {}
    for item in items:
        latest_of_each.setdefault(item.branch or item.key, item)
    lines = []
    for item in list(latest_of_each.values())[:1]:
        line = _line(Group.RECENT, "Recent work", item, edits, _LATEST_BYTES)
        dated = f"{item.date}, on {item.branch}" if item.branch else item.date
        lines.append(replace(line, text=f"{dated}: {line.text}", date=item.date))
    for item in sorted(list(latest_of_each.values())[1:], key=lambda item: -item.score)[:_BEST]:
        line = _line(
            Group.RECENT, "Recent work", replace(item, text=item.text.partition(" — ")[0]), edits, _TITLE_BYTES
        )
        lines.append(replace(line, text=f"{item.date}: {line.text}", date=item.date))
    return ranked(lines)


def _handoff(sessions: Sequence[PastSession]) -> list[BriefingLine]:
    """Returns the hand-off of the last few sessions, and those with which the work on other branches stopped."""
    lines: list[BriefingLine] = []
    branches = set()
    for age, session in enumerate(sessions[: 3 * _BEST]):
        note, branch = session.note, session.topic_branch
        is_last_of_branch = bool(branch) and branch not in branches
        branches.add(branch)
        is_latest = age < _HANDOFF_SESSIONS and not lines
        if note.handoff and (is_latest or is_last_of_branch):
            text = f"{session.date}: {one_line(as_plain(note.handoff), _HANDOFF_BYTES)}"
            score = _SCORES[Group.HANDOFF][0] if is_latest else 0.3
            reason = "Claude left it for the next session"
            lines.append(
                BriefingLine(Group.HANDOFF, "Hand-off", text, reason, session.path, "", note.session, branch, score)
            )
    return lines


def _persons_items(name: str, page: str, derived_keys: Iterable[str]) -> list[str]:
    """Returns the person's own items and paragraphs. A line that they reworded is told in its own section."""
    known = set(derived_keys)
    own = persons_text(page, known)
    plain = "\n".join(_without_marks(line) for line in own.split("\n"))
    return [
        f"{part.title}: {item}" if part.title and not number and part.title.casefold() != name else item
        for part in split_parts(plain)
        for number, item in enumerate(part.items())
    ]


def _without_marks(line: str) -> str:
    marked = read_marked_line(line)
    if not marked:
        return line
    return "" if marked.is_ticked or marked.text.startswith("~~") else f"- {marked.text}"
