"""The pieces that a project's page and its briefing are made of."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from vault_sync.memory.briefing.words import terms_of
from vault_sync.memory.format.literal import as_line, file_name, one_line
from vault_sync.memory.projects.page import PageLine, Section
from vault_sync.memory.sessions.reading import SessionNote
from vault_sync.vault.inline import WIKILINK, wikilink
from vault_sync.vault.records import short_id

_TRUNKS = ("", "HEAD", "main", "master", "trunk", "develop", "dev")
_PROMPTS_OF_A_DISCUSSION, _SIGNS_OF_MUCH_WORK = 4, 20
_TERMS_THAT_STAND_ALONE = 9
_PROMPTS_ON_ONE_SUBJECT = 15  # A longer session has moved on from what its title says.


@dataclass(frozen=True)
class PastSession:
    """A session's note, and where it is."""

    path: str
    note: SessionNote

    @property
    def date(self) -> str:
        return (self.note.updated or self.note.started)[:10]

    @property
    def topic_branch(self) -> str:
        """Its branch, or "" if that is one on which unrelated work follows on, such as `main`."""
        return "" if self.note.branch in _TRUNKS else self.note.branch

    @property
    def size(self) -> float:
        """How much work it was, from 0.2 for a one-line fix to 1."""
        note = self.note
        signs = note.prompts + len(note.files) + 2 * len(note.commits) + 2 * len(note.decisions)
        return min(max(signs / _SIGNS_OF_MUCH_WORK, 0.2), 1.0)

    @property
    def is_substantial(self) -> bool:
        """Whether it is real work, and neither a small question nor a script's run."""
        note = self.note
        if note.handoff or note.is_summary_claudes:
            return True
        has_result = note.files or note.commits or note.decisions or note.prompts >= _PROMPTS_OF_A_DISCUSSION
        return bool(has_result) and not note.is_scripted


@dataclass(frozen=True)
class Item:
    """One thing that is known about a project."""

    section: Section
    key: str  # the same on every machine
    text: str  # one line of markdown
    source: str  # the path of its note
    reason: str  # why it is worth telling, in words for the person
    date: str = ""
    session: str = ""
    branch: str = ""  # the topic branch that it belongs to
    score: float = 0.0  # against the other items of its section
    subject: str = ""  # its session's title, if the text needs that to be understood

    @property
    def page_line(self) -> PageLine:
        label = f"{self.date}, {file_name(self.subject, 60)}" if self.subject else self.date
        return PageLine(self.section, self.key, self.text, self.source, label or "note")


def ages_of(sessions: Sequence[PastSession]) -> list[float]:
    """Returns, for sessions that are given the latest first, how much work came after each, in whole sessions."""
    return list(accumulate((session.size for session in sessions), initial=0.0))[:-1]


def key_of(section: Section, text: str) -> str:
    """Returns an item's key. It ignores case and punctuation, so that a line said again stays struck."""
    return short_id(section, *re.findall(r"\w+", text.casefold()))


def item_from(session: PastSession, section: Section, text: str, reason: str, score: float, key: str = "") -> Item:
    """Returns an item whose source is the session."""
    title, terms = session.note.title, terms_of(text)
    is_terse = section in (Section.DECISIONS, Section.THREADS) and len(terms) < _TERMS_THAT_STAND_ALONE
    needs_subject = is_terse and session.note.prompts <= _PROMPTS_ON_ONE_SUBJECT and terms.isdisjoint(terms_of(title))
    return Item(
        section,
        key or key_of(section, text),
        shortened(text, 400),
        session.path,
        reason,
        session.date,
        session.note.session,
        session.topic_branch,
        score,
        title if needs_subject else "",
    )


def shortened(markdown: str, size: int) -> str:
    """Returns a note's text as one inert line of about `size` bytes at most, without links, bold or escapes of ours."""
    text = WIKILINK.sub(lambda found: wikilink(found).label or wikilink(found).target, markdown)
    line = one_line(as_plain(text), size)
    if line.count("`") % 2:  # It was cut inside code.
        line += "`"
    return as_line(line, size + 1)


def as_plain(markdown: str) -> str:
    """Returns a note's text as Claude should read it: without bold marks or the escapes that keep it inert."""

    def unescaped(found: re.Match[str]) -> str:
        return found[1] or found[2] or ""

    return re.sub(r"(`[^`]*`)|\\([%\[<#$^])|\*\*", unescaped, markdown).replace("\u200b", "")
