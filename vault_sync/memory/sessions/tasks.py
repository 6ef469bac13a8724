"""The tasks that a session left unticked in its note, and ticking one off."""

import re

from vault_sync.errors import InputError
from vault_sync.memory.format.parts import find_part, split_parts
from vault_sync.memory.sessions.note import DIALOGUE, TASKS
from vault_sync.operations.ui import TASK_KEY_PREFIX
from vault_sync.vault.derived import compute_line_id
from vault_sync.vault.markdown import parse_document

UNTICKED_TASK = re.compile(r"(?m)^- \[ \] (?!~~)(.+)")


def make_task_key(task: str) -> str:
    """Return the key of a task's line in a briefing. It changes whenever the task's words do."""
    return TASK_KEY_PREFIX + compute_line_id(task)


def tick_task(text: str, key: str) -> str:
    """Return a session note with the task of this key ticked. Raise InputError if it has no such unticked task."""
    section = find_part(split_parts(text.partition(f"\n## {DIALOGUE}\n")[0]), TASKS).source
    lines, without_comments = section.split("\n"), parse_document(section, 0).text.split("\n")
    for number, line in enumerate(without_comments):
        if (task := UNTICKED_TASK.match(line)) and make_task_key(task[1]) == key:
            lines[number] = lines[number].replace("[ ]", "[x]", 1)
            return text.replace(section, "\n".join(lines), 1)
    raise InputError("That task has changed meanwhile, so nothing was done.")
