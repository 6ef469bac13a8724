"""Formats a record's line, and adds, removes and edits such lines in a note. `vault_hook.records` parses them."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from vault_hook.records import (
    ITEM_START,
    ORIGIN,
    Layout,
    RecordKind,
    RecordLine,
    encode_record_id,
    find_origin,
    find_records,
    list_visible_lines,
    parse_record_line,
    split_id,
)
from vault_sync.errors import NoteError
from vault_sync.memory.format.literal import SessionLabel, escape_line, format_inline_code, format_wikilink
from vault_sync.memory.projects.page import find_section_end
from vault_sync.operations.records import Record

_LINE_BYTES = 16_000
_ENDING = re.compile(r"\s+- ((?:Ended|Replaced) (?:on|in|before) .*)")


@dataclass(frozen=True)
class Entry:
    """A record with the lines that it has in a note: its own, and the remarks under it."""

    record: RecordLine
    lines: tuple[str, ...]

    @property
    def ending(self) -> str:
        """The remarks that say when and how the record ended, or ""."""
        return " ".join(found[1] for line in self.lines if (found := _ENDING.fullmatch(line)))


def new_id() -> str:
    """Return a new random id for a record."""
    return encode_record_id(os.urandom(8))


def escape_text(text: str) -> str:
    """Return text as one line that cannot pass for a checkbox, an origin, an id, a comment or any other markup."""
    line = escape_line(text, _LINE_BYTES).replace("<!--", "<\u200b!--").replace("::", ":\u200b:")
    line = re.sub(r"\((?=[\w ]+, \d{4}-\d\d-\d\d)", "(\u200b", line)
    return f"\\{line}" if line.startswith(("[", "~")) else line


def make_entry(record: Record) -> Entry:
    """Return the markdown line for a record: its text, its origin in brackets, and its id."""
    is_plain_branch = re.fullmatch(r"[\w./+@-]+", record.branch)
    origin = [
        record.author,
        record.date,
        record.branch and f"on {record.branch if is_plain_branch else _format_code_span(record.branch)}",
        *map(_format_code_span, record.files),
        record.session and format_wikilink(record.session, SessionLabel.OWN),
    ]
    box = "[ ] " if record.kind is RecordKind.OPEN else ""
    line = f"- {box}{escape_text(record.text)} ({', '.join(filter(None, origin))}) ^{record.id}"
    return Entry(parse_record_line(line, record.kind), (line,))


def read_entries(text: str, layout: Layout) -> list[Entry]:
    """Return every record in a note's text, each with its lines."""
    lines = text.split("\n")
    return [Entry(record, tuple(lines[start:end])) for start, end, record in find_records(text, layout)]


def take_entries(text: str, layout: Layout, is_wanted: Callable[[RecordLine], bool]) -> tuple[str, list[Entry]]:
    """Cut the records that `is_wanted` accepts out of a note's text. Return the remaining text and those records."""
    lines, taken = text.split("\n"), list[Entry]()
    for start, end, record in reversed(find_records(text, layout)):
        if is_wanted(record):
            taken.insert(0, Entry(record, tuple(lines[start:end])))
            del lines[start:end]
    return "\n".join(lines), taken


def add_entries(text: str, layout: Layout, entries: Sequence[Entry]) -> str:
    """Return a note's text with each entry added at the end of the section for its kind."""
    if not entries:
        return text
    lines = text.split("\n")
    for heading, kind in layout.items():
        new = [line for entry in entries if entry.record.kind is kind for line in entry.lines]
        if heading and new:
            end = find_section_end(lines, heading)
            follows_prose = not (lines[end - 1].startswith(("#", " ", "\t")) or ITEM_START.match(lines[end - 1]))
            lines[end:end] = ["", *new] if follows_prose else new
    text = "\n".join(lines).rstrip("\n") + "\n"
    if (
        not any(entries[-1].record.id in line for line in reversed(list_visible_lines(text)))
        and entries[-1].record.has_id
    ):
        raise NoteError("a code block or a comment in it is never closed, and would hide the record; close it")
    return text


def replace_line(text: str, layout: Layout, ids: Collection[str], change: Callable[[Entry], Entry]) -> str:
    """Return a note's text with `change` applied, in place, to each record that has one of these ids."""
    lines = text.split("\n")
    for start, end, record in reversed(find_records(text, layout)):
        if record.id in ids:
            lines[start:end] = change(Entry(record, tuple(lines[start:end]))).lines
    return "\n".join(lines)


def mark_ended(entry: Entry, ending: str) -> Entry:
    """Return the entry formatted for the history note: with an id, ticked if a task, and `ending` as a remark."""
    tidy = _reformat_entry(entry, box="[x] ")
    return replace(tidy, lines=(*tidy.lines, f"    - {ending}"))


def mark_standing(entry: Entry) -> Entry:
    """Return an ended entry formatted for the page again: unticked, and without the remark on how it ended."""
    tidy = _reformat_entry(entry, box="[ ] ")
    return replace(tidy, lines=tuple(line for line in tidy.lines if not _ENDING.fullmatch(line)))


def reword(entry: Entry, words: str, author: str) -> Entry:
    """Return the entry with another text and author. Its id, date, session and remarks stay."""
    markdown = escape_text(words)
    # The links and tags that the line had go on working.
    for live in re.findall(r"\[\[[^\[\]]+\]\]|(?<!\S)#\w[\w/-]*", entry.record.markdown):
        markdown = markdown.replace(escape_text(live), live).replace(escape_line(live), live)
    return _reformat_entry(entry, box="[ ] ", markdown=markdown, author=author)


def set_session(entry: Entry, session: str) -> Entry:
    """Return the entry with its session replaced by `session`: a link to a note, or a session's hash."""
    origin = find_origin(entry.lines[0])
    if not origin:
        return entry
    line = f"{entry.lines[0][: origin.end('files')]}, {session}){entry.lines[0][origin.end() :]}"
    return Entry(parse_record_line(line, entry.record.kind), (line, *entry.lines[1:]))


def _reformat_entry(entry: Entry, box: str, markdown: str = "", author: str = "") -> Entry:
    """Return the entry as one list item with an id and no strike-through, keeping remarks and comments.

    `box` is a task's checkbox. `markdown` and `author` replace the entry's own if they are given.
    """
    record, (first, *below) = entry.record, entry.lines
    while below and not record.has_id and not ITEM_START.match(below[0]) and below[0].strip():
        first = f"{first} {below.pop(0).strip()}"  # It was wrapped onto this line.
    found = find_origin(split_id(first)[0])
    origin = found[0].replace(found["author"], author or found["author"], 1) if found else ""
    comments = "".join(re.findall(r" %%.*?%%| <!--.*?-->", first))
    text = ORIGIN.sub(lambda lookalike: lookalike[0].replace("(", "(\u200b", 1), markdown or record.markdown)
    line = f"- {box if record.kind is RecordKind.OPEN else ''}{text}{comments}{origin} ^{record.id}"
    return Entry(parse_record_line(line.replace(comments, "") if comments else line, record.kind), (line, *below))


def _format_code_span(text: str) -> str:
    """Return text as inline code that cannot open a comment or a Dataview field."""
    return format_inline_code(text).replace("<!--", "<\u200b!--").replace("::", ":\u200b:")
