"""Keeps copies of Claude Code's own memory files in the vault. It never writes into their folder.

A copy's name has the origin of its file, which is one folder on one machine, and only that machine changes the copy.
"""

import math
import os
import re
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from vault_hook.claude_memory import INDEX_FILE, get_origin_id, name_excluded_use
from vault_hook.state import WINDOWS, State
from vault_sync.encoding import decode
from vault_sync.errors import NoteError, naming_note
from vault_sync.faults import Faults
from vault_sync.memory.format.literal import escape_markdown, make_file_name
from vault_sync.memory.sessions.checkpoint import SessionSaver
from vault_sync.memory.sessions.forgotten import hash_id, read_forgotten_marks
from vault_sync.memory.sessions.memory_copies import INDEX_NAME, is_unedited_copy, list_copies, replace_body
from vault_sync.memory.sessions.store import Memo, Session
from vault_sync.memory.transcripts.transcript import read_private_values
from vault_sync.notes import swap
from vault_sync.notes.changes import Author
from vault_sync.notes.keys import split_keys
from vault_sync.notes.writer import OpenChange
from vault_sync.redaction import PRIVATE, redact_for_storage
from vault_sync.redaction.private import mask_private_values
from vault_sync.vault.properties import read_properties
from vault_sync.vault.stored_values import format_time, short_id

# Hashes of the files that were copied, so that a deleted copy stays so, and of the lines that must not be.
COPIES_FILE = ".vault-sync-copies"
_MOST_FILES, _LARGEST_FILE = 1000, 1_000_000
_INDEX_LINE = re.compile(r"\s*(?:[-*+] +)?\[([^\[\]]*)\]\((?:\./)?([^()]+\.md)\)(.*)")
_DISTINCTIVE_LINE = 30  # A withheld line of this many characters is also withheld from any other file.
_MOST_MASKS = 3  # in one line; with more, its pattern could take too long
_CLOCK_TICK = 0.01  # by which a file's time can lag behind the clock

Listing = dict[str, tuple[float, int]]  # the time and size of each file
Period = tuple[float, float]
Part = tuple[str, float]  # a piece of a copy's text, and when its file was saved


