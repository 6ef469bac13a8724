"""Where the text of a note or of a section ends: before the gap, the rule or the plugin's data that follows it."""

import re

from vault_sync.vault.markdown import Section
from vault_sync.vault.note import Note

_RULE = re.compile(r" {0,3}([-*_])(?:[ \t]*\1){2,}[ \t]*")
_EXCALIDRAW_HEADINGS = ("Excalidraw Data", "Text Elements")


def end_of_note(note: Note, lines: list[str]) -> int:
    """Return the line before which text is appended to the note."""
    end = min(_closing_comment_start(note, lines), _data_section_start(note, lines))
    return before_blank_lines(lines, end) if end < len(lines) else end


def end_of_section(note: Note, lines: list[str], section: Section) -> int:
    """Return the line after the section's last line of text. A rule above the next heading belongs to neither."""
    end = before_blank_lines(lines, min(section.end, _closing_comment_start(note, lines)))
    if section.end < len(lines) and _is_rule(note, lines, end - 1):
        end = before_blank_lines(lines, end - 1)
    return max(end, section.body)


def before_blank_lines(lines: list[str], end: int) -> int:
    """Return `end`, moved back over blank lines."""
    end = min(end, len(lines))
    while end and not lines[end - 1].strip():
        end -= 1
    return end


def _closing_comment_start(note: Note, lines: list[str]) -> int:
    """Return the first line of a `%%` block that ends the note, where Kanban, Excalidraw and others keep their data."""
    end = before_blank_lines(lines, len(lines))
    if not end or lines[end - 1].strip() != "%%":
        return len(lines)
    opening = next((i for i in reversed(range(end - 1)) if "%%" in lines[i]), None)
    if opening is None or any(line.strip() for line in note.document.text.split("\n")[opening:]):
        return len(lines)
    return opening


def _data_section_start(note: Note, lines: list[str]) -> int:
    """Return the first line of a Kanban board's archive, or of a drawing's data. Their plugins rewrite these."""
    for section in note.document.sections[1:]:
        if "excalidraw-plugin" in note.properties.values and section.path[-1] in _EXCALIDRAW_HEADINGS:
            return section.start
        # The archive's heading is translated, but it is the only one under a rule.
        if "kanban-plugin" in note.properties.values:
            above = before_blank_lines(lines, section.start) - 1
            if _is_rule(note, lines, above):
                return above
    return len(lines)


def _is_rule(note: Note, lines: list[str], number: int) -> bool:
    """Whether the line is a horizontal rule, and not a heading's underline or the frontmatter's end."""
    return number in note.document.block_starts and bool(_RULE.fullmatch(lines[number]))
