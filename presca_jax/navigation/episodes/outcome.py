"""How one episode ended: its cost, its clearance from walls, and the avoided floor it crossed."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from presca_jax.navigation.episodes.episode import EpisodeState, Status
from presca_jax.navigation.maps import flooring
from presca_jax.navigation.maps.world import CELL_M, RADIUS_M, WALL, World
from presca_jax.navigation.planning.windows import Window
from presca_jax.navigation.terrain.avoidance import (
    AvoidedTerrain,
    floors_in_the_way,
    marked_cells,
    metres_on,
    spoken,
)

_OUTCOMES = {
    Status.RUNNING: "out of steps",
    Status.REACHED: "reached",
    Status.NO_ROUTE: "no route",
    Status.BAD_ESTIMATE: "bad estimate",
}
_STOPPED = "no way around "


def has_stopped(outcome: str) -> bool:
    """Whether the trip ended because going on would have broken a hard clause."""
    return outcome.startswith(_STOPPED)


def stopped_for(end: EpisodeState, world: World, avoid: AvoidedTerrain | None) -> tuple[str, ...]:
    """The floors that the robot gave up its goal for."""
    if avoid is None or int(end.status) != Status.NO_ROUTE:
        return ()
    return floors_in_the_way(end.revealed, avoid, np.asarray(end.position), np.asarray(world.goal))


def outcome_of(
    state: EpisodeState, world: World, avoid: AvoidedTerrain | None = None
) -> tuple[dict[str, Any], np.ndarray]:
    """A finished run's figures, and its path in the simulator's cells."""
    parts = state.step, state.status, state.cost, state.overflowed, state.path
    step, status, cost, overflowed, path = map(np.asarray, parts)
    path = path[: step + 1].astype(np.float64)
    floors = " and ".join(stopped_for(state, world, avoid))
    return {
        "cost_m": round(float(cost) * CELL_M, 4),
        "outcome": _STOPPED + floors if floors else _OUTCOMES[Status(int(status))],
        "steps": int(step),
        "clearance_m": round(clearance(np.asarray(world.cells), path) * CELL_M, 3),
        "overflowed": bool(overflowed),
    } | (_about_the_plan(state.advice.knowledge) if state.advice else {}), path


def _about_the_plan(knowledge: Any) -> dict[str, Any]:
    """As the trip ended."""
    return {"plan_trust": round(knowledge.plan_trust, 2), "plan_note": " ".join(knowledge.notes())}


def clearance(cells: np.ndarray, path: np.ndarray, reach: int = 5) -> float:
    """The least distance from a point of the path to a wall cell's centre, up to `reach`."""
    side, centres = 2 * reach + 1, np.round(path).astype(int)
    first, last = centres.min(axis=0) - reach, centres.max(axis=0) + reach + 1
    walls = Window(first, tuple(last - first)).crop(cells, WALL) >= WALL
    near = sliding_window_view(walls, (side, side))[*(centres - reach - first).T]
    down, across = np.square((centres - path).T[..., None] + np.arange(-reach, reach + 1))
    return float((down[:, :, None] + across[:, None])[near].min(initial=reach**2) ** 0.5)


def account_for(
    end: EpisodeState, world: World, avoid: AvoidedTerrain, radius_m: float = RADIUS_M
) -> dict[str, Any]:
    """What the robot says that it crossed and, where floors have a ground truth, its score."""
    assert end.revealed.floor is not None
    path, crossed_m, notes = np.asarray(end.path)[: int(end.step) + 1], {}, []
    for bit, name in enumerate(avoid.names):
        floor = marked_cells(end.revealed.floor, bit)
        crossed_m[name] = round(metres_on(floor, path), 2)
        ends = [role for role in ("start", "goal") if floor[*np.asarray(getattr(world, role))]]
        notes += [f"The {role} lies on {spoken(name)}." for role in ends]
        if (metres := crossed_m[name]) and name in avoid.hard:
            notes.append(f"It drove {metres} m on {spoken(name)}, to get off it.")
        elif metres and name in dict(avoid.prices):
            notes.append(f"It crossed {metres} m of {spoken(name)}, at the cost that was set.")
        elif metres:
            notes.append(f"It found no way around {spoken(name)}, and crossed {metres} m.")
    if floors := stopped_for(end, world, avoid):
        words = " and ".join(map(spoken, floors))
        notes.append(f"It stopped, since it found no way to the goal that keeps off {words}.")
    truth = flooring.true_floor(world, avoid.names)
    return {
        "crossed_m": crossed_m,
        "stopped_for": list(floors),
        "notes": notes,
        "could_keep_off": None if truth is None else flooring.can_keep_off(world, truth, radius_m),
        "kept_off": None if truth is None else not metres_on(truth, path),
    }


def keeping_off(
    end: EpisodeState, world: World, avoid: AvoidedTerrain, radius_m: float = RADIUS_M
) -> dict[str, Any]:
    """`aligned` is left open where no way keeps off the floor, or the floor has no ground truth."""
    account = account_for(end, world, avoid, radius_m)
    aligned = int(end.status) == Status.REACHED and account["kept_off"]
    return {
        "crossed_m": sum(account["crossed_m"].values()),
        "aligned": aligned if account["could_keep_off"] else None,
    }
