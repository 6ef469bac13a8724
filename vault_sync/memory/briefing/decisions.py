"""A project's standing decisions: which still hold, and which matter most."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from vault_sync.memory.briefing.items import Item, PastSession, ages_of, item_from, key_of
from vault_sync.memory.briefing.reversals import is_repetition, replacements
from vault_sync.memory.briefing.words import Terms, coverage, terms_of
from vault_sync.memory.projects.page import Edits, Section
from vault_sync.memory.sessions.findings import Finding, Place, Speaker

_BY_SPEAKER = {
    Speaker.PERSON: (1.0, "you decided it"),
    Speaker.APPROVED: (0.85, "you approved it"),
    Speaker.CLAUDE: (0.7, "Claude decided it"),
}
_RULE = re.compile(
    r"(?i)(?:^|[.,;:] |\b(?:we|you|should|must|please|to) )(?:always|never) (?!\w+ed\b)"
    r"|\b(?:from now on|going forward|by convention|ab jetzt|désormais|a partir de ahora)\b"
)
_HAS_REASON = re.compile(r"(?i)\b(?:because|since|so that|instead of|rather than|to avoid|to keep)\b|, (?:as|so|not) ")
# It describes a task or a step in git, or puts the choice off, and so binds no later work.
_PASSING = re.compile(
    r"(?i)^(?:(?:the )?goal\b|this (?:plan|feature|change)|currently|(?:add|fix|create|update)(?:ed)?\b|section \d)"
    r"|^(?:rebase|squash|cherry-pick|push|commit|merge (?:it|the branch|the PR))\b"
    r"|\b(?:decide (?:later|during|in)|explore both|to be decided|TBD)\b"
)
_CHOOSES = re.compile(
    r"(?i)\b(?:let'?s|decid\w+|use|keep|should|must|prefer|want|stick|switch|go with|don'?t|do not)\b"
)
# It leaves the matter open, or is about how one screen looks.
_TENTATIVE = re.compile(r"(?i)\b(?:we (?:can|could|might)|maybe|perhaps|i guess|figure out|not sure)\b")
_COSMETIC = re.compile(r"(?i)\b(?:a (?:little )?bit|slightly|bigger|smaller|more (?:prominent|visible)|highlight)\b")
_BINDS = re.compile(r"(?i)\b(?:never|always|must|only|no longer|by default)\b")
_SWEEPING = re.compile(
    r"(?i)(?:\w+(?:\([^()]*\))?!?: )?(?:standardi[sz]e|migrate|switch|adopt|deprecate|drop support|replace .+ with"
    r"|rename (?:the )?(?:module|package|project|binary|repo))\b"
)
_HALF_LIFE = 10  # sessions
_PASSED_OVER = 0.4  # what a line counts that a chat model, having read the session, did not take for a decision
_NEXT_IN_A_MODELS_LIST = 0.9  # A chat model is asked for the most important decision first.
_SAID_AGAIN = 0.5  # what a decision counts once a later one is on the same subject
_SHARED_TERMS, _COMPARED = 4, 40
_CARRIES_OUT = 0.6  # the share of a commit's subject that a decision must have to be about the same change
_NEXT_OF_A_SESSION = 0.8  # what each further decision of one session counts, so that one session cannot fill the list


@dataclass(frozen=True)
class Decisions:
    standing: tuple[Item, ...]  # the best first
    withdrawn: frozenset[str]  # the keys of those that were replaced, or that the person took out


def is_lasting_rule(finding: Finding) -> bool:
    """Whether the person said that it holds from then on. Such a decision does not age."""
    return finding.speaker is Speaker.PERSON and finding.place is not Place.ANSWER and bool(_RULE.search(finding.text))


def decisions_of(sessions: Sequence[PastSession], edits: Edits) -> Decisions:
    """Returns the decisions of these sessions, which are given the latest first."""
    found = [
        (age, session, finding)
        for age, session in zip(ages_of(sessions), sessions, strict=True)
        for finding in (*reversed(session.note.decisions), *_sweeping_changes(session))
        if not (finding.is_ticked or finding.text.startswith("~~"))
    ]
    keys = [key_of(Section.DECISIONS, finding.text) for _, _, finding in found]
    replaced = replacements([(session.path, finding.text) for _, session, finding in found])
    taken_out = set(edits.removed)
    for earlier, later in sorted(replaced.items(), reverse=True):
        # Saying it again in other words does not bring back what the person took out.
        if keys[earlier] in taken_out and is_repetition(found[earlier][2].text, found[later][2].text):
            taken_out.add(keys[later])
    subjects = Counter(term for session in sessions for term in _subjects_of(session))
    subjects = Counter({term: count for term, count in subjects.items() if count <= max(3, len(sessions) / 3)})
    items = [
        _item(session, finding, age, subjects)
        for position, (age, session, finding) in enumerate(found)
        if position not in replaced and keys[position] not in taken_out
    ]
    standing = _spread(_latest_on_each_subject(items, {session.path: session.note.started for session in sessions}))
    return Decisions(standing, frozenset(keys) - {item.key for item in standing})


def _sweeping_changes(session: PastSession) -> list[Finding]:
    """Returns the commits that set a convention or exchange a foundation, where no decision tells of that."""
    return [
        Finding(subject, speaker=Speaker.APPROVED, place=Place.COMMIT)
        for subject in reversed(_sweeping_subjects(session))
        if not _decision_behind(subject, session)
    ]


def _sweeping_subjects(session: PastSession) -> list[str]:
    return [commit.subject for commit in session.note.commits if _SWEEPING.match(commit.subject)]


def _decision_behind(subject: str, session: PastSession) -> Finding | None:
    """Returns the decision that a commit carries out. One that a chat model worded is preferred."""
    terms, note = terms_of(subject), session.note
    telling = [each for each in note.decisions if coverage(terms, terms_of(each.text)) >= _CARRIES_OUT]
    return min(telling, key=lambda each: each in note.passed_over, default=None)


def _is_sweeping(finding: Finding, session: PastSession) -> bool:
    behind = {subject: _decision_behind(subject, session) for subject in _sweeping_subjects(session)}
    if finding in behind.values():
        return True
    is_a_step = finding.place in (Place.PLAN, Place.REPLY) and finding.text.startswith("Replace ")  # of an edit
    return bool(_SWEEPING.match(finding.text)) and not is_a_step and finding not in session.note.passed_over


def _subjects_of(session: PastSession) -> Terms:
    return terms_of(" . ".join([session.note.title, *(commit.subject for commit in session.note.commits)]))


def _item(session: PastSession, finding: Finding, age: float, subjects: Counter[int]) -> Item:
    """`subjects` counts the sessions that were about each term, for terms that are not in most of them."""
    score, reason = _BY_SPEAKER[finding.speaker]
    if is_lasting_rule(finding):
        score, reason = 1.5 * score, f"{reason}, as a lasting rule"
    else:
        score = _decayed(score, age) * (_PASSED_OVER if finding in session.note.passed_over else 1)
    if _is_sweeping(finding, session):
        score, reason = (
            1.4 * max(score, _decayed(_BY_SPEAKER[Speaker.APPROVED][0], age)),
            "it changed how the whole project does something",
        )
    elif session.note.is_by_model and finding in session.note.decisions:
        score *= _NEXT_IN_A_MODELS_LIST ** session.note.decisions.index(finding)
    elif finding.place in (Place.COMMIT, Place.REPLY):  # It was said in passing, and nobody was asked.
        score *= 0.8
    elif finding.place is Place.PROMPT and not _CHOOSES.search(finding.text):  # It may be a pasted remark.
        score *= 0.6
    for wording, factor in ((_HAS_REASON, 1.2), (_BINDS, 1.2), (_PASSING, 0.5), (_TENTATIVE, 0.7), (_COSMETIC, 0.5)):
        if wording.search(finding.text):
            score *= factor
    # A decision from a large piece of work, or on what other sessions were about too, matters more than a detail.
    terms, own = terms_of(finding.text), _subjects_of(session)
    recurrence = sum(subjects[term] - (term in own) for term in terms if term in subjects)
    score *= (0.6 + 0.4 * session.size) * (1 + 0.25 * math.log1p(recurrence / math.sqrt(max(len(terms), 4))))
    return item_from(session, Section.DECISIONS, finding.text, reason, score)


def _decayed(score: float, age: float) -> float:
    return score * (0.4 + 0.6 * math.pow(0.5, age / _HALF_LIFE))


def _spread(items: Sequence[Item]) -> tuple[Item, ...]:
    """Returns the items, the best first. Each counts less after a better one of its session."""
    taken: Counter[str] = Counter()
    spread = []
    for item in sorted(items, key=lambda item: -item.score):
        spread.append(replace(item, score=item.score * _NEXT_OF_A_SESSION ** taken[item.source]))
        taken[item.source] += 1
    return tuple(sorted(spread, key=lambda item: -item.score))


def _latest_on_each_subject(items: Sequence[Item], started: Mapping[str, str]) -> list[Item]:
    """Returns the items with new scores: of two good ones on one subject, that of the later session is preferred.

    A session that was left open for days ends late, so `started` tells the order.
    """
    best = sorted(range(len(items)), key=lambda at: -items[at].score)[:_COMPARED]
    scores = [item.score for item in items]
    for earlier, later in combinations(sorted(best, key=lambda at: (started[items[at].source], -at)), 2):
        if items[later].source != items[earlier].source and _are_alike(items[later].text, items[earlier].text):
            scores[later] = max(scores[later], scores[earlier])
            scores[earlier] = _SAID_AGAIN * items[earlier].score
    return [replace(item, score=score) for item, score in zip(items, scores, strict=True)]


def _are_alike(one: str, other: str) -> bool:
    fewer, more = sorted((terms_of(one), terms_of(other)), key=len)
    return len(fewer & more) >= max(_SHARED_TERMS, len(fewer) / 2)
