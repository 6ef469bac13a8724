"""How close in meaning chunks are to one query."""

from collections.abc import Sequence
from dataclasses import dataclass

from vault_sync.index.languages import is_other_than_english, latin_share
from vault_sync.index.store import VectorStore
from vault_sync.index.vector_cache import VectorCache
from vault_sync.models.backend import Vectors
from vault_sync.models.calibration import Scale

_TRUST_IN_OTHER_SCRIPTS = 0.25  # To an English model, all Russian or all Chinese text looks much alike.
_TRUST_IN_OTHER_LANGUAGES = 0.5


@dataclass(frozen=True)
class Meaning:
    """A query's vector, and the means to compare chunks with it. Scores are about 0 for unrelated text, 1 at most."""

    vector: Vectors
    scale: Scale
    trust: float
    store: VectorStore
    cache: VectorCache

    def nearest(self, limit: int, among: Sequence[int] | None) -> dict[int, float]:
        cosines = self.store.nearest(self.vector, limit, among)
        return self._scaled(list(cosines), list(cosines.values()))

    def scores(self, keys: Sequence[int]) -> dict[int, float]:
        found, vectors = self.cache.matrix(keys)
        return self._scaled(found, vectors @ self.vector) if found else {}

    def _scaled(self, keys: list[int], cosines: Vectors | list[float]) -> dict[int, float]:
        return {key: self.trust * value for key, value in zip(keys, self.scale.closeness(cosines), strict=True)}


def trust_of_english_model(query: str) -> float:
    """Returns how much an English model's closeness counts for this query, from 0.25 to 1."""
    most = _TRUST_IN_OTHER_LANGUAGES if is_other_than_english(query) else 1.0
    return min(max(latin_share(query), _TRUST_IN_OTHER_SCRIPTS), most)
