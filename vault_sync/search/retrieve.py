"""One search, from the query to the reply."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from vault_sync.errors import ModelError, StoreError
from vault_sync.index.catalog import Catalog
from vault_sync.index.meaning import Meaning
from vault_sync.index.postings import KeywordScores
from vault_sync.index.terms import query_terms
from vault_sync.index.vectors import VectorIndex
from vault_sync.search.breadth import breadth_of
from vault_sync.search.candidates import literal_scores
from vault_sync.search.filters import Filters, Scope, known_projects, scope_of
from vault_sync.search.own_life import subject_of
from vault_sync.search.passages import Budget, choose_passages
from vault_sync.search.ranking import NoteHit, NoteWasSavedError, rank
from vault_sync.search.reply import HOW_TO_READ_ON, Reply, render_notice
from vault_sync.search.sequel import with_sequel
from vault_sync.tokens import abridged, reply_tokens

_TOKENS_PER_CHUNK = 50  # A large budget can show more chunks than are usually read.
_CHUNKS_FOR_A_LIST = 40  # To put several notes in order, more than the best chunk of each must be read.
# The least score that counts as an answer. Low, since to deny what the vault holds is the worse mistake.
ENOUGH_BY_KEYWORDS = 0.2
ENOUGH_BY_MEANING = 0.4
ENOUGH_BY_MEANING_ALONE = 0.22
_EMBEDDED_CHARACTERS = 1500
_MOST_IN_USE = 2000  # chunks that a search moves to the front of the embedding queue
_RANKED_NOTES = 5  # A smaller limit ranks as many, so that it only shortens the list.
_RETRIES = 3
_TOKENS_PER_LISTED_NOTE = 60
_LEAST_FOR_HINT = 150  # tokens of a budget; a smaller one is all needed for the answer


def default_extra_tokens(limit: int | None) -> int:
    """Returns the room that a reply of the default size gains for the notes that `limit` adds to it."""
    return _TOKENS_PER_LISTED_NOTE * (limit - 1) if limit else 0


def retrieve(
    catalog: Catalog,
    vectors: VectorIndex | None,
    query: str,
    filters: Filters,
    limit: int | None,
    max_tokens: int,
    known_faults: Sequence[str],
    may_show: Callable[[str], bool],
    remark_on: Callable[[str], str] = lambda path: "",
    extra_tokens: int = 0,
) -> Reply:
    """Returns the passages that answer the query, in at most `max_tokens` and `extra_tokens` together.

    A `limit` is the number of notes to name. `extra_tokens` are only for those that it adds to the likely ones.
    """
    subject = subject_of(query)
    terms = query_terms(subject)
    notices = list(known_faults)
    breadth = breadth_of(query)
    for_a_list = max(_CHUNKS_FOR_A_LIST, 2 * limit) if limit and limit > 1 else 0
    breadth = replace(breadth, chunks=max(breadth.chunks, for_a_list, max_tokens // _TOKENS_PER_CHUNK))

    def ranked_once(meaning: Meaning | None, may_skip_saved: bool) -> tuple[list[NoteHit], KeywordScores, Scope]:
        scope = scope_of(catalog, filters, query)
        postings = scope.postings
        keywords = postings.score(terms, scope.only) if terms else literal_scores(catalog, postings, query)
        if vectors and not vectors.is_current:
            vectors.queue.prefer(_in_use(scope, keywords))
        count = max(limit or 0, _RANKED_NOTES)
        return rank(catalog, scope, query, keywords, meaning, count, breadth, may_skip_saved), keywords, scope

    def ranked(meaning: Meaning | None) -> tuple[list[NoteHit], KeywordScores, Scope]:
        for _ in range(_RETRIES):  # The note that is being written to is often the one that is looked for.
            with suppress(NoteWasSavedError):
                return ranked_once(meaning, may_skip_saved=False)
        return ranked_once(meaning, may_skip_saved=True)

    found, enough = None, ENOUGH_BY_KEYWORDS
    if vectors is None:
        notices.append("Keywords only: no model is set. `vault-sync models use built-in` adds search by meaning.")
    elif terms:
        try:
            with vectors.searching(subject[:_EMBEDDED_CHARACTERS]) as meaning:
                found = ranked(meaning)
            embedded = vectors.share_done
            enough += ENOUGH_BY_MEANING * meaning.trust * embedded
            if embedded < 0.9 and catalog.postings.chunk_count:
                notices.append(f"Still embedding, {embedded:.0%} done: the rest is found by keywords only.")
        except (ModelError, StoreError) as error:
            notices.append(f"Keywords only: {error}")
    hits, keywords, scope = found or ranked(None)
    if filters.narrows and not scope.count:
        notices.append(_nothing_passes(catalog, filters))
    likely = _likely(hits, breadth.margins, may_show)
    likely = likely[:limit] if any(_answers(hit, keywords, enough) for hit in likely) else []
    likely[:1] = [with_sequel(catalog, best, query) for best in likely[:1]]
    checked = {hit.path for hit in likely}
    listed = [hit for hit in hits[:limit] if hit.path in checked or may_show(hit.path)] if limit else []
    notices = _within(notices, max_tokens // 3)
    hint = HOW_TO_READ_ON if max_tokens >= _LEAST_FOR_HINT else ""
    tokens = max_tokens - sum(reply_tokens(render_notice(notice)) + 1 for notice in (*notices, hint) if notice)
    budget = Budget(tokens, extra_tokens, breadth)
    results = choose_passages(likely or listed[:1], listed, query, keywords, budget, remark_on)
    is_cut_short = any(result.is_excerpt for result in results)
    return Reply(tuple(results), tuple(notices), found is not None, hint if is_cut_short else "")


def _in_use(scope: Scope, keywords: KeywordScores) -> list[int]:
    """Returns the vector keys of the chunks that a search like this one would want, the most wanted last."""
    of_project = scope.only if scope.only is not None else scope.boosted.get("favoured", False)
    slots = (scope.allowed & ((keywords.by_slot > 0) | of_project)).nonzero()[0]
    wanted = keywords.by_slot[slots] + (of_project & scope.allowed)[slots]
    if len(slots) > _MOST_IN_USE:
        best = np.argpartition(-wanted, _MOST_IN_USE)[:_MOST_IN_USE]
        slots, wanted = slots[best], wanted[best]
    keys: list[int] = scope.postings.vector_keys[slots[wanted.argsort()]].tolist()
    return keys


def _likely(hits: Sequence[NoteHit], margins: Sequence[float], may_show: Callable[[str], bool]) -> list[NoteHit]:
    """Returns the best note and those close to it."""
    likely: list[NoteHit] = []
    for hit in hits:
        if likely and (len(likely) > len(margins) or hit.score < likely[0].score - margins[len(likely) - 1]):
            break
        if may_show(hit.path):
            likely.append(hit)
    return likely


def _answers(hit: NoteHit, keywords: KeywordScores, enough: float) -> bool:
    """Whether the note matches well enough to count as an answer. A chunk with every word does, however long it is."""
    has_words = [has for has, term in zip(hit.has.tolist(), keywords.terms, strict=True) if not term.is_grammar]
    return hit.match >= enough or hit.closeness >= ENOUGH_BY_MEANING_ALONE or bool(has_words and all(has_words))


def _nothing_passes(catalog: Catalog, filters: Filters) -> str:
    projects = known_projects(catalog)
    if filters.project and filters.project not in projects:
        return f"There is no project {filters.project!r}. Projects: {', '.join(projects[:20]) or 'none'}."
    return "No note passes these filters."


def _within(notices: list[str], tokens: int) -> list[str]:
    """Returns the notices, shortened so that they do not push the passages out of a small budget."""
    room = tokens * 4 // max(len(notices), 1)
    return [abridged(notice, room) for notice in notices]
