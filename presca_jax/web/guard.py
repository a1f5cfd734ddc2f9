"""Lets in only the holder of a printed link, and only from the page itself."""

import ipaddress
import re
import secrets
from collections.abc import Collection, Mapping
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES, MAX_UPLOAD_BYTES = 32_768, 64 << 20
UPLOAD = "/api/upload"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Site(NamedTuple):
    """A page with its routes, and the token that opens it."""

    app: ASGIApp
    token: str


class Guard:
    """`sites` are keyed by their path: "" or, for a participant, "/p/NAME"."""

    def __init__(
        self, sites: Mapping[str, Site], host_names: Collection[str], public_url: str | None
    ) -> None:
        self._sites, self._public = sites, urlsplit(public_url or "")
        self._prefix = unquote(self._public.path).rstrip("/")
        self._host_names = {"localhost", *map(str.lower, host_names), self._public.hostname}
        origin = f"{self._public.scheme}://{self._public.netloc}".lower()
        self._origins = {None, re.sub(r"^(https:.*):443$|^(http:.*):80$", r"\1\2", origin)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        # Some proxies take their prefix off the path, and some leave it on.
        path = scope["path"]
        if path.startswith(f"{self._prefix}/"):
            path = path.removeprefix(self._prefix)
        place = "/".join(path.split("/")[:3])
        place = place if place in self._sites else ""
        scope = {**scope, "path": path.removeprefix(place)}
        handler = self._intercept(HTTPConnection(scope), place) or self._sites[place].app
        await handler(scope, receive, send_with_headers)

    def _intercept(self, request: HTTPConnection, place: str) -> Response | None:
        host, length = request.headers.get("host", ""), request.headers.get("content-length", "0")
        origins, path = {*self._origins, f"http://{host}"}, request.scope["path"]
        if not self._is_own(host) or request.headers.get("origin") not in origins:
            return PlainTextResponse(
                "This page answers only at its own address. Behind a proxy, presca needs that "
                "address as --public_url.",
                403,
            )
        # Cookies are shared between ports, so each server names its own.
        cookie = f"presca-{request.scope['server'][1]}{place.replace('/', '-')}"
        token, offered = self._sites[place].token, request.query_params.get("token")
        if not _matches(offered, token) and not _matches(request.cookies.get(cookie), token):
            return PlainTextResponse("Open the whole link that presca printed.", 403)
        limit = MAX_UPLOAD_BYTES if path == UPLOAD else MAX_BODY_BYTES
        if "transfer-encoding" in request.headers or int(length) > limit:
            return PlainTextResponse("The request is too large, or does not state its size.", 413)
        if _matches(offered, token) and path == "/":
            response = RedirectResponse("./" if place or self._public.netloc else "/", 303)
            # With no path, a browser keeps the cookie to the link's own folder.
            secure = self._public.scheme == "https"
            response.set_cookie(cookie, token, path=None, httponly=True, secure=secure)
            return response
        return None

    def _is_own(self, host: str) -> bool:
        """A stranger can point a name at this machine, but not an address. Any port will do."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._host_names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False


def _matches(offered: str | None, token: str) -> bool:
    return secrets.compare_digest((offered or "").encode(), token.encode())
