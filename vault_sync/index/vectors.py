"""The vector index of one model: a thread keeps it equal to the catalog, and searches ask it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vault_sync import database
from vault_sync.errors import ModelError, StoreError, describe
from vault_sync.faults import log_survived
from vault_sync.index.catalog import Catalog
from vault_sync.index.embedding_queue import EmbeddingQueue
from vault_sync.index.meaning import Meaning, trust_of_english_model
from vault_sync.index.postings import Postings
from vault_sync.index.store import VectorStore, open_store
from vault_sync.index.vector_cache import VectorCache
from vault_sync.locations import VaultPaths, slug
from vault_sync.models.backend import Vectors
from vault_sync.models.embedder import Embedder
from vault_sync.models.supervisor import Supervisor
from vault_sync.settings import Settings

_START_PATIENCE = 4.0  # how long a search waits for a model or a store that is starting
_REFILL_BATCH = 128
_PRUNE_SECONDS = 600.0  # Pruning reads the whole cache, which is too much for every save.


def cache_file(vault_paths: VaultPaths, model: str) -> Path:
    return vault_paths.state / "vectors" / f"{slug(model.rpartition('/')[2], model)}.sqlite"


class VectorIndex:
    def __init__(
        self,
        vault_paths: VaultPaths,
        settings: Settings,
        catalog: Catalog,
        model: Supervisor,
        may_work: Callable[[], bool],
    ) -> None:
        self.model = model
        self.fault = ""
        self.paused = False
        self.queue = EmbeddingQueue(catalog)
        self.embedded = 0  # texts that the model was given since the start
        self._vault_paths, self._settings, self._catalog, self._may_work = vault_paths, settings, catalog, may_work
        self._cache_file = cache_file(vault_paths, settings.model)
        self._name = self._cache_file.stem
        self._cache = VectorCache(self._cache_file)
        self._store: VectorStore | None = None
        self._stored: set[int] = set()
        self._equal_to: Postings | None = None  # the chunks whose vectors the store is known to hold, and no others
        self._prune_at = 0.0
        self._loaded_probes: Vectors | None = None
        self._distrusted: VectorStore | None = None
        self._searches: set[int] = set()
        self._wake, self._store_tried = threading.Event(), threading.Event()
        self._asked, self._answered = 1, 0
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="vectors", daemon=True)
        self._thread.start()

    @property
    def is_current(self) -> bool:
        return self._answered == self._asked

    @property
    def skipped(self) -> int:
        return len(self.queue.given_up())

    def done(self) -> int:
        """How many chunks have a vector in Qdrant."""
        postings = self._catalog.postings
        if not self._stored:
            return 0
        return sum(map(self._stored.__contains__, postings.vector_keys[postings.alive].tolist()))

    @property
    def share_done(self) -> float:
        """About what share of the chunks have a vector. To count as `done` does would take longer than a search."""
        return 1.0 if self.is_current else min(len(self._stored) / max(self._catalog.postings.chunk_count, 1), 1.0)

    def notes_changed(self) -> None:
        self._asked += 1
        self._wake.set()

    def resume(self) -> None:
        """Try again at once, whatever went wrong before."""
        self.paused, self.fault = False, ""
        self.queue.failures.clear()
        self._distrusted = self._store  # Ask it again what it holds: someone may have emptied it.
        self.model.retry_now()
        self.notes_changed()

    def pause(self) -> bool:
        """Unload the model, and leave it so until the next search. Says whether it was running."""
        self.paused = True
        return self.model.unload()

    @contextmanager
    def searching(self, query: str, patience: float = _START_PATIENCE) -> Iterator[Meaning]:
        """Embeds the query, and pauses other embedding meanwhile. Raises ModelError or StoreError on a fault."""
        self._searches.add(threading.get_ident())
        if self.paused:
            self.paused = False
            self._wake.set()
        store = None
        try:
            embedder = self.model.get(patience)
            try:
                vector = embedder.embed_query(query)
            except ModelError as error:
                self.model.doubt(embedder, error)
                raise
            self._store_tried.wait(patience)
            self._check_identity(embedder)
            store = self._store
            if store is None or (store is self._distrusted and self.fault):
                raise StoreError(self.fault or "The vectors are not ready yet.")
            trust = 1.0 if embedder.is_multilingual else trust_of_english_model(query)
            yield Meaning(vector, embedder.calibration.of_queries, trust, store)
        except StoreError as error:
            if store and store is not self._distrusted:
                self._distrusted, self.fault = store, str(error)
                self.notes_changed()
            raise
        finally:
            self._searches.discard(threading.get_ident())

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self.model.close()
        self._thread.join(10)

    def _check_identity(self, embedder: Embedder) -> None:
        """Raises ModelError if the cached vectors are another model's, as after a file of that name was replaced."""
        self._loaded_probes = embedder.probes
        if not self._cache.belongs_to(embedder.probes):
            self.notes_changed()
            raise ModelError("The model is new, and the notes are being embedded with it.")

    def _run(self) -> None:
        pause = 0.0
        while not self._closing:
            self._wake.clear()
            asked = self._asked
            try:
                if self._catch_up(asked):
                    self._answered, self.fault, pause = asked, "", 0.0
                    if self._store:
                        self._store.tidy(lambda: not self._closing)
                    self._wake.wait()
                elif asked == self._asked:
                    self._wake.wait(None if self.paused else 0.05)
            except Exception as error:
                if self._closing:
                    break
                if self.paused and isinstance(error, ModelError):
                    continue  # The model was unloaded under it.
                if asked != self._asked and isinstance(error, ModelError) and self.model.state == "ready":
                    continue
                self._note_fault(error)
                pause = min(pause * 2 + 0.25, 60.0)
                self._wake.wait(pause)
        self._close_store()
        self._cache.close()

    def _note_fault(self, error: Exception) -> None:
        if describe(error) != self.fault:
            log_survived("vectors", error)
        self.fault = describe(error)
        if isinstance(error, StoreError):
            self._close_store()
        elif database.is_damage(error):
            with suppress(Exception):
                self._cache.close()
                database.delete(self._cache_file)
                self._cache = VectorCache(self._cache_file)
        self._store_tried.set()

    def _catch_up(self, asked: int) -> bool:
        """Makes the store equal to the catalog. Returns False if it gave way to other work before it was done."""
        # The cache remembers the model, which therefore need not start until there is work for it.
        probes = self._cache.probes if self._loaded_probes is None else self._loaded_probes
        if probes is None:
            if self.paused:
                return False
            probes = self.model.get(None).probes
        store = self._open(probes)
        if not self._may_work():
            return False
        postings = self._catalog.postings
        wanted, stale = self._difference(postings)
        if stale:
            store.remove(list(stale))
            self._stored -= stale
            if time.monotonic() >= self._prune_at:
                self._cache.prune(postings.vector_keys[postings.alive].tolist())
                self._prune_at = time.monotonic() + _PRUNE_SECONDS
        # In the notes' order, a project's vectors lie side by side, and a search of it reads them faster.
        missing = dict.fromkeys(postings.vector_keys[postings.slots_with(list(wanted - self._stored))].tolist())
        is_done = self._embed(store, self._refill(store, list(missing)), asked)
        if is_done and not self._closing and not self.skipped:
            self._equal_to = postings.without_words()
        return is_done

    def _difference(self, postings: Postings) -> tuple[set[int], set[int]]:
        """Returns the keys that the store may lack, and those to remove. After a save, only what changed is read."""
        earlier, self._equal_to = self._equal_to, None
        if earlier and (changes := postings.keys_changed_since(earlier)):
            return changes
        wanted = set(postings.vector_keys[postings.alive].tolist())
        return wanted, self._stored - wanted

    def _open(self, probes: Vectors) -> VectorStore:
        if not self._cache.belongs_to(probes):
            self._close_store()
            self._cache.start_for(probes)
        if self._store is None:
            self._store = open_store(
                self._vault_paths, self._settings, self._name, self._cache.generation, probes.shape[1]
            )
            self._distrusted = self._store
        if self._store is self._distrusted:
            self._stored, self._equal_to = self._store.keys(), None
            self._distrusted, self.fault = None, ""
        self._store_tried.set()
        return self._store

    def _close_store(self) -> None:
        store, self._store, self._stored = self._store, None, set()
        if store:
            store.close()

    def _refill(self, store: VectorStore, keys: list[int]) -> list[int]:
        """Give the store what the cache has, and return the rest."""
        for start in range(0, len(keys), _REFILL_BATCH):
            if not self._closing and (cached := self._cache.get(keys[start : start + _REFILL_BATCH])):
                store.add(cached)
                self._stored.update(cached)
        return [key for key in keys if key not in self._stored]

    def _embed(self, store: VectorStore, keys: list[int], asked: int) -> bool:
        """Embeds the chunks with these keys. Returns False if it stopped early."""
        self.queue.plan(keys)
        planned_at = time.monotonic()

        def should_stop() -> bool:
            # Planning has a cost too, so a stream of saves does not get a new plan for each.
            is_outdated = asked != self._asked and time.monotonic() > planned_at + 0.5
            return self._closing or self.paused or is_outdated

        while self.queue:
            if should_stop():
                return False
            embedder = self.model.get(None)
            self._check_identity(embedder)
            if not self._embed_some(embedder, store, self.queue.take(embedder.backend.batch_size), should_stop):
                return False
        return True

    def _embed_some(
        self, embedder: Embedder, store: VectorStore, batches: list[dict[int, str]], should_stop: Callable[[], bool]
    ) -> bool:
        """Embeds the batches, pausing for each search, and writes their vectors together. Returns whether all are."""
        made: dict[int, Vectors] = {}
        try:
            while batches and not should_stop():
                if self._searches or not self._may_work():
                    time.sleep(0.004)
                    continue
                batch = batches.pop(0)
                made.update(zip(batch, self._embed_batch(embedder, batch), strict=True))
        finally:
            if made:
                self._cache.put(list(made), made.values())
                store.add(made)
                self._stored.update(made)
                self.fault = ""
        return not batches

    def _embed_batch(self, embedder: Embedder, texts: dict[int, str]) -> Vectors:
        try:
            vectors = embedder.embed_documents(list(texts.values()))
        except ModelError as error:
            # A model that is down fails at its start, not here. So what fails here time and again is the text.
            self.queue.failures.update(() if self.paused else texts.keys())
            self.model.doubt(embedder, error)
            raise
        self.embedded += len(texts)
        return vectors
