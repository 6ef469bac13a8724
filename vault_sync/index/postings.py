"""The keyword index in memory, and BM25 over it.

A posting is one 64-bit number: term, then the chunk's slot, then the count. Sorted, they put each term's chunks
side by side, so a query is a few binary searches and array sums. An instance never changes: searches need no lock.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from vault_sync.index.terms import TERM_BITS, QueryTerm

_COUNT_BITS = 6  # which leaves 22 for the slot: four million chunks
_MAX_COUNT = (1 << _COUNT_BITS) - 1
_TERM_SHIFT = 64 - TERM_BITS
_LOW_BITS = (1 << _TERM_SHIFT) - 1
_MERGE_AT = 200_000
_K1, _CHUNK_B, _NOTE_B = 1.2, 0.6, 0.75

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Row = tuple[int, int, int, int, bytes]  # chunk id, note id, length, vector key, packed terms


def pack_terms(terms: Iterable[int]) -> bytes:
    """A chunk's postings with no slot yet, as they are stored."""
    counts = Counter(terms)
    keys = np.fromiter(counts.keys(), "<u8", len(counts))
    values = np.fromiter(counts.values(), "<u8", len(counts))
    return np.asarray(keys << _TERM_SHIFT | np.minimum(values, _MAX_COUNT), "<u8").tobytes()


@dataclass(frozen=True)
class KeywordScores:
    """Scores are shares of what a text with every word of the query once would get."""

    by_slot: Floats
    by_note: Floats
    weights: list[float]  # of each query term, its rarity included; they sum to 1


@dataclass(frozen=True)
class Postings:
    """The first five arrays are indexed by slot. Slots are in order of chunk id."""

    chunk_ids: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    note_ids: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    lengths: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    vector_keys: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    alive: Mask = field(default_factory=lambda: np.empty(0, np.bool_))
    settled: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    recent: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))  # small, so a save is cheap

    def with_chunks(self, rows: Sequence[Row]) -> "Postings":
        if not rows:
            return self
        *columns, packed = zip(*rows, strict=True)
        first = len(self.alive)
        slots = np.arange(first, first + len(rows), dtype=np.uint64) << _COUNT_BITS
        new = np.repeat(slots, [len(terms) // 8 for terms in packed])
        new |= np.frombuffer(b"".join(packed), "<u8")
        new.sort()
        settled, recent = self.settled, _merged(self.recent, new)
        if len(recent) > _MERGE_AT:
            settled, recent = _merged(settled, recent), recent[:0].copy()
        old = (self.chunk_ids, self.note_ids, self.lengths, self.vector_keys)
        chunk_ids, note_ids, lengths, keys = (
            np.append(a, np.array(b, np.int64)) for a, b in zip(old, columns, strict=True)
        )
        alive = np.append(self.alive, np.ones(len(rows), np.bool_))
        return Postings(chunk_ids, note_ids, lengths, keys, alive, settled, recent)

    def without_notes(self, note_ids: Sequence[int]) -> "Postings":
        return replace(self, alive=self.alive & ~self.slots_of(note_ids)) if note_ids else self

    def slots_of(self, note_ids: Sequence[int]) -> Mask:
        is_named = np.zeros(max(self.note_ids.max(initial=0), max(note_ids, default=0)) + 1, np.bool_)
        is_named[list(note_ids)] = True
        return is_named.take(self.note_ids)

    @property
    def is_wasteful(self) -> bool:
        return len(self.alive) > 2 * int(self.alive.sum()) + 10_000

    def score(self, terms: Sequence[QueryTerm]) -> KeywordScores:
        note_lengths = np.bincount(self.note_ids, self.lengths * self.alive)
        chunks, notes = max(int(self.alive.sum()), 1), max(int(np.count_nonzero(note_lengths)), 1)
        words = max(float(note_lengths.sum()), 1.0)
        note_damping = _K1 * (1 - _NOTE_B + _NOTE_B * note_lengths * notes / words)
        by_slot, by_note = np.zeros(len(self.alive)), np.zeros(len(note_lengths))
        weights, note_weights = [], []
        for term in terms:
            slots, counts = self._occurrences(term.forms)
            damping = _K1 * (1 - _CHUNK_B + _CHUNK_B * self.lengths[slots] * (chunks / words))
            weights.append(term.weight * _rarity(len(slots), chunks))
            by_slot[slots] += weights[-1] * (_K1 + 1) * counts / (counts + damping)
            in_notes = np.bincount(self.note_ids[slots], counts, len(note_lengths))
            note_weights.append(term.weight * _rarity(np.count_nonzero(in_notes), notes))
            by_note += note_weights[-1] * (_K1 + 1) * in_notes / (in_notes + note_damping)
        total = sum(weights) or 1.0
        return KeywordScores(by_slot / total, by_note / (sum(note_weights) or 1.0), [w / total for w in weights])

    def _occurrences(self, forms: Sequence[int]) -> tuple[Ints, Ints]:
        lowest = np.array(forms, np.uint64) << _TERM_SHIFT
        runs = [
            postings[start:end]
            for postings in (self.settled, self.recent)
            for start, end in zip(
                postings.searchsorted(lowest).tolist(),
                postings.searchsorted(lowest | _LOW_BITS, "right").tolist(),
                strict=True,
            )
            if end > start
        ]
        found = (np.concatenate([self.recent[:0], *runs]) & _LOW_BITS).astype(np.int64)
        if len(runs) > 1:
            found.sort(kind="stable")
        slots = found >> _COUNT_BITS
        keep = self.alive[slots]
        keep[:-1] &= slots[:-1] != slots[1:]  # A chunk with several forms of the word counts its commonest.
        return slots[keep], found[keep] & _MAX_COUNT


def _merged(old: NDArray[np.uint64], new: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return np.insert(old, old.searchsorted(new), new) if len(old) else new


def _rarity(found_in: int | np.integer, total: int) -> float:
    """BM25's inverse document frequency. A word that is nowhere weighs as much as one that is in one place."""
    count = max(int(found_in), 1)
    return float(np.log(1 + (total - count + 0.5) / (count + 0.5)))
