"""What each signal adds to a piece's worth, which is the logarithm of its odds of being the answer.

One set of weights serves every vault. `scripts/benchmark_quality.py --ablate` measures what each is good for.
"""

from collections.abc import Mapping

from vault_sync.index.postings import Floats

Signals = Mapping[str, Floats]

WEIGHTS = {
    # Of a chunk
    "chunk_words": 0.5,
    "note_words": 2.2,
    "neighbour_words": 0.8,
    "chunk_meaning": 4.5,
    "note_meaning": 6.0,
    "meaning_for_want_of_words": 4.0,
    "note_size": -0.35,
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
    "share_of_chunk": 1.0,
    "chunk_size": 0.8,
    "is_properties": -1.0,
}


def weighed(signals: Signals) -> Floats:
    first, *rest = (WEIGHTS[name] * values for name, values in signals.items())
    return sum(rest, first)
