"""Turns Claude Code's tool calls and their results into steps."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from vault_hook.failures import is_failure_output
from vault_hook.shell import list_invocations
from vault_hook.shell_files import list_files_changed
from vault_hook.signatures import excerpt_error, find_cause_line
from vault_hook.triggers import EDIT_TOOLS, SHELL_TOOLS
from vault_sync.memory.format.literal import shorten_to_line
from vault_sync.memory.transcripts.entries import get_string, join_text_blocks, list_blocks, remove_injected
from vault_sync.memory.transcripts.git_calls import find_created_ids, find_remote, parse_git_command
from vault_sync.memory.transcripts.steps import PLAN_CHARACTERS, PROMPT_CHARACTERS, Step, StepKind, redact_and_truncate

_COMMAND_CHARACTERS, _CHANGED_LINES = 1000, 5
_LONGEST_COMMAND, _MOST_FILES = 100_000, 100
_MAY_CHANGE_FILES = re.compile(r"(?i)(?<!2)>|\b(?:tee|rm|mv|cp|sed|perl|touch|truncate)\b|-(?:content|item|file)\b")
_NO_FILE = re.compile(r"^/dev/|\{\}|\n|\[(?:private|redacted)")
_REJECTED = re.compile(r"The user doesn't want to|Permission to use .* was rejected")
_REASON = re.compile(r"(?:reason for the rejection|the user said):\s*(.*?)(?:\n\nNote: .*)?$", re.DOTALL)
_NEVER_RAN = re.compile(
    r"requires approval|requested permissions|was blocked|has been denied|PreToolUse:|hard rule|^\[Request interrupted"
    r"|^<tool_use_error>(?:Sibling|Cancelled|InputValidation|Blocked)"
)
_SECRET_FILE = re.compile(r"(?i)(?:^|[/\\])\.env|secret|credential|\.pem$|\.key$")
_ANSWERED = re.compile(r"User has answered your questions?|Your questions have been answered")
_ANSWER = re.compile(r'"([^\n]{1,1000}?)"="(.{0,3000}?)"(?=, "|\. You can| user notes|\.?\Z)', re.DOTALL)


def parse_call(call: Step, given: dict[str, Any]) -> Iterator[Step]:
    """Yield the step for a call, and then a step for each plan, question, task or commit in its arguments."""
    if call.tool == "TodoWrite":
        todos = (
            get_string(todo, "content") for todo in list_blocks(given.get("todos")) if todo.get("status") != "completed"
        )
        yield replace(
            call,
            kind=StepKind.TODOS,
            text=redact_and_truncate("\n".join(shorten_to_line(todo, 2000) for todo in todos), 2000),
        )
    elif call.tool in SHELL_TOOLS:
        command = get_string(given, "command")
        changed = "\n".join(_list_files_of_command(call, command))
        yield replace(call, text=redact_and_truncate(command, _COMMAND_CHARACTERS), detail=changed)
        yield from parse_git_command(call, command)
    else:
        path = redact_and_truncate(get_string(given, "file_path", "notebook_path", "url"), 1000)
        may_quote = not _SECRET_FILE.search(path)
        yield replace(call, text=path, detail=_summarize_edit(given) if call.tool in EDIT_TOOLS and may_quote else "")
        if may_quote:
            yield from (step for step in _parse_call_content(call, given, path) if step.text)


def parse_result(block: dict[str, Any], structured: object, line: Step) -> Iterator[Step]:
    """Yield how a call ended, and then the answers or the remote that its result tells."""
    output, step = (
        join_text_blocks(block.get("content")),
        replace(line, id=shorten_to_line(get_string(block, "tool_use_id"), 100)),
    )
    if block.get("is_error"):
        yield _make_failure_step(step, output, line.id)
        return
    yield _make_success_step(step, output)
    if remote := find_remote(output):
        yield replace(step, kind=StepKind.REMOTE, text=redact_and_truncate(remote, 300))
    for question, answer in _read_answers(output, structured):
        yield replace(
            step,
            kind=StepKind.ANSWER,
            text=redact_and_truncate(answer, PROMPT_CHARACTERS),
            detail=redact_and_truncate(question, 1000),
        )


def _list_files_of_command(call: Step, command: str) -> list[str]:
    """Return the files that a shell command writes, moves or deletes. Private text and secrets name none."""
    if not (call.cwd and _MAY_CHANGE_FILES.search(command)):
        return []
    line = redact_and_truncate(command, _LONGEST_COMMAND)
    invocations = list_invocations(line, call.cwd, is_powershell=call.tool == "PowerShell")
    files = dict.fromkeys(file for invocation in invocations for file in list_files_changed(invocation))
    return [file for file in files if not _NO_FILE.search(file)][:_MOST_FILES]


def _parse_call_content(call: Step, given: dict[str, Any], path: str) -> Iterator[Step]:
    """Yield the plan, questions, task or markdown document that a call's arguments hold."""
    match call.tool:
        case "ExitPlanMode":
            yield replace(
                call, kind=StepKind.PLAN, text=redact_and_truncate(get_string(given, "plan"), PLAN_CHARACTERS)
            )
        case "AskUserQuestion":
            for question in list_blocks(given.get("questions")):
                options = "\n".join(
                    "\t".join(
                        shorten_to_line(redact_and_truncate(get_string(option, key), 400), 1600)
                        for key in ("label", "description")
                    )
                    for option in list_blocks(question.get("options"))[:10]
                )
                options += f"\n\t{shorten_to_line(redact_and_truncate(get_string(question, 'header'), 100))}"
                yield replace(
                    call,
                    kind=StepKind.QUESTION,
                    text=redact_and_truncate(get_string(question, "question"), 1000),
                    detail=options,
                )
        case "TaskCreate":
            yield replace(call, kind=StepKind.TASK, text=redact_and_truncate(get_string(given, "subject"), 400))
        case "TaskUpdate":
            number = shorten_to_line(str(given.get("taskId", "")), 20)
            yield replace(
                call,
                kind=StepKind.TASK_STATUS,
                text=redact_and_truncate(get_string(given, "status"), 20),
                detail=number,
            )
        case "Write" if path.lower().endswith(".md"):
            prose = "".join(redact_and_truncate(get_string(given, "content"), 100_000).split("```")[::2])
            yield replace(call, kind=StepKind.DOCUMENT, text=redact_and_truncate(prose, PLAN_CHARACTERS), detail=path)


