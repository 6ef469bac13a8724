"""The snapshot: what the hooks need at once, kept in files so that it is there while the service is not.

It has a file for each project and for each source file that something is known of, and only those are written again
whose notes have changed. It holds no decision, rule or open thread: the hooks read those from the pages.
"""

import os
import shutil
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path

from vault_hook.briefing import RECORD_BYTES, Group
from vault_hook.records import find_records
from vault_hook.state import EVERYWHERE, OF_FILES, OF_PROJECTS, SNAPSHOT, State, get_modified_time, hash_to_file_name
from vault_sync.index.catalog import Catalog
from vault_sync.locations import get_settings_file
from vault_sync.memory.briefing.concerns import ConcernKind, format_concern, list_concerns
from vault_sync.memory.briefing.lines import (
    MAX_LINES,
    BriefingLine,
    list_fact_lines,
    list_lesson_lines,
    list_memory_lines,
    list_project_lines,
)
from vault_sync.memory.briefing.pages import ProjectPages
from vault_sync.memory.format.literal import shorten_to_line
from vault_sync.memory.mistakes.notebook import Mistake
from vault_sync.memory.mistakes.offers import make_fix_entries
from vault_sync.memory.mistakes.review import days_ago
from vault_sync.memory.projects.identity import page_path
from vault_sync.memory.records.lessons import read_lesson
from vault_sync.memory.records.store import Scope
from vault_sync.memory.sessions.lookup import tag_session
from vault_sync.operations import Json
from vault_sync.vault.layers import Layer
from vault_sync.vault.stored_values import MistakeStatus
from vault_sync.vault.visibility import list_rule_files, load_visibility

_REVIEW_DAYS, _SESSIONS_FOR_A_REVIEW = 7, 3


