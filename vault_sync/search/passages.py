"""Spending a token budget on the parts of the best chunks that bear on the query."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from vault_sync.index import terms
from vault_sync.search.ranking import ChunkHit, NoteHit
from vault_sync.search.reply import Passage, Result, render_result
from vault_sync.tokens import reply_tokens
from vault_sync.vault.chunks import SENTENCE_END

PIECE_TOKENS = 100
# How much of a piece's worth it has just by being in its chunk, whatever its own words.
CHUNK_SHARE = 0.7
WORTH_SHOWING = 0.6
_PROPERTIES_WORTH = 0.85
_SMALLEST_PIECE = 8
_PARAGRAPH_END = re.compile(r"\n[ \t>]*\n")
_FENCE = re.compile(r"^[ \t>]*(?:```|~~~)", re.MULTILINE)


@dataclass(frozen=True, order=True)
class _Piece:
    note: int
    chunk: int
    start: int
    end: int
    worth: float


def choose_passages(
    hits: Sequence[NoteHit], query: Sequence[terms.QueryTerm], weights: Sequence[float], budget: int
) -> list[Result]:
    """Each note gets its best piece, cut to its share if need be; the best of the rest use what is left."""
    pieces = [
        piece
        for note, hit in enumerate(hits)
        for number, chunk in enumerate(hit.chunks)
        for piece in _pieces(note, number, chunk, query, weights)
    ]
    pieces.sort(key=lambda piece: -piece.worth)
    chosen: list[_Piece] = []
    for note in range(len(hits)):
        best = next(piece for piece in pieces if piece.note == note)
        used = _cost(hits, chosen)
        share = (budget - used) // (len(hits) - note)
        labels = _cost(hits, [replace(best, end=best.start)])
        room = min(max(share - labels, _SMALLEST_PIECE), budget - used - labels)
        if room >= 0 or not chosen:
            chosen.append(_shortened(hits, best, max(room, 0)))
            pieces.remove(best)
    shown = {piece.note for piece in chosen}
    enough = WORTH_SHOWING * chosen[0].worth if chosen else 0
    for piece in pieces:
        if piece.worth >= enough and piece.note in shown:
            mine = [other for other in chosen if other.note == piece.note]
            others = _cost(hits, [other for other in chosen if other.note != piece.note])
            if others + _cost(hits, [*mine, piece]) <= budget:
                chosen.append(piece)
    return _assemble(hits, chosen)


def _pieces(
    note: int, number: int, hit: ChunkHit, query: Sequence[terms.QueryTerm], weights: Sequence[float]
) -> list[_Piece]:
    text = hit.chunk.text
    spans = list(_spans(text, 0, len(text), 0)) or [(0, 0)]
    tokens = [terms.tokenize(text[start:end]) for start, end in spans]
    stemmers = terms.languages_of([token for piece in tokens for token in piece])
    shares = []
    for piece in tokens:
        present = set(terms.index_terms(piece, stemmers))
        shares.append(sum(w for term, w in zip(query, weights, strict=True) if not present.isdisjoint(term.forms)))
    best = max(shares) or 1.0
    worth = hit.score * (_PROPERTIES_WORTH if hit.chunk.is_properties else 1)
    return [
        _Piece(note, number, start, end, worth * (CHUNK_SHARE + (1 - CHUNK_SHARE) * share / best))
        for (start, end), share in zip(spans, shares, strict=True)
    ]


def _spans(text: str, start: int, end: int, kind: int) -> Iterator[tuple[int, int]]:
    """Paragraphs and code blocks; of a long one its lines; of a long line its sentences."""
    if kind == 3 or (kind and reply_tokens(text[start:end]) <= PIECE_TOKENS):
        if piece := text[start:end].rstrip():
            yield start + len(piece) - len(piece.lstrip("\n")), start + len(piece)
        return
    cuts = [match.end() for match in (_PARAGRAPH_END, re.compile("\n"), SENTENCE_END)[kind].finditer(text, start, end)]
    if kind == 0:
        cuts = [cut for cut in cuts if len(_FENCE.findall(text, 0, cut)) % 2 == 0]
    for first, last in pairwise([start, *cuts, end]):
        yield from _spans(text, first, last, kind + 1)


def _shortened(hits: Sequence[NoteHit], piece: _Piece, tokens: int) -> _Piece:
    text = hits[piece.note].chunks[piece.chunk].chunk.text[piece.start : piece.end]
    if reply_tokens(text) <= tokens:
        return piece
    kept = text.encode()[: tokens * 4].decode(errors="ignore")
    if (space := kept.rfind(" ")) > len(kept) // 2:
        kept = kept[:space]
    return replace(piece, end=piece.start + len(kept))


def _assemble(hits: Sequence[NoteHit], chosen: Sequence[_Piece]) -> list[Result]:
    """Pieces that touch become one passage, and a note's passages stand in the note's order."""
    results = []
    for note, of_note in groupby(sorted(chosen), lambda piece: piece.note):
        passages = []
        for number, of_chunk in groupby(of_note, lambda piece: piece.chunk):
            chunk = hits[note].chunks[number].chunk
            runs: list[list[int]] = []
            for piece in of_chunk:
                if runs and not chunk.text[runs[-1][1] : piece.start].strip():
                    runs[-1][1] = piece.end
                else:
                    runs.append([piece.start, piece.end])
            heading = "(properties)" if chunk.is_properties else " > ".join(chunk.headings)
            for start, end in runs:
                first, last = (chunk.line + chunk.text.count("\n", 0, at) for at in (start, end))
                passages.append(Passage(heading, first, last, chunk.text[start:end]))
        passages.sort(key=lambda passage: passage.first_line)
        results.append(Result(hits[note].path, hits[note].date, round(hits[note].score, 4), tuple(passages)))
    return results


def _cost(hits: Sequence[NoteHit], chosen: Sequence[_Piece]) -> int:
    return sum(reply_tokens(render_result(result) + "\n\n") for result in _assemble(hits, chosen))
