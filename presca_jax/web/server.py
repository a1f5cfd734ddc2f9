"""What both pages share: the socket, the link, and turning functions into routes."""

import io
import os
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import uvicorn
from PIL import Image
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from presca_jax.errors import PrescaError
from presca_jax.runs.config import Address
from presca_jax.web.guard import Guard

_STATIC = Path(__file__).parent / "static"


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

    async def endpoint(request: Request) -> Response:
        try:
            text = await request.body() if method == "POST" else request.query_params.get("q", "{}")
            return await run_in_threadpool(respond, msgspec.json.decode(text, type=takes))
        except (PrescaError, msgspec.DecodeError, RecursionError) as error:
            return JSONResponse({"error": str(error)}, 400)

    return Route(path, endpoint, methods=[method])


def start_server(
    page: str, routes: Sequence[BaseRoute], address: Address, workdir: Path
) -> Callable[[], None]:
    """Serves from a background thread, prints the link, and returns a function that stops it."""
    host = address.host
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, address.port), family=family)
    except OSError as error:
        raise PrescaError(
            f"Cannot listen on {host}, port {address.port}: {error.strerror}. --port=0 picks a "
            "free port."
        ) from error
    token = _token(workdir)
    front = Route("/", lambda request: FileResponse(_STATIC / page))
    app = Starlette(routes=[front, *routes, Mount("/static", StaticFiles(directory=_STATIC))])
    guarded = Guard(app, token, (host, socket.gethostname()))
    options: dict[str, Any] = {"lifespan": "off", "ws": "none", "timeout_graceful_shutdown": 1}
    server = uvicorn.Server(uvicorn.Config(guarded, log_level="critical", **options))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()

    shown = socket.gethostname() if host in ("0.0.0.0", "::") else host
    shown = f"[{shown}]" if ":" in shown else shown
    link = f"http://{shown}:{listener.getsockname()[1]}/?token={token}"
    print(f"Open {link}", flush=True)
    if address.browser:
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    def stop() -> None:
        server.should_exit = True
        thread.join()

    return stop


def _token(workdir: Path) -> str:
    """Kept with the workdir, for its owner alone, so that an open page outlives a restart."""
    workdir.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(workdir / ".token", os.O_RDWR | os.O_CREAT, 0o600)
    with os.fdopen(descriptor, "r+") as file:
        if not (token := file.read()):
            file.write(token := secrets.token_urlsafe(24))
    return token
