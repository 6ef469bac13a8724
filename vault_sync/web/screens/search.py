"""Search, and the note behind a passage."""

import mimetypes
from contextlib import suppress

from vault_sync.errors import InputError, NoteError
from vault_sync.operations.records import TEAM_REMARK
from vault_sync.operations.search import PreviewSearch
from vault_sync.operations.ui import ShowNote, ShowProjectNames
from vault_sync.search.reply import render
from vault_sync.tokens import estimate_reply_tokens
from vault_sync.vault.layers import Layer
from vault_sync.vault.markdown import parse_document
from vault_sync.vault.sections import find_block, find_section
from vault_sync.web.markup import extract_body
from vault_sync.web.visit import Screen, Visit

_KINDS = {
    Layer.SESSION: "Sessions",
    Layer.TOPIC: "Topic pages",
    Layer.OVERVIEW: "Overviews",
    Layer.FACTS: "Facts",
    Layer.MISTAKES: "Lessons",
}
_MORE, _MOST = 10, 50  # notes in a longer list of results


def show_search(visit: Visit) -> Screen:
    """Return the search screen, with the results if the request has a query."""
    values = {
        "projects": visit.send_request(ShowProjectNames()).names,
        "kinds": _KINDS,
        "is_filtered": any(value for name, value in visit.fields.items() if name not in ("q", "limit")),
        "reply": None,
        "problem": "",
    }
    if not visit["q"].strip():
        return Screen("search.html", values)
    search = PreviewSearch(
        visit["q"],
        limit=min(visit.read_number("limit"), _MOST) or None,
        project=visit["project"],
        layer=Layer(visit["layer"]) if visit["layer"] in _KINDS else None,
        tags=tuple(visit["tags"].split()),
        since=visit["since"],
        until=visit["until"],
        include_archive=bool(visit["archive"]),
    )
    try:
        reply = visit.send_request(search)
    except InputError as error:  # The form stays, so that the filter can be put right.
        return Screen("search.html", values | {"problem": str(error)})
    text = render(reply)
    may_have_more = (search.limit or 0) <= len(reply.results) < _MOST
    values |= {"next_limit": len(reply.results) + _MORE if may_have_more else 0, "team_remark": TEAM_REMARK}
    return Screen("search.html", values | {"reply": reply, "text": text, "tokens": estimate_reply_tokens(text)})


def show_note(visit: Visit) -> Screen:
    """Return the screen that shows a note, or a placeholder for an attachment."""
    path = visit["path"]
    media_type = mimetypes.guess_type(path)[0] or ""
    if path.lower().endswith(".base") or media_type.startswith(("image/", "audio/", "video/")):
        return Screen("attachment.html", {"name": path})
    note = visit.send_request(ShowNote(path, visit["source"]))
    body = extract_body(note.text)
    return Screen(
        "note.html",
        {"note": note, "body": body, "line": visit.read_number("line") or _find_line(body, visit["heading"])},
    )


def _find_line(body: str, heading: str) -> int:
    """Return the line of a link's heading or `^block`, or 0 if the note has none such."""
    with suppress(NoteError):
        if heading.startswith("^"):
            return find_block(parse_document(body, 0), heading)[0] + 1
        if heading:
            return find_section(parse_document(body, 0), heading).start + 1
    return 0