@dataclass(frozen=True)
class ClaudeMemory:
    """Copies Claude Code's memory folders into the vault."""

    saver: SessionSaver
    hook_state: State
    faults: Faults
    _last_seen: dict[tuple[str, str], tuple[Listing, str]] = field(default_factory=dict)  # by folder and checkout

    def follow(self, sessions: Sequence[Session]) -> None:
        """Update the copies of the folders that these sessions use, the latest session last. It is cheap when idle."""
        users: dict[tuple[str, str], list[Session]] = {}
        for session in sessions:
            for use in self.saver.store.memos(session.id, Memo.MEMORY_FOLDER).items():
                users.setdefault(use, []).append(session)
        for (folder, checkout), own in users.items():
            seen = _list_files(Path(folder)), own[-1].id
            if self._last_seen.get((folder, checkout)) != seen and self.may_copy(checkout or own[-1].cwd):
                before = self._last_seen.get((folder, checkout), ({}, ""))[0]
                self._last_seen[folder, checkout] = seen
                changed = {name: saved for name, (saved, size) in seen[0].items() if before.get(name) != (saved, size)}
                with self.faults.surviving("memory files", "Claude Code's own memory is not all copied"):
                    self.copy_folder(folder, checkout, own, changed)

    def may_copy(self, checkout: str) -> bool:
        """Whether the checkout's project is neither excluded nor paused."""
        return not (self.saver.projects.excludes(checkout) or self.saver.pauses.is_paused_at(checkout))

    def copy_folder(
        self, folder: str, checkout: str, sessions: Sequence[Session] = (), changed: Mapping[str, float] = {}
    ) -> int:
        """Make the copies match the folder, and return how many changed. Hold the projects' lock.

        `checkout` is what it is the memory of, or "" for all projects. `sessions` have used it lately, and
        `changed` has the time of each file that is new or changed since the last look.
        """
        projects, notes = self.saver.projects, self.saver.projects.notes
        if Path(folder).is_relative_to(notes.vault) or notes.vault.is_relative_to(folder):
            return 0  # Its files are notes already.
        sources, problems = _read_sources(Path(folder))
        origin = get_origin_id(self.hook_state, folder)
        paths = {name: path for path, name, each in list_copies(notes.catalog) if each == origin}
        if not (sources or problems or paths):
            return 0
        project = projects.register(checkout, create=False)
        home = f"{project.folder}/memory/" if project else f"{notes.root}memory/"
        listed = decode(swap.read(notes.vault / COPIES_FILE) or b"").text.split()
        marks = set(listed)
        transcripts = (Path(each.transcript) for each in sessions if os.path.isfile(each.transcript))
        private = frozenset(value for transcript in transcripts for value in read_private_values(transcript))
        screen = _PrivacyScreen(private, self._list_unstored_periods(folder, checkout, sessions), marks)
        writers = self._find_writers(Path(folder), sessions, changed)
        withheld = self._list_withheld_files(Path(folder), writers, copied=paths)
        with projects.writer.change(Author.SERVICE, "Follow Claude Code's own memory") as change:
            kept = _remove_imported(change, notes.vault / home, short_id(Path(folder).parent.name))
            marks.update(hash_id(f"{origin} {name}") for name in kept)
            for name in sorted({*sources, *paths} - problems.keys()):
                path, mark = paths.get(name, f"{home}{name} (Claude Code {origin}).md"), hash_id(f"{origin} {name}")
                old = notes.text_of(path)
                is_ours = is_unedited_copy(old) if old else mark not in marks  # not edited, hidden or deleted
                parts = sources.get(name, [])
                with suppress(NoteError):  # The user keeps that folder out of the memory.
                    if is_ours and (body := screen.make_body(parts, f"{origin} {name}", old, name in withheld)):
                        change.revise(
                            path, partial(replace_body, body=body, project=project, writers=writers.get(name, ()))
                        )
                        marks.add(mark)
                    elif is_ours and old:
                        change.delete(path)
                        marks.discard(mark)
            count = len(change.paths)
            if marks != set(listed):
                lines = [*(mark for mark in listed if mark in marks), *sorted(marks.difference(listed))]
                change.rewrite(notes.vault / COPIES_FILE, lambda _: "".join(f"{each}\n" for each in lines).encode())
        if count:
            projects.register(checkout)
        if problems:
            raise next(iter(problems.values()))
        return count

    def _find_writers(
        self, folder: Path, sessions: Sequence[Session], changed: Mapping[str, float]
    ) -> dict[str, set[str]]:
        """Return the ids of the sessions that changed each file, by the name of its copy."""
        writers: dict[str, set[str]] = {}
        for session, path in self.saver.store.list_markdown_edits([each.id for each in sessions]):
            if (file := Path(os.path.realpath(path))).is_relative_to(folder):
                writers.setdefault(_name_copy(file.relative_to(folder).as_posix()), set()).add(session)
        # Claude Code also writes in the background, which no transcript shows.
        if sessions and (started := self.saver.store.find_start(sessions[-1].id)):
            for name, saved in changed.items():
                if format_time(saved) >= started:
                    writers.setdefault(_name_copy(name), {sessions[-1].id})
        return writers

    def _list_withheld_files(self, folder: Path, writers: Mapping[str, set[str]], copied: Container[str]) -> list[str]:
        """Return the copy's name for each file that a hidden or forgotten session changed."""
        marks = read_forgotten_marks(self.saver.projects.notes.vault)
        forgotten = [_name_copy(file) for file in _list_files(folder) if hash_id(str(folder / file)) in marks]
        hidden = {id_ for id_ in set().union(*writers.values()) if self.saver.find_objection(id_, "")}
        # Forgetting deletes the copies that have anything of the session, so one that is there has nothing.
        return [name for name in forgotten if name not in copied] + [
            name for name, ids in writers.items() if ids & hidden
        ]

    def _list_unstored_periods(self, folder: str, checkout: str, sessions: Sequence[Session]) -> list[Period]:
        """Return the periods in which a paused, excluded or forgotten session may have written to the folder."""
        periods = self.saver.pauses.list_periods(checkout)
        for file in Path(self.hook_state.folder, WINDOWS).glob(f"{name_excluded_use(folder)}-*"):
            if use := self.hook_state.read(WINDOWS, file.name):
                periods.append((use["since"], use["until"]))
        for session in sessions:  # One that was used in a pause stays unstored after it.
            since = self.saver.store.memos(session.id, Memo.PAUSED).get("since")
            if since or self.saver.sessions.is_forgotten(session.id):
                current = self.saver.store.find(session.id) or session
                periods.append((float(since or 0), math.inf if session is sessions[-1] else current.active_at))
        return periods


