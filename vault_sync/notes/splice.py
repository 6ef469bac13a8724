"""Choosing the lines that an append or a section's replacement changes, and checking that the rest keeps its meaning.

A section's text ends before any gap, rule or plugin data. A heading that an unclosed block has swallowed still begins a
section to the user, so it is never replaced unseen.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from markdown_it.token import Token

from vault_hook.records import ITEM_START
from vault_sync.errors import NoteError
from vault_sync.vault.markdown import Document, Section, parse_blocks, parse_document
from vault_sync.vault.note import Note
from vault_sync.vault.sections import find_section, normalize_heading

_IN_A_LIST = re.compile(r"\s|$|" + ITEM_START.pattern)
_ROW = re.compile(r"[\s>]*\||.* \| ")
_DEFINITION = re.compile(r" {0,3}(\[[^\[\]]+\]):")  # of a footnote, or of a link's address
_UNDER_TABLE_HEAD = re.compile(r"[\s>|:]*-[\s|:-]*")
# Obsidian's id for the block above, and the formulas that the Advanced Tables plugin keeps under a table.
_UNDER_A_BLOCK = re.compile(r"[\s>]*(?:\^[\w-]+|<!-- TBLFM:.*-->)\s*")
_BLOCKS = "code fence, %% comment or HTML block"

_RULE = re.compile(r" {0,3}([-*_])(?:[ \t]*\1){2,}[ \t]*")
_EXCALIDRAW_HEADINGS = ("Excalidraw Data", "Text Elements")

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+\S")
_UNDERLINE = re.compile(r" {0,3}(?:(=+)|--+)[ \t]*")


@dataclass(frozen=True)
class Splice:
    """`new` takes the place of the lines from `start` up to `end`, counted from 0."""

    start: int
    end: int
    new: tuple[str, ...]


def split_content(content: str) -> list[str]:
    """Return the lines of the content, without the blank ones around it."""
    lines = re.split(r"\r\n|\r|\n", content)
    filled = [i for i, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def plan_append(note: Note, lines: list[str], new: list[str], section: str | None) -> Splice:
    """Return the splice that adds `new` to the end of the section, or of the note. It continues a list or a table."""
    if not new:
        raise NoteError("there is nothing to append; give some content")
    at = (
        _find_section_end(note, lines, find_section(note.document, section)) if section else _find_note_end(note, lines)
    )
    if (end := _find_continued_block_end(lines, at, new)) is not None:
        # What follows the new rows or items goes below the block's id, which would else become that text's.
        count = len(list(takewhile((_IN_A_LIST if ITEM_START.match(new[0]) else _ROW).match, new)))
        if count < len(new) and any(line.strip() for line in lines[end:at]):
            rest = split_content("\n".join(new[count:]))
            return _check_splice(note, lines, Splice(end, at, (*new[:count], *lines[end:at], "", *rest)))
        return _check_splice(note, lines, Splice(end, end, (*new,)))
    previous = lines[at - 1] if at else ""
    return _check_splice(note, lines, Splice(at, at, ("", *new) if previous.strip() else (*new,)))


def _find_continued_block_end(lines: list[str], at: int, new: list[str]) -> int | None:
    """Return the line after the list or table that ends before `at`, if `new` continues it. Its block id stays last."""
    if _UNDER_TABLE_HEAD.fullmatch("".join(new[1:2])):
        return None  # It is a table of its own.
    end = _skip_blank_lines_back(lines, at)
    while end and _UNDER_A_BLOCK.fullmatch(lines[end - 1]):
        end = _skip_blank_lines_back(lines, end - 1)
    continues = end > 0 and ITEM_START.match(lines[end - 1]) and ITEM_START.match(new[0])
    return end if continues or _continues_table(lines[:end], new[0]) else None


def _continues_table(above: list[str], line: str) -> bool:
    """Return whether the line is a row like the last one above it. A table need not have bars at its sides."""
    rows = list(takewhile(lambda row: "|" in row, reversed(above)))
    if rows and all(row.lstrip(" \t>").startswith("|") for row in (rows[0], line)):
        return True
    return any(map(_UNDER_TABLE_HEAD.fullmatch, rows)) and line.count("|") == rows[0].count("|")


def plan_section_replacement(note: Note, lines: list[str], new: list[str], section: str) -> Splice:
    """Return the splice that puts `new` in place of the text under a heading, subsections included."""
    found = find_section(note.document, section)
    opening = parse_document("\n".join(new[:2]), 0).sections[1:2]
    if (
        opening
        and opening[0].start == 0
        and normalize_heading(opening[0].path[-1]) == normalize_heading(found.path[-1])
    ):
        new = split_content("\n".join(new[opening[0].body :]))  # The heading stays; do not write it twice.
    end = _find_section_end(note, lines, found)
    # Content that was read with the rule or the plugin data after the section takes their place too.
    tail = "\n".join(split_content("\n".join(lines[end : found.end])))
    is_rule = "\n" not in tail
    if tail and (new[-1:] == [tail] if is_rule else tail in "\n".join(new)):
        end = _skip_blank_lines_back(lines, found.end)
    start = next((i for i in range(found.body, end) if lines[i].strip()), found.body)
    if (swallowed := _find_swallowed_heading(note, lines, range(start, end), found.level, new)) is not None:
        raise NoteError(
            f"line {swallowed + 1} looks like the next heading, but is inside a {_BLOCKS} that may lack its end, "
            "so its section would be lost too; ask the user to check that block, or use edit_note"
        )
    return _check_splice(note, lines, Splice(start, end, (*new, *_list_needed_definitions(lines, start, end, new))))


def _list_needed_definitions(lines: list[str], start: int, end: int, new: list[str]) -> list[str]:
    """Return the footnotes and link definitions among the replaced lines that the note will still refer to.

    They mostly stand at a note's end, where they belong to no section.
    """
    rest = "\n".join([*lines[:start], *new, *lines[end:]]).casefold()
    needed: list[str] = []
    for number in range(start, end):
        label = found[1].casefold() if (found := _DEFINITION.match(lines[number])) else ""
        if label and label in rest and f"{label}:" not in rest:
            below = takewhile(lambda at: _continues_definition(lines, at), range(number + 1, end))
            needed += ["", *split_content("\n".join(lines[at] for at in (number, *below)))]
    return needed


def _continues_definition(lines: list[str], number: int) -> bool:
    """Return whether a line is part of the footnote above: it is blank, indented, or text with no gap before it."""
    line = lines[number]
    return not line[:1].strip() or bool(lines[number - 1].strip() and not line.startswith(("[", "#")))


def _check_splice(note: Note, lines: list[str], splice: Splice) -> Splice:
    """Return the splice, with a blank line added if it needs one. Raises if it changes how other lines are read."""
    head = note.properties.lines

    def is_open_after(text: list[str], frontmatter_lines: int) -> bool:
        last = parse_document("\n".join([*text, "", "# end"]), frontmatter_lines).sections[-1]
        return last.start != len(text) + 1

    if is_open_after([*splice.new], 0):
        raise NoteError(f"the content opens a {_BLOCKS} and does not close it; close it")
    if splice.new and is_open_after(lines[: splice.start], head):
        raise NoteError(
            f"a {_BLOCKS} is still open at line {splice.start}, and would swallow the content; "
            "ask the user to close it, or write above it or to another note"
        )
    before = _read_lines_outside(note.document, splice.start, splice.end, len(lines))
    for attempt in (splice, replace(splice, new=(*splice.new, ""))):
        result = [*lines[: attempt.start], *attempt.new, *lines[attempt.end :]]
        document = parse_document("\n".join(result), head)
        end = attempt.start + len(attempt.new)
        is_underlined = any(section.start < end < section.body for section in document.sections)  # by a `---` rule
        if not is_underlined and _read_lines_outside(document, attempt.start, end, len(result)) == before:
            return attempt
    raise NoteError("the edit would change which other lines are headings or comments; check its %% marks and fences")


def _read_lines_outside(document: Document, start: int, end: int, total: int) -> list[tuple[int, str]]:
    """Return each line beyond the range, as it is read: its heading level, and its text less comments."""
    levels = {section.start: section.level for section in document.sections}
    text = document.text.split("\n")
    return [(levels.get(number, 0), text[number]) for number in (*range(start), *range(end, total))]


def _find_note_end(note: Note, lines: list[str]) -> int:
    """Return the line before which text is appended to the note."""
    end = min(_find_closing_comment(note, lines), _find_plugin_data(note, lines))
    return _skip_blank_lines_back(lines, end) if end < len(lines) else end


def _find_section_end(note: Note, lines: list[str], section: Section) -> int:
    """Return the line after the section's last line of text. A rule above the next heading belongs to neither."""
    end = _skip_blank_lines_back(lines, min(section.end, _find_closing_comment(note, lines)))
    if section.end < len(lines) and _is_rule(note, lines, end - 1):
        end = _skip_blank_lines_back(lines, end - 1)
    return max(end, section.body)


