"""Lets in only the user who ran `vault-sync ui`, and tells the browser to run and fetch nothing from elsewhere."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
_COOKIE = "vault-sync"
# These hold nothing of the vault, so they need no token.
_STATIC_FILES = {f"/static/{file.name}": file for file in (Path(__file__).parent / "static").iterdir()}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'self'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # With no-referrer, our own forms would be sent with the Origin "null".
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


@dataclass(frozen=True)
class Guard:
    """ASGI middleware that checks a request's Host, its Origin, and its token or cookie.

    A browser sends a cookie to every port of a host. So the screens lie under a secret path, and the cookie is for
    that path alone.
    """

    app: ASGIApp
    port: int
    token: str
    root: str = field(default_factory=lambda: f"/{secrets.token_hex(8)}")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Refuse the request, serve a static file or pass it on, and add the security headers to the response."""
        request = Request(scope)
        has_token = self._is_token(request.query_params.get("token", ""))
        refusal = self._find_refusal(request, has_token)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if has_token and not refusal:
                    headers.append("Set-Cookie", f"{_COOKIE}={self.token}; HttpOnly; Path={self.root}; SameSite=Lax")
            await send(message)

        file = _STATIC_FILES.get(scope["path"])
        app = refusal or (FileResponse(file) if file else self.app)
        await app({**scope, "root_path": self.root}, receive, send_with_headers)

    def _find_refusal(self, request: Request, has_token: bool) -> Response | None:
        """Return an error response if the request's host, origin or credentials are wrong, or else None."""
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if host not in (f"{HOST}:{self.port}", f"localhost:{self.port}") or origin not in (None, f"http://{host}"):
            return PlainTextResponse("This page answers only at its own address, and only to itself.", 403)
        if has_token or request.scope["path"] in _STATIC_FILES:
            return None
        if not self._is_token(request.cookies.get(_COOKIE, "")):
            return FileResponse(_STATIC_FILES["/static/locked.html"], 401)
        # A page on another port of this machine counts as the same site, so the cookie alone proves too little.
        if request.method not in ("GET", "HEAD") and not origin:
            return PlainTextResponse("A change must come from this page's own forms.", 403)
        return None

    def _is_token(self, given: str) -> bool:
        """Return whether a text is the page's secret token, comparing in constant time."""
        return secrets.compare_digest(given.encode(errors="replace"), self.token.encode())
