"""The keyword index in memory, and BM25 over it.

A posting is one 64-bit number: term, then the chunk's slot, then the count. Sorted, they put each term's chunks
side by side, so a query is a few binary searches and array sums. An instance never changes: searches need no lock.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from vault_sync.index.repeats import Repeats, find_repeats
from vault_sync.index.sequence import IS_FINGERPRINT, MAX_SIZE, SIZE_SHIFT, TERM_SHIFT
from vault_sync.index.terms import QueryTerm

_COUNT_BITS = 6  # which leaves 22 for the slot: four million chunks
_MAX_COUNT = (1 << _COUNT_BITS) - 1
_LOW_BITS = (1 << TERM_SHIFT) - 1
_MERGE_AT = 200_000
_LOOSE_UP_TO = 4
_CHARACTERS_PER_COUNT = 8  # A fingerprint's posting holds its text's size in place of a count.
_K1, _CHUNK_B, _NOTE_B = 1.2, 0.6, 0.75

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Packed = NDArray[np.uint64]
Mask = NDArray[np.bool_]
Row = tuple[int, int, int, int, bytes]  # chunk id, note id, length, vector key, sequence of terms


@dataclass(frozen=True)
class KeywordScores:
    """Scores are shares of what a text with every word of the query once would get."""

    by_slot: Floats
    by_note: Floats
    terms: list[QueryTerm]  # with only the forms that were looked for and found
    weights: list[float]  # of each query term, its rarity included; they sum to 1


@dataclass(frozen=True)
class Postings:
    """The first five arrays are indexed by slot. Slots are in order of chunk id."""

    chunk_ids: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    note_ids: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    lengths: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    vector_keys: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    alive: Mask = field(default_factory=lambda: np.empty(0, np.bool_))
    settled: Packed = field(default_factory=lambda: np.empty(0, np.uint64))
    recent: Packed = field(default_factory=lambda: np.empty(0, np.uint64))  # small, so a save is cheap
    fingerprints: Packed = field(default_factory=lambda: np.empty(0, np.uint64))

    @classmethod
    def of(cls, batches: Iterable[Sequence[Row]]) -> "Postings":
        """Returns what `with_chunks` for each batch would, but with one sort in place of a merge for each."""
        columns: list[Ints] = [np.empty((0, 4), np.int64)]
        counted = [_counted([], 0)]
        for rows in batches:
            counted.append(_counted([row[4] for row in rows], sum(map(len, columns))))
            columns.append(np.array([row[:4] for row in rows], np.int64))
        settled, fingerprints = (np.concatenate(parts) for parts in zip(*counted, strict=True))
        settled.sort()
        fingerprints.sort()
        chunk_ids, note_ids, lengths, keys = np.concatenate(columns).T.copy()
        return cls(chunk_ids, note_ids, lengths, keys, np.ones(len(keys), np.bool_), settled, fingerprints=fingerprints)

    def with_chunks(self, rows: Sequence[Row]) -> "Postings":
        if not rows:
            return self
        *columns, packed = zip(*rows, strict=True)
        words, fingerprints = _counted(packed, len(self.alive))
        settled, recent = self.settled, _merged(self.recent, words)
        if len(recent) > _MERGE_AT:
            settled, recent = _merged(settled, recent), recent[:0].copy()
        old = (self.chunk_ids, self.note_ids, self.lengths, self.vector_keys)
        chunk_ids, note_ids, lengths, keys = (
            np.append(a, np.array(b, np.int64)) for a, b in zip(old, columns, strict=True)
        )
        alive = np.append(self.alive, np.ones(len(rows), np.bool_))
        return Postings(
            chunk_ids, note_ids, lengths, keys, alive, settled, recent, _merged(self.fingerprints, fingerprints)
        )

    def without_notes(self, note_ids: Sequence[int]) -> "Postings":
        return replace(self, alive=self.alive & ~self.slots_of(note_ids)) if note_ids else self

    def without_dead_words(self) -> "Postings":
        """The same slots, with no trace of what a removed chunk said."""
        if self.alive.all():
            return self
        settled, recent = (self._living(packed) for packed in (self.settled, self.recent))
        return replace(self, settled=settled, recent=recent, fingerprints=self._living(self.fingerprints))

    def without_words(self) -> "Postings":
        """The slots alone, which take little memory to keep."""
        return Postings(self.chunk_ids, self.note_ids, self.lengths, self.vector_keys, self.alive)

    def _living(self, packed: Packed) -> Packed:
        return np.asarray(packed[self.alive.take((packed.view(np.int64) & _LOW_BITS) >> _COUNT_BITS)])

    def slots_of(self, note_ids: Sequence[int]) -> Mask:
        of_stretches, lengths = self._stretches
        is_named = np.zeros(max(of_stretches.max(initial=0), max(note_ids, default=0)) + 1, np.bool_)
        is_named[list(note_ids)] = True
        return is_named.take(of_stretches).repeat(lengths)

    @cached_property
    def _stretches(self) -> tuple[Ints, Ints]:
        """A note's chunks lie side by side. These are the note id and the length of each such stretch of slots."""
        firsts = _differs(self.note_ids).nonzero()[0]
        return self.note_ids.take(firsts), np.diff(firsts, append=len(self.note_ids))

    def keys_changed_since(self, earlier: "Postings") -> tuple[set[int], set[int]] | None:
        """The vector keys of the chunks added, and those that no chunk has any more. None if the slots have moved."""
        count = len(earlier.alive)
        columns = ((self.chunk_ids, earlier.chunk_ids), (self.vector_keys, earlier.vector_keys))
        if not all(np.array_equal(now[:count], before) for now, before in columns):
            return None
        dropped = earlier.vector_keys[earlier.alive & ~self.alive[:count]].tolist()
        slots = self.slots_with(dropped)
        kept = self.vector_keys[slots[self.alive[slots]]].tolist()
        return set(self.vector_keys[count:][self.alive[count:]].tolist()), set(dropped).difference(kept)

    def slots_with(self, vector_keys: Sequence[int], among: Ints | None = None) -> Ints:
        """Returns the slots that have these keys. Keys are hashes, so their last bits rule out most slots quickly."""
        is_wanted = np.zeros(1 << 16, np.bool_)
        is_wanted[np.array(vector_keys, np.int64).astype(np.uint16)] = True
        if among is None:
            slots = is_wanted.take(self._key_endings).nonzero()[0]
        else:
            slots = among[is_wanted.take(self._key_endings.take(among))]
        return slots[np.array(list(map(set(vector_keys).__contains__, self.vector_keys[slots].tolist())), np.bool_)]

    @cached_property
    def _key_endings(self) -> NDArray[np.uint16]:
        return self.vector_keys.astype(np.uint16)

    @property
    def is_wasteful(self) -> bool:
        return len(self.alive) > 2 * int(self.alive.sum()) + 10_000

    @cached_property
    def chunk_count(self) -> int:
        return int(np.count_nonzero(self.alive))

    @cached_property
    def note_sizes(self) -> Floats:
        """In chunks, by note id."""
        return np.bincount(self.note_ids, self.alive, 1).astype(np.float64)

    @cached_property
    def repeats(self) -> Repeats:
        packed = self._living(self.fingerprints) if self.chunk_count < len(self.alive) else self.fingerprints
        low = packed.view(np.int64) & _LOW_BITS
        return find_repeats((packed >> TERM_SHIFT).view(np.int64), low >> _COUNT_BITS, low & _MAX_COUNT, self.note_ids)

    @cached_property
    def _damping(self) -> tuple[Floats, Floats]:
        """BM25's allowance for length, by slot and by note id."""
        note_lengths = np.bincount(self.note_ids, self.lengths * self.alive, 1)
        words, notes = max(float(note_lengths.sum()), 1.0), np.count_nonzero(self.note_sizes)
        by_slot = _K1 * (1 - _CHUNK_B + _CHUNK_B * self.lengths * (self.chunk_count / words))
        return by_slot, _K1 * (1 - _NOTE_B + _NOTE_B * note_lengths * (notes / words))

    def score(self, terms: Sequence[QueryTerm], only: Mask | None = None) -> KeywordScores:
        """Returns BM25 for each chunk and note, or for those of `only`, which must be alive.

        Words of mere grammar have most of the postings, so they are scored only if the query has no others.
        """
        damping, note_damping = self._damping
        chunks = max(self.chunk_count, 1)
        runs_of = self._runs([form for term in terms for form in (*term.forms, *term.loose)])
        terms = [_narrowed(term, runs_of) for term in terms]
        runs = [[run for form in term.forms for run in runs_of[form]] for term in terms]
        scored = [number for number, term in enumerate(terms) if not term.is_grammar] or list(range(len(terms)))
        term_of, slots, counts = self._occurrences({number: runs[number] for number in scored}, only)
        # A note's chunks lie side by side, so its count is the sum of a stretch.
        note_ids = self.note_ids.take(slots)
        firsts = (_differs(note_ids) | _differs(term_of)).nonzero()[0]
        note_ids, term_of_notes, in_notes = note_ids.take(firsts), term_of.take(firsts), np.add.reduceat(counts, firsts)

        given = np.array([term.weight for term in terms])
        chunks_with = np.array([min(sum(map(len, of_term)), chunks) for of_term in runs], np.int64)
        if only is None:
            chunks_with[scored] = np.bincount(term_of, minlength=len(terms))[scored]
        notes = np.count_nonzero(self.note_sizes if only is None else _differs(self.note_ids[only]))
        weights = given * _rarity(chunks_with, chunks)
        note_weights = given * _rarity(np.bincount(term_of_notes, minlength=len(terms)), max(int(notes), 1))
        of_chunks = (weights * (_K1 + 1) / (weights[scored].sum() or 1)).take(term_of)
        of_notes = (note_weights * (_K1 + 1) / (note_weights[scored].sum() or 1)).take(term_of_notes)
        by_slot = _sums(slots, of_chunks * counts / (counts + damping.take(slots)), len(damping))
        by_note = _sums(note_ids, of_notes * in_notes / (in_notes + note_damping.take(note_ids)), len(note_damping))
        return KeywordScores(by_slot, by_note, terms, (weights / (weights.sum() or 1)).tolist())

    def counts_of(self, forms: Sequence[int]) -> Floats:
        """Returns for each slot how often it has any of these terms."""
        runs = [run for of_form in self._runs(list(forms)).values() for run in of_form]
        found = np.concatenate([self.settled[:0], *runs]).view(np.int64) & _LOW_BITS
        return _sums(found >> _COUNT_BITS, (found & _MAX_COUNT).astype(np.float64), len(self.alive))

    def _runs(self, forms: list[int]) -> dict[int, list[Packed]]:
        """The postings of each form that has any."""
        forms = sorted(set(forms))
        lowest = np.array(forms, np.uint64) << TERM_SHIFT
        runs: dict[int, list[Packed]] = {}
        for postings in filter(len, (self.settled, self.recent)):
            starts = postings.searchsorted(lowest)
            found = (postings.take(starts, mode="clip") ^ lowest <= _LOW_BITS).nonzero()[0]
            ends = postings.searchsorted(lowest[found] | _LOW_BITS, "right")
            for number, start, end in zip(found.tolist(), starts[found].tolist(), ends.tolist(), strict=True):
                runs.setdefault(forms[number], []).append(postings[start:end])
        return runs

    def _occurrences(self, runs: dict[int, list[Packed]], only: Mask | None) -> tuple[Ints, Ints, Floats]:
        """Returns the term's number, the slot and the count of each posting, sorted by term and then by slot."""
        parts = [run for of_term in runs.values() for run in of_term]
        found = np.concatenate([self.settled[:0], *parts]).view(np.int64)
        found &= _LOW_BITS
        numbers = np.array(list(runs), np.int64) << TERM_SHIFT
        sizes = np.array([sum(map(len, of_term)) for of_term in runs.values()], np.int64)
        if only is not None or self.chunk_count < len(self.alive):
            kept = (self.alive if only is None else only).take(found >> _COUNT_BITS).nonzero()[0]
            found, sizes = found.take(kept), np.diff(kept.searchsorted(sizes.cumsum()), prepend=0)
        found |= numbers.repeat(sizes)
        if any(len(of_term) > 1 for of_term in runs.values()):
            found.sort(kind="stable")
            found = found[_differs(found[::-1] >> _COUNT_BITS)[::-1]]  # Of several forms, a chunk's commonest counts.
        return found >> TERM_SHIFT, (found & _LOW_BITS) >> _COUNT_BITS, (found & _MAX_COUNT).astype(np.float64)


