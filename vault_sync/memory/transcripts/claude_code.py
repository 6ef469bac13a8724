"""Turns the lines of a Claude Code transcript into steps. All text is redacted here, before anything stores it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from vault_sync.memory.format.literal import shorten_to_line
from vault_sync.memory.transcripts.claude_code_tools import parse_call, parse_result
from vault_sync.memory.transcripts.clients import Entry, LineReader, Opening
from vault_sync.memory.transcripts.entries import get_string, join_text_blocks, list_blocks, remove_injected
from vault_sync.memory.transcripts.steps import (
    PASTE_CHARACTERS,
    PLAN_CHARACTERS,
    REPLY_CHARACTERS,
    START,
    Step,
    StepKind,
    normalize_time,
    redact_and_truncate,
    redact_prompt,
)
from vault_sync.redaction import redact

NEEDS_EARLIER_LINES = False

# The kinds of line that are read, and those known to hold only bookkeeping or a copy of another line.
_KNOWN = re.compile(
    r"user|assistant|system|queue-operation|(?:custom|ai)-title|pr-link|summary|progress|attachment|last-prompt|tag"
    r"|file-history-[a-z]+|api-request(?:-[a-z]+)?|(?:permission-)?mode|agent-(?:name|color|setting)|worktree-state"
    r"|bridge-session|cost-state|tools-used|call-started|atis-latch"
)
_BY_THE_USER = (StepKind.PROMPT, StepKind.QUEUED, StepKind.ANSWER, StepKind.REJECTION, StepKind.PLAN)
_BY_THE_CLIENT = re.compile(
    r"<(?:local-command-|bash-)|Caveat: The messages below|Base directory for this skill|Tool loaded\.$"
)
_BY_AN_AGENT = re.compile(
    r"<(?:task-notification|[a-z-]*(?:teammate|agent|session)-message)|Another Claude session sent a message"
    r'|\{"task_id":"\w+",'  # how some versions queue the notice of a task that runs in the background
)
_COMPACTED = "This session is being continued from a previous conversation"
_PLAN_OPENING = "Implement the following plan:"
_PLAN_CLOSING = "If you need specific details from before exiting plan mode"
_PULL_REQUEST = re.compile(r"https://([\w./-]{1,200}?)/(?:-/)?(?:pull|merge_requests)/\d+")
# These operate the client, and ask nothing of Claude.
_CLIENT_COMMANDS = re.compile(
    r"/(?:add-dir|agents|clear|compact|config|context|copy|cost|doctor|effort|exit|export|fast|help|hooks|ide|login"
    r"|logout|mcp|memory|model|permissions|plan|plugins?|quit|reload-plugins|remote-control|rename|resume|rewind"
    r"|sandbox|skills|stats|status|tasks|terminal-setup|theme|usage|vim)"
)


def is_known_line(entry: Entry) -> bool:
    """Whether Claude Code writes such lines, even if they hold no step."""
    return bool(_KNOWN.fullmatch(get_string(entry, "type")))


def read_opening(entry: Entry, file_stem: str) -> Opening | None:
    """Return the session that this line opens, or None if the line does not tell."""
    if entry.get("type") not in ("user", "assistant"):
        return None
    if entry.get("isSidechain"):
        return Opening()
    stated = str(entry.get("sessionId") or file_stem)
    # A file is named for its session, and may open with the lines of one that it was resumed from.
    session = file_stem if len(file_stem) == 36 and file_stem.count("-") == 4 else stated
    return Opening(session[:200], str(entry.get("cwd") or ""), str(entry.get("timestamp")), session != stated)


def make_line_reader() -> LineReader:
    return parse_line


def is_users_line(entry: Entry) -> bool:
    """Whether the line holds words of the user's."""
    is_shell_line = join_text_blocks(list_message_blocks(entry)).lstrip().startswith("<bash-input>")  # typed after `!`
    return (entry.get("type") == "user" and is_shell_line) or any(
        step.kind in _BY_THE_USER for step in parse_line(entry)
    )


def parse_line(entry: dict[str, Any]) -> list[Step]:
    """Return the steps in one line. A subagent's lines have none."""
    if entry.get("isSidechain"):
        return []
    match entry.get("type"):
        case "user" if entry.get("isCompactSummary") or not entry.get("isMeta"):
            return list(_parse_user_line(entry, _make_base_step(entry)))
        case "user" | "attachment" if _is_stop_hook(entry):
            return [replace(_make_base_step(entry), kind=StepKind.STOP_HOOK)]
        case "assistant" if not entry.get("isApiErrorMessage"):
            return list(_parse_assistant_line(entry, _make_base_step(entry)))
        case "queue-operation" if entry.get("operation") == "enqueue":
            said = _classify_user_text(join_text_blocks(entry.get("content")), _make_base_step(entry))
            is_prompt = said.kind == StepKind.PROMPT and said.text and not said.text.startswith("/")
            return [replace(said, kind=StepKind.QUEUED)] if is_prompt else []
        case "system" if entry.get("subtype") == "away_summary":
            recap = get_string(entry, "content").partition(" (disable")[0]
            return [replace(_make_base_step(entry), kind=StepKind.RECAP, text=redact_and_truncate(recap, 1000))]
        case "custom-title" | "ai-title":
            title = redact_and_truncate(get_string(entry, "customTitle", "aiTitle"), 200)
            detail = "custom" if entry["type"] == "custom-title" else ""
            return [replace(_make_base_step(entry), kind=StepKind.TITLE, text=title, detail=detail)]
        case "pr-link" if address := _PULL_REQUEST.match(get_string(entry, "prUrl")):
            return [replace(_make_base_step(entry), kind=StepKind.REMOTE, text=address[1])]
    return []


