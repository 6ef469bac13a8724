"""Our own kinds of note: found through the index, read from the disk as it is now, and parsed once for each save."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeVar

from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.index import graph
from vault_sync.index.catalog import Catalog
from vault_sync.memory.format.parts import Part, find_part, split_parts
from vault_sync.memory.mistakes.notebook import Mistake, folded, mistake_from
from vault_sync.memory.projects.identity import Project, project_from
from vault_sync.memory.sessions.note import ALSO, DECISIONS, DIALOGUE
from vault_sync.vault.conflicts import is_conflict_copy
from vault_sync.vault.facts import Fact, current_facts
from vault_sync.vault.folder import memory_folder
from vault_sync.vault.inline import WIKILINK, wikilink
from vault_sync.vault.note import Note, parse_note, read_bytes
from vault_sync.vault.scan import stamp
from vault_sync.vault.visibility import fold_name, load_visibility

_LABELLED = "labels JOIN notes ON id = note"
Derived = TypeVar("Derived")


@dataclass(frozen=True)
class Outline:
    title: str
    session: str
    date: str
    project: str
    parts: tuple[Part, ...]  # all but a session's dialogue

    @property
    def decisions(self) -> list[str]:
        """The latest first, by turns from the session's two lists."""
        lists = (reversed(find_part(self.parts, title).items()) for title in (DECISIONS, ALSO))
        return [item for pair in zip_longest(*lists) for item in pair if item]


class Library:
    def __init__(self, vault: Path, catalog: Catalog) -> None:
        self._vault, self._catalog = vault, catalog
        self._parsed: dict[tuple[object, str], tuple[str, Any]] = {}
        self._queries: tuple[object, dict[object, Any]] = None, {}

    @property
    def root(self) -> str:
        return memory_folder(self._vault)

    def remembered(self, key: object, compute: Callable[[], Derived]) -> Derived:
        """Until the index changes."""
        postings = self._catalog.postings
        if self._queries[0] is not postings:
            self._queries = postings, {}
        answers = self._queries[1]
        if key not in answers:
            answers[key] = compute()
        answer: Derived = answers[key]
        return answer

    def paths(self, condition: str, *parameters: object) -> tuple[str, ...]:
        def compute() -> tuple[str, ...]:
            rows = self._catalog.rows(f"SELECT path FROM notes WHERE visible AND {condition}", *parameters)
            return tuple(path for (path,) in rows if not is_conflict_copy(path))

        return self.remembered((condition, parameters), compute)

    def projects(self) -> list[Project]:
        pages = self.paths(
            "layer = 'L3' AND NOT archived AND project = name AND path LIKE '%projects/%/%' ORDER BY path"
        )
        return self._all(pages, _project)

    def project_named(self, name: str) -> Project | None:
        return next((project for project in self.projects() if project.name == fold_name(name)), None)

    def mistakes(self, with_archive: bool = False) -> list[Mistake]:
        found = folded(self._all(self.paths("layer = 'mistakes' ORDER BY path"), mistake_from))
        return [mistake for mistake in found if with_archive or not mistake.archived]

    def facts(self, project: str) -> list[tuple[str, list[Fact]]]:
        paths = self.paths("layer = 'L1' AND NOT archived AND project = ? ORDER BY path", project)
        return [(path, facts) for path in paths for facts in self._all((path,), _facts)]

    def sessions(self, project: str | None = None) -> tuple[str, ...]:
        """The latest first."""
        updated = "(SELECT max(value) FROM labels WHERE note = notes.id AND kind = 'updated')"
        order = f"ORDER BY coalesce({updated}, date) DESC, modified DESC"
        return self.paths(f"layer = 'L4' AND NOT archived AND (?1 IS NULL OR project = ?1) {order}", project)

    def session_notes(self, session: str) -> list[str]:
        """Conflict copies and the archive included."""
        sql = f"SELECT path FROM {_LABELLED} WHERE kind = 'session' AND value = ? ORDER BY archived, length(path)"
        return [path for (path,) in self._catalog.rows(sql, session)]

    def sessions_starting(self, start: str) -> dict[str, str]:
        """Their ids, each with a note."""
        sql = f"SELECT value, min(path) FROM {_LABELLED} WHERE kind = 'session' AND instr(value, ?) = 1 GROUP BY value"
        return dict(self._catalog.rows(sql, start))

    def outline(self, path: str) -> Outline | None:
        return next(iter(self._all((path,), _outline)), None)

    def superseded(self) -> dict[str, str]:
        """Each note that another supersedes, with that other."""

        def compute() -> dict[str, str]:
            sql = "SELECT path, value FROM labels JOIN notes ON id = note WHERE kind = 'supersedes' AND NOT archived"
            pairs = {
                (old, path)
                for path, value in self._catalog.rows(sql)
                if (old := graph.target_of(self._catalog, path, _target(value))) and old != path
            }
            return {old: new for old, new in sorted(pairs) if (new, old) not in pairs}

        return self.remembered("superseded", compute)

    def _all(self, paths: tuple[str, ...], derive: Callable[[Note, str], Derived]) -> list[Derived]:
        """Of those that tools may see."""
        visibility = load_visibility(self._vault) if paths else None
        found = (self._one(path, derive) for path in paths if visibility and not visibility.hides(path))
        return [each for each in found if each is not None]

    def _one(self, path: str, derive: Callable[[Note, str], Derived]) -> Derived | None:
        try:
            version = stamp((self._vault / path).lstat())
            if self._parsed.get((derive, path), ("",))[0] != version:
                data = read_bytes(self._vault / path)
                note = parse_note(path, data, self.root)
                self._parsed[derive, path] = (
                    version,
                    None if note.properties.private else derive(note, decode(data).text),
                )
        except (OSError, NoteError):
            self._parsed.pop((derive, path), None)
            return None
        derived: Derived | None = self._parsed[derive, path][1]
        return derived


def _project(note: Note, text: str) -> Project:
    return project_from(note)


def _facts(note: Note, text: str) -> list[Fact]:
    return list(current_facts(note.document.text).values())


def _outline(note: Note, text: str) -> Outline:
    parts = tuple(part for part in split_parts(text) if part.title != DIALOGUE)
    return Outline(note.title, note.properties.first("session"), note.date, note.project, parts)


def _target(value: str) -> str:
    link = WIKILINK.fullmatch(value)
    return wikilink(link).target if link else value
