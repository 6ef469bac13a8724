"""The material for /reflect and for /analyze, as data and in words."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import combinations
from pathlib import Path

from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.index.lookup import PrivacyFilter, superseded
from vault_sync.index.queries import Label
from vault_sync.memory.format.literal import one_line
from vault_sync.memory.format.reader import MemoryNotes
from vault_sync.memory.mistakes import review as material
from vault_sync.memory.mistakes.entries import Notebook, listed
from vault_sync.memory.mistakes.notebook import Mistake
from vault_sync.memory.mistakes.rework import difference, reworked_files
from vault_sync.memory.mistakes.sameness import Closeness, find_same
from vault_sync.memory.sessions.lookup import SessionNotes
from vault_sync.notes.changes import ChangeLog
from vault_sync.operations.mistakes import ReworkReview, VaultReview
from vault_sync.redaction import redact
from vault_sync.tokens import abridged
from vault_sync.vault.layers import Layer
from vault_sync.vault.note import read_bytes
from vault_sync.vault.records import MistakeStatus

_SHOWN, _DIFF_BYTES, _ALL_DIFFS_BYTES = 20, 5000, 25_000
_COMPARED = 200
_IN_FORCE = (MistakeStatus.ACTIVE, MistakeStatus.RULE)


def review_vault(
    notebook: Notebook, sessions: SessionNotes, days: int, remark_on: Callable[[str], str], closeness: Closeness
) -> VaultReview:
    """List what has changed in the last `days`, and what needs the person's judgement."""
    catalog, since, mistakes = notebook.notes.catalog, material.days_ago(days), notebook.all()
    may_show = sessions.finder.privacy_filter()

    def shown(paths: Sequence[str]) -> tuple[str, ...]:
        return tuple(filter(may_show, dict.fromkeys(paths)))

    session_notes, recent = set(catalog.notes(Layer.SESSION)), set(catalog.notes(Layer.SESSION, since=since))
    doubted = [path for label in (Label.SOURCES, Label.OUTDATED) for path in catalog.notes(archived=False, label=label)]
    doubted = [path for path in doubted if path not in session_notes and remark_on(path)]
    review = VaultReview(
        since=since,
        report=f"{notebook.notes.root}reflections/{date.today().isoformat()}.md",
        sessions=shown([path for path in sessions.latest_first() if path in recent]),
        changed=shown(material.changed_pages(catalog, since)),
        to_promote=shown([mistake.path for mistake in material.to_promote(mistakes)]),
        candidates=shown([mistake.path for mistake in mistakes if mistake.status == MistakeStatus.CANDIDATE]),
        to_close=shown([mistake.path for mistake in material.to_close(mistakes)]),
        stale=shown([*superseded(catalog), *doubted, *material.stale_pages(catalog)]),
        oversized=shown(material.oversized_pages(catalog)),
        orphans=shown(material.orphans(catalog)),
        alike_mistakes=tuple(pair for pair in _alike(mistakes, closeness) if all(map(may_show, pair))),
        near_duplicates=tuple(pair for pair in material.near_duplicates(catalog) if all(map(may_show, pair))),
        broken_links=tuple(link for link in material.broken_links(catalog) if may_show(link[0])),
    )
    return replace(review, text=_in_words(review, mistakes, sessions, remark_on))


def review_rework(
    notebook: Notebook, log: ChangeLog, transcripts: Sequence[str], project: str, may_show: PrivacyFilter
) -> ReworkReview:
    """Compare what Claude wrote, in these transcripts and in the vault, with what is there now."""
    files = [Path(each) for each in dict.fromkeys(transcripts) if os.path.isfile(each)]
    found = dict(_reworked_notes(notebook.notes, log, may_show)) | dict(reworked_files(files))
    vault = f"{notebook.notes.vault}{os.sep}"
    diffs = {
        path: redact(diff)
        for path, diff in found.items()
        if not path.startswith(vault) or may_show(path.removeprefix(vault))
    }
    opening = (
        "What Claude wrote (-) and what is there now (+):"
        if diffs
        else "Nothing that Claude wrote has been changed since."
    )
    blocks = [f"## {path}\n{abridged(diff, _DIFF_BYTES)}" for path, diff in diffs.items()]
    rules = [mistake for mistake in notebook.all() if mistake.status in _IN_FORCE and mistake.project in ("", project)]
    known = "\n".join(["## Existing rules", *(map(listed, rules) if rules else ["None."])])
    text = abridged("\n\n".join([opening, *blocks]), _ALL_DIFFS_BYTES)
    return ReworkReview(diffs, tuple(mistake.path for mistake in rules), f"{text}\n\n{known}")


def _in_words(
    review: VaultReview, mistakes: list[Mistake], sessions: SessionNotes, remark_on: Callable[[str], str]
) -> str:
    by_path = {mistake.path: mistake for mistake in mistakes}

    def with_decisions(path: str) -> str:
        decided = outline.decisions[:3] if (outline := sessions.outline(path)) else []
        return "".join([f"- {path}", *(f"\n    - {one_line(each, 160)}" for each in decided)])

    def entries(paths: Sequence[str]) -> list[str]:
        return [listed(by_path[path]) for path in paths]

    def pages(paths: Sequence[str]) -> list[str]:
        return [f"- {path} {remark_on(path) if number < _SHOWN else ''}".rstrip() for number, path in enumerate(paths)]

    lists = {
        "Sessions, with their decisions": list(map(with_decisions, review.sessions)),
        "Pages changed": pages(review.changed),
        "Three or more occurrences: promote to hard rules?": entries(review.to_promote),
        "Candidates: confirm, or leave to expire": entries(review.candidates),
        "Entries that may be one mistake": [f"- {one} and {other}" for one, other in review.alike_mistakes],
        f"Unrepeated for {material.UNREPEATED_DAYS} days: close?": entries(review.to_close),
        "Near-duplicates": [f"- {one} and {other}" for one, other in review.near_duplicates],
        "Stale": pages(review.stale),
        "Oversized": pages(review.oversized),
        "Broken links": [f"- {source} links to {target}" for source, target in review.broken_links],
        "Orphans": pages(review.orphans),
    }
    blocks = [f"Review since {review.since}. The report goes to {review.report}."]
    for title, lines in lists.items():
        if lines:
            count = f"{_SHOWN} of {len(lines)}" if len(lines) > _SHOWN else len(lines)
            blocks.append("\n".join([f"## {title} ({count})", *lines[:_SHOWN]]))
    return "\n\n".join(blocks)


def _alike(mistakes: list[Mistake], closeness: Closeness) -> Iterator[tuple[str, str]]:
    """Pairs of entries that may be one mistake, which two machines each filed in its own words."""
    latest = sorted((m for m in mistakes if m.status in _IN_FORCE), key=lambda m: m.last_seen)[-_COMPARED:]
    for one, other in combinations(latest, 2):
        if one.project == other.project and find_same(one, [other], closeness)[0]:
            yield one.path, other.path


def _reworked_notes(notes: MemoryNotes, log: ChangeLog, may_show: PrivacyFilter) -> Iterator[tuple[str, str]]:
    written = {file.path: file.after for change in log.last_by_claude(20) for file in change.files}
    pages = {*notes.catalog.notes(Layer.TOPIC), *notes.catalog.notes(Layer.OVERVIEW)}
    for path in filter(may_show, pages.intersection(written)):
        try:
            before, now = (decode(data or b"").text for data in (written[path], read_bytes(notes.vault / path)))
        except (OSError, NoteError):
            continue
        if before != now:
            yield path, difference(before, now)
