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
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from playwright.sync_api import sync_playwright

COMMAND = [sys.executable, "-m", "vault_sync"]
TESTS = "uv run pytest tests/"


@dataclass(frozen=True)
class Work:
    """One session: a request, the commands and the edit that followed, and Claude's last words."""

    request: str
    file: str
    commit: str
    reply: str
    failure: tuple[str, str, str] | None = None  # a command, its error, and the command that mended it


HISTORY = (
    Work(
        "Cart totals are a cent off on large orders. Always keep prices in whole cents, because floats lose money.",
        "shop/cart.py",
        "Keep prices in whole cents",
        "Prices are now integers from the catalogue to the invoice, and the totals match.",
    ),
    Work(
        "Send order mails in the background. Let's use a Postgres table instead of Redis, so there is one server.",
        "shop/outbox.py",
        "Queue order mails in an outbox table",
        "Order mails now go through an outbox table, which a worker drains every second.",
        (TESTS, 'psycopg.errors.UndefinedTable: relation "outbox" does not exist', "uv run alembic upgrade head"),
    ),
    Work(
        "Add refunds to the orders API.",
        "shop/refunds.py",
        "Add refunds of whole orders",
        "A whole order can now be refunded.\n\nStill to do:\n- Partial refunds do not return the shipping fee yet.",
    ),
)


def transcript(work: Work, checkout: Path, time: datetime) -> tuple[str, str]:
    """Return a session's id, and its transcript as Claude Code would have written it."""
    session = str(uuid.uuid5(uuid.NAMESPACE_OID, work.request))
    messages: list[tuple[str, object]] = [("user", work.request)]

    def call(tool: str, given: dict[str, str], output: str = "ok", is_error: bool = False) -> None:
        id_ = f"toolu_{session[:8]}{len(messages)}"
        messages.append(("assistant", [{"type": "tool_use", "id": id_, "name": tool, "input": given}]))
        messages.append(
            ("user", [{"type": "tool_result", "tool_use_id": id_, "content": output, "is_error": is_error}])
        )

    call("Edit", {"file_path": str(checkout / work.file), "old_string": "a", "new_string": "b"})
    if work.failure:
        command, error, cure = work.failure
        call("Bash", {"command": command}, f"Exit code 1\n{error}", is_error=True)
        call("Bash", {"command": cure})
    call("Bash", {"command": TESTS}, "48 passed")
    call("Bash", {"command": f'git commit -am "{work.commit}"'}, f"[main {session[:7]}] {work.commit}")
    messages.append(("assistant", [{"type": "text", "text": work.reply}]))
    common = {"sessionId": session, "cwd": str(checkout), "gitBranch": "main", "timestamp": time.isoformat()}
    entries = (
        common | {"type": kind, "uuid": f"{session}-{number}", "message": {"content": content}}
        for number, (kind, content) in enumerate(messages)
    )
    return session, "".join(json.dumps(entry) + "\n" for entry in entries)


def write_history(home: Path) -> None:
    checkout, folder = home / "shop", home / ".claude" / "projects" / "shop"
    folder.mkdir(parents=True)
    subprocess.run(["git", "init", "--quiet", str(checkout)], check=True)
    for number, work in enumerate(HISTORY):
        session, text = transcript(work, checkout, datetime.now(UTC) - timedelta(days=len(HISTORY) - number))
        (folder / f"{session}.jsonl").write_text(text, "utf-8")


def take_picture(file: Path, chromium: str) -> None:
    with subprocess.Popen([*COMMAND, "ui", "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=chromium).new_page()
                page.set_viewport_size({"width": 1000, "height": 720})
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
        write_history(home)
        try:
            run("init", str(home / "Notes"), "--model", "none")
            run("import")
            print(run("briefing", "shop"), end="")
            take_picture(picture, chromium)
        finally:
            run("service", "stop")


if __name__ == "__main__":
    main()
