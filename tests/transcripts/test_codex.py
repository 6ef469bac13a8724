import json
import uuid

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.rollouts import Rollout
from tests.support import run, run_json, snapshot, write
from tests.talks import Talk
from vault_sync.memory.sessions.reading import read_session_note
from vault_sync.memory.transcripts import codex
from vault_sync.memory.transcripts.opening import zstd

pytestmark = pytest.mark.slow

PATCH = """*** Begin Patch
*** Update File: src/cart.py
@@
-total = 0.0
+total = 0
*** Add File: src/money.py
+CENTS = 100
*** Update File: old.py
*** Move to: src/new.py
*** End Patch"""


@pytest.fixture
def rollout(home, api):
    return lambda cwd=api, **more: Rollout(home / ".codex/sessions/2026/03/01", cwd, **more)


def test_a_session_gives_its_dialogue_choices_files_commits_commands_and_tasks(start, rollout):
    talk = rollout(git={"branch": "cents"})
    talk.exchange("# Context from my IDE setup:\n\n## Open tabs:\n- x.py\n\n## My request for Codex:\nFix the totals.")
    question = {"id": "q", "question": "How are prices stored?", "options": [{"label": "Cents", "description": "Ints"}]}
    talk.call("request_user_input", '{"answers": {"q": {"answers": ["Cents"]}}}', questions=[question])
    talk.item("Plan", text="# A plan that was dropped")
    talk.item("Plan", text="# Keep prices in cents\n\nFloats round badly in the cart.")
    talk.exchange("Implement the plan.")
    steps = [{"step": "Change the cart", "status": "completed"}, {"step": "Migrate old orders", "status": "pending"}]
    talk.call("update_plan", "Plan updated", plan=steps)
    talk.patch(PATCH)
    talk.patch("*** Update File: never.py\n-a\n+b", "apply_patch verification failed: no such lines")
    talk.call("exec_command", "Wall time: 9 seconds\nProcess running with session ID 7\nOutput:\n", cmd="pytest -q")
    talk.call("write_stdin", "Wall time: 1 seconds\nProcess exited with code 0\nOutput:\n3 passed", session_id=7)
    talk.shell("make lint", 2, "error: no rule")
    id_ = talk.shell("git commit -m 'Count in cents'", output="[cents 1a2b3c4] Count in cents")
    talk.line("event_msg", type="exec_command_end", call_id=id_, command=["sh", "-c", "ls"], exit_code=0)
    talk.line("event_msg", type="agent_message", message='See [cart.py](/x/cart.py:3).\n\n::git-commit{cwd="/x"}')
    note = read_session_note("", text := talk.note(start()))
    assert (note.title, note.branch, note.is_scripted) == ("Keep prices in cents", "cents", False)
    assert note.files == ("src/cart.py", "src/money.py", "src/new.py")
    assert [(commit.reference, commit.subject) for commit in note.commits] == [("1a2b3c4", "Count in cents")]
    assert [command.text for command in note.commands] == ["pytest -q"]
    assert "\n- How are prices stored? → Cents\n" in text
    assert note.unfinished == ("Migrate old orders",)
    assert "**You:** Fix the totals." in text and "**Codex:** See `cart.py`." in text and "tool calls 8," in text
    assert not any(word in text for word in ("Injected", "Open tabs", "git-commit", "dropped", "Claude:"))


def test_the_newer_forms_are_read_and_a_message_in_both_forms_counts_once(start, rollout, api):
    talk = rollout().exchange("We decided on the zebra plan, after all.")
    talk.entries.pop()
    talk.item("UserMessage", content=[{"type": "text", "text": "We decided on the zebra plan, after all."}])
    talk.item("UserMessage", content=[{"type": "text", "text": "Now build it."}])
    talk.line("response_item", type="custom_tool_call", name="exec", call_id="c", input="await tools.run()")
    talk.item("CommandExecution", command=["/bin/zsh", "-lc", "npm test"], cwd=(api / "web").as_uri(), exit_code=0)
    talk.item("FileChange", changes={str(api / "a.py"): {"type": "update", "unified_diff": "-a\n+b"}})
    talk.item("FileChange", changes={str(api / "b.py"): {"type": "add", "content": ""}}, status="failed")
    talk.item("AgentMessage", content=[{"type": "Text", "text": "It is built."}])
    note = read_session_note("", text := talk.note(start()))
    assert note.files == ("a.py",) and [command.text for command in note.commands] == ["cd web && npm test"]
    assert note.prompts == 2 and "**Codex:** It is built." in text


