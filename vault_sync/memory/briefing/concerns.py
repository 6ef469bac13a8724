"""Recall by file: what notes say about single files of a project, and the lines that the hook may tell of one."""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum

from vault_sync.memory.briefing.history import Concern, ProjectHistory
from vault_sync.memory.briefing.items import Item, PastSession, as_plain, key_of
from vault_sync.memory.briefing.reversals import replacements
from vault_sync.memory.format.literal import one_line
from vault_sync.memory.projects.page import Section
from vault_sync.memory.sessions.findings import MOST_FILES

_TEXT_BYTES = 250  # With its lead, the warning and the frame, one line stays under 120 tokens.
_LOOKED_AT, _OFFERED = 6, 4
# Nearly every commit touches these, so a commit's reason says nothing about them.
_BOOKKEEPING = re.compile(r"(?i)(?:^|/)(?:change(?:s|log)[^/]*|[^/]*[.-]lock(?:b|\.json|\.yaml)?|go\.sum)$")


class ConcernKind(StrEnum):
    """In the order in which they are told. The values lead the lines."""

    PITFALL = "Pitfall"
    DECISION = "Decided"
    COMMIT = "Committed"


def concerns_of_session(session: PastSession, sources: Sequence[str]) -> Iterator[Concern]:
    """Yields the session's decisions and commits' reasons, once for each file. `sources` is the note's property."""
    note, checks = session.note, _checks(sources)
    said = [
        (ConcernKind.DECISION, finding.text, finding.files)
        for finding in note.decisions
        if not (finding.is_ticked or finding.text.startswith("~~"))
    ]
    for commit in note.commits:
        # The reason for a sweeping change is seldom about any one of its files.
        if commit.reason and len(commit.files) < MOST_FILES:
            files = tuple(file for file in commit.files if not _BOOKKEEPING.search(file))
            said.append((ConcernKind.COMMIT, f"{commit.subject.rstrip('.')}. {commit.reason}", files))
    for kind, text, files in said:
        key, time = key_of(Section.DECISIONS, text), note.updated or note.started
        for file in dict.fromkeys(files):
            yield Concern(file, session.path, key, kind, text, time, note.session, checks.get(file, ""))


def concerns_of_pitfall(pitfall: Item, sources: Sequence[str]) -> Iterator[Concern]:
    """Yields the pitfall once for each file that its note cites."""
    for file, check in _checks(sources).items():
        yield Concern(file, pitfall.source, pitfall.key, ConcernKind.PITFALL, pitfall.text, pitfall.date, "", check)


def best_concerns(history: ProjectHistory, project: str, file: str) -> list[Concern]:
    """Returns what is worth telling of the file, the best first: the latest of each kind before any second."""
    by_kind = []
    for kind in ConcernKind:
        found = history.concerns(project, file, kind, _LOOKED_AT)
        replaced = replacements([(concern.path, concern.text) for concern in found])
        by_kind.append([concern for position, concern in enumerate(found) if position not in replaced])
    return [each[rank] for rank in range(_OFFERED) for each in by_kind if rank < len(each)][:_OFFERED]


def concern_text(concern: Concern) -> str:
    """Returns the line that Claude reads."""
    return f"{concern.kind} {concern.time[:10]}: {one_line(as_plain(concern.text), _TEXT_BYTES)}"


def _checks(sources: Sequence[str]) -> dict[str, str]:
    """A source is `path@check`, or a bare path where the person wrote it."""
    cited = (re.fullmatch(r"(.+?)(?:@([0-9a-f]{8}))?", source) for source in sources)
    return {found[1]: found[2] or "" for found in cited if found}
