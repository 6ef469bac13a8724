"""CommonMark's blocks, with tables and display maths, found in one pass over the lines.

markdown-it builds a tree of tokens, which costs more than all the rest of indexing, and on some input far more.
This finds only what a `Document` needs, and a test holds it to markdown-it's reading.
"""

import re
from dataclasses import dataclass, field

from markdown_it.rules_block.html_block import HTML_SEQUENCES

_DEEPEST = 20  # quotes and list items within each other; a marker beyond that is text
_QUOTE = 0  # among the open containers, where any other number is the indent of a list item's content
_MARKUP = frozenset("#>`~$<*-+_=|:[0123456789")
_NOT_PLAIN = _MARKUP | {" "}
_SPACES = re.compile(" *")
_HEADING = re.compile(r"(#{1,6})(?: |$)")
_FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}")
_RULE = re.compile(r"([-*_])(?: *+\1){2,}+ *+$")
_UNDERLINE = re.compile(r"(?:=++|-++) *+$")
_ITEM = re.compile(r"(?:[-+*]|([0-9]{1,9})[.)])(?= |$)")
_DELIMITERS = re.compile(r"(?!- |-$)\|? *+:?-++:? *+(?:\| *+:?-++:? *+)*+\|? *+$")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_REFERENCE = re.compile(r"""\[[^^\[\]][^\[\]]*+\]: *+\S++(?: ++(?:"[^"]*+"|'[^']*+'|\([^()]*+\)))? *+$""")


@dataclass(frozen=True)
class Heading:
    level: int
    title: str
    start: int
    end: int


@dataclass(frozen=True)
class Blocks:
    """Lines count from 0 and ends are exclusive."""

    headings: list[Heading] = field(default_factory=list)  # outside quotes and lists
    starts: set[int] = field(default_factory=set)
    inner_starts: set[int] = field(default_factory=set)
    prose: list[str] = field(default_factory=list)
    code: list[list[int]] = field(default_factory=list)  # the start and end of each block of it


def find_blocks(text: str) -> Blocks:
    return _Reader(text.expandtabs(4).split("\n")).read()


