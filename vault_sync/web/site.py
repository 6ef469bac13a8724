"""The page's addresses: each is a screen, shown by GET, or an action, done by POST and followed by a screen."""

import asyncio
import hashlib
import secrets
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl, quote

import jinja2
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from vault_sync.errors import InputError, NoteError, VaultSyncError
from vault_sync.operations.declaring import Transport
from vault_sync.operations.wording import format_count, format_local_time
from vault_sync.web import markup
from vault_sync.web.screens import activity, health, inbox, projects, search
from vault_sync.web.visit import Notice, Screen, Visit, make_address

SCREENS: Mapping[str, Callable[[Visit], Screen]] = {
    "/": projects.show_projects,
    "/project": projects.show_project,
    "/project/briefing": projects.show_briefing,
    "/project/sessions": projects.show_sessions,
    "/project/ended": projects.show_ended_records,
    "/project/forget": projects.ask_before_forgetting,
    "/search": search.show_search,
    "/note": search.show_note,
    "/inbox": inbox.show_inbox,
    "/inbox/rule": inbox.show_rule,
    "/activity": activity.show_activity,
    "/activity/session": activity.show_session,
    "/activity/changes": activity.show_changes,
    "/health": health.show_health,
}
ACTIONS: Mapping[str, Callable[[Visit], Notice]] = {
    "/do/line": projects.change_line,
    "/do/record": projects.change_record,
    "/do/task": projects.tick_task,
    "/do/add": projects.add_record,
    "/do/bring-back": projects.bring_back_record,
    "/do/end-rule": projects.end_hard_rule,
    "/do/forget": projects.forget_session,
    "/do/answer": inbox.answer_item,
    "/do/rule": inbox.make_rule,
    "/do/allow": inbox.allow_held_file,
    "/do/undo": activity.undo_change,
    "/do/scan": health.scan_vault,
    "/do/backup": health.back_up_vault,
}
_FORM_BYTES = 1_000_000
_OUTCOMES_KEPT = 50
_NOT_PASSED_ON = ("token", "notice")
_PROBLEMS = {
    413: "That form is too large. Nothing was done.",
    500: "The page has met an error, which `vault-sync ui` has printed. If you were changing something, check it.",
}


class Site:
    """The screens and actions of one vault."""

    def __init__(self, transport: Transport, vault: Path) -> None:
        self._transport = transport
        self._outcomes: dict[str, asyncio.Task[Notice]] = {}  # by a key, so that no link can put words on the page
        self._templates = jinja2.Environment(
            loader=jinja2.PackageLoader("vault_sync.web"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.filters |= {
            "markdown": markup.render_markdown,
            "inline": markup.render_inline_markdown,
            "message": markup.render_message,
            "note_name": markup.make_note_name,
            "counted": format_count,
            "local_time": format_local_time,
            "in_obsidian": lambda path: f"obsidian://open?path={quote(str(vault / path), safe='')}",
        }
        self._templates.globals |= {
            "address": make_address,
            "vault_name": vault.name,
            "new_key": secrets.token_hex,
        }

    def build_app(self) -> Starlette:
        """Return the Starlette application, with a route for each screen and each action."""
        return Starlette(
            routes=[
                *(Route(path, partial(self._serve_screen, screen)) for path, screen in SCREENS.items()),
                *(
                    Route(path, partial(self._serve_action, action), methods=["POST"])
                    for path, action in ACTIONS.items()
                ),
            ],
            exception_handlers={HTTPException: self._serve_error, Exception: self._serve_error},
        )

    async def _serve_screen(self, screen_of: Callable[[Visit], Screen], request: Request) -> Response:
        """Answer a GET request with its screen, or with a screen that says what went wrong."""
        try:
            return await self._render_screen(
                request, await run_in_threadpool(screen_of, Visit(self._transport, _read_query(request)))
            )
        except VaultSyncError as error:
            status = 404 if isinstance(error, InputError | NoteError) else 503
            return await self._render_screen(request, Screen("problem.html", {"problem": str(error)}), status)

    async def _serve_error(self, request: Request, error: Exception) -> Response:
        """Answer with a screen that explains an unknown address, a form that is too large, or a crash."""
        status = error.status_code if isinstance(error, HTTPException) else 500
        problem = _PROBLEMS.get(status, "There is no screen at this address.")
        return await self._render_screen(request, Screen("problem.html", {"problem": problem}), status)

    async def _render_screen(self, request: Request, screen: Screen, status: int = 200) -> Response:
        """Render a screen's template, with the notice of the action that led to it, if any."""
        root, query = request.scope.get("root_path", ""), _read_query(request)
        path, outcome = request.url.path.removeprefix(root), self._outcomes.get(request.query_params.get("notice", ""))
        values = {"root": root, "path": path, "query": query, "here": make_address(path, **query), **screen.values}
        values["notice"] = await outcome if outcome else None
        template = self._templates.get_template(screen.template)
        return HTMLResponse(await run_in_threadpool(template.render, values), status)

    async def _serve_action(self, action: Callable[[Visit], Notice], request: Request) -> Response:
        """Carry out a posted form's action, once only, and redirect to a screen that shows its notice."""
        body = b""
        async for part in request.stream():
            body += part
            if len(body) > _FORM_BYTES:
                raise HTTPException(413)
        visit = Visit(self._transport, dict(parse_qsl(body.decode(errors="replace"))))
        # Each form has a random field. The same bytes again are a second click, which gets the outcome of the first.
        key = hashlib.sha256(request.url.path.encode() + body).hexdigest()[:16]
        if key not in self._outcomes or not visit["once"]:
            self._outcomes = dict(list(self._outcomes.items())[-_OUTCOMES_KEPT:])
            self._outcomes[key] = asyncio.create_task(run_in_threadpool(_run_action, action, visit))
        notice = await self._outcomes[key]
        return RedirectResponse(
            request.scope.get("root_path", "") + _make_return_address(notice.screen or visit["back"], key), 303
        )


def _read_query(request: Request) -> dict[str, str]:
    """Return a request's query parameters, without the token and the notice."""
    return {name: value for name, value in request.query_params.items() if name not in _NOT_PASSED_ON}


def _run_action(action: Callable[[Visit], Notice], visit: Visit) -> Notice:
    """Run an action and return its notice. An error of ours becomes a notice of refusal."""
    try:
        return action(visit)
    except VaultSyncError as error:
        return Notice(str(error), is_refusal=True)


def _make_return_address(back: str, notice: str) -> str:
    """Return the address to go to after an action: `back` if that is one of our screens, or else the first screen."""
    path, _, query = back.removeprefix(".").partition("?")
    return make_address(path if path in SCREENS else "/", **dict(parse_qsl(query), notice=notice)).removeprefix(".")
