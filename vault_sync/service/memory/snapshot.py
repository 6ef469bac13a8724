"""What the hooks need at once, kept in files so that it is there while the service is not."""

import threading
from collections.abc import Iterable
from datetime import date
from pathlib import Path

from vault_hook.state import SNAPSHOT
from vault_sync.memory.format.literal import one_line
from vault_sync.memory.format.parts import find_part
from vault_sync.memory.mistakes.notebook import Mistake
from vault_sync.memory.mistakes.review import days_ago
from vault_sync.memory.sessions import note
from vault_sync.operations import Json
from vault_sync.service.engine import Engine
from vault_sync.service.library import Outline
from vault_sync.service.memory.callers import excluded_patterns, project_keys
from vault_sync.service.status import faults_of
from vault_sync.tokens import abridged
from vault_sync.vault.visibility import load_visibility

REVIEW_DAYS, _SESSIONS_FOR_A_REVIEW = 7, 3
_LINE_BYTES, _HANDOFF_BYTES, _FIX_BYTES, _MOST_LINES = 220, 640, 900, 30
_EARLIER_SESSIONS = 3
_lock = threading.Lock()


def refresh_snapshot(engine: Engine) -> None:
    """Cheap when nothing has changed."""
    with _lock:
        faults = [one_line(fault, 600) for fault in faults_of(engine).values()]
        if not engine.has_caught_up or engine.index_fault:
            # What was last known still holds: a rule must not lapse because the vault's disk is away.
            _write(engine, "core.json", engine.shared.read(SNAPSHOT, "core.json") | {"faults": faults})
            engine.snapshot_key = None
            return
        rows = engine.sessions.run("SELECT id, path FROM sessions WHERE path != '' ORDER BY active_at DESC LIMIT 20")
        version = engine.library.remembered("version", object)  # a new object whenever the index has changed
        key = (version, faults, sorted(rows), engine.settings, date.today())
        if key != engine.snapshot_key or not (engine.vault_paths.state / SNAPSHOT).is_dir():
            _build(engine, faults, dict(rows))
            engine.snapshot_key = key


def lesson(mistake: Mistake) -> str:
    fix = f"\nWhat cured it:\n{abridged(mistake.fix, _FIX_BYTES)}" if mistake.fix else ""
    rule = f"\nRule: {one_line(mistake.rule, 300)}" if mistake.rule else ""
    return f"This error has been seen before ({mistake.path}).{rule}{fix}"


def _build(engine: Engine, faults: list[str], recent: dict[str, str]) -> None:
    library, vault = engine.library, engine.vault_paths.vault
    load_visibility(vault)  # It raises if what is hidden cannot be told.
    mistakes = sorted(library.mistakes(), key=lambda m: (m.action != "deny", not m.project, -len(m.occurrences)))
    rules = [mistake for mistake in mistakes if mistake.status == "rule"]
    triggers = [
        {"trigger": trigger, "action": rule.action, "project": rule.project, **_source(vault, rule.path)}
        | {"reason": f"The user has a hard rule: {one_line(rule.in_short, 400)} ({rule.path})"}
        for rule in rules
        for trigger in rule.triggers
    ]
    fixes = [
        {
            "signature": mistake.signature,
            "project": mistake.project,
            "text": lesson(mistake),
            **_source(vault, mistake.path),
        }
        for mistake in mistakes
        if mistake.status != "closed" and (mistake.fix or mistake.rule) and mistake.signature
    ]
    own = {id_: outline for id_, path in recent.items() if (outline := library.outline(path))}
    pages = {project.name: project.path for project in library.projects()}
    names = [
        name
        for (name,) in engine.catalog.rows("SELECT DISTINCT project FROM notes WHERE project != '' AND layer != 'L2'")
    ]
    briefings = {
        "always": [*_rules(vault, rules, ""), *_facts(engine, "", "The user's preferences"), *_review_due(engine)],
        "projects": {name: _of_project(engine, name, pages.get(name, ""), rules) for name in names},
        "sessions": {id_: _of_session(vault, recent[id_], outline, "this session") for id_, outline in own.items()},
    }
    _write(engine, "briefings.json", briefings)
    _write(engine, "fixes.json", {"fixes": fixes})
    core = {
        "projects": project_keys(engine),
        "excluded": excluded_patterns(engine),
        "rules": triggers,
        "faults": faults,
    }
    _write(engine, "core.json", core)


def _write(engine: Engine, name: str, content: Json) -> None:
    stored = engine.shared.read(SNAPSHOT, name)
    if {key: stored.get(key) for key in content} != content:
        engine.shared.write(SNAPSHOT, name, content)


def _of_project(engine: Engine, name: str, page: str, rules: list[Mistake]) -> list[Json]:
    library, vault = engine.library, engine.vault_paths.vault
    overview = library.outline(page) if page else None
    lines = [
        f"{part.title}: {item}" if part.title and not at and part.title.casefold() != name else item
        for part in (overview.parts if overview else ())
        for at, item in enumerate(part.items())
    ]
    parts = [
        *_rules(vault, rules, name),
        *_facts(engine, name, f"Facts of {name}"),
        *_part(vault, page, f"Project {name}", lines),
    ]
    sessions = [
        (path, found) for path in library.sessions(name)[:_EARLIER_SESSIONS] if (found := library.outline(path))
    ]
    handoffs = [(path, found, text) for path, found in sessions if (text := find_part(found.parts, note.HANDOFF).shown)]
    for path, found, text in handoffs[:1]:
        parts += _part(vault, path, f"Hand-off of {found.date}", [text], found.session, _HANDOFF_BYTES)
    for number, (path, found) in enumerate(sessions):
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


def _facts(engine: Engine, project: str, title: str) -> list[Json]:
    return [
        part
        for path, facts in engine.library.facts(project)
        for part in _part(engine.vault_paths.vault, path, title, (f"{fact.key}: {fact.value}" for fact in facts))
    ]


def _review_due(engine: Engine) -> list[Json]:
    sql = "SELECT coalesce(max(date), '') FROM notes WHERE visible AND instr(path, ?) = 1"
    ((last,),) = engine.catalog.rows(sql, f"{engine.library.root}reflections/")
    ((count, first),) = engine.catalog.rows(
        "SELECT count(*), min(date) FROM notes WHERE layer = 'L4' AND date > ?", last
    )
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
    return [
        {"title": f"{title}:", "lines": shown, **_source(vault, path)} | ({"session": session} if session else {})
    ] * bool(shown)


def _source(vault: Path, path: str) -> Json:
    try:
        return {"path": path, "modified": (vault / path).stat().st_mtime_ns}
    except OSError:
        return {"path": path, "modified": 0}