def test_a_scripted_review_is_prose_and_joins_the_project_of_its_remote(start, rollout, api, tmp_path):
    memory = start()
    Talk(api, memory).exchange("We decided on the zebra plan, after all.").end()
    finding = {"title": "[P2] Close the file", "body": "It leaks a handle on each call."}
    git = {"branch": "fix/leak", "repository_url": "https://me:hunter2@git.example.invalid/acme/api.git"}
    review = rollout(tmp_path / "gone", source={"subagent": "review"}, git=git)
    review.exchange("Review the changes. We decided to check all of them against the main branch first.")
    review.item("AgentMessage", text=json.dumps({"findings": [finding], "overall_explanation": "One leak is left."}))
    note = read_session_note("", text := review.note(memory))
    assert note.title == "Review of fix/leak"
    assert note.is_scripted and "projects/api/api" in text
    assert "**Close the file (P2).** It leaks" in text and "overall_" not in text and "hunter2" not in text


def test_a_fork_has_only_what_is_new_and_what_was_taken_back_or_forgotten_stays_out(start, rollout):
    memory = start()
    first = (
        rollout()
        .exchange("We decided on the zebra plan, after all.", "Fine.")
        .exchange("We decided on llamas.", "Fine.")
    )
    first.line("event_msg", type="thread_rolled_back", num_turns=1)
    assert "llamas" not in first.exchange("We decided on herons.").note(memory)
    assert "We decided on quokkas" in (text := first.exchange("We decided on quokkas.").note(memory))
    assert text.count("**You:** We decided on the zebra") == 1

    def fork_note():
        fork = rollout(day="2026-03-02", forked_from_id=first.id)
        for entry in first.entries:
            fork.line(entry["type"], **entry["payload"])
        return fork.exchange("We decided on the okapi plan, after all.").note(memory)

    assert "okapi" in (text := fork_note()) and "** We decided on the zebra" not in text and "Continues:" in text
    assert "** We decided on the zebra" in rollout().exchange("We decided on the zebra plan, after all.").note(memory)
    memory.call("forget", session=first.id)
    assert "okapi" in (text := fork_note()) and "herons" not in text


def test_secrets_private_text_and_excluded_projects_are_not_stored(start, rollout, web):
    memory, token = start(exclude_projects="web"), "ghp_" + "a1B2c3D4e5F6" * 3
    talk = rollout().exchange(f"We decided to log in with <private>Zürich9x7Q</private> and {token}.")
    talk.shell("echo\nZürich9x7Q", 1, f"error: Zürich9x7Q and {token} are refused")
    talk.patch(f"*** Update File: {web}/payroll.py\n-a\n+b")
    talk.line("turn_context", cwd=str(web))
    talk.exchange("We decided on salaries.")
    stored = talk.note(memory) + repr(memory.app.memory.store.steps(talk.id))
    assert "are refused" in stored and not any(word in stored for word in ("9x7Q", token, "payroll", "salaries"))
    assert not rollout(web).exchange("We decided on the zebra plan, after all.").note(memory)


