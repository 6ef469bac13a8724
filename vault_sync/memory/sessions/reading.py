"""Reads a session note back into its findings, with the person's edits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from vault_sync.memory.format.parts import Part, find_part, split_parts
from vault_sync.memory.sessions import note
from vault_sync.memory.sessions.findings import (
    Command,
    Commit,
    Finding,
    Speaker,
    read_command,
    read_commit,
    read_finding,
)
from vault_sync.vault.marks import Writer
from vault_sync.vault.properties import read_properties


@dataclass(frozen=True)
class SessionNote:
    """All that a session note says, but its dialogue. Texts are markdown, escaped as they stand in the note."""

    session: str
    title: str
    started: str  # a UTC time; only a date in a note of an earlier release
    updated: str
    prompts: int
    branch: str
    is_scripted: bool
    remotes: tuple[str, ...]  # that it pushed to, as `host/owner/name`
    summary: str
    is_summary_claudes: bool  # Claude saved the session itself
    handoff: str
    decisions: tuple[Finding, ...]  # those under "Also decided" come last
    threads: tuple[Finding, ...]  # ticked ones included
    commits: tuple[Commit, ...]
    commands: tuple[Command, ...]
    files: tuple[str, ...]  # that it changed
    passed_over: tuple[Finding, ...] = ()  # those of the decisions that extraction found and a chat model left out
    is_by_model: bool = False  # A chat model wrote the summary, and the decisions with the most important first.


def read_session_note(text: str) -> SessionNote:
    """Return what a session note says. A note of an earlier release lacks sources, commits and commands."""
    properties, parts = read_properties(text), split_parts(text)
    also = _findings(parts, note.ALSO)
    is_sifted = find_part(parts, note.DECISIONS).writer == Writer.MODEL and find_part(parts, note.ALSO).writer
    return SessionNote(
        session=properties.first("session"),
        title=properties.first("title"),
        started=properties.first("started") or properties.first("date"),
        prompts=sum(map(int, re.findall(r": messages (\d{1,9})", find_part(parts, note.CHECKPOINTS).shown))),
        updated=properties.first("updated"),
        branch=properties.first("branch"),
        is_scripted=properties.first("scripted").lower() == "true",
        remotes=tuple(properties.all("remotes")),
        summary=find_part(parts, note.SUMMARY).shown,
        is_summary_claudes=find_part(parts, note.SUMMARY).writer == Writer.CLAUDE,
        handoff=find_part(parts, note.HANDOFF).shown,
        decisions=(*_findings(parts, note.DECISIONS), *also),
        threads=_findings(parts, note.THREADS),
        commits=tuple(filter(None, map(read_commit, find_part(parts, note.COMMITS).item_lines()))),
        commands=tuple(filter(None, map(read_command, find_part(parts, note.COMMANDS).item_lines()))),
        files=tuple(item.strip("`") for item in find_part(parts, note.FILES).items()),
        passed_over=also if is_sifted else (),
        is_by_model=find_part(parts, note.SUMMARY).writer == Writer.MODEL,
    )


def _findings(parts: Sequence[Part], title: str) -> tuple[Finding, ...]:
    part = find_part(parts, title)
    # In a section that the person has edited, a line with no origin is taken to be theirs.
    default = Speaker.CLAUDE if part.writer or title == note.ALSO else Speaker.PERSON
    return tuple(filter(None, (read_finding(line, default) for line in part.item_lines())))
