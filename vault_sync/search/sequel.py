"""A match that only repeats the query, such as a command on a line of its own, is explained by the text after it."""

from dataclasses import replace

from vault_sync.index.catalog import Catalog
from vault_sync.index.terms import tokenize
from vault_sync.search.layout import load_chunks
from vault_sync.search.ranking import NoteHit

_MARKUP = 20  # characters that such a line may have besides the query's


def with_sequel(catalog: Catalog, hit: NoteHit, query: str) -> NoteHit:
    """Returns the hit, with the note's next chunk as its second piece if the best piece's chunk says nothing new."""
    best = hit.pieces[0]
    text = best.chunk.text
    if len(text) > len(query) + _MARKUP or not set(tokenize(text.lower())) <= set(tokenize(query.lower())):
        return hit
    for sequel in load_chunks(catalog, [best.chunk_id + 1]):
        if sequel.path == hit.path:
            # If it was a candidate too, its own pieces would repeat it.
            others = [piece for piece in hit.scored[1:] if hit.stored[piece[0]].chunk_id != sequel.chunk_id]
            whole = (len(hit.stored), 0, len(sequel.chunk.text), best.score)
            return replace(hit, scored=[hit.scored[0], whole, *others], stored=[*hit.stored, sequel])
    return hit
