"""Hides, shows and erases a session's records when its note is hidden, shown again or forgotten."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from textwrap import indent

from vault_hook.records import HISTORY, Layout, RecordKind, RecordLine, find_records
from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.index.queries import Label
from vault_sync.journal import Journal
from vault_sync.memory.format.literal import SessionLabel, format_wikilink
from vault_sync.memory.format.parts import Part, find_part, join_parts, put_part, split_parts
from vault_sync.memory.mistakes.notebook import NOTEBOOK_FOLDERS
from vault_sync.memory.mistakes.shares import restore_session_text, take_session_text
from vault_sync.memory.projects.page import add_recipe_comment
from vault_sync.memory.records import lines
from vault_sync.memory.records.history import add_to_history
from vault_sync.memory.records.store import RecordStore, Scope
from vault_sync.memory.records.traces import SessionSigns, TraceRemover, read_signs, remove_records
from vault_sync.memory.sessions import note
from vault_sync.memory.sessions.forgotten import FORGOTTEN_FILE, make_deletion_mark, read_forgotten_marks
from vault_sync.memory.sessions.lookup import find_session_hash
from vault_sync.memory.sessions.memory_copies import is_copy_written_in, list_copies
from vault_sync.memory.sessions.unindexed import list_discarded_notes
from vault_sync.notes.changes import Author
from vault_sync.notes.keys import update_properties
from vault_sync.notes.line_edits import encode_like
from vault_sync.notes.writer import OpenChange
from vault_sync.vault.conflicts import find_original_path
from vault_sync.vault.facts import add_facts, take_session_facts
from vault_sync.vault.inline import WIKILINK, parse_wikilink
from vault_sync.vault.layers import Layer
from vault_sync.vault.note import read_bytes
from vault_sync.vault.stored_values import short_id

_INTRODUCTION = "These return to their places when this note is shown again."
_ALL_PROJECTS, _NOTEBOOK, _FACTS, _COPIES = "all projects", "Notebook", "Facts", "Memory files"
_GROUP = re.compile(
    r"(?m)^### (?:(Standing|Ended) (decision|rule|open|lesson) records of (.+)|Notebook|Memory files)\n"
)
_ENTRY = re.compile(r"(?:.*/)?mistakes/.*\.md")
_KEEPS_A_SESSIONS_TEXT = re.compile(r"(?:\w[^/]*/)*(?:mistakes/[^/\\]+|facts|[^/\\]+ \(Claude Code \w{8}\))\.md")
_SHARE = re.compile(r"(\w+) of (\[\[.+\]\])")  # a heading over the session's words from one section of an entry


@dataclass(frozen=True)
class SessionRecords:
    """Keeps records in step with their sessions' notes. Hold the projects' lock while using it."""

    store: RecordStore
    journal: Journal
    commit_now: Callable[[], None]

    def follow_missing_notes(self, *, is_thorough: bool) -> None:
        """Find records whose session note is not in the index. Hide them if it is hidden; erase them if forgotten.

        Facts and copies of memory files have no link that could go missing, so only `is_thorough` looks for those.
        """
        sessions, vault = self.store.sessions, self.store.notes.vault
        links = {
            record.session
            for *_, text, layout in self._read_record_notes()
            for *_, record in find_records(text, layout)
        }
        entries = self.store.notebook.as_indexed(with_archive=True)
        links |= {each.session.removesuffix(".md") for entry in entries for each in entry.occurrences}
        missing = {target for target in links if target and not sessions.follow_link(target)}
        unlinked = "".join(map(self.store.notes.text_of, self.list_facts_and_copies())).encode() if is_thorough else b""
        if not (missing or unlinked):
            return
        for session, paths in sessions.unindexed.paths().items():
            signs = self.read_signs(session, paths) if not sessions.copies_of(session) else None
            if (
                signs
                and sessions.is_hidden(paths[0])
                and (any(map(signs.is_link, missing)) or signs.may_be_in(unlinked))
            ):
                with suppress(OSError, NoteError):  # Until it can be written, its records are merely not shown.
                    self._hide_records(signs, paths[0])
        for hash_ in set(map(find_session_hash, missing)) & {mark[:8] for mark in read_forgotten_marks(vault)}:
            self.erase(SessionSigns(hash_))  # Another machine had edited them, so a merge brought them back.

    def erase(self, signs: SessionSigns) -> list[str]:
        """Remove a session from every note that vault-sync writes, hidden or not. Return the paths of deleted notes."""
        vault = self.store.notes.vault
        remover = TraceRemover([signs], [*self._list_pages(), *self._list_page_copies(), *list_discarded_notes(vault)])
        ours = [*remover.pages, *self.list_own_notes(), *signs.paths]
        with self.store.writer.change(Author.SERVICE, "Remove a forgotten session") as change:
            # Its own notes go last, so that after a crash the rest is still found.
            for path in sorted(dict.fromkeys(ours), key=lambda path: path in signs.paths):
                with nullcontext() if path in signs.paths else suppress(OSError, NoteError):
                    change.rewrite(vault / path, partial(_clean_file, remover, path))
        removed = [path for path in change.paths if not (vault / path).exists()]
        self.clean_logs([signs], removed)
        return sorted(removed, key=lambda path: path not in signs.paths)

    def clean_logs(self, sessions: Sequence[SessionSigns], gone: Sequence[str], *, removes_links: bool = True) -> None:
        """Remove sessions from the journal and from the undo log. Other changes can still be undone.

        `gone` has the paths of further notes that were deleted with them.
        """
        log, remover = self.store.writer.log, TraceRemover(sessions, self._list_pages(), removes_links)
        self.commit_now()  # Commits are made from the log, so they come first.
        vault, logged = self.store.notes.vault, self.journal.list_paths()
        # An entry's name is its title. Of one that was deleted or undone, nothing tells whose it was.
        entries = [path for path in logged if _ENTRY.fullmatch(path)]
        present = self.journal.add_former_paths(path for path in entries if (vault / path).exists())
        gone = [*gone, *(path for signs in sessions for path in signs.paths)]
        names = self.journal.erase_paths(gone)
        self.journal.erase_paths(set(entries).difference(present))
        self.store.sessions.store.drop_memos_of([*names, *set(entries).difference(present)])
        log.rewrite_messages(lambda message: remover.clean_message(message, names))
        for path in log.list_paths():
            log.rewrite(path, (lambda data: None) if path in names else partial(_clean_file, remover, path))
        log.drop_empty_changes()

    def list_own_notes(self) -> list[str]:
        """Return the paths of the notes that vault-sync writes, hidden or not."""
        notes = self.store.notes
        root = notes.vault / notes.root
        entries = [
            file for folder in NOTEBOOK_FOLDERS for file in root.glob(f"{folder}**/*.md")
        ]  # Some may be private.
        return [
            *self._list_pages(),
            *(file.relative_to(notes.vault).as_posix() for file in entries),
            *notes.catalog.notes(Layer.MISTAKES),
            *self.list_facts_and_copies(),
            *notes.catalog.notes(label=Label.SESSION),
            *(path for paths in self.store.sessions.unindexed.paths().values() for path in paths),
        ]

    def list_facts_and_copies(self) -> list[str]:
        """Return the paths of the notes that keep facts, and of the copies of Claude Code's memory, even if private."""
        notes = self.store.notes
        patterns = ("facts*.md", "projects/*/facts*.md", "memory/*.md", "projects/*/memory/*.md")
        files = (file for pattern in patterns for file in (notes.vault / notes.root).glob(pattern))
        indexed = [*notes.catalog.notes(Layer.FACTS), *(path for path, *_ in list_copies(notes.catalog))]
        return sorted({*indexed, *(file.relative_to(notes.vault).as_posix() for file in files)})

    def read_signs(self, session: str, paths: Sequence[str]) -> SessionSigns:
        """Return what identifies a session in other notes, read from its own notes at these paths."""
        notes = dict.fromkeys(self.journal.add_former_paths(paths), b"")
        for path in paths:
            with suppress(OSError, NoteError):
                notes[path] = read_bytes(self.store.notes.vault / path)
        return read_signs(session, notes.items())

    def mark_missing_sessions(self, old_paths: Mapping[str, str]) -> None:
        """Mark sessions whose notes were deleted or hidden, so that none gets a new note.

        `old_paths` has each note's former path by session id. The records of a deleted note stay, with the session's
        hash in place of the link.
        """
        marks = read_forgotten_marks(self.store.notes.vault)
        with self.store.writer.change(Author.SERVICE, "Note that a session's note is gone") as change:
            if new := "".join(f"{mark}\n" for mark in map(make_deletion_mark, old_paths) if mark not in marks):
                change.prepend(FORGOTTEN_FILE, new)
            for session, path in old_paths.items():
                if not self.store.sessions.path_of(session):
                    signs = SessionSigns(short_id(session), [path])
                    self._set_session(change, signs.has_record, f"session {signs.hash}")
        self.journal.erase_paths(list(old_paths.values()))  # A note's name has the session's title.

    def relink_records(self, session: str, path: str) -> None:
        """Link a session's records to its note again, after the user has restored the deleted note."""
        with self.store.writer.change(Author.SERVICE, "Link records to their session again") as change:
            self._set_session(
                change, lambda record: record.session == short_id(session), format_wikilink(path, SessionLabel.OWN)
            )

    def restore_hidden_records(self, path: str) -> None:
        """Move the records that a session's note kept while it was hidden back to their pages and the notebook."""
        groups = _read_groups(find_part(split_parts(self.store.notes.text_of(path)), note.HIDDEN_RECORDS).text)
        with self.store.writer.change(Author.SERVICE, "Return a session's records") as change:
            # The ended ones go first, since another machine may have ended a record that this one hid as standing.
            for heading, body in sorted(groups.items()):
                if found := _GROUP.fullmatch(f"### {heading}\n"):
                    self._restore_group(change, found, body)
                elif (found := _SHARE.fullmatch(heading)) and found[1] == _FACTS:
                    for facts_path in _list_linked_notes(found[2]):
                        change.revise(facts_path, partial(_add_missing_facts, lines=body.splitlines()))
                elif found:
                    share = {found[1]: re.sub(r"(?m)^> ?", "", body).strip()}
                    for entry in _list_linked_notes(found[2]):
                        _revise_hidden(change, entry, partial(restore_session_text, taken=share))
            change.revise(path, partial(_set_hidden_section, groups={}))

    def _hide_records(self, signs: SessionSigns, path: str) -> None:
        """Move a session's records, and its words in notebook entries, into its hidden note at `path`."""
        groups: dict[str, str] = {}
        seen: set[str] = set()  # A record that is both on its page and in the history stands.
        for scope, source, text, layout in self._read_record_notes():
            _, taken = lines.take_entries(text, layout, lambda each: signs.has_record(each) and each.id not in seen)
            for entry in taken:
                seen.add(entry.record.id)
                state = "Standing" if source == scope.path else "Ended"
                heading = f"{state} {entry.record.kind} records of {scope.project or _ALL_PROJECTS}"
                groups[heading] = groups.get(heading, "") + "".join(f"{line}\n" for line in entry.lines)
        notebook = self.store.notebook.all(with_archive=True)
        entries = [each.path for each in notebook if signs.has_entry(each.occurrences, each.status)]
        texts = {each: self.store.notes.text_of(each) for each in self.list_facts_and_copies()}
        copies = [each for each, text in texts.items() if is_copy_written_in(signs.hash, each, text)]
        facts = {each: own for each, text in texts.items() if (own := take_session_facts(text, signs.hash)[1])}
        for facts_path, own in facts.items():
            groups[f"{_FACTS} of {format_wikilink(facts_path)}"] = "".join(f"{line}\n" for line in own)
        if copies:
            groups[_COPIES] = "".join(f"- {format_wikilink(copy)}\n" for copy in copies)
        if entries:
            groups[_NOTEBOOK] = "".join(f"- {format_wikilink(entry)}\n" for entry in entries)
        shared = [
            entry.path
            for entry in notebook
            if entry.path not in entries and any(signs.is_link(each.session) for each in entry.occurrences)
        ]
        for entry_path in shared:
            for title, words in take_session_text(self.store.notes.text_of(entry_path), signs.is_link)[1].items():
                groups[f"{title} of {format_wikilink(entry_path)}"] = indent(words, "> ", lambda line: True) + "\n"
        if not groups:
            return

        def add_groups(text: str) -> str:
            known = _read_groups(find_part(split_parts(text), note.HIDDEN_RECORDS).text)
            return _set_hidden_section(text, known | {key: known.get(key, "") + body for key, body in groups.items()})

        with self.store.writer.change(Author.SERVICE, "Hide a session's records with its note") as change:
            _revise_hidden(change, path, add_groups)
            for page in [*(page for _, page, *_ in self._read_record_notes()), *self._list_page_copies()]:
                _revise_hidden(change, page, partial(remove_records, signs=signs))
            for facts_path in facts:
                change.revise(facts_path, lambda text: take_session_facts(text, signs.hash)[0])
            for entry_path in (*entries, *copies):
                change.revise(entry_path, partial(update_properties, values={"private": "true"}))
            for entry_path in shared:
                change.revise(entry_path, lambda text: take_session_text(text, signs.is_link)[0])
        self.clean_logs([signs], [*entries, *copies], removes_links=False)

    def _restore_group(self, change: OpenChange, heading: re.Match[str], body: str) -> None:
        """Move one group of records from a session's note back to the place that the group's heading names."""
        if not heading[1]:
            for path in _list_linked_notes(body):
                _revise_hidden(change, path, partial(update_properties, values={"private": ""}))
            return
        projects = self.store.projects
        project = None if heading[3] == _ALL_PROJECTS else projects.register_named(heading[3], "")
        if project and not projects.notes.text_of(project.path):
            projects.write_page(project)
        scope = self.store.get_scope(project)
        known = {record.id for record in (*self.store.standing([scope]), *self.store.ended([scope]))}
        found_entries = lines.read_entries(body, {"": RecordKind(heading[2])})
        first_by_id = {each.record.id: each for each in reversed(found_entries) if each.record.id not in known}
        entries = list(reversed(first_by_id.values()))
        if heading[1] == "Ended":
            add_to_history(change, self.store, scope, entries)
        elif entries:
            prepare = add_recipe_comment if project else str
            change.revise(scope.path, lambda text: lines.add_entries(prepare(text), scope.layout, entries))

    def _set_session(self, change: OpenChange, is_wanted: Callable[[RecordLine], bool], session: str) -> None:
        """Replace the session link with `session` in every record that `is_wanted` accepts."""
        for _, path, text, layout in self._read_record_notes():
            if ids := {record.id for *_, record in find_records(text, layout) if is_wanted(record)}:
                relinked = partial(lines.set_session, session=session)
                change.revise(path, partial(lines.replace_line, layout=layout, ids=ids, change=relinked))

    def _list_pages(self) -> list[str]:
        """Return the path of each note that keeps records, private pages included."""
        notes, scopes = self.store.notes, self.store.scopes()
        for folder in (notes.vault / notes.root / "projects").glob("*/"):
            path = f"{notes.root}projects/{folder.name}"
            scopes.append(Scope(folder.name, f"{path}/{folder.name}.md", f"{path}/history"))
        return list(
            dict.fromkeys(path for scope in scopes for path in (scope.path, self.store.find_history_path(scope)))
        )

    def _list_page_copies(self) -> list[str]:
        """Return the conflict copies of the notes that keep records."""
        vault, pages = self.store.notes.vault, set(self._list_pages())
        files = (file for folder in {(vault / page).parent for page in pages} for file in folder.glob("*onflict*.md"))
        paths = (file.relative_to(vault).as_posix() for file in files)
        return sorted(path for path in paths if path not in pages and find_original_path(path) in pages)

    def _read_record_notes(self) -> Iterator[tuple[Scope, str, str, Layout]]:
        """Yield the scope, path, text and layout of each visible note that keeps records."""
        for scope in self.store.scopes():
            for path, layout in ((scope.path, scope.layout), (self.store.find_history_path(scope), HISTORY)):
                yield scope, path, self.store.notes.text_of(path), layout


