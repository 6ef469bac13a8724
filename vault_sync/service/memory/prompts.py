"""The operation `hook_event`: what a hook asks of the service while Claude Code waits."""

from contextlib import suppress

from vault_sync.errors import ModelError, StoreError, VaultSyncError
from vault_sync.index.catalog import IN_LIST
from vault_sync.memory.format.literal import one_line
from vault_sync.memory.mistakes.notebook import Mistake
from vault_sync.memory.mistakes.sameness import shared_words
from vault_sync.operations import Outcome
from vault_sync.search.filters import Filters
from vault_sync.search.recall import recall
from vault_sync.search.reply import Result, render_result
from vault_sync.service.engine import Engine
from vault_sync.service.memory.callers import project_at
from vault_sync.service.memory.recorder import catch_up, reporting
from vault_sync.service.memory.snapshot import refresh_snapshot
from vault_sync.service.screen import screen
from vault_sync.service.scribe import visibility_of, wait_until_indexed
from vault_sync.service.searching import record_recall, remarks
from vault_sync.tokens import reply_tokens

RECALL_TOKENS = 270  # with its frame, about 300
_MISTAKES_SHOWN = 2
_CLOSE, _FAIRLY_CLOSE = 0.45, 0.25
_PROMPT_CHARACTERS = 600


def hook_event(
    engine: Engine, event: str, session: str = "", cwd: str = "", project: str = "", prompt: str = ""
) -> Outcome:
    """A fault is not the hook's to handle: the next briefing tells of it."""
    if event == "save":
        engine.news.set()
    with suppress(VaultSyncError):
        if event == "start":
            return Outcome("", {"project": _start(engine, cwd)})
        if event == "prompt":
            return Outcome(
                "", {"is_current": engine.has_recorded, "text": _recalled(engine, session, cwd, project, prompt)}
            )
    return Outcome("", {"project": project})


def _start(engine: Engine, cwd: str) -> str:
    if engine.vectors:
        engine.vectors.model.warm_up()  # It loads while the person types.
    try:
        wait_until_indexed(engine)
        with reporting(engine, "sessions", "Sessions are not being saved"):
            catch_up(engine)
        project = project_at(engine, cwd, create=False)
    finally:
        refresh_snapshot(engine)
    return project.name if project else ""


def _recalled(engine: Engine, session: str, cwd: str, project: str, prompt: str) -> str:
    library, given = engine.library, engine.sessions.memos(session, "recalled")
    if prompt.startswith("/"):
        prompt = prompt.partition(" ")[2]
    mistakes = _bearing(engine, project, prompt, set(given))
    lines = [f"A past mistake that bears on this: {_advice(mistake)} ({mistake.path})" for mistake in mistakes]
    own = engine.sessions.find(session)
    # The facts are in the briefing, and another project's sessions are for when Claude asks.
    unwanted = library.paths("(layer IN ('mistakes', 'L1') OR (layer = 'L4' AND project NOT IN ('', ?)))", project)
    without = (*unwanted, *library.superseded(), *library.session_notes(session), own.path if own else "")
    budget = RECALL_TOKENS - reply_tokens("\n".join(lines))
    may_show, filters = screen(engine, visibility_of(engine)), Filters(without=without, favoured=project)
    result = recall(engine.catalog, engine.vectors, prompt, filters, budget, may_show, remarks(engine, cwd))
    paths = [mistake.path for mistake in mistakes]
    for path in paths:
        engine.sessions.remember(session, "recalled", path)
    if result and _lines_of(result).isdisjoint((before := given.get(result.path, "")).split()):
        engine.sessions.remember(session, "recalled", result.path, " ".join([before, *_lines_of(result)]))
        lines.append(render_result(result))
        paths.append(result.path)
    record_recall(engine, "prompt", paths, "\n".join(lines))
    return "\n".join(lines)


def _bearing(engine: Engine, project: str, prompt: str, given: set[str]) -> list[Mistake]:
    """Close in meaning; or fairly close with a word in common; or, without a model, with two."""
    known = engine.library.remembered("mistakes", engine.library.mistakes)
    active = [m for m in known if m.status == "active" and m.project in ("", project) and m.path not in given]
    if not active or len(prompt.strip()) < 4:
        return []
    prompt, scored = prompt[:_PROMPT_CHARACTERS], []
    closeness = _closeness(engine, prompt, [mistake.path for mistake in active])
    for mistake in active:
        close = closeness.get(mistake.path)
        if close is None or close >= _FAIRLY_CLOSE:
            words = shared_words(prompt, f"{mistake.title} {mistake.rule} {mistake.fix[:300]}")
            if words >= 2 if close is None else words or close >= _CLOSE:
                scored.append((close or 0, words, mistake))
    may_show = screen(engine, visibility_of(engine))
    best = [mistake for *_, mistake in sorted(scored, key=lambda found: found[:2], reverse=True)[:_MISTAKES_SHOWN]]
    return [mistake for mistake in best if may_show(mistake.path)]


def _closeness(engine: Engine, prompt: str, paths: list[str]) -> dict[str, float]:
    rows = engine.catalog.rows(
        f"SELECT vector, path FROM notes JOIN chunks ON note = notes.id WHERE path {IN_LIST}", paths
    )
    best: dict[str, float] = {}
    if engine.vectors and not engine.vectors.paused:
        with suppress(ModelError, StoreError), engine.vectors.searching(prompt, patience=0) as meaning:
            scores = meaning.scores([key for key, _ in rows]) if meaning.trust > 0.5 else {}
            for key, path in rows:
                if key in scores:
                    best[path] = max(best.get(path, 0), scores[key])
    return best


def _advice(mistake: Mistake) -> str:
    return one_line(mistake.rule or f"{mistake.title}. {mistake.fix}", 200)


def _lines_of(result: Result) -> set[str]:
    return {str(line) for passage in result.passages for line in range(passage.first_line, passage.last_line + 1)}
