"""Builds the briefing's lines for the snapshot. The hook adds the records, and takes what fits."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vault_hook.briefing import Group
from vault_hook.records import unescape
from vault_hook.state import get_modified_time
from vault_sync.memory.briefing.pages import derive_lines
from vault_sync.memory.facts import list_facts
from vault_sync.memory.format.literal import shorten_to_line
from vault_sync.memory.projects import page
from vault_sync.memory.projects.page import Section
from vault_sync.memory.records.origin import name_topic_branch
from vault_sync.memory.records.store import sort_newest_first
from vault_sync.memory.sessions.lookup import SessionNotes, tag_session
from vault_sync.memory.sessions.memory_copies import INDEX_NAME, list_copies, list_writers
from vault_sync.memory.sessions.reading import SessionNote
from vault_sync.memory.sessions.tasks import make_task_key
from vault_sync.notes.keys import split_keys
from vault_sync.operations.records import Record
from vault_sync.vault.derived import compute_line_id

LINE_BYTES = 400
_HANDOFF_BYTES, _TASK_BYTES, _MEMORY_BYTES = 640, 200, 280
MAX_LINES, _MAX_TASKS, _MAX_COPIES = 40, 6, 100
_HEADING = re.compile(r"\*\*[^*]{1,30}\*\*")  # as a copy has it
_HANDOFF_SESSIONS = 3  # after which a hand-off is told only on its own branch
_HEADINGS = {Section.COMMANDS: "Commands that have worked", Section.RECENT: "Recent work, by each session's title"}


@dataclass(frozen=True)
class BriefingLine:
    """One line that a briefing may include, with its heading and its source."""

    group: Group
    heading: str
    text: str
    reason: str  # why it is offered, in words for the user
    path: str = ""  # of the note that it comes from
    key: str = ""  # a lesson's id, a task's key, or the id of a derived line on the page
    session: str = ""  # that it comes from
    tag: str = ""  # what stands in square brackets after it
    author: str = ""  # of a lesson
    branch: str = ""  # of a lesson; for any other line, the only branch on which it is told
    note: str = ""  # the path of the session note that it is hidden with
    origin: str = ""  # of a copy of one of Claude Code's memory files


def list_fact_lines(sessions: SessionNotes, project: str) -> list[BriefingLine]:
    """Return a briefing line for each current fact of a project, or with "" for the global ones."""
    facts = [(path, fact) for path, each in list_facts(sessions.notes, project).items() for fact in each]
    return [
        BriefingLine(
            Group.FACTS,
            "Facts and preferences",
            shorten_to_line(unescape(f"{fact.key}: {fact.value}"), LINE_BYTES),
            "it is a current fact",
            path,
            note=sessions.find_note_of_fact(fact.id),
        )
        for path, fact in facts[:MAX_LINES]
    ]


def list_lesson_lines(lessons: Sequence[Record]) -> list[BriefingLine]:
    """Return a briefing line for each of the newest lessons."""
    return [
        BriefingLine(
            Group.LESSONS,
            "Lessons",
            lesson.text,
            f"it is an active entry of the notebook ({lesson.describe_origin()})",
            lesson.path,
            key=lesson.id,
            tag=lesson.id,
            author=lesson.author,
            branch=lesson.branch,
            note=lesson.session,
        )
        for lesson in sort_newest_first(lessons)[:MAX_LINES]
    ]


def list_memory_lines(sessions: SessionNotes, project: str) -> list[BriefingLine]:
    """Return briefing lines from Claude Code's own memory: its index, and the start of each other file."""
    notes = sessions.notes
    copies = [each for each in list_copies(notes.catalog, project) if not each[0].startswith(notes.archive_path(""))]
    copies.sort(key=lambda each: (each[1] != INDEX_NAME, -get_modified_time(str(notes.vault / each[0]))))
    heading, reason = "From Claude Code's own memory; `retrieve` finds the rest", "Claude Code keeps it in its memory"
    lines = []
    for path, name, origin in copies[:_MAX_COPIES]:
        body = split_keys(copy := notes.text_of(path)).body
        note = next(filter(None, map(sessions.follow_link, list_writers(copy))), "")
        for text in body.split("\n")[:MAX_LINES] if name == INDEX_NAME else [body]:
            if (text := shorten_to_line(unescape(text), _MEMORY_BYTES).removeprefix("- ")) and not _HEADING.fullmatch(
                text
            ):
                lines.append(BriefingLine(Group.CLAUDE_MEMORY, heading, text, reason, path, note=note, origin=origin))
    return lines