def _skip_blank_lines_back(lines: list[str], end: int) -> int:
    """Return `end`, moved back over blank lines."""
    end = min(end, len(lines))
    while end and not lines[end - 1].strip():
        end -= 1
    return end


def _find_closing_comment(note: Note, lines: list[str]) -> int:
    """Return the first line of a `%%` block that ends the note, where Kanban, Excalidraw and others keep their data."""
    end = _skip_blank_lines_back(lines, len(lines))
    if not end or lines[end - 1].strip() != "%%":
        return len(lines)
    opening = next((i for i in reversed(range(end - 1)) if "%%" in lines[i]), None)
    if opening is None or any(line.strip() for line in note.document.text.split("\n")[opening:]):
        return len(lines)
    return opening


def _find_plugin_data(note: Note, lines: list[str]) -> int:
    """Return the first line of a Kanban board's archive, or of a drawing's data. Their plugins rewrite these."""
    for section in note.document.sections[1:]:
        if "excalidraw-plugin" in note.properties.values and section.path[-1] in _EXCALIDRAW_HEADINGS:
            return section.start
        # The archive's heading is translated, but it is the only one under a rule.
        if "kanban-plugin" in note.properties.values:
            above = _skip_blank_lines_back(lines, section.start) - 1
            if _is_rule(note, lines, above):
                return above
    return len(lines)


