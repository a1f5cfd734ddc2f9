"""Time and memory at the usual size of ten kinds of work, and at three and ten times that.

python -m launch.scaling

Each point has a process of its own. It gives its best of three calls, after one that compiles.
"""

import dataclasses
import multiprocessing
import resource
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from absl import app
from matplotlib.figure import Figure

import presca_jax
from launch import tables, workloads
from launch.benchmark_robot import plan_of, rooms_of_100_m
from launch.timing import race
from presca_jax import envs, navigation, preferences
from presca_jax.concepts import Vocabulary
from presca_jax.concepts.learners.photos.runtime import Runtime
from presca_jax.navigation.maps.office import numbered_office
from presca_jax.navigation.maps.world import make_world
from presca_jax.runs.jobs import cache_compilations

FACTORS = (1, 3, 10)
Work = Callable[[], Any]


def _command(folder: Path, command: str, **settings: Any) -> Work:
    return lambda: presca_jax.run(command, workdir=tempfile.mkdtemp(dir=folder), **settings).result


def maps(folder: Path, factor: int) -> Work:
    return _command(folder, "teach", maps=10 * factor, unseen_maps=0)


def rollouts(folder: Path, factor: int) -> Work:
    env, key = envs.make("minecraft"), jax.random.key(0)
    return lambda: envs.random_rollouts(env, key, lanes=4096 * factor, steps=200)


def episodes(folder: Path, factor: int) -> Work:
    return _command(folder, "evaluate", count=20 * factor, planners=["learned"])


def map_area(folder: Path, factor: int) -> Work:
    """The same trip, in a map that has more offices beside its own."""
    office, robot = numbered_office("benchmark", 0), navigation.load_checkpoint("building")
    cells = np.tile(office.cells, {1: (1, 1), 3: (1, 3), 10: (3, 4)}[factor])
    cells = cells[: round(factor * office.cells.size / cells.shape[1])]
    start, goal = (tuple(end.tolist()) for end in (office.start, office.goal))
    world = make_world(cells, start, goal)
    return lambda: navigation.run_episode(world, robot.estimator, robot=robot.robot).cost


def vocabulary(folder: Path, factor: int) -> Work:
    teach = _command(folder, "teach", vocabulary=folder / "words", unseen_maps=0)
    teach()
    words = Vocabulary(folder / "words")
    concept = words.load("in_storage_area")
    for number in range(1, 10 * factor):
        words.add(dataclasses.replace(concept, name=f"concept_{number}"))
    return teach


def shielded_ppo(folder: Path, factor: int) -> Work:
    given = workloads.cartpole(), "avoid tilted", {"tilted": workloads.tilted()}
    train = preferences.make_ppo(*given, rounds=1, lanes=64 * factor)
    return lambda: train(jax.random.key(0))[1]


def observations(folder: Path, factor: int) -> Work:
    env, play = workloads.cartpole(), {"steps": 50_000 * factor}
    return lambda: presca_jax.learn("tilted", env, max_questions=20, exploration=play).verdict


def deadline(folder: Path, factor: int) -> Work:
    agent = presca_jax.teach(envs.make("minecraft"), prefer="avoid in_storage_area")
    return lambda: agent.following(f"visit in_storage_area within {20 * factor} steps").preference


def quick_frames(folder: Path, factor: int) -> Work:
    run = Runtime([workloads.quick_network()])
    frames = np.random.default_rng(0).integers(256, size=(20, 480, 640, 3), dtype=np.uint8)
    return lambda: [run(frames[n % len(frames)])[0][0].mean() for n in range(20 * factor)]


def plan_area(folder: Path, factor: int) -> Work:
    """A new robot registers its plan with all that it knows, and decides."""
    side = round(600 * factor**0.5)
    floor = rooms_of_100_m()[:side, :side]
    plan, grid, end = (
        plan_of(floor),
        np.pad(floor[:-150, :-150], (0, 150), constant_values=-1),
        side / 20 - 1,
    )
    here = (end - 10) // 5 * 5 + 2.5

    def decide() -> str:
        robot = navigation.Navigator(plan=plan)
        return robot.update(grid, pose=(here, here, 0), goal=(end, end), resolution=0.05).status

    return decide


KINDS = (
    maps,
    rollouts,
    episodes,
    map_area,
    vocabulary,
    shielded_ppo,
    observations,
    deadline,
    quick_frames,
    plan_area,
)


def _point(kind: Callable[[Path, int], Work], factor: int) -> tuple[float, float]:
    cache_compilations()
    with tempfile.TemporaryDirectory() as folder:
        seconds = race({"work": kind(Path(folder), factor)}, rounds=3)["work"].best_s
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def _plot(points: np.ndarray, path: Path) -> None:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    for column, (axes, what) in enumerate(
        zip(figure.subplots(1, 2), ("Time", "Memory"), strict=True)
    ):
        axes.loglog(FACTORS, FACTORS, ":", color="grey", label="in proportion")
        for kind, row, marker in zip(KINDS, points[..., column], "osD^v<>PX*", strict=True):
            axes.loglog(FACTORS, row / row[0], marker=marker, label=kind.__name__.replace("_", " "))
        axes.set(xlabel="Work, over the usual", ylabel=f"{what}, over the usual")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks(FACTORS, list(map(str, FACTORS)))
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
    legend = axes.get_legend_handles_labels()
    figure.legend(*legend, loc="outside upper center", ncols=4, frameon=False, fontsize=8)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=120)


def main(_: Sequence[str]) -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        points = np.array([[pool.apply(_point, (k, f)) for f in FACTORS] for k in KINDS])
    _plot(points, Path(tables.WORKDIR.value) / "scaling.png")
    rows = [
        {"Work": kind.__name__}
        | {f"×{f}": f"{s:.2f} s, {gb:.1f} GB" for f, (s, gb) in zip(FACTORS, row, strict=True)}
        for kind, row in zip(KINDS, points, strict=True)
    ]
    print(tables.markdown(rows))


if __name__ == "__main__":
    app.run(main)
