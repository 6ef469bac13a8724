"""Keeping text that many notes repeat, such as a template's, from crowding out the answer."""

import numpy as np

from vault_sync.index.postings import Floats, KeywordScores
from vault_sync.index.repeats import Repeats
from vault_sync.index.sequence import Rows
from vault_sync.search.layout import Layout

MATCH_LOST = 0.7  # of what a chunk scores for words that only its boilerplate has
_OF_HEADINGS = 0.7  # A repeated heading counts for more than repeated text, since it says what stands under it.
_EACH_COPY = 8.0


def boilerplate_penalty(
    rows: Rows, layout: Layout, matched: Floats, keywords: KeywordScores, repeats: Repeats
) -> Floats:
    """Returns what each piece loses. `matched` is what it scores for the query's words and meaning."""
    degrees = repeats.degrees_of(rows.fingerprints)
    if not degrees.any():
        return np.zeros(len(matched))
    degrees[rows.firsts + 1] *= _OF_HEADINGS
    weights = np.array(keywords.weights) * [not term.is_grammar for term in keywords.terms]
    everywhere = np.logical_or.reduceat(rows.has, rows.firsts) @ weights
    outside = np.maximum.reduceat(rows.has * (1 - degrees)[:, None], rows.firsts) @ weights
    borrowed = (everywhere - outside) / np.maximum(everywhere, 1e-9)
    own = degrees[layout.row]
    penalty = MATCH_LOST * np.maximum(borrowed[layout.chunk], own) * np.maximum(matched, 0)
    # Only the best copy of a piece keeps its place, so that the copies cannot fill a ranking.
    seen, fingerprints = set(), rows.fingerprints[layout.row].tolist()
    for piece in sorted(own.nonzero()[0].tolist(), key=lambda piece: -matched[piece]):
        if fingerprints[piece] in seen:
            penalty[piece] += _EACH_COPY * own[piece]
        seen.add(fingerprints[piece])
    return np.asarray(penalty)