def _make_success_step(step: Step, output: str) -> Step:
    """Return the outcome of a call that exited with 0: a doubt if its output reads like a failure, else a success."""
    if (made := find_created_ids(output)) or not is_failure_output(output):
        return replace(step, kind=StepKind.SUCCESS, detail=made)
    return _attach_error(replace(step, kind=StepKind.DOUBT), output)


def _make_failure_step(step: Step, output: str, line_id: str) -> Step:
    """Return the outcome of a call that gave an error: the user stopped it, it never ran, or it failed."""
    if _REJECTED.match(output):
        reason = _REASON.search(output[:20_000])
        return replace(
            step,
            kind=StepKind.REJECTION,
            text=redact_and_truncate(reason[1], PROMPT_CHARACTERS) if reason else "",
            detail=line_id,
        )
    if _NEVER_RAN.search(output[:400]):
        return replace(step, kind=StepKind.REFUSAL)
    return _attach_error(replace(step, kind=StepKind.FAILURE), output)


def _attach_error(step: Step, output: str) -> Step:
    """Return the step with a redacted excerpt of the output, and the error's key line."""
    error = redact_and_truncate(remove_injected(output), 40_000)
    return replace(step, text=excerpt_error(error), detail=find_cause_line(error))


def _read_answers(output: str, structured: object) -> list[tuple[str, str]]:
    """Return each question with its answer. The text of the result is ambiguous where an answer has quotes."""
    if isinstance(structured, dict) and isinstance(answers := structured.get("answers"), dict):
        return [(question, answer) for question, answer in answers.items() if isinstance(answer, str)]
    return _ANSWER.findall(output[:20_000]) if _ANSWERED.match(output) else []


def _summarize_edit(given: dict[str, Any]) -> str:
    """Return the first lines that an edit removes and adds, marked with - and +."""
    old, new = (redact_and_truncate(get_string(given, key), 20_000) for key in ("old_string", "new_string"))
    return "\n".join([*_list_lines_only_in(old, new, "-"), *_list_lines_only_in(new, old, "+")])


def _list_lines_only_in(text: str, other: str, sign: str) -> list[str]:
    """Return the first lines of `text` that `other` lacks, each after `sign`."""
    shared = {"", *map(str.strip, other.split("\n"))}
    return [f"{sign} {line[:160]}" for line in map(str.strip, text.split("\n")) if line not in shared][:_CHANGED_LINES]
