"""How a project is worked on: the commands that its sessions really ran, and the files that most of them changed."""

import math
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from vault_sync.memory.briefing.items import Item, PastSession, ages_of, item_from, key_of
from vault_sync.memory.format.literal import as_span
from vault_sync.memory.projects.page import Section
from vault_sync.memory.sessions.findings import Command, Purpose

_LABELS = {Purpose.TEST: "Test", Purpose.CHECK: "Check", Purpose.BUILD: "Build", Purpose.RUN: "Run"}
_HALF_LIFE = 20  # sessions
_MUCH_USED = 1.5  # about two recent sessions
_INTERPRETER = re.compile(r"(?:ba|z)?sh|python[\d.]*|node|bun|deno|run|tsx")
_ONE_CASE = re.compile(r"\w\.[a-z]{1,4}\b|::| (?:-k|-run|-t|--filter|--grep)\b")
_HABIT_SESSIONS, _HABIT_SHARE = 3, 0.25


def commands_of(sessions: Sequence[PastSession]) -> list[Item]:
    """Returns one item for each command, the most used first. The best of each purpose comes before any second."""
    uses: defaultdict[str, list[tuple[float, PastSession, Command]]] = defaultdict(list)
    for age, session in zip(ages_of(sessions), sessions, strict=True):
        for command in session.note.commands:
            weight = 0.5 ** (age / _HALF_LIFE) * (1 + 0.3 * math.log(max(command.runs, 1)))
            uses[_family(command.text)].append((weight, session, command))
    items = sorted((_item(family, used) for family, used in uses.items()), key=lambda pair: -pair[1].score)
    best = {purpose: item for purpose, item in reversed(items) if purpose is not Purpose.RUN}
    # A command for one file says little once another of its purpose is known.
    kept = [item for _, item in items if item in best.values() or not _is_for_one_case(item.text.split("`")[1])]
    # Nor does a part of a task, as `lint:shell` is of `lint`, unless it is much used.
    by_text = {item.text: item for item in kept}
    wholes = {item: by_text.get(re.sub(r":[\w-]+`$", "`", item.text), item) for item in kept}
    kept = [item for item in kept if item in best.values() or item.score >= _MUCH_USED or wholes[item] is item]
    return sorted(kept, key=lambda item: item not in best.values())


def habits_of(sessions: Sequence[PastSession]) -> list[Item]:
    """Returns an item for each file at the top of the repository that work of any kind changes, such as a changelog."""
    working = [session for session in sessions if len(session.note.files) > 1]
    counts = Counter(file for session in working for file in session.note.files if "/" not in file)
    items = []
    for file, count in counts.most_common(2):
        is_prose = posixpath.splitext(file)[1].lower() in ("", ".md", ".rst", ".txt")
        if is_prose and count >= max(_HABIT_SESSIONS, _HABIT_SHARE * len(working)):
            latest = next(session for session in working if file in session.note.files)
            text, reason = f"Often updated along with the code: {as_span(file)}", f"{count} sessions changed it"
            items.append(item_from(latest, Section.COMMANDS, text, reason, count))
    return items


def _item(family: str, used: Sequence[tuple[float, PastSession, Command]]) -> tuple[Purpose, Item]:
    """The form that is shown is the most used one that is not for a single file or test."""
    weights: defaultdict[str, float] = defaultdict(float)
    by_session: dict[str, float] = {}
    for weight, session, command in used:
        weights[command.text] += weight
        by_session[session.path] = max(by_session.get(session.path, 0), weight)
    form = max(weights, key=lambda text: (not _is_for_one_case(text), weights[text]))
    latest, purpose = next((session, command.purpose) for _, session, command in used if command.text == form)
    score = sum(by_session.values()) * (0.5 if purpose is Purpose.RUN else 1)
    reason = f"it worked in {len(by_session)} sessions" if len(by_session) > 1 else "it worked in one session"
    text = f"{_LABELS[purpose]}: {as_span(form)}"
    return purpose, item_from(latest, Section.COMMANDS, text, reason, score, key_of(Section.COMMANDS, family))


def _is_for_one_case(command: str) -> bool:
    return bool(_ONE_CASE.search(command.removeprefix(_family(command))))


def _family(command: str) -> str:
    """Returns the command without its flags and files, so that `pytest -q` and `pytest tests/a.py` are one."""
    folder, joiner, rest = command.rpartition(" && ")
    words = rest.split()
    kept = words[:1]
    for word in words[1:]:
        is_operand = word == "." or word.startswith(("-", "'")) or "/" in word or re.search(r"\w\.\w+$|=", word)
        is_script = _INTERPRETER.fullmatch(kept[-1]) and (word == "-m" or re.fullmatch(r"[\w./-]+\.\w+", word))
        if is_operand and not is_script:
            break
        kept.append(word)
    return folder + joiner + " ".join(kept)