def test_remarks_along_the_way_are_kept_and_tasks_that_were_worked_through_are_not_unfinished(start, rollout):
    talk, memory = rollout().exchange("Mend the cart's totals."), start()
    remark = "I decided to read the whole cart module instead of the diff, because the diff lacks the callers."
    talk.line("event_msg", type="agent_message", phase="commentary", message=remark)
    talk.call("update_plan", "Plan updated", plan=[{"step": "Change the cart", "status": "in_progress"}])
    talk.patch(PATCH)
    talk.shell("npm test", output="Error: no certificate store\n3 passing")
    assert read_session_note("", talk.note(memory)).unfinished == ("Change the cart",)
    talk.line("event_msg", type="agent_message", message="See `[a.py](/x/a.py)` and `rows[0](a.b)`.")
    talk.line("event_msg", type="task_complete")
    note = read_session_note("", text := talk.note(memory))
    assert not note.unfinished and remark in text and "See `a.py` and `rows[0](a.b)`." in text
    assert [command.text for command in note.commands] == ["npm test"]


def test_a_failure_and_its_cure_become_a_lesson(start, rollout):
    talk, memory = rollout().exchange("Run the tests of the cart, please."), start()
    talk.shell("python -m pytest", 127, "zsh: command not found: python")
    talk.shell("python3 -m pytest", output="3 passed")
    talk.note(memory)
    assert "command not found" in memory.call("mistakes").text


def test_import_finds_codex_reads_compressed_files_and_says_what_it_skipped_and_learned(vault, rollout, api, home):
    plain, old = (
        rollout().exchange("We decided on the zebra plan, after all."),
        rollout().exchange("We decided on the okapi plan, after all."),
    )
    plain.line("event_msg", type="hologram")
    plain.file.write_text(plain.file.read_text() + "{broken\n")
    claude = Talk(api, folder=home / ".claude/projects/api").exchange("We decided on the heron plan, after all.")
    claude.line("hologram")
    archive = home / ".codex/archived_sessions"
    files = {"old.jsonl.zst": zstd.compress(old.file.read_bytes()), "bad.jsonl.zst": b"not compressed"}
    write(archive, files | {"other.jsonl": '{"level": "info"}\n', "a.jsonl.gz": b"\x1f\x8b"})
    old.file.unlink()

    text = run("import").stdout
    assert "3 new session notes; 3 skipped" in text and "bad.jsonl.zst: it cannot be decompressed" in text
    assert "Skipped 2 lines (of the unknown kind hologram) in 2 files" in text and "1 line (not JSON)" in text
    assert "api: 3 sessions\n" in text and "vault-sync sessions --project api" in text
    before, again = snapshot(vault), run_json("import")
    assert again["unchanged"] == 3 and again["projects"] == [] and snapshot(vault) == before
    assert again["unreadable"] == [str(archive / "bad.jsonl.zst")]
    assert sorted(again["unrecognised"]) == [str(archive / "a.jsonl.gz"), str(archive / "other.jsonl")]
    assert {"file": str(plain.file), "reason": "not JSON", "lines": 1} in again["skipped_lines"]

    long = old.exchange(" ".join(uuid.uuid4().hex for _ in range(20_000))).file.read_bytes()
    write(archive, {"old.jsonl.zst": zstd.compress(long)[:-50]})
    assert "cannot be decompressed" in run("import", archive / "old.jsonl.zst", status=1).stdout


KINDS = "session_meta turn_context user_message AgentMessage Plan CommandExecution FileChange thread_rolled_back"
KEYS = "name arguments output input command cmd changes content message git cwd plan questions answers exit_code"
VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "shell", "apply_patch", "update_plan", "-c", "\ud800", PATCH]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
    max_leaves=8,
)
PAYLOADS = st.fixed_dictionaries(
    {"type": st.sampled_from([*KINDS.split(), "function_call", "function_call_output"]), "call_id": st.just("c")},
    optional=dict.fromkeys(KEYS.split(), VALUES),
)


@settings(max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.lists(PAYLOADS, max_size=4))
def test_values_of_any_type_give_steps_of_text_or_none(payloads):
    read = codex.make_line_reader()
    for step in (step for payload in payloads for step in read({"type": "event_msg", "payload": payload})):
        assert f"{step.id}{step.text}{step.cwd}{step.detail}".encode() or step.kind == "remote"
