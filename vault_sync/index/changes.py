"""Tells whoever derives something from the notes which of them have changed."""

import threading
from collections.abc import Iterable


class ChangedPaths:
    """The paths that the catalog has stored, moved or removed since they were last taken."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._paths: set[str] | None = None

    def add(self, paths: Iterable[str] | None) -> None:
        """With None, any note may have changed."""
        with self._lock:
            if paths is None or self._paths is None:
                self._paths = None
            else:
                self._paths.update(paths)

    def take(self) -> set[str] | None:
        """Returns the paths and forgets them. Returns None if any note may have changed, as at first."""
        with self._lock:
            paths, self._paths = self._paths, set()
        return paths