@dataclass(frozen=True)
class _PrivacyScreen:
    """Keeps out of a copy what was said in private, or written while nothing was to be stored."""

    private_values: frozenset[str]
    periods: Sequence[Period]
    marks: set[str]  # It adds those of the lines that it withholds, so that they stay out when the file changes again.

    def make_body(self, parts: Sequence[Part], source: str, old: str, withholds_new: bool) -> str:
        """Return the text for a copy that has `old` now, or "" if nothing is left."""
        old_lines = set(old.split("\n"))
        masks = {line: _compile_mask(line) for line in old_lines if 0 < line.count(PRIVATE) <= _MOST_MASKS}
        blocks = []
        for text, saved in parts:
            is_withheld = withholds_new or any(start - _CLOCK_TICK <= saved <= end for start, end in self.periods)
            kept = []
            for line in escape_markdown(mask_private_values(text, self.private_values)).split("\n"):
                if line not in old_lines:
                    line = next((masked for masked, pattern in masks.items() if pattern.fullmatch(line)), line)
                mark = hash_id(line if len(line) >= _DISTINCTIVE_LINE else f"{source} {line}")
                if is_withheld and line not in old_lines and _has_words(line):
                    self.marks.add(mark)
                if mark not in self.marks or line in old_lines:
                    kept.append(line)
            if any(map(_has_words, kept)):
                blocks.append("\n".join(kept).strip("\n"))
        return "\n\n".join(dict.fromkeys(blocks))


def _list_files(folder: Path) -> Listing:
    """Return the time and size of each markdown file, by its path in the folder."""
    files = {}
    for file in (*folder.glob("*.md"), *folder.glob("[!.]*/*.md")):
        with suppress(OSError):
            status = file.stat()
            files[file.relative_to(folder).as_posix()] = status.st_mtime, status.st_size
    return files


def _read_sources(folder: Path) -> tuple[dict[str, list[Part]], dict[str, NoteError]]:
    """Return the redacted parts of each copy, and why any file cannot be read, both by the copy's name."""
    if len(files := _list_files(folder)) > _MOST_FILES:
        raise NoteError(f"{folder} has more than {_MOST_FILES:,} markdown files. Give the memory a folder of its own.")
    sources: dict[str, list[Part]] = {}
    problems = {}
    for file, (saved, _) in files.items():
        try:
            with naming_note("read", str(folder / file)):
                text = decode(swap.read((folder / file).resolve(), _LARGEST_FILE) or b"").text
        except NoteError as error:
            problems[_name_copy(file)] = error
            continue
        if read_properties(text).private:
            continue
        # Its properties are left behind, since in the vault they could make it a rule or a session.
        text = redact_for_storage(text)
        sources[_name_copy(file)] = [
            (split_keys(text).body, saved),
            (read_properties(text).first("description"), saved),
        ]
    if index := sources.get(INDEX_NAME):
        # The index's line on a file goes into that file's copy, so that hiding the copy hides the line too.
        (text, saved), rest = index[0], []
        for line in text.split("\n"):
            if (entry := _INDEX_LINE.match(line)) and entry[2] in files and entry[2] != INDEX_FILE:
                sources.get(_name_copy(entry[2]), []).insert(0, (entry[1] + entry[3], saved))
            else:
                rest.append(line)
        index[0] = "\n".join(rest), saved
    return sources, problems


def _name_copy(file: str) -> str:
    """Return the name for a memory file's copy. If the name had to be changed, a hash keeps it unique."""
    stem = file.removesuffix(".md")
    return (
        stem
        if make_file_name(redact_for_storage(stem)) == stem
        else f"{make_file_name(redact_for_storage(stem))} {short_id(stem)}"
    )


def _compile_mask(line: str) -> re.Pattern[str]:
    """Return a pattern that matches a masked line with any value, since private values are stored nowhere."""
    value = ".+" if _has_words(line.replace(PRIVATE, "")) else r"\S+"
    return re.compile(value.join(map(re.escape, line.split(PRIVATE))))


def _has_words(line: str) -> bool:
    """Whether a line has a letter or a digit, and is no code fence."""
    return bool(re.search(r"\w", line)) and not line.lstrip(" \t>").startswith(("```", "~~~"))


def _remove_imported(change: OpenChange, home: Path, origin: str) -> list[str]:
    """Delete the copies that release 0.3.0 made. Returns the names of those that the user has edited or hidden."""
    kept = []
    for file in home.glob("*.md"):
        with suppress(OSError, NoteError):
            text = decode(swap.read(file) or b"").text
            if (properties := read_properties(text)).first("origin") == origin:
                if is_unedited_copy(text) and not properties.private:
                    change.delete(file.relative_to(change.vault).as_posix())
                else:
                    kept.append(file.stem.removesuffix(f" ({origin})"))
    return kept
