"""What speaks for or against each piece being the answer. `weights` says how much each signal counts."""

import numpy as np

from vault_sync.index.cues import asks_about_self, asks_amount, asks_when
from vault_sync.index.postings import KeywordScores, Mask
from vault_sync.index.sequence import Rows
from vault_sync.index.terms import tokenize
from vault_sync.search.layout import Layout
from vault_sync.search.weights import Signals

_USUAL_SIZE = 500  # of a chunk, in characters
_LEAST_SIZE = 20  # characters that every piece is counted as longer by
_CLEARLY_FIRST_PERSON = 3  # words
_EARLY_LINES = 10


def form_signals(rows: Rows, layout: Layout, query: str) -> Signals:
    """Returns, for every piece, the signals that tell what kind of text it is."""
    return {
        **_answer_signals(rows, layout, query),
        "asks": rows.asks[layout.row],
        "leads_in": rows.leads_in[layout.row],
        "is_list": rows.is_list[layout.row],
        "share_of_chunk": np.log((layout.size + _LEAST_SIZE) / (layout.chunk_size + _LEAST_SIZE)),
        # A stub of a section seldom answers, but a note may well be one line.
        "chunk_size": np.log(np.maximum(layout.chunk_length + _LEAST_SIZE, _USUAL_SIZE / layout.note_size)),
        "is_properties": layout.is_properties,
    }


def word_signals(rows: Rows, layout: Layout, covered: Mask, keywords: KeywordScores) -> Signals:
    """Returns the signals that tell where the query's words stand. `covered` says which of them each chunk has."""
    weights = np.array(keywords.weights)
    in_names, in_headings = rows.has[rows.firsts], rows.has[rows.firsts + 1]
    # A word of the title or the headings is as true of one piece as of the next.
    is_open = ~(in_names | in_headings)[layout.chunk]
    own = rows.has[layout.row] & is_open
    before = rows.has[layout.row_before] & is_open & (layout.row_before != layout.row)[:, None]
    plain = np.array([0.0 if term.is_grammar else term.weight for term in keywords.terms])
    rare_here = weights * np.log1p(len(own) / (1 + own.sum(axis=0)))
    return {
        "covered": (covered @ weights)[layout.chunk],
        # Squared: a title with one word of a question says little, and one with all of it is what was asked for.
        "in_names": (in_names @ weights)[layout.chunk] ** 2,
        "in_headings": (in_headings @ weights)[layout.chunk],
        "own_words": own @ plain / (plain.sum() or 1),
        "own_rare_words": own @ rare_here / (rare_here.sum() or 1),
        "in_address": (rows.has_in_address[layout.row] & is_open & ~own) @ weights,
        "words_before": (before & ~own) @ weights,
        "question_before": before @ weights * rows.asks[layout.row_before],
        # A term being defined, a key before its value, a speaker, the first cell of a row.
        "opens_with_word": np.append(plain > 0, False)[rows.opener[layout.row]],
    }


def _answer_signals(rows: Rows, layout: Layout, query: str) -> Signals:
    """Returns the signals that tell whether a piece is the kind of answer that the query asks for."""
    signals = {}
    if asks_when(tokenize(query.lower())):
        signals["tells_when"] = rows.tells_time[layout.row].astype(float)
    if asks_amount(query):
        # The number of a list's item is no amount.
        signals["tells_amount"] = (rows.tells_number & ~rows.is_list)[layout.row].astype(float)
    if asks_about_self(query):
        # What people did or have, they tell in the first person, often with its time and when a talk begins.
        account = np.clip(rows.first_person[layout.row], 0, _CLEARLY_FIRST_PERSON) / _CLEARLY_FIRST_PERSON
        signals["own_account"] = np.sqrt(account)
        signals["own_account_with_time"] = np.sign(account) * rows.tells_time[layout.row]
        signals["own_account_early"] = np.sign(account) * (layout.chunk_line <= _EARLY_LINES)
        signals["to_the_reader"] = (rows.first_person[layout.row] < 0).astype(float)
    return signals
