"""Makes the README's picture and prints its briefing, from a small made-up history in a scratch home.

Usage: python scripts/demo.py [--picture docs/ui.png]. It needs `chromium` on the PATH.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from benchmark_rig import Mcp
from playwright.sync_api import sync_playwright

COMMAND = [sys.executable, "-m", "vault_sync"]
REMEMBER = "mcp__plugin_vault_vault__remember"
TESTS = "uv run pytest tests/"


@dataclass(frozen=True)
class Work:
    """One session: a request, the commands and the edit that followed, what Claude recorded, and its last words."""

    request: str
    file: str
    commit: str
    reply: str
    records: dict[str, str]  # each one's text, by its kind
    failure: tuple[str, str, str] | None = None  # a command, its error, and the command that mended it


HISTORY = (
    Work(
        "Cart totals are a cent off on large orders. Always keep prices in whole cents, because floats lose money.",
        "shop/cart.py",
        "Keep prices in whole cents",
        "Prices are now integers from the catalogue to the invoice, and the totals match.",
        {"rule": "Keep prices in whole cents, because floats lose money."},
    ),
    Work(
        "Send order mails in the background. Let's use a Postgres table instead of Redis, so there is one server.",
        "shop/outbox.py",
        "Queue order mails in an outbox table",
        "Order mails now go through an outbox table, which a worker drains every second.",
        {
            "decision": "Order mails are queued in a Postgres table instead of Redis, so there is one server.",
            "lesson": "The tests do not migrate their database, so run `uv run alembic upgrade head` first.",
        },
        (TESTS, 'psycopg.errors.UndefinedTable: relation "outbox" does not exist', "uv run alembic upgrade head"),
    ),
    Work(
        "Add refunds to the orders API.",
        "shop/refunds.py",
        "Add refunds of whole orders",
        "A whole order can now be refunded. Partial refunds are still to do.",
        {"open": "Add partial refunds, which must return their share of the shipping fee."},
    ),
)


class Session:
    """Does what Claude Code does: it writes a transcript, runs the hooks and calls the MCP server."""

    def __init__(self, checkout: Path, server: Mcp) -> None:
        self._id, self._checkout, self._server = str(uuid.uuid4()), checkout, server
        self._transcript = checkout.parent / f"{self._id}.jsonl"

    def say(self, speaker: str, content: object) -> None:
        entry = {"type": speaker, "uuid": str(uuid.uuid4()), "message": {"content": content}, "sessionId": self._id}
        entry |= {"cwd": str(self._checkout), "gitBranch": "main", "timestamp": datetime.now(UTC).isoformat()}
        with self._transcript.open("a", encoding="utf-8") as stream:
            stream.write(json.dumps(entry) + "\n")

    def use_tool(self, tool: str, given: object, output: str = "ok", is_error: bool = False) -> None:
        id_ = f"toolu_{uuid.uuid4().hex[:12]}"
        self.say("assistant", [{"type": "tool_use", "id": id_, "name": tool, "input": given}])
        self.say("user", [{"type": "tool_result", "tool_use_id": id_, "content": output, "is_error": is_error}])

    def remember(self, records: dict[str, str]) -> None:
        given = {"items": [{"kind": kind, "text": text} for kind, text in records.items()]}
        self.run_hook("PreToolUse", tool_name=REMEMBER, tool_input=given)
        self.use_tool(REMEMBER, given, self._server.call("remember", given))

    def run_hook(self, name: str, **more: object) -> None:
        event = {"hook_event_name": name, "session_id": self._id, "transcript_path": str(self._transcript)}
        given = json.dumps(event | {"cwd": str(self._checkout)} | more)
        subprocess.run([sys.executable, "-m", "vault_hook"], input=given, text=True, check=True, capture_output=True)


def play(work: Work, checkout: Path, server: Mcp) -> None:
    session = Session(checkout, server)
    session.run_hook("SessionStart")
    session.say("user", work.request)
    session.use_tool("Edit", {"file_path": str(checkout / work.file), "old_string": "a", "new_string": "b"})
    if work.failure:
        command, error, cure = work.failure
        session.use_tool("Bash", {"command": command}, f"Exit code 1\n{error}", is_error=True)
        session.use_tool("Bash", {"command": cure})
    session.use_tool("Bash", {"command": TESTS}, "48 passed")
    session.remember(work.records)
    session.use_tool("Bash", {"command": f'git commit -am "{work.commit}"'})
    session.say("assistant", [{"type": "text", "text": work.reply}])
    session.run_hook("SessionEnd")


def play_history(checkout: Path) -> None:
    subprocess.run(["git", "init", "--quiet", "--initial-branch", "main", str(checkout)], check=True)
    with closing(Mcp([*COMMAND, "mcp"])) as server:
        for work in HISTORY:
            play(work, checkout, server)
            time.sleep(1)  # Sessions are ordered by their times, which are in whole seconds.


def take_picture(file: Path, chromium: str) -> None:
    with subprocess.Popen([*COMMAND, "ui", "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=chromium).new_page()
                page.set_viewport_size({"width": 1000, "height": 918})
                page.goto(server.stdout.readline().strip())
                page.get_by_role("link", name="shop").click()
                page.get_by_role("link", name="Next briefing").wait_for()
                page.screenshot(path=file)
        finally:
            server.terminate()


def run(*words: str) -> str:
    return subprocess.run([*COMMAND, *words], check=True, capture_output=True, encoding="utf-8").stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path, default=Path(__file__).parent.parent / "docs" / "ui.png")
    picture = parser.parse_args().picture
    if not (chromium := shutil.which("chromium")):
        sys.exit("Install chromium first.")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        os.environ.pop("VAULT_SYNC_VAULT", None)
        os.environ.update(
            HOME=str(home),
            CLAUDE_CONFIG_DIR=str(home / ".claude"),
            CODEX_HOME=str(home / ".codex"),
            VAULT_SYNC_HOME=str(home / "state"),
        )
        try:
            run("init", str(home / "Notes"), "--model", "none")
            play_history(home / "shop")
            print(run("briefing", "shop"), end="")
            take_picture(picture, chromium)
        finally:
            run("service", "stop")


if __name__ == "__main__":
    main()
