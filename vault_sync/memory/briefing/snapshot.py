"""The snapshot: what the hooks need at once, kept in files so that it is there while the service is not.

It has a file for each project and for each source file that something is known of, and only those are written again
whose notes have changed.
"""

import shutil
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path

from vault_hook.state import ALWAYS, OF_FILES, OF_PROJECTS, OF_SESSIONS, SNAPSHOT, State, name_for
from vault_sync.memory.briefing.concerns import best_concerns, concern_text
from vault_sync.memory.briefing.entries import CureEntries, hard_rules, source_of, trigger_entries
from vault_sync.memory.briefing.lines import BriefingLine, Group, own_session_lines, project_lines, quoted_lines
from vault_sync.memory.briefing.pages import ProjectPages, ProjectState
from vault_sync.memory.briefing.tracking import HistoryTracker
from vault_sync.memory.facts import facts_of
from vault_sync.memory.format.literal import one_line
from vault_sync.memory.format.reader import MemoryNotes
from vault_sync.memory.mistakes.entries import Notebook
from vault_sync.memory.mistakes.notebook import Mistake
from vault_sync.memory.mistakes.review import days_ago
from vault_sync.memory.projects.directory import Projects
from vault_sync.memory.projects.page import Section
from vault_sync.memory.sessions.store import SessionStore
from vault_sync.operations import Json
from vault_sync.vault.layers import Layer
from vault_sync.vault.visibility import load_visibility

REVIEW_DAYS, _SESSIONS_FOR_A_REVIEW = 7, 3
_OPEN_SESSIONS = 20  # the latest, any of which may be compacted


