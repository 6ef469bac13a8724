"""Time the hooks beside a bare Python, on a scratch copy of a question set's vault (SET/vault, SET/questions.jsonl)."""

import argparse
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmark_rig import run_json

FLOOR = [sys.executable, "-c", "import json, socket, sqlite3"]
HOOK = [str(Path(sysconfig.get_path("scripts"), "vault-sync-hook"))]
EVENTS: dict[str, dict[str, Any]] = {
    "SessionStart": {"source": "startup"},
    "UserPromptSubmit": {"prompt": "yes, go on"},
    "PreToolUse": {"tool_name": "Bash", "tool_input": {"command": "cd web && make test 2>&1 | tail"}},
    "PostToolUse": {"tool_name": "Bash", "tool_input": {"command": "make | tail"}, "tool_response": {"stdout": "ok"}},
    "PostToolUseFailure": {"tool_name": "Bash", "error": "Exit code 2\nmake: *** No rule to make target 'test'."},
    "PreCompact": {"trigger": "auto"},
    "SessionEnd": {"reason": "other"},
}
# So that the hooks have a rule and a fix to check, and find that neither applies.
RULE = "---\nstatus: rule\ntrigger: Bash(npm install*)\nerror: ERESOLVE unable to resolve\nfix: Use pnpm.\n---\n"


def timed(command: list[str], event: dict[str, Any]) -> tuple[float, str]:
    start = time.perf_counter()
    output = subprocess.run(command, input=json.dumps(event), capture_output=True, text=True, check=True).stdout
    return time.perf_counter() - start, output


def measure(cwd: str, questions: list[Any], offtopic: list[str]) -> dict[str, float]:
    def event(name: str, session: object, **more: str) -> dict[str, Any]:
        return {"hook_event_name": name, "session_id": f"s{session}", "cwd": cwd, **EVENTS[name], **more}

    def first_prompt(session: str, prompt: str) -> tuple[float, str]:
        timed(HOOK, event("SessionStart", session))  # Otherwise the prompt would bring the briefing.
        time.sleep(0.05)  # The service is still busy with the events before.
        return timed(HOOK, event("UserPromptSubmit", session, prompt=prompt))

    times: dict[str, list[float]] = {name: [] for name in ("floor", "recall", *EVENTS)}
    right = []
    for number, question in enumerate(questions):
        times["floor"].append(timed(FLOOR, {})[0])
        for name in EVENTS:
            times[name].append(timed(HOOK, event(name, number))[0])
        seconds, output = first_prompt(f"q{number}", question["query"])
        times["recall"] += [seconds] if output else []
        right.append(any(json.dumps(path)[1:-1] in output for path in question["notes"]))
    floor = statistics.median(times.pop("floor"))
    figures = {"floor_ms": floor * 1000} | {
        f"{name}_x": statistics.median(each) / floor for name, each in times.items()
    }
    figures["questions_with_the_right_note"] = statistics.mean(right)
    if offtopic:
        outputs = [first_prompt(f"o{number}", text)[1] for number, text in enumerate(offtopic)]
        figures["offtopic_with_an_injection"] = statistics.mean(map(bool, outputs))
    pid = run_json("status")["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        figures["slowest_with_a_hung_service_s"] = max(timed(HOOK, event(name, "hung"))[0] for name in EVENTS)
    finally:
        os.kill(pid, signal.SIGCONT)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, metavar="SET")
    parser.add_argument("--offtopic", type=Path, help="prompts, a line each, on which the vault has nothing")
    options = parser.parse_args()
    questions = list(map(json.loads, (options.set / "questions.jsonl").read_text("utf-8").splitlines()))
    offtopic = options.offtopic.read_text("utf-8").splitlines() if options.offtopic else []
    with tempfile.TemporaryDirectory() as scratch:
        vault = Path(scratch, "vault")
        shutil.copytree(options.set / "vault", vault, copy_function=shutil.copyfile)
        vault.chmod(0o700)
        (vault / "mistakes").mkdir()
        (vault / "mistakes" / "Used npm.md").write_text(RULE)
        os.environ.update(VAULT_SYNC_HOME=str(Path(scratch, "home")), VAULT_SYNC_VAULT=str(vault))
        try:
            run_json("init", "--model", "built-in")
            run_json("index")
            figures = measure(scratch, questions, offtopic)
        finally:
            run_json("service", "stop")
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
