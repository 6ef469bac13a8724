"""A session's note. Of its three writers, none undoes a better one or the person."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from vault_sync.memory.format.literal import as_line, as_span, as_text, file_name
from vault_sync.memory.format.parts import Part, extended, find_part, join_parts, new_part, split_parts, with_part
from vault_sync.memory.sessions.commands import commands_of
from vault_sync.memory.sessions.commits import commits_of
from vault_sync.memory.sessions.extract import dialogue, gist_of
from vault_sync.memory.sessions.findings import Finding, Gist, command_line, commit_line, finding_line
from vault_sync.memory.sessions.steps import Step, StepKind, is_scripted, live_steps, remotes_of
from vault_sync.notes.keys import Value, with_properties
from vault_sync.vault.properties import read_properties
from vault_sync.vault.records import TIME, short_id

EXTRACTION, MODEL, CLAUDE = WRITERS = ("extraction", "model", "claude")  # each better than the one before
SUMMARY, HANDOFF, DECISIONS, ALSO, THREADS = "Summary", "Hand-off", "Decisions", "Also decided", "Open threads"
FILES, LINKS, CHECKPOINTS, DIALOGUE = "Files changed", "Links", "Checkpoints", "Dialogue"
COMMITS, COMMANDS = "Commits", "Commands"
ORDER = (SUMMARY, HANDOFF, DECISIONS, ALSO, THREADS, COMMITS, COMMANDS, FILES, LINKS, CHECKPOINTS, DIALOGUE)
MAX_DIALOGUE_CHARACTERS = 1_000_000
_ITEM_BYTES, _NAME_BYTES = 4000, 60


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
    name = f"{heading.started[:10]} {file_name(heading.title, _NAME_BYTES)} ({short_id(heading.session)})"
    return f"{root}sessions/{heading.started[:4]}/{name}.md"


def with_title(text: str, path: str, title: str) -> str:
    """Only in place of the one that the note was named after: any other is the person's."""
    is_ours = f" {file_name(read_properties(text).first('title'), _NAME_BYTES)} (" in path
    return with_properties(text, {"title": title}) if title and is_ours else text


def with_heading(text: str, heading: Heading) -> str:
    """What the person may have corrected is set only once."""
    old = read_properties(text)
    first: dict[str, Value] = {
        "title": heading.title,
        "date": heading.started[:10],
        "started": heading.started,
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
    text: str,
    steps: Sequence[Step],
    saved: int,
    files: Sequence[str],
    links: Sequence[str],
    checkpoint: str,
    root: str = "",
) -> str:
    """The first `saved` steps are in the note already. A part that is someone else's gets only what came after them."""
    parts = split_parts(text)
    last_saved = max(TIME.findall(find_part(parts, CHECKPOINTS).text), default="")
    # With the state lost, the note itself says how far it goes.
    earlier = steps[:saved] if saved or not last_saved else [step for step in steps if step.time <= last_saved]
    steps, earlier = live_steps(steps), live_steps(earlier)
    root = root or next((step.cwd for step in steps if step.cwd), "")
    gist, before = gist_of(steps, root), gist_of(earlier, root)
    parts = _with_gist(parts, gist, EXTRACTION)
    if find_part(parts, DECISIONS).writer != EXTRACTION:
        parts = _with_items(parts, ALSO, _decisions([d for d in gist.decisions if d not in before.decisions]))
    if find_part(parts, THREADS).writer != EXTRACTION:
        parts = _with_items(parts, THREADS, _threads([t for t in gist.open_threads if t not in before.open_threads]))
    for title, lines in (
        (COMMITS, [commit_line(commit) for commit in commits_of(steps, root)]),
        (COMMANDS, [command_line(command) for command in commands_of(steps, root)]),
    ):
        if lines or find_part(parts, title).source:
            parts = _written(parts, title, lines, EXTRACTION)
    parts = _written(parts, FILES, [f"- {as_span(file)}" for file in files], EXTRACTION)
    parts = _written(parts, LINKS, [f"- {link}" for link in links], EXTRACTION)
    parts = _with_items(parts, CHECKPOINTS, [checkpoint] * bool(checkpoint))
    text = _counted(_with_dialogue(parts, dialogue(steps), dialogue(earlier)))
    return with_properties(text, {"scripted": "true" if is_scripted(steps) else "", "remotes": remotes_of(steps)})


