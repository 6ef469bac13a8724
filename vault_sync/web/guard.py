"""Lets in only the person who ran `vault-sync ui`, and tells the browser to run and fetch nothing from elsewhere."""

import secrets
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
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
    """ASGI middleware that checks a request's Host, its Origin, and its token or cookie."""

    app: ASGIApp
    port: int
    token: str

    @property
    def cookie(self) -> str:
        """The cookie's name. Browsers share cookies among ports, and each vault's page has a port of its own."""
        return f"vault-sync-{self.port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        has_token = self._is_token(request.query_params.get("token", ""))
        refusal = self._refusal(request, has_token)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if has_token and not refusal:
                    headers.append("Set-Cookie", f"{self.cookie}={self.token}; HttpOnly; Path=/; SameSite=Strict")
            await send(message)

        await (refusal or self.app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request, has_token: bool) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if host not in (f"{HOST}:{self.port}", f"localhost:{self.port}") or origin not in (None, f"http://{host}"):
            return PlainTextResponse("This page answers only at its own address, and only to itself.", 403)
        if has_token:
            return None
        if not self._is_token(request.cookies.get(self.cookie, "")):
            return PlainTextResponse("Open the address that `vault-sync ui` printed, with its token.", 401)
        # A page on another port of this machine counts as the same site, so the cookie alone proves too little.
        if request.method not in ("GET", "HEAD") and not origin:
            return PlainTextResponse("A change must come from this page's own forms.", 403)
        return None

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), self.token.encode())
