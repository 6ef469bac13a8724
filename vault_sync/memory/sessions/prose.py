"""Splits markdown into statements, each with the headings that it stands under. Code and tables' rules are left out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from vault_sync.vault.chunks import SENTENCE_END

_ITEM = re.compile(r"(\s*)(?:[-*+•]|\d{1,3}[.)]) +(?:\[(.)\] +)?(.*)")


@dataclass(frozen=True)
class Statement:
    text: str


def statements_in(markdown: str, is_wrapped: bool = False) -> Iterator[Statement]:
    """Yield the sentences of a text. In a wrapped text, such as a commit message, a line break ends none."""
    prose = "".join(markdown.split("```")[::2])
    if is_wrapped:
        prose = re.sub(r"(?<=\S) *\n *(?![-*#|\s]|\d+[.)] )", " ", prose)
    for line in prose.split("\n"):
        if not line.startswith(("#", "|")):
            item = _ITEM.fullmatch(line)
            for sentence in SENTENCE_END.split((item[3] if item else line).replace("**", "")):
                if sentence.strip():
                    yield Statement(sentence.strip())
