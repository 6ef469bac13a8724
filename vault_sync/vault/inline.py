"""Links and tags in a note's prose: markdown-it's inline parser, taught Obsidian's syntax."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

WIKILINK = re.compile(r"(!?)\[\[([^\[\]\n]{1,500})\]\]")
# Anything but space and punctuation, so that emoji and combining marks count.
_TAG = re.compile(r"#((?:[\w/-]|[^\x00-\xbf\s\u2000-\u200c\u200e-\u206f\u3000-\u303f\uff00-\uff65])+)")
_WORTH_PARSING = re.compile(r"\[\[|\]\((?!https?:)|(?<![^\s*_=~])#[^\s#]")
_EXTERNAL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
# The parser is quadratic on some input; slices of this length bound the cost.
_SLICE = re.compile(r".{1,2000}(?:\n|\Z)|.{1,2000}\s|.{1,2000}", re.DOTALL)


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
    links, tags = [], []
    for token in _tokens(prose):
        if token.type == "wikilink":
            links.append(token.meta["link"])
        elif token.type == "tag":
            tags.append(token.content)
        elif token.type in ("link_open", "image"):
            address = str(token.attrs.get("href") or token.attrs.get("src") or "")
            if address and not _EXTERNAL.match(address):
                target, _, heading = address.partition("#")
                links.append(Link(unquote(target), unquote(heading), embed=token.type == "image"))
    return links, tags


def plain_text(markdown: str) -> str:
    """The words that a reader sees, for the model: addresses and markup would only use up its tokens."""
    text = WIKILINK.sub(_shown, markdown)
    text = re.sub(r"!?\[([^\[\]\n]{0,300})\]\([^()\s]{0,2000}\)", r"\1", text)
    text = re.sub(r"(?m)^[ \t>]+(?:\[![\w-]+\][+-]?)?|[*`|]+|[-=]{3,}", " ", text)
    return " ".join(text.split())


def _shown(match: re.Match[str]) -> str:
    link = wikilink(match)
    return link.label or f"{link.target} {link.heading}"


def _tokens(prose: Iterable[str]) -> Iterator[Token]:
    for source in filter(_WORTH_PARSING.search, prose):
        for piece in _SLICE.findall(source):
            yield from _INLINE.inline.parse(piece, _INLINE, {}, [])


def _wikilink_rule(state: StateInline, silent: bool) -> bool:
    match = WIKILINK.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    if not silent:
        state.push("wikilink", "", 0).meta = {"link": wikilink(match)}
    state.pos = match.end()
    return True


def _tag_rule(state: StateInline, silent: bool) -> bool:
    match = _TAG.match(state.src, state.pos, state.posMax)
    before = state.src[max(0, state.pos - 4) : state.pos].rstrip("*_=~")[-1:]
    if not match or match[1].isdigit() or before.strip():
        return False
    if not silent:
        state.push("tag", "", 0).content = match[1]
    state.pos = match.end()
    return True


_INLINE = MarkdownIt("zero", {"html": True}).enable(["escape", "backticks", "link", "image", "html_inline"])
_INLINE.inline.ruler.before("link", "wikilink", _wikilink_rule)
_INLINE.inline.ruler.before("link", "tag", _tag_rule)
