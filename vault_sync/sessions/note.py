"""A session's note. Of its three writers, none undoes a better one or the person."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from vault_sync.memory.literal import as_line, as_span, as_text, file_name
from vault_sync.memory.parts import Part, extended, find_part, join_parts, new_part, split_parts, with_part
from vault_sync.sessions.extract import Gist, decisions
from vault_sync.sessions.transcript import Step
from vault_sync.vault.keys import Value, with_properties
from vault_sync.vault.properties import read_properties
from vault_sync.vault.records import short_id

EXTRACTION, MODEL, CLAUDE = WRITERS = ("extraction", "model", "claude")  # each better than the one before
SUMMARY, HANDOFF, DECISIONS, ALSO, THREADS = "Summary", "Hand-off", "Decisions", "Also decided", "Open threads"
FILES, LINKS, CHECKPOINTS, DIALOGUE = "Files changed", "Links", "Checkpoints", "Dialogue"
ORDER = (SUMMARY, HANDOFF, DECISIONS, ALSO, THREADS, FILES, LINKS, CHECKPOINTS, DIALOGUE)
MAX_DIALOGUE_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Heading:
    """What stands in the note's properties."""

    session: str
    title: str
    started: str
    updated: str
    project: str = ""  # a link
    branch: str = ""
    sources: tuple[str, ...] = ()


def note_path(root: str, heading: Heading) -> str:
    """The id may have any form, so only its hash goes into the name."""
    name = f"{heading.started[:10]} {file_name(heading.title, 60)} ({short_id(heading.session)})"
    return f"{root}sessions/{heading.started[:4]}/{name}.md"


def with_heading(text: str, heading: Heading) -> str:
    """What the person may have corrected is set only once."""
    old = read_properties(text)
    first: dict[str, Value] = {
        "title": heading.title,
        "date": heading.started[:10],
        "session": heading.session,
        "project": heading.project,
        "layer": "L4",
    }
    later: dict[str, Value] = {
        "updated": max(heading.updated, old.first("updated")),
        "branch": heading.branch,
        "sources": heading.sources,
    }
    values = {key: value for key, value in first.items() if not old.first(key)} | later
    return with_properties(text, {key: value for key, value in values.items() if value})


def with_extraction(
    text: str, gist: Gist, turns: Sequence[Step], files: Sequence[str], links: Sequence[str], checkpoint: str
) -> str:
    parts = _with_gist(split_parts(text), gist, EXTRACTION)
    parts = _with_other_decisions(parts, turns)
    parts = _written(parts, FILES, _list([as_span(file) for file in files]), EXTRACTION)
    parts = _written(parts, LINKS, _list(links), EXTRACTION)
    if checkpoint:
        parts = with_part(parts, extended(find_part(parts, CHECKPOINTS), [checkpoint]), ORDER)
    return _counted(with_part(parts, _dialogue(find_part(parts, DIALOGUE), turns), ORDER))


def with_model_gist(text: str, gist: Gist, turns: Sequence[Step]) -> str:
    return _counted(_with_other_decisions(_with_gist(split_parts(text), gist, MODEL), turns))


def with_claudes_gist(text: str, gist: Gist, handoff: str, now: str) -> str:
    """Claude's decisions add up. What it says of a part that the person has edited goes below their text."""
    parts = split_parts(text)
    earlier = find_part(parts, DECISIONS)
    known = earlier.text.split("\n") if earlier.writer == CLAUDE else []
    listed = list(dict.fromkeys([*known, *(f"- {as_line(each, 2000)}" for each in gist.decisions)]))
    threads = [f"- [ ] {as_line(each, 2000)}" for each in gist.open_threads]
    for title, lines in (
        (SUMMARY, [as_text(gist.summary)]),
        (HANDOFF, [as_text(handoff)]),
        (DECISIONS, listed),
        (THREADS, threads),
    ):
        part = find_part(parts, title)
        if not any(lines) and title != THREADS:
            continue
        is_free = part.writer in WRITERS or not part.source
        parts = with_part(
            parts, new_part(title, "\n".join(lines), CLAUDE, now) if is_free else extended(part, lines), ORDER
        )
    if gist.decisions:
        parts = [part for part in parts if not (part.title == ALSO and part.writer == EXTRACTION)]
    return _counted(parts)


