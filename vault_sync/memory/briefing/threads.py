"""A project's open threads: those that no later session has finished."""

import re
from collections.abc import Sequence

from vault_sync.memory.briefing.items import Item, PastSession, item_from, key_of
from vault_sync.memory.briefing.words import Terms, coverage, likeness, sentences_of, terms_of
from vault_sync.memory.projects.page import Section
from vault_sync.memory.sessions.findings import Finding, Place, Speaker
from vault_sync.memory.sessions.threads import PLANNED, UNCOMMITTED, UNFINISHED, is_plan_file

_OLDEST = 25  # sessions after which a thread leaves the page
_OLDEST_CHORE, _HALF_LIFE = 5, 8
_FINISHES, _REPEATS = 0.66, 0.6
_NOT_DONE = re.compile(
    r"(?i)\b(?:not|no|never|next|todo|still|yet|later|deferred|remains?|pending|will|would)\b|n't|\?"
)
_ABOUT_PLANNING = re.compile(r"(?i)\b(?:plan|research|design|outline|proposal|investigat|review|spec\b)")
_ABOUT_COMMITTING = re.compile(r"(?i)\b(?:(?:un)?commit(?:ted)?|push(?:ed)?)\b")
_ABOUT_A_PULL_REQUEST = re.compile(r"(?i)\b(?:open(?:ing)?|create|no)\b.{0,12}\b(?:PR|pull request)\b")
_UNCOMMITTED, _PLANNED = re.compile(UNCOMMITTED), re.compile(f"{PLANNED}(.*)")
_OFFER = re.compile(
    r"(?i)^Offered: |\b(?:want me to|would you like|shall (?:I|we)|when(?:ever)? you are|you want to)\b"
)
_LEFT_TO_A_PLAN = re.compile(
    r"(?i)\b(?:to|in|during|for|write|create) (?:\w+ ){0,2}plan(?:ning)?\b"
    r"|\bplan (?:\w+ ){1,7}(?:written|created|made)\b"
)
_NEXT_STEP = re.compile(r"(?i)^\W*next\b|\bnext steps?\b|\bready (?:for|to)\b")
_LEFT_FOR_LATER = re.compile(r"(?i)\b(?:defer|later|future|follow-up|out of scope|known)")


def threads_of(sessions: Sequence[PastSession]) -> list[Item]:
    """Returns the open threads of these sessions, which are given the latest first. The best comes first."""
    items, seen = [], list[Terms]()
    for age, session in enumerate(sessions[:_OLDEST]):
        own, rank = [], 0
        for thread in session.note.threads:
            terms = terms_of(thread.text)
            own.append(terms)
            is_repeated = any(likeness(terms, later) >= _REPEATS for later in seen)
            has_lapsed = age >= _OLDEST_CHORE and _is_chore(thread)
            if not (
                thread.is_ticked
                or is_repeated
                or has_lapsed
                or any(_finishes(s, thread, session) for s in sessions[:age])
            ):
                items.append(_item(session, thread, age, rank))
                rank += 1
        seen += own
    return sorted({item.key: item for item in reversed(items)}.values(), key=lambda item: -item.score)


def _item(session: PastSession, thread: Finding, age: int, rank: int) -> Item:
    score = (0.5 + 0.5 * session.size) * 0.5 ** (age / _HALF_LIFE) * 0.5**rank
    if thread.speaker is Speaker.PERSON or thread.place is Place.TASK:
        score *= 1.2
    elif _is_offer(thread):
        score *= 0.4
    elif _PLANNED.match(thread.text):  # A whole piece of work is waiting.
        score *= 1.5
    key = key_of(Section.THREADS, thread.text)
    return item_from(session, Section.THREADS, thread.text, "no later session has finished it", score, key)


def _is_offer(thread: Finding) -> bool:
    """Whether it is Claude's offer to go on, which the person has answered once they work there again."""
    return thread.speaker is Speaker.CLAUDE and bool(_OFFER.search(thread.text))


def _is_chore(thread: Finding) -> bool:
    """Whether the person has most likely done it by hand or dropped it, once a few sessions have passed."""
    is_routine = any(each.search(thread.text) for each in (_UNCOMMITTED, _ABOUT_A_PULL_REQUEST))
    return is_routine or _is_offer(thread) or thread.text.startswith(UNFINISHED)


def _finishes(later: PastSession, thread: Finding, origin: PastSession) -> bool:
    """Whether the later session did what the thread asks for."""
    note, terms = later.note, terms_of(thread.text.removeprefix(UNFINISHED))
    if _UNCOMMITTED.match(thread.text):
        committed = {file for commit in note.commits for file in commit.files}
        is_same_branch = note.branch == origin.note.branch
        return bool(note.commits) and (is_same_branch or not committed.isdisjoint(origin.note.files))
    if planned := _PLANNED.fullmatch(thread.text):
        return _carries_out(later, planned[1])
    if note.branch == origin.note.branch:
        has_planned = any(each.text.startswith(PLANNED) for each in note.threads) or any(map(is_plan_file, note.files))
        if _is_offer(thread) or (has_planned and _LEFT_TO_A_PLAN.search(thread.text)):
            return True
        if _ABOUT_A_PULL_REQUEST.search(thread.text) and any(commit.is_pull_request for commit in note.commits):
            return True
        if _ABOUT_COMMITTING.search(thread.text) and note.commits and len(terms) <= 8:
            return True
        # On a branch of its own, the next session takes the next step.
        is_next_step = _NEXT_STEP.search(thread.text) and not _LEFT_FOR_LATER.search(thread.text)
        if origin.topic_branch and is_next_step and (note.commits or coverage(terms, terms_of(note.title)) >= 0.25):
            return True
    return any(
        coverage(terms, terms_of(result)) >= _FINISHES
        # To plan a thing is not to do it.
        and (_ABOUT_PLANNING.search(thread.text) or not _ABOUT_PLANNING.search(result))
        for result in _results(later)
    )


def _carries_out(session: PastSession, plan: str) -> bool:
    """Whether the session changed more than documents, for a plan of that title."""
    note = session.note
    has_code = any(not file.endswith(".md") for file in note.files)
    said = [note.title, *(commit.subject for commit in note.commits)]
    return has_code and any(coverage(terms_of(plan), terms_of(each)) >= 0.5 for each in said)


def _results(session: PastSession) -> list[str]:
    """Returns the statements of what the session got done."""
    note = session.note
    said = [note.title, *sentences_of(note.summary)] if note.files or note.commits else []
    return [
        *(commit.subject for commit in note.commits),
        *(thread.text for thread in note.threads if thread.is_ticked),
        *(sentence for sentence in said if not _NOT_DONE.search(sentence)),
    ]
