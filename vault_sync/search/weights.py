"""What each signal adds to a piece's score, which is the logarithm of its odds of being the answer.

One set of weights serves every vault. `scripts/benchmark_quality.py --ablate` measures what each is good for.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vault_sync.index.postings import Floats

Signals = Mapping[str, NDArray[Any]]

WEIGHTS = {
    # Of a chunk
    "chunk_words": 0.5,
    "note_words": 2.2,
    "neighbour_words": 0.8,
    "chunk_meaning": 5.5,
    "note_meaning": 6.0,
    "meaning_for_want_of_words": 4.0,
    "note_size": -0.35,
    "chunk_boilerplate": -1.0,
    "chunk_in_first_person": 2.0,
    "in_period": 1.5,
    "favoured": 0.8,
    # Of a piece
    "covered": 3.3,
    "in_headings": 4.0,
    "in_names": 6.0,
    "own_words": 2.3,
    "own_rare_words": 2.3,
    "words_before": 2.0,
    "question_before": 2.2,
    "opens_with_word": 1.5,
    "tells_when": 2.5,
    "tells_amount": 1.5,
    "own_account": 4.5,
    "own_account_with_time": 1.0,
    "own_account_early": 1.5,
    "to_the_reader": -1.2,
    "in_address": 2.0,
    "asks": -0.3,
    "leads_in": -0.8,
    "is_list": -1.0,
    "share_of_chunk": 1.15,
    "chunk_size": 0.8,
    "is_properties": -1.0,
}


def weighed(signals: Signals) -> Floats:
    """Returns the weighted sum of the signals, which all have the same length."""
    weights = np.array([WEIGHTS[name] for name in signals])
    return np.asarray(weights @ np.array(list(signals.values()), np.float64))
