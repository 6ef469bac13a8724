"""A chunk's terms in the order of its text, as they are stored. Postings are counted from it, and a search reads in
it which piece has which word, without tokenizing any text.

Each entry is 64 bits: a term, then flags. An entry with no term is a mark, which starts a row. The rows are the note's
names, the chunk's headings, and then its pieces, whose marks also hold where they start. A row of text ends with its
fingerprint, which holds the text's size and by which `repeats` finds boilerplate.
"""

import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vault_sync.index import terms
from vault_sync.index.cues import Cue, cues_of
from vault_sync.vault.addresses import split_addresses
from vault_sync.vault.memo import WordMemo
from vault_sync.vault.pieces import piece_starts

TERM_SHIFT = 64 - terms.TERM_BITS
HEAD_ROWS = 2
# The flags of a term, besides its `Cue`. Only one term of each word counts towards a chunk's length.
_COUNTS, _IN_ADDRESS, IS_FINGERPRINT = 1, 8, 128
SIZE_SHIFT = 8
MAX_SIZE = (1 << (TERM_SHIFT - SIZE_SHIFT)) - 1
# The flags of a mark, which leave 24 bits for a piece's start: more than a note can hold.
_LEADS_IN, _ASKS, _IS_LIST = 2, 4, 8
_START_SHIFT = 4
_COUNTING_BYTES = bytes(byte & _COUNTS for byte in range(256))
_MARK = bytes(8)
_QUESTION_REACH = 200  # characters from a piece's end
_LIST_ITEM = re.compile(r"[\s>]*(?:[-*+]|\d+[.)]) ")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")

Flags = NDArray[np.bool_]
Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class Rows:
    """The rows of several chunks, one after another. Every array but `firsts` has an item for each row."""

    firsts: NDArray[np.intp]  # each chunk's first row
    starts: Numbers  # of a piece, in its chunk's text
    sizes: Numbers  # in characters, less links' long addresses; 0 if an older recipe stored the row
    fingerprints: Numbers  # 0 for none
    has: Flags  # a column for each term of the query
    has_in_address: Flags  # the same, for the long addresses of the row's links
    opener: NDArray[np.intp]  # the query's term that the row opens with, or -1
    tells_time: Flags
    tells_number: Flags
    first_person: Numbers  # how many more words it has for "I" than for "you"
    asks: Flags
    leads_in: Flags  # it ends with a colon
    is_list: Flags


def pack(names: Iterable[str], headings: Sequence[str], text: str, stemmers: tuple[str, ...]) -> bytes:
    """Returns a chunk's sequence. `names` and `headings` are tokens."""
    packed = _memo_for(stemmers).__getitem__
    parts = [*map(packed, names), _MARK, *map(packed, headings), _fingerprint(headings, 0)]
    for start, end in pairwise([*piece_starts(text), len(text)]):
        piece, addresses = split_addresses(text[start:end])
        words = piece.split()
        parts.append((start << _START_SHIFT | _mark_flags(piece)).to_bytes(8, "little"))
        parts += map(packed, words)
        if addresses:
            entries = np.frombuffer(b"".join(map(packed, addresses)), "<u8")
            parts.append((entries >> TERM_SHIFT << TERM_SHIFT | _IN_ADDRESS).astype("<u8").tobytes())
        parts.append(_fingerprint(words, len(piece)))
    return b"".join(parts)


def length_of(sequence: bytes) -> int:
    """Returns the number of words, however many terms each gave."""
    return sequence[::8].translate(_COUNTING_BYTES).count(_COUNTS)


def terms_in(text: str, stemmers: tuple[str, ...]) -> set[int]:
    entries = np.frombuffer(b"".join(map(_memo_for(stemmers).__getitem__, text.split())), "<u8")
    return set((entries >> TERM_SHIFT).tolist())