def _is_rule(note: Note, lines: list[str], number: int) -> bool:
    """Return whether the line is a horizontal rule, and not a heading's underline or the frontmatter's end."""
    return number in note.document.block_starts and bool(_RULE.fullmatch(lines[number]))


def _find_swallowed_heading(note: Note, lines: list[str], within: range, level: int, new: list[str]) -> int | None:
    """Return the first of these lines that looks like a heading of `level` or above, in a block that may be unclosed.

    `new` is what would take their place. A line of code that it repeats has been seen, and is not lost.
    """
    tokens = parse_blocks(note.document.text, note.properties.lines)
    in_code = {number for number in _find_headings_in_code(tokens, lines, level) if lines[number] not in new}
    doubtful = {*_find_doubtful_lines(note, lines, tokens), *in_code}
    return next(
        (number for number in within if number in doubtful and 0 < _read_heading_level(lines, number) <= level), None
    )


def _find_headings_in_code(tokens: list[Token], lines: list[str], level: int) -> Iterator[int]:
    """Yield the lines in closed fences that may be headings, since two fences that lack their ends read as one."""
    for token in tokens:
        if token.type != "fence" or not token.map:
            continue
        for number in range(token.map[0] + 1, token.map[1] - 1):
            has_gap_above, has_gap_below = (not lines[number + step].strip() for step in (-1, 1))
            if not (heading := _HEADING.match(lines[number])):
                is_doubtful = has_gap_above and not token.info  # as a heading that is underlined
            elif token.info and heading[1] == "#":  # In a named language, that is mostly a comment.
                is_doubtful = has_gap_above and (has_gap_below or level == 1)
            else:
                is_doubtful = True
            if is_doubtful:
                yield number


def _read_heading_level(lines: list[str], number: int) -> int:
    """Return the level of the heading that this line looks like, or 0."""
    if heading := _HEADING.match(lines[number]):
        return len(heading[1])
    underline = _UNDERLINE.fullmatch("".join(lines[number + 1 : number + 2]))
    return (1 if underline[1] else 2) if underline and lines[number].strip() else 0


def _find_doubtful_lines(note: Note, lines: list[str], tokens: list[Token]) -> Iterator[int]:
    """Yield the numbers of the lines in comments, fences and HTML blocks that may have been left unclosed."""
    # Both ends of a comment look alike, so any one may be two strays that met.
    shown = note.document.text.split("\n")
    yield from (number for number, line in enumerate(lines) if line != shown[number])
    # So may fences; the sign is one left over.
    is_one_over = any(token.type == "fence" and token.level == 0 and not _has_closing_fence(token) for token in tokens)
    for token in tokens:
        inside = token.content.split("\n")
        if token.map and token.type == "fence":
            if is_one_over or any(line.startswith(token.markup) for line in inside):
                yield from range(*token.map)
        elif token.map and token.type == "html_block":
            code = next((i for i, line in enumerate(inside) if line.startswith(("```", "~~~"))), len(inside))
            yield from range(*token.map)[_count_lines_to_end_tag(token.content) : code]


def _has_closing_fence(fence: Token) -> bool:
    first, end = fence.map or (0, 0)
    return end - first > len(re.findall(r".*\n|.+", fence.content)) + 1


def _count_lines_to_end_tag(html: str) -> int:
    """Return how many lines an HTML block's first element takes, or 0 if it lacks its end. The block may go on."""
    opening = re.match(r"\s*<(!--|\w+)", html)
    end = "" if not opening else "-->" if opening[1] == "!--" else f"</{opening[1]}>"
    inside, found, _ = html.partition(end) if end else ("", "", "")
    return inside.count("\n") + 1 if opening and found and inside.count(opening[0].strip()) == 1 else 0
