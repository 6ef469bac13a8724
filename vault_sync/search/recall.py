"""A note for a prompt that did not ask for one. Most prompts have none, and a wrong one costs more than a missed one.

A search's score is a share of the query, so "try again" matches some note perfectly. Here a note must also share
enough words that name a subject, and the fewer they are, the closer it must be in meaning.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress

from vault_sync.errors import ModelError, StoreError
from vault_sync.index.catalog import Catalog
from vault_sync.index.terms import QueryTerm, query_terms
from vault_sync.index.vectors import VectorIndex
from vault_sync.search.filters import Filters, scope_of
from vault_sync.search.passages import Budget, choose_passages
from vault_sync.search.ranking import NoteHit, rank
from vault_sync.search.reply import Result

# Each row is enough: words of the subject that the chunk has, its share of the prompt's words, its closeness.
_CLEAR_BY_MEANING = ((2, 0.2, 0.6), (2, 0.35, 0.5), (3, 0.5, 0.38), (4, 0.85, 0.15))
_CLEAR_BY_KEYWORDS = ((3, 0.85, 0.0), (4, 0.7, 0.0), (6, 0.55, 0.0))
_FEWEST_WORDS = 2
_LEAST_KEYWORD_SCORE = 0.15
_READ_AT_EACH_END = 300  # characters: in a long paste, the request stands before it or after it
_TALK = (
    "yes yeah yep no nope ok okay sure please thanks thank sorry hi hello hey bye morning night today tomorrow now "
    "good great nice fine cool perfect awesome right wrong better best well really very much more less just also too "
    "again still yet already ever never always maybe all any some other another same one next last first here "
    "go going goes went keep carry continue proceed ahead try wait stop start hold skip done doing make made get got "
    "let lets look looks sound sounds seem seems think thought mean meant know see say said tell ask want need like "
    "love work works worked thing things something anything everything nothing whatever way time up down out off back "
    "am don doesn didn isn wasn won ll re ve"
)
_SMALL_TALK = frozenset(_TALK.split())


def recall(
    catalog: Catalog,
    vectors: VectorIndex | None,
    prompt: str,
    filters: Filters,
    max_tokens: int,
    may_show: Callable[[str], bool],
    remark_on: Callable[[str], str] = lambda path: "",
) -> Result | None:
    """Returns the one note that clearly suits the prompt, or None.

    It never waits for the model, and does not start one that the user has stopped.
    """
    vectors = None if vectors is None or vectors.paused else vectors
    if vectors:
        vectors.model.warm_up()
    text = _ends_of(prompt.strip())
    terms = query_terms(text)
    if sum(map(_subject_words, terms)) < _FEWEST_WORDS:
        return None
    scope = scope_of(catalog, filters, "")
    keywords = scope.postings.score(terms)
    if (keywords.by_slot * scope.allowed).max(initial=0) < _LEAST_KEYWORD_SCORE:
        return None  # No closeness could make up for it, so the model is spared.
    hits, is_understood = None, False
    if vectors:
        with suppress(ModelError, StoreError), vectors.searching(text, patience=0) as meaning:
            hits, is_understood = rank(catalog, scope, text, keywords, meaning, 1), meaning.trust > 0.5
    hits = rank(catalog, scope, text, keywords, None, 1) if hits is None else hits
    rules = _CLEAR_BY_MEANING if is_understood else _CLEAR_BY_KEYWORDS
    if not (hits and _is_clear(hits[0], terms, keywords.weights, rules) and may_show(hits[0].path)):
        return None
    return choose_passages(hits, [], text, keywords, Budget(max_tokens), remark_on)[0]


def _ends_of(prompt: str) -> str:
    if len(prompt) <= 2 * _READ_AT_EACH_END:
        return prompt
    return f"{prompt[:_READ_AT_EACH_END]}\n{prompt[-_READ_AT_EACH_END:]}"


def _subject_words(term: QueryTerm) -> float:
    is_letter = len(term.token) == 1 and term.token.isascii()
    return 0.0 if is_letter or term.token in _SMALL_TALK else term.words


def _is_clear(
    hit: NoteHit, terms: Sequence[QueryTerm], weights: Sequence[float], rules: Sequence[tuple[int, float, float]]
) -> bool:
    words, share = hit.has @ [_subject_words(term) for term in terms], hit.has @ weights
    return any(words >= least[0] and share >= least[1] and hit.closeness >= least[2] for least in rules)
