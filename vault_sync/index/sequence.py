"""A chunk's terms in the order of its text, as they are stored. Postings are counted from it, and a search reads in
it which piece has which word, without tokenizing any text.

Each entry is 64 bits: a term, then flags. An entry with no term is a mark, which starts a row. The rows are the note's
names, the chunk's headings, and then its pieces, whose marks also hold where they start.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vault_sync.index import languages, terms
from vault_sync.vault.memo import WordMemo
from vault_sync.vault.pieces import piece_starts

TERM_SHIFT = 64 - terms.TERM_BITS
_FLAG_BITS = 4  # which leaves 24 for a piece's start: more than a note can hold
_COUNTS, _TELLS_TIME, _ASKS = 1, 2, 4
_COUNTING_BYTES = bytes(byte & _COUNTS for byte in range(256))
_MARK = bytes(8)
_QUESTION_REACH = 200  # characters from a piece's end
HEAD_ROWS = 2


@dataclass(frozen=True)
class Rows:
    """The rows of several chunks, one after another."""

    firsts: NDArray[np.intp]  # each chunk's first row
    starts: NDArray[np.int64]  # of a piece, in its chunk's text
    has: NDArray[np.bool_]  # a column for each term of the query
    opener: NDArray[np.intp]  # the query's term that the row opens with, or -1
    tells_time: NDArray[np.bool_]
    asks: NDArray[np.bool_]


def pack(names: Iterable[str], headings: Iterable[str], text: str, stemmers: tuple[str, ...]) -> bytes:
    packed = _memo_for(stemmers).__getitem__
    parts = [*map(packed, names), _MARK, *map(packed, headings)]
    for start, end in pairwise([*piece_starts(text), len(text)]):
        piece = text[start:end]
        ending = piece[-_QUESTION_REACH:]
        asks = "?" in ending or "？" in ending or "؟" in ending
        parts.append((start << _FLAG_BITS | _ASKS * asks).to_bytes(8, "little"))
        parts += map(packed, piece.split())
    return b"".join(parts)


def length_of(sequence: bytes) -> int:
    """In words, however many terms each gave."""
    return sequence[::8].translate(_COUNTING_BYTES).count(_COUNTS)


def terms_in(text: str, stemmers: tuple[str, ...]) -> set[int]:
    entries = np.frombuffer(b"".join(map(_memo_for(stemmers).__getitem__, text.split())), "<u8")
    return set((entries >> TERM_SHIFT).tolist())


def read_rows(sequences: Sequence[bytes], query: Sequence[terms.QueryTerm]) -> Rows:
    # The two marks at the end are for a chunk that an older recipe stored without any: it becomes one piece.
    padded = [_MARK + sequence + (b"" if _MARK in sequence else 2 * _MARK) for sequence in sequences]
    entries = np.frombuffer(b"".join([*padded, _MARK]), "<u8")
    found = (entries >> TERM_SHIFT).astype(np.int64)
    marks = np.flatnonzero(found == 0)
    columns = {form: column for column, term in reversed(list(enumerate(query))) for form in term.forms} | {-1: -1}
    forms = np.array(sorted(columns), np.int64)
    places = forms.searchsorted(found, "right") - 1
    column = np.array([columns[form] for form in forms.tolist()])[np.where(forms[places] == found, places, 0)]
    matches = np.flatnonzero(column >= 0)
    has = np.zeros((len(marks) - 1, len(query)), np.bool_)
    has[marks.searchsorted(matches) - 1, column[matches]] = True
    flags = np.bitwise_or.reduceat(entries, marks)[:-1]
    return Rows(
        firsts=marks.searchsorted(np.cumsum([0, *(len(sequence) // 8 for sequence in padded[:-1])])),
        starts=(entries[marks[:-1]] >> _FLAG_BITS).astype(np.int64),
        has=has,
        opener=column[marks[:-1] + 1],
        tells_time=flags & _TELLS_TIME > 0,
        asks=flags & _ASKS > 0,
    )


@lru_cache(maxsize=8)
def _memo_for(stemmers: tuple[str, ...]) -> WordMemo[bytes]:
    by_token = WordMemo(partial(_pack_token, stemmers))
    return WordMemo(lambda word: b"".join(map(by_token.__getitem__, terms.tokenize(word))))


def _pack_token(stemmers: tuple[str, ...], token: str) -> bytes:
    found = [form << TERM_SHIFT for forms, _ in terms.token_units(token, stemmers) for form in forms]
    for position in range(min(terms.length_of(token), len(found))):
        found[position] |= _COUNTS | _TELLS_TIME * languages.tells_time(token.lower())
    return b"".join([entry.to_bytes(8, "little") for entry in found])
