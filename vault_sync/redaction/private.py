"""Text that the person put between `<private>` tags."""

import re

PRIVATE = "[private]"
# Alone in backticks, the tag is only being talked about.
_TAG = re.compile(r"(?<!`)</?private>|</?private>(?!`)", re.IGNORECASE)


def without_private(text: str) -> str:
    """Return the text with a marker in place of each private part. An unclosed tag hides all that follows."""
    pieces, position, depth = [], 0, 0
    for tag in _TAG.finditer(text):
        closes = "/" in tag[0]
        if not depth:
            pieces += [text[position : tag.start()], "" if closes else PRIVATE]
        depth, position = max(depth + (-1 if closes else 1), 0), tag.end()
    return "".join(pieces) + ("" if depth else text[position:])
