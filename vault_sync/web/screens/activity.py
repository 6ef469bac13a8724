"""Activity: what sessions were told, and what was changed in the vault."""

from vault_sync.notes.changes import Author
from vault_sync.operations.steering import TOLD_TITLES, Why
from vault_sync.operations.ui import ShowChanges, ShowTimeline, ShowWeeks, UndoChange
from vault_sync.web.visit import Notice, Screen, Visit

_AUTHORS = {Author.PERSON: "you", Author.COMMAND: "you, with a command", Author.SUMMARY_MODEL: "the summary model"}


def show_activity(visit: Visit) -> Screen:
    """Return the screen with the weekly totals and the latest sessions."""
    values = {
        "weeks": visit.send_request(ShowWeeks()).weeks,
        "timeline": visit.send_request(ShowTimeline(page=visit.page)),
    }
    return Screen("activity.html", values)


def show_session(visit: Visit) -> Screen:
    """Return the screen that shows what one session was told."""
    entry = visit.find_session()
    return Screen("told.html", {"entry": entry, "told": visit.send_request(Why(entry.session)), "titles": TOLD_TITLES})


def show_changes(visit: Visit) -> Screen:
    """Return the screen that lists the changes that can be undone."""
    shown = visit.send_request(ShowChanges(visit.page, visit.read_number("change")))
    return Screen("changes.html", {"shown": shown, "authors": _AUTHORS})


def undo_change(visit: Visit) -> Notice:
    """Undo the change that the form names, and name it by the title that it had in the list."""
    id_ = visit.read_number("change")
    shown = visit.send_request(ShowChanges(change=id_)).changes
    undone = visit.send_request(UndoChange(id_))
    return Notice(" ".join([f"Undone: {shown[0].title if shown else undone.message}.", *undone.remarks]))
