"""The robot in real buildings: ablations, the paper's table, its interventions, and ROS maps.

python -m launch.buildings --data=DATA [--parts=ablations,shipped,table,interventions,ros]

DATA holds buildings/train/, buildings/episodes.csv and ros/.
"""

import functools
import itertools
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from absl import app, flags

import presca_jax
from launch import planners, tables
from presca_jax import PrescaError, explanations
from presca_jax.explanations.intervention import ANCHOR_EPISODES
from presca_jax.explanations.reference_set import ReferenceSet, gather_reference_set
from presca_jax.navigation import Checkpoint, load_checkpoint, read_map
from presca_jax.navigation.episodes import episode
from presca_jax.navigation.maps import floors
from presca_jax.navigation.maps.episode_files import REQUIRED, read_episodes
from presca_jax.navigation.maps.office import numbered_office
from presca_jax.navigation.maps.pieces import cut_world
from presca_jax.navigation.maps.world import CELL_M, CLUTTER, WALL, World, nearest_cell
from presca_jax.navigation.planning import decision
from presca_jax.navigation.planning.subgoals import outlook
from presca_jax.navigation.situation import decisions, inspect
from presca_jax.nn.cores import on_all_cores
from presca_jax.runs.jobs import cache_compilations
from presca_jax.storage import files

VALIDATION_EPISODES, ROS_EPISODES, WORST_SHARE = 140, 10, 0.05
Table = list[dict[str, Any]]


def ablations(data: Path, folder: Path) -> Table:
    world = data / "buildings" / "train"
    trained = planners.train_all("building_ablations", folder, world=world)
    episodes = _validation_episodes(world, folder / "validation")
    return planners.cost_table(trained, "building", episodes, episodes.parent)


def _validation_episodes(world: Path, folder: Path) -> Path:
    """Tasks on pieces of the floors that the recipe keeps out of training."""
    if not (listing := folder / "episodes.csv").exists():
        recipe = tomllib.loads((tables.CONFIGS.parent / "building.toml").read_text())
        kept = floors.list_floors(world, recipe["data"]["exclude"])
        plans = floors.read_floors(sorted(set(floors.list_floors(world)) - set(kept)), None)
        rows = []
        for index in range(VALIDATION_EPISODES):
            piece = jax.device_get(cut_world(plans, np.random.default_rng([7, index])))
            grids = {"occ_grid": piece.cells >= WALL, "semantic_grid": piece.cells == CLUTTER}
            with files.replacing(folder / f"{index}.npz") as scratch:
                np.savez_compressed(scratch, resolution=CELL_M, **grids)
            rows.append(
                dict(zip(REQUIRED, (f"{index}.npz", *piece.start, *piece.goal), strict=True))
            )
        files.write_csv(listing, rows, REQUIRED)
    return listing


def shipped(data: Path, folder: Path, **others: Path) -> Table:
    episodes = data / "buildings" / "episodes.csv"
    checkpoints: dict[str, Any] = {"building": "building", **others}
    return planners.cost_table(checkpoints, "building", episodes, folder / "buildings")


def table(data: Path, folder: Path) -> Table:
    world = data / "buildings" / "train"
    return shipped(data, folder, **planners.train_all("building_table", folder, world=world))


def interventions(data: Path, folder: Path) -> Table:
    """In the worst episodes the oracle corrects one decision. This uses the test episodes."""
    listing = data / "buildings" / "episodes.csv"
    rows, robot = read_episodes(listing), load_checkpoint("building")
    cost, baseline = (
        planners.evaluate(name, "building", listing, folder / "buildings")[0]
        for name in ("building", "optimistic")
    )
    excess = cost - np.array([float(row.cells["known_map_m"]) for row in rows])
    worst = np.argsort(-excess)[: round(WORST_SHARE * len(rows))]
    offices = [numbered_office("anchors", index) for index in range(ANCHOR_EPISODES)]
    correct = functools.partial(_corrected_cost, robot, gather_reference_set(robot, offices))
    worlds = [read_map(rows[row].map_source()).world(*rows[row].task()) for row in worst]
    after = cost.copy()
    after[worst], reached, corrected = np.array(list(on_all_cores(correct, worlds))).T
    return [
        {
            "Episodes": len(worst),
            "Corrected": int(corrected.sum()),
            "Reached": int(reached.sum()),
            "Cheaper": int((after < cost - 0.01).sum()),
            "Their mean cost": f"{cost[worst].mean():.1f} m, then {after[worst].mean():.1f} m",
            "Saving over all episodes": "{:.1%}, then {:.1%}".format(
                *(1 - each.mean() / baseline.mean() for each in (cost, after))
            ),
        }
    ]


