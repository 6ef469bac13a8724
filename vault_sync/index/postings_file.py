"""The postings as a file, since counting them again from a large vault's chunks would be half of a start."""

import os
from dataclasses import fields
from functools import partial
from pathlib import Path

import numpy as np

from vault_sync.index.postings import Postings

FORMAT = 2  # Raise it with any change to the arrays of `Postings`.
_ARRAYS = [field.name for field in fields(Postings)]


def write_postings(file: Path, postings: Postings, mark: str) -> None:
    """In place: the zip format's checksums tell a torn file."""
    postings = postings.without_dead_words()
    with open(file, "wb", opener=partial(os.open, mode=0o600)) as stream:
        np.savez(stream, version=FORMAT, mark=mark, **{name: getattr(postings, name) for name in _ARRAYS})


def read_postings(file: Path, mark: str) -> Postings | None:
    """None unless the file is whole, and was written with this mark."""
    try:
        with file.open("rb") as stream, np.load(stream) as saved:
            is_ours = saved["version"] == FORMAT and saved["mark"] == mark
            return Postings(*(saved[name] for name in _ARRAYS)) if is_ours else None
    except Exception:  # Damage shows as any of half a dozen errors, and the chunks can stand in for the file.
        return None
