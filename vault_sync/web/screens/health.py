"""Health: the index, the backup, and each fault with its remedy."""

from vault_sync.operations.backup import Backup, finish_backup
from vault_sync.operations.upkeep import IndexStatus, Reindex
from vault_sync.web.visit import Notice, Screen, Visit


def show_health(visit: Visit) -> Screen:
    """Return the screen with the state of the index and the backup."""
    status = visit.send_request(IndexStatus())
    is_busy = not (status.vectors_current or status.vectors_paused or status.faults.keys() & {"index", "vectors"})
    return Screen("health.html", {"status": status, "is_busy": is_busy})


def scan_vault(visit: Visit) -> Notice:
    """Have the vault indexed now, and say whether that is done."""
    is_current = visit.send_request(Reindex()).vectors_current
    return Notice("The index is current." if is_current else "Indexing goes on in the background.")


def back_up_vault(visit: Visit) -> Notice:
    """Run a backup to its end, and say how it went."""
    status = finish_backup(visit.transport, Backup())
    if not status.commits:
        return Notice(f"The backup is {status.format_text()}.", is_refusal=True)
    done = "Backed up" if status.remote else "Committed on this machine"
    if status.held or status.deletions_held or status.staged:
        return Notice(f"{done} only in part. {status.advice}", is_refusal=True)
    return Notice(f"{done}. {status.advice} {status.warning}")
