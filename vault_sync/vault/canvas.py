"""Obsidian's canvases: the text of each card, the files and pages on it, and the labels of groups and arrows."""

import json
import re
from dataclasses import replace
from typing import Any

from vault_sync.encoding import decode
from vault_sync.errors import NoteError
from vault_sync.vault.extracted import Part, extracted_note
from vault_sync.vault.inline import Link, links_and_tags, plain_text
from vault_sync.vault.markdown import parse_document
from vault_sync.vault.note import Note
from vault_sync.vault.properties import Properties, read_properties

Item = dict[str, Any]  # a node or an edge
_NAME_CHARACTERS = 60
_MOST_GROUPS = 500


def read_canvas(path: str, data: bytes, root: str) -> Note:
    """Return a note with a section for each group, from the top of the canvas down, and one for labelled arrows."""
    nodes, edges = _items(data)
    groups = sorted((node for node in nodes if _text(node, "label")), key=_area)[:_MOST_GROUPS]
    cards: dict[str, list[str]] = {"": []} | {_one_line(_text(group, "label")): [] for group in groups}
    names: dict[str, str] = {}
    links: list[Link] = []
    tags: list[str] = []
    for node in sorted(nodes, key=lambda node: (_number(node, "y"), _number(node, "x"))):
        file = _text(node, "file")
        card = parse_document(f"[[{file}]]" if file else _text(node, "text") or _text(node, "url"), 0)
        found_links, found_tags = links_and_tags(card.prose)
        links += found_links
        tags += found_tags
        shown = card.text.strip()
        names[_text(node, "id")] = plain_text(shown.partition("\n")[0].lstrip("# ") or _text(node, "label"))
        if shown:
            group = next((_text(group, "label") for group in groups if _holds(group, node)), "")
            cards[_one_line(group)].append(shown)
    parts = [Part(heading, "\n\n".join(texts)) for heading, texts in cards.items() if heading or texts]
    if arrows := [_arrow(edge, names) for edge in edges if _text(edge, "label")]:
        parts.append(Part("Arrows", "\n".join(arrows)))
    note = extracted_note(path, root, parts, links, tags)
    return replace(note, properties=Properties(private=has_private_card(data)))


def has_private_card(data: bytes) -> bool:
    """Whether a card is marked as a private note would be. A canvas has no properties, so that hides all of it."""
    return any(read_properties(_text(node, "text") + "\n").private for node in _items(data)[0])


def _items(data: bytes) -> tuple[list[Item], list[Item]]:
    try:
        canvas = json.loads(decode(data).text.strip() or "{}")
        nodes, edges = ([item for item in canvas.get(key, ()) if isinstance(item, dict)] for key in ("nodes", "edges"))
    except (ValueError, AttributeError, TypeError, RecursionError):
        raise NoteError("it is not a valid canvas; look in it for a merge conflict, or restore it") from None
    return nodes, edges


def _arrow(edge: Item, names: dict[str, str]) -> str:
    start, end = (names.get(_text(edge, key), "")[:_NAME_CHARACTERS] for key in ("fromNode", "toNode"))
    return f"- {start} → {end}: {_one_line(_text(edge, 'label'))}"


def _holds(group: Item, node: Item) -> bool:
    return all(
        0 <= _number(node, place) - _number(group, place) <= _number(group, size) - _number(node, size)
        for place, size in (("x", "width"), ("y", "height"))
    )


def _area(node: Item) -> float:
    return _number(node, "width") * _number(node, "height")


def _number(item: Item, key: str) -> float:
    value = item.get(key)
    return value if isinstance(value, int | float) else 0


def _text(item: Item, key: str) -> str:
    value = item.get(key)
    # JSON can hold half of a character, which cannot be stored.
    return re.sub(r"\r\n?", "\n", value.encode(errors="replace").decode()) if isinstance(value, str) else ""


def _one_line(text: str) -> str:
    return " ".join(text.split())
