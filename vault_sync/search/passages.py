"""Spending a token budget on the pieces that are likeliest, for their size, to hold the answer."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from vault_sync.index import terms
from vault_sync.index.postings import KeywordScores
from vault_sync.index.sequence import terms_in
from vault_sync.search.ranking import NoteHit, Piece
from vault_sync.search.reply import Passage, Result, render_result
from vault_sync.tokens import abridged, clipped, reply_tokens

# A piece is shown if its chance, were it as long as the whole budget, would be this much.
LEAST_CHANCE = 0.1
_SCORE_SCALE = 7.0
_LABEL_TOKENS = 10
_SMALLEST_PIECE = 8
_HEADING_BYTES = 90
_REMARK_BYTES = 300
_LEAST_REPEAT = 20
_LABEL = re.compile(r"^(?:- |\**\w{1,10}:\** )")


@dataclass(frozen=True)
class _Shown:
    pieces: tuple[Piece, ...]
    result: Result
    tokens: int


def choose_passages(
    hits: Sequence[NoteHit],
    required: int,
    keywords: KeywordScores,
    budget: int,
    remark_on: Callable[[str], str],
) -> list[Result]:
    """The first `required` notes get their best piece, cut to their share if need be. The rest must earn their room."""
    shown: dict[int, _Shown] = {}

    def left() -> int:
        return budget - sum(entry.tokens for entry in shown.values())

    def admit(number: int, piece: Piece, share: int) -> None:
        hit = hits[number]
        whole = _show(hit, [piece], "")
        labels = whole.tokens - reply_tokens(piece.text) + 1
        if (labels if number < required else whole.tokens) > left() and shown:
            return
        # Of a tight budget, a remark may take half.
        if remark := _remark(remark_on(hit.path), (left() - labels) // 2):
            labels += reply_tokens(f"[{remark}]\n")
        elif whole.tokens <= share:
            shown[number] = whole
            return
        room = max(min(max(share - labels, _SMALLEST_PIECE), left() - labels), 0)
        shown[number] = _show(hit, [_shortened(piece, room, keywords)], remark)

    for number, hit in enumerate(hits[:required]):
        admit(number, hit.pieces[0], left() // (min(required, len(hits)) - number))
    for number, piece in _worth_showing(hits, budget):
        if (number < required and piece is hits[number].pieces[0]) or reply_tokens(piece.text) > left():
            continue
        if number not in shown:
            admit(number, piece, left())
            continue
        if _repeats(piece, shown[number].pieces):
            continue
        grown = _show(hits[number], [*shown[number].pieces, piece], shown[number].result.remark)
        if grown.tokens - shown[number].tokens <= left():
            shown[number] = grown
    return [shown[number].result for number in sorted(shown)]


def _worth_showing(hits: Sequence[NoteHit], budget: int) -> list[tuple[int, Piece]]:
    """With the number of each one's note, best value first."""
    best = max((hit.score for hit in hits), default=0.0)
    total = sum(math.exp(hit.score - best) for hit in hits)
    valued = []
    for number, hit in enumerate(hits):
        for piece in hit.pieces:
            chance = math.exp(piece.score - best) / total
            if chance * budget < LEAST_CHANCE * _LABEL_TOKENS:
                break
            valued.append((chance * budget / (reply_tokens(piece.text) + _LABEL_TOKENS), number, piece))
    valued.sort(key=lambda entry: -entry[0])
    return [(number, piece) for value, number, piece in valued if value >= LEAST_CHANCE]


def _repeats(piece: Piece, shown: Sequence[Piece]) -> bool:
    """A session's note has a sentence in its summary, its decisions and its dialogue, each with its own label."""
    text = _LABEL.sub("", piece.text)
    return len(text) >= _LEAST_REPEAT and any(text in other.text for other in shown)


def _remark(text: str, tokens: int) -> str:
    size = min(tokens * 4 - len("[]\n"), _REMARK_BYTES)
    return abridged(" ".join(text.split()), size) if size > 8 else ""


def _shortened(piece: Piece, tokens: int, keywords: KeywordScores) -> Piece:
    """The stretch of the piece that fits and holds most of the query."""
    text = piece.text
    if reply_tokens(text) <= tokens:
        return piece
    stride = max(len(text) * tokens // reply_tokens(text) // 2, 16)
    starts = [text.find(" ", at, at + stride // 2) + 1 or at if at else 0 for at in range(0, len(text), stride)]
    stretches = [clipped(text[start:], tokens * 4) for start in starts]
    stemmers = terms.languages_of(text)
    weighted = list(zip(keywords.terms, keywords.weights, strict=True))
    shares = [
        sum(weight for term, weight in weighted if not present.isdisjoint(term.forms))
        for present in (terms_in(stretch, stemmers) for stretch in stretches)
    ]
    best = shares.index(max(shares))
    start = piece.start + starts[best]
    return replace(piece, start=start, end=start + len(stretches[best]))


def _show(hit: NoteHit, pieces: Sequence[Piece], remark: str) -> _Shown:
    """Pieces that touch become one passage, and passages stand in the note's order."""
    runs: list[Piece] = []
    for piece in sorted(pieces, key=lambda piece: (piece.chunk_id, piece.start)):
        if runs and runs[-1].chunk is piece.chunk and not piece.chunk.text[runs[-1].end : piece.start].strip("\n\t >"):
            runs[-1] = Piece(piece.chunk, piece.chunk_id, runs[-1].start, piece.end, piece.score)
        else:
            runs.append(piece)
    result = Result(hit.path, hit.date, round(hit.score / _SCORE_SCALE, 4), tuple(map(_passage, runs)), remark)
    return _Shown(tuple(pieces), result, reply_tokens(render_result(result) + "\n\n"))


def _passage(piece: Piece) -> Passage:
    chunk, text = piece.chunk, piece.text
    first = chunk.line + chunk.text.count("\n", 0, piece.start)
    heading = "(properties)" if chunk.is_properties else _heading_label(chunk.headings)
    return Passage(heading, first, first + text.count("\n"), text)


def _heading_label(headings: tuple[str, ...]) -> str:
    """As much of the path as is cheap, the nearest heading first to stay."""
    while len(headings) > 1 and len(" > ".join(headings).encode()) > _HEADING_BYTES:
        headings = headings[1:]
    return abridged(" > ".join(headings), _HEADING_BYTES)