class Snapshot:
    """Writes the snapshot and the projects' pages. Any thread may ask for that."""

    def __init__(
        self,
        hook_state: State,
        tracker: HistoryTracker,
        pages: ProjectPages,
        projects: Projects,
        notebook: Notebook,
        store: SessionStore,
    ) -> None:
        self._state, self._tracker, self._pages = hook_state, tracker, pages
        self._projects, self._notebook, self._store = projects, notebook, store
        self._notes, self._history = projects.notes, tracker.history
        self._folder = Path(hook_state.folder, SNAPSHOT)
        self._cures = CureEntries(self._notes.catalog)
        self._made_from: object = None
        self._rules: list[Mistake] | None = None
        self._upkeep: tuple[object, list[BriefingLine]] = None, []
        self._recent: dict[str, str] | None = None

    def refresh(self, faults: Sequence[str], is_index_usable: bool) -> None:
        """Brings the files up to date, which is cheap when nothing has changed. `faults` are told at a start."""
        faults = [one_line(fault, 600) for fault in faults]
        with self._tracker.lock:
            if not is_index_usable:
                # What was last known still holds: a rule must not lapse because the vault's disk is away.
                self._write("core.json", self._state.read(SNAPSHOT, "core.json") | {"faults": faults})
                self._made_from = None
                return
            recent = {session.id: session.path for session in self._store.latest_saved(_OPEN_SESSIONS)}
            version = self._notes.catalog.cached("version", object)  # a new object whenever a note has changed
            inputs = (version, faults, recent, self._projects.settings(), date.today())
            if inputs != self._made_from or not (self._folder / ALWAYS).exists():
                self._renew(faults, recent)
                self._made_from = inputs

    def _renew(self, faults: Sequence[str], recent: dict[str, str]) -> None:
        load_visibility(self._notes.vault)  # It raises if what is hidden cannot be told.
        self._start_afresh_if_lost()
        self._tracker.update()
        rules = self._write_core(faults)
        self._write_lines(ALWAYS, [*self._standing_lines("", rules), *self._upkeep_lines()])
        if recent != self._recent or Layer.SESSION in self._tracker.changed_layers:
            self._write_sessions(recent)
        for name in self._history.stale_projects():
            if name:
                self._write_project(self._pages.state_of(name), rules)
            self._history.mark_fresh(name)
        if self._tracker.has_lost_notes:
            self._history.scrub()  # A note may have been made private, and the log still has its text.
        self._tracker.acknowledge()

    def _start_afresh_if_lost(self) -> None:
        """The history says which of the snapshot's files are stale, so neither is any use without the other."""
        if self._history.is_empty() or not (self._folder / ALWAYS).exists():
            for folder in (OF_PROJECTS, OF_FILES):
                shutil.rmtree(self._folder / folder, ignore_errors=True)
            (self._folder / "briefings.json").unlink(missing_ok=True)  # of release 0.2.0
            self._history.mark_all_stale()
            self._tracker.compare_all()
            self._rules = self._recent = None

    def _write_core(self, faults: Sequence[str]) -> list[Mistake]:
        """Writes the rules, the cures and what finds a project, and returns the rules."""
        core = self._state.read(SNAPSHOT, "core.json")
        if self._rules is None or "rules" not in core or Layer.MISTAKES in self._tracker.changed_layers:
            mistakes = self._notebook.as_indexed()
            self._write("fixes.json", {"fixes": self._cures.of(mistakes)})
            self._rules = hard_rules(mistakes)
            if not self._notebook.are_current(self._rules):
                self._rules = hard_rules(self._notebook.all())
            core["rules"] = trigger_entries(self._notes.vault, self._rules)
        projects, excluded = self._projects.names_by_repository(), self._projects.excluded_patterns()
        self._write("core.json", core | {"projects": projects, "excluded": excluded, "faults": faults})
        return self._rules

    def _write_sessions(self, recent: dict[str, str]) -> None:
        for name in {file.name for file in (self._folder / OF_SESSIONS).glob("*")} - set(map(name_for, recent)):
            (self._folder / OF_SESSIONS / name).unlink()
        for id_, path in recent.items():
            session = self._tracker.session(path)
            self._write_lines(f"{OF_SESSIONS}/{name_for(id_)}", own_session_lines(session) if session else [])
        self._recent = recent

    def _write_project(self, state: ProjectState, rules: Sequence[Mistake]) -> None:
        name, overview, edits = state.name, state.overview, state.edits
        lines = project_lines(name, state.page_path, state.page_text, overview, edits, state.sessions)
        told_as_rules = {rule.path for rule in rules}
        lines = [line for line in lines if line.path not in told_as_rules]
        self._write_lines(f"{OF_PROJECTS}/{name_for(name)}", [*self._standing_lines(name, rules), *lines])
        standing = [item.key for section in (Section.DECISIONS, Section.PITFALLS) for item in overview.items[section]]
        self._history.override(name, {**edits.reworded, **dict.fromkeys(overview.withdrawn, "")}, standing)
        for file in self._history.stale_files(name):
            entries = [
                {"text": concern_text(each), "key": each.key, "session": each.session, "check": each.file_check}
                | source_of(self._notes.vault, each.path)
                | {"reason": f"it concerns {file}"}
                for each in best_concerns(self._history, name, file)
            ]
            self._write_entries(f"{OF_FILES}/{name_for(name, file)}", entries)
        self._pages.write(state)

    def _standing_lines(self, project: str, rules: Sequence[Mistake]) -> list[BriefingLine]:
        """Returns the hard rules and the facts of a project, or with "" those that hold everywhere."""
        own = [(rule.path, rule.in_short) for rule in rules if rule.project == project]
        facts = [(path, f"{f.key}: {f.value}") for path, each in facts_of(self._notes, project).items() for f in each]
        rules_heading = f"Hard rules in {project}" if project else "The user's hard rules"
        facts_heading = f"Facts of {project}" if project else "The user's preferences"
        return [
            *quoted_lines(Group.RULES, rules_heading, "it is a hard rule", own),
            *quoted_lines(Group.FACTS, facts_heading, "it is a current fact", facts),
        ]

    def _upkeep_lines(self) -> list[BriefingLine]:
        """Counting the sessions since the last review takes longer as they grow, so it is not done for every change."""
        inputs = self._notes.catalog.latest_date_under(f"{self._notes.root}reflections/"), date.today()
        if inputs != self._upkeep[0] or Layer.SESSION in self._tracker.changed_layers:
            self._upkeep = inputs, _review_due(self._notes, inputs[0])
        return self._upkeep[1]

    def _write_lines(self, name: str, lines: Iterable[BriefingLine]) -> None:
        vault = self._notes.vault
        entries = [{key: value for key, value in vars(line).items() if value} for line in lines]
        self._write_entries(name, [e | source_of(vault, e["path"]) if "path" in e else e for e in entries])

    def _write_entries(self, name: str, entries: list[Json]) -> None:
        if entries or name == ALWAYS:
            self._write(name, {"lines": entries})
        else:
            (self._folder / name).unlink(missing_ok=True)

    def _write(self, name: str, content: Json) -> None:
        stored = self._state.read(SNAPSHOT, name)
        if {key: stored.get(key) for key in content} != content:
            folder, _, file = f"{SNAPSHOT}/{name}".rpartition("/")
            self._state.write(folder, file, content)


def _review_due(notes: MemoryNotes, last: str) -> list[BriefingLine]:
    count, first = notes.catalog.dated_after(Layer.SESSION, last)
    if count < _SESSIONS_FOR_A_REVIEW or (last or first) > days_ago(REVIEW_DAYS):
        return []
    text = f"A review is due, after {count} sessions. The user can start it with /reflect."
    return quoted_lines(Group.UPKEEP, "Upkeep", "there has been no review for a week", [("", text)])
