"""Steps: what was said and done in a session, in a form that does not depend on the client that recorded it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from vault_hook import codex
from vault_hook.kinds import DEFAULT_AGENT
from vault_hook.triggers import EDIT_TOOLS
from vault_sync.memory.format.literal import strip_control_codes
from vault_sync.redaction import PRIVATE, mask_private_text, redact

PROMPT_CHARACTERS, REPLY_CHARACTERS, PLAN_CHARACTERS = 30_000, 30_000, 30_000
PASTE_CHARACTERS = 3000  # of what was pasted into a prompt, or relayed by another agent
WITHHELD_REPLY = "[left out: it may tell of an excluded or hidden file]"
START = "start"  # the parent of a conversation's first line


class StepKind(StrEnum):
    """What a step is. The values are stored in sessions.sqlite."""

    PROMPT = "prompt"
    QUEUED = "queued"  # a prompt that was typed while Claude was busy
    COMMAND = "command"  # a slash command without arguments
    RELAYED = "relayed"  # a message from another agent or a scheduler, which arrives in the user's role
    REPLY = "reply"
    STOP_HOOK = "stop hook"  # another tool's hook made Claude go on after its closing reply
    ASIDE = "aside"  # a reply to that hook. It is stored as a REPLY, and `spoken` tells the two apart.
    CALL = "call"  # detail: what an edit changed, or a line for each file that a shell command names to change it
    SUCCESS = "success"  # detail: what the call made, as a commit's hash, a pull request's address or a task's number
    DOUBT = "doubt"  # the call exited with 0, but its output reads like a failure
    FAILURE = "failure"  # detail: the error's key line
    REFUSAL = "refusal"  # the client did not run the call
    REJECTION = "rejection"  # the user stopped the call; detail: the id of the line that says so
    INTERRUPT = "interrupt"
    PLAN = "plan"  # with a tool it is a proposal, approved if that call succeeded; without, it was approved before
    QUESTION = "question"  # detail: a line for each option, as label, tab, description; then a tab and the topic
    ANSWER = "answer"  # detail: the question
    DOCUMENT = "document"  # the prose of a markdown file that Claude wrote; detail: its path
    COMMIT = "commit"  # the message given to `git commit`
    PULL_REQUEST = "pull request"  # its title, a blank line, and its body
    REMOTE = "remote"  # the address of a repository that the session pushed to
    TODOS = "todos"  # the unfinished items of a list that is always written whole
    TASK = "task"  # a new task's subject
    TASK_STATUS = "task status"  # detail: the task's number
    TITLE = "title"  # detail: "custom" if the user chose it
    RECAP = "recap"
    COMPACTION = "compaction"  # the client's summary of everything before it
    COPY_END = "copy end"  # All before it was copied from another client's session. It is never stored.


class Client(StrEnum):
    """The program that recorded a session. The values are stored in sessions.sqlite."""

    CLAUDE_CODE = ""
    CODEX = "codex"
    CLAUDE_AI = "claude.ai"
    CHATGPT = "ChatGPT"


@dataclass(frozen=True)
class Step:
    """One thing that was said or done in a session. It is stored as a list, so a new field goes last."""

    kind: StepKind
    id: str  # the line's uuid; for a call and what came of it, the call's id
    time: str = ""
    text: str = ""
    tool: str = ""
    detail: str = ""  # see StepKind
    cwd: str = ""
    branch: str = ""
    parent: str = ""  # the id of the line before it in the conversation, where the client records that
    is_headless: bool = False  # the client was started by a program, not at a terminal
    client: str = Client.CLAUDE_CODE

    @property
    def is_edit(self) -> bool:
        """Whether it is a call that edits or writes a file."""
        return self.kind == StepKind.CALL and self.tool in EDIT_TOOLS


_NAMES_OWN_REMOTE = re.compile(r"\b(?:push|git remote|pr create)\b")
PASTED = re.compile(r"(?s)<pasted_content\b[^<>]*>(.*?)(?:</pasted_content\b[^<>]*>|\Z)")
_OPENS_A_TURN = (StepKind.PROMPT, StepKind.COMMAND, StepKind.PLAN)


def name_agent(client: str) -> str:
    """Return the name of the agent that speaks in a client's sessions."""
    return codex.AGENT if client == Client.CODEX else DEFAULT_AGENT


