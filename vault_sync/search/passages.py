"""Spending a token budget on the pieces that are likeliest, for their size, to hold the answer."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vault_sync.index.postings import KeywordScores
from vault_sync.search.breadth import NARROW, Breadth
from vault_sync.search.excerpts import Quoter, best_stretch
from vault_sync.search.ranking import NoteHit, Piece
from vault_sync.search.reply import Result, render_result
from vault_sync.tokens import abridged, reply_tokens

_LABEL_TOKENS = 10
_SMALLEST_PIECE = 8
_CLOSE_TO_BEST = 1.0  # of a note's score
_LEAST_ROOM = 50  # tokens that the likely notes keep, however many others are to be named
_REMARK_BYTES = 300
_LEAST_REPEAT = 20  # characters
# An embedded picture, which tells a reader of text nothing.
_PICTURE = re.compile(
    r"[> ]*!\[(?:\[|[^\]]*\]\()[^\[\]]*\.(?:png|jpe?g|gif|svg|webp)\b[^\[\]]*(?:\]\]|\))(?:\s+\^[\w-]+)?"
)
_LABEL = re.compile(r"^(?:- |\**\w{1,10}:\** )")


@dataclass(frozen=True)
class Budget:
    tokens: int
    extra: int = 0  # more tokens, which only the notes that a limit adds may use
    breadth: Breadth = NARROW


class _Offer(NamedTuple):
    hit: NoteHit
    piece: Piece
    size: int  # in tokens
    deserved: int  # the most tokens that it may add to the reply, labels included


class _Shown(NamedTuple):
    pieces: tuple[Piece, ...]
    result: Result
    tokens: int


def choose_passages(
    likely: Sequence[NoteHit],
    listed: Sequence[NoteHit],
    query: str,
    keywords: KeywordScores,
    budget: Budget,
    remark_on: Callable[[str], str],
) -> list[Result]:
    """Returns the results of a reply, best note first.

    The first of the `likely` notes is always shown, and the pieces of all of them compete for the budget. The
    `listed` notes, which a caller asked for by a limit, then share what is left. So they take no room from the answer
    but the little that it needs to name them.
    """
    reply = _Draft(query, keywords, remark_on)
    to_name = sum(_least_tokens(hit) for hit in listed[1 if likely else 0 :])
    room = budget.tokens - min(max(to_name - budget.extra, 0), max(budget.tokens - _LEAST_ROOM, 0) // 2)
    if likely:
        reply.start_note(likely[0], room, room)
    for offer in _worth_showing(likely, budget, reply.quoter.shorten):
        reply.add_if_it_fits(offer, room)
    total = budget.tokens + budget.extra
    missing = [hit for hit in listed if hit.path not in reply.shown]
    for number, hit in enumerate(missing):
        reply.start_note(hit, (total - reply.tokens) // (len(missing) - number), total)
    in_order = dict.fromkeys(hit.path for hit in (*listed, *likely))
    return [reply.shown[path].result for path in in_order if path in reply.shown]


class _Draft:
    """A reply while it is put together. A `room` is the most that the whole of it may grow to."""

    def __init__(self, query: str, keywords: KeywordScores, remark_on: Callable[[str], str]) -> None:
        self.shown: dict[str, _Shown] = {}
        self.tokens = 0
        self.quoter = Quoter(query, keywords)
        self._keywords, self._remark_on = keywords, remark_on

    def start_note(self, hit: NoteHit, share: int, room: int) -> None:
        """Adds a note with its best piece, cut down to `share` tokens if need be."""
        self._start(hit, self._show(hit, hit.pieces[:1], ""), share, room)

    def _start(self, hit: NoteHit, whole: _Shown, share: int, room: int) -> None:
        piece, left = whole.pieces[0], room - self.tokens
        labels = whole.tokens - reply_tokens(whole.result.passages[0].text) + 1
        if labels > left and self.shown:
            return
        # Of a tight budget, a remark may take half.
        remark = _remark(self._remark_on(hit.path), (left - labels) // 2)
        shown = self._show(hit, (piece,), remark) if remark else whole
        if shown.tokens > share:
            labels += reply_tokens(f"[{remark}]\n") if remark else 0
            size = max(min(max(share - labels, _SMALLEST_PIECE), left - labels), 0)
            shown = self._show(hit, (best_stretch(piece, size, self._keywords),), remark)
        self._keep(shown)

    def add_if_it_fits(self, offer: _Offer, room: int) -> None:
        """Adds the piece whole, unless it repeats something or would add more tokens than it deserves."""
        hit, piece, size, deserved = offer
        left, before = min(room - self.tokens, deserved), self.shown.get(hit.path)
        least = size if before else size + reply_tokens(hit.path)
        if left < max(least, _SMALLEST_PIECE) or self._has(piece):
            return
        if before is None:
            if (whole := self._show(hit, (piece,), "")).tokens <= left:
                self._start(hit, whole, room - self.tokens, room)
            return
        grown = self._show(hit, (*before.pieces, piece), before.result.remark)
        if grown.tokens - before.tokens <= left:
            self._keep(grown)

    def _has(self, piece: Piece) -> bool:
        """Whether the piece or its text is shown. A sentence may stand in several places, each with its own label."""
        text = _LABEL.sub("", piece.text)
        return any(
            (other.chunk is piece.chunk and piece.start <= other.start <= other.end <= piece.end)
            or (len(text) >= _LEAST_REPEAT and text in other.text)
            for shown in self.shown.values()
            for other in shown.pieces
        )

    def _show(self, hit: NoteHit, pieces: tuple[Piece, ...], remark: str) -> _Shown:
        result = self.quoter.result_of(hit, pieces, remark)
        return _Shown(pieces, result, reply_tokens(render_result(result) + "\n\n"))

    def _keep(self, shown: _Shown) -> None:
        before = self.shown.get(shown.result.path)
        self.tokens += shown.tokens - (before.tokens if before else 0)
        self.shown[shown.result.path] = shown


def _least_tokens(hit: NoteHit) -> int:
    """Returns about what it takes to name a note with a few of its words."""
    label = " ".join((hit.path, hit.date, *hit.pieces[0].chunk.headings[-2:]))
    return reply_tokens(label) + _LABEL_TOKENS + _SMALLEST_PIECE


def _worth_showing(hits: Sequence[NoteHit], budget: Budget, shorten: Callable[[str], str]) -> list[_Offer]:
    """Returns the pieces that are likely enough for their size, the best value first."""
    breadth, best = budget.breadth, max((hit.score for hit in hits), default=0.0)
    total = sum(math.exp(hit.score - best) for hit in hits)
    valued = []
    for hit in hits:
        further = breadth.side_piece if hit.score < best - _CLOSE_TO_BEST else 1.0
        for number, piece in enumerate(hit.pieces):
            chance = math.exp(piece.score - best) / total * (further if number else breadth.best_piece)
            deserved = int(chance * budget.tokens / breadth.least_chance)
            if deserved < _LABEL_TOKENS:
                break
            text = piece.text
            size = reply_tokens(shorten(text))
            if size <= deserved and not _PICTURE.fullmatch(text):
                valued.append(_Offer(hit, piece, size, deserved))
    valued.sort(key=lambda offer: -offer.deserved / (offer.size + _LABEL_TOKENS))
    if breadth.each_note_first:
        valued.sort(key=lambda offer: offer.piece is not offer.hit.pieces[0])
    return valued


def _remark(text: str, tokens: int) -> str:
    size = min(tokens * 4 - len("[]\n"), _REMARK_BYTES)
    return abridged(" ".join(text.split()), size) if size > 8 else ""