def _sums(places: Ints, values: Floats, size: int) -> Floats:
    return np.bincount(places, values, size).astype(np.float64, copy=False)


def _differs(values: Ints | Packed) -> Mask:
    """Whether each value is another than the one before it."""
    differs = np.empty(len(values), np.bool_)
    differs[:1] = True
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs


def _narrowed(term: QueryTerm, runs_of: dict[int, list[Packed]]) -> QueryTerm:
    """Returns the term with the forms that occur. Its first letters are one, unless far commoner than the word."""
    forms = [form for form in term.forms if form in runs_of]
    if loose := [form for form in term.loose if form in runs_of]:
        exact_count, loose_count = (sum(len(run) for form in each for run in runs_of[form]) for each in (forms, loose))
        forms += loose if not exact_count or loose_count <= _LOOSE_UP_TO * exact_count else []
    return QueryTerm(tuple(forms), term.weight, term.token)


def _counted(sequences: Sequence[bytes], first_slot: int) -> tuple[Packed, Packed]:
    """Returns the sorted postings of words and of fingerprints, for chunks that take the slots from `first_slot` on."""
    stored = np.frombuffer(b"".join(sequences), "<u8")
    slots = np.arange(first_slot, first_slot + len(sequences), dtype=np.uint64) << _COUNT_BITS
    entries = stored & ~np.uint64(_LOW_BITS)
    entries |= np.repeat(slots, [len(sequence) // 8 for sequence in sequences])
    has_term, is_fingerprint = stored > _LOW_BITS, stored & IS_FINGERPRINT > 0
    words = np.sort(entries[has_term & ~is_fingerprint])
    firsts = np.flatnonzero(_differs(words))
    counts = np.minimum(np.diff(firsts, append=len(words)), _MAX_COUNT)
    is_fingerprint &= has_term
    characters = stored[is_fingerprint] >> SIZE_SHIFT & MAX_SIZE
    sizes = np.minimum((characters + _CHARACTERS_PER_COUNT - 1) // _CHARACTERS_PER_COUNT, _MAX_COUNT)
    return words[firsts] | counts.astype(np.uint64), np.sort(entries[is_fingerprint] | sizes)


def _merged(old: Packed, new: Packed) -> Packed:
    return np.insert(old, old.searchsorted(new), new) if len(old) else new


def _rarity(found_in: NDArray[np.intp], total: int) -> Floats:
    """Returns BM25's inverse document frequency. A word that is nowhere weighs as much as one in a single place."""
    counts = np.maximum(found_in, 1)
    return np.asarray(np.log1p((total - counts + 0.5) / (counts + 0.5)))
