"""Finds values in a column that has a telling name: in a markdown table, a CSV file or an SQL `INSERT`."""

import re
from collections.abc import Iterator

from vault_sync.redaction import values
from vault_sync.redaction.names import STEM, Meaning, meaning_of
from vault_sync.redaction.values import Span, Value

_HEADER = re.compile(r"""^[\w "'`*/-]{0,60}+[|,;\t][\w "'`*|,;\t/-]{3,300}+\r?$""", re.MULTILINE)
_NEXT_LINE = re.compile(r"\n([^\n]+)")
_INSERT = re.compile(r"""insert into [\w."`]{1,80} ?\(([\w\s,"`]{1,400})\)\s{1,40}values""")
_SQL_ROW = re.compile(r"[\s,]{0,40}\(((?:'[^'\n]{0,300}'|\w{0,40}\([^()]{0,100}\)|[^()']){1,600}+)\)")
_SQL_CELL = re.compile(r"(?:'[^'\n]*'|\([^()]*\)|[^,])++")


def secrets_in_columns(text: str, lower: str) -> Iterator[Span]:
    """Yield each cell that its column's name and its own form make a likely secret."""
    yield from _in_tables(text, lower)
    for insert in _INSERT.finditer(lower):
        meanings = [meaning_of(name.strip()) for name in insert[1].split(",")]
        position = insert.end()
        while any(meanings) and (row := _SQL_ROW.match(text, position)):
            position = row.end()
            for meaning, cell in zip(meanings, _SQL_CELL.finditer(text, *row.span(1)), strict=False):
                yield from _in_cell(cell[0], cell.start(), meaning)


def _in_tables(text: str, lower: str) -> Iterator[Span]:
    position = 0
    while header := _HEADER.search(text, position):
        position = header.end()
        separator, meanings = _columns(header[0]) if STEM.search(lower, *header.span()) else ("", [])
        while any(meanings) and (row := _NEXT_LINE.match(text, position)):
            cells, start = row[1].split(separator), row.start(1)
            if len(cells) != len(meanings):
                break
            for meaning, cell in zip(meanings, cells, strict=True):
                yield from _in_cell(cell, start, meaning)
                start += len(cell) + 1
            position = row.end()


def _columns(header: str) -> tuple[str, list[Meaning | None]]:
    """Return a header's separator and what each column's name means, or no columns if the line is not a header."""
    separator = max("|,;\t", key=header.count)
    names = [name.strip() for name in header.split(separator)]
    if len(names) < 2 or any(name.count(" ") > 2 for name in names) or (separator != "|" and "" in names):
        return "", []
    return separator, [meaning_of(name) for name in names]


def _in_cell(cell: str, start: int, meaning: Meaning | None) -> Iterator[Span]:
    content = cell.strip(" \r\n`'\"")
    value = Value(content[:300], start + cell.find(content), is_quoted=False)
    if meaning == Meaning.PASSWORD and values.is_mixed_password(value):
        yield Span(value.start, value.start + len(content), "password")
    elif meaning == Meaning.SECRET and values.is_key(value):
        yield Span(value.start, value.start + len(content), "secret")
