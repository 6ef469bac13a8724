"""Finding an error and what cured it, and a struggle of many tries, in a session's tool calls.

A failed call opens a chain of tries at the same thing, which ends when one succeeds. Each stretch of the chain with
one error is an episode, and its cure is what was done before that error went away.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from vault_hook.shell import simple_commands, unwrapped
from vault_hook.signatures import signature
from vault_hook.triggers import EDIT_TOOLS, SHELL_TOOLS
from vault_sync.memory.sessions.transcript import Step, StepKind

STRUGGLE_FROM = 5
_HARD_FROM = 3
_CALLS_BETWEEN_TRIES = 40
_SETTING_UP = {"cd", "pushd", "popd", "source", ".", "export", "set", "unset", "echo", "printf", "sleep", "true", ":"}
_LOOKING = {
    *("ls", "cat", "head", "tail", "grep", "rg", "find", "which", "type", "command", "wc", "pwd", "test", "[", "[["),
    *("diff", "stat", "file", "tree", "sort", "uniq", "cut", "awk", "jq", "ps", "lsof", "less", "tee", "pgrep"),
}
_GIT_LOOKING = {"status", "diff", "log", "show", "grep", "blame", "rev-parse", "ls-files"}
_RUNNERS = re.compile(r"(?:uv|poetry|pipenv|pdm|hatch|conda) run|(?:bundle|pnpm|npm) exec|python[\d.]* -m|npx|uvx|bunx")
_INLINE = re.compile(r"\b(?:python[\d.]*|node|ruby|perl|elixir|php) +(?:-[ce]\b|-? *<<)")
_BY_THE_SHELL = re.compile(r"command not found|\bcd:|No module named")
_CONFIGURATION = re.compile(
    r"(?i)\.(?:toml|ini|cfg|ya?ml|json|lock|env|conf|gradle)$|config|requirements|(?:make|docker|gem)file"
)


@dataclass(frozen=True)
class Call:
    step: Step
    outcome: Step

    @cached_property
    def commands(self) -> list[list[str]]:
        """Those that do its work, without what only runs them."""
        if self.step.tool not in SHELL_TOOLS:
            return [[self.step.tool, self.step.text]]
        found = []
        for words in filter(None, map(unwrapped, simple_commands(self.step.text))):
            runner = _RUNNERS.match(" ".join(words[:2]))
            words = unwrapped(words[len(runner[0].split()) :]) or words if runner else words
            found += [] if words[0] in _SETTING_UP else [words]
        return [words for words in found if not _only_looks(words)] or found[:1]

    @property
    def only_looks(self) -> bool:
        return self.step.tool not in SHELL_TOOLS or all(map(_only_looks, self.commands))

    @property
    def failed(self) -> bool:
        return self.outcome.kind == StepKind.FAILURE


@dataclass(frozen=True)
class Episode:
    failures: tuple[Call, ...]
    cure: tuple[Step, ...]  # edits and commands; empty for a struggle that was not won


def calls_in(steps: Sequence[Step]) -> list[Call]:
    outcomes = {step.id: step for step in steps if step.kind in (StepKind.SUCCESS, StepKind.DOUBT, StepKind.FAILURE)}
    return [Call(step, outcomes[step.id]) for step in steps if step.kind == StepKind.CALL and step.id in outcomes]


def find_episodes(steps: Sequence[Step]) -> list[Episode]:
    calls = [call for call in calls_in(steps) if call.step.tool not in EDIT_TOOLS or not call.failed]
    episodes: list[Episode] = []
    taken: set[int] = set()
    for start, call in enumerate(calls):
        if call.failed and start not in taken and call.commands:
            tries = _tries(calls, start)
            taken.update(tries)
            found = list(_episodes(calls, tries))
            failures = tuple(calls[at] for at in tries if calls[at].failed)
            if not found and len(failures) >= STRUGGLE_FROM:
                is_won = not calls[tries[-1]].failed
                found = [Episode(failures, _cure(calls, tries[-2], tries[-1]) if is_won else ())]
            episodes += found
    return episodes


def _tries(calls: list[Call], start: int) -> list[int]:
    """A loose likeness counts only when no close one follows, since it may be a mere look at the problem."""
    tries = [start]
    while calls[tries[-1]].failed:
        last = tries[-1]
        later = [
            at
            for at in range(last + 1, min(last + 1 + _CALLS_BETWEEN_TRIES, len(calls)))
            if calls[at].outcome.kind != StepKind.DOUBT
        ]
        likeness = {at: _likeness(calls[last], calls[at]) for at in later}
        near = later[: 3 if calls[last].only_looks else 8]
        close = [at for at in (near if calls[last].only_looks else later) if likeness[at] == 2]
        if not (following := close or [at for at in near if likeness[at] == 1]):
            break
        tries.append(following[0])
    return tries


def _episodes(calls: list[Call], tries: list[int]) -> Iterator[Episode]:
    if calls[tries[-1]].failed or calls[tries[0]].step.tool not in SHELL_TOOLS:
        return
    under_way = {call.step.text for call in calls[: tries[0]] if call.step.tool in EDIT_TOOLS}
    for _, group in groupby(tries[:-1], lambda at: signature(calls[at].outcome.detail or calls[at].outcome.text)):
        stretch = list(group)
        first, cure = calls[stretch[0]], _cure(calls, stretch[-1], tries[tries.index(stretch[-1]) + 1])
        is_scratch = _INLINE.search(first.step.text) and not _BY_THE_SHELL.search(first.outcome.text)
        # A slip in a file that Claude is still writing is the ordinary run of work, unless it was hard to find.
        is_slip = all(s.tool in EDIT_TOOLS and s.text in under_way and not _CONFIGURATION.search(s.text) for s in cure)
        is_last = stretch[-1] == tries[-2]
        was_hard = len(stretch) >= _HARD_FROM or (is_last and len(tries) > _HARD_FROM)
        if cure and first.outcome.text and not is_scratch and (was_hard or not is_slip):
            yield Episode(tuple(calls[at] for at in stretch), cure)


def _cure(calls: list[Call], failed: int, tried: int) -> tuple[Step, ...]:
    between = [call for call in calls[failed + 1 : tried] if not call.failed]
    edits = [call for call in between if call.step.tool in EDIT_TOOLS]
    acts = [call for call in between if not call.only_looks and not _INLINE.search(call.step.text)]
    changed = [] if calls[tried].step.text == calls[failed].step.text else [calls[tried]]
    if calls[failed].only_looks:  # That a look finds something else later is no cure.
        edits = acts = []
    if changed and _BY_THE_SHELL.search(calls[failed].outcome.text):
        edits = []
    return tuple(
        call.step for call in calls[failed + 1 : tried + 1] if any(call is each for each in edits + acts + changed)
    )


def _likeness(failed: Call, later: Call) -> int:
    """2 for the same thing again, 1 for something of its kind."""
    if failed.step.tool != later.step.tool or (later.only_looks and not failed.only_looks):
        return 0
    return max((_command_likeness(one, other) for one in failed.commands for other in later.commands), default=0)


def _command_likeness(one: list[str], other: list[str]) -> int:
    mine, theirs = (
        {word.rstrip("/").rpartition("/")[2] for word in words[1:] if not word.startswith("-")}
        for words in (one, other)
    )
    if one[0].split("-") == other[:2] or other[0].split("-") == one[:2]:
        return 2  # docker-compose, then docker compose
    if one[0].rstrip("0123456789.") != other[0].rstrip("0123456789."):
        return int(bool(mine) and mine == theirs and _only_looks(one) == _only_looks(other))  # npm, then pnpm
    if mine == theirs or (mine and mine <= theirs) or len(mine & theirs) * 2 > len(mine | theirs):
        return 2
    verbs = [words[1] for words in (one, other) if words[1:] and words[1].isalpha()]
    other_files = all(any("." in word for word in only) for only in (mine - theirs, theirs - mine))
    return int(not (_only_looks(one) or other_files) and len(set(verbs)) < 2 and one[0] not in ("Read", "WebFetch"))


def _only_looks(words: list[str]) -> bool:
    asks = any(re.fullmatch(r"--(?:help|version|list|markers|collect-only|dry-run)", word) for word in words)
    is_git_look = words[0] == "git" and bool(_GIT_LOOKING.intersection(words[1:2]))
    return words[0] in _LOOKING or is_git_look or asks or words[:2] == ["sed", "-n"]
