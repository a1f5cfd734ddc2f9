"""Lets in only the holder of the printed link, and only from the page itself."""

import ipaddress
import secrets
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 32_768
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str, host_names: Collection[str]) -> None:
        self._app, self._token = app, token
        self._host_names = {"localhost", *map(str.lower, host_names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        handler = self._intercept(HTTPConnection(scope)) or self._app
        await handler(scope, receive, send_with_headers)

    def _intercept(self, request: HTTPConnection) -> Response | None:
        host, length = request.headers.get("host", ""), request.headers.get("content-length", "0")
        if not self._is_own(host) or request.headers.get("origin") not in (None, f"http://{host}"):
            return PlainTextResponse("This page answers only at its own address.", 403)
        # Cookies are shared between ports, so each server names its own.
        cookie, offered = f"presca-{request.scope['server'][1]}", request.query_params.get("token")
        if not any(map(self._matches, (offered, request.cookies.get(cookie)))):
            return PlainTextResponse("Open the whole link that presca printed.", 403)
        if "transfer-encoding" in request.headers or int(length) > MAX_BODY_BYTES:
            return PlainTextResponse("The request is too large, or does not state its size.", 413)
        if self._matches(offered) and request.scope["path"] == "/":
            response = RedirectResponse("/", 303)
            response.set_cookie(cookie, self._token, httponly=True, samesite="lax")
            return response
        return None

    def _matches(self, offered: str | None) -> bool:
        return secrets.compare_digest((offered or "").encode(), self._token.encode())

    def _is_own(self, host: str) -> bool:
        """A stranger can point a name at this machine, but not an address. Any port will do."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._host_names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False
