"""Removes a session's records, links and words from a note's text, whether on the disk, in the undo log or in git."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from vault_hook.records import PAGE, RULES_NOTE, RecordLine
from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.memory.format.parts import find_part, split_parts
from vault_sync.memory.mistakes.notebook import OCCURRENCES, Occurrence, read_occurrences
from vault_sync.memory.mistakes.shares import take_session_text
from vault_sync.memory.records import lines
from vault_sync.memory.sessions.forgotten import hash_id, make_hash_mark
from vault_sync.memory.sessions.lookup import find_session_hash
from vault_sync.memory.sessions.memory_copies import COPY_NAME, is_copy_written_in, is_unedited_copy
from vault_sync.memory.sessions.reading import read_session_note
from vault_sync.notes.line_edits import encode_like
from vault_sync.vault.facts import SESSION_DIGITS, take_session_facts
from vault_sync.vault.inline import WIKILINK, parse_wikilink
from vault_sync.vault.ownership import is_session_note
from vault_sync.vault.properties import read_properties
from vault_sync.vault.stored_values import MistakeStatus, short_id

FORGOTTEN = "(forgotten)"
_LAST_LINK = re.compile(r"\[\[([^\[\]|]+)[^\[\]]*\]\]\)? \^\w{8}")  # of a derived line, or a record in a comment
_LINK_TARGET = re.compile(rb"\[\[([^\[\]|#\n]+)")
_HASH = re.compile(rb"\b[0-9a-f]{8}\b")  # a fact's id, or a session that a copy of a memory file names
_FACTS_PATH = re.compile(r"(?:^|/)facts(?: \(.*)?\.md$")
_HEAD_BYTES = 20_000  # more than any frontmatter
_PAGE_PATH = re.compile(rf"(?:^|/)(?:projects/([^/]+)/(?:\1|history)|{RULES_NOTE[:-3]}(?: history)?)(?: \(.*)?\.md$")


@dataclass(frozen=True)
class SessionSigns:
    """What identifies one session in other notes: its hash, its note's paths and its records' ids."""

    hash: str
    paths: Sequence[str] = ()  # that its note has or had
    record_ids: Collection[str] = ()

    def is_link(self, target: str) -> bool:
        """Whether a wikilink's target is this session's note."""
        name = _extract_note_name(target)
        return bool(name) and (find_session_hash(name) == self.hash or name in map(_extract_note_name, self.paths))

    def has_record(self, record: RecordLine) -> bool:
        """Whether the record was made in this session."""
        return record.id in self.record_ids or self.is_link(record.session)

    def has_entry(self, occurrences: Sequence[Occurrence], status: str) -> bool:
        """Whether a notebook entry occurred only in this session. A hard rule never counts, as it is the user's."""
        is_only_here = occurrences and all(self.is_link(each.session) for each in occurrences)
        return bool(is_only_here) and status != MistakeStatus.RULE

    def may_be_in(self, data: bytes) -> bool:
        """Whether a file's bytes mention this session. It is a quick check that lets most files go unparsed."""
        signs = (self.hash, f"^{self.hash[:SESSION_DIGITS]}", *map(_extract_note_name, self.paths), *self.record_ids)
        return any(sign.encode() in data for sign in signs)


def read_signs(session: str, notes: Iterable[tuple[str, bytes]]) -> SessionSigns:
    """Return what identifies a session in other notes, from the paths and contents of its own notes."""
    paths, ids = dict[str, None](), set[str]()
    for path, data in notes:
        paths[path] = None
        with suppress(NoteError):
            ids.update(read_session_note(path, decode(data).text).records)
    return SessionSigns(short_id(session), tuple(paths), ids)


def read_session_id(path: str, data: bytes) -> str:
    """Return the id of the session whose note this is, or "" if it is any other file."""
    if b"session" not in data[:_HEAD_BYTES]:
        return ""
    with suppress(NoteError):
        properties = read_properties(decode(data).text)
        return properties.first("session") if is_session_note(path, data, properties) else ""
    return ""


def remove_records(text: str, signs: SessionSigns) -> str:
    """Return a page without a session's records, and without any other list item that links to its note."""

    def links_to_session(line: str) -> bool:
        last_link = _LAST_LINK.search(line) if "]]" in line else None
        return bool(last_link and signs.is_link(last_link[1]))

    text = lines.take_entries(text, PAGE, signs.has_record)[0]
    return "\n".join(line for line in text.split("\n") if not links_to_session(line))


