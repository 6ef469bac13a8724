"""Comparing short statements by their words."""

import re
from functools import lru_cache

from vault_sync.index.languages import grammar_of
from vault_sync.index.terms import token_units, tokenize

Terms = frozenset[int]
# Words that any decision or task may have, and that say nothing of its subject.
_GENERAL_WORDS = """
    use used uses using decide decided choose chose let lets s t ll go going now also just all any each new next step
    steps want like need needs still yet add added adds make made keep please ok
"""
_GENERAL = frozenset(_GENERAL_WORDS.split())


@lru_cache(maxsize=8192)
def terms_of(text: str) -> Terms:
    """Returns a hash for the stem of each word that carries meaning."""
    tokens = tokenize(text.replace("\\", ""))
    general = _GENERAL | grammar_of([token.lower() for token in tokens]).words
    return frozenset(
        forms[0]
        for token in tokens
        if token.lower() not in general
        for forms, weight in token_units(token, ("english",))
        if weight == 1
    )


@lru_cache(maxsize=8192)
def names_in(text: str) -> frozenset[Terms]:
    """Returns the terms of each name or value: code, numbers, and words with a capital inside a sentence."""
    names = re.findall(r"`[^`]+`|\"[\w.-]+\"|\b\w*\d[\w.]*|\b\w+[A-Z]\w*|(?<=[\w,] )[A-Z]\w+", text)
    return frozenset(filter(None, map(terms_of, names)))


def likeness(one: Terms, other: Terms) -> float:
    """Returns the share of all their terms that both have, from 0 to 1."""
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0.0


def coverage(part: Terms, whole: Terms) -> float:
    """Returns the share of `part` that `whole` has, from 0 to 1."""
    return len(part & whole) / len(part) if part else 0.0


def sentences_of(text: str) -> list[str]:
    """Returns the sentences and list items of a text, each on one line."""
    pieces = re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+(?=[^a-z])|(?<=。)|\n+(?:\s*[-*] )?", text)
    return [" ".join(piece.split()) for piece in pieces if piece.strip()]
