"""The operation `review`: the material for /reflect and for /analyze."""

import os
from collections.abc import Callable, Iterator
from datetime import date
from itertools import combinations
from pathlib import Path

from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.memory.format.literal import one_line
from vault_sync.memory.mistakes import review as material
from vault_sync.memory.mistakes.notebook import Mistake
from vault_sync.memory.mistakes.rework import difference, reworked_files
from vault_sync.memory.mistakes.sameness import find_same
from vault_sync.operations import Outcome
from vault_sync.redaction import redact
from vault_sync.service.engine import Engine
from vault_sync.service.memory.callers import Caller, current_project
from vault_sync.service.memory.filing import closeness
from vault_sync.service.memory.mistake_tools import listed
from vault_sync.service.memory.recorder import catch_up
from vault_sync.service.screen import screen
from vault_sync.service.scribe import visibility_of, wait_until_indexed
from vault_sync.service.searching import remarks
from vault_sync.tokens import abridged
from vault_sync.vault.note import read_bytes

_SHOWN, _DIFF_BYTES, _ALL_DIFFS_BYTES = 20, 5000, 25_000
_COMPARED = 200
_TITLES = {
    "sessions": "Sessions, with their decisions",
    "changed": "Pages changed",
    "to_promote": "Three or more occurrences: promote to hard rules?",
    "candidates": "Candidates: confirm, or leave to expire",
    "alike_mistakes": "Entries that may be one mistake",
    "to_close": f"Unrepeated for {material.UNREPEATED_DAYS} days: close?",
    "near_duplicates": "Near-duplicates",
    "stale": "Stale",
    "oversized": "Oversized",
    "broken_links": "Broken links",
    "orphans": "Orphans",
}


def review(engine: Engine, caller: Caller, what: str = "vault", days: int = 7) -> Outcome:
    wait_until_indexed(engine)
    may_show = screen(engine, visibility_of(engine))
    return _rework(engine, caller, may_show) if what == "rework" else _vault(engine, caller, days, may_show)


def _vault(engine: Engine, caller: Caller, days: int, may_show: Callable[[str], bool]) -> Outcome:
    catalog, since, mistakes = engine.catalog, material.days_ago(days), engine.library.mistakes()
    remark_on = remarks(engine, caller.cwd)
    doubted = engine.library.paths(
        "layer != 'L4' AND NOT archived AND id IN (SELECT note FROM labels WHERE kind IN ('sources', 'outdated'))"
    )
    stale = [*engine.library.superseded(), *filter(remark_on, doubted), *material.stale_pages(catalog)]
    recent = set(engine.library.paths("layer = 'L4' AND date >= ?", since))
    notes = {
        "sessions": [path for path in engine.library.sessions() if path in recent],
        "changed": material.changed_pages(catalog, since),
        "to_promote": [mistake.path for mistake in material.to_promote(mistakes)],
        "candidates": [mistake.path for mistake in mistakes if mistake.status == "candidate"],
        "to_close": [mistake.path for mistake in material.to_close(mistakes)],
        "stale": list(dict.fromkeys(stale)),
        "oversized": material.oversized_pages(catalog),
        "orphans": material.orphans(catalog),
    }
    pairs = {"alike_mistakes": list(_alike(engine, mistakes)), "near_duplicates": material.near_duplicates(catalog)}
    data: dict[str, list[str] | list[tuple[str, str]]] = {
        **{key: list(filter(may_show, paths)) for key, paths in notes.items()},
        **{key: [pair for pair in found if all(map(may_show, pair))] for key, found in pairs.items()},
        "broken_links": [link for link in material.broken_links(catalog) if may_show(link[0])],
    }
    by_path = {mistake.path: mistake for mistake in mistakes}

    def line(key: str, item: str | tuple[str, str]) -> str:
        if not isinstance(item, str):
            return f"- {item[0]} {'links to' if key == 'broken_links' else 'and'} {item[1]}"
        if key == "sessions" and (outline := engine.library.outline(item)):
            decided = outline.decisions[:3]
            return "".join([f"- {item}", *(f"\n    - {one_line(each, 160)}" for each in decided)])
        return listed(by_path[item]) if item in by_path and key != "stale" else f"- {item} {remark_on(item)}".rstrip()

    report = f"{engine.library.root}reflections/{date.today().isoformat()}.md"
    blocks = [f"Review since {since}. The report goes to {report}."]
    for key, title in _TITLES.items():
        if items := data[key]:
            count = f"{_SHOWN} of {len(items)}" if len(items) > _SHOWN else len(items)
            blocks.append("\n".join([f"## {title} ({count})", *(line(key, item) for item in items[:_SHOWN])]))
    return Outcome("\n\n".join(blocks), {"since": since, "report": report, **data})


def _alike(engine: Engine, mistakes: list[Mistake]) -> Iterator[tuple[str, str]]:
    """Two machines may each have filed one in its own words."""
    cosine = closeness(engine)
    latest = sorted((m for m in mistakes if m.status in ("active", "rule")), key=lambda m: m.last_seen)[-_COMPARED:]
    for one, other in combinations(latest, 2):
        if one.project == other.project and find_same(one, [other], cosine)[0]:
            yield one.path, other.path


def _rework(engine: Engine, caller: Caller, may_show: Callable[[str], bool]) -> Outcome:
    catch_up(engine)
    project = current_project(engine, caller.cwd)
    # Corrections are often made after a session, so the one before counts too.
    earlier = engine.sessions.where("project = ? AND path != '' ORDER BY active_at DESC LIMIT 2", project)
    transcripts = [session.transcript for session in reversed(earlier)] + [caller.transcript]
    found = dict(_reworked_notes(engine, may_show)) | dict(
        reworked_files([Path(t) for t in dict.fromkeys(transcripts) if os.path.isfile(t)])
    )
    vault = f"{engine.vault_paths.vault}{os.sep}"
    diffs = {
        path: redact(diff)
        for path, diff in found.items()
        if not path.startswith(vault) or may_show(path.removeprefix(vault))
    }
    blocks = [f"## {path}\n{abridged(diff, _DIFF_BYTES)}" for path, diff in diffs.items()]
    opening = (
        "What Claude wrote (-) and what is there now (+):"
        if diffs
        else "Nothing that Claude wrote has been changed since."
    )
    rules = [m for m in engine.library.mistakes() if m.status in ("active", "rule") and m.project in ("", project)]
    known = "\n".join(["## Existing rules", *(map(listed, rules) if rules else ["None."])])
    text = abridged("\n\n".join([opening, *blocks]), _ALL_DIFFS_BYTES)
    return Outcome(f"{text}\n\n{known}", {"differences": diffs, "rules": [mistake.path for mistake in rules]})


def _reworked_notes(engine: Engine, may_show: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    written = {file.path: file.after for change in engine.changes.last_by_claude(20) for file in change.files}
    pages = set(engine.library.paths("layer IN ('L2', 'L3')"))
    for path in filter(may_show, pages.intersection(written)):
        try:
            before, now = (
                decode(data or b"").text for data in (written[path], read_bytes(engine.vault_paths.vault / path))
            )
        except (OSError, NoteError):
            continue
        if before != now:
            yield path, difference(before, now)
