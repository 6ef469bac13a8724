"""The snapshot: what the hooks need at once, kept in files so that it is there while the service is not."""

import threading
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path

from vault_hook.state import SNAPSHOT, State
from vault_sync.memory.facts import facts_of
from vault_sync.memory.format.literal import one_line
from vault_sync.memory.format.parts import find_part
from vault_sync.memory.format.reader import MemoryNotes
from vault_sync.memory.mistakes.entries import Notebook
from vault_sync.memory.mistakes.notebook import Mistake
from vault_sync.memory.mistakes.offers import fix_entries
from vault_sync.memory.mistakes.review import days_ago
from vault_sync.memory.projects.directory import Projects
from vault_sync.memory.sessions import note
from vault_sync.memory.sessions.lookup import Outline, SessionNotes
from vault_sync.operations import Json
from vault_sync.vault.layers import Layer
from vault_sync.vault.records import MistakeStatus
from vault_sync.vault.visibility import load_visibility

REVIEW_DAYS, _SESSIONS_FOR_A_REVIEW = 7, 3
_LINE_BYTES, _HANDOFF_BYTES, _MOST_LINES = 220, 640, 30
_EARLIER_SESSIONS = 3


class Snapshot:
    """Writes the snapshot. Any thread may ask for that."""

    def __init__(self, hook_state: State, sessions: SessionNotes, projects: Projects, notebook: Notebook) -> None:
        self._state, self._sessions, self._projects, self._notebook = hook_state, sessions, projects, notebook
        self._lock = threading.Lock()
        self._made_from: object = None

    def refresh(self, faults: Sequence[str], is_index_usable: bool) -> None:
        """Bring the files up to date, which is cheap when nothing has changed. Each start shows the `faults`."""
        faults = [one_line(fault, 600) for fault in faults]
        with self._lock:
            if not is_index_usable:
                # What was last known still holds: a rule must not lapse because the vault's disk is away.
                self._write("core.json", self._state.read(SNAPSHOT, "core.json") | {"faults": faults})
                self._made_from = None
                return
            recent = {session.id: session.path for session in self._sessions.store.latest_saved(20)}
            version = self._sessions.notes.catalog.cached("version", object)  # a new object whenever a note has changed
            inputs = (version, faults, recent, self._projects.settings(), date.today())
            if inputs != self._made_from or not Path(self._state.folder, SNAPSHOT).is_dir():
                for name, content in _contents(self._sessions, self._projects, self._notebook, faults, recent).items():
                    self._write(name, content)
                self._made_from = inputs

    def _write(self, name: str, content: Json) -> None:
        stored = self._state.read(SNAPSHOT, name)
        if {key: stored.get(key) for key in content} != content:
            self._state.write(SNAPSHOT, name, content)


def _contents(
    sessions: SessionNotes, projects: Projects, notebook: Notebook, faults: Sequence[str], recent: dict[str, str]
) -> dict[str, Json]:
    """Each file of the snapshot, by name. `recent` has the latest sessions' ids with the paths of their notes."""
    notes, vault = sessions.notes, sessions.notes.vault
    load_visibility(vault)  # It raises if what is hidden cannot be told.
    mistakes = sorted(notebook.all(), key=lambda m: (m.action != "deny", not m.project, -len(m.occurrences)))
    rules = [mistake for mistake in mistakes if mistake.status == MistakeStatus.RULE]
    triggers = [
        {"trigger": trigger, "action": rule.action, "project": rule.project, **_source(vault, rule.path)}
        | {"reason": f"The user has a hard rule: {one_line(rule.in_short, 400)} ({rule.path})"}
        for rule in rules
        for trigger in rule.triggers
    ]
    fixes = [entry | _source(vault, entry["path"]) for entry in fix_entries(mistakes)]
    own = {id_: outline for id_, path in recent.items() if (outline := sessions.outline(path))}
    pages = {project.name: project.path for project in projects.all()}
    names = notes.catalog.project_names(with_topics=False)
    briefings = {
        "always": [*_rules(vault, rules, ""), *_facts(notes, "", "The user's preferences"), *_review_due(notes)],
        "projects": {name: _of_project(sessions, name, pages.get(name, ""), rules) for name in names},
        "sessions": {id_: _of_session(vault, recent[id_], outline, "this session") for id_, outline in own.items()},
    }
    core = {
        "projects": projects.names_by_repository(),
        "excluded": projects.excluded_patterns(),
        "rules": triggers,
        "faults": faults,
    }
    return {"briefings.json": briefings, "fixes.json": {"fixes": fixes}, "core.json": core}


