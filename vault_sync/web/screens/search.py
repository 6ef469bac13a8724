"""Search, and the note behind a passage."""

from vault_sync.errors import InputError
from vault_sync.operations.notes import ReadNote
from vault_sync.operations.search import PreviewSearch
from vault_sync.operations.ui import ShowProjectNames
from vault_sync.search.reply import render
from vault_sync.tokens import reply_tokens
from vault_sync.vault.layers import Layer
from vault_sync.web.markup import body_of
from vault_sync.web.visit import Screen, Visit

_KINDS = {
    Layer.SESSION: "Sessions",
    Layer.TOPIC: "Topic pages",
    Layer.OVERVIEW: "Overviews",
    Layer.FACTS: "Facts",
    Layer.MISTAKES: "Mistakes",
}


def show(visit: Visit) -> Screen:
    values = {
        "projects": visit.ask(ShowProjectNames()).names,
        "kinds": _KINDS,
        "is_filtered": any(value for name, value in visit.fields.items() if name != "q"),
        "reply": None,
        "problem": "",
    }
    if not visit["q"].strip():
        return Screen("search.html", values)
    search = PreviewSearch(
        visit["q"],
        project=visit["project"],
        layer=Layer(visit["layer"]) if visit["layer"] in _KINDS else None,
        tags=tuple(visit["tags"].split()),
        since=visit["since"],
        until=visit["until"],
        include_archive=bool(visit["archive"]),
    )
    try:
        reply = visit.ask(search)
    except InputError as error:  # The form stays, so that the filter can be put right.
        return Screen("search.html", values | {"problem": str(error)})
    text = render(reply)
    return Screen("search.html", values | {"reply": reply, "text": text, "tokens": reply_tokens(text)})


def show_note(visit: Visit) -> Screen:
    note = visit.ask(ReadNote(visit["path"], lines=visit["lines"]))
    return Screen("note.html", {"note": note, "body": body_of(note.text) if note.first_line == 1 else note.text})
