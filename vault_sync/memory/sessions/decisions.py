"""Finds a session's decisions by rules.

Every passage that might state one becomes a candidate, scored by where it stands and how it is worded. What is
listed as a decision, or was chosen by the person, is always kept. Of the rest only the few best are.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from vault_sync.memory.sessions import choices
from vault_sync.memory.sessions.candidates import STATED, Candidate, aim_of, cue_score, in_commit, in_prompt, in_prose
from vault_sync.memory.sessions.findings import FINDING_BYTES, Finding, Place, Speaker, source_of
from vault_sync.memory.sessions.prose import overlap, passages_in, shortened, words_of
from vault_sync.memory.sessions.steps import NARRATION, Step, StepKind
from vault_sync.memory.sessions.titles import commit_subject, heading_of
from vault_sync.memory.sessions.turns import Turn

_ENOUGH = 3.0  # the least score of a decision
_REPEATED = 0.5  # what is added for being said again in another kind of place, as in a plan and then in a commit
_CENTRAL = 0.5  # what is added for being about the subject of a commit or a plan
_MOST_STATED, _MOST_INFERRED, _MOST_COMPARED = 40, 8, 300
_SAME = 0.55  # the overlap of words from which two candidates are one decision


def decisions_in(turns: Sequence[Turn], plans: Sequence[Step]) -> list[tuple[Finding, str]]:
    """Return the decisions in the order in which they were made, each with the heading that it stood under."""
    found = [
        (candidate, Finding("", source_of(step.id), speaker, place))
        for step, speaker, place, candidates in _sources(turns, {plan.id for plan in plans})
        for candidate in candidates
        if candidate.score >= _ENOUGH - _REPEATED - _CENTRAL and candidate.text.strip()
    ]
    best = sorted(range(len(found)), key=lambda at: (-found[at][0].score, -at))[:_MOST_COMPARED]
    words = {at: words_of(shortened(found[at][0].text, FINDING_BYTES)) for at in best}
    scores = {at: found[at][0].score for at in best}
    subjects = _subjects(turns, plans)
    for at in best:
        if any(len(words[at] & subject) >= max(2, len(subject) / 2) for subject in subjects):
            scores[at] += _CENTRAL
        if any(
            found[other][1].place != found[at][1].place and overlap(words[at], words[other]) >= _SAME for other in best
        ):
            scores[at] += _REPEATED
    most_inferred = min(4 + sum(bool(turn.edits) for turn in turns) // 2, _MOST_INFERRED)
    kept: list[int] = []
    for at in sorted(best, key=lambda at: -scores[at]):
        is_stated = scores[at] >= STATED
        if scores[at] < _ENOUGH or len(kept) >= (_MOST_STATED if is_stated else most_inferred):
            break
        if not any(_is_repeat(words[at], words[other], is_stated) for other in kept):
            kept.append(at)
    return [
        (replace(finding, text=shortened(candidate.lead + candidate.text, FINDING_BYTES)), candidate.heading)
        for candidate, finding in (found[at] for at in sorted(kept))
    ]


def _subjects(turns: Sequence[Turn], plans: Sequence[Step]) -> list[frozenset[str]]:
    """Return the words of each plan's heading, and of the latest commits' subjects."""
    commits = [step for turn in turns for step in turn.of_kind(StepKind.COMMIT, StepKind.PULL_REQUEST)]
    subjects = [*(heading_of(plan.text) for plan in plans), *(commit_subject(commit.text) for commit in commits)]
    return [words_of(subject) for subject in subjects[-_MOST_COMPARED:]]


def _is_repeat(words: frozenset[str], other: frozenset[str], is_stated: bool) -> bool:
    """Two short statements may differ in one word alone and still be two decisions."""
    if is_stated and min(len(words), len(other)) < 6:
        return words == other
    return overlap(words, other) >= _SAME


def _sources(turns: Sequence[Turn], approved: set[str]) -> Iterator[tuple[Step, Speaker, Place, list[Candidate]]]:
    """Yield each step that may hold decisions, with its candidates."""
    questions: dict[str, Step] = {}
    last_reply = ""
    for turn in turns:
        for step in turn.steps:
            match step.kind:
                case StepKind.PROMPT:
                    chosen = [Candidate(text, STATED + 2) for text in choices.picked(step.text, last_reply)]
                    if not chosen and turn.edits and (offer := choices.accepted_offer(step.text, last_reply)):
                        chosen = [Candidate(offer, 2 + cue_score(offer))]
                    yield step, Speaker.PERSON, Place.ANSWER, chosen
                    if not chosen or len(step.text) > choices.TERSE_CHARACTERS:
                        yield step, Speaker.PERSON, Place.PROMPT, list(in_prompt(step.text, bool(turn.edits)))
                    last_reply = ""
                case StepKind.QUESTION:
                    questions[step.text] = step
                case StepKind.ANSWER if text := choices.answered(step, questions.get(step.detail)):
                    yield step, Speaker.PERSON, Place.ANSWER, [Candidate(text, STATED + 1)]
                case StepKind.PLAN if step.id in approved:
                    passages = passages_in(step.text)
                    yield step, Speaker.APPROVED, Place.PLAN, [*aim_of(passages), *in_prose(passages, 1.0)]
                case StepKind.COMMIT | StepKind.PULL_REQUEST:
                    yield step, Speaker.CLAUDE, Place.COMMIT, list(in_commit(step.text))
                case StepKind.DOCUMENT:
                    listed = [each for each in in_prose(passages_in(step.text), 0) if each.score >= STATED]
                    yield step, Speaker.CLAUDE, Place.DOCUMENT, [replace(each, score=_ENOUGH + 2) for each in listed]
                case StepKind.REPLY if step.detail != NARRATION:
                    last_reply = step.text
                    # What Claude says in a turn that changes nothing is an explanation or a proposal.
                    weight = (1.5 if step is turn.wrap_up else 0.75) if turn.changes_code else 0.0
                    passages = passages_in(step.text)
                    yield step, Speaker.CLAUDE, Place.REPLY, list(in_prose(passages, weight, is_reply=True))
                case _:
                    pass