def read_rows(sequences: Sequence[bytes], query: Sequence[terms.QueryTerm]) -> Rows:
    # The two marks at the end are for a chunk that an older recipe stored without any: it becomes one piece.
    padded = [_MARK + sequence + (b"" if _MARK in sequence else 2 * _MARK) for sequence in sequences]
    entries = np.frombuffer(b"".join([*padded, _MARK]), "<u8")
    found, flags = (entries >> TERM_SHIFT).view(np.int64), entries.view(np.int64) & ((1 << TERM_SHIFT) - 1)
    marks = (found == 0).nonzero()[0]
    begins, lasts = marks[:-1], marks[1:] - 1
    of_marks = flags[begins]
    flags[marks] = 0
    of_lasts = flags[lasts]
    has_fingerprint = of_lasts & IS_FINGERPRINT > 0

    matches, columns = _matches(found, query)
    rows = marks.searchsorted(matches) - 1
    has = np.zeros((2, len(begins), len(query)), np.bool_)
    has[np.sign(flags[matches] & _IN_ADDRESS), rows, columns] = True
    opener, opens = np.full(len(begins), -1), matches == begins[rows] + 1
    opener[rows[opens]] = columns[opens]

    cues = np.bitwise_or.reduceat(flags, begins)
    persons = np.sign(flags & Cue.FIRST_PERSON.value) - np.sign(flags & Cue.SECOND_PERSON.value)
    return Rows(
        firsts=marks.searchsorted(np.cumsum([0, *(len(sequence) // 8 for sequence in padded[:-1])])),
        starts=of_marks >> _START_SHIFT,
        sizes=of_lasts >> SIZE_SHIFT,
        fingerprints=found[lasts] * has_fingerprint,
        has=has[0],
        has_in_address=has[1],
        opener=opener,
        tells_time=cues & Cue.TIME.value > 0,
        tells_number=cues & Cue.NUMBER.value > 0,
        first_person=np.add.reduceat(persons, begins),
        asks=of_marks & _ASKS > 0,
        leads_in=of_marks & _LEADS_IN > 0,
        is_list=of_marks & _IS_LIST > 0,
    )


def _matches(found: Numbers, query: Sequence[terms.QueryTerm]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Returns the positions in `found` that hold a term of the query, and that term's number for each."""
    columns = {form: column for column, term in reversed(list(enumerate(query))) for form in term.forms} | {-1: -1}
    forms = sorted(columns)
    known = np.array(forms, np.int64)
    places = known.searchsorted(found, "right") - 1
    matches = (known[places] == found).nonzero()[0]
    return matches, np.array([columns[form] for form in forms])[places[matches]]


def _mark_flags(piece: str) -> int:
    ending = piece[-_QUESTION_REACH:]
    flags = _ASKS if "?" in ending or "？" in ending or "؟" in ending else 0
    if ending.rstrip(" \t\n*>").endswith((":", "：")):
        flags |= _LEADS_IN
    if _LIST_ITEM.match(piece):
        flags |= _IS_LIST
    return flags


def _fingerprint(words: Sequence[str], size: int) -> bytes:
    """Returns the entry that stands for a whole text. Dates are left out, since a template fills them in."""
    if not words:
        return b""
    text = " ".join(words)
    undated = _DATE.sub("", text) if "-" in text else text
    term = 1 << 32 | zlib.crc32(undated.encode(errors="replace"))
    return (term << TERM_SHIFT | min(size, MAX_SIZE) << SIZE_SHIFT | IS_FINGERPRINT).to_bytes(8, "little")


@lru_cache(maxsize=8)
def _memo_for(stemmers: tuple[str, ...]) -> WordMemo[bytes]:
    by_token = WordMemo(partial(_pack_token, stemmers))
    return WordMemo(lambda word: b"".join(map(by_token.__getitem__, terms.tokenize(word))))


def _pack_token(stemmers: tuple[str, ...], token: str) -> bytes:
    found = [form << TERM_SHIFT for forms, _ in terms.token_units(token, stemmers) for form in forms]
    flags = _COUNTS | int(cues_of(token.lower()))
    for position in range(min(terms.length_of(token), len(found))):
        found[position] |= flags
    return b"".join([entry.to_bytes(8, "little") for entry in found])
