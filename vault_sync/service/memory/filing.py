"""Putting mistakes into the notebook, and taking stale candidates out."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import lru_cache

from vault_hook.signatures import known_error
from vault_sync.errors import ModelError, NoteError
from vault_sync.memory.format import citations
from vault_sync.memory.mistakes import notebook
from vault_sync.memory.mistakes.fixes import calls_in
from vault_sync.memory.mistakes.notebook import Mistake, Occurrence
from vault_sync.memory.mistakes.pitfalls import Pitfall, find_pitfalls
from vault_sync.memory.mistakes.review import expired
from vault_sync.memory.mistakes.sameness import Closeness, find_same, is_news
from vault_sync.memory.projects.identity import Project
from vault_sync.memory.sessions.store import Session
from vault_sync.memory.sessions.transcript import Step
from vault_sync.models.backend import Vectors
from vault_sync.models.embedder import Embedder
from vault_sync.notes.changes import Author, Writer
from vault_sync.notes.keys import with_properties
from vault_sync.service.engine import Engine
from vault_sync.service.scribe import move, revise, writing
from vault_sync.vault import records

_MODEL_PATIENCE = 4.0


def file_pitfalls(
    engine: Engine, session: Session, project: Project | None, steps: Sequence[Step], as_of: float | None
) -> None:
    """Each is filed once, so that an entry which the person deletes stays deleted."""
    filed = engine.sessions.memos(session.id, "filed")
    name = project.name if project else ""
    pitfalls = list(find_pitfalls(steps, session.root, project.id if project else ""))
    for pitfall in pitfalls + _repeats(engine, name, steps, pitfalls):
        if pitfall.source.id in filed:
            continue
        entry = replace(pitfall.entry, project=name)
        # What a detector found is matched by its error, which is exact; only words need judging.
        known = in_scope(engine, name)
        same = next(
            (old for old in known if old.id == entry.id or (entry.signature and old.signature == entry.signature)), None
        )
        if not same and entry.found == "correction":
            same, _ = find_same(entry, known, closeness(engine, patience=0))
        time = pitfall.source.time or records.now()
        occurrence = Occurrence(records.short_id(pitfall.source.id, time), time, session.path, pitfall.source.id)
        is_counted = same and any(old.session == session.path and not old.source for old in same.occurrences)
        if not is_counted:  # by Claude, in this very session
            with writing(engine, Author.SERVICE, "Note a pitfall") as writer:
                cited = citations.cite(session.root, pitfall.files, as_of)
                path = file_occurrence(engine, writer, same, entry, project, occurrence, cited)
            engine.journal.record("mistake.found", path, session=session.id, source=pitfall.source.id)
        engine.sessions.remember(session.id, "filed", pitfall.source.id)


def file_occurrence(
    engine: Engine,
    writer: Writer,
    same: Mistake | None,
    entry: Mistake,
    project: Project | None,
    occurrence: Occurrence,
    cited: Sequence[str],
) -> str:
    """Returns the entry's path. One that had gone to the archive comes back."""
    root = engine.library.root
    if not same and any(other.id == entry.id for other in engine.library.mistakes(with_archive=True)):
        entry = replace(entry, id=records.short_id(entry.id, occurrence.id))  # a namesake, or a retired entry's
    path = same.path if same else notebook.note_path(root, entry.title, entry.id)
    if same and same.archived:
        path = move(engine, writer, path, root + path.removeprefix(root).removeprefix("archive/"))
    new = notebook.new_note(replace(entry, created=date.today().isoformat()), project.link if project else "", cited)

    def updated(text: str) -> str:
        # Claude's own account adds to what is there. A detector's only fills gaps.
        text = notebook.with_texts(text or new, entry, lambda said, old: not entry.found and is_news(said, old))
        is_live_again = same and (same.status == "closed" or (same.status == "candidate" and not entry.found))
        return notebook.with_occurrences(
            with_properties(text, {"status": "active"}) if is_live_again else text, [occurrence]
        )

    revise(engine, writer, path, updated)
    return path


def in_scope(engine: Engine, project: str) -> list[Mistake]:
    """The project's own first. Of the archive, only candidates: all else was put there on purpose."""
    known = [mistake for mistake in engine.library.mistakes(with_archive=True) if mistake.project in ("", project)]
    known = [mistake for mistake in known if not mistake.archived or mistake.status == "candidate"]
    return sorted(known, key=lambda mistake: (mistake.archived, not mistake.project))


def closeness(engine: Engine, patience: float = _MODEL_PATIENCE) -> Closeness:
    embedder = None
    with suppress(ModelError):
        embedder = engine.vectors.model.get(patience) if engine.vectors else None

    def cosine(one: str, other: str) -> float | None:
        # To an English model, all text in another script looks much alike.
        if not embedder or not (embedder.is_multilingual or len((one + other).encode()) < 1.2 * len(one + other)):
            return None
        try:
            raw = float(_vector(embedder, one) @ _vector(embedder, other))
        except ModelError:
            return None
        return (raw - embedder.unrelated) / (1 - embedder.unrelated)

    return cosine


def archive_path(engine: Engine, path: str) -> str:
    root = engine.library.root
    return f"{root}archive/{path.removeprefix(root)}"


def retire_candidates(engine: Engine) -> None:
    if old := expired(engine.library.mistakes()):
        with writing(engine, Author.SERVICE, f"Archive {len(old)} candidates that did not recur") as writer:
            for mistake in old:
                with suppress(NoteError):
                    move(engine, writer, mistake.path, archive_path(engine, mistake.path))


def _repeats(engine: Engine, project: str, steps: Sequence[Step], found: Sequence[Pitfall]) -> list[Pitfall]:
    """A known error counts as an occurrence whether or not it was cured this time: once a session."""
    known = {mistake.signature: mistake for mistake in reversed(in_scope(engine, project)) if mistake.signature}
    seen, repeats = {pitfall.entry.signature for pitfall in found}, []
    for call in calls_in(steps) if known else ():
        if call.failed and (error := known_error(call.outcome.text, list(known))) and error not in seen:
            seen.add(error)
            repeats.append(Pitfall(replace(known[error], found="fix"), call.step))
    return repeats


def _vector(embedder: Embedder, text: str) -> Vectors:
    vectors = _vectors_of(embedder.probes.tobytes())
    if text not in vectors:
        vectors[text] = embedder.embed_documents([text])[0]
    return vectors[text]


@lru_cache(maxsize=1)
def _vectors_of(model: bytes) -> dict[str, Vectors]:
    return {}
