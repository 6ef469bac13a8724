"""Untrusted markdown as HTML. Its own HTML stays text, it has no images, and it links only to notes and web pages."""

import re
from collections.abc import Sequence
from urllib.parse import unquote, urlencode

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from markupsafe import Markup

from vault_sync.vault.inline import WIKILINK, wikilink
from vault_sync.vault.markdown import parse_document
from vault_sync.vault.properties import read_properties

_WEB = re.compile(r"https?://", re.IGNORECASE)
_NOTE = re.compile(r"(?!//)([^:#?]+\.md)(?:#.*)?")
_BOX = re.compile(r"\[([ xX])\] ")
_HASH = re.compile(r" \([0-9a-f]{8}\)$")
_BLOCK_ID = re.compile(r"(?m) \^[0-9a-f]{8}$")


def as_html(markdown: str) -> Markup:
    return Markup(_PARSER.render(_BLOCK_ID.sub("", markdown)))


def line_as_html(markdown: str) -> Markup:
    return Markup(_PARSER.renderInline(markdown))


def body_of(note: str) -> str:
    """Return a note's markdown without its properties and its comments."""
    first = read_properties(note).lines
    return "\n".join(parse_document(note, first).text.split("\n")[first:])


def note_name(path: str) -> str:
    """Return a note's file name, without the hash that ends the names of our own notes."""
    return _HASH.sub("", path.rpartition("/")[2].removesuffix(".md"))


def _note_address(path: str) -> str:
    return f"/note?{urlencode({'path': path})}"


def _read_wikilink(state: StateInline, silent: bool) -> bool:
    if not (match := WIKILINK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        link = wikilink(match)
        state.push("link_open", "a", 1).meta["note"] = link.target
        state.push("text", "", 0).content = link.label or note_name(link.target) or link.heading
        state.push("link_close", "a", -1)
    state.pos = match.end()
    return True


def _draw_boxes(state: StateCore) -> None:
    """Turn the `[ ]` or `[x]` that starts a list item into a box."""
    for opening, inline in zip(state.tokens, state.tokens[2:], strict=False):
        if opening.type == "list_item_open" and (box := _BOX.match(inline.content)) and inline.type == "inline":
            opening.attrSet("class", "task" if box[1] == " " else "task done")
            inline.content = inline.content[box.end() :]


def _open_link(renderer: RendererHTML, tokens: Sequence[Token], index: int, options: OptionsDict, env: EnvType) -> str:
    """Any other destination loses its link, so that a note cannot name a script, a program or one of our addresses."""
    token = tokens[index]
    destination = str(token.attrs.get("href", ""))
    if _WEB.match(destination):
        token.attrs = {"href": destination, "rel": "noreferrer", "title": destination}
    elif note := _NOTE.fullmatch(destination):
        token.attrs = {"href": _note_address(unquote(note[1]))}
    else:
        token.attrs = {"href": _note_address(token.meta["note"])} if token.meta.get("note") else {}
    return renderer.renderToken(tokens, index, options, env)


def _open_cell(renderer: RendererHTML, tokens: Sequence[Token], index: int, options: OptionsDict, env: EnvType) -> str:
    """A cell's alignment would be an inline style, which the page's policy forbids."""
    return f"<{tokens[index].tag}>"


def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default").disable("image")  # This preset has tables, and no HTML.
    parser.core.ruler.before("inline", "boxes", _draw_boxes)
    parser.inline.ruler.before("link", "wikilink", _read_wikilink)
    parser.add_render_rule("link_open", _open_link)
    parser.add_render_rule("th_open", _open_cell)
    parser.add_render_rule("td_open", _open_cell)
    return parser


_PARSER = _parser()
