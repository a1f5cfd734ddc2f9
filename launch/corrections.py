"""Do corrections last, and do good ones shorten a trip?

python -m launch.corrections --data=DATA [--parts=lasting,worst]

`worst` repeats the paper's last experiment, which uses the test episodes by design. `design` is the
same on the validation floors of `building`: choose among designs with that.
"""

import collections
import functools
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from absl import app, flags

from launch import buildings, planners, tables
from presca_jax.explanations.correction_outcome import correction_outcome
from presca_jax.navigation import Checkpoint, load_checkpoint, read_map
from presca_jax.navigation.episodes import corrections, episode
from presca_jax.navigation.episodes.episode import EpisodeState
from presca_jax.navigation.maps.episode_files import read_episodes
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.navigation.maps.world import CELL_M, World, nearest_cell
from presca_jax.navigation.planning import windows
from presca_jax.navigation.planning.beliefs import Beliefs
from presca_jax.navigation.planning.planners import known_map_field, oracle
from presca_jax.navigation.planning.subgoals import find_reach
from presca_jax.navigation.sim import fields
from presca_jax.navigation.sim.laser import RevealedMap
from presca_jax.navigation.situation import correction_toward, decisions, inspect
from presca_jax.nn.cores import on_all_cores
from presca_jax.nn.programs import program

_WORST, _EACH, _A_TRIP = 18, 100, 4
_KEPT_TO_IT = ("passed", "closed", "returned")
Table = list[dict[str, Any]]


def _corrected(robot: Checkpoint, world: World, state: EpisodeState, subgoal: int) -> Checkpoint:
    correction = correction_toward(inspect(state, world), subgoal)
    return robot._replace(robot=corrections.with_correction(robot.robot, correction))


def lasting(data: Path, _: Path) -> Table:
    """A random other subgoal, at random decisions of trips in mazes and on the paper's floors."""
    seed = tables.FIRST_SEED.value
    rows = read_episodes(data / "buildings" / "episodes.csv")
    order = np.random.default_rng(seed).permutation(len(rows))
    worlds: dict[str, Callable[[int], World]] = {
        "maze": lambda n: numbered_maze("corrections", n, seed),
        "building": lambda n: read_map(rows[order[n]].map_source()).world(*rows[order[n]].task()),
    }

    def endings(name: str, number: int) -> list[str]:
        robot, world, found = robots[name], worlds[name](number), list[str]()
        random = np.random.default_rng([seed, number])
        choices = [s for s in decisions(world, robot) if np.sum(s.beliefs.subgoals.valid) > 1]
        for index in random.permutation(len(choices))[:_A_TRIP]:
            now = inspect(state := choices[index], world)
            other = (now.chosen + random.integers(1, now.subgoal_count)) % now.subgoal_count
            told = _corrected(robot, world, state, int(other))
            course = decisions(world, told, start=episode.reconsider(state))
            found.append(
                correction_outcome(corrections.corrections_of(told.robot)[0], world, course).kind
            )
        return found

    def row(name: str) -> dict[str, Any]:
        trips = on_all_cores(functools.partial(endings, name), range(_EACH))
        kinds = collections.Counter(itertools.islice(itertools.chain.from_iterable(trips), _EACH))
        kept = sum(kinds[kind] for kind in _KEPT_TO_IT)
        return {"Checkpoint": name, "Crossed it, or saw it closed": kept, "Endings": dict(kinds)}

    robots = {name: load_checkpoint(name) for name in worlds}
    return list(map(row, worlds))


def design(data: Path, folder: Path) -> Table:
    listing = buildings.validation_episodes(data / "buildings" / "train", folder / "validation")
    return _correct_the_worst(listing, listing.parent)


def worst(data: Path, folder: Path) -> Table:
    return _correct_the_worst(data / "buildings" / "episodes.csv", folder / "buildings")


def _correct_the_worst(listing: Path, folder: Path) -> Table:
    """The worst are those that most exceed the shortest route on the known map."""
    rows, robot = read_episodes(listing), load_checkpoint("building")

    def world_of(number: int) -> World:
        return read_map(rows[number].map_source()).world(*rows[number].task())

    cost, _ = planners.evaluate("building", "building", listing, folder)
    if "known_map_m" in rows[0].cells:
        shortest = np.array([float(row.cells["known_map_m"]) for row in rows])
    else:
        shortest, _ = planners.evaluate("oracle", "building", listing, folder)
    picked, after = np.argsort(shortest - cost)[:_WORST], cost.copy()
    ends = list(
        on_all_cores(lambda number: _with_the_oracle(robot, world_of(number)), picked.tolist())
    )
    after[picked] = [float(end.cost) * CELL_M for end in ends]
    return [
        {
            "Reached": sum(int(end.status) == episode.Status.REACHED for end in ends),
            "Shorter": f"{np.sum(after < cost - 0.01)} of {_WORST}",
            "Longer": int(np.sum(after > cost + 0.01)),
            "Their mean cost": f"{cost[picked].mean():.1f} m, then {after[picked].mean():.1f} m",
            "Mean of all": f"{cost.mean():.2f} m, then {after.mean():.2f} m",
        }
    ]


def _with_the_oracle(robot: Checkpoint, world: World) -> EpisodeState:
    """It corrects the first decision of the longest stretch in which the two disagree."""
    known_map = known_map_field(world, robot.robot.radius_m)

    def instead(state: EpisodeState) -> int:
        box = windows.known_box(state.revealed.seen, world.goal)
        window = windows.window_on_map(*box, world.cells.shape)
        ends = (end - window.corner for end in (nearest_cell(state.position), world.goal))
        grids = window.crop_revealed(state.revealed), window.crop(known_map, fields.far())
        return int(_oracle_instead(state.beliefs, *grids, *ends))

    course = [(int(s.step), float(s.cost), instead(s)) for s in decisions(world, robot)]
    stretches = [list(s) for wrong, s in itertools.groupby(course, lambda d: d[2] >= 0) if wrong]
    start = None
    if stretches:
        step, _, subgoal = max(stretches, key=lambda s: s[-1][1] - s[0][1])[0]
        state = next(state for state in decisions(world, robot) if int(state.step) == step)
        robot, start = _corrected(robot, world, state, subgoal), episode.reconsider(state)
    return collections.deque(decisions(world, robot, start=start), maxlen=1)[0]


@program()
def _oracle_instead(
    beliefs: Beliefs, revealed: RevealedMap, known_map: jax.Array, here: jax.Array, goal: jax.Array
) -> jax.Array:
    """The number of the oracle's subgoal, if the robot weighed it and chose another; else -1."""
    best = oracle(known_map, beliefs, find_reach(revealed, here, goal).survey()).chosen
    is_it = (beliefs.planned_slots() == best) & (beliefs.chosen >= 0)
    return jax.numpy.where(is_it.any() & (best != beliefs.chosen), is_it.argmax(), -1)


PARTS: dict[str, Callable[[Path, Path], Table]] = {p.__name__: p for p in (lasting, design, worst)}


def main(_: Sequence[str]) -> None:
    tables.print_parts(PARTS)


if __name__ == "__main__":
    flags.DEFINE_string("data", None, "The folder that holds buildings/.", required=True)
    flags.DEFINE_list("parts", "lasting,worst", "What to measure.")
    app.run(main)
