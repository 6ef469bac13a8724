"""The candidate chunks as the catalog has them, and where each of their pieces stands."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vault_sync.index.catalog import IN_LIST, Catalog, split_headings
from vault_sync.index.postings import Ints, Mask, Postings
from vault_sync.index.sequence import HEAD_ROWS, Rows
from vault_sync.vault.chunks import Chunk

# Nothing, a heading with nothing under it, or only the properties that an app writes into each new note.
_NO_TEXT = re.compile(r"(?:#{1,6} .*)?")
_NO_PROPERTIES = re.compile(
    r"(?:\s*+(?:(?:created|modified|updated|date|title|id):.*+|[\w -]++:(?: *+\[\])? *+$))*+", re.M
)


@dataclass(frozen=True)
class StoredChunk:
    chunk_id: int
    path: str
    date: str
    chunk: Chunk
    sequence: bytes


@dataclass(frozen=True)
class Layout:
    """Each array has an item for each piece. Sizes are in characters, less the long addresses of links."""

    row: Ints
    chunk: Ints  # its number among the candidates
    start: Ints
    end: Ints
    row_before: Ints  # of the piece before it under the same heading, or else its own
    size: Ints
    chunk_size: Ints
    chunk_length: Ints  # with the addresses, since they too decide where a chunk ends
    chunk_line: Ints
    note_size: Ints  # in chunks
    is_properties: Mask
    is_in_empty_note: Mask


def load_chunks(catalog: Catalog, chunk_ids: list[int]) -> list[StoredChunk]:
    """Returns those of the chunks that still exist, in order of id."""
    rows = catalog.rows(
        "SELECT chunks.id, path, date, text, line, headings, is_properties, terms "
        f"FROM chunks JOIN notes ON notes.id = note WHERE chunks.id {IN_LIST} ORDER BY chunks.id",
        chunk_ids,
    )
    return [
        StoredChunk(chunk_id, path, day, Chunk(text, line, split_headings(headings), bool(is_properties)), sequence)
        for chunk_id, path, day, text, line, headings, is_properties, sequence in rows
    ]


def lay_out(rows: Rows, stored: Sequence[StoredChunk], slots: Ints, postings: Postings) -> Layout:
    counts = np.append(rows.firsts[1:], len(rows.has)) - rows.firsts - HEAD_ROWS
    chunk = np.arange(len(stored)).repeat(counts)
    row = np.arange(len(chunk)) + HEAD_ROWS * (chunk + 1)
    lasts = counts.cumsum() - 1
    firsts = lasts - counts + 1
    start = rows.starts[row]
    end = np.append(start[1:], 0)
    end[lasts] = [len(entry.chunk.text) for entry in stored]
    size = np.where(rows.sizes[row] > 0, rows.sizes[row], end - start)
    row_before = row - 1
    row_before[firsts] = np.where(_follows(stored, slots.tolist()), row[firsts - 1], row[firsts])
    note_sizes = postings.note_sizes[postings.note_ids[slots]].astype(np.int64)
    return Layout(
        row=row,
        chunk=chunk,
        start=start,
        end=end,
        row_before=row_before,
        size=size,
        chunk_size=np.add.reduceat(size, firsts)[chunk],
        chunk_length=end[lasts][chunk],
        chunk_line=np.array([entry.chunk.line for entry in stored])[chunk],
        note_size=note_sizes[chunk],
        is_properties=np.array([entry.chunk.is_properties for entry in stored])[chunk],
        is_in_empty_note=np.array(_in_empty_notes(stored, note_sizes.tolist()))[chunk],
    )


def _follows(stored: Sequence[StoredChunk], slots: list[int]) -> list[bool]:
    """Returns for each chunk whether it carries on the section of the candidate before it."""
    sections = [(entry.path, entry.chunk.headings, entry.chunk.is_properties) for entry in stored]
    return [n > 0 and sections[n] == sections[n - 1] and slots[n] == slots[n - 1] + 1 for n in range(len(stored))]


def _in_empty_notes(stored: Sequence[StoredChunk], note_sizes: list[int]) -> list[bool]:
    """Returns for each chunk whether all the chunks of its note are here, and none of them says anything."""
    blank = [entry.path for entry in stored if _is_blank(entry.chunk)]
    return [blank.count(entry.path) == size for entry, size in zip(stored, note_sizes, strict=True)]


def _is_blank(chunk: Chunk) -> bool:
    return bool((_NO_PROPERTIES if chunk.is_properties else _NO_TEXT).fullmatch(chunk.text))
