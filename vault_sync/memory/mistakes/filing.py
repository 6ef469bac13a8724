"""Putting mistakes into the notebook, and taking stale candidates out."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from vault_hook.signatures import known_error
from vault_hook.where import locate
from vault_sync.errors import NoteError
from vault_sync.index.vectors import VectorIndex
from vault_sync.journal import EventKind, Journal
from vault_sync.memory.format import citations
from vault_sync.memory.mistakes import notebook as form
from vault_sync.memory.mistakes.closeness import closeness
from vault_sync.memory.mistakes.entries import Notebook
from vault_sync.memory.mistakes.fixes import calls_in
from vault_sync.memory.mistakes.notebook import Mistake, Occurrence
from vault_sync.memory.mistakes.pitfalls import Pitfall, find_pitfalls
from vault_sync.memory.mistakes.review import expired
from vault_sync.memory.mistakes.sameness import find_same, is_news
from vault_sync.memory.projects.directory import Projects
from vault_sync.memory.projects.identity import Project
from vault_sync.memory.sessions.checkpoint import SavedSession
from vault_sync.memory.sessions.store import Memo, SessionStore
from vault_sync.memory.sessions.transcript import Step
from vault_sync.notes.changes import Author
from vault_sync.notes.keys import with_properties
from vault_sync.notes.writer import NoteWriter, OpenChange
from vault_sync.vault import records
from vault_sync.vault.records import MistakeStatus


@dataclass(frozen=True)
class MistakeFiler:
    """Writes the notebook. Hold `projects.lock` while using it."""

    notebook: Notebook
    projects: Projects
    store: SessionStore
    writer: NoteWriter
    journal: Journal
    vectors: Callable[[], VectorIndex | None]

    def file_session(self, saved: SavedSession) -> None:
        """File what the detectors find in a session. Work in another repository counts for that one."""
        with suppress(NoteError):  # One entry that cannot be written must not hold up the session's note.
            for root, steps in _by_repository(saved.steps, saved.session.root).items():
                project = saved.project if root == saved.session.root else self.projects.register(root)
                self._file_pitfalls(SavedSession(replace(saved.session, root=root), project, steps, saved.as_of))

    def file_occurrence(
        self,
        change: OpenChange,
        same: Mistake | None,
        entry: Mistake,
        project: Project | None,
        occurrence: Occurrence,
        cited: Sequence[str],
    ) -> str:
        """Add an occurrence to `same`, or else to a new note for `entry`, and return the path.

        An entry that had gone to the archive comes back.
        """
        notes = self.notebook.notes
        if not same and any(other.id == entry.id for other in self.notebook.all(with_archive=True)):
            entry = replace(entry, id=records.short_id(entry.id, occurrence.id))  # Its id is another entry's.
        path = same.path if same else form.note_path(notes.root, entry.title, entry.id)
        if same and same.archived:
            path = change.move(path, notes.unarchived_path(path))
        new = form.new_note(replace(entry, created=date.today().isoformat()), project.link if project else "", cited)
        status, by_claude = same.status if same else None, not entry.found
        becomes_active = status == MistakeStatus.CLOSED or (status == MistakeStatus.CANDIDATE and by_claude)

        def updated(text: str) -> str:
            # Claude's own account adds to what is there. A detector's only fills gaps.
            text = form.with_texts(text or new, entry, lambda said, old: by_claude and is_news(said, old))
            if becomes_active:
                text = with_properties(text, {"status": MistakeStatus.ACTIVE})
            return form.with_occurrences(text, [occurrence])

        change.revise(path, updated)
        return path

    def archive_expired(self) -> None:
        """Archive the candidates that neither recurred nor were confirmed."""
        if old := expired(self.notebook.all()):
            with self.writer.change(Author.SERVICE, f"Archive {len(old)} candidates that did not recur") as change:
                for mistake in old:
                    with suppress(NoteError):
                        change.move(mistake.path, self.notebook.notes.archive_path(mistake.path))

    def _file_pitfalls(self, saved: SavedSession) -> None:
        """Each pitfall is filed once, so that an entry which the person deletes stays deleted."""
        session, project = saved.session, saved.project
        filed, name = self.store.memos(session.id, Memo.FILED), project.name if project else ""
        pitfalls = list(find_pitfalls(saved.steps, session.root, project.id if project else ""))
        for pitfall in pitfalls + _repeats(self.notebook.in_scope(name), saved.steps, pitfalls):
            if pitfall.source.id in filed:
                continue
            entry = replace(pitfall.entry, project=name)
            same = self._same_as(entry)
            time = pitfall.source.time or records.now()
            occurrence = Occurrence(records.short_id(pitfall.source.id, time), time, session.path, pitfall.source.id)
            recorded_by_claude = same and any(
                old.session == session.path and not old.source for old in same.occurrences
            )
            if not recorded_by_claude:
                with self.writer.change(Author.SERVICE, "Note a pitfall") as change:
                    cited = citations.cite(session.root, pitfall.files, saved.as_of)
                    path = self.file_occurrence(change, same, entry, project, occurrence, cited)
                self.journal.record(EventKind.MISTAKE_FOUND, path, session=session.id, source=pitfall.source.id)
            self.store.remember(session.id, Memo.FILED, pitfall.source.id)

    def _same_as(self, entry: Mistake) -> Mistake | None:
        """The known entry that a detector's find repeats. An error is matched exactly; only words need judging."""
        known = self.notebook.in_scope(entry.project)
        for old in known:
            if old.id == entry.id or (entry.signature and old.signature == entry.signature):
                return old
        if entry.found == "correction":
            return find_same(entry, known, closeness(self.vectors(), patience=0))[0]
        return None


def _by_repository(steps: Sequence[Step], root: str) -> dict[str, list[Step]]:
    checkouts = {cwd: locate(cwd) for cwd in {step.cwd for step in steps} if cwd}
    grouped: dict[str, list[Step]] = {}
    for step in steps:
        checkout = checkouts.get(step.cwd)
        grouped.setdefault(checkout.root if checkout and checkout.is_repository else root, []).append(step)
    return grouped


def _repeats(known: Sequence[Mistake], steps: Sequence[Step], found: Sequence[Pitfall]) -> list[Pitfall]:
    """The known errors that occurred again, cured or not, each once."""
    by_signature = {mistake.signature: mistake for mistake in reversed(known) if mistake.signature}
    seen, repeats = {pitfall.entry.signature for pitfall in found}, []
    for call in calls_in(steps) if by_signature else ():
        if call.failed and (error := known_error(call.outcome.text, list(by_signature))) and error not in seen:
            seen.add(error)
            repeats.append(Pitfall(replace(by_signature[error], found="fix"), call.step))
    return repeats
