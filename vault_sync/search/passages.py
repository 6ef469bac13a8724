"""Spending a token budget on the parts of the best chunks that bear on the query."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from vault_sync.index import terms
from vault_sync.search.ranking import ChunkHit, NoteHit
from vault_sync.search.reply import Passage, Result, render_result
from vault_sync.tokens import abridged, clipped, reply_tokens
from vault_sync.vault.chunks import SENTENCE_END

PIECE_TOKENS = 100
# How much of a piece's worth it has just by being in its chunk, whatever its own words.
CHUNK_SHARE = 0.7
WORTH_SHOWING = 0.65
_PROPERTIES_WORTH = 0.85
_SMALLEST_PIECE = 8
_HEADING_BYTES = 90
_REMARK_BYTES = 300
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
    found: Sequence[NoteHit],
    query: Sequence[terms.QueryTerm],
    weights: Sequence[float],
    budget: int,
    remark_on: Callable[[str], str],
) -> list[Result]:
    """Each note gets its best piece, cut to its share if need be; the best of the rest use what is left."""
    hits = list(found)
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
        spare = budget - used - labels
        if spare >= 0 or not chosen:
            # Of a tight budget, a remark may take half.
            hits[note] = replace(hits[note], remark=_remark(remark_on(hits[note].path), spare // 2))
            labels = _cost(hits, [replace(best, end=best.start)])
            room = min(max(share - labels, _SMALLEST_PIECE), budget - used - labels)
            chosen.append(_shortened(hits, best, max(room, 0), query, weights))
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


def _remark(text: str, tokens: int) -> str:
    size = min(tokens * 4 - len("[]\n"), _REMARK_BYTES)
    return abridged(" ".join(text.split()), size) if size > 8 else ""


def _pieces(
    note: int, number: int, hit: ChunkHit, query: Sequence[terms.QueryTerm], weights: Sequence[float]
) -> list[_Piece]:
    text = hit.chunk.text
    spans = list(_spans(text, 0, len(text), 0)) or [(0, 0)]
    shares = query_shares([text[start:end] for start, end in spans], query, weights)
    best = max(shares) or 1.0
    worth = hit.score * (_PROPERTIES_WORTH if hit.chunk.is_properties else 1)
    return [
        _Piece(note, number, start, end, worth * (CHUNK_SHARE + (1 - CHUNK_SHARE) * share / best))
        for (start, end), share in zip(spans, shares, strict=True)
    ]


def query_shares(texts: list[str], query: Sequence[terms.QueryTerm], weights: Sequence[float]) -> list[float]:
    """How much of the query each of these neighbouring texts holds."""
    tokens = [terms.tokenize(text) for text in texts]
    stemmers = terms.languages_of([token for of_text in tokens for token in of_text])
    present = (set(terms.index_terms(of_text, stemmers)) for of_text in tokens)
    return [sum(w for term, w in zip(query, weights, strict=True) if not has.isdisjoint(term.forms)) for has in present]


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


def _shortened(
    hits: Sequence[NoteHit], piece: _Piece, tokens: int, query: Sequence[terms.QueryTerm], weights: Sequence[float]
) -> _Piece:
    """The stretch of the piece that fits and holds most of the query."""
    text = hits[piece.note].chunks[piece.chunk].chunk.text[piece.start : piece.end]
    if reply_tokens(text) <= tokens:
        return piece
    stride = max(len(text) * tokens // reply_tokens(text) // 2, 16)
    starts = [text.find(" ", at, at + stride // 2) + 1 or at if at else 0 for at in range(0, len(text), stride)]
    stretches = [clipped(text[start:], tokens * 4) for start in starts]
    shares = query_shares(stretches, query, weights)
    best = shares.index(max(shares))
    start = piece.start + starts[best]
    return replace(piece, start=start, end=start + len(stretches[best]))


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
            heading = "(properties)" if chunk.is_properties else _heading_label(chunk.headings)
            for start, end in runs:
                first, last = (chunk.line + chunk.text.count("\n", 0, at) for at in (start, end))
                passages.append(Passage(heading, first, last, chunk.text[start:end]))
        passages.sort(key=lambda passage: passage.first_line)
        hit = hits[note]
        results.append(Result(hit.path, hit.date, round(hit.score, 4), tuple(passages), hit.remark))
    return results


def _heading_label(headings: tuple[str, ...]) -> str:
    """As much of the path as is cheap, the nearest heading first to stay."""
    while len(headings) > 1 and len(" > ".join(headings).encode()) > _HEADING_BYTES:
        headings = headings[1:]
    return abridged(" > ".join(headings), _HEADING_BYTES)


def _cost(hits: Sequence[NoteHit], chosen: Sequence[_Piece]) -> int:
    return sum(reply_tokens(render_result(result) + "\n\n") for result in _assemble(hits, chosen))
