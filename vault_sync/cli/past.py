"""`vault-sync import`."""

from argparse import Namespace
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from vault_sync.cli.index import wait_for_keywords
from vault_sync.cli.output import report
from vault_sync.errors import InputError, VaultSyncError
from vault_sync.locations import absolute, claude_folder
from vault_sync.memory.sessions.past import find_memory_files, find_transcripts
from vault_sync.operations import Json, Outcome
from vault_sync.service.client import Client
from vault_sync.settings import find_vault_paths

_RESULTS = {
    "created": "new session notes",
    "updated": "updated",
    "memory_files": "memory files",
    "unchanged": "unchanged",
    "trivial": "too slight for a note",
    "no_conversation": "with no conversation of their own, such as a subagent's",
    "excluded": "excluded",
    "forgotten": "forgotten",
}


def import_past(options: Namespace) -> None:
    vault_paths, folder = find_vault_paths(options.vault), absolute(options.folder or claude_folder() / "projects")
    if options.folder and not folder.exists():
        raise InputError(
            f"There is no folder {folder}. Give the one that has Claude Code's transcripts, a folder per project."
        )
    transcripts = find_transcripts(folder)
    cwds = {each.file.parent: each.cwd for each in reversed(transcripts) if each.cwd}
    jobs: list[tuple[str, Json]] = [
        *(
            ("import_transcript", {"file": str(t.file), "session": t.session, "cwd": t.cwd})
            for t in transcripts
            if t.session
        ),
        *(
            ("import_memory", {"file": str(f), "cwd": cwds.get(f.parent.parent) or _guessed(f)})
            for f in find_memory_files(folder)
        ),
    ]
    counts = dict.fromkeys(_RESULTS, 0) | {"no_conversation": sum(t.is_readable and not t.session for t in transcripts)}
    unreadable = [str(each.file) for each in transcripts if not each.is_readable]
    failed = []
    with closing(Client(vault_paths)) as client:
        wait_for_keywords(client)
        for operation, arguments in tqdm(jobs, desc="Importing", unit=" files", disable=None, leave=False):
            try:
                counts[client.call(operation, arguments).data["result"]] += 1
            except VaultSyncError as error:
                failed.append({"file": arguments["file"], "problem": str(error)})
    summary = "; ".join(f"{count:,} {_RESULTS[key]}" for key, count in counts.items() if count)
    lines = [
        f"Imported from {folder}: {summary or 'nothing'}.",
        *("Not imported: {file}: {problem}".format(**each) for each in failed),
    ]
    lines += [f"Skipped, as it has no readable line of JSON: {file}" for file in unreadable]
    report(options, Outcome("\n".join(lines), counts | {"failed": failed, "unreadable": unreadable}))
    if failed:
        raise SystemExit(1)


def _guessed(memory_file: Path) -> str:
    """Its project's transcripts are gone, and the folder's name has a dash for every other character of the path."""
    folder, rest = Path(Path.home().anchor), memory_file.parent.parent.name.lstrip("-")
    while rest:
        names = {
            "".join(c if c.isascii() and c.isalnum() else "-" for c in each.name): each for each in _folders_in(folder)
        }
        name = max((name for name in names if f"{rest}-".startswith(f"{name}-")), key=len, default="")
        if not name:
            return str(folder / rest)
        folder, rest = names[name], rest[len(name) + 1 :]
    return str(folder)


def _folders_in(folder: Path) -> list[Path]:
    try:
        return [each for each in folder.iterdir() if each.is_dir()]
    except OSError:
        return []
