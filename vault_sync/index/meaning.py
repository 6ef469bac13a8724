"""How close in meaning chunks are to one query."""

from collections.abc import Sequence
from dataclasses import dataclass

from vault_sync.index.languages import is_other_than_english, latin_share
from vault_sync.index.store import VectorStore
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

    def nearest(self, limit: int, among: Sequence[int] | None) -> dict[int, float]:
        cosines = self.store.nearest(self.vector, limit, among)
        values = self.scale.closeness(list(cosines.values()))
        return {key: self.trust * value for key, value in zip(cosines, values, strict=True)}

    def scores(self, keys: Sequence[int]) -> dict[int, float]:
        """Returns the closeness of those of the chunks that are embedded."""
        return self.nearest(len(keys), keys) if keys else {}


def trust_of_english_model(query: str) -> float:
    """Returns how much an English model's closeness counts for this query, from 0.25 to 1."""
    most = _TRUST_IN_OTHER_LANGUAGES if is_other_than_english(query) else 1.0
    return min(max(latin_share(query), _TRUST_IN_OTHER_SCRIPTS), most)
