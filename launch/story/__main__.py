"""The whole story, in MuJoCo. It needs the `suite` and `ros` extras, and OSMesa (libosmesa6).

python -m launch.story [--trips=50] [--first_seed=100]

A robot tours some rooms and records a bag. A simulated teacher gives 40 answers about its frames.
In other rooms, the node's `Controller` then keeps off the turf. It prints a table of
docs/results-robot.md, and draws robot.gif in the workdir.
"""

import collections
import contextlib
import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags, logging
from matplotlib.figure import Figure
from PIL import Image

import presca_jax
from launch import tables
from launch.mappers import SlamToolbox
from launch.story import rooms
from launch.story.recording import recording
from presca_jax import PrescaError
from presca_jax.concepts import Detector, Vocabulary
from presca_jax.navigation import Navigator
from presca_jax.navigation.drawing.animation import save_gif
from presca_jax.navigation.drawing.plots import gif_frame
from presca_jax.navigation.onboard.mapper import Scan
from presca_jax.robot.controller import Controller
from presca_jax.robot.guidance import Guidance
from presca_jax.robot.picture import draw_avoided, draw_guidance
from presca_jax.runs.jobs import cache_compilations
from presca_jax.teaching.overlays import overlaid

_SPEED, _TURN, _CARROT, _REACHED_M, _CLEAR_M = 0.4, 1.2, 3, 0.08, 0.08
_STEPS_AN_UPDATE, _MOST_STEPS, _IDLE_STEPS = 5, 3000, 100
_TOURED, _TOUR_GOALS, _STEPS_A_RECORD, _STEPS_A_PICTURE = 999, 6, 10, 12


def driven(robot: rooms.Robot, controller: Controller, start_s: float = 0.0) -> Iterator[float]:
    """Yields the time of each step. Every frame is seen, and it follows the route it was sent."""
    mapper, order, idle = SlamToolbox(rooms.RANGE_M), None, 0
    for step in range(_MOST_STEPS):
        time_s, (x, y, yaw) = start_s + step * rooms.STEP_S, robot.believed
        if controller.navigator.needs_camera:
            controller.see(robot.frame(), rooms.CAMERA, robot.camera_pose, time_s)
        if step % _STEPS_AN_UPDATE == 0:
            mapper.add(
                scan := Scan(
                    time_s, robot.believed, robot.believed[:2], rooms.BEAMS + yaw, robot.ranges()
                )
            )
            controller.grid = mapper.grid
            hits = (np.exp(1j * scan.angles) * np.fmin(scan.ranges, 9) + complex(x, y))[
                scan.ranges < 1
            ]
            orders = controller.tick((x, y, yaw), time_s)
            order = controller.decision if orders.send else None if orders.cancel else order
        idle = 0 if order else idle + 1
        yield time_s
        if controller.decision.status == "arrived" or idle > _IDLE_STEPS:
            return
        robot.drive(*(_steering(order, robot.believed, hits) if order else (0, 0)))


def _steering(order: Guidance, pose: np.ndarray, hits: np.ndarray) -> tuple[float, float]:
    """Toward a point a little way along the route, pushed clear of what the laser last met."""
    offsets = np.array([*order.route, order.waypoint]) - pose[:2]
    gaps = np.linalg.norm(offsets, axis=1)
    x, y = offsets[min(gaps.argmin() + _CARROT, len(gaps) - 1)]
    if len(away := complex(pose[0] + x / 2, pose[1] + y / 2) - hits):
        nearest = away[np.abs(away).argmin()]
        push = 2 * nearest / abs(nearest) * max(rooms.RADIUS_M + _CLEAR_M - abs(nearest), 0)
        x, y = x + push.real, y + push.imag
    is_there = gaps[-1] < _REACHED_M
    turn = math.remainder((order.heading if is_there else math.atan2(y, x)) - pose[2], math.tau)
    speed = 0 if is_there else min(_SPEED, 2 * gaps[-1]) * max(0, 1 - abs(turn) / 0.6)
    return speed, float(np.clip(3 * turn, -_TURN, _TURN))


def taught(folder: Path) -> Any:
    """The tour has no preference, and turns once round at each of its goals."""
    if not (folder / "drive/metadata.yaml").exists():
        place, time_s, count = rooms.layout(_TOURED), 1.0, 0
        (folder / "masks").mkdir(parents=True, exist_ok=True)
        with (
            recording(folder / "drive") as record,
            contextlib.closing(rooms.Robot(place, 0)) as robot,
        ):
            for step, _ in enumerate(_toured(robot, place)):
                if step % _STEPS_A_RECORD == 0:
                    record(robot, time_s + count)
                    Image.fromarray(robot.true_turf()).save(folder / f"masks/{count + 1:06}.png")
                    count += 1
    replay = presca_jax.run(
        "replay",
        workdir=folder / "replay",
        log=folder / "drive",
        every=20,
        max_frames=1,
        frames_every_s=0.5,
    )
    given: Any = {
        "frames": replay.workdir / "frames",
        "masks": folder / "masks",
        "max_questions": 40,
    }
    return presca_jax.run("learn", workdir=folder / "turf", concept="turf", **given)


