"""The order in which chunks are embedded: first what searches have wanted, then the notes changed last."""

from collections import Counter

from vault_sync.index.catalog import IN_LIST, Catalog, split_headings
from vault_sync.index.entries import embedding_text

_WRITTEN_TOGETHER = 16
_BATCHES_SORTED_TOGETHER = 8
_ATTEMPTS_PER_CHUNK = 3


class EmbeddingQueue:
    """Chunks are named by their vector keys. Any thread may call `prefer` and `given_up`; one thread does the rest."""

    def __init__(self, catalog: Catalog) -> None:
        self.failures: Counter[int] = Counter()
        self._catalog = catalog
        self._waiting: dict[int, None] = {}  # The next one is last.
        self._preferred: list[int] = []

    def __len__(self) -> int:
        return len(self._waiting)

    def given_up(self) -> set[int]:
        """Returns the chunks that the model has failed on too often to be tried again."""
        return {key for key, count in list(self.failures.items()) if count >= _ATTEMPTS_PER_CHUNK}

    def plan(self, keys: list[int]) -> None:
        """Replaces what is waiting with these chunks."""
        newest_last = self._catalog.rows(
            f"SELECT vector FROM chunks JOIN notes ON notes.id = note WHERE vector {IN_LIST} "
            "GROUP BY vector ORDER BY max(modified), min(chunks.id) DESC",
            keys,
        )
        given_up = self.given_up()
        self._waiting = {key: None for (key,) in newest_last if key not in given_up}

    def prefer(self, keys: list[int]) -> None:
        """Moves these chunks to the front, the last of them first, before the next ones are taken."""
        self._preferred = keys

    def take(self, batch_size: int) -> list[dict[int, str]]:
        """Removes the next chunks, and returns their texts in batches. One that has failed before comes alone."""
        preferred, self._preferred = self._preferred, []
        for key in preferred:
            if key in self._waiting:
                self._waiting[key] = self._waiting.pop(key)
        keys = [self._waiting.popitem()[0]]
        count = 1 if self.failures[keys[0]] else max(batch_size * _BATCHES_SORTED_TOGETHER, _WRITTEN_TOGETHER)
        while self._waiting and len(keys) < count and not self.failures[next(reversed(self._waiting))]:
            keys.append(self._waiting.popitem()[0])
        texts = self._texts(keys)
        if batch_size > 1:  # A batch takes as long as its longest text.
            texts.sort(key=lambda entry: len(entry[1]))
        return [dict(texts[start : start + batch_size]) for start in range(0, len(texts), batch_size)]

    def _texts(self, keys: list[int]) -> list[tuple[int, str]]:
        rows = self._catalog.rows(
            f"SELECT vector, title, headings, text FROM chunks JOIN notes ON notes.id = note WHERE vector {IN_LIST}",
            keys,
        )
        texts = {key: embedding_text(title, split_headings(headings), text) for key, title, headings, text in rows}
        return [(key, texts[key]) for key in keys if key in texts]
