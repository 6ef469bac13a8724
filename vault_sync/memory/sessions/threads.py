"""Finds what a session left open, by rules. Something said early is open only if nothing later took it up."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from vault_hook.shell import simple_commands
from vault_hook.triggers import SHELL_TOOLS
from vault_sync.memory.sessions import wording
from vault_sync.memory.sessions.choices import agrees, offered_in
from vault_sync.memory.sessions.findings import FINDING_BYTES, Finding, Place, Speaker, source_of
from vault_sync.memory.sessions.prose import (
    all_sentences,
    capitalized,
    overlap,
    passages_in,
    sentences_in,
    shortened,
    tidied,
    words_of,
)
from vault_sync.memory.sessions.steps import PASTED_CHARACTERS, Step, StepKind, succeeded
from vault_sync.memory.sessions.titles import heading_of
from vault_sync.memory.sessions.turns import Turn

PLANNED, UNCOMMITTED = "Planned, not implemented yet: ", "Not committed: "
_MOST_THREADS, _MOST_FROM_PROSE, _MOST_FAULTS, _LAST_TURNS = 12, 4, 3, 60
_TURNS_OF_WORK = 4  # how many turns that changed files a thread is believed to outlast
_SHORT_REPLY = 150
_ROUTINES = (
    (r"(?i)\b(?:un)?(?:commit(?:ted)?|staged)\b", "git commit"),
    (r"(?i)\bpush(?:ed|ing)?\b", "git push"),
    (r"(?i)\b(?:no|open(?:ing)?|create)\b.{0,12}\bPR\b", "pr create"),
)
_ROUTINE = re.compile(r"(?i)\b(?:commit|push)")
_SAME = 0.6  # the overlap of words from which two texts are about one thing
_PLAN_FILE = re.compile(r"(?i)(?:^|[/\\_.-])(?:plans?|specs?|proposals?|rfcs?)[/\\_.-]")


def threads_in(steps: Sequence[Step], turns: Sequence[Turn]) -> list[Finding]:
    """Return the open threads: unfinished tasks, work that stopped half way, and what was said to be left."""
    tasks = [task for task in dict.fromkeys(_unfinished_tasks(steps)) if task.text]
    others: list[Finding] = []
    for thread in (*_cut_short(turns), *_filed_issues(turns), *_said_to_be_left(turns[-_LAST_TURNS:])):
        words = words_of(thread.text)
        if thread.text.startswith("Next: implement") and any(each.place == Place.PLAN for each in others):
            continue
        if len(others) < _MOST_FROM_PROSE and not any(
            overlap(words, words_of(each.text)) >= _SAME for each in [*tasks[:_MOST_THREADS], *others]
        ):
            others.append(thread)
    return [*tasks, *others][:_MOST_THREADS]


def is_plan_file(path: str) -> bool:
    """Whether a path is that of a written plan or specification."""
    return path.endswith(".md") and bool(_PLAN_FILE.search(path))


def _thread(text: str, step: Step, place: Place) -> Finding:
    speaker = Speaker.PERSON if step.kind == StepKind.PROMPT else Speaker.CLAUDE
    return Finding(shortened(capitalized(text), FINDING_BYTES), source_of(step.id), speaker, place)


def _unfinished_tasks(steps: Sequence[Step]) -> list[Finding]:
    done = succeeded(steps)
    todos: list[Finding] = []
    tasks: dict[str, Finding] = {}  # by number
    for step in steps:
        if step.kind == StepKind.TODOS:
            todos = [_thread(line, step, Place.TASK) for line in step.text.splitlines() if line]
        elif step.kind == StepKind.TASK and step.id in done:
            tasks[done[step.id].detail or step.id] = _thread(step.text, step, Place.TASK)
        elif step.kind == StepKind.TASK_STATUS and step.text in ("completed", "deleted"):
            tasks.pop(step.detail, None)
    return [*todos, *tasks.values()]


def _cut_short(turns: Sequence[Turn]) -> Iterator[Finding]:
    """Yield what the session's course shows to be unfinished, whatever was said."""
    plan: Step | None = None
    changed: dict[str, None] = {}  # the files edited since the last commit
    for turn in turns:
        edits = {step.id for step in turn.edits}
        for step in turn.steps:
            if step.kind == StepKind.PLAN or (step.kind == StepKind.DOCUMENT and is_plan_file(step.detail)):
                plan = step
            elif step.kind == StepKind.CALL and step.id in edits:
                changed[re.split(r"[/\\]", step.text)[-1]] = None
                if not is_plan_file(step.text):
                    plan = None
            elif step.kind == StepKind.COMMIT:
                changed = {}
    if plan and (title := heading_of(plan.text)):
        yield _thread(f"{PLANNED}{title}", plan, Place.PLAN)
    request = turns[-1].steps[0] if turns and turns[-1].steps else None
    if not request or request.kind not in (StepKind.PROMPT, StepKind.COMMAND):
        return
    if changed and re.match(r"(?i)[^/]{0,80}\bcommit\b", request.text) and not turns[-1].of_kind(StepKind.COMMIT):
        if not any("commit" in step.text for step in turns[-1].of_kind(StepKind.CALL) if step.tool):
            names = ", ".join(f"`{name}`" for name in list(changed)[:4])
            yield _thread(
                f"{UNCOMMITTED}the changes to {names}{' and more' if len(changed) > 4 else ''}", request, Place.PROMPT
            )
    elif (
        not turns[-1].of_kind(StepKind.REPLY, StepKind.CALL)
        and len(request.text) > 20
        and not request.text.startswith("/")
    ):
        yield _thread(f"Not answered: {request.text}", request, Place.PROMPT)