class Snapshot:
    """Writes the snapshot and the projects' pages. Any thread may ask for that."""

    def __init__(self, hook_state: State, pages: ProjectPages) -> None:
        self._state, self._pages, self._tracker, self._records = hook_state, pages, pages.tracker, pages.records
        self._projects, self._notebook = pages.records.projects, pages.records.notebook
        self._notes, self._index = self._projects.notes, pages.tracker.index
        self._folder = Path(hook_state.folder, SNAPSHOT)
        self._cures = _CureCache(self._notes.catalog)
        self._made_from: object = None
        self._rules: list[Mistake] | None = None
        self._review: tuple[object, int] = None, 0

    def refresh(self, faults: Sequence[str], is_index_usable: bool) -> None:
        """Bring the snapshot's files up to date. It is cheap when nothing has changed.

        `faults` are the service's problems, which the hooks tell the user at a session's start.
        """
        faults = [shorten_to_line(fault, 600) for fault in faults]
        with self._tracker.lock:
            if not is_index_usable:
                # What was last known still holds: a rule must not lapse because the vault's disk is away.
                self._write_if_changed("core.json", self._state.read(SNAPSHOT, "core.json") | {"faults": faults})
                self._made_from = None
                return
            version = self._notes.catalog.cached("version", object)  # a new object whenever a note has changed
            watched = {
                str(file): get_modified_time(str(file))
                for file in (get_settings_file(), *list_rule_files(self._notes.vault))
            }
            inputs = (version, faults, watched, self._projects.settings(), date.today())
            if (
                inputs != self._made_from
                or not (self._folder / EVERYWHERE).exists()
                or self._index.list_stale_projects()
            ):
                self._write_stale_files({"faults": faults, "watched": watched})
                self._made_from = inputs

    def _write_stale_files(self, core: Json) -> None:
        """Write the snapshot's global files, and those of each project whose notes have changed."""
        load_visibility(self._notes.vault)  # It raises if what is hidden cannot be told.
        self._reset_if_lost()
        self._tracker.update()
        rules = self._write_core(core)
        self._write_scope(EVERYWHERE, self._records.get_scope(None), self._list_rule_and_fact_lines("", rules))
        if self._tracker.has_lost_notes:
            self._index.mark_projects_stale()  # Any project's records may link to a note that has moved.
        for name in self._index.list_stale_projects():
            if name:
                self._write_project(name, rules)
            self._index.mark_fresh(name)
        if self._tracker.has_lost_notes:
            self._index.scrub()  # A note may have been made private, and the log still has its text.
        self._tracker.clear_changes()

    def _reset_if_lost(self) -> None:
        """If the index or the snapshot is missing, delete the projects' files and mark everything as stale.

        The index says which of the snapshot's files are stale, so neither is of use without the other.
        """
        if self._index.is_empty() or not (self._folder / EVERYWHERE).exists():
            for entry in self._folder.glob("*"):
                if entry.is_dir():
                    shutil.rmtree(entry, ignore_errors=True)
                elif entry.name not in ("core.json", "fixes.json", EVERYWHERE):
                    entry.unlink(missing_ok=True)
            self._index.mark_all_stale()
            self._tracker.request_full_scan()
            self._rules = None

    def _write_core(self, changes: Json) -> list[Mistake]:
        """Write core.json (hard rules, settings, projects, `changes`) and fixes.json. Return the hard rules."""
        core, settings = self._state.read(SNAPSHOT, "core.json"), self._projects.settings()
        if self._rules is None or "rules" not in core or Layer.MISTAKES in self._tracker.changed_layers:
            mistakes = self._notebook.as_indexed()
            self._write_if_changed("fixes.json", {"fixes": self._cures.list_entries(mistakes)})
            self._rules = list_hard_rules(mistakes)
            if not self._notebook.are_current(self._rules):
                self._rules = list_hard_rules(self._notebook.all())
            core["rules"] = _make_trigger_entries(self._notes.vault, self._rules)
            core["candidates"] = sum(each.status == MistakeStatus.CANDIDATE for each in mistakes)
        changes |= {
            "root": self._notes.root,
            "projects": self._projects.map_repositories_to_names(),
            "pages": {project.name: project.path for project in self._projects.all()},
            "excluded": self._projects.excluded_patterns(),
            "recording": settings.recording,
            "start_line": settings.start_line,
            "unreviewed": self._count_unreviewed(),
        }
        self._write_if_changed("core.json", core | changes)
        return self._rules

    def _write_project(self, name: str, rules: Sequence[Mistake]) -> None:
        """Update a project's page, and write the snapshot's files for its briefing and its stale source files."""
        project, sessions = self._projects.named(name), self._tracker.latest_sessions(name)
        self._pages.update_page(name, sessions)
        path = project.path if project else page_path(self._notes.root, name)
        text, lines = self._notes.text_of(path), self._list_rule_and_fact_lines(name, rules)
        if project or not os.path.lexists(self._notes.vault / path):  # Nothing of a private page is told.
            lines += list_project_lines(name, path, text, sessions)
        self._write_scope(f"{OF_PROJECTS}/{hash_to_file_name(name)}", Scope(name, path, ""), lines)
        for file in self._index.list_stale_files(name):
            entries = [
                {"text": format_concern(each), "key": each.key, "session": each.session, "check": each.file_check}
                | {"tag": each.key if each.kind == ConcernKind.LESSON else tag_session(each.session)}
                | _stamp_note(self._notes.vault, each.path)
                for each in list_concerns(self._index, name, file)
            ]
            if entries:
                self._write_if_changed(f"{OF_FILES}/{hash_to_file_name(name, file)}", {"lines": entries})
            else:
                (self._folder / OF_FILES / hash_to_file_name(name, file)).unlink(missing_ok=True)

    def _list_rule_and_fact_lines(self, project: str, rules: Sequence[Mistake]) -> list[BriefingLine]:
        """Return briefing lines for a project's hard rules and facts, or with "" for the global ones."""
        heading, reason = "The user's hard rules", "it is a hard rule"
        own = [rule for rule in rules if rule.project == project][:MAX_LINES]
        return [
            *(BriefingLine(Group.RULES, heading, _format_rule(rule), reason, rule.path) for rule in own),
            *list_fact_lines(self._records.sessions, project),
        ]

    def _write_scope(self, name: str, scope: Scope, lines: Iterable[BriefingLine]) -> None:
        """Write one scope's file of the snapshot: its briefing lines, lessons, and the paths of moved session notes."""
        vault, sessions = self._notes.vault, self._records.sessions
        lessons = list(self._records.visible(self._records.lessons(scope.project)))
        entries = [
            {key: value for key, value in vars(line).items() if value} | _stamp_note(vault, line.path)
            for line in (*lines, *list_lesson_lines(lessons), *list_memory_lines(sessions, scope.project))
        ]
        links = {record.session for *_, record in find_records(self._notes.text_of(scope.path), scope.layout)}
        located = {
            link: self._records.locate_session(link)
            for link in links
            if link and not sessions.notes.catalog.note(f"{link}.md")
        }
        moved = {link: path for link, path in located.items() if path is not None}
        self._write_if_changed(name, {"lines": entries, "lessons": len(lessons), "moved": moved})

    def _count_unreviewed(self) -> int:
        """Return the number of sessions since the last review if one is due, or else 0."""
        last = self._notes.catalog.find_latest_date_under(f"{self._notes.root}reflections/")
        # Counting takes longer as the sessions grow, so it is not done for every change.
        if (last, date.today()) != self._review[0] or Layer.SESSION in self._tracker.changed_layers:
            count, first = self._notes.catalog.count_dated_after(Layer.SESSION, last)
            is_due = count >= _SESSIONS_FOR_A_REVIEW and (last or first) <= days_ago(_REVIEW_DAYS)
            self._review = (last, date.today()), count if is_due else 0
        return self._review[1]

    def _write_if_changed(self, name: str, content: Json) -> None:
        """Write one JSON file of the snapshot, unless it has this content already."""
        stored = self._state.read(SNAPSHOT, name)
        if {key: stored.get(key) for key in content} != content:
            folder, _, file = f"{SNAPSHOT}/{name}".rpartition("/")
            self._state.write(folder, file, content)


