"""What a session came to, by rules alone. It always works, and the other writers improve on it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from vault_sync.memory.format.literal import one_line
from vault_sync.memory.sessions.commits import edited_files
from vault_sync.memory.sessions.findings import Finding, Gist, Place, Speaker, source_of
from vault_sync.memory.sessions.steps import Step, StepKind
from vault_sync.redaction import PRIVATE
from vault_sync.tokens import clipped
from vault_sync.vault.chunks import SENTENCE_END

__all__ = ["MOST_ITEMS", "decisions", "dialogue", "edited_files", "gist_of", "is_trivial", "title_of"]

MOST_ITEMS, _MOST_DECISIONS = 12, 60
_DECIDED = (
    r"\b(?:decided|chose|chosen|settled on|opted|agreed (?:to|on)|went with|going with"
    r"|(?:we|i)(?:'ve| have)? (?:switched|moved|migrated) (?:from .{1,30} )?to"
    r"|we(?:'ll| will|'re going to| are going to) (?:use|keep|go|stick|store|drop|switch))\b|decision:"
    r"|решили|решено|выбрали|будем использовать|decidimos|decidido|elegimos|escolhemos|usaremos|vamos a? ?usar"
    r"|décidé|choisi|on (?:va utiliser|part sur)|决定|选用|改用"
)
_WANTED = (
    r"\b(?:let's (?:also |just )?(?:use|go|do|keep|switch|make|stick|move|migrate|drop|call|not)|go with|stick (?:to"
    r"|with)"
    r"|from now on|going forward|we use|i prefer|i'd (?:rather|prefer|like to keep)|use .{1,40} instead|remember that"
    r"|we should)\b"
    r"|^(?:please |ok,? |no,? )?(?:use|always|never(?! mind)|don't|do not|keep|switch)\b|давай(?:те)? |всегда|никогда"
    r"|используй"
    r"|siempre|sempre|nunca|toujours|jamais|以后|我们用|不要"
)
_BY_CLAUDE, _BY_PERSON = re.compile(_DECIDED, re.IGNORECASE), re.compile(f"{_DECIDED}|{_WANTED}", re.IGNORECASE)
_LEFT_OPEN = re.compile(
    r"\b(?:next steps?|next:|todo|remaining|remains? to|still (?:needs?|to|fail\w*|open|missing)|not yet|follow-up"
    r"|left to"
    r"|tomorrow|next (?:time|session)|for later|open (?:question|thread)s?)\b|осталось|завтра|queda|falta"
    r"|reste à|还需要|下一步",
    re.IGNORECASE,
)
_GREETING = re.compile(r"(?:(?:hey|hi|hello|ok|okay|so|well|please|claude|(?:can|could|would) you)\b[\s,!.]*)+", re.I)


def dialogue(steps: Sequence[Step]) -> list[Step]:
    """Prompts and replies. A prompt typed while Claude was busy may stand in the queue alone, or there and again."""
    turns: list[Step] = []
    to_come = Counter(step.text for step in steps if step.kind == StepKind.PROMPT)
    for step in steps:
        to_come[step.text] -= step.kind == StepKind.PROMPT
        if step.kind in (StepKind.PROMPT, StepKind.REPLY):
            turns.append(step)
        elif step.kind == StepKind.PLAN and not step.tool:
            turns.append(replace(step, kind=StepKind.REPLY))
        elif step.text and (
            step.kind == StepKind.REJECTION or (step.kind == StepKind.QUEUED and not to_come[step.text])
        ):
            turns.append(replace(step, kind=StepKind.PROMPT, id=step.detail or step.id))
    return turns


def is_trivial(steps: Sequence[Step]) -> bool:
    turns = dialogue(steps)
    asked = sum(len(turn.text.encode()) for turn in turns if turn.kind == StepKind.PROMPT)
    has_work = edited_files(steps) or sum(step.kind == StepKind.CALL for step in steps) > 1 or decisions(turns)
    has_error = any(step.kind == StepKind.FAILURE and step.detail for step in steps)  # It may be a mistake's repeat.
    return not (has_work or has_error) and (
        not asked or (asked < 60 and sum(len(turn.text.encode()) for turn in turns) < 400)
    )


def title_of(steps: Sequence[Step]) -> str:
    if named := [step.text for step in steps if step.kind == StepKind.TITLE and step.text and not _has_private(steps)]:
        return one_line(named[-1], 100)
    turns = sorted(dialogue(steps), key=lambda turn: (turn.kind != StepKind.PROMPT, turn.text.startswith("/")))
    sentences = [bare for turn in turns[:3] for each in _sentences(turn.text) if (bare := _without_greeting(each))]
    title = clipped(min(sentences, key=lambda sentence: len(sentence.encode()) <= 12, default="Session"), 80)
    return title[0].upper() + title[1:].rstrip(" .,:;?!")


def gist_of(steps: Sequence[Step]) -> Gist:
    turns = dialogue(steps)
    prompts = [turn.text for turn in turns if turn.kind == StepKind.PROMPT]
    endings = [
        t.text
        for t, after in zip_longest(turns, turns[1:])
        if t.kind == StepKind.REPLY and not (after and after.kind == StepKind.REPLY)
    ]
    recaps = [step.text for step in steps[-3:] if step.kind == StepKind.RECAP and not _has_private(steps)]
    outcomes = recaps or [text for text in endings if len(text) > 80] or endings
    later = [one_line(prompt, 100) for prompt in prompts[1:] if len(prompt) > 30]
    lines = [
        *(f"Asked: {one_line(prompt, 280)}" for prompt in prompts[:1]),
        *(f"Outcome: {one_line(' '.join(_sentences(text)), 360)}" for text in outcomes[-1:]),
        *([f"Also asked: {' / '.join(later[-4:])}"] if later else []),
    ]
    return Gist("\n\n".join(lines), decisions(turns), _open_threads(steps, turns))


def decisions(turns: Sequence[Step]) -> tuple[Finding, ...]:
    found = [
        Finding(
            one_line(sentence, 300),
            source_of(turn.id),
            *((Speaker.PERSON, Place.PROMPT) if turn.kind == StepKind.PROMPT else (Speaker.CLAUDE, Place.REPLY)),
        )
        for turn in turns
        for sentence in _sentences(turn.text)
        if (_BY_PERSON if turn.kind == StepKind.PROMPT else _BY_CLAUDE).search(sentence)
        and not sentence.endswith(("?", "？", ":"))
    ]
    return tuple(dict.fromkeys(found))[-_MOST_DECISIONS:]


def _open_threads(steps: Sequence[Step], turns: Sequence[Step]) -> tuple[Finding, ...]:
    todos = [step.text for step in steps if step.kind == StepKind.TODOS]
    found = todos[-1].splitlines() if todos else []
    prompts = [turn for turn in turns if turn.kind == StepKind.PROMPT]
    recent = prompts[-3:] + [turn for turn in turns[-1:] if turn.kind == StepKind.REPLY]
    for turn in recent:
        under_heading = False
        for line in _prose(turn.text).split("\n"):
            is_item = bool(re.match(r"\s*(?:[-*]|\d+[.)]) ", line))
            is_heading = not is_item and (line.rstrip("* ").endswith(":") or line.startswith("#"))
            under_heading = bool(_LEFT_OPEN.search(line)) if is_heading else under_heading and (is_item or not line)
            if not is_heading:
                found += [
                    s for s in _sentences(line) if under_heading or (_LEFT_OPEN.search(s) and not s.endswith("?"))
                ]
    if turns and turns[-1].kind == StepKind.PROMPT and not turns[-1].text.startswith("/") and len(turns[-1].text) > 20:
        found.append(f"Not answered: {turns[-1].text}")
    return tuple(dict.fromkeys(Finding(one_line(thread, 240)) for thread in found if thread))[:MOST_ITEMS]


def _has_private(steps: Sequence[Step]) -> bool:
    """Claude Code's own title and recap may then tell of it."""
    return any(step.kind == StepKind.PROMPT and PRIVATE in step.text for step in steps)


def _prose(text: str) -> str:
    return "".join(text.split("```")[::2])


def _sentences(text: str) -> Iterator[str]:
    for line in _prose(text).split("\n"):
        bare = re.sub(r"^[\s>#]*(?:(?:[-*]|\d+[.)]) )?|\*\*|\\$", "", line)
        if not bare.startswith("|"):
            yield from filter(None, map(str.strip, SENTENCE_END.split(bare)))


def _without_greeting(sentence: str) -> str:
    greeting = _GREETING.match(sentence)
    return sentence[greeting.end() :] if greeting else sentence
