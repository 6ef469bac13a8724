"""Codex's threads that span files, and what stands in them that is not the person's or no call."""

import json
from unittest import mock

import pytest

from tests.rollouts import Rollout
from vault_sync.memory.sessions.past import find_transcripts
from vault_sync.memory.transcripts import codex
from vault_sync.memory.transcripts.codex import extract_typed_text
from vault_sync.memory.transcripts.opening import zstd
from vault_sync.memory.transcripts.transcript import count_skipped_lines, read_steps

HERONS = "Plan the move of the heron service, please."


@pytest.fixture
def rollout(home, api):
    return lambda **more: Rollout(home / ".codex/sessions/2026/03/01", api, **more)


def steps_in(talk):
    return [step for steps, _ in read_steps(talk.file, 0) for step in steps]


@pytest.mark.parametrize("order", [(0, 1, 2), (2,), (2, 0, 1, 2)])
def test_a_thread_in_several_files_is_one_note_without_what_was_taken_back(start, rollout, order):
    memory, first = start(), rollout().exchange(f"{HERONS} Use <private>zq9host77</private>.", "Planned.")
    second = first.exchange("Then the okapi.", "Fine.").continued(5).exchange("Then the zebra.", "It is on zq9host77.")
    third = second.continued(5).exchange("Last the llama.", "Fine.")
    *_, note = ([first, second, third][at].note(memory) for at in order)
    dialogue = note.partition("## Dialogue")[2]
    assert [dialogue.count(word) for word in ("heron", "okapi", "zebra", "llama", "zq9host77")] == [1, 0, 1, 1, 0]


def test_the_earlier_file_may_be_archived_and_compressed_or_gone(start, rollout, home):
    memory, archived, gone = start(), rollout().exchange(HERONS, "Planned."), rollout().exchange(HERONS, "Planned.")
    gone.note(memory)
    (archive := home / ".codex/archived_sessions").mkdir()
    (archive / f"{archived.file.name}.zst").write_bytes(zstd.compress(archived.file.read_bytes()))
    for talk in (archived, gone):
        talk.file.unlink()
        note = talk.continued(5).exchange("Then the zebra.", "Fine.").note(memory)
        assert f"**You:** {HERONS}" in note and "**You:** Then the zebra." in note


def test_a_fork_that_refers_to_its_parents_file_keeps_its_private_values_out(start, rollout):
    parent = rollout().exchange(f"{HERONS} Use <private>zq9host77</private>.", "Planned.")
    fork = rollout(forked_from_id=parent.id, history_base={"thread_id": parent.id})
    note = fork.exchange("Where does the zebra service go, then?", "To zq9host77 too.").note(start())
    assert "zebra" in note and "heron" not in note and "zq9host77" not in note


def test_a_growing_file_is_not_read_again_from_its_start(rollout):
    talk = rollout().exchange(HERONS, "Planned.")
    *_, (_, offset) = read_steps(talk.file, 0)
    talk.exchange("Then the zebra.", "Fine.")
    with mock.patch.object(codex, "extract_typed_text", wraps=extract_typed_text) as reading:
        new = [step for steps, _ in read_steps(talk.file, offset) for step in steps]
    assert reading.call_count == 1 and new == steps_in(talk)[2:]


@pytest.mark.parametrize("turn", ["external-import-turn-1", "any other"])
def test_a_copy_of_another_clients_session_gives_only_what_was_added_in_codex(start, rollout, turn):
    memory, talk = start(), rollout()
    talk.line("event_msg", type="task_started", turn_id=turn)
    talk.line("event_msg", type="user_message", message=HERONS)
    talk.line("event_msg", type="agent_message", message="<EXTERNAL SESSION IMPORTED>")
    assert not talk.note(memory)
    note = talk.exchange("Now plan the move of the zebra service.", "Planned.").note(memory)
    assert "zebra" in note and "heron" not in note and "IMPORTED" not in note


def test_the_approval_reviewer_and_the_scheduler_are_not_the_person(start, rollout):
    reviewer = rollout(source={"subagent": {"other": "guardian"}}).exchange("Assess this planned action.", "Allow.")
    assert [(each.opening.session, each.problem) for each in find_transcripts([reviewer.file])] == [("", None)]
    beat = "<heartbeat>\n  <automation_id>watch</automation_id>\n  <instructions>okapi</instructions>\n</heartbeat>"
    note = rollout().exchange(HERONS, "Planned.").exchange(beat, f"The build is green.\n\n{beat}").note(start())
    assert note.count("**You:**") == 1 and "The build is green." in note and "okapi" not in note


@pytest.mark.parametrize(
    "context",
    [
        "# Context from my IDE setup:\n\n## Open tabs:\n- x.py\n\n## My request:\n",
        "\n# Files mentioned by the user:\r\n\r\n## a.png: /a.png\r\n\r\n## My request:\r\n",
        '<in-app-browser-context source="ui">\nurl: x\n</in-app-browser-context>\n## My request: ',
        "## My request for Codex:\n",
        "",
    ],
)
def test_an_editors_context_is_not_part_of_the_request(context):
    assert extract_typed_text(context + HERONS) == HERONS


def test_the_persons_own_heading_and_comments_without_a_request_stay():
    for prompt in ("The cart is slow.\n\n## My request:\nMend it.", "# Diff comments:\nRemove this.\n\n## My request:"):
        assert extract_typed_text(prompt) == prompt


def test_bookkeeping_lines_are_not_reported(rollout):
    talk = rollout()
    for kind in ("world_state", "token_usage_record", "inter_agent_communication_metadata"):
        talk.line(kind)
    talk.line("retained_context", type="verified_answer")
    talk.line("event_msg", type="thread_settings_applied")
    talk.line("response_item", type="additional_tools")
    talk.item("HookPrompt")
    talk.item("SubAgentActivity")
    assert not count_skipped_lines(talk.file)


def test_a_script_is_no_call_but_the_calls_in_it_are_also_those_that_a_hook_stopped(rollout, api):
    patch = json.dumps("*** Begin Patch\n*** Add File: uv.lock\n+a\n*** End Patch")
    script = (
        "await tools.mcp__vault__retrieve({query: 'x'}); await tools.exec_command({cmd: 'ls'});"
        f'await tools.exec_command({{"cmd": "npm i \\"a b\\""}}); await tools.apply_patch({patch})'
    )
    talk = rollout()
    talk.line("response_item", type="custom_tool_call", name="exec", call_id="c", input=script)
    talk.item("McpToolCall", server="vault", tool="retrieve", status="completed")
    talk.item("CommandExecution", command=["/bin/bash", "-lc", "ls"], exit_code=0)
    output = [{"type": "input_text", "text": "Script error:\nCommand blocked by PreToolUse hook: No npm."}]
    talk.line("response_item", type="custom_tool_call_output", call_id="c", output=output)
    steps = steps_in(talk)
    assert [(call.tool, call.text, end.kind) for call, end in zip(steps[::2], steps[1::2], strict=True)] == [
        ("retrieve", "", "success"),
        ("Bash", "ls", "success"),
        ("Bash", 'npm i "a b"', "refusal"),
        ("Write", f"{api}/uv.lock", "refusal"),
    ]
