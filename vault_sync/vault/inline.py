"""Links and tags in a note's prose, found in one pass that steps over code, escapes and HTML."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from markdown_it.common.utils import unescapeAll

WIKILINK = re.compile(r"(!?)\[\[([^\[\]\n]{1,500})\]\]")
# Anything but space and punctuation, so that emoji and combining marks count.
_TAG = re.compile(r"#((?:[\w/-]|[^\x00-\xbf\s\u2000-\u200c\u200e-\u206f\u3000-\u303f\uff00-\uff65])+)")
_WORTH_PARSING = re.compile(r"\[\[|\]\((?!https?:)|(?<![^\s*_=~])#[^\s#]")
_EXTERNAL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_SPECIAL = re.compile(r"\\[!-/:-@\[-`{-~]|`+|!?\[|[\]<#]")
_BACKTICKS = re.compile("`+")
# No part of these two can run past the start of the next attempt, so failing costs little.
_HTML = re.compile(
    r"""</?[A-Za-z][A-Za-z0-9-]*+(?:\s++[\w:.-]++(?:\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++))?)*+\s*+/?>"""
    r"|<!--(?:(?!<!--|-->)[\s\S])*+-->"
)
_DESTINATION = re.compile(
    r"\(\s*+(?:<([^<>\n]*+)>|((?:[^\s()\\]|\\\S|\([^\s()]*+\))*+))"
    r"""(?:\s++(?:"[^"]*+"|'[^']*+'|\([^()]*+\)))?\s*+\)"""
)


@dataclass(frozen=True)
class Link:
    target: str  # "" for a heading of the same note
    heading: str = ""
    label: str = ""
    embed: bool = False


def wikilink(match: re.Match[str]) -> Link:
    destination, _, label = match[2].replace("\\|", "|").partition("|")
    target, _, heading = destination.partition("#")
    return Link(target.strip(), heading.strip(), label.strip(), bool(match[1]))


def links_and_tags(prose: Iterable[str]) -> tuple[list[Link], list[str]]:
    found = [item for source in prose if "#" in source or "]" in source for item in _scan(source)]
    return [item for item in found if isinstance(item, Link)], [item for item in found if isinstance(item, str)]


def plain_text(markdown: str) -> str:
    """The words that a reader sees, for the model: addresses and markup would only use up its tokens."""
    text = WIKILINK.sub(_shown, markdown)
    text = re.sub(r"!?\[([^\[\]\n]{0,300})\]\([^()\s]{0,2000}\)", r"\1", text)
    text = re.sub(r"(?m)^[ \t>]+(?:\[![\w-]+\][+-]?)?|[*`|]+|[-=]{3,}", " ", text)
    return " ".join(text.split())


def _shown(match: re.Match[str]) -> str:
    link = wikilink(match)
    return link.label or f"{link.target} {link.heading}"


def _scan(source: str) -> Iterator[Link | str]:
    """A tag comes as a string."""
    if not _WORTH_PARSING.search(source):
        return
    backticks: dict[str, list[int]] = {}
    for run in _BACKTICKS.finditer(source):
        backticks.setdefault(run[0], []).append(run.start())
    brackets: list[str] = []
    position = 0
    while special := _SPECIAL.search(source, position):
        mark, (at, position) = special[0], special.span()
        if mark[0] == "`":
            runs = backticks.get(mark, [])
            if (closing := bisect_left(runs, position)) < len(runs):
                position = runs[closing] + len(mark)
        elif mark == "<" and (html := _HTML.match(source, at)):
            position = html.end()
        elif mark == "#" and (tag := _tag_at(source, at)):
            position += len(tag)
            yield tag
        elif mark in ("[", "![") and (match := WIKILINK.match(source, at)):
            position = match.end()
            yield wikilink(match)
        elif mark in ("[", "!["):
            brackets.append(mark)
        elif mark == "]" and brackets:
            is_embed = brackets.pop() == "!["
            if destination := _DESTINATION.match(source, position):
                position, address = destination.end(), unescapeAll(destination[1] or destination[2] or "")
                if address and not _EXTERNAL.match(address):
                    target, _, heading = address.partition("#")
                    yield Link(unquote(target), unquote(heading), embed=is_embed)


def _tag_at(source: str, at: int) -> str:
    before = source[max(0, at - 4) : at].rstrip("*_=~")[-1:]
    match = None if before.strip() else _TAG.match(source, at)
    return match[1] if match and not match[1].isdigit() else ""
