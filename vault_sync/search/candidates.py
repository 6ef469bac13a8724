"""From the whole index to the few chunks that are worth a closer look, by keywords and by meaning together.

Both scores are absolute: the share of the query that a text holds, and its closeness in meaning. So their sum rests on
whichever matched this query well, and a low sum means that nothing answers.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from vault_sync.index.catalog import Catalog
from vault_sync.index.meaning import Meaning
from vault_sync.index.postings import Floats, Ints, KeywordScores, Postings
from vault_sync.search.filters import Scope
from vault_sync.search.weights import WEIGHTS, Signals, weighed

_BY_KEYWORDS = 20
_BY_MEANING = 12
_SPARE_NOTES = 3
_WORDS_OF_PIECES = 5.0  # Until its pieces are read, a chunk's own words stand in for theirs.
_MEANING_IN_MATCH = 1.6
_WITH_CHUNK_BEFORE = 4
_CROWD = 5  # chunks with the same boilerplate among the best by keywords
_BESIDE_CROWD = 4


@dataclass(frozen=True)
class Candidates:
    slots: Ints  # in order
    score: Floats  # what its own signals and its note's add to each of its pieces
    closeness: Floats  # of its note's closest chunk
    match: Floats  # comparable between queries: about 1 for all of the query's words, and 1.6 for its very meaning


def find_candidates(
    scope: Scope, keywords: KeywordScores, meaning: Meaning | None, notes: int, chunks: int
) -> Candidates:
    """Returns the best `chunks` chunks, and the best chunk of each of the best `notes` notes."""
    postings = scope.postings
    matching, scores = _keyword_matches(scope, keywords)
    slots = _best_of(postings, matching, scores, notes + _SPARE_NOTES, max(_BY_KEYWORDS, chunks))
    crowded_out = _crowded_out(postings, slots, matching, scores)
    known: dict[int, float] = {}
    if meaning:
        for depth in (1, 8, 64):  # Deeper only if a few long notes hold all the closest chunks.
            wanted = depth * (_BY_MEANING + 2 * notes)
            known = _nearest(meaning, scope, wanted)
            closest = postings.slots_with(list(known), scope.few)
            slots = _united(slots, closest[scope.allowed[closest]])
            if len(known) < wanted or len(set(postings.note_ids[slots].tolist())) >= notes:
                break
    # What a chunk's first piece answers stands at the end of the chunk before it.
    before = _neighbours(postings, slots, -1)
    pool = _united(slots, before, crowded_out)
    keys = postings.vector_keys[pool].tolist()
    if meaning:
        known |= meaning.scores(list(set(keys).difference(known)))
    signals = _signals(scope, keywords, pool, _closeness(known, keys, keywords.by_slot[pool]))
    score, words = weighed(signals), signals["chunk_words"]
    order = np.argsort(-(score + _WORDS_OF_PIECES * words)[pool.searchsorted(slots)], kind="stable")
    best = slots[_leading(order, postings.note_ids[slots], notes, chunks)]
    kept = pool.searchsorted(_united(best, before[order[:_WITH_CHUNK_BEFORE]], crowded_out))
    match = (words + signals["note_words"]) / 2 + _MEANING_IN_MATCH * signals["chunk_meaning"]
    return Candidates(pool[kept], score[kept], signals["note_meaning"][kept], match[kept])


def literal_scores(catalog: Catalog, postings: Postings, query: str) -> KeywordScores:
    """Scores the chunks that contain a query with no word in it, such as `*` or `=>`."""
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
        "chunk_boilerplate": postings.repeats.by_slot[slots],
        **{name: mask[slots].astype(float) for name, mask in scope.boosted.items()},
    }


def _united(*parts: Ints) -> Ints:
    return np.array(sorted({slot for part in parts for slot in part.tolist()}), np.int64)


def _neighbours(postings: Postings, slots: Ints, step: int) -> Ints:
    """Returns for each chunk the next one of its note in one direction, or else the chunk itself."""
    beside = np.minimum(np.maximum(slots + step, 0), len(postings.alive) - 1)
    return np.where((postings.note_ids[beside] == postings.note_ids[slots]) & postings.alive[beside], beside, slots)


def _keyword_matches(scope: Scope, keywords: KeywordScores) -> tuple[Ints, Floats]:
    """Returns the allowed slots that have a word of the query, and a score for each."""
    if scope.few is None:
        slots = ((keywords.by_slot > 0) & scope.allowed).nonzero()[0]
    else:
        slots = scope.few[keywords.by_slot.take(scope.few) > 0]
    scores = (WEIGHTS["chunk_words"] + _WORDS_OF_PIECES) * keywords.by_slot.take(slots)
    scores += (2 * WEIGHTS["note_words"] * keywords.by_note).take(scope.postings.note_ids.take(slots))
    for name, mask in scope.boosted.items():
        scores += WEIGHTS[name] * mask.take(slots)
    return slots, scores


def _best_of(postings: Postings, slots: Ints, scores: Floats, notes: int, chunks: int) -> Ints:
    """Returns the slots of the best `chunks` chunks, and of the best chunk of each of `notes` notes."""
    depth = 4 * (chunks + notes)
    while True:  # Sorting all is slow, and needed only if a few long notes hold all the best chunks.
        best = np.argpartition(-scores, depth)[:depth] if depth < len(slots) else np.arange(len(slots))
        note_ids = postings.note_ids[slots[best]]
        kept = _leading(np.argsort(-scores[best], kind="stable"), note_ids, notes, chunks)
        if depth >= len(slots) or len(set(note_ids[kept].tolist())) >= notes - _SPARE_NOTES:
            return np.sort(slots[best[kept]])
        depth *= 16


def _crowded_out(postings: Postings, best: Ints, slots: Ints, scores: Floats) -> Ints:
    """Returns the best few chunks without the boilerplate that fills `best`, if any does."""
    kinds = postings.repeats.kinds
    crowds = [kind for kind, count in Counter(kinds[best].tolist()).items() if kind and count >= _CROWD]
    if not crowds:
        return best[:0]
    of_slots = kinds.take(slots)
    others = np.logical_and.reduce([of_slots != kind for kind in crowds])
    return _best_of(postings, slots[others], scores[others], _BESIDE_CROWD, _BESIDE_CROWD)


def _leading(order: Ints, note_ids: Ints, notes: int, chunks: int) -> list[int]:
    """Returns the first `chunks` of `order`, and the first chunk of each of its first `notes` notes."""
    leaders: dict[int, int] = {}
    for position, note_id in zip(order.tolist(), note_ids[order].tolist(), strict=True):
        leaders.setdefault(note_id, position)
        if len(leaders) == notes:
            break
    return list({*order[:chunks].tolist(), *leaders.values()})


def _nearest(meaning: Meaning, scope: Scope, limit: int) -> dict[int, float]:
    """Returns the closest vectors. A narrow filter goes to Qdrant as a list; for a wide one, more are asked for."""
    if not scope.count:
        return {}
    if scope.few is not None:
        return meaning.nearest(limit, scope.postings.vector_keys.take(scope.few).tolist())
    return meaning.nearest(limit * scope.postings.chunk_count // scope.count, None)


def _closeness(known: dict[int, float], keys: list[int], words: Floats) -> Floats:
    """Returns each chunk's closeness to the query, which is `known` by vector key.

    One that is not embedded yet is taken to be as close in meaning as it is in words, so that a new save can win.
    """
    closeness = np.maximum([known.get(key, 0.0) for key in keys], 0.0)
    if known and (missing := [number for number, key in enumerate(keys) if key not in known]):
        closeness[missing] = words[missing] / max(words.max(), 1e-9) * closeness.max()
    return closeness
