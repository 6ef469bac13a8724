"""Claude Code's transcript, as the steps worth keeping. Each line stands alone, so reading can stop and go on anywhere.

The format is not stable: whatever is not understood is skipped. All text is redacted here, before anything stores it.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Any

from vault_hook.signatures import key_line, lines_of
from vault_hook.triggers import EDIT_TOOLS, SHELL_TOOLS
from vault_sync.memory.format.literal import clean, one_line
from vault_sync.redaction import redact, without_private
from vault_sync.vault.note import open_regular

MAX_LINE_BYTES = 64_000_000
PROMPT_CHARACTERS, REPLY_CHARACTERS = 3000, 8000
_COMMAND_CHARACTERS, _CHANGED_LINES = 1000, 5
_INJECTED = re.compile(r"<(system-reminder|vault-memory|ide_[a-z_]+|user-prompt-submit-hook)>")
_NOT_SPEECH = re.compile(r"<(?:local-command-|task-notification|bash-|teammate-message)|Caveat: The messages below")
_COMPACTED = "This session is being continued from a previous conversation"
_REJECTED = re.compile(r"The user doesn't want to|Permission to use .* was rejected")
_REASON = re.compile(r"(?:reason for the rejection|the user said):\s*(.*?)(?:\n\nNote: .*)?$", re.DOTALL)
_NEVER_RAN = re.compile(
    r"requires approval|requested permissions|was blocked|has been denied|PreToolUse:|hard rule|^\[Request interrupted"
    r"|^<tool_use_error>(?:Sibling|Cancelled|InputValidation|Blocked)"
)
_FAILED_ANYWAY = re.compile(
    r"\b[1-9]\d* (?:failed|failures?|errors?)\b|^(?:error|fatal|FAILED|Traceback)", re.MULTILINE
)
_SECRET_FILE = re.compile(r"(?i)(?:^|[/\\])\.env|secret|credential|\.pem$|\.key$")


class StepKind(StrEnum):
    """What a step is. The values are stored in sessions.sqlite."""

    PROMPT = "prompt"
    QUEUED = "queued"  # a prompt that was typed while Claude was busy
    REPLY = "reply"
    CALL = "call"
    SUCCESS = "success"
    DOUBT = "doubt"  # the call exited with 0, but its output reads like a failure
    FAILURE = "failure"
    REFUSAL = "refusal"  # the client did not run the call
    REJECTION = "rejection"  # the person stopped the call
    INTERRUPT = "interrupt"
    TODOS = "todos"
    TITLE = "title"
    RECAP = "recap"


@dataclass(frozen=True)
class Step:
    """One thing that was said or done in a session."""

    kind: StepKind
    id: str  # the line's uuid; for a call and what came of it, the call's id
    time: str = ""
    text: str = ""
    tool: str = ""
    detail: str = ""  # of an edit, what it changed; of a failure, its key line; of a rejection, the line's uuid
    cwd: str = ""
    branch: str = ""


def read_lines(file: Path, offset: int) -> Iterator[tuple[dict[str, Any], int]]:
    """Each whole line from `offset` on, with the offset after it. A half-written last line is left for later."""
    with (
        open_regular(Path(os.path.realpath(file)), sys.maxsize) as raw,
        open(raw.fileno(), "rb", closefd=False) as lines,
    ):
        lines.seek(offset)
        while line := lines.readline(MAX_LINE_BYTES):
            offset += len(line)
            try:
                entry = json.loads(line.decode("utf-8-sig", "replace"))
            except (ValueError, RecursionError):
                if not line.endswith(b"\n") and len(line) < MAX_LINE_BYTES:
                    return
                entry = None
            yield entry if isinstance(entry, dict) else {}, offset


def steps_of(entry: dict[str, Any]) -> list[Step]:
    if entry.get("isSidechain"):
        return []
    cwd, branch = (one_line(_string(entry, key), 1000) for key in ("cwd", "gitBranch"))
    line = Step(
        StepKind.PROMPT,
        one_line(_string(entry, "uuid"), 100),
        _utc(entry.get("timestamp")),
        cwd=cwd,
        branch=redact(branch),
    )
    match entry.get("type"):
        case "user" if not (entry.get("isMeta") or entry.get("isCompactSummary")):
            return list(_of_user(entry, line))
        case "assistant" if not entry.get("isApiErrorMessage"):
            return list(_of_assistant(entry, line))
        case "queue-operation" if entry.get("operation") == "enqueue":
            text = _speech(entry.get("content"))
            return [replace(line, kind=StepKind.QUEUED, text=text)] if text and not text.startswith("/") else []
        case "system" if entry.get("subtype") == "away_summary":
            return [
                replace(
                    line, kind=StepKind.RECAP, text=_kept(_string(entry, "content").partition(" (disable")[0], 1000)
                )
            ]
        case "custom-title" | "ai-title":
            return [replace(line, kind=StepKind.TITLE, text=_kept(_string(entry, "customTitle", "aiTitle"), 200))]
    return []


def blocks_of(entry: dict[str, Any]) -> list[dict[str, Any]]:
    message = entry.get("message")
    return _blocks(message.get("content") if isinstance(message, dict) else None)


def _of_user(entry: dict[str, Any], line: Step) -> Iterator[Step]:
    blocks = blocks_of(entry)
    for block in blocks:
        if block.get("type") == "tool_result":
            yield _outcome(block, line)
    origin = entry.get("origin")
    if isinstance(origin, dict) and origin.get("kind", "human") != "human":
        return
    if (text := _speech(blocks)).startswith("[Request interrupted by user"):
        yield replace(line, kind=StepKind.INTERRUPT)
        text = text.partition("]")[2].strip()
    if text:
        yield replace(line, kind=StepKind.PROMPT, text=text)


def _outcome(block: dict[str, Any], line: Step) -> Step:
    output, step = _text_of(block.get("content")), replace(line, id=one_line(_string(block, "tool_use_id"), 100))
    if not block.get("is_error"):
        # Piped through `tail`, a failed command exits with 0.
        return replace(step, kind=StepKind.DOUBT if _FAILED_ANYWAY.search(output[-600:]) else StepKind.SUCCESS)
    if _REJECTED.match(output):
        reason = _REASON.search(output[:20_000])
        return replace(
            step, kind=StepKind.REJECTION, text=_kept(reason[1], PROMPT_CHARACTERS) if reason else "", detail=line.id
        )
    if _NEVER_RAN.search(output[:400]):
        return replace(step, kind=StepKind.REFUSAL)
    error = _kept(_without_injected(output), 40_000)
    lines, key = [each for each in lines_of(error) if not re.fullmatch(r"Exit code \d+", each)], key_line(error)
    at = lines.index(key) if key in lines else max(len(lines) - 3, 0)
    return replace(step, kind=StepKind.FAILURE, text="\n".join(lines[at : at + 3]), detail=key)


def _of_assistant(entry: dict[str, Any], line: Step) -> Iterator[Step]:
    message = entry.get("message")
    if isinstance(message, dict) and message.get("model") == "<synthetic>":
        return
    for block in blocks_of(entry):
        if block.get("type") == "text" and (text := _kept(_without_injected(_string(block, "text")), REPLY_CHARACTERS)):
            yield replace(line, kind=StepKind.REPLY, text=text)
        elif block.get("type") == "tool_use" and isinstance(given := block.get("input"), dict):
            tool, id_ = one_line(_string(block, "name"), 100), one_line(_string(block, "id"), 100)
            yield _call(replace(line, kind=StepKind.CALL, id=id_, tool=tool), given)


def _call(step: Step, given: dict[str, Any]) -> Step:
    if step.tool == "TodoWrite":
        todos = (_string(todo, "content") for todo in _blocks(given.get("todos")) if todo.get("status") != "completed")
        return replace(step, kind=StepKind.TODOS, text=_kept("\n".join(one_line(todo, 2000) for todo in todos), 2000))
    if step.tool in SHELL_TOOLS:
        return replace(step, text=_kept(_string(given, "command"), _COMMAND_CHARACTERS))
    path = _kept(_string(given, "file_path", "notebook_path", "url"), 1000)
    if step.tool not in EDIT_TOOLS or _SECRET_FILE.search(path):
        return replace(step, text=path)
    old, new = (_kept(_string(given, key), 20_000) for key in ("old_string", "new_string"))
    return replace(step, text=path, detail="\n".join([*_only_in(old, new, "-"), *_only_in(new, old, "+")]))


def _only_in(text: str, other: str, sign: str) -> list[str]:
    shared = {"", *map(str.strip, other.split("\n"))}
    return [f"{sign} {line[:160]}" for line in map(str.strip, text.split("\n")) if line not in shared][:_CHANGED_LINES]


def _speech(content: object) -> str:
    text = _without_injected(_text_of(content)).strip()
    if _NOT_SPEECH.match(text) or text.startswith(_COMPACTED):
        return ""
    if text.startswith("<command-"):
        name, words = (
            text.partition(f"<command-{tag}>")[2].partition("</command-")[0].strip() for tag in ("name", "args")
        )
        text = f"/{name.lstrip('/')} {words}" if words else ""
    return _kept(text, PROMPT_CHARACTERS)


def _without_injected(text: str) -> str:
    pieces, position = [], 0
    while (tag := _INJECTED.search(text, position)) and (end := text.find(f"</{tag[1]}>", tag.end())) >= 0:
        pieces.append(text[position : tag.start()])
        position = end + len(tag[0]) + 1
    return "".join(pieces) + text[position:]


def _kept(text: str, size: int) -> str:
    """Redacted, and if too long without its middle. The cut comes last, so that it cannot split a secret."""
    text = without_private(clean(text)).strip()
    margin = size + 10_000
    whole = redact(text if len(text) <= 2 * margin else f"{text[:margin]}\n{text[-margin:]}")
    if len(whole) <= size:
        return whole
    head, tail = whole[: size // 2], whole[-size // 2 :]
    return f"{head}\n[… {max(len(text) - size, 1):,} characters left out …]\n{tail}"


def _blocks(content: object) -> list[dict[str, Any]]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def _text_of(content: object) -> str:
    return "\n".join(_string(block, "text") for block in _blocks(content) if block.get("type") == "text")


def _string(entry: dict[str, Any], *keys: str) -> str:
    return next((value for key in keys if isinstance(value := entry.get(key), str)), "")


def _utc(timestamp: object) -> str:
    try:
        moment = datetime.fromisoformat(str(timestamp))
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
        return moment.strftime("%Y-%m-%dT%H:%M:%SZ") if moment.year >= 2000 else ""
    except (ValueError, OverflowError):
        return ""
