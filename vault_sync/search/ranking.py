"""Weighing each piece of the candidate chunks, and ranking notes by their pieces."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vault_sync.index.catalog import IN_LIST, Catalog, split_headings
from vault_sync.index.languages import asks_when
from vault_sync.index.postings import Floats, Ints, KeywordScores, Mask, Postings
from vault_sync.index.sequence import HEAD_ROWS, Rows, read_rows
from vault_sync.index.terms import QueryTerm
from vault_sync.index.vectors import Meaning
from vault_sync.search.candidates import find_candidates
from vault_sync.search.filters import Scope
from vault_sync.search.weights import Signals, weighed
from vault_sync.vault.chunks import Chunk

USUAL_CHUNKS = 10
SURER_WITHOUT_MEANING = 0.4  # Words and meaning mostly agree, so where only words speak, they say more.
_SPARE_NOTES = 3
_HOPELESS = 9.0  # so far below its note's best, a piece is not shown within any budget
_USUAL_SIZE = 500  # of a chunk, in characters
_LEAST_SIZE = 20  # characters that every piece is counted as longer by


@dataclass(frozen=True)
class Piece:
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
    pieces: tuple[Piece, ...]  # best first
    match: float  # of its best chunk: see `Candidates.match`
    closeness: float  # of its closest chunk, by meaning alone
    has: Mask  # which terms of the query stand in the chunk of its best piece, or above it


@dataclass(frozen=True)
class _Stored:
    chunk_id: int
    path: str
    date: str
    chunk: Chunk
    sequence: bytes


def rank(
    catalog: Catalog,
    scope: Scope,
    keywords: KeywordScores,
    meaning: Meaning | None,
    count: int,
    chunks: int = USUAL_CHUNKS,
) -> list[NoteHit]:
    """The best `count` notes."""
    found = find_candidates(scope, keywords, meaning, count + _SPARE_NOTES, chunks)
    chunk_ids = scope.postings.chunk_ids[found.slots]
    stored = _load(catalog, chunk_ids.tolist())
    if not stored:
        return []
    # A note saved since the scope was taken has new chunks, and its old ones are gone.
    present = chunk_ids.searchsorted([entry.chunk_id for entry in stored])
    rows = read_rows([entry.sequence for entry in stored], keywords.terms)
    layout = _lay_out(rows, stored, found.slots[present], scope.postings)
    covered = np.logical_or.reduceat(rows.has, rows.firsts)
    signals = _piece_signals(rows, layout, covered, keywords.terms, np.array(keywords.weights))
    score = weighed(found.signals)[present][layout.chunk] + weighed(signals)
    score *= 1 + SURER_WITHOUT_MEANING * (1 - (meaning.trust if meaning else 0))

    order = np.argsort(-score, kind="stable")
    of_note: dict[str, list[tuple[int, int, int, float]]] = {}
    columns = (layout.chunk, layout.start, layout.end, score)
    for piece in zip(*(column[order].tolist() for column in columns), strict=True):
        of_note.setdefault(stored[piece[0]].path, []).append(piece)
    totals = {path: float(np.logaddexp.reduce([piece[3] for piece in pieces])) for path, pieces in of_note.items()}
    match, closeness = found.match[present].tolist(), found.signals["note_meaning"][present].tolist()
    hits = []
    for path in sorted(totals, key=lambda path: -totals[path])[:count]:
        best = of_note[path][0][0]
        likely = (piece for piece in of_note[path] if piece[3] >= of_note[path][0][3] - _HOPELESS)
        pieces = tuple(_trimmed(stored[number], start, end, value) for number, start, end, value in likely)
        best_match = max(match[piece[0]] for piece in of_note[path])
        hits.append(NoteHit(path, stored[best].date, totals[path], pieces, best_match, closeness[best], covered[best]))
    return hits


@dataclass(frozen=True)
class _Layout:
    """Where each piece stands."""

    row: Ints
    chunk: Ints
    start: Ints
    end: Ints
    row_before: Ints  # of the piece before it under the same heading, or else its own
    chunk_size: Ints
    note_size: Floats  # in chunks
    is_properties: Floats


def _lay_out(rows: Rows, stored: Sequence[_Stored], slots: Ints, postings: Postings) -> _Layout:
    counts = np.diff(rows.firsts, append=len(rows.has)) - HEAD_ROWS
    chunk = np.repeat(np.arange(len(stored)), counts)
    row = np.arange(len(chunk)) + HEAD_ROWS * (chunk + 1)
    sizes = np.array([len(entry.chunk.text) for entry in stored])
    lasts = counts.cumsum() - 1
    start = rows.starts[row]
    end = np.append(start[1:], 0)
    end[lasts] = sizes
    sections = [(entry.path, entry.chunk.headings, entry.chunk.is_properties) for entry in stored]
    follows = [n > 0 and sections[n] == sections[n - 1] and slots[n] == slots[n - 1] + 1 for n in range(len(stored))]
    row_before, firsts = row - 1, lasts - counts + 1
    row_before[firsts] = np.where(follows, row[firsts - 1], row[firsts])
    is_properties = np.array([entry.chunk.is_properties for entry in stored], float)
    note_sizes = postings.note_sizes[postings.note_ids[slots]]
    return _Layout(row, chunk, start, end, row_before, sizes[chunk], note_sizes[chunk], is_properties[chunk])


def _piece_signals(rows: Rows, layout: _Layout, covered: Mask, query: Sequence[QueryTerm], weights: Floats) -> Signals:
    in_names, in_headings = rows.has[rows.firsts], rows.has[rows.firsts + 1]
    # A word of the title or the headings is as true of one piece as of the next.
    is_open = ~(in_names | in_headings)[layout.chunk]
    own = rows.has[layout.row] & is_open
    before = rows.has[layout.row_before] & is_open & (layout.row_before != layout.row)[:, None]
    plain = np.array([0.0 if term.is_grammar else term.weight for term in query])
    rare_here = weights * np.log1p(len(own) / (1 + own.sum(axis=0)))
    return {
        "covered": (covered @ weights)[layout.chunk],
        # Squared: a title with one word of a question says little, and one with all of it is what was asked for.
        "in_names": (in_names @ weights)[layout.chunk] ** 2,
        "in_headings": (in_headings @ weights)[layout.chunk],
        "own_words": own @ plain / (plain.sum() or 1),
        "own_rare_words": own @ rare_here / (rare_here.sum() or 1),
        "words_before": (before & ~own) @ weights,
        "question_before": before @ weights * rows.asks[layout.row_before],
        # A term being defined, a key before its value, a speaker, the first cell of a row.
        "opens_with_word": np.append(plain > 0, False)[rows.opener[layout.row]].astype(float),
        "tells_when": rows.tells_time[layout.row] * float(asks_when([term.token for term in query])),
        "share_of_chunk": np.log((layout.end - layout.start + _LEAST_SIZE) / (layout.chunk_size + _LEAST_SIZE)),
        # A stub of a section seldom answers, but a note may well be one line.
        "chunk_size": np.log(np.maximum(layout.chunk_size + _LEAST_SIZE, _USUAL_SIZE / layout.note_size)),
        "is_properties": layout.is_properties,
    }


def _trimmed(stored: _Stored, start: int, end: int, score: float) -> Piece:
    """Without the blank line that ends it, which in a callout is a lone `>`."""
    text = stored.chunk.text[start:end].rstrip()
    return Piece(stored.chunk, stored.chunk_id, start, start + len(text.removesuffix("\n>").rstrip()), score)


def _load(catalog: Catalog, chunk_ids: list[int]) -> list[_Stored]:
    rows = catalog.rows(
        "SELECT chunks.id, path, date, text, line, headings, is_properties, terms "
        f"FROM chunks JOIN notes ON notes.id = note WHERE chunks.id {IN_LIST} ORDER BY chunks.id",
        chunk_ids,
    )
    return [
        _Stored(chunk_id, path, day, Chunk(text, line, split_headings(headings), bool(is_properties)), sequence)
        for chunk_id, path, day, text, line, headings, is_properties, sequence in rows
    ]
