"""Boilerplate: the paragraphs and headings that many notes have word for word, as from a template.

Each piece and each chunk's headings have a fingerprint. Fingerprints are kept as postings are, in one sorted array,
so the notes that share one lie side by side.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vault_sync.index.terms import TERM_BITS

_FEW_NOTES = 3  # A fact may well stand in a session, a project's page and a topic note.
_MANY_NOTES = 12


@dataclass(frozen=True)
class Repeats:
    """A degree is 0 for text that few notes have, and rises to 1 for text that many have."""

    fingerprints: NDArray[np.int64]  # sorted; 0 and those with a degree above 0
    degrees: NDArray[np.float64]
    by_slot: NDArray[np.float64]  # the mean degree of each chunk's text
    kinds: NDArray[np.int64]  # by slot: the fingerprint of the chunk's largest repeated part, or 0

    def degrees_of(self, fingerprints: NDArray[np.int64]) -> NDArray[np.float64]:
        places = self.fingerprints.searchsorted(fingerprints, "right") - 1
        return np.where(self.fingerprints[places] == fingerprints, self.degrees[places], 0.0)


def find_repeats(
    fingerprints: NDArray[np.int64], slots: NDArray[np.int64], sizes: NDArray[np.int64], note_ids: NDArray[np.int64]
) -> Repeats:
    """The first three arguments have an item for each fingerprint of a living chunk, sorted by it and then by slot."""
    is_first = np.diff(fingerprints, prepend=-1) != 0
    is_new_note = is_first | (np.diff(note_ids.take(slots), prepend=-1) != 0)
    group = is_first.cumsum() - 1
    notes = np.bincount(group, is_new_note)
    repeated = np.flatnonzero(notes > _FEW_NOTES)
    degrees = np.zeros(len(notes))
    degrees[repeated] = np.minimum(np.log(notes[repeated] / _FEW_NOTES) / np.log(_MANY_NOTES / _FEW_NOTES), 1)
    totals = np.bincount(slots, sizes, len(note_ids))
    by_slot = np.bincount(slots, sizes * degrees.take(group), len(note_ids)) / np.maximum(totals, 1)
    kinds = np.zeros(len(note_ids), np.int64)
    parts = np.flatnonzero(degrees.take(group))
    np.maximum.at(kinds, slots[parts], sizes[parts] << TERM_BITS | fingerprints[parts])
    kinds &= (1 << TERM_BITS) - 1
    return Repeats(np.append(0, fingerprints[is_first][repeated]), np.append(0.0, degrees[repeated]), by_slot, kinds)
