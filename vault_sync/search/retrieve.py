"""One search, from the query to the reply."""

from collections.abc import Sequence

from vault_sync.errors import ModelError, StoreError
from vault_sync.index.catalog import Catalog
from vault_sync.index.terms import query_terms
from vault_sync.index.vectors import Meaning, VectorIndex
from vault_sync.search.filters import Filters, allowed_slots, known_projects
from vault_sync.search.passages import choose_passages
from vault_sync.search.ranking import NoteHit, literal_scores, rank
from vault_sync.search.reply import Reply, render_notice
from vault_sync.tokens import reply_tokens

MOST_NOTES = 4
CLOSE_TO_BEST = 0.88
ENOUGH_KEYWORDS = 0.25
ENOUGH_MEANING = 0.3
_EMBEDDED_CHARACTERS = 1500


def retrieve(
    catalog: Catalog,
    vectors: VectorIndex | None,
    query: str,
    filters: Filters,
    limit: int | None,
    max_tokens: int,
    known_faults: Sequence[str] = (),
) -> Reply:
    terms = query_terms(query)
    notices = list(known_faults)

    def ranked(meaning: Meaning | None) -> tuple[list[NoteHit], list[float]]:
        with catalog.lock:
            postings, allowed = catalog.postings, allowed_slots(catalog, filters)
        if filters.narrows and not allowed.any():
            notices.append(_nothing_passes(catalog, filters))
        keywords = postings.score(terms) if terms else literal_scores(catalog, postings, query)
        return rank(catalog, postings, allowed, keywords, meaning, limit or MOST_NOTES), keywords.weights

    found = None
    if vectors is None:
        notices.append("Keywords only: no model is set. `vault-sync models use built-in` adds search by meaning.")
    elif terms:
        try:
            with vectors.searching(query[:_EMBEDDED_CHARACTERS]) as meaning:
                found = ranked(meaning)
            notices += _embedding_progress(catalog, vectors)
        except (ModelError, StoreError) as error:
            notices.append(f"Keywords only: {error}")
    hits, weights = found or ranked(None)
    if limit is None:
        hits = _those_that_answer(hits, has_meaning=found is not None)
    notices = _within(notices, max_tokens // 2)
    budget = max_tokens - sum(reply_tokens(render_notice(notice)) + 1 for notice in notices)
    return Reply(tuple(choose_passages(hits, terms, weights, budget)), tuple(notices), found is not None)


def _those_that_answer(hits: list[NoteHit], has_meaning: bool) -> list[NoteHit]:
    enough = ENOUGH_KEYWORDS if has_meaning else ENOUGH_KEYWORDS / 2
    relevant = [hit for hit in hits if hit.keyword_share >= enough or hit.meaning >= ENOUGH_MEANING]
    return [hit for hit in hits if relevant and hit.score >= CLOSE_TO_BEST * hits[0].score]


def _embedding_progress(catalog: Catalog, vectors: VectorIndex) -> list[str]:
    if vectors.is_current:
        return []
    share = vectors.done() / max(int(catalog.postings.alive.sum()), 1)
    return [f"Still embedding, {share:.0%} done: the rest is found by keywords only."] if share < 0.9 else []


def _nothing_passes(catalog: Catalog, filters: Filters) -> str:
    projects = known_projects(catalog)
    if filters.project and filters.project not in projects:
        return f"There is no project {filters.project!r}. Projects: {', '.join(projects[:20]) or 'none'}."
    return "No note passes these filters."


def _within(notices: list[str], tokens: int) -> list[str]:
    """A fault is always named, but its details must not push the passages out of a small budget."""
    room = tokens * 4 // max(len(notices), 1)
    return [n if len(n.encode()) <= room else n.encode()[: room - 3].decode(errors="ignore") + "…" for n in notices]