def list_hard_rules(mistakes: Sequence[Mistake]) -> list[Mistake]:
    """Return the notebook's hard rules in the order of checking: denying ones first, then a project's own."""
    return [mistake for mistake in _sort_by_priority(mistakes) if mistake.status == MistakeStatus.RULE]


def _format_rule(rule: Mistake) -> str:
    """Return a hard rule in the words of its lesson. Without a rule text, those are its error and its fix."""
    return shorten_to_line(read_lesson(rule).text, RECORD_BYTES)


def _make_trigger_entries(vault: Path, rules: Sequence[Mistake]) -> list[Json]:
    """Return the snapshot's entry for each trigger of each hard rule."""
    return [
        {"trigger": trigger, "action": rule.action, "project": rule.project, **_stamp_note(vault, rule.path)}
        | {"reason": f"The user has a hard rule: {_format_rule(rule)} ({rule.path})"}
        for rule in rules
        for trigger in rule.triggers
    ]


class _CureCache:
    """Formats notebook entries' cures for the snapshot, and caches each result until its entry changes."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._made: dict[str, tuple[Mistake, list[Json]]] = {}

    def list_entries(self, mistakes: Sequence[Mistake]) -> list[Json]:
        """Return the snapshot's entries for the cures of these notebook entries."""
        self._made = {mistake.path: self._format_cures(mistake) for mistake in _sort_by_priority(mistakes)}
        return [entry for _, entries in self._made.values() for entry in entries]

    def _format_cures(self, mistake: Mistake) -> tuple[Mistake, list[Json]]:
        """Return a notebook entry with its formatted cures, from the cache if it is unchanged."""
        if (made := self._made.get(mistake.path)) and made[0] is mistake:
            return made
        # The index's time, not the disk's: a hook then checks a note that was saved since, in case it is private.
        note = self._catalog.note(mistake.path)
        modified = int(note.stamp.partition(":")[0] or 0) if note else 0
        return mistake, [entry | {"modified": modified} for entry in make_fix_entries([mistake])]


def _stamp_note(vault: Path, path: str) -> Json:
    """Return a note's path and modification time, by which a hook tells that it may have been hidden since."""
    try:
        return {"path": path, "modified": (vault / path).stat().st_mtime_ns}
    except OSError:
        return {"path": path, "modified": 0}


def _sort_by_priority(mistakes: Sequence[Mistake]) -> list[Mistake]:
    """Sort notebook entries: denying ones first, then a project's before global ones, then the most frequent."""
    return sorted(mistakes, key=lambda each: (each.action != "deny", not each.project, -len(each.occurrences)))