def _corrected_cost(robot: Checkpoint, anchors: ReferenceSet, world: World) -> tuple[float, ...]:
    """Corrects the first decision of the longest stretch of disagreement with the oracle."""
    known_map = jax.jit(decision.known_map_field)(world)
    course = [
        (int(state.step), float(state.cost), int(_oracle_instead(state, world, known_map)))
        for state in decisions(world, robot)
    ]
    stretches = [list(s) for wrong, s in itertools.groupby(course, lambda d: d[2] >= 0) if wrong]
    start, is_corrected = None, False
    if stretches:
        step, _, subgoal = max(stretches, key=lambda s: s[-1][1] - s[0][1])[0]
        start = next(state for state in decisions(world, robot) if int(state.step) == step)
        situation = inspect(start, world)
        try:
            answer = explanations.explain(situation, robot.estimator, subgoal)
            robot = explanations.intervene(situation, robot, answer, anchors=anchors)
            start, is_corrected = episode.reconsider(start), True
        except PrescaError:
            start = None  # the episode stays as it was, and is counted so
    *_, end = decisions(world, robot, start=start)
    return float(end.cost) * CELL_M, int(end.status) == episode.Status.REACHED, is_corrected


@jax.jit
def _oracle_instead(state: episode.EpisodeState, world: World, known_map: jax.Array) -> jax.Array:
    """The number of the oracle's subgoal, if the robot weighed it and chose another; else -1."""
    found = outlook(state.revealed, nearest_cell(state.position), world.goal)[1]()
    best, beliefs = decision.oracle_choice(found, known_map), state.beliefs
    is_it = (decision.planned_slots(beliefs) == best) & (beliefs.chosen >= 0)
    return jax.numpy.where(is_it.any() & (best != beliefs.chosen), is_it.argmax(), -1)


def ros(data: Path, folder: Path) -> Table:
    rows = []
    for path in sorted((data / "ros").rglob("*.yaml")):
        name = path.relative_to(data / "ros").with_suffix("").as_posix()
        row = {"Map": name, "Learned": "", "Optimistic": "", "Reached": ""}
        try:
            found = presca_jax.run(
                "evaluate",
                workdir=folder / "ros" / name,
                checkpoint="building",
                map=path,
                count=ROS_EPISODES,
                planners=["learned", "optimistic"],
            ).result["planners"]
            row |= {key.title(): f"{one['mean_cost_m']:.1f} m" for key, one in found.items()}
            row["Reached"] = ", ".join(f"{one['reached']:.0%}" for one in found.values())
        except PrescaError as error:
            row["Reached"] = str(error)
        rows.append(row)
    return rows


PARTS: dict[str, Callable[[Path, Path], Table]] = {
    part.__name__: part for part in (ablations, shipped, table, interventions, ros)
}


def main(_: Sequence[str]) -> None:
    cache_compilations()
    for part in flags.FLAGS.parts:
        rows = PARTS[part](Path(flags.FLAGS.data), Path(tables.WORKDIR.value))
        print(tables.markdown(rows) + "\n", flush=True)


if __name__ == "__main__":
    flags.DEFINE_string("data", None, "The folder of other people's maps.", required=True)
    flags.DEFINE_list("parts", "ablations,table,interventions,ros", "What to measure.")
    app.run(main)
