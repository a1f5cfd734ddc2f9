"""What the pages share: the socket, the link, and turning functions into routes."""

import io
import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import anyio.to_thread
import msgspec
import numpy as np
import uvicorn
from PIL import Image
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from presca_jax.errors import PrescaError
from presca_jax.runs.config import Address
from presca_jax.web.guard import Guard, Site

_STATIC = Path(__file__).parent / "static"
_THREADS_A_ROUTE = 40


class Nothing(msgspec.Struct):
    """The request of a route that takes no fields."""


def route(method: str, path: str, takes: type, handler: Callable[[Any], Any]) -> Route:
    """`handler` gets the JSON body or the query as `takes`, and runs off the event loop.

    It returns a response, an RGB array to send as a PNG, or anything that JSON can hold.
    """

    def respond(fields: Any) -> Response:
        answer = handler(fields)
        if isinstance(answer, np.ndarray):
            png = io.BytesIO()
            Image.fromarray(answer).save(png, "PNG")
            return Response(png.getvalue(), media_type="image/png")
        return answer if isinstance(answer, Response) else JSONResponse(answer)

    threads = anyio.CapacityLimiter(_THREADS_A_ROUTE)  # its own, since some routes wait long

    async def endpoint(request: Request) -> Response:
        try:
            text = await request.body() if method == "POST" else request.query_params.get("q", "{}")
            fields: Any = msgspec.json.decode(text, type=takes)
            return await anyio.to_thread.run_sync(respond, fields, limiter=threads)
        except (PrescaError, msgspec.DecodeError, RecursionError) as error:
            return JSONResponse({"error": str(error)}, 400)

    return Route(path, endpoint, methods=[method])


def page_app(page: str, routes: Sequence[BaseRoute]) -> Starlette:
    files = Mount("/static", StaticFiles(directory=_STATIC))
    return Starlette(routes=[page_at("/", page), *routes, files])


def page_at(path: str, page: str) -> Route:
    return Route(path, lambda request: FileResponse(_STATIC / page))


def start_server(
    page: str, routes: Sequence[BaseRoute], address: Address, workdir: Path
) -> Callable[[], None]:
    """Serves from a background thread, prints the link, and returns a function that stops it."""
    return serve_sites({"": Site(page_app(page, routes), token_of(workdir))}, address)[1]


def serve_sites(sites: Mapping[str, Site], address: Address) -> tuple[str, Callable[[], None]]:
    """Also returns the address that their paths start from."""
    host = address.host
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, address.port), family=family)
    except OSError as error:
        raise PrescaError(
            f"Cannot listen on {host}, port {address.port}: {error.strerror}. --port=0 picks a "
            "free port."
        ) from error
    guarded = Guard(sites, (host, socket.gethostname()), address.public_url)
    options: dict[str, Any] = {"lifespan": "off", "ws": "none", "timeout_graceful_shutdown": 1}
    server = uvicorn.Server(
        uvicorn.Config(guarded, log_config=None, log_level="critical", **options)
    )
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()

    shown = socket.gethostname() if host in ("0.0.0.0", "::") else host
    shown = f"[{shown}]" if ":" in shown else shown
    local = f"http://{shown}:{listener.getsockname()[1]}/"
    link = f"{address.public_url or local}?token={sites[''].token}"
    print(f"Open {link}", flush=True)
    if address.public_url:
        print(f"The proxy should pass its requests to {local}", flush=True)
    if address.browser:
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    def stop() -> None:
        server.should_exit = True
        thread.join()

    return address.public_url or local, stop


def token_of(workdir: Path) -> str:
    """Kept with the workdir, for its owner alone, so that an open page outlives a restart."""
    workdir.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(workdir / ".token", os.O_RDWR | os.O_CREAT, 0o600)
    with os.fdopen(descriptor, "r+") as file:
        if not (token := file.read()):
            file.write(token := secrets.token_urlsafe(24))
    return token
