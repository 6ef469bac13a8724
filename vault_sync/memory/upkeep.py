"""Background jobs that keep records in step with notes that the user, or another machine, has changed."""

from collections.abc import Callable
from contextlib import suppress

from vault_sync.errors import NoteError
from vault_sync.index.queries import Label
from vault_sync.memory.briefing.project_index import Chore
from vault_sync.memory.briefing.told import ToldLog
from vault_sync.memory.briefing.tracking import NoteTracker
from vault_sync.memory.migrations import migrate_to_records
from vault_sync.memory.records.following import SessionRecords
from vault_sync.memory.records.history import move_ticked_lines
from vault_sync.memory.records.lesson_copies import delete_lesson_copies
from vault_sync.memory.records.search import RecordSearch
from vault_sync.memory.sessions.forgotten import make_deletion_mark, read_forgotten_marks
from vault_sync.notes import swap
from vault_sync.vault.layers import Layer


class RecordUpkeep:
    """The background jobs for records. The migration waits until `has_synced` says that a backup has run."""

    def __init__(
        self,
        following: SessionRecords,
        tracker: NoteTracker,
        search: RecordSearch,
        told: ToldLog,
        has_synced: Callable[[], bool],
    ) -> None:
        self._following, self._store, self._tracker = following, following.store, tracker
        self._search, self._told, self._has_synced = search, told, has_synced
        self._changes = self._store.notes.catalog.follow_changes()
        self._followed: object = None
        self._embedded: object = None

    def follow_notes(self) -> None:
        """Migrate old notes, finish project merges, and hide or restore records whose session notes changed.

        It is cheap when no note has changed.
        """
        has_synced = self._has_synced()
        state = self._get_catalog_version(), has_synced
        if state == self._followed:
            return
        with self._store.projects.lock, self._tracker.lock:
            self._tracker.update()
            index = self._tracker.index
            # Another machine may have migrated already, and ended some of the records since.
            if has_synced and (old := index.list_with_chore(Chore.MIGRATE)):
                migrate_to_records(self._store, self._tracker, old)
                for path in old:
                    index.finish_chore(path)
            self._store.projects.finish_merges()
            delete_lesson_copies(self._store)
            for path in (shown := index.list_with_chore(Chore.SHOW)):
                with suppress(NoteError):  # A page is private. The records stay in the note until it is not.
                    self._following.restore_hidden_records(path)
            changed = self._changes.take()
            notes = [self._store.notes.catalog.note(path) for path in changed or ()]
            has_lost_notes = changed is None or not all(notes)
            # A restore or a merge can bring back a hidden session's fact.
            has_new_facts = any(note and note.layer is Layer.FACTS for note in notes)
            if has_lost_notes:
                self._tracker.lost_sessions.update(self._find_unmarked_deletions())
            has_lost_sessions = self._follow_sessions()
            self._following.follow_missing_notes(is_thorough=has_lost_notes or has_new_facts or bool(shown))
            if has_lost_sessions:
                self.drop_leftovers()
        self._followed = state

    def embed_records(self) -> None:
        """Embed a few records that have no vector yet."""
        state = self._get_catalog_version(), self._search.model_state(), self._store.team.texts.copy()
        if state != self._embedded and not self._search.embed_some(self._list_texts()):
            self._embedded = state

    def tidy(self) -> None:
        """Move ticked lines into the history notes, and delete the vectors of ended records."""
        with self._store.projects.lock:
            for scope in self._store.scopes():
                move_ticked_lines(self._store, scope)
        self._search.delete_other_vectors(self._list_texts())

    def drop_leftovers(self) -> None:
        """Delete what the state folder still has of sessions that have just been hidden, deleted or forgotten."""
        catalog = self._store.notes.catalog
        self._search.delete_other_vectors(self._list_texts())
        self._told.drop_outdated(catalog.notes(Layer.MISTAKES))
        self._tracker.index.scrub()
        catalog.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def compact_state(self) -> None:
        """Rewrite the databases that hold text, so that no piece of a forgotten session stays in them. It is slow."""
        self.drop_leftovers()
        with swap.WRITING:  # An open change knows its rows by their numbers.
            self._store.writer.log.compact()
        self._store.sessions.store.compact()
        self._tracker.index.compact()
        for statement in ("VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):
            self._store.notes.catalog.rows(statement)

    def _find_unmarked_deletions(self) -> dict[str, str]:
        """Return the path of each session's note that was written here and deleted, even before the tracker saw it."""
        sessions, indexed = self._store.sessions, set(self._store.notes.catalog.notes(label=Label.SESSION))
        marks = read_forgotten_marks(sessions.notes.vault)
        return {
            each.id: each.path
            for each in sessions.store.where("path != ''")
            if each.path not in indexed and make_deletion_mark(each.id) not in marks and sessions.was_deleted(each.id)
        }

    def _follow_sessions(self) -> bool:
        """Update the records of sessions whose notes left the index or came back. Return whether any note is gone."""
        sessions, lost, found = self._store.sessions, self._tracker.lost_sessions, self._tracker.found_sessions
        missing = {id_: path for id_, path in lost.items() if not sessions.copies_of(id_)}
        gone = {id_: path for id_, path in missing.items() if not sessions.is_forgotten(id_)}
        marks = read_forgotten_marks(sessions.notes.vault)
        with suppress(NoteError):
            self._following.mark_missing_sessions(gone)
            for id_, path in found.items():
                if make_deletion_mark(id_) in marks:
                    self._following.relink_records(id_, path)
        lost.clear()
        found.clear()
        return bool(missing)

    def _list_texts(self) -> list[str]:
        """Return every text that needs a vector: standing records, descriptions of mistakes, and teams' records."""
        standing = self._store.standing(self._store.scopes())
        of_teams = (text for texts in self._store.team.texts.copy().values() for text in texts)
        return [*(record.text for record in standing), *self._store.describe_mistakes().values(), *of_teams]

    def _get_catalog_version(self) -> object:
        """Return a token that stays the same until any note changes."""
        return self._store.notes.catalog.cached("version", object)
