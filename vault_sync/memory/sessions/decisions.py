"""Finds a session's decisions by rules.

Every passage that might state one becomes a candidate, scored by where it stands and how it is worded. What is
listed as a decision, or was chosen by the person, is always kept. Of the rest only the few best are.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from vault_sync.memory.sessions import choices, wording
from vault_sync.memory.sessions.commits import without_trailers
from vault_sync.memory.sessions.findings import FINDING_BYTES, Finding, Place, Speaker, source_of
from vault_sync.memory.sessions.prose import Passage, overlap, passages_in, sentences_in, shortened, tidied, words_of
from vault_sync.memory.sessions.steps import Step, StepKind
from vault_sync.memory.sessions.titles import commit_subject
from vault_sync.memory.sessions.turns import Turn

STATED, _ENOUGH = 10.0, 3.0  # the score of a decision that is stated as one, and the least for any other
_MOST_STATED, _MOST_INFERRED, _MOST_COMPARED = 40, 8, 400
_SAME = 0.55  # the overlap of words from which two candidates are one decision


@dataclass(frozen=True)
class _Candidate:
    text: str
    score: float
    heading: str = ""  # It may name the file that the text is about.


def decisions_in(turns: Sequence[Turn], plans: Sequence[Step]) -> list[tuple[Finding, str]]:
    """Return the decisions in the order in which they were made, each with the heading that it stood under."""
    found = [
        (candidate, Finding(shortened(candidate.text, FINDING_BYTES), source_of(step.id), speaker, place))
        for step, speaker, place, candidates in _sources(turns, {plan.id for plan in plans})
        for candidate in candidates
        if candidate.score >= _ENOUGH and candidate.text.strip()
    ]
    ranked = sorted(range(len(found)), key=lambda at: (-found[at][0].score, -at))[:_MOST_COMPARED]
    most_inferred = min(3 + sum(bool(turn.edits) for turn in turns) // 2, _MOST_INFERRED)
    kept: dict[int, frozenset[str]] = {}
    for at in ranked:
        candidate, finding = found[at]
        is_stated, words = candidate.score >= STATED, words_of(finding.text)
        if len(kept) >= (_MOST_STATED if is_stated else most_inferred):
            break
        if not any(_is_repeat(words, other, is_stated) for other in kept.values()):
            kept[at] = words
    return [(found[at][1], found[at][0].heading) for at in sorted(kept)]


def _is_repeat(words: frozenset[str], other: frozenset[str], is_stated: bool) -> bool:
    """Two short statements may differ in one word alone and still be two decisions."""
    if is_stated and min(len(words), len(other)) < 6:
        return words == other
    return overlap(words, other) >= _SAME


def _sources(turns: Sequence[Turn], approved: set[str]) -> Iterator[tuple[Step, Speaker, Place, list[_Candidate]]]:
    """Yield each step that may hold decisions, with its candidates."""
    questions: dict[str, Step] = {}
    last_reply = ""
    for turn in turns:
        for step in turn.steps:
            match step.kind:
                case StepKind.PROMPT:
                    chosen = [_Candidate(text, STATED + 2) for text in choices.picked(step.text, last_reply)]
                    yield (
                        (step, Speaker.PERSON, Place.ANSWER, chosen)
                        if chosen
                        else (step, Speaker.PERSON, Place.PROMPT, list(_in_prompt(step.text, bool(turn.edits))))
                    )
                    last_reply = ""
                case StepKind.QUESTION:
                    questions[step.text] = step
                case StepKind.ANSWER if text := choices.answered(step, questions.get(step.detail)):
                    yield step, Speaker.PERSON, Place.ANSWER, [_Candidate(text, STATED + 1)]
                case StepKind.PLAN if step.id in approved:
                    passages = passages_in(step.text)
                    yield step, Speaker.APPROVED, Place.PLAN, [*_aim(passages), *_in_prose(passages, 1.0)]
                case StepKind.COMMIT | StepKind.PULL_REQUEST:
                    yield step, Speaker.CLAUDE, Place.COMMIT, list(_in_commit(step.text))
                case StepKind.DOCUMENT:
                    listed = [each for each in _in_prose(passages_in(step.text), 0) if each.score >= STATED]
                    yield step, Speaker.CLAUDE, Place.DOCUMENT, [replace(each, score=_ENOUGH + 2) for each in listed]
                case StepKind.REPLY:
                    last_reply = step.text
                    # What Claude says in a turn that changes nothing is an explanation or a proposal.
                    weight = (1.5 if step is turn.wrap_up else 1.0) if turn.changes_code else 0.0
                    yield (
                        step,
                        Speaker.CLAUDE,
                        Place.REPLY,
                        list(_in_prose(passages_in(step.text), weight, is_reply=True)),
                    )
                case _:
                    pass


def _in_prompt(prompt: str, was_acted_on: bool) -> Iterator[_Candidate]:
    """Yield the candidates in the person's words. A question that led to edits was a polite request."""
    for passage in passages_in(re.sub(r"^/\S+ ", "", prompt)):
        for sentence in _statements(passage.text):
            text, is_question = tidied(sentence), sentence.endswith(("?", "？"))
            is_request = was_acted_on and re.match(r"(?i)(?:can|could|would) (?:we|you)\b|i (?:don't )?think", sentence)
            if sentence.endswith(":") or (is_question and not is_request):
                continue
            is_stated = wording.DECIDED.search(sentence) or wording.WANTED.search(sentence)
            if is_stated and not is_question and not wording.PROCEDURE.search(text[:30]):
                yield _Candidate(text, STATED + 2)
            elif len(words_of(text)) >= 3 and not wording.NARRATION.search(text):
                wish = 3.0 if wording.REFUSED.search(text) else 2.0 if wording.SHOULD.search(text) else 1.0
                yield _Candidate(text.rstrip("?"), wish + _cues(text))


