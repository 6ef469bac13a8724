"""From the whole index to the few chunks that are worth a closer look, by keywords and by meaning together.

Both scores are absolute (the share of the query that a text holds; how far its cosine is above unrelated text), so
their sum leans by itself on whichever matched this query well, and a low sum means that nothing answers.
"""

from dataclasses import dataclass

import numpy as np

from vault_sync.index.catalog import Catalog
from vault_sync.index.postings import Floats, Ints, KeywordScores, Mask, Postings
from vault_sync.index.vectors import Meaning
from vault_sync.search.filters import Scope
from vault_sync.search.weights import WEIGHTS, Signals, weighed

_BY_KEYWORDS = 20
_BY_MEANING = 12
_SPARE_NOTES = 3
_LIST_KEYS_UP_TO = 4000
_WORDS_OF_PIECES = 5.0  # Until its pieces are read, a chunk's own words stand in for theirs.
_MEANING_IN_MATCH = 1.6
_WITH_CHUNK_BEFORE = 4


@dataclass(frozen=True)
class Candidates:
    slots: Ints  # in order
    signals: Signals
    match: Floats  # comparable between queries: about 1 for all of the query's words, and 1.6 for its very meaning


def find_candidates(
    scope: Scope, keywords: KeywordScores, meaning: Meaning | None, notes: int, chunks: int
) -> Candidates:
    """The best `chunks` chunks, and the best chunk of each of the best `notes` notes."""
    postings = scope.postings
    slots = _by_keywords(scope, keywords, notes, max(_BY_KEYWORDS, chunks))
    known: dict[int, float] = {}
    if meaning:
        for depth in (1, 8, 64):  # Deeper only if a few long notes hold all the closest chunks.
            wanted = depth * (_BY_MEANING + 2 * notes)
            known = _nearest(meaning, postings, scope.allowed, wanted)
            slots = _united(slots, _slots_of(postings, scope.allowed, list(known)))
            if len(known) < wanted or len(set(postings.note_ids[slots].tolist())) >= notes:
                break
    signals = _signals(scope, keywords, slots, _closeness(meaning, known, postings, keywords, slots))
    order = np.argsort(-weighed(signals) - _WORDS_OF_PIECES * signals["chunk_words"], kind="stable")
    kept = slots[_leading(order, postings.note_ids[slots], notes, chunks)]
    # What a chunk's first piece answers stands at the end of the chunk before it.
    kept = _united(kept, _neighbours(postings, slots[order[:_WITH_CHUNK_BEFORE]], -1))
    signals = _signals(scope, keywords, kept, _closeness(meaning, known, postings, keywords, kept))
    match = (signals["chunk_words"] + signals["note_words"]) / 2 + _MEANING_IN_MATCH * signals["chunk_meaning"]
    return Candidates(kept, signals, match)


def literal_scores(catalog: Catalog, postings: Postings, query: str) -> KeywordScores:
    """For a query with no word in it, such as `*` or `=>`: the chunks that contain it."""
    ids = [chunk_id for (chunk_id,) in catalog.rows("SELECT id FROM chunks WHERE instr(text, ?) LIMIT 2000", query)]
    by_slot = np.isin(postings.chunk_ids, ids) / (1 + np.log1p(postings.lengths) / 10)
    return KeywordScores(by_slot, np.zeros(len(postings.note_sizes)), [], [])


def _signals(scope: Scope, keywords: KeywordScores, slots: Ints, closeness: Floats) -> Signals:
    postings = scope.postings
    notes, words = postings.note_ids[slots], keywords.by_slot[slots]
    closest_of_note = np.zeros(len(postings.note_sizes))
    np.maximum.at(closest_of_note, notes, closeness)
    before, after = (_neighbours(postings, slots, step) for step in (-1, 1))
    beside = np.maximum(keywords.by_slot[before] * (before != slots), keywords.by_slot[after] * (after != slots))
    return {
        "chunk_words": words,
        "note_words": keywords.by_note[notes],
        # A note of one chunk is not to lose for having no neighbours.
        "neighbour_words": np.where(before == after, words, beside),
        "chunk_meaning": closeness,
        "note_meaning": closest_of_note[notes],
        "meaning_for_want_of_words": closeness * max(1 - words.max(initial=0), 0),
        "note_size": np.log(postings.note_sizes[notes]),
        **{name: mask[slots].astype(float) for name, mask in scope.boosted.items()},
    }


