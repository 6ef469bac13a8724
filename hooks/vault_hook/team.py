"""Reads the team's records from the file in a repository. Anyone may have written it, so it is only ever quoted.

Each line stands alone, because `merge=union` keeps lines and knows nothing of sections:

    - Decision: Keep prices in cents. (2026-03-02, `src/prices.py`, replaces t3hw9nzd) ^k7m2qx4p
    - Withdrawn: no longer holds. (2026-03-09, replaces k7m2qx4p) ^w8d4mn2r
"""

import os
import re
from functools import lru_cache

from vault_hook import TYPE_CHECKING
from vault_hook.quoting import escape_tags
from vault_hook.records import TEAM, RecordKind, RecordLine, derive_id, list_visible_lines, split_id, unescape
from vault_hook.state import TEAM_FILE, decode_text

if TYPE_CHECKING:
    from collections.abc import Iterable

SHARED_NOTE = "shared records"  # in a project's folder of the vault: the ids of what the user has shared
REMOVED = "removed"  # there in place of a hash, once a record was taken out because it was deleted or hidden
MOST_BYTES, MOST_LINES = 1_000_000, 5000
_LONGEST_LINE = 20_000
_ITEM = re.compile(r"(?m)^[-*+] +(.*(?:\n {1,8}[^\s*+-].*)*)")  # with any lines that a formatter wrapped it onto
_KIND = re.compile(r"(?i)\**(decision|rule|lesson|withdrawn)\**:\** *")
_DETAILS = re.compile(r" \((\d{4}-\d\d-\d\d)((?:, `[^`]+`)*)(?:, replaces ([a-z0-9 ]+))?\)$")


class TeamLine(RecordLine):
    """One record of the team's file. It takes up the lines from `start` to before `end`."""

    __slots__ = ("end", "replaces", "start")

    def __init__(self, item: str, start: int) -> None:
        self.start, self.end = start, start + item.count("\n") + 1
        item = "".join(filter(str.isprintable, " ".join(item[:_LONGEST_LINE].split())))
        text, stated_id = split_id(item)
        self.has_ended = text.startswith("~~")
        text = text.replace("~~", "") if self.has_ended else text
        named, details = _KIND.match(text), _DETAILS.search(text)
        kind = named[1].lower() if named else "decision"
        self.markdown = escape_tags(text[named.end() if named else 0 : details.start() if details else None])
        self.id, self.has_id = stated_id or derive_id(self.markdown), bool(stated_id)
        self.has_ended |= kind == "withdrawn"
        self.kind = RecordKind.DECISION if kind == "withdrawn" else RecordKind(kind)
        self.author, self.branch, self.session = TEAM, "", ""
        self.date, files, replaces = details.groups("") if details else ("", "", "")
        self.files = tuple(files.split("`")[1::2])
        self.replaces = set(replaces.split()) - {self.id}


class TeamFile:
    """The parsed team's file: all its `lines`, the ids that have `ended`, and the records that are `standing`."""

    def __init__(self, text: str) -> None:
        visible, number, position = "\n".join(list_visible_lines(text)), 0, 0
        self.lines: list[TeamLine] = []
        for item in _ITEM.finditer(visible):
            if len(self.lines) == MOST_LINES:
                raise ValueError(f"it has more than {MOST_LINES:,} records")
            number, position = number + visible.count("\n", position, item.start()), item.start()
            self.lines.append(TeamLine(item[1], number))
        # A merge can bring back a line that was removed, so what counts is whether any line names it.
        self.ended = {id_ for line in self.lines for id_ in line.replaces}
        self.ended |= {line.id for line in self.lines if line.has_ended}
        self.standing = {line.id: line for line in self.lines if line.id not in self.ended and line.markdown}


_parse_once = lru_cache(maxsize=4)(TeamFile)  # for the service, which reads the file with each prompt


class TeamView:
    """The team's records as one user sees them: those that are new to the user, and those that overrule theirs."""

    def __init__(self, root: str, project_folder: str) -> None:
        self.problem = ""
        self.overruled: dict[str, list[TeamLine]] = {}  # the successors of shared records, by the user's own id
        self._theirs: list[TeamLine] = []
        try:
            file = _parse_once(decode_text(read_repository_file(os.path.join(root, TEAM_FILE))) if root else "")
        except Exception as error:  # Whatever is wrong with it, the user's own records are still told.
            self.problem = f"The repository's {TEAM_FILE} is not read: {getattr(error, 'strerror', None) or error}."
            return
        if not file.lines:
            return
        shared = list_shared(project_folder)
        # The file can end only what the user put there, whatever other ids it names.
        for own_id, line_id, mark in {entry[0]: entry for entry in shared}.values():
            if line_id in file.ended and mark != REMOVED:
                self.overruled[own_id] = [line for line in file.standing.values() if line_id in line.replaces]
        known = {line_id for _, line_id, _ in shared}
        known.update(re.findall(r" \^(\w{8})\b", _read_notes(project_folder, "history")))
        self._theirs = [line for line in file.standing.values() if line.id not in known]

    def list_others(self, own: "Iterable[tuple[str, str]]") -> list[TeamLine]:
        """Return the team's records, newest first, except those with an id or a text among the user's `own`."""
        if not self._theirs:
            return []
        taken = {each for id_, text in own for each in (id_, id_ not in self.overruled and fold_text(text))}
        by_text = {fold_text(line.text): line for line in self._theirs if line.id not in taken}
        return sorted((line for text, line in by_text.items() if text not in taken), key=lambda line: line.date)[::-1]


def fold_text(text: str) -> str:
    """Return a record's text without case, extra spaces and the final full stop, for comparing."""
    return " ".join(unescape(text).casefold().split()).rstrip(".")


def list_shared(project_folder: str) -> list[tuple[str, str, str]]:
    """Return each record that the user has shared: its id, its line's id in the team's file, and its text's hash."""
    return re.findall(r"(?m)^- (\w{8}) (\w{8}) (\w+)", _read_notes(project_folder, SHARED_NOTE))


def read_repository_file(file: str) -> bytes:
    """Return a file's bytes, or b"" if it is missing. Refuse a link, which could lead anywhere, or over 1 MB."""
    if not os.path.lexists(file):
        return b""
    if os.path.islink(file) or not os.path.isfile(file):
        raise ValueError("it is a link or a folder, and must be a plain file")
    with open(file, "rb") as stream:
        data = stream.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise ValueError("it is larger than 1 MB")
    return data


def _read_notes(folder: str, name_start: str) -> str:
    """Return the joined text of a folder's notes whose names start so. A merge can leave several.

    Private notes are read too, since only ids are taken from the text.
    """
    texts = []
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        if name.startswith(name_start) and os.path.isfile(file := os.path.join(folder, name)):
            with open(file, encoding="utf-8", errors="replace") as stream:
                texts.append(stream.read())
    return "\n".join(texts)
