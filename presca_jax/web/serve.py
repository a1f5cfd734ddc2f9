"""`presca serve`: the maps and robots of the "why not?" page, and its server."""

import functools
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

import msgspec
from starlette.responses import RedirectResponse
from starlette.routing import Route

from presca_jax.navigation.maps.map_files import read_map
from presca_jax.runs.config import Address, build
from presca_jax.runs.jobs import cache_compilations
from presca_jax.runs.navigation import avoided, task
from presca_jax.web import teaching
from presca_jax.web.episode_store import EpisodeStore
from presca_jax.web.server import Nothing, page_at, route, start_server
from presca_jax.web.teaching_runs import TeachingRuns
from presca_jax.web.why_not import Page

# maze:5 is one corridor from its start to its goal, which leaves nothing to ask about.
_GENERATED = {"maze": (0, 1, 2, 3, 4, 6), "office": range(6)}


class ServeConfig(task.RobotRunConfig, frozen=True, kw_only=True):
    map: str | None = None


def serve(settings: Mapping[str, Any], workdir: str | None, address: Address) -> NoReturn:
    """Runs until it is interrupted."""
    cache_compilations()
    config, folder = build(ServeConfig, settings), Path(workdir or "runs/serve")
    robot = task.load_robot(config)
    kind = "maze" if config.checkpoint == "maze" and not config.prefer else "office"
    kinds = sorted(("maze", "office"), key=lambda each: each != kind)
    read = functools.partial(read_map, radius_m=robot.robot.radius_m)
    maps = {
        f"{kind.title()} {number}": read(f"{kind}:{index}")
        for kind in kinds
        for number, index in enumerate(_GENERATED[kind], 1)
    }
    robots, for_own_maps = dict.fromkeys(maps, robot), robot
    if "checkpoint" not in settings:
        for_own_maps = task.load_robot(msgspec.structs.replace(config, checkpoint="floors"))
    if config.map:
        robots[Path(config.map).name] = for_own_maps
        maps = {Path(config.map).name: read(config.map, config.resolution)} | maps
    vocabulary = avoided.open_vocabulary(config.vocabulary or folder / "vocabulary")
    store = EpisodeStore(robots, maps, vocabulary, config.max_steps)
    page = Page(store, folder, for_own_maps)
    teachings = TeachingRuns(folder, vocabulary.folder, config.checkpoint, config.seed)
    begin = route("POST", "/api/teach", Nothing, lambda _: teachings.begin())
    page.maps(Nothing())  # refuses a map that is too large, or has no room for the robot
    moved = Route("/static/teach.html", lambda _: RedirectResponse("../teach"))
    to_teach = [begin, moved, page_at("/teach", "teach.html"), *teaching.routes(teachings.current)]
    start_server("why_not.html", [*page.routes(), *to_teach], address, folder)
    page.warm_up()
    print("Ready. Press Ctrl-C to stop.", flush=True)
    while True:
        threading.Event().wait()
