"""A project's standing decisions: which still hold, and which matter most."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from vault_sync.memory.briefing.items import Item, PastSession, item_from, key_of
from vault_sync.memory.briefing.reversals import is_repetition, replacements
from vault_sync.memory.briefing.words import terms_of
from vault_sync.memory.projects.page import Edits, Section
from vault_sync.memory.sessions.findings import Finding, Place, Speaker

_BY_SPEAKER = {
    Speaker.PERSON: (1.0, "you decided it"),
    Speaker.APPROVED: (0.85, "you approved it"),
    Speaker.CLAUDE: (0.7, "Claude decided it"),
}
_RULE = re.compile(
    r"(?i)\b(?:always|never|from now on|going forward|convention|immer|niemals|toujours|jamais|siempre)\b"
)
_HAS_REASON = re.compile(r"(?i)\b(?:because|since|so that|instead of|rather than|to avoid|to keep)\b|, (?:as|so|not) ")
# It describes a task, or puts the choice off, and so binds no later work.
_PASSING = re.compile(
    r"(?i)^(?:(?:the )?goal\b|this (?:plan|feature|change)|currently|(?:add|fix|create|update)(?:ed)?\b|section \d)"
    r"|\b(?:decide (?:later|during|in)|explore both|to be decided|TBD)\b"
)
_HALF_LIFE = 12  # sessions after which a decision counts half as much
_NEXT_OF_A_SESSION = 0.8  # what each further decision of one session counts, so that one session cannot fill the list


@dataclass(frozen=True)
class Decisions:
    standing: tuple[Item, ...]  # the best first
    withdrawn: frozenset[str]  # the keys of those that were replaced, or that the person took out


def is_lasting_rule(finding: Finding) -> bool:
    """Whether the person said that it holds from then on. Such a decision does not age."""
    return finding.speaker is Speaker.PERSON and bool(_RULE.search(finding.text))


def decisions_of(sessions: Sequence[PastSession], edits: Edits) -> Decisions:
    """Returns the decisions of these sessions, which are given the latest first."""
    found = [
        (age, session, finding)
        for age, session in enumerate(sessions)
        for finding in reversed(session.note.decisions)
        if not (finding.is_ticked or finding.text.startswith("~~"))
    ]
    keys = [key_of(Section.DECISIONS, finding.text) for _, _, finding in found]
    replaced = replacements([(session.path, finding.text) for _, session, finding in found])
    taken_out = set(edits.removed)
    for earlier, later in sorted(replaced.items(), reverse=True):
        # Saying it again in other words does not bring back what the person took out.
        if keys[earlier] in taken_out and is_repetition(found[earlier][2].text, found[later][2].text):
            taken_out.add(keys[later])
    subjects = Counter(term for session in sessions for term in terms_of(session.note.title))
    items = [
        _item(session, finding, age, subjects)
        for position, (age, session, finding) in enumerate(found)
        if position not in replaced and keys[position] not in taken_out
    ]
    standing = _spread(items)
    return Decisions(standing, frozenset(keys) - {item.key for item in standing})


def _item(session: PastSession, finding: Finding, age: int, subjects: Counter[int]) -> Item:
    score, reason = _BY_SPEAKER[finding.speaker]
    terms = terms_of(finding.text)
    if is_lasting_rule(finding):
        score, reason = 1.5 * score, f"{reason}, as a lasting rule"
    else:
        score *= 0.25 + 0.75 * 0.5 ** (age / _HALF_LIFE)
    if _HAS_REASON.search(finding.text):
        score *= 1.2
    if finding.place in (Place.COMMIT, Place.REPLY):  # It was said in passing, and nobody was asked.
        score *= 0.8
    if _PASSING.search(finding.text):
        score *= 0.5
    score *= 1 + 0.1 * math.log1p(len(session.note.files) + len(session.note.decisions))  # a larger piece of work
    # A decision on what several sessions were about matters more than one on a detail.
    recurrence = sum(subjects[term] for term in terms) / math.sqrt(max(len(terms), 4))
    score *= 1 + 0.25 * math.log1p(recurrence)
    return item_from(session, Section.DECISIONS, finding.text, reason, score)


def _spread(items: Sequence[Item]) -> tuple[Item, ...]:
    taken: Counter[str] = Counter()
    spread = []
    for item in sorted(items, key=lambda item: -item.score):
        spread.append(replace(item, score=item.score * _NEXT_OF_A_SESSION ** taken[item.source]))
        taken[item.source] += 1
    return tuple(sorted(spread, key=lambda item: -item.score))
