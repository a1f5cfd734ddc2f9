"""The requests behind each action on a page, sent over loopback to a server in this process."""

import io
import json
import socket
import sys
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

from launch.waits.stages import timed


class _Page:
    def __init__(self, *words: str) -> None:
        from presca_jax.cli.main import main

        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self._folder = Path(words[0])
        sys.argv = [
            "presca",
            *words,
            f"--port={self._port}",
            "--nobrowser",
            f"--workdir={words[0]}",
        ]
        threading.Thread(target=main, daemon=True).start()
        while not self._is_listening():
            time.sleep(0.02)

    def _is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def __call__(self, path: str, body: Any = None, **fields: Any) -> Any:
        query = {"token": (self._folder / ".token").read_text(), "q": json.dumps(fields)}
        address = f"http://127.0.0.1:{self._port}/api/{path}?{urllib.parse.urlencode(query)}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(address, None if body is None else json.dumps(body).encode()) as reply:
            is_json = "json" in reply.headers["content-type"]
            return json.load(reply) if is_json else reply.read()

    def next_screen(self) -> dict[str, Any]:
        screen = self("screen")
        while screen["stage"] == "working":
            screen = self("screen", version=screen["version"])
        return screen


def why_not(is_large: bool) -> None:
    with timed("why-not page: opening it"):
        page = _Page("serve")
        listed = next(
            m for m in page("maps") if m["name"] == ("Office 5" if is_large else "Maze 4")
        )
    trip = {"map": listed["name"], "start": listed["start"], "goal": listed["goal"]}
    with timed("why-not page: a trip"):
        moments = [each for each in page("trip", trip)["moments"] if len(each["openings"]) > 1]
        page("seen", **trip)
    for moment, suffix in zip(moments[1:3], ("", ", a second time"), strict=True):
        asked = {"trip": trip, "step": moment["step"], "opening": int(moment["chosen"] == 0)}
        with timed(f"why-not page: an answer{suffix}"):
            answer = page("explain", asked)
        with timed(f"why-not page: a view{suffix}"):
            page("view", **asked)
    with timed("why-not page: moving a slider"):
        page("suppose", asked | {"beliefs": answer["after"]})
    told = trip | {"corrections": [[asked["step"], asked["opening"]]]}
    with timed("why-not page: a correction"):
        page("trip", told)
    with timed("why-not page: saving it"):
        page("save", told)


def teaching(is_large: bool) -> None:
    """The concept that `presca teach` learned before answers here, off the clock."""
    with timed("teaching page: the first question"):
        maps = f"--maps={100 if is_large else 10}"
        page = _Page("teach", "--teacher=web", "--prefer=avoid in_storage_area", maps, "--seed=7")
        screen = page.next_screen()

    import numpy as np
    from PIL import Image

    from presca_jax.concepts import Vocabulary

    concept = Vocabulary("taught/concepts").load("in_storage_area")
    while screen["stage"] in ("label", "box"):
        frame = np.asarray(Image.open(io.BytesIO(page("image", image=screen["image"]))))
        answer = {"ticket": screen["ticket"], "answer": bool(concept(frame)), "box": None}
        with timed("teaching page: an answer, the longest"):
            page(screen["stage"], answer)
            screen = page.next_screen()
    with timed("teaching page: training"):
        page("train", {"ticket": screen["ticket"]})
        page.next_screen()
    for step, suffix in enumerate(("", ", a second time")):
        with timed(f"teaching page: why not?{suffix}"):
            page("why", {"episode": 0, "step": step, "what": "in_storage_area"})
    with timed("teaching page: another wish"):
        page("try", {"say": "go to the storage area"})