class _Reader:
    def __init__(self, lines: list[str]) -> None:
        self._lines, self._number, self._found = lines, 0, Blocks()
        self._containers: list[int] = []
        self._leaf = ""  # the open block: paragraph, table, indented, fence, math or html
        self._paragraph: list[str] = []
        self._fence = ""
        self._html_end = re.compile("")
        self._list_marker = ""  # of the outermost list, while that is open
        self._item_is_empty = False

    def read(self) -> Blocks:
        for number, line in enumerate(self._lines):
            self._number = number
            if not self._containers and self._leaf in ("", "paragraph") and line[:1] not in _NOT_PLAIN:
                if line:  # The commonest lines take a shorter way.
                    self._add_text(line, 0)
                elif self._leaf:
                    self._close(0)
                continue
            at, depth = self._continue_containers(line) if self._containers else (0, 0)
            is_inside = depth == len(self._containers)
            if is_inside and self._leaf in ("fence", "math", "html"):
                self._continue_verbatim(line[at:])
                continue
            while (content := self._open(line, at, depth)) is not None:
                at, depth = content, depth + 1
        self._close(0)
        return self._found

    def _continue_containers(self, line: str) -> tuple[int, int]:
        """Where the line's content starts, and in how many of the open containers it stands."""
        at, text_at = 0, _past_spaces(line, 0)
        was_empty, self._item_is_empty = self._item_is_empty, False
        for depth, indent in enumerate(self._containers):
            if indent == _QUOTE:
                if not line.startswith(">", text_at):
                    return at, depth
                at = text_at + 1 + line.startswith(" ", text_at + 1)
                text_at = _past_spaces(line, at)
            elif text_at == len(line):
                if was_empty and depth == len(self._containers) - 1:
                    return at, depth
            elif text_at - at >= indent:
                at += indent
            else:
                return at, depth
        return at, len(self._containers)

    def _continue_verbatim(self, rest: str) -> None:
        if self._leaf == "fence":
            self._found.code[-1][1] = self._number + 1
            has_ended = self._fence in rest and not rest.strip(" ").strip(self._fence[0]) and rest[:4] != "    "
        else:
            has_ended = "$$" in rest if self._leaf == "math" else bool(self._html_end.search(rest.lstrip(" ")))
        if has_ended:
            self._leaf = ""

    def _open(self, line: str, at: int, depth: int) -> int | None:
        """Read the line from `at`. If a container opens there, return where its content starts."""
        text = line[at:].lstrip(" ")
        indent = len(line) - at - len(text)
        if not text:
            self._close(depth)
        elif indent >= 4 and self._leaf != "paragraph":
            self._start(depth, "indented")
            self._found.code.append([self._number, self._number + 1])
        elif indent >= 4 or text[0] not in _MARKUP:
            self._add_text(text, depth)
        elif not (self._ends_paragraph(text, depth) or self._opens_leaf(text, depth)):
            if depth < _DEEPEST and (width := self._opens_container(text, indent, depth)):
                return at + indent + width
            self._add_text(text, depth)
        return None

    def _ends_paragraph(self, text: str, depth: int) -> bool:
        """A line of dashes makes a table's head, or a heading, of what is above it."""
        if self._leaf != "paragraph" or depth < len(self._containers) or text[0] not in "|:-=":
            return False
        head = self._paragraph[-1]
        if "|" in head and _DELIMITERS.match(text) and len(_cells(head)) == len(_cells(text)):
            self._paragraph.pop()
            self._close(depth)
            self._leaf = "table"
            self._found.prose.extend(_cells(head))
            self._found.inner_starts.add(self._number - 1)
            self._found.starts.update(() if depth else (self._number - 1,))
        elif _UNDERLINE.match(text):
            self._add_heading(1 if text[0] == "=" else 2, " ".join(self._paragraph), len(self._paragraph), depth)
            self._close(depth)
        else:
            return False
        return True

    def _opens_leaf(self, text: str, depth: int) -> bool:
        first = text[0]
        if first == "#" and (marks := _HEADING.match(text)):
            self._start(depth, "")
            title = text[marks.end(1) :].rstrip(" ")
            title = bare if (bare := title.rstrip("#")).endswith(" ") else title
            self._add_heading(len(marks[1]), title, 0, depth)
            self._found.prose.append(title.strip())
        elif first in "`~" and (fence := _FENCE.match(text)):
            self._start(depth, "fence")
            self._fence = fence[0]
            self._found.code.append([self._number, self._number + 1])
        elif first in "-*_" and _RULE.match(text):
            self._start(depth, "")
        elif first == "$" and self._opens_math(text):
            self._start(depth, "math")
        elif first == "<":
            return self._opens_html(text, depth)
        elif first == "[" and self._leaf not in ("paragraph", "table") and _REFERENCE.match(text):
            self._close(depth)
            self._leaf, self._list_marker = "", self._list_marker if depth else ""
        else:
            return False
        return True

    def _opens_math(self, text: str) -> bool:
        """Display maths is one block: a lone `=` or `-` in it must not make a heading of the line above."""
        if text.startswith("$$") and text.count("$$") == 1:
            for number in range(self._number + 1, len(self._lines)):
                if "$$" in (line := self._lines[number]) or not line.strip(" >" if self._containers else " "):
                    return "$$" in line
        return False

    def _opens_html(self, text: str, depth: int) -> bool:
        for opening, end, may_interrupt in HTML_SEQUENCES:
            if opening.search(text):
                if self._leaf in ("paragraph", "table") and not may_interrupt:
                    return False
                self._start(depth, "" if end.search(text) else "html")
                self._html_end = end
                return True
        return False

    def _opens_container(self, text: str, indent: int, depth: int) -> int:
        """The width of a quote's or a list item's marker, or 0."""
        if text[0] == ">":
            self._start(depth, "")
            self._containers.append(_QUOTE)
            return 1 + text.startswith(" ", 1)
        item = _ITEM.match(text)
        if not item:
            return 0
        content = _past_spaces(text, item.end())
        is_empty = content == len(text)
        if self._leaf == "paragraph" and depth == len(self._containers) and (is_empty or int(item[1] or 1) != 1):
            return 0
        goes_on = self._list_marker == item[0][-1]
        self._start(depth, "")
        self._found.inner_starts.add(self._number)
        if depth == 0:
            self._list_marker = item[0][-1]
            self._found.starts.difference_update((self._number,) if goes_on else ())
        width = item.end() + 1 if is_empty or content - item.end() > 4 else content
        self._containers.append(indent + width)
        self._item_is_empty = is_empty
        return width

    def _add_text(self, text: str, depth: int) -> None:
        if self._leaf == "table" and depth == len(self._containers):
            self._found.inner_starts.add(self._number)
            self._found.prose.extend(_cells(text))
            return
        if self._leaf != "paragraph":  # A paragraph goes on even where its containers' markers are left out.
            self._start(depth, "paragraph")
        self._paragraph.append(text)

    def _add_heading(self, level: int, title: str, lines_above: int, depth: int) -> None:
        if depth == 0:
            heading = Heading(level, " ".join(title.split()), self._number - lines_above, self._number + 1)
            self._found.headings.append(heading)

    def _start(self, depth: int, leaf: str) -> None:
        goes_on = leaf == self._leaf == "indented" and depth == len(self._containers)
        self._close(depth)
        self._leaf = leaf
        if not goes_on:
            (self._found.inner_starts if depth else self._found.starts).add(self._number)
        if depth == 0:
            self._list_marker = ""

    def _close(self, depth: int) -> None:
        """End the open block, and the containers from `depth` inwards. Indented code outlasts a blank line."""
        if self._paragraph:
            self._found.prose.append("\n".join(self._paragraph))
            self._paragraph.clear()
        if self._leaf != "indented" or depth < len(self._containers):
            self._leaf = ""
        del self._containers[depth:]


def _past_spaces(line: str, at: int) -> int:
    spaces = _SPACES.match(line, at)
    return spaces.end() if spaces else at


def _cells(row: str) -> list[str]:
    cells = _CELL_BORDER.split(row.strip().removeprefix("|"))
    return cells if cells[-1] else cells[:-1]