def list_message_blocks(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the content blocks of a line's message."""
    message = entry.get("message")
    return list_blocks(message.get("content") if isinstance(message, dict) else None)


def _is_stop_hook(entry: dict[str, Any]) -> bool:
    """Whether the line is a Stop hook's objection or context, either of which makes Claude go on."""
    if isinstance(attachment := entry.get("attachment"), dict):
        return (attachment.get("type"), attachment.get("hookEvent")) == ("hook_additional_context", "Stop")
    return join_text_blocks(list_message_blocks(entry)).startswith("Stop hook feedback")


def _extract_plan(prompt: str) -> str:
    """Return the approved plan with which the client opened a session, or "" if the prompt is something else."""
    if not prompt.startswith(_PLAN_OPENING):
        return ""
    return prompt.removeprefix(_PLAN_OPENING).partition(_PLAN_CLOSING)[0].strip()


def _make_base_step(entry: dict[str, Any]) -> Step:
    """Return a step with the fields that all steps of this line share."""
    cwd, branch = _clean_place(get_string(entry, "cwd")[:8000], get_string(entry, "gitBranch")[:8000])
    return Step(
        StepKind.PROMPT,
        shorten_to_line(get_string(entry, "uuid"), 100),
        normalize_time(entry.get("timestamp")),
        cwd=cwd,
        branch=branch,
        parent=START if entry.get("parentUuid", "") is None else shorten_to_line(get_string(entry, "parentUuid"), 100),
        is_headless=get_string(entry, "entrypoint").startswith("sdk") and "origin" not in entry,
    )


@lru_cache(maxsize=16)  # Nearly every line repeats the last one's.
def _clean_place(cwd: str, branch: str) -> tuple[str, str]:
    """Return a line's folder and branch as they may be stored."""
    return shorten_to_line(cwd, 1000), redact(shorten_to_line(branch, 1000))


def _parse_user_line(entry: dict[str, Any], line: Step) -> Iterator[Step]:
    """Yield the steps of a line in the user's role: tool results, an interruption, and what was said."""
    blocks = list_message_blocks(entry)
    for block in blocks:
        if block.get("type") == "tool_result":
            yield from parse_result(block, entry.get("toolUseResult"), line)
    text, origin = remove_injected(join_text_blocks(blocks)).strip(), entry.get("origin")
    if text.startswith("[Request interrupted by user"):
        yield replace(line, kind=StepKind.INTERRUPT)
        text = text.partition("]")[2]
    if entry.get("isCompactSummary"):
        said = replace(line, kind=StepKind.COMPACTION, text=redact_and_truncate(text, PLAN_CHARACTERS))
    else:
        said = _classify_user_text(text, line)
    if said.kind == StepKind.PROMPT and isinstance(origin, dict) and origin.get("kind", "human") != "human":
        said = replace(said, kind=StepKind.RELAYED)
    if said.text:
        yield said


def _classify_user_text(text: str, line: Step) -> Step:
    """Return the step for text that came as the user's, by who really wrote it. It has no text if the client did."""
    text = remove_injected(text).strip()
    if _BY_THE_CLIENT.match(text):
        return line
    if _BY_AN_AGENT.match(text):
        return replace(line, kind=StepKind.RELAYED, text=redact_and_truncate(text, PASTE_CHARACTERS))
    if text.startswith(_COMPACTED):
        return replace(line, kind=StepKind.COMPACTION, text=redact_and_truncate(text, PLAN_CHARACTERS))
    if plan := _extract_plan(text):
        return replace(line, kind=StepKind.PLAN, text=redact_and_truncate(plan, PLAN_CHARACTERS))
    if text.startswith("<command-"):
        name, words = (
            text.partition(f"<command-{tag}>")[2].partition("</command-")[0].strip() for tag in ("name", "args")
        )
        command = f"/{name.lstrip('/')}"
        if not name or (not words and _CLIENT_COMMANDS.fullmatch(command)):
            return line
        kind = StepKind.PROMPT if words else StepKind.COMMAND
        return replace(line, kind=kind, text=redact_prompt(f"{command} {words}"))
    return replace(line, text=redact_prompt(text))


def _parse_assistant_line(entry: dict[str, Any], line: Step) -> Iterator[Step]:
    """Yield the replies and tool calls in a line of Claude's."""
    message = entry.get("message")
    if isinstance(message, dict) and message.get("model") == "<synthetic>":
        return
    for block in list_message_blocks(entry):
        if block.get("type") == "text" and (
            text := redact_and_truncate(remove_injected(get_string(block, "text")), REPLY_CHARACTERS)
        ):
            yield replace(line, kind=StepKind.REPLY, text=text)
        elif block.get("type") == "tool_use" and isinstance(given := block.get("input"), dict):
            tool, id_ = shorten_to_line(get_string(block, "name"), 100), shorten_to_line(get_string(block, "id"), 100)
            yield from parse_call(replace(line, kind=StepKind.CALL, id=id_, tool=tool), given)
