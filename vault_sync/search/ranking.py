"""Scoring each piece of the candidate chunks, and ranking notes by their pieces."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vault_sync.index.catalog import Catalog
from vault_sync.index.meaning import Meaning
from vault_sync.index.postings import Floats, KeywordScores, Mask
from vault_sync.index.sequence import read_rows
from vault_sync.search.boilerplate import boilerplate_penalty
from vault_sync.search.breadth import NARROW, Breadth
from vault_sync.search.candidates import find_candidates
from vault_sync.search.filters import Scope
from vault_sync.search.layout import Layout, StoredChunk, lay_out, load_chunks
from vault_sync.search.signals import form_signals, word_signals
from vault_sync.search.weights import weighed
from vault_sync.vault.chunks import Chunk

SURER_WITHOUT_MEANING = 0.4  # Words and meaning mostly agree, so where only words speak, they say more.
_SPARE_NOTES = 3
_CHUNKS_WITHOUT_MEANING = 18  # Words alone choose candidates less well, and there is no embedding to wait for.
_HOPELESS = 7.0  # So far below its note's score, a piece is not shown within any budget.
_EMPTY_BEHIND = 4.0

_Scored = tuple[int, int, int, float]  # a piece: the number of its chunk, its start, its end and its score


class NoteWasSavedError(Exception):
    """A candidate's note changed during the search."""


class Piece(NamedTuple):
    chunk: Chunk
    chunk_id: int
    start: int
    end: int
    score: float

    @property
    def text(self) -> str:
        return self.chunk.text[self.start : self.end]


@dataclass(frozen=True)
class NoteHit:
    path: str
    date: str
    score: float  # of all its pieces together
    scored: Sequence[_Scored]  # its likely pieces, best first
    stored: Sequence[StoredChunk]  # all the candidates
    match: float  # of its best chunk: see `Candidates.match`
    closeness: float  # of its closest chunk, by meaning alone
    has: Mask  # which terms of the query stand in the chunk of its best piece, or above it
    chunks: int  # how many the whole note has

    @cached_property
    def pieces(self) -> tuple[Piece, ...]:
        """Best first. They are cut out only for a note that may be shown."""
        return tuple([_trimmed(self.stored[number], start, end, score) for number, start, end, score in self.scored])


def rank(
    catalog: Catalog,
    scope: Scope,
    query: str,
    keywords: KeywordScores,
    meaning: Meaning | None,
    count: int,
    breadth: Breadth = NARROW,
    may_skip_saved: bool = True,
) -> list[NoteHit]:
    """Returns the best `count` notes, best first.

    A note saved since the scope was taken has lost its old chunks. It is left out, or else NoteWasSavedError is raised.
    """
    postings = scope.postings
    chunks = breadth.chunks if meaning else max(breadth.chunks, _CHUNKS_WITHOUT_MEANING)
    found = find_candidates(scope, keywords, meaning, count + _SPARE_NOTES, chunks)
    chunk_ids = postings.chunk_ids[found.slots]
    stored = load_chunks(catalog, chunk_ids.tolist())
    if len(stored) < len(chunk_ids) and not may_skip_saved:
        raise NoteWasSavedError
    if not stored:
        return []
    present = chunk_ids.searchsorted([entry.chunk_id for entry in stored])
    rows = read_rows([entry.sequence for entry in stored], keywords.terms)
    layout = lay_out(rows, stored, found.slots[present], postings)
    covered = np.logical_or.reduceat(rows.has, rows.firsts)
    matched = found.score[present][layout.chunk] + weighed(word_signals(rows, layout, covered, keywords))
    score = matched + weighed(form_signals(rows, layout, query))
    score -= boilerplate_penalty(rows, layout, matched, keywords, postings.repeats)
    score *= breadth.sureness * (1 + SURER_WITHOUT_MEANING * (1 - (meaning.trust if meaning else 0)))
    _demote_empty_notes(score, layout, covered @ np.array([not term.is_grammar for term in keywords.terms], bool))

    match, closeness = found.match[present].tolist(), found.closeness[present].tolist()
    sizes = postings.note_sizes[postings.note_ids[found.slots[present]]].astype(int).tolist()
    hits = []
    for total, scored in _best_notes(score, layout, stored)[:count]:
        # As boilerplate, the text that matched may score below properties that did not. It is still the one to show.
        if stored[scored[0][0]].chunk.is_properties and not covered[scored[0][0]].any():
            scored = [piece for piece in scored if covered[piece[0]].any()] or scored
        best = scored[0][0]
        likely = [piece for piece in scored if piece[3] >= total - _HOPELESS] or scored[:1]
        best_match = max([match[piece[0]] for piece in scored])
        path, day = stored[best].path, stored[best].date
        hits.append(NoteHit(path, day, total, likely, stored, best_match, closeness[best], covered[best], sizes[best]))
    return hits


def _best_notes(score: Floats, layout: Layout, stored: Sequence[StoredChunk]) -> list[tuple[float, list[_Scored]]]:
    """Returns each note's score with its pieces. Both the notes and their pieces come best first."""
    order = np.argsort(-score, kind="stable")
    of_note: dict[str, list[_Scored]] = {}
    columns = (layout.chunk, layout.start, layout.end, score)
    for piece in zip(*(column[order].tolist() for column in columns), strict=True):
        of_note.setdefault(stored[piece[0]].path, []).append(piece)
    notes = [(_added_odds([piece[3] for piece in pieces]), pieces) for pieces in of_note.values()]
    return sorted(notes, key=lambda note: -note[0])


def _added_odds(scores: list[float]) -> float:
    """Returns the score of one of several pieces being the answer. The highest score must come first."""
    return scores[0] + math.log(sum([math.exp(score - scores[0]) for score in scores]))


def _demote_empty_notes(score: Floats, layout: Layout, has_word: Mask) -> None:
    """Lowers the notes that have no text below the best note that has both text and a word of the query."""
    if layout.is_in_empty_note.any():
        rivals = score[has_word[layout.chunk] & ~layout.is_in_empty_note]
        if len(rivals):
            np.minimum(score, rivals.max() - _EMPTY_BEHIND, out=score, where=layout.is_in_empty_note)


def _trimmed(stored: StoredChunk, start: int, end: int, score: float) -> Piece:
    """Returns the piece without the blank line that ends it, which in a callout is a lone `>`."""
    text = stored.chunk.text[start:end].rstrip()
    return Piece(stored.chunk, stored.chunk_id, start, start + len(text.removesuffix("\n>").rstrip()), score)
