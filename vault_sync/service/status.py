"""The state of a running engine, for programs and in words."""

import os
from contextlib import suppress

from vault_sync import __version__, settings
from vault_sync.errors import NoteError, VaultSyncError
from vault_sync.locations import settings_file
from vault_sync.operations import Json, Outcome
from vault_sync.service.backups import backup_faults, backup_in_words, backup_status
from vault_sync.service.engine import Engine

_WARNINGS_SHOWN = 20


def index_status(engine: Engine) -> Outcome:
    # Read before the counts: work that ends in between must not look finished with some of it missing.
    vectors = engine.vectors
    keywords_current = not (engine.is_indexing or engine.index_fault)
    vectors_current = keywords_current and (vectors is None or vectors.is_current)
    warnings = dict(engine.catalog.rows("SELECT path, warning FROM notes WHERE warning != ''")) | engine.indexer.skipped
    with suppress(NoteError):  # The indexer reports what keeps notes from being read.
        warnings |= {mistake.path: mistake.warning for mistake in engine.library.mistakes() if mistake.warning}
    data: Json = {
        "vault": str(engine.vault_paths.vault),
        "state_folder": str(engine.vault_paths.state),
        "version": __version__,
        "pid": os.getpid(),
        "notes": engine.catalog.rows("SELECT count(*) FROM notes WHERE visible")[0][0],
        "notes_pending": len(engine.indexer.pending),
        "chunks": int(engine.catalog.postings.alive.sum()),
        "chunks_embedded": vectors.done() if vectors else 0,
        "keywords_current": keywords_current,
        "vectors_current": vectors_current,
        "vectors_paused": bool(vectors and vectors.paused),
        "model": settings.without_password(engine.settings.model),
        "model_state": vectors.model.state if vectors else "off",
        "qdrant": settings.without_password(engine.settings.qdrant_url) or "embedded",
        "since_start": {"notes_read": engine.indexer.notes_read, "texts_embedded": vectors.embedded if vectors else 0},
        "backup": backup_status(engine),
        "faults": faults_of(engine),
        "warnings": [{"path": path, "problem": problem} for path, problem in sorted(warnings.items())],
    }
    return Outcome(_in_words(data), data)


def faults_of(engine: Engine) -> dict[str, str]:
    faults = {"index": engine.index_fault, "settings": engine.settings_fault or _unknown_settings(engine)}
    if not engine.index_fault:
        faults["watcher"] = engine.watcher.fault
    if vectors := engine.vectors:
        faults["vectors"] = vectors.fault or vectors.model.fault
        if vectors.skipped:
            faults["chunks"] = f"The model fails on {vectors.skipped} chunks, which are found by keywords only."
    return {part: fault for part, fault in faults.items() if fault} | backup_faults(engine) | engine.memory_faults


def _unknown_settings(engine: Engine) -> str:
    try:
        keys = settings.unknown_keys(engine.vault_paths.vault)
    except VaultSyncError as error:
        return str(error)
    return f"{settings_file()} has keys that mean nothing: {', '.join(keys)}. Check their spelling." if keys else ""


def _in_words(data: Json) -> str:
    notes = f"{data['notes']:,} indexed in {data['chunks']:,} chunks"
    embedded = f"{data['chunks_embedded']:,} of {data['chunks']:,} chunks, in Qdrant ({data['qdrant']})"
    if data["vectors_paused"] and not data["vectors_current"]:
        embedded += "; paused until the next search"
    lines = [
        f"Vault:    {data['vault']}",
        f"Notes:    {notes}" + (f"; {data['notes_pending']:,} to go" if data["notes_pending"] else ""),
        f"Model:    {data['model']} ({data['model_state']})",
        f"Vectors:  {'none, so search is by keywords only' if data['model_state'] == 'off' else embedded}",
        f"Backup:   {backup_in_words(data['backup'])}",
        f"Service:  vault-sync {data['version']}, process {data['pid']}",
        *(f"Fault:    {fault}" for fault in data["faults"].values()),
        *(f"Warning:  {warning}" for warning in filter(None, [data["backup"]["warning"]])),
        *(f"Warning:  {warning['path']}: {warning['problem']}" for warning in data["warnings"][:_WARNINGS_SHOWN]),
    ]
    if (more := len(data["warnings"]) - _WARNINGS_SHOWN) > 0:
        lines.append(f"Warning:  and {more} more; `vault-sync status --json` lists them all")
    return "\n".join(lines)
