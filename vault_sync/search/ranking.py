"""Ranking notes by keywords and by meaning together.

Both scores are absolute (the share of the query that a text holds; how far its cosine is above unrelated text), so
their sum leans by itself on whichever matched this query well, and a low sum means that nothing answers.
"""

from dataclasses import dataclass

import numpy as np

from vault_sync.index.catalog import IN_LIST, Catalog, split_headings
from vault_sync.index.postings import Floats, Ints, KeywordScores, Mask, Postings
from vault_sync.index.vectors import Meaning
from vault_sync.search.filters import Scope
from vault_sync.vault.chunks import Chunk

CHUNK_WEIGHT = 0.5
NOTE_WEIGHT = 0.5
MEANING_WEIGHT = 1.6
FAVOUR = 1.08  # less than the gap at which a note is dropped, so that a favoured note never hides its equal
_CANDIDATES = 40
_CHUNKS_PER_NOTE = 4
_LIST_KEYS_UP_TO = 4000


@dataclass(frozen=True)
class ChunkHit:
    chunk: Chunk
    score: float


@dataclass(frozen=True)
class NoteHit:
    path: str
    date: str
    chunks: tuple[ChunkHit, ...]  # best first
    closeness: float  # of its closest chunk, by meaning alone
    remark: str = ""

    @property
    def score(self) -> float:
        return self.chunks[0].score


def rank(catalog: Catalog, scope: Scope, keywords: KeywordScores, meaning: Meaning | None, count: int) -> list[NoteHit]:
    """The best `count` notes."""
    postings, allowed = scope.postings, scope.allowed
    by_slot = np.where(allowed, keywords.by_slot, 0)
    combined = CHUNK_WEIGHT * by_slot + NOTE_WEIGHT * keywords.by_note[postings.note_ids] * allowed
    boost = np.ones(len(allowed)) if scope.favoured is None else np.where(scope.favoured, FAVOUR, 1.0)
    slots = _keyword_candidates(postings, combined * boost * (by_slot > 0), count)
    closeness = np.zeros(len(slots))
    if meaning:
        for depth in (1, 8, 64):  # Deeper only if a few long notes hold all the closest chunks.
            wanted = depth * (_CANDIDATES + 4 * count)
            nearest = _nearest(meaning, postings, allowed, wanted)
            slots = np.union1d(slots, _slots_of(catalog, postings, allowed, list(nearest)))
            if len(nearest) < wanted or len(np.unique(postings.note_ids[slots])) >= count:
                break
        closeness = _closeness(meaning, postings.vector_keys[slots].tolist(), by_slot[slots])
    scores = (combined[slots] + MEANING_WEIGHT * closeness) * boost[slots]
    per_note: dict[int, list[int]] = {}
    for position in np.argsort(-scores, kind="stable").tolist():
        note_id = int(postings.note_ids[slots[position]])
        if note_id in per_note or len(per_note) < count:
            per_note.setdefault(note_id, []).append(position)
    chunk_ids = postings.chunk_ids[slots].tolist()
    found = _load(catalog, [chunk_ids[p] for positions in per_note.values() for p in positions[:_CHUNKS_PER_NOTE]])
    hits = []
    for positions in per_note.values():
        # A note saved since `postings` was taken has new chunks, and these are gone.
        if present := [p for p in positions if chunk_ids[p] in found]:
            path, day, _ = found[chunk_ids[present[0]]]
            chunks = tuple(ChunkHit(found[chunk_ids[p]][2], float(scores[p])) for p in present)
            hits.append(NoteHit(path, day, chunks, float(closeness[present].max())))
    return hits


def literal_scores(catalog: Catalog, postings: Postings, query: str) -> KeywordScores:
    """For a query with no word in it, such as `*` or `=>`: the chunks that contain it."""
    ids = [chunk_id for (chunk_id,) in catalog.rows("SELECT id FROM chunks WHERE instr(text, ?) LIMIT 2000", query)]
    by_slot = np.isin(postings.chunk_ids, ids) / (1 + np.log1p(postings.lengths) / 10)
    return KeywordScores(by_slot, np.zeros(postings.note_ids.max(initial=0) + 1), [])


def _keyword_candidates(postings: Postings, scores: Floats, count: int) -> Ints:
    """The best chunks, and the best chunk of enough notes that one long note cannot crowd out the others."""
    best_of_note = np.zeros(postings.note_ids.max(initial=0) + 1)
    matched = np.flatnonzero(scores)
    np.maximum.at(best_of_note, postings.note_ids[matched], scores[matched])
    leaders = matched[scores[matched] == best_of_note[postings.note_ids[matched]]]
    leaders = leaders[np.unique(postings.note_ids[leaders], return_index=True)[1]]
    return np.union1d(_best(matched, scores, _CANDIDATES), _best(leaders, scores, 2 * count))


def _best(slots: Ints, scores: Floats, count: int) -> Ints:
    return slots if len(slots) <= count else slots[np.argpartition(-scores[slots], count)[:count]]


def _nearest(meaning: Meaning, postings: Postings, allowed: Mask, limit: int) -> dict[int, float]:
    """A narrow filter goes to Qdrant as a list of points; for a wide one it is cheaper to ask for more."""
    kept, total = int(allowed.sum()), int(postings.alive.sum())
    if kept < total / 2 and kept <= _LIST_KEYS_UP_TO:
        return meaning.nearest(limit, postings.vector_keys[allowed].tolist()) if kept else {}
    return meaning.nearest(limit * total // max(kept, 1), None)


def _slots_of(catalog: Catalog, postings: Postings, allowed: Mask, keys: list[int]) -> Ints:
    ids = np.array([i for (i,) in catalog.rows(f"SELECT id FROM chunks WHERE vector {IN_LIST}", keys)], np.int64)
    slots = postings.chunk_ids.searchsorted(ids)
    slots = slots[slots < len(allowed)]
    return slots[allowed[slots]]


def _closeness(meaning: Meaning, keys: list[int], keyword_scores: Floats) -> Floats:
    """A chunk that is not embedded yet is taken to be as close in meaning as it is in words, so a new save can win."""
    known = meaning.scores(keys)
    guesses = keyword_scores / max(keyword_scores.max(initial=0), 1e-9) * max(known.values(), default=0)
    return np.array([known.get(key, guess) for key, guess in zip(keys, guesses, strict=True)]).clip(0)


def _load(catalog: Catalog, chunk_ids: list[int]) -> dict[int, tuple[str, str, Chunk]]:
    rows = catalog.rows(
        "SELECT chunks.id, path, date, text, line, headings, is_properties FROM chunks JOIN notes ON notes.id = note "
        f"WHERE chunks.id {IN_LIST}",
        chunk_ids,
    )
    return {
        chunk_id: (path, day, Chunk(text, line, split_headings(headings), bool(is_properties)))
        for chunk_id, path, day, text, line, headings, is_properties in rows
    }
