"""Lists sessions for the local page: those with a note, those under way, and those too short for a note."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace

from vault_sync.index.queries import Label
from vault_sync.memory.briefing.told import ToldLog
from vault_sync.memory.format.literal import shorten_to_line
from vault_sync.memory.sessions.checkpoint import SessionSaver
from vault_sync.memory.sessions.lookup import SessionNotes, tag_session
from vault_sync.memory.sessions.titles import choose_title
from vault_sync.operations.ui import TimelineEntry
from vault_sync.vault.stored_values import format_time

_SUMMARY_BYTES = 280


def list_timeline(saver: SessionSaver, told: ToldLog, paths: Sequence[str], project: str) -> list[str | TimelineEntry]:
    """Return the notes' paths, the latest first, and among them an entry for each session that has no note.

    With `project`, only that project's sessions are added.
    """
    catalog = saver.sessions.notes.catalog

    def count_later_notes(time: str) -> int:
        """Return how many session notes were updated after this time."""
        return bisect_left(
            paths, True, key=lambda path: max(catalog.list_label_values(path, Label.UPDATED), default="") <= time
        )

    sessions: list[str | TimelineEntry] = [*paths]
    for time, entry in sorted(_list_without_note(saver, told), key=lambda pair: pair[0]):
        if project in ("", entry.project):
            sessions.insert(count_later_notes(time), entry)
    return sessions


def find_entry(saver: SessionSaver, told: ToldLog, session: str) -> tuple[TimelineEntry, ...]:
    """Return one session's timeline entry in a tuple, which is empty if the session is hidden."""
    without_note = tuple(entry for _, entry in _list_without_note(saver, told) if entry.session == session)
    return make_entries(saver.sessions, without_note or [saver.sessions.find(session)[1]])


def make_entries(sessions: SessionNotes, listed: Iterable[str | TimelineEntry]) -> tuple[TimelineEntry, ...]:
    """Convert note paths and entries from the list of sessions into entries to show. Hidden notes are left out."""
    entries = []
    for each in listed:
        if isinstance(each, TimelineEntry):
            title = choose_title(steps) if (steps := sessions.store.steps(each.session)) else each.title
            entries.append(replace(each, title=title))
        elif (found := sessions.note_at(each)) and (note := sessions.notes.catalog.note(each)):
            # The title says what was asked, so the outcome is the news.
            asked, _, outcome = found.summary.partition("\nOutcome: ")
            summary = re.sub(
                r"[.…]+…$", "…", shorten_to_line(outcome.replace("\nAlso: ", " ") or asked, _SUMMARY_BYTES)
            )
            entries.append(
                TimelineEntry(found.session, each, found.title, note.date, note.project, summary, note.stamp)
            )
    return tuple(entries)


def _list_without_note(saver: SessionSaver, told: ToldLog) -> list[tuple[str, TimelineEntry]]:
    """Return the time and the entry of each session that was told something or is under way, and never had a note."""
    sessions, found = saver.sessions, []
    under_way = {each.id: (each.active_at, saver.projects.find_name_at(each.cwd)) for each in saver.store.watched()}
    for id_, (seconds, project) in (told.list_sessions() | under_way).items():
        known = saver.store.find(id_)
        if (known and known.path) or sessions.copies_of(id_) or id_ in sessions.unindexed.paths():
            continue
        if sessions.was_deleted(id_) or sessions.is_forgotten(id_) or (known and saver.projects.excludes(known.cwd)):
            continue
        time = format_time(seconds)
        state = "under way" if id_ in under_way else "no note"
        found.append((time, TimelineEntry(id_, "", f"Session {tag_session(id_)}", time[:10], project, state, "")))
    return found