def _united(some: Ints, others: Ints) -> Ints:
    return np.array(sorted({*some.tolist(), *others.tolist()}), np.int64)


def _neighbours(postings: Postings, slots: Ints, step: int) -> Ints:
    """The next chunk of the same note in one direction, or else the chunk itself."""
    beside = np.minimum(np.maximum(slots + step, 0), len(postings.alive) - 1)
    return np.where((postings.note_ids[beside] == postings.note_ids[slots]) & postings.alive[beside], beside, slots)


def _by_keywords(scope: Scope, keywords: KeywordScores, notes: int, chunks: int) -> Ints:
    slots = np.flatnonzero((keywords.by_slot > 0) & scope.allowed)
    note_ids = scope.postings.note_ids.take(slots)
    scores = (WEIGHTS["chunk_words"] + _WORDS_OF_PIECES) * keywords.by_slot.take(slots)
    scores += (2 * WEIGHTS["note_words"] * keywords.by_note).take(note_ids)
    for name, mask in scope.boosted.items():
        scores += WEIGHTS[name] * mask.take(slots)
    depth = 4 * (chunks + notes)
    while True:  # Sorting all is slow, and needed only if a few long notes hold all the best chunks.
        best = np.argpartition(-scores, depth)[:depth] if depth < len(slots) else np.arange(len(slots))
        kept = _leading(best[np.argsort(-scores[best], kind="stable")], note_ids, notes + _SPARE_NOTES, chunks)
        if depth >= len(slots) or len(set(note_ids[kept].tolist())) >= notes:
            return np.sort(slots[kept])
        depth *= 16


def _leading(order: Ints, note_ids: Ints, notes: int, chunks: int) -> list[int]:
    """The first of `order`, and the first of enough notes that one long note cannot crowd out the others."""
    leaders: dict[int, int] = {}
    for position, note_id in zip(order.tolist(), note_ids[order].tolist(), strict=True):
        leaders.setdefault(note_id, position)
        if len(leaders) == notes:
            break
    return list({*order[:chunks].tolist(), *leaders.values()})


def _nearest(meaning: Meaning, postings: Postings, allowed: Mask, limit: int) -> dict[int, float]:
    """A narrow filter goes to Qdrant as a list of points; for a wide one it is cheaper to ask for more."""
    kept, total = int(np.count_nonzero(allowed)), postings.chunk_count
    if kept < total / 2 and kept <= _LIST_KEYS_UP_TO:
        return meaning.nearest(limit, postings.vector_keys[allowed].tolist()) if kept else {}
    return meaning.nearest(limit * total // max(kept, 1), None)


def _slots_of(postings: Postings, allowed: Mask, keys: list[int]) -> Ints:
    slots = postings.slots_with(keys)
    return slots[allowed[slots]]


def _closeness(
    meaning: Meaning | None, known: dict[int, float], postings: Postings, keywords: KeywordScores, slots: Ints
) -> Floats:
    """A chunk that is not embedded yet is taken to be as close in meaning as it is in words, so a new save can win.

    `known` gains the scores that had to be looked up.
    """
    if meaning is None:
        return np.zeros(len(slots))
    keys, words = postings.vector_keys[slots].tolist(), keywords.by_slot[slots]
    known |= meaning.scores([key for key in keys if key not in known])
    guesses = words / max(words.max(initial=0), 1e-9) * max((known.get(key, 0) for key in keys), default=0)
    return np.maximum([known.get(key, guess) for key, guess in zip(keys, guesses.tolist(), strict=True)], 0.0)
