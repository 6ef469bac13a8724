"""Finding a note's blocks with markdown-it. We add a rule for display maths, and limit the input that slows it."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from vault_sync.errors import NoteError

MAX_TOKENS = 1_000_000  # about twice what 10 MB of ordinary notes have
# Inline parsing is two thirds of the cost, and reference definitions can cost the square of their length.
_PARSER = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("reference")
# Each line of a quote is read once for each level, so a marker beyond the tenth on a line is made text.
_TOO_DEEP = re.compile(r"^((?:[ \t]*+(?:>|[-*+][ \t]|\d{1,9}[.)][ \t])){10}[ \t]*+)(?=[-*+>\d])", re.MULTILINE)


@dataclass(frozen=True)
class Heading:
    level: int
    title: str
    start: int
    end: int


@dataclass(frozen=True)
class Blocks:
    """Lines count from 0 and ends are exclusive."""

    headings: list[Heading]  # outside quotes and lists
    starts: set[int]
    inner_starts: set[int]
    prose: list[str]
    code: list[list[int]]  # the start and end of each block of it


class _Tokens(list[Token]):
    def append(self, token: Token) -> None:
        if len(self) >= MAX_TOKENS:
            raise NoteError("it has hundreds of thousands of blocks or table cells; split it")
        super().append(token)


def block_tokens(text: str) -> list[Token]:
    """Return markdown-it's tokens for the blocks of a text with LF line ends."""
    tokens = _Tokens()
    _PARSER.block.parse(_TOO_DEEP.sub(r"\1\\", text), _PARSER, {}, tokens)
    return tokens


def find_blocks(text: str) -> Blocks:
    tokens, found = block_tokens(text), Blocks([], set(), set(), [], [])
    for number, token in enumerate(tokens):
        if token.type == "inline":
            found.prose.append(token.content)
        elif token.map:
            (found.inner_starts if token.level else found.starts).add(token.map[0])
            if token.type in ("fence", "code_block"):
                found.code.append(token.map)
            elif token.type == "heading_open" and not token.level:
                title = " ".join(tokens[number + 1].content.split())
                found.headings.append(Heading(int(token.tag[1]), title, token.map[0], token.map[1]))
    return found


def _math_rule(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read `$$` maths as one block, so that a lone `=` or `-` in it does not make a heading of the line above."""

    def text(line: int) -> str:
        return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]

    if not text(start).startswith("$$") or text(start).count("$$") > 1:
        return False
    last = next((line for line in range(start + 1, end) if state.isEmpty(line) or "$$" in text(line)), None)
    if last is None or state.isEmpty(last):
        return False
    if not silent:
        state.push("math_block", "", 0).map = [start, last + 1]
        state.line = last + 1
    return True


_PARSER.block.ruler.after("fence", "math", _math_rule, {"alt": ["paragraph"]})