def _clean_file(remover: TraceRemover, path: str, data: bytes | None) -> bytes | None:
    """Return a file's content without the removed sessions, or None if the file is to be deleted."""
    return data and remover.clean_file(path, data)


def _list_linked_notes(links: str) -> list[str]:
    """Return the notebook entries, facts and copies that these lines link to. Any other link is left out."""
    paths = (f"{parse_wikilink(found).target}.md" for found in WIKILINK.finditer(links))
    return [path for path in paths if _KEEPS_A_SESSIONS_TEXT.fullmatch(path)]


def _add_missing_facts(text: str, lines: Sequence[str]) -> str:
    """Return a facts note's text with those of these lines that it lacks."""
    return add_facts(text, [line for line in dict.fromkeys(lines) if line not in text])


def _read_groups(section: str) -> dict[str, str]:
    """Split a session note's section of hidden records into the text under each subheading, by subheading."""
    pieces = re.split(r"(?m)^### (.+)\n", f"{section}\n")
    groups: dict[str, str] = {}
    for heading, body in zip(pieces[1::2], pieces[2::2], strict=True):
        groups[heading] = groups.get(heading, "") + body.strip("\n") + "\n"
    return groups


def _set_hidden_section(text: str, groups: dict[str, str]) -> str:
    """Return a session note with its section of hidden records replaced by these groups, or removed if none."""
    parts = split_parts(text)
    if not groups:
        return join_parts([part for part in parts if part.title != note.HIDDEN_RECORDS])
    body = "".join(f"\n### {heading}\n{lines}" for heading, lines in groups.items())
    section = Part(note.HIDDEN_RECORDS, f"## {note.HIDDEN_RECORDS}\n{_INTRODUCTION}\n{body}")
    return join_parts(put_part(parts, section, note.ORDER))


def _revise_hidden(change: OpenChange, path: str, revision: Callable[[str], str]) -> None:
    """Apply `revision` to a note's text, even if the note is hidden. A missing note is not created."""

    def revise_bytes(data: bytes | None) -> bytes | None:
        text = decode(data or b"").text
        return encode_like(data, new) if data and (new := revision(text)) != text else data

    change.rewrite(change.vault / path, revise_bytes)