def _of_project(sessions: SessionNotes, name: str, page: str, rules: list[Mistake]) -> list[Json]:
    notes, vault = sessions.notes, sessions.notes.vault
    overview = sessions.outline(page) if page else None
    lines = [
        f"{part.title}: {item}" if part.title and not at and part.title.casefold() != name else item
        for part in (overview.parts if overview else ())
        for at, item in enumerate(part.items())
    ]
    parts = [
        *_rules(vault, rules, name),
        *_facts(notes, name, f"Facts of {name}"),
        *_part(vault, page, f"Project {name}", lines),
    ]
    latest = [
        (path, found) for path in sessions.latest_first(name)[:_EARLIER_SESSIONS] if (found := sessions.outline(path))
    ]
    handoffs = [(path, found, text) for path, found in latest if (text := find_part(found.parts, note.HANDOFF).shown)]
    for path, found, text in handoffs[:1]:
        parts += _part(vault, path, f"Hand-off of {found.date}", [text], found.session, _HANDOFF_BYTES)
    for number, (path, found) in enumerate(latest):
        if number == 0:
            summary = find_part(found.parts, note.SUMMARY).items()[:2]
            parts += _part(
                vault, path, f"Last session, {path}", summary or [found.title], found.session, 2 * _LINE_BYTES
            )
            parts += _of_session(vault, path, found, "it")
        else:
            parts += _part(vault, path, f"Decided on {found.date}, earlier", found.decisions[:3], found.session)
    return parts


def _of_session(vault: Path, path: str, outline: Outline, name: str) -> list[Json]:
    threads = find_part(outline.parts, note.THREADS).items()
    return [
        *_part(vault, path, f"Decided in {name}, the latest first", outline.decisions, outline.session),
        *_part(vault, path, f"Left open in {name}", threads, outline.session),
    ]


def _rules(vault: Path, rules: list[Mistake], project: str) -> list[Json]:
    """A part for each, so that one can be withheld; the hook shows a title once."""
    title = f"Hard rules in {project}" if project else "The user's hard rules"
    return [
        part for rule in rules if rule.project == project for part in _part(vault, rule.path, title, [rule.in_short])
    ]


def _facts(notes: MemoryNotes, project: str, title: str) -> list[Json]:
    return [
        part
        for path, facts in facts_of(notes, project).items()
        for part in _part(notes.vault, path, title, (f"{fact.key}: {fact.value}" for fact in facts))
    ]


def _review_due(notes: MemoryNotes) -> list[Json]:
    last = notes.catalog.latest_date_under(f"{notes.root}reflections/")
    count, first = notes.catalog.dated_after(Layer.SESSION, last)
    if count < _SESSIONS_FOR_A_REVIEW or (last or first) > days_ago(REVIEW_DAYS):
        return []
    return [
        {
            "title": "Upkeep:",
            "lines": [f"A review is due, after {count} sessions. The user can start it with /reflect."],
        }
    ]


def _part(
    vault: Path, path: str, title: str, lines: Iterable[str], session: str = "", size: int = _LINE_BYTES
) -> list[Json]:
    shown = [one_line(line, size) for line in lines][:_MOST_LINES]
    if not shown:
        return []
    return [{"title": f"{title}:", "lines": shown, **_source(vault, path)} | ({"session": session} if session else {})]


def _source(vault: Path, path: str) -> Json:
    try:
        return {"path": path, "modified": (vault / path).stat().st_mtime_ns}
    except OSError:
        return {"path": path, "modified": 0}
