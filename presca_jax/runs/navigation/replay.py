"""`presca replay`: what the robot would have chosen at each moment of a recorded drive, and why."""

import collections
import contextlib
import math
import textwrap
import time
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from presca_jax.errors import PrescaError
from presca_jax.navigation.drawing.animation import save_gif
from presca_jax.navigation.drawing.colours import MUTED
from presca_jax.navigation.drawing.plots import gif_frame
from presca_jax.navigation.logs.bags import Shot, Topics
from presca_jax.navigation.logs.drive import Drive, open_drive
from presca_jax.navigation.onboard.mapper import Grid, Mapper
from presca_jax.progress import progress
from presca_jax.robot.navigator import Navigator
from presca_jax.robot.picture import draw_avoided, draw_guidance
from presca_jax.runs.navigation.avoided import concept_inputs
from presca_jax.runs.navigation.on_board import OnBoardConfig
from presca_jax.runs.workdir import Job, Result
from presca_jax.storage import files

_COLUMNS = ("scan", "time_s", "x", "y", "status", "waypoint_x", "waypoint_y", "subgoal", "reason")
_SEE_EVERY_S = 0.5  # as the node does


class ReplayConfig(OnBoardConfig, frozen=True, kw_only=True):
    log: str
    goal: tuple[float, float] | None = None  # by default, the drive's farthest place
    every: Annotated[int, msgspec.Meta(ge=1)] = 1  # scans between decisions
    resolution: Annotated[float, msgspec.Meta(ge=0.02, le=0.2)] = 0.05  # of a map made from scans
    laser_range_m: Annotated[float, msgspec.Meta(ge=1, le=50)] = 12.0  # that such a map uses
    scan_topic: str | None = None
    map_topic: str | None = None
    image_topic: str | None = None
    frames_every_s: Annotated[float, msgspec.Meta(ge=0)] = 1.0
    max_frames: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 40  # of the animation


def replay(config: ReplayConfig, workdir: Path) -> Result:
    robot, topics = config.robot(), Topics(config.scan_topic, config.map_topic, config.image_topic)
    rows, seconds, pictures = list[dict[str, Any]](), [], []
    refusals: list[str] = []

    def see(shot: Shot) -> None:
        try:
            robot.see(shot.frame, shot.camera, shot.pose, time_s=shot.time_s)
        except PrescaError as error:
            refusals.append(str(error))

    with open_drive(Path(config.log), topics) as drive:
        goal, due = config.goal or drive.farthest, range(0, len(drive.poses), config.every)
        drawn = {due[round(n)] for n in np.linspace(len(due) - 1, 0, config.max_frames)}
        mapper = Mapper(config.resolution, config.laser_range_m)
        updates = drive.updates(mapper, see if robot.needs_camera else None, _SEE_EVERY_S)
        with progress("Replaying", len(drive.poses)) as advance:
            for number, (scan, grid) in enumerate(updates):
                if number in due:
                    began = time.perf_counter()
                    rows.append(
                        {"scan": number} | _decide(robot, grid, scan.pose, goal, scan.time_s)
                    )
                    seconds.append(time.perf_counter() - began)
                if number in drawn:
                    pictures.append(gif_frame(_picture(robot, grid, drive, number, goal)))
                advance(1)
        exported = _export_frames(drive, config.frames_every_s, workdir / "frames")
    if refusals:
        drive.warnings.append(f"{len(refusals):,} camera frames were refused. {refusals[0]}")
    save_gif(workdir / "replay.gif", pictures, frame_ms=700)
    files.write_csv(workdir / "decisions.csv", rows, _COLUMNS)
    statuses = collections.Counter(row["status"] for row in rows)
    # The first update that gets as far as a decision waits for the compiler.
    first = next((n for n, row in enumerate(rows) if row["status"] in ("moving", "no_way")), 0)
    later = seconds[first + 1 :] or seconds
    return {
        "scans": len(drive.poses),
        "decisions": len(rows),
        "refused": statuses["waiting"] + statuses["no_way"],
        "statuses": dict(statuses),
        "decision_s": {
            "median": float(np.median(later)),
            "worst": max(later),
            "first": seconds[first],
        },
        "goal": list(goal),
        "animation": "replay.gif",
        "frames": exported,
        "warnings": drive.warnings,
    }


def _decide(
    robot: Navigator, grid: Grid | None, pose: Any, goal: tuple[float, float], time_s: float
) -> dict[str, Any]:
    values, resolution, origin = grid or (None, 1.0, (0.0, 0.0))
    found = robot.update(
        values, pose=pose, goal=goal, resolution=resolution, origin=origin, time_s=time_s
    )
    chosen = None if found.chosen is None else found.subgoals[found.chosen].id
    cells = time_s, *pose[:2], found.status, *(found.waypoint or (None, None)), chosen, found.reason
    return dict(zip(_COLUMNS[1:], cells, strict=True))


def _picture(robot: Navigator, grid: Grid | None, drive: Drive, number: int, goal: Any) -> Figure:
    figure, answer = Figure(figsize=(7.2, 7.2), dpi=90), None
    with contextlib.suppress(PrescaError):
        answer = robot.why_not()
    axes = figure.add_axes((0.08, 0.2, 0.89, 0.74), xlabel="x (m)", ylabel="y (m)")
    axes.plot(*drive.poses[: number + 1, :2].T, color=MUTED, linewidth=0.8, label="recorded drive")
    draw_avoided(axes, *robot.keep_out())
    draw_guidance(axes, grid, (drive.poses[number], goal), robot.decision, answer)
    places = np.vstack([drive.poses[:, :2], goal])
    (left, low), (right, high) = places.min(axis=0) - 6, places.max(axis=0) + 6
    axes.set(xlim=(left, right), ylim=(low, high))
    axes.set_title(f"Scan {number}: {robot.decision.status.replace('_', ' ')}", loc="left")
    figure.legend(loc="lower center", ncols=3, frameon=False, fontsize=8.5)
    text = f"“{answer.text}”" if answer else robot.decision.reason
    figure.text(0.03, 0.125, textwrap.fill(text, 98), va="top", size=9.5, parse_math=False)
    return figure


def _export_frames(drive: Drive, every_s: float, folder: Path) -> int:
    count = 0
    try:
        for count, frame in enumerate(drive.frames(every_s), 1):
            with files.replacing(folder / f"{count:06d}.jpg") as scratch:
                Image.fromarray(frame).save(scratch, quality=95)
    except PrescaError as error:
        drive.warnings.append(f"{error} Name another topic with --set=image_topic=NAME.")
    return count


def summarise(result: Result) -> str:
    median_ms = math.ceil(1e3 * result["decision_s"]["median"])
    times, (x, y) = result["decision_s"], result["goal"]
    lines = [
        f"{result['decisions']:,} decisions over {result['scans']:,} scans, toward "
        f"{x:.1f},{y:.1f}. {result['refused']:,} gave no waypoint; decisions.csv says why.",
        f"A decision took {median_ms} ms at the median and {times['worst']:.2f} s at worst, "
        f"after a first of {times['first']:.0f} s. See {result['animation']}.",
    ]
    if result["frames"]:
        lines.append(
            f"frames/ holds {result['frames']:,} camera frames, for `presca learn --frames`."
        )
    return "\n".join(lines + [f"Warning: {note}" for note in result["warnings"]])


JOB = Job(
    "replay",
    ReplayConfig,
    replay,
    summarise,
    lambda c: c.inputs() | {"log": c.log},
    referenced=lambda c: concept_inputs(c.prefer, c.vocabulary),
)
