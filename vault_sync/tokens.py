"""Two estimates of length in tokens that need no model."""

import re

_PIECE = re.compile(r"[A-Za-z]{1,8}|\d{1,3}|[\u00c0-\u1fff]{1,4}|\S")


def model_tokens(text: str) -> int:
    """About what an embedding model's tokenizer makes of the text."""
    return len(_PIECE.findall(text))


def reply_tokens(text: str) -> int:
    """About what the text costs Claude: four bytes of UTF-8 a token."""
    return -(-len(text.encode()) // 4)