def _with_gist(parts: list[Part], gist: Gist, writer: str) -> list[Part]:
    parts = _written(parts, SUMMARY, "\n\n".join(as_line(each, 2000) for each in gist.summary.split("\n\n")), writer)
    parts = _written(parts, DECISIONS, _list([as_line(each) for each in gist.decisions]), writer)
    return _written(parts, THREADS, _list([f"[ ] {as_line(each)}" for each in gist.open_threads]), writer)


def _with_other_decisions(parts: list[Part], turns: Sequence[Step]) -> list[Part]:
    """A decision must not go missing because the list is someone else's. Claude knew those before its own time."""
    listed = find_part(parts, DECISIONS)
    if listed.writer == EXTRACTION:
        return parts
    since = [turn for turn in turns if turn.time > listed.at]
    others = [line for line in map(as_line, decisions(since)) if line not in listed.text]
    if listed.writer == "" and not listed.at:  # The person's own list: what they took out stays out.
        others = [line for line in others if line not in map(as_line, decisions(turns[: _turns_written(parts)]))]
        return (
            with_part(parts, extended(find_part(parts, ALSO), _list(others).splitlines()), ORDER) if others else parts
        )
    return _written(parts, ALSO, _list(others), EXTRACTION) if others else parts


def _written(parts: list[Part], title: str, text: str, writer: str) -> list[Part]:
    old = find_part(parts, title)
    if old.source and old.writer not in WRITERS[: WRITERS.index(writer) + 1]:
        return parts
    return with_part(parts, new_part(title, text, writer), ORDER)


def _turns_written(parts: Sequence[Part]) -> int:
    at = find_part(parts, DIALOGUE).at
    return int(at) if at.isdecimal() else 0


def _dialogue(old: Part, turns: Sequence[Step]) -> Part:
    """Once the person has edited it, it is only added to."""
    written = _turns_written([old])
    if len(turns) < written or (old.source and not old.at):
        return old  # The transcript has less than the note, or the note no longer says how far it goes.
    is_ours = old.writer == EXTRACTION or not old.source
    blocks, speaker = [], ""
    for turn in turns if is_ours else turns[written:]:
        text, label = as_text(turn.text), "**You:**" if turn.kind == "prompt" else "**Claude:**"
        is_repeat = turn.kind == speaker == "reply"
        blocks.append(text if is_repeat else f"{label}{' ' if text[:1].isalpha() else chr(10)}{text}")
        speaker = turn.kind
    if is_ours:
        return new_part(DIALOGUE, "\n\n".join(_within_limit(blocks)), EXTRACTION, str(len(turns)))
    part = new_part(DIALOGUE, "\n\n".join([old.text, *blocks]), "person", str(len(turns)))
    return replace(part, writer="") if blocks else old


def _within_limit(blocks: list[str]) -> list[str]:
    """The beginning, and as much of the ending as fits."""
    if sum(map(len, blocks)) <= MAX_DIALOGUE_CHARACTERS:
        return blocks
    first, size = len(blocks), sum(map(len, blocks[:20]))
    while (size := size + len(blocks[first - 1])) <= MAX_DIALOGUE_CHARACTERS:
        first -= 1
    return [*blocks[:20], f"[… {first - 20} messages left out …]", *blocks[first:]]


def _counted(parts: Sequence[Part]) -> str:
    """Obsidian's Bases see properties only."""
    threads = find_part(parts, THREADS).items()
    return with_properties(join_parts(parts), {"open_threads": [as_line(thread, 100) for thread in threads[:5]]})


def _list(items: Sequence[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