def drop_rewound_steps(steps: Sequence[Step]) -> list[Step]:
    """Return the steps without those that the user took back by rewinding.

    After a rewind, the new prompt follows the same line as an earlier prompt did. Parallel calls also share a parent,
    and are all live.
    """
    live: list[Step] = []
    turn_after: dict[str, int] = {}  # for a line, the position in `live` of the turn that follows it
    added: list[str] = []  # the keys of `turn_after`, oldest first
    last_reply, is_chained = "", False
    for step in steps:
        if step.kind in _OPENS_A_TURN and step.parent and not step.tool:
            start = turn_after.get(step.parent)
            if start is not None and (is_chained or step.parent != START):
                live[start:] = [each for each in live[start:] if each.kind == StepKind.TITLE and each.detail]
                while added and turn_after[added[-1]] >= start:
                    del turn_after[added.pop()]
                last_reply = ""
            # Bookkeeping lines may stand between a reply and the next prompt, so either can be the new parent.
            for line in dict.fromkeys((step.parent, last_reply)):
                if line and line not in turn_after:
                    turn_after[line] = len(live)
                    added.append(line)
        if step.kind in (StepKind.REPLY, StepKind.CALL, *_OPENS_A_TURN):
            last_reply = step.id if step.kind == StepKind.REPLY else ""
        is_chained = is_chained or step.parent not in ("", START)
        live.append(step)
    return live


def is_scripted(steps: Sequence[Step]) -> bool:
    """Whether a program ran the session. Some editors start the client as a script does, so prompts are counted too."""
    said = [step for step in steps if step.kind in (StepKind.PROMPT, StepKind.COMMAND, StepKind.ANSWER)]
    return len(said) == 1 and said[0].is_headless


def has_private_text(steps: Sequence[Step]) -> bool:
    """Whether any text was private or withheld. The client's own titles and summaries may then repeat it."""
    return any(step.text == WITHHELD_REPLY or (step.kind == StepKind.PROMPT and PRIVATE in step.text) for step in steps)


def remove_pasted(prompt: str) -> str:
    """Return what the user typed, without what the client marks as pasted in."""
    return PASTED.sub("\n", prompt).strip()


def list_remotes(steps: Sequence[Step]) -> list[str]:
    """Return the remotes that the session pushed to or made pull requests in. A file that names one does not count."""
    pushes = {step.id for step in steps if step.kind == StepKind.CALL and _NAMES_OWN_REMOTE.search(step.text)}
    return sorted({step.text for step in steps if step.kind == StepKind.REMOTE and (not step.id or step.id in pushes)})


def map_successes(steps: Sequence[Step]) -> dict[str, Step]:
    """Return the outcome of each call that exited with 0, by the call's id."""
    return {step.id: step for step in steps if step.kind in (StepKind.SUCCESS, StepKind.DOUBT)}


def redact_and_truncate(text: str, size: int) -> str:
    """Return the text redacted, and without its middle if it is too long. The cut is last, to split no secret."""
    text = mask_private_text(strip_control_codes(text)).strip()
    margin = size + 10_000
    whole = redact(text if len(text) <= 2 * margin else f"{text[:margin]}\n{text[-margin:]}")
    if len(whole) <= size:
        return whole
    head, tail = whole[: size // 2], whole[-size // 2 :]
    return f"{head}\n[… {max(len(text) - size, 1):,} characters left out …]\n{tail}"


def redact_prompt(text: str) -> str:
    """Return a prompt redacted. What the user typed is kept, and a long paste loses its middle."""

    def cut(pasted: re.Match[str]) -> str:
        return f"<pasted_content>{redact_and_truncate(pasted[1], PASTE_CHARACTERS)}</pasted_content>"

    return redact_and_truncate(
        PASTED.sub(cut, mask_private_text(strip_control_codes(text))) if "<pasted_content" in text else text,
        PROMPT_CHARACTERS,
    )


def normalize_time(timestamp: object) -> str:
    """Return an ISO timestamp in the form that steps use, or "" if it is not one."""
    try:
        moment = datetime.fromisoformat(str(timestamp))
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
        return moment.strftime("%Y-%m-%dT%H:%M:%SZ") if moment.year >= 2000 else ""
    except (ValueError, OverflowError):
        return ""
