"""Reads a session's note back, with the user's edits."""

import re
from dataclasses import dataclass

from vault_hook.records import unescape
from vault_sync.memory.format.parts import find_part, split_parts
from vault_sync.memory.sessions import note
from vault_sync.memory.sessions.commands import Command, read_command
from vault_sync.memory.sessions.commits import Commit, read_commit
from vault_sync.memory.sessions.tasks import UNTICKED_TASK
from vault_sync.vault.marks import SectionOwner, classify_owner
from vault_sync.vault.properties import read_properties

_RECORD_LINK = re.compile(r"(Ended )?.*?\[\[[^\[\]]*\|([a-z0-9]{8})\]\](?:.*?, after you said: “(.*)”)?.*")
_PROMPTS_OF_A_DISCUSSION = 4


@dataclass(frozen=True)
class SessionNote:
    """All that a session note says, but its dialogue. Texts are markdown, escaped as they stand in the note."""

    path: str
    session: str
    title: str
    started: str  # a UTC time; only a date in a note of release 0.2.0
    updated: str
    prompts: int
    branch: str
    is_scripted: bool
    summary: str
    summary_writer: str  # a `Writer`; "" once the user has edited it
    handoff: str
    unfinished: tuple[str, ...] | None  # None if the session had no task list and no plan
    commits: tuple[Commit, ...]
    commands: tuple[Command, ...]
    files: tuple[str, ...]  # that it changed
    records: dict[str, str]  # the id of each record that it made, and the prompt that came before it
    has_used_records: bool  # whether it made or ended any
    has_hidden_records: bool
    has_old_sections: bool  # with the decisions and threads of an earlier release
    open_threads: tuple[str, ...]  # as its property lists them
    caught_up: str

    @property
    def date(self) -> str:
        """The day on which it was last worked on."""
        return (self.updated or self.started)[:10]

    @property
    def is_substantial(self) -> bool:
        """Whether it is real work, and neither a small question nor a script's run."""
        if self.handoff or self.summary_writer == SectionOwner.AGENT:
            return True
        has_result = self.files or self.commits or self.unfinished or self.prompts >= _PROMPTS_OF_A_DISCUSSION
        return bool(has_result) and not self.is_scripted


def read_session_note(path: str, text: str) -> SessionNote:
    """Return what a session note says. The dialogue is most of a note, and is cut off before parsing."""
    text = text.partition(f"\n## {note.DIALOGUE}\n")[0]
    properties, parts = read_properties(text), split_parts(text)
    summary, tasks = find_part(parts, note.SUMMARY), find_part(parts, note.TASKS)
    links = list(filter(None, map(_RECORD_LINK.fullmatch, find_part(parts, note.RECORDS).items())))
    return SessionNote(
        path=path,
        session=properties.first("session"),
        title=properties.first("title"),
        started=properties.first("started") or properties.first("date"),
        updated=properties.first("updated"),
        prompts=sum(map(int, re.findall(r": messages (\d{1,9})", find_part(parts, note.CHECKPOINTS).shown))),
        branch=properties.first("branch"),
        is_scripted=properties.first("scripted").lower() == "true",
        summary=summary.shown,
        summary_writer=summary.writer and classify_owner(summary.writer),
        handoff=find_part(parts, note.HANDOFF).shown,
        unfinished=tuple(UNTICKED_TASK.findall(tasks.shown)) if tasks.source else None,
        commits=tuple(filter(None, map(read_commit, find_part(parts, note.COMMITS).item_lines()))),
        commands=tuple(filter(None, map(read_command, find_part(parts, note.COMMANDS).item_lines()))),
        files=tuple(item.strip("`") for item in find_part(parts, note.FILES).items()),
        records={found[2]: unescape(found[3] or "") for found in links if not found[1]},
        has_used_records=bool(links),
        has_hidden_records=bool(find_part(parts, note.HIDDEN_RECORDS).source),
        has_old_sections=any(part.title in ("Decisions", "Also decided", "Open threads") for part in parts),
        open_threads=tuple(properties.all(note.OPEN_THREADS)),
        caught_up=properties.first(note.CAUGHT_UP),
    )