def list_project_lines(
    name: str, page_path: str, page_text: str, sessions: Sequence[SessionNote]
) -> list[BriefingLine]:
    """Return a project's briefing lines: the user's prose, hand-offs, unfinished tasks, commands and recent work."""
    prose = (shorten_to_line(unescape(text), LINE_BYTES) for text in page.list_own_prose(name, page_text)[:MAX_LINES])
    heading, reason = "From the project's page", "it stands on the project's page"
    return [
        *(BriefingLine(Group.PROSE, heading, text, reason, page_path) for text in prose),
        *_list_handoffs(sessions),
        *_list_unfinished(sessions),
        *_list_derived(page_path, page_text, sessions),
    ]


def _list_derived(page_path: str, page_text: str, sessions: Sequence[SessionNote]) -> Iterator[BriefingLine]:
    """Yield the briefing lines for commands and recent work, with the user's rewordings from the page first."""
    by_path = {session.path: session for session in sessions}
    derived = derive_lines(page_text, sessions)
    for section, group in ((Section.COMMANDS, Group.COMMANDS), (Section.RECENT, Group.RECENT)):
        heading = _HEADINGS[section]
        for _, marked in page.find_derived_lines(page_text, section):
            if not marked.is_unedited and not marked.text.startswith("~~"):
                reason = "you reworded it on the project's page"
                yield BriefingLine(
                    group, heading, shorten_to_line(marked.text, LINE_BYTES), reason, page_path, marked.id
                )
        for age, line in enumerate(derived[section]):
            text, session = unescape(line.text), by_path[line.source]
            if section is Section.COMMANDS:
                yield BriefingLine(
                    group, heading, text, "it succeeded in a session", line.source, compute_line_id(line.text)
                )
                continue
            # Only the latest session is told with its result.
            text = f"{_format_date_and_branch(session)}: {text.partition(' — ')[0] if age else text}"
            about = (line.source, compute_line_id(line.text), session.session, tag_session(session.session))
            yield BriefingLine(group, heading, text, "it is recent work", *about)


def _list_unfinished(sessions: Sequence[SessionNote]) -> list[BriefingLine]:
    """Return briefing lines for the tasks that the last session with a task list or a plan left undone.

    There are none if that session or a later one made records.
    """
    for session in sessions:
        if session.has_used_records:
            break
        if session.unfinished is not None:
            heading = (
                f"Not ticked off when the session of {_format_date_and_branch(session)} ended; it may be done by now"
            )
            reason = "the last session with a task list or a plan left it"
            tasks = {
                make_task_key(task): shorten_to_line(unescape(task), _TASK_BYTES)
                for task in session.unfinished[:_MAX_TASKS]
            }
            return [
                BriefingLine(Group.TASKS, heading, task, reason, session.path, key, session.session)
                for key, task in tasks.items()
            ]
    return []


def _list_handoffs(sessions: Sequence[SessionNote]) -> Iterator[BriefingLine]:
    """Yield briefing lines for the latest recent hand-off, and for that of each other branch's last session."""
    branches, has_latest = {""}, False
    for age, session in enumerate(sessions):
        branch = name_topic_branch(session.branch)
        is_latest = age < _HANDOFF_SESSIONS and not has_latest
        if session.handoff and (is_latest or branch not in branches):
            has_latest = True
            yield BriefingLine(
                Group.HANDOFF,
                "Hand-off",
                f"{_format_date_and_branch(session)}: {shorten_to_line(unescape(session.handoff), _HANDOFF_BYTES)}",
                "it was left for the next session",
                session.path,
                session=session.session,
                tag=tag_session(session.session),
                branch="" if is_latest else branch,
            )
        branches.add(branch)


def _format_date_and_branch(session: SessionNote) -> str:
    branch = name_topic_branch(session.branch)
    return f"{session.date}, on {branch}" if branch else session.date
