"""`presca serve`: the maps and robots of the "why not?" page, and its server."""

import functools
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

import msgspec
from starlette.responses import RedirectResponse
from starlette.routing import Route

from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.navigation.estimators.checkpoint import Checkpoint
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.map_files import read_map
from presca_jax.navigation.terrain.grounds import Combined
from presca_jax.runs.config import Address, build
from presca_jax.runs.jobs import cache_compilations
from presca_jax.runs.navigation import task
from presca_jax.runs.navigation.default_checkpoint import Place, Trips, suited_to, suited_to_trip
from presca_jax.web import teaching
from presca_jax.web.choices import LastChoices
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

    named = config.checkpoint if "checkpoint" in settings else None

    @functools.cache
    def load(name: str, suited: str | None = None) -> Checkpoint:
        robot = task.load_robot(msgspec.structs.replace(config, checkpoint=name), suited)
        avoid = robot.avoid
        is_combined = avoid and any(isinstance(each, Combined) for each in avoid.classifiers)
        if avoid and (is_combined or avoid.prices or avoid.margins_m):
            raise PrescaError(
                f"The page has a switch for each concept, and none for `{config.prefer}`. Name "
                "whole concepts in --prefer, with no cost or distance, or use `presca navigate`."
            )
        return robot

    def robot_for(grid: GridMap, start: Place, goal: Place) -> Checkpoint:
        suited = suited_to_trip(grid, start, goal)
        return load(named or suited, suited)

    robot = load(config.checkpoint)
    kind = config.generated if named in (None, "maze") else "office"
    kinds = sorted(("maze", "office"), key=lambda each: each != kind)
    read = functools.partial(read_map, radius_m=robot.robot.radius_m)
    maps = {
        f"{kind.title()} {number}": read(f"{kind}:{index}")
        for kind in kinds
        for number, index in enumerate(_GENERATED[kind], 1)
    }
    if config.map:
        maps = {Path(config.map).name: read(config.map, config.resolution)} | maps
    vocabulary = Vocabulary(config.vocabulary or folder / "vocabulary")
    store = EpisodeStore(robot_for, maps, vocabulary, config.max_steps, config.allow_unsettled)
    page = Page(store, folder, robot, LastChoices(folder / "choices.json", config))
    in_offices = named or suited_to([Trips("office")])
    teachings = TeachingRuns(folder, vocabulary.folder, in_offices, config.seed)
    begin = route("POST", "/api/teach", Nothing, lambda _: teachings.begin())
    page.maps(Nothing())  # refuses a map that is too large, or has no room for the robot
    moved = Route("/static/teach.html", lambda _: RedirectResponse("../teach"))
    to_teach = [begin, moved, page_at("/teach", "teach.html"), *teaching.routes(teachings.current)]
    start_server("why_not.html", [*page.routes(), *to_teach], address, folder)
    page.warm_up()
    print("Ready. Press Ctrl-C to stop.", flush=True)
    while True:
        threading.Event().wait()