def _aim(passages: Sequence[Passage]) -> Iterator[_Candidate]:
    """Yield what a plan sets out to do. That stands under "Approach", or ends its first section, after the problem."""
    approach = next((each for each in passages if wording.APPROACH_HEADING.match(each.heading)), None)
    if approach and not approach.text.endswith(":") and len(words_of(approach.text)) >= 5:
        yield _Candidate(tidied(approach.text), 6, approach.heading)
        return
    opening = [each for each in passages if each.headings[:2] == passages[0].headings[:2]]
    yield from (
        _Candidate(tidied(each.text), 3 + _cues(each.text))
        for each in opening
        if each.is_item
        and each.heading not in passages[0].headings
        and not wording.PROBLEM_HEADING.search(each.heading)
        and wording.AIM.search(each.heading)
    )
    for passage in reversed([each for each in opening if not each.is_item and not each.text.endswith(":")]):
        sentences = sentences_in(passage.text)
        start = next((at for at, sentence in enumerate(sentences) if wording.AIM.search(sentence)), None)
        if start is None and len(opening) > 1 and not wording.LOOKS_ENGLISH.search(passage.text):
            start = 0
        if start is not None:
            aim = " ".join(sentences[start:])
            with_reason = " ".join(sentences[max(start - 1, 0) :])
            text = with_reason if len(with_reason.encode()) <= FINDING_BYTES else aim
            yield _Candidate(tidied(text), 3.5 + _cues(text))
            return


def _in_commit(message: str) -> Iterator[_Candidate]:
    """Yield the candidates in a commit message. Its subject goes first, so that a sentence of its body stands alone."""
    subject = commit_subject(message)
    yield _Candidate(subject, 1.0 + _cues(subject))
    for each in _in_prose(passages_in(without_trailers(message).partition("\n")[2], is_wrapped=True), 1.5):
        together = f"{subject} — {each.text}"
        is_needed = each.score < STATED and overlap(words_of(subject), words_of(each.text)) < _SAME
        yield replace(each, text=together) if is_needed and len(together.encode()) <= FINDING_BYTES else each


def _in_prose(passages: Sequence[Passage], weight: float, is_reply: bool = False) -> Iterator[_Candidate]:
    """Yield the candidates in Claude's writing. `weight` is what standing in this kind of text counts for."""
    for passage in passages:
        heading = passage.heading
        lists_decisions = len(heading) < 60 and wording.DECISIONS_HEADING.search(heading)
        is_whole_item = passage.is_item and not passage.is_nested and not passage.text.endswith((":", "?"))
        if lists_decisions and is_whole_item and not wording.OPEN_HEADING.search(heading):
            yield _Candidate(tidied(passage.text), STATED, heading)
            continue
        if any(
            wording.CHECKS_HEADING.search(each) or wording.OPEN_HEADING.search(each)
            for each in passage.headings[1:][-2:] or passage.headings
        ):
            continue
        bonus = 1.0 * bool(wording.APPROACH_HEADING.match(heading) or wording.EXCLUDED_HEADING.search(heading))
        bonus -= 1.5 * bool(wording.PROBLEM_HEADING.search(heading))
        for text in _statements(passage.text):
            if wording.DECIDED.search(text) and "?" not in text and not wording.PROCEDURE.search(text):
                yield _Candidate(tidied(text), STATED, heading)
            elif len(words_of(text)) >= 5 and not text.endswith("?") and not wording.NARRATION.search(text):
                yield _Candidate(
                    tidied(text),
                    weight + bonus + _cues(text) - (is_reply and not _tells_a_choice(text, heading)) * 1.5,
                    heading,
                )


def _tells_a_choice(text: str, heading: str) -> bool:
    """Whether a sentence of a reply tells what Claude did or will do, and not only what it found."""
    return bool(
        wording.ACTION.search(text) or wording.DELIBERATE.search(text) or wording.APPROACH_HEADING.match(heading)
    )


def _statements(passage: str) -> list[str]:
    """Return the passage's sentences. One that refers back, as "This avoids a lock" does, joins the one before."""
    statements: list[str] = []
    for sentence in sentences_in(passage):
        if not wording.REFERS_BACK.match(sentence):
            statements.append(sentence)
        elif statements and len(f"{statements[-1]} {sentence}".encode()) <= FINDING_BYTES:
            statements[-1] += f" {sentence}"
        elif wording.CONTRAST.match(sentence):
            statements.append(sentence)
    return statements


def _cues(text: str) -> float:
    """Return how much a text reads like a lasting choice: one that names what it rejects, and says why."""
    text = shortened(text, FINDING_BYTES)
    prose = re.sub(r"`[^`]*`", "X", text)
    weights = (
        (wording.CONTRAST, 2.0),
        (wording.REASON, 1.5),
        (wording.POLICY, 1.0),
        (wording.DELIBERATE, 2.0),
        (wording.PROCEDURE, -2.0),
    )
    score = sum(weight for cue, weight in weights if cue.search(prose))
    is_mostly_code = len(prose) < len(text) / 2
    return score - is_mostly_code - text.endswith((":", "…"))
