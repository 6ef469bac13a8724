"""What the detectors found in a session, as entries for the notebook."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vault_hook.signatures import signature
from vault_hook.triggers import EDIT_TOOLS
from vault_sync.memory.format.literal import as_code, as_line, as_span, one_line
from vault_sync.memory.mistakes.corrections import Correction, find_corrections
from vault_sync.memory.mistakes.fixes import STRUGGLE_FROM, Episode, find_episodes
from vault_sync.memory.mistakes.notebook import Mistake
from vault_sync.memory.sessions.transcript import Step, StepKind
from vault_sync.vault.records import short_id

_CURE_STEPS = 4


@dataclass(frozen=True)
class Pitfall:
    entry: Mistake  # with no path and no project yet
    source: Step
    files: tuple[str, ...] = ()


def find_pitfalls(steps: Sequence[Step], root: str, project_id: str) -> Iterator[Pitfall]:
    """Ids follow from the content, so the same pitfall found on two machines is one entry."""
    for episode in find_episodes(steps):
        yield _of_episode(episode, root, project_id)
    for correction in find_corrections(steps):
        yield _of_correction(correction, root, project_id)


def relative(path: str, root: str) -> str:
    for start in (root, os.path.realpath(root)):
        if root and path.startswith((start + "/", start + "\\")):
            return path[len(start) + 1 :].replace("\\", "/")
    return path


def _of_episode(episode: Episode, root: str, project_id: str) -> Pitfall:
    first, tries = episode.failures[0], len(episode.failures)
    error = first.outcome.detail or max(first.outcome.text.split("\n"), key=len)
    program = " ".join(word for word in first.commands[0][:2] if re.fullmatch(r"\w[\w.-]*", word))
    title = f"{program} fails: {error}" if program.partition(" ")[0] not in error else error.rpartition("line 1: ")[2]
    # Only an error that says something particular goes under its own heading, where it is matched.
    output = f"\n\n{as_code(first.outcome.text)}" if first.outcome.text and not first.outcome.detail else ""
    entry = Mistake(
        "",
        short_id(project_id, signature(first.outcome.detail) or f"{program} {signature(error)}"),
        one_line(title.replace(root + "/", "") if root else title, 100),
        "candidate",
        problem=f"{_described(first.step, root)} failed{f' {tries} times' if tries > 1 else ''}.{output}",
        error=as_code(first.outcome.detail) if first.outcome.detail else "",
        fix="\n".join(_cure_item(step, root) for step in episode.cure[-_CURE_STEPS:]),
        found="struggle" if tries >= STRUGGLE_FROM else "fix",
    )
    return Pitfall(entry, first.step, tuple(step.text for step in episode.cure if step.tool in EDIT_TOOLS))


def _of_correction(correction: Correction, root: str, project_id: str) -> Pitfall:
    said, before = correction.said, correction.before
    doing = (
        f"Claude said: {as_line(before.text, 240)}"
        if before.kind == StepKind.REPLY
        else f"Claude tried: {_described(before, root)}"
    )
    entry = Mistake(
        "",
        short_id(project_id, *said.text.casefold().split()),
        one_line(said.text, 100),
        "candidate",
        rule=as_line(said.text, 300),
        problem=doing,
        fix=as_line(correction.answer, 240),
        found="correction",
    )
    return Pitfall(entry, said)


def _cure_item(step: Step, root: str) -> str:
    if step.tool not in EDIT_TOOLS:
        return f"- Run {as_span(step.text, 400)}"
    lines = "".join(f"\n    - {as_span(line, 200)}" for line in step.detail.splitlines())
    return f"- Change {as_span(relative(step.text, root))}{lines}"


def _described(step: Step, root: str) -> str:
    if step.tool == "Bash":
        return as_span(step.text, 240)
    return f"{step.tool} {as_span(relative(step.text, root))}" if step.text else step.tool