def _filed_issues(turns: Sequence[Turn]) -> Iterator[Finding]:
    """Yield the titles of the issues that the session created with `gh` or `glab`."""
    for call in (step for turn in turns for step in turn.of_kind(StepKind.CALL) if step.tool in SHELL_TOOLS):
        for words in simple_commands(call.text) if "issue create" in call.text else []:
            titles = [value for option, value in pairwise(words) if option in ("--title", "-t")]
            if words[1:3] == ["issue", "create"] and titles:
                yield _thread(f"Filed as an issue: {titles[0]}", call, Place.TASK)


def _said_to_be_left(turns: Sequence[Turn]) -> Iterator[Finding]:
    """Yield what the last turns name as left, the latest first, unless a later turn took it up."""
    taken_up: list[frozenset[str]] = []  # the words of each later request, commit and result
    done_since = ""  # the later shell commands
    turns_of_work, is_last_reply, was_agreed_to = 0, True, False
    for turn in reversed(turns):
        for step in reversed(turn.steps):
            for text, place in _left_in(step, turn, turns_of_work, is_last_reply, was_agreed_to):
                words = words_of(text)
                is_taken_up = any(len(words & later) >= _SAME * len(words) for later in taken_up)
                is_passing = wording.OF_THE_MOMENT.search(text) or wording.COURTESY.search(text)
                if words and not (is_taken_up or is_passing or _is_routine_done(text, done_since)):
                    yield _thread(text, step, place)
        is_last_reply = is_last_reply and not (turn.wrap_up and len(turn.wrap_up.text) > _SHORT_REPLY)
        was_agreed_to = any(agrees(step.text) for step in turn.of_kind(StepKind.PROMPT))
        done_since += " ".join(step.text[:200] for step in turn.of_kind(StepKind.CALL) if step.tool in SHELL_TOOLS)
        if turn.edits:
            turns_of_work += 1
            told = [*turn.of_kind(StepKind.PROMPT, StepKind.COMMIT), *([turn.wrap_up] if turn.wrap_up else [])]
            taken_up += [words_of(step.text[:1500]) for step in told]


def _is_routine_done(thread: str, commands: str) -> bool:
    """Whether the thread asks for a commit, a push or a pull request that one of the commands made."""
    return any(re.search(asked, thread) and made in commands for asked, made in _ROUTINES)


def _left_in(
    step: Step, turn: Turn, turns_of_work: int, is_last_reply: bool, was_agreed_to: bool
) -> Iterator[tuple[str, Place]]:
    """Yield what one step names as left. After more work, only what was put off on purpose still counts."""
    is_recent = turns_of_work <= 1
    if turns_of_work > _TURNS_OF_WORK:
        yield from _long_lived(step, turn)
    elif step.kind == StepKind.PROMPT and len(step.text) <= PASTED_CHARACTERS:
        cues = [wording.PUT_OFF] if turn.edits or turns_of_work else [wording.PUT_OFF, wording.LEFT_OPEN]
        for sentence in all_sentences(step.text):
            if any(cue.search(sentence) for cue in cues) and not sentence.endswith("?"):
                yield sentence, Place.PROMPT
    elif step is turn.wrap_up:
        yield from ((text, Place.REPLY) for text in _left_in_prose(step.text, is_recent and not was_agreed_to))
        if (is_last_reply or (is_recent and turn.edits and not was_agreed_to)) and (offer := _closing_offer(step.text)):
            yield offer, Place.REPLY
        elif is_last_reply and (question := _closing_question(step.text)):
            yield f"Not answered: {question}", Place.REPLY
        if is_last_reply and not turns_of_work and not turn.edits:
            yield from ((f"Found, not fixed: {text}", Place.REPLY) for text in _faults_found(step.text))
    elif step.kind in (StepKind.PULL_REQUEST, StepKind.COMMIT):
        left = (*_unticked_checks(step.text), *_left_in_prose(step.text, False, is_wrapped=True))
        yield from ((text, Place.COMMIT) for text in left)
    elif is_last_reply and (step.kind == StepKind.RECAP or (step.kind == StepKind.COMPACTION and not turn.edits)):
        yield from ((text, Place.SUMMARY) for text in _left_in_prose(step.text, True))
    elif step.kind == StepKind.RECAP and is_recent and not was_agreed_to:
        # The person has most likely committed or pushed by hand since.
        lasting = (text for text in _left_in_prose(step.text, True) if not _ROUTINE.search(text))
        yield from ((text, Place.SUMMARY) for text in lasting)


