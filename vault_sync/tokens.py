"""Two estimates of length in tokens that need no model."""

import re

_PIECE = re.compile(r"[A-Za-z]{1,8}|\d{1,3}|[\u00c0-\u1fff]{1,4}|\S")


def model_tokens(text: str) -> int:
    """About what an embedding model's tokenizer makes of the text."""
    return len(_PIECE.findall(text))


def reply_tokens(text: str) -> int:
    """About what the text costs Claude: four bytes of UTF-8 a token."""
    return -(-len(text.encode()) // 4)


def clipped(text: str, size: int) -> str:
    """The start of the text, in at most `size` bytes, ending with a whole word where it can."""
    kept = text.encode()[:size].decode(errors="ignore")
    space = kept.rfind(" ")
    return (kept[:space] if kept != text and space > len(kept) // 2 else kept).rstrip()


def abridged(text: str, size: int) -> str:
    """The text in at most `size` bytes, with an ellipsis if it had to be cut."""
    return text if len(text.encode()) <= size else clipped(text, size - 3) + "…"
