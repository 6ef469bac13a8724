"""Measure vault-sync from the outside, over MCP, on a scratch copy of a vault and with scratch settings."""

import argparse
import asyncio
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastmcp import Client
from fastmcp.client.transports import StdioTransport

COMMAND = [sys.executable, "-m", "vault_sync"]
SAVES = 20

Ask = Callable[[str], Awaitable[list[str]]]
Figures = dict[str, float]


def run(*arguments: str) -> float:
    """Seconds that the command took."""
    start = time.perf_counter()
    subprocess.run([*COMMAND, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


async def measure_ranking(ask: Ask, questions: Path) -> Figures:
    recalls, times = [], []
    for question in map(json.loads, questions.read_text("utf-8").splitlines()):
        start = time.perf_counter()
        found = await ask(question["query"])
        times.append(time.perf_counter() - start)
        recalls.append(len({*question["notes"]} & {*found}) / len({*question["notes"]}))
    return {"recall_at_5": statistics.mean(recalls), "retrieve_p95_ms": statistics.quantiles(times, n=20)[18] * 1000}


async def measure_freshness(ask: Ask, vault: Path) -> Figures:
    """Append a new word to a note and ask until it is found; then delete the note and ask until it is gone."""

    async def seconds_until(word: str, path: str, present: bool) -> float:
        start = time.perf_counter()
        while (path in await ask(word)) != present:
            if time.perf_counter() > start + 30:
                sys.exit(f"The change to {path} was not seen. Is the note hidden?")
        return time.perf_counter() - start

    saves, deletions = [], []
    notes = sorted(vault.rglob("*.md"))
    for number, note in enumerate(notes[:: max(len(notes) // SAVES, 1)][:SAVES]):
        word, path = f"quokka{chr(ord('a') + number)}zx", note.relative_to(vault).as_posix()
        with note.open("a", encoding="utf-8") as file:
            file.write(f"\n\n{word}\n")
        saves.append(await seconds_until(word, path, present=True))
        note.unlink()
        deletions.append(await seconds_until(word, path, present=False))
    return {"slowest_save_s": max(saves), "slowest_deletion_s": max(deletions)}


async def measure(vault: Path, questions: Path | None) -> Figures:
    async with Client(StdioTransport(COMMAND[0], [*COMMAND[1:], "mcp"], env=dict(os.environ))) as client:

        async def ask(query: str) -> list[str]:
            reply = await client.call_tool("retrieve", {"query": query, "limit": 5})
            lines = str(getattr(reply.content[0], "text", "")).splitlines()
            return [line[3:].rpartition(" (")[0] for line in lines if line.startswith("## ") and ".md (" in line]

        await ask("warm up")
        ranking = await measure_ranking(ask, questions) if questions else {}
        return ranking | await measure_freshness(ask, vault)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vault", type=Path)
    parser.add_argument("--questions", type=Path, help='a line of JSON each: {"query": "...", "notes": ["path.md"]}')
    parser.add_argument("--model", default="built-in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        vault = Path(scratch, "vault")
        shutil.copytree(options.vault, vault, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns(".git"))
        for folder in (vault, *filter(Path.is_dir, vault.rglob("*"))):
            folder.chmod(0o700)
        os.environ.update(VAULT_SYNC_HOME=str(Path(scratch, "home")), VAULT_SYNC_VAULT=str(vault))
        try:
            figures = {"init_s": run("init", "--model", options.model), "then_embedding_s": run("index")}
            figures |= asyncio.run(measure(vault, options.questions))
        finally:
            run("service", "stop")
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