def _toured(robot: rooms.Robot, place: rooms.Layout) -> Iterator[Any]:
    spots = np.random.default_rng(0).uniform(0.6, rooms.SIZE_M - 0.6, (50, 2))
    for x, y in spots[rooms.gaps_m(np.vstack([place.walls, place.crates]), spots) > 0.4][
        :_TOUR_GOALS
    ]:
        (controller := Controller(Navigator(radius_m=rooms.RADIUS_M))).goal = x, y
        yield from driven(robot, controller)
        for step in range(round(math.tau / _TURN / rooms.STEP_S)):
            robot.drive(0, _TURN)
            yield step


def trip(seed: int, words: Path | None, watch: Callable[..., None] | None = None) -> dict[str, Any]:
    place, path = rooms.layout(seed), []
    navigator = Navigator(
        radius_m=rooms.RADIUS_M, prefer="avoid turf" if words else None, vocabulary=words
    )
    (controller := Controller(navigator)).goal = (place.goal[0], place.goal[1])
    with contextlib.closing(rooms.Robot(place, seed)) as robot:
        for _ in driven(robot, controller):
            path.append(robot.pose[:2])
            if watch:
                watch(robot, controller, path)
    return {
        "outcome": controller.decision.status,
        "kept_off": rooms.gaps_m(place.turf, np.array(path)).min() > rooms.RADIUS_M,
        "collided": robot.has_collided,
        "cost_m": np.linalg.norm(np.diff(path, axis=0), axis=1).sum(),
        "slip_m": robot.slip_m,
    }


def animate(seed: int, words: Path, path: Path) -> None:
    detector, pictures = Detector([Vocabulary(words).load("turf").classifier]), []  # type: ignore[list-item]
    said, place = [""], rooms.layout(seed)

    def draw(robot: rooms.Robot, controller: Controller, track: Sequence[np.ndarray]) -> None:
        if len(track) % _STEPS_A_PICTURE != 1 and controller.decision.status != "arrived":
            return
        answer, frame = None, robot.frame()
        with contextlib.suppress(PrescaError):
            answer = controller.navigator.why_not()
        said.append(answer.text if answer and "turf" in answer.text else said[-1])
        figure = Figure(figsize=(9, 3.1), dpi=90)
        above, eye, seen = (figure.add_axes((0.005 + 0.332 * n, 0.2, 0.325, 0.7)) for n in range(3))
        above.imshow(robot.from_above(210, 280))
        eye.imshow(overlaid(frame, detector(frame)[0].probabilities > 0.5))
        draw_avoided(seen, *controller.navigator.keep_out())
        draw_guidance(
            seen,
            controller.grid,
            (robot.believed.tolist(), place.goal.tolist()),
            controller.decision,
            None,
        )
        seen.plot(*np.transpose(track), color="black", linewidth=0.8)
        seen.set(xlim=(-0.2, 10.2), ylim=(-0.4, 7.4))
        titles = "MuJoCo", "Its camera, and turf as taught in 40 answers", "Its map: “avoid turf”"
        for axes, title in zip((above, eye, seen), titles, strict=True):
            axes.set(xticks=[], yticks=[])
            axes.set_title(title, fontsize=9)
        figure.text(0.01, 0.04, textwrap.fill(said[-1] and f"“{said[-1]}”", 135), fontsize=9)
        pictures.append(gif_frame(figure))

    trip(seed, words, draw)
    save_gif(path, pictures, frame_ms=280)


def main(_: Sequence[str]) -> None:
    cache_compilations()
    folder, first = Path(tables.WORKDIR.value) / "story", tables.FIRST_SEED.value
    print((learned := taught(folder)).summary, flush=True)
    rows = []
    for name, words in {"avoid turf": learned.workdir, "none": None}.items():
        trips = [trip(seed, words) for seed in range(first, first + flags.FLAGS.trips)]
        logging.info("%s: %s", name, trips)
        total = {key: sum(each[key] for each in trips) for key in trips[0] if key != "outcome"}
        row: dict[str, Any] = {
            "Preference": name,
            "Outcomes": dict(collections.Counter(t["outcome"] for t in trips)),
        }
        row |= {"Whole body kept off": total["kept_off"], "Collisions": total["collided"]}
        slip = f"{total['slip_m'] / total['cost_m']:.1%}"
        rows.append(row | {"Mean cost": f"{total['cost_m'] / len(trips):.1f} m", "Slip": slip})
    print(tables.markdown(rows))
    animate(first, learned.workdir, folder / "robot.gif")


if __name__ == "__main__":
    flags.DEFINE_integer("trips", 50, "How many, each in rooms of its own.", lower_bound=1)
    app.run(main)