@dataclass(frozen=True)
class TraceRemover:
    """Removes sessions from any version of the notes that vault-sync writes. The user's notes are left alone."""

    sessions: Sequence[SessionSigns]
    pages: Collection[str] = ()  # the paths of notes that keep records, where they are not the usual ones
    removes_links: bool = True  # from other sessions' notes. A link has the session's title in it.

    def clean_file(self, path: str, data: bytes) -> bytes | None:
        """Return a file's content without these sessions, or None if the whole file belongs to one of them."""
        session = read_session_id(path, data)
        if session and any(short_id(session) == signs.hash for signs in self.sessions):
            return None
        present = [signs for signs in self.sessions if signs.may_be_in(data)]
        with suppress(NoteError):  # A note in a guessed encoding is never changed.
            text = original = decode(data).text if present else ""
            for signs in present:
                if (cleaned := self._clean_text(path, text, signs, is_session=bool(session))) is None:
                    return None
                text = cleaned
            return data if text == original else encode_like(data, text)
        return data

    def clean_message(self, message: str, removed: Iterable[str]) -> str:
        """Return a change's message with "(forgotten)" for the paths of these sessions' notes and of `removed` ones."""
        paths = {*removed, *(path for signs in self.sessions for path in signs.paths)}
        for path in sorted(paths, key=len, reverse=True):
            message = message.replace(path, FORGOTTEN)
        return message

    def _clean_text(self, path: str, text: str, signs: SessionSigns, *, is_session: bool) -> str | None:
        """Return a note's text without one session's links, records and words, or None if the note is to be deleted."""

        def replace_link(link: re.Match[str]) -> str:
            target = parse_wikilink(link).target
            is_own_lesson = "mistakes/" in target and _extract_note_name(target)[-9:-1] in signs.record_ids
            return FORGOTTEN if signs.is_link(target) or is_own_lesson else link[0]

        if is_session:
            return WIKILINK.sub(replace_link, text) if self.removes_links else text
        if _FACTS_PATH.search(path):
            return take_session_facts(text, signs.hash)[0]
        if is_copy_written_in(signs.hash, path, text):
            return None if is_unedited_copy(text) else text
        if f"\n## {OCCURRENCES}\n" in text:
            occurrences = read_occurrences(find_part(split_parts(text), OCCURRENCES))
            is_own = signs.has_entry(occurrences, read_properties(text).first("status").lower())
            return None if is_own else take_session_text(text, signs.is_link)[0]
        return remove_records(text, signs) if path in self.pages or _PAGE_PATH.search(path) else text


def list_forgotten_signs(paths: Iterable[str], marks: Collection[str]) -> list[SessionSigns]:
    """Return the signs for those paths that were a forgotten session's note, or were deleted with one."""
    hashes = {mark[:8] for mark in marks}
    forgotten = (path for path in paths if hash_id(path) in marks or find_session_hash(path) in hashes)
    return [SessionSigns(find_session_hash(path) or short_id(path), [path]) for path in forgotten]


def plan_removal(versions: Iterable[tuple[str, bytes]], marks: Collection[str]) -> TraceRemover | None:
    """Return a `TraceRemover` for the forgotten sessions that these file versions hold or link to, or None."""
    found: dict[str, list[tuple[str, bytes]]] = {}
    paths, targets, hashes = set[str](), set[bytes](), set[bytes]()
    for path, data in versions:
        paths.add(path)
        targets.update(_LINK_TARGET.findall(data))
        if _FACTS_PATH.search(path) or COPY_NAME.search(path):
            hashes.update(_HASH.findall(data))
        if (session := read_session_id(path, data)) and hash_id(session) in marks:
            found.setdefault(session, []).append((path, data))
    signs = [read_signs(session, notes) for session, notes in found.items()]
    # The note itself may be in none of these versions, as when it was renamed a moment before it was forgotten.
    linked = {f"{target.decode(errors='replace')}.md" for target in targets} - paths
    signs += list_forgotten_signs(sorted(linked), marks)
    signs += [SessionSigns(each) for each in map(bytes.decode, sorted(hashes)) if make_hash_mark(each) in marks]
    return TraceRemover(signs) if signs else None


def _extract_note_name(path: str) -> str:
    """Return a path's file name without `.md`."""
    return path.removesuffix(".md").rpartition("/")[2]
