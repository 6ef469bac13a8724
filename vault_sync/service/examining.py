"""The operation `examine`: the part of `doctor` that only the service can try."""

import os
import sqlite3
import time
from dataclasses import asdict
from functools import partial

from vault_sync.checks import Check, Note, checked
from vault_sync.errors import ModelError, NoteError, StoreError, VaultSyncError
from vault_sync.index.vectors import VectorIndex
from vault_sync.operations import Outcome
from vault_sync.service.engine import Engine
from vault_sync.service.scribe import visibility_of
from vault_sync.service.status import index_status
from vault_sync.vault.note import digest, read_bytes
from vault_sync.vault.scan import scan

_EVENT_SECONDS, _SETTLE_SECONDS, _MODEL_SECONDS = 3.0, 10.0, 10.0
_CHECKED_ELSEWHERE = ("index", "watcher", "vectors", "backup")
_FIX = "`vault-sync doctor --fix`"


def examine(engine: Engine, fix: bool = False) -> Outcome:
    checks = [
        checked("index", partial(_index, engine), partial(_reindex, engine) if fix else None),
        checked("watcher", partial(_watcher, engine)),
    ]
    if vectors := engine.vectors:
        mend = partial(_retry, vectors) if fix else None
        checks.append(checked("model", partial(_model, vectors), mend))
        checks += [checked("qdrant", partial(_qdrant, engine, vectors), mend)] if checks[-1].state != "fault" else []
    else:
        checks.append(Check("model", "note", "None is set, so search is by keywords only."))
    status = index_status(engine).data
    checks += [
        Check(part, "fault", fault) for part, fault in status["faults"].items() if part not in _CHECKED_ELSEWHERE
    ]
    checks += [Check("notes", "note", "{path}: {problem}".format(**warning)) for warning in status["warnings"][:20]]
    return Outcome("", {"checks": [asdict(check) for check in checks]})


def _watcher(engine: Engine) -> str:
    if engine.watcher.fault:
        raise VaultSyncError(f"{engine.watcher.fault} On Linux, raise fs.inotify.max_user_watches.")
    vault = engine.vault_paths.vault
    if not os.access(vault, os.W_OK):
        return Note("It cannot be tried in a read-only vault.")
    engine.heard_event.clear()
    status = vault.stat()
    os.utime(vault, ns=(status.st_atime_ns, status.st_mtime_ns))  # An event that changes nothing.
    if not engine.heard_event.wait(_EVENT_SECONDS):
        raise VaultSyncError(
            "A change in the vault brought no event, so saves may take five minutes to be found. "
            "On a network drive, start the service with WATCHFILES_FORCE_POLLING=1."
        )
    return "A change in the vault was noticed."


def _index(engine: Engine) -> str:
    """By content, since the indexer itself trusts a note's times and size."""
    if not engine.wait_for_keywords(_SETTLE_SECONDS):
        return Note("Indexing is under way. Run this again after `vault-sync index`.")
    if engine.index_fault:
        raise VaultSyncError(engine.index_fault)
    if not _is_sound(engine):
        raise VaultSyncError(f"The index file is damaged. {_FIX} rebuilds it from the notes.")
    on_disk = {}
    for path in scan(engine.vault_paths.vault, visibility_of(engine)).notes:
        try:
            on_disk[path] = digest(read_bytes(engine.vault_paths.vault / path))
        except (OSError, NoteError):
            on_disk[path] = ""
    engine.wait_for_keywords(_SETTLE_SECONDS)
    indexed = dict(engine.catalog.rows("SELECT path, digest FROM notes"))
    if wrong := sorted({path for path, _ in on_disk.items() ^ indexed.items()}):
        raise VaultSyncError(f"{len(wrong)} notes differ from the index, such as {wrong[0]}. {_FIX} reads them again.")
    return f"It matches all {len(on_disk):,} notes."


def _is_sound(engine: Engine) -> bool:
    try:
        return engine.catalog.rows("PRAGMA quick_check") == [("ok",)]
    except sqlite3.DatabaseError:
        return False


def _reindex(engine: Engine) -> None:
    if _is_sound(engine):
        engine.look_at([""], full=True)
    else:
        engine.rebuild()


def _model(vectors: VectorIndex) -> str:
    try:
        vectors.model.get(_MODEL_SECONDS).check()
    except ModelError as error:
        raise ModelError(f"{error} `vault-sync models list` shows the alternatives.") from None
    return "It embeds a text as it should."


def _qdrant(engine: Engine, vectors: VectorIndex) -> str:
    chunks = "SELECT vector FROM chunks ORDER BY id DESC LIMIT 50"
    is_current, keys = vectors.is_current, list({key for (key,) in engine.catalog.rows(chunks)})
    with vectors.searching("doctor") as meaning:
        found = meaning.nearest(len(keys), keys) if keys else {}
    if not is_current:
        return Note("It answers. The notes are still being embedded.")
    if len(found) < len(keys) - vectors.skipped:
        raise StoreError(f"Qdrant lacks some of the notes' vectors. {_FIX} fills it again.")
    return "It answers, and has the latest notes' vectors."


def _retry(vectors: VectorIndex) -> None:
    vectors.resume()
    deadline = time.monotonic() + _SETTLE_SECONDS
    while not (vectors.is_current or vectors.fault) and time.monotonic() < deadline:
        time.sleep(0.05)
