"""The long addresses of markdown links, which a reader of the note does not see."""

import re
from collections.abc import Callable

_LONG_LINK = re.compile(
    r"(?P<label>\[[^\[\]\n]{0,300}+\])\((?=[^()\s]{40})(?P<address>(?P<site>[a-z][a-z0-9+.-]*+://[^/?#()\s]*+)[^()\s]++)\)"
)


def split_addresses(text: str) -> tuple[str, list[str]]:
    """Returns the text without its links' long addresses, and those addresses."""
    if "://" not in text:
        return text, []
    return _LONG_LINK.sub(r"\g<label>", text), [match["address"] for match in _LONG_LINK.finditer(text)]


def shorten_addresses(text: str, is_wanted: Callable[[str], bool]) -> str:
    """Returns the text with each long address cut down to its site and an ellipsis.

    A link for which `is_wanted` is true stays whole, and so does a text with a code block.
    """
    if "://" not in text or "```" in text:
        return text
    return _LONG_LINK.sub(lambda link: link[0] if is_wanted(link[0]) else f"{link['label']}({link['site']}/…)", text)
