"""The chosen pieces of one note as a result: joined where they touch, labelled, and shortened where they must be."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from operator import attrgetter

from vault_sync.index import terms
from vault_sync.index.cues import asks_for_address
from vault_sync.index.postings import KeywordScores
from vault_sync.index.sequence import terms_in
from vault_sync.search.ranking import NoteHit, Piece
from vault_sync.search.reply import Passage, Result
from vault_sync.tokens import abridged, clipped, reply_tokens
from vault_sync.vault.addresses import shorten_addresses
from vault_sync.vault.filetypes import place_link

_SCORE_SCALE = 7.0
_HEADING_BYTES = 90
_SHORTEST_WORD_IN_LINK = 4
_IN_THE_NOTE = attrgetter("chunk_id", "start")


def _wanted_links(query: str, keywords: KeywordScores) -> Callable[[str], bool]:
    """Returns a test for the links whose address may be what the query is after."""
    if asks_for_address(query):
        return lambda link: True
    words = {term.token for term in keywords.terms if len(term.token) >= _SHORTEST_WORD_IN_LINK and not term.is_grammar}
    return lambda link: not words.isdisjoint(_words_of(link))


def _words_of(link: str) -> set[str]:
    tokens = terms.tokenize(link.lower())
    return {*tokens, *(part for token in tokens for part in token.replace("/", ".").split("."))}


class Quoter:
    """Makes the results of one reply. A note's result is made anew for each piece that it gains, but a passage once."""

    def __init__(self, query: str, keywords: KeywordScores) -> None:
        self.shorten = partial(shorten_addresses, is_wanted=_wanted_links(query, keywords))
        self._passages: dict[tuple[int, int, int], Passage] = {}

    def result_of(self, hit: NoteHit, pieces: Sequence[Piece], remark: str) -> Result:
        """Returns the pieces as passages, in the note's order."""
        runs = _joined(pieces)
        passages = tuple([self._passage(hit.path, run) for run in runs])
        is_whole = len(runs) == hit.chunks and all(run.text.strip() == run.chunk.text.strip() for run in runs)
        return Result(hit.path, hit.date, round(hit.score / _SCORE_SCALE, 4), passages, remark, not is_whole)

    def _passage(self, path: str, piece: Piece) -> Passage:
        if (place := (piece.chunk_id, piece.start, piece.end)) not in self._passages:
            chunk, text = piece.chunk, piece.text
            first = chunk.line + chunk.text.count("\n", 0, piece.start)
            heading = "(properties)" if chunk.is_properties else _label(path, chunk.headings)
            self._passages[place] = Passage(heading, first, first + text.count("\n"), self.shorten(text))
        return self._passages[place]


def _joined(pieces: Sequence[Piece]) -> list[Piece]:
    """Returns the pieces in the note's order. Those that touch become one."""
    runs: list[Piece] = []
    for piece in sorted(pieces, key=_IN_THE_NOTE):
        if runs and runs[-1].chunk is piece.chunk and not piece.chunk.text[runs[-1].end : piece.start].strip("\n\t >"):
            runs[-1] = Piece(piece.chunk, piece.chunk_id, runs[-1].start, piece.end, piece.score)
        else:
            runs.append(piece)
    return runs


def best_stretch(piece: Piece, tokens: int, keywords: KeywordScores) -> Piece:
    """Returns the stretch of the piece that fits in `tokens` and holds most of the query."""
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
    return piece._replace(start=start, end=start + len(stretches[best]))


@lru_cache(maxsize=256)
def _label(path: str, headings: tuple[str, ...]) -> str:
    """Returns a link to a PDF's page, or else the headings, without the outer ones if they are long."""
    if link := place_link(path, headings):
        return link
    while len(headings) > 1 and len(" > ".join(headings).encode()) > _HEADING_BYTES:
        headings = headings[1:]
    return abridged(" > ".join(headings), _HEADING_BYTES)
