"""Edits and moves in copies of real vaults, checked against the files themselves. Prints a line of JSON for each.

Links are read here by plain patterns, not by the product's parser, so that a fault of that parser shows.
"""

import argparse
import json
import os
import posixpath
import random
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import unquote

from benchmark_rig import Vault

from vault_sync.service.client import Client

MOVES = 50
_FENCE = re.compile(r"[\s>]*(`{3,}|~{3,})")
_CODE = re.compile(r"(`+).+?\1")
_WIKILINK = re.compile(r"(?<!\\)\[\[([^\[\]]+)\]\]")
_MARKDOWN_LINK = re.compile(r"\]\((?!\w+:)([^)\s]+)\)")


@contextmanager
def opened(source: Path, folder: Path) -> Iterator[Client]:
    vault = Vault.copy_of(source, folder)
    vault.forget("none")
    try:
        vault.run("index")
        with closing(Client(vault.vault_paths)) as client:
            yield client
    finally:
        vault.stop()


def notes_in(folder: Path) -> dict[str, bytes]:
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in sorted(folder.rglob("*.md"))}


def edit_each_note(client: Client, folder: Path) -> dict[str, int]:
    """Changes a random word of each note, sending as much around it as makes the place unique."""
    pick, notes = random.Random(1), notes_in(folder)
    expected = dict(notes)
    for path, data in notes.items():
        text = data.decode()
        if words := list(re.finditer(r"[A-Za-z]{3,}", text)):
            start, end = first, last = pick.choice(words).span()
            while text.find(text[first:last]) != text.rfind(text[first:last]):
                first, last = max(first - 4, 0), last + 4
            new = f"{text[first:start]}quokka{text[end:last]}"
            client.call("edit_note", {"path": path, "old": text[first:last], "new": new})
            expected[path] = f"{text[:start]}quokka{text[end:]}".encode()
    edited, after = [path for path in notes if expected[path] != notes[path]], notes_in(folder)
    return {"notes": len(notes), "edited": len(edited), "exact": sum(after[path] == expected[path] for path in edited)}


def targets_in(text: str) -> Iterator[str]:
    fence = ""
    for line in text.split("\n"):
        mark = _FENCE.match(line)
        if fence:
            fence = "" if mark and mark[1].startswith(fence) and not line.strip(" >\t`~") else fence
        elif mark and "`" not in line[mark.end() :]:
            fence = mark[1]
        else:
            prose = _CODE.sub("", line)
            yield from (re.split(r"\\?\||#", link)[0].strip() for link in _WIKILINK.findall(prose))
            yield from (unquote(link.partition("#")[0]) for link in _MARKDOWN_LINK.findall(prose))


def resolved(target: str, source: str, names: Mapping[str, str]) -> str | None:
    """Follows Obsidian's order: a path from the root, then one under the source's folder, then the shortest."""
    name, folder = target.lower().removesuffix(".md"), posixpath.dirname(source).lower()
    if name.startswith("."):
        return names.get(posixpath.normpath(posixpath.join(folder, name)))
    endings = sorted((n for n in names if n.endswith(f"/{name}")), key=lambda n: (not n.startswith(folder), len(n)))
    return names.get(name.lstrip("/")) or (names[endings[0]] if endings else None)


def links_in(folder: Path, first_paths: Mapping[str, str]) -> dict[tuple[str, int], str | None]:
    """Returns where each note's first, second and later link leads. Notes go by the paths that they had at first."""
    names = {path.lower().removesuffix(".md"): first for path, first in first_paths.items()}
    return {
        (first_paths[path], number): resolved(target, path, names)
        for path, data in notes_in(folder).items()
        for number, target in enumerate(filter(None, targets_in(data.decode())))
    }


def move_and_undo(client: Client, folder: Path) -> dict[str, int]:
    """Moves random notes to other folders, to new names and to the names of other notes."""
    pick, originals = random.Random(7), notes_in(folder)
    first_paths = {path: path for path in originals}
    before = {place: target for place, target in links_in(folder, first_paths).items() if target}
    folders = sorted({*map(posixpath.dirname, originals), "New/Deep", ""})
    moves = 0
    while moves < MOVES:
        old, other = pick.sample(sorted(first_paths), 2)
        name = pick.choice([posixpath.basename(old), posixpath.basename(other), f"Renamed (it's {moves}).md"])
        new = posixpath.join(pick.choice(folders), name)
        if new.lower() not in map(str.lower, first_paths):
            client.call("move_note", {"path": old, "to": new})
            first_paths[new] = first_paths.pop(old)
            moves += 1
    after = links_in(folder, first_paths)
    for _ in range(moves):
        client.call("undo")
    kept = sum(after.get(place) == target for place, target in before.items())
    return {"moves": moves, "links": len(before), "kept": kept, "restored": notes_in(folder) == originals}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with vaults/kepano and sets/help-en")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["VAULT_SYNC_HOME"] = os.path.join(scratch, "home")
        for source, check in (("vaults/kepano", edit_each_note), ("sets/help-en/vault", move_and_undo)):
            folder = Path(scratch, check.__name__).resolve()
            with opened(data / source, folder) as client:
                print(json.dumps({"vault": source, **check(client, folder)}), flush=True)


if __name__ == "__main__":
    main()