def with_model_gist(text: str, gist: Gist) -> str:
    return _counted(_with_gist(split_parts(text), gist, MODEL))


def with_claudes_gist(
    text: str, summary: str, decided: Sequence[str], threads: Sequence[str] | None, handoff: str
) -> str:
    """Claude's decisions add up. What it says of a part that the person has edited goes below their text."""
    parts = split_parts(text)
    listed = find_part(parts, DECISIONS)
    known = listed.text.split("\n") if listed.writer == CLAUDE else []
    written = {
        SUMMARY: [as_text(summary)],
        HANDOFF: [as_text(handoff)] if handoff.strip() else None,
        DECISIONS: list(dict.fromkeys([*known, *_decisions([Finding(each) for each in decided])])) if decided else None,
        THREADS: None if threads is None else _threads([Finding(each) for each in threads]),
    }
    for title, lines in written.items():
        if lines is not None:
            part = find_part(parts, title)
            is_free = part.writer or not part.source
            parts = _written(parts, title, lines, CLAUDE) if is_free else _with_items(parts, title, lines)
    return _counted(parts)


def _with_gist(parts: list[Part], gist: Gist, writer: str) -> list[Part]:
    summary = "\n\n".join(as_line(each, _ITEM_BYTES) for each in gist.summary.split("\n\n"))
    parts = _written(parts, SUMMARY, [summary], writer)
    parts = _written(parts, DECISIONS, _decisions(gist.decisions), writer)
    return _written(parts, THREADS, _threads(gist.open_threads), writer)


def _written(parts: list[Part], title: str, lines: Sequence[str], writer: str) -> list[Part]:
    old = find_part(parts, title)
    if old.source and old.writer not in WRITERS[: WRITERS.index(writer) + 1]:
        return parts
    if title == DECISIONS and old.writer == EXTRACTION != writer:  # A better writer may still have missed one.
        parts = _with_items(parts, ALSO, [line for line in old.text.splitlines() if line not in lines])
    return with_part(parts, new_part(title, "\n".join(lines), writer), ORDER)


def _with_items(parts: list[Part], title: str, lines: Sequence[str]) -> list[Part]:
    """The part stays its writer's."""
    old = find_part(parts, title)
    if (new := extended(old, lines)) is old:
        return parts
    return with_part(parts, new_part(title, new.text, old.writer) if old.writer else new, ORDER)


def _with_dialogue(parts: list[Part], turns: Sequence[Step], earlier: Sequence[Step]) -> list[Part]:
    """It is only added to once the person has edited or deleted it, or if it has more than the transcript does."""
    old = find_part(parts, DIALOGUE)
    is_ours = old.writer == EXTRACTION and old.at.isdecimal() and int(old.at) <= len(turns)
    if is_ours or not (old.source or earlier):
        text = "\n\n".join(_within_limit(_spoken(turns)))
        return with_part(parts, new_part(DIALOGUE, text, EXTRACTION, str(len(turns))), ORDER)
    written, new = Counter((turn.kind, turn.text) for turn in earlier), []
    for turn in turns:
        written[turn.kind, turn.text] -= 1
        new += [turn] * (written[turn.kind, turn.text] < 0)
    source = "\n\n".join([(old.source or f"## {DIALOGUE}").rstrip("\n"), *_spoken(new)]) + "\n"
    return with_part(parts, Part(DIALOGUE, source), ORDER) if new else parts


def _spoken(turns: Sequence[Step]) -> list[str]:
    blocks, speaker = [], ""
    for turn in turns:
        text, label = as_text(turn.text), "**You:**" if turn.kind == StepKind.PROMPT else "**Claude:**"
        gap = " " if text[:1].isalpha() else "\n"
        blocks.append(text if turn.kind == speaker == StepKind.REPLY else label + gap + text)
        speaker = turn.kind
    return blocks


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


def _decisions(items: Sequence[Finding]) -> list[str]:
    return [finding_line(item) for item in items]


def _threads(items: Sequence[Finding]) -> list[str]:
    return [finding_line(item, is_task=True) for item in items]