def _long_lived(step: Step, turn: Turn) -> Iterator[tuple[str, Place]]:
    """Yield what is open however long ago it was said: what waits for others, and a pull request's unticked checks."""
    if step is turn.wrap_up:
        awaited = (each for each in all_sentences(step.text) if wording.AWAITS.search(each))
        yield from ((each, Place.REPLY) for each in awaited if not wording.REFERS_BACK.match(each))
    elif step.kind == StepKind.PULL_REQUEST:
        yield from ((text, Place.COMMIT) for text in _unticked_checks(step.text))


def _unticked_checks(body: str) -> list[str]:
    """Return a pull request's empty checkboxes as one thread. If none is ticked, the list was never kept."""
    passages = passages_in(body)
    left = [each.text for each in passages if each.is_unticked]
    return [f"Not checked: {'; '.join(left)}"] if left and any(each.is_ticked for each in passages) else []


def _closing_question(reply: str) -> str:
    """Return the question that a reply ends with, or "" if that is a courtesy or about the routine of work."""
    passages = passages_in(reply)
    last = sentences_in(passages[-1].text)[-1] if passages else ""
    is_routine = wording.OFFER.match(last) or wording.PROCEDURE.search(last) or wording.COURTESY.search(last)
    return last if last.endswith(("?", "？")) and len(words_of(last)) >= 4 and not is_routine else ""


def _left_in_prose(text: str, is_recent: bool, is_wrapped: bool = False) -> Iterator[str]:
    cues = [wording.PUT_OFF, wording.AWAITS, *([wording.LEFT_OPEN] if is_recent else [])]
    # A compaction summary numbers its headings as if they were list items.
    for passage in passages_in(re.sub(r"(?m)^\d\. ([^\n:]{1,40}):\n  ", r"## \1\n", text), is_wrapped):
        heading = passage.heading
        if (
            passage.is_ticked
            or (passage.is_item and wording.SETTLED.search(passage.text))
            or (passage.is_item and wording.OPTIONS_HEADING.search(heading))
        ):
            continue
        if passage.is_unticked and is_recent and wording.CHECKS_HEADING.search(heading):
            yield f"Not checked: {passage.text}"
            continue
        is_listed = wording.OPEN_HEADING.search(heading) and not wording.SETTLED.search(heading)
        if is_listed and passage.is_item and (is_recent or wording.PUT_OFF.search(heading) or is_wrapped):
            if not passage.is_nested:
                # A check that is still to be made reads like a fact without its heading.
                is_check = wording.CHECKS_HEADING.search(heading) and len(heading) < 60
                yield f"{heading}: {passage.text}" if is_check else passage.text.rstrip(":")
            continue
        sentences = [each for each in sentences_in(passage.text) if not wording.SETTLED.search(each)]
        for at, sentence in enumerate(sentences):
            is_left = any(cue.search(sentence) for cue in cues)
            is_optional = re.search(r"if you (?:want|plan)", sentence) and not wording.OPEN_HEADING.match(sentence)
            if is_left and not is_optional and not sentence.endswith(("?", "？", ":")):
                is_short = len(words_of(sentence)) < 4
                with_start = " ".join(sentences[: at + 1])
                if passage.is_item and len(with_start.encode()) <= FINDING_BYTES:
                    yield with_start  # An item's first words name its subject.
                elif at and (wording.REFERS_BACK.match(sentence) or is_short):
                    yield f"{sentences[at - 1]} {sentence}"
                elif not wording.REFERS_BACK.match(sentence):
                    yield sentence


def _faults_found(review: str) -> list[str]:
    """Return the first faults that a review lists, as items or as numbered headings."""
    faults = []
    for passage in passages_in(review):
        if any(wording.SETTLED.search(each) or re.search(r"(?i)fixed|resolved", each) for each in passage.headings):
            continue
        if passage.is_item and not passage.is_nested and wording.FAULTS_HEADING.search(passage.heading[:40]):
            faults.append(passage.text)
        elif re.match(r"\d+\. ", passage.heading) and any(map(wording.FAULTS_HEADING.search, passage.headings[:-1])):
            faults.append(passage.heading)
    return [tidied(fault) for fault in dict.fromkeys(faults) if not wording.SETTLED.search(fault)][:_MOST_FAULTS]


def _closing_offer(reply: str) -> str:
    """Return the next step that a reply ends by offering, or "" if it offers none, or only routine."""
    passages = passages_in(reply)
    for sentence in reversed(sentences_in(passages[-1].text) if passages else []):
        if ready := wording.READY_FOR.search(sentence):
            return f"Next: {ready[1]}"
        if action := offered_in(sentence):
            return f"Offered: {action}"
    return ""
