"""One search, from the query to the reply."""

from collections.abc import Callable, Sequence

from vault_sync.errors import ModelError, StoreError
from vault_sync.index.catalog import Catalog
from vault_sync.index.postings import KeywordScores
from vault_sync.index.terms import query_terms
from vault_sync.index.vectors import Meaning, VectorIndex
from vault_sync.search.candidates import literal_scores
from vault_sync.search.filters import Filters, known_projects, scope_of
from vault_sync.search.passages import choose_passages
from vault_sync.search.ranking import USUAL_CHUNKS, NoteHit, rank
from vault_sync.search.reply import Reply, render_notice
from vault_sync.tokens import abridged, reply_tokens

MOST_NOTES = 4
CLOSE_TO_BEST = 2.0  # in worth
_TOKENS_PER_CHUNK = 50  # A large budget can show more chunks than are usually read.
# The least score that counts as an answer. Low, since to deny what the vault holds is the worse mistake.
ENOUGH_BY_KEYWORDS = 0.2
ENOUGH_BY_MEANING = 0.4
ENOUGH_BY_MEANING_ALONE = 0.22
_EMBEDDED_CHARACTERS = 1500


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
) -> Reply:
    terms = query_terms(query)
    notices = list(known_faults)

    def ranked(meaning: Meaning | None) -> tuple[list[NoteHit], KeywordScores]:
        scope = scope_of(catalog, filters, query)
        postings = scope.postings
        if filters.narrows and not scope.allowed.any():
            notices.append(_nothing_passes(catalog, filters))
        keywords = postings.score(terms) if terms else literal_scores(catalog, postings, query)
        chunks = max(USUAL_CHUNKS, 3 * (limit or 0), max_tokens // _TOKENS_PER_CHUNK)
        return rank(catalog, scope, keywords, meaning, limit or MOST_NOTES, chunks), keywords

    found, enough = None, ENOUGH_BY_KEYWORDS
    if vectors is None:
        notices.append("Keywords only: no model is set. `vault-sync models use built-in` adds search by meaning.")
    elif terms:
        try:
            with vectors.searching(query[:_EMBEDDED_CHARACTERS]) as meaning:
                found = ranked(meaning)
            embedded = vectors.share_done
            enough += ENOUGH_BY_MEANING * meaning.trust * embedded
            if embedded < 0.9 and catalog.postings.chunk_count:
                notices.append(f"Still embedding, {embedded:.0%} done: the rest is found by keywords only.")
        except (ModelError, StoreError) as error:
            notices.append(f"Keywords only: {error}")
    hits, keywords = found or ranked(None)
    hits = [hit for hit in hits if may_show(hit.path)]
    if limit is None:
        hits = [hit for hit in hits if hit.score >= hits[0].score - CLOSE_TO_BEST]
        if not any(hit.match >= enough or hit.closeness >= ENOUGH_BY_MEANING_ALONE for hit in hits):
            hits = []
    notices = _within(notices, max_tokens // 3)
    budget = max_tokens - sum(reply_tokens(render_notice(notice)) + 1 for notice in notices)
    results = choose_passages(hits, limit or 1, keywords, budget, remark_on)
    return Reply(tuple(results), tuple(notices), found is not None)


def _nothing_passes(catalog: Catalog, filters: Filters) -> str:
    projects = known_projects(catalog)
    if filters.project and filters.project not in projects:
        return f"There is no project {filters.project!r}. Projects: {', '.join(projects[:20]) or 'none'}."
    return "No note passes these filters."


def _within(notices: list[str], tokens: int) -> list[str]:
    """A fault is always named, but its details must not push the passages out of a small budget."""
    room = tokens * 4 // max(len(notices), 1)
    return [abridged(notice, room) for notice in notices]
