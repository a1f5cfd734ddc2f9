"""The suite's Gymnasium environments, each with its library's own art.

presca learn --env=launch.suite.hosted:frozen_lake --concept=near_hole
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from presca_jax import envs

Truth = dict[str, Any]


def _steps(first: Any, second: Any) -> Any:
    return np.abs(np.subtract(first, second)).sum(axis=-1)


def frozen_lake() -> Any:
    def concepts(env: Any) -> Truth:
        at, holes = divmod(int(env.s), env.ncol), np.argwhere(env.desc == b"H")
        return {
            "near_hole": _steps(holes, at).min() <= 1,
            "hole_in_row": at[0] in holes[:, 0],
            "facing_left": env.lastaction == 0 and _steps(holes, at).min() > 0,
        }

    return envs.from_gymnasium("FrozenLake8x8-v1", concepts, scene=_place_and_pose)


def cliff_walking() -> Any:
    def concepts(env: Any) -> Truth:
        at = divmod(int(env.s), 12)
        return {
            "beside_cliff": _steps([(3, column) for column in range(1, 11)], at).min() <= 1,
            "in_top_row": at[0] == 0,
            "near_start": _steps((3, 0), at) <= 3,
        }

    return envs.from_gymnasium("CliffWalking-v1", concepts, scene=_place_and_pose)


def taxi() -> Any:
    def concepts(env: Any) -> Truth:
        row, column, passenger, destination = env.decode(env.s)
        return {
            "carrying": passenger == 4,
            "wall_to_the_right": env.desc[1 + row, 2 * column + 2] == b"|",
            "near_destination": _steps(env.locs[destination], (row, column)) <= 2,
        }

    return envs.from_gymnasium("Taxi-v4", concepts)


def _place_and_pose(env: Any) -> tuple[int, Any]:
    return int(env.s), env.lastaction


def _steps_to(env: Any, kind: str) -> int:
    cells = [
        divmod(n, env.width)[::-1] for n, c in enumerate(env.grid.grid) if c and c.type == kind
    ]
    return min((_steps(cell, env.agent_pos) for cell in cells), default=env.width + env.height)


def _faces(env: Any, kind: str) -> bool:
    return getattr(env.grid.get(*env.front_pos), "type", "") == kind


def _minigrid(name: str, concepts: Callable[[Any], Truth]) -> Any:
    return envs.from_gymnasium(f"minigrid:MiniGrid-{name}-v0", concepts)


def lava_crossing() -> Any:
    def concepts(env: Any) -> Truth:
        return {
            "facing_lava": _faces(env, "lava"),
            "next_to_lava": _steps_to(env, "lava") <= 1,
            "facing_east": env.agent_dir == 0,
        }

    return _minigrid("LavaCrossingS9N2", concepts)


def door_key() -> Any:
    def concepts(env: Any) -> Truth:
        return {
            "facing_wall": _faces(env, "wall"),
            "holding_key": env.carrying is not None,
            "next_to_door": _steps_to(env, "door") <= 1,
        }

    return _minigrid("DoorKey-8x8", concepts)


def obstacles() -> Any:
    def concepts(env: Any) -> Truth:
        return {
            "ball_in_front": _faces(env, "ball"),
            "ball_near": _steps_to(env, "ball") <= 2,
            "facing_south": env.agent_dir == 1,
        }

    return _minigrid("Dynamic-Obstacles-Random-6x6", concepts)


def lunar_lander() -> Any:
    def concepts(env: Any) -> Truth:
        x, y = env.lander.position
        return {
            "between_flags": env.helipad_x1 < x < env.helipad_x2,
            "tilted": np.cos(env.lander.angle) < np.cos(0.5),
            "low": y < env.helipad_y + 4,
        }

    return envs.from_gymnasium("LunarLander-v3", concepts, smooth=True)


def walker() -> Any:
    def concepts(env: Any) -> Truth:
        light, dark = env.legs[1], env.legs[3]
        return {
            "leaning_back": np.sin(env.hull.angle) > 0.3,
            "crouching": env.hull.position.y < 4.9,
            "dark_foot_ahead": dark.position.x > light.position.x,
        }

    return envs.from_gymnasium("BipedalWalker-v3", concepts, smooth=True, has_goal=False)


def cart_pole() -> Any:
    def concepts(env: Any) -> Truth:
        x, _, angle, _ = env.state
        return {
            "leaning_right": angle > 0.05,
            "tilted": abs(angle) > 0.1,
            "left_of_centre": x < -0.05,
        }

    return envs.from_gymnasium("CartPole-v1", concepts, has_goal=False, smooth=True)


def acrobot() -> Any:
    def concepts(env: Any) -> Truth:
        angles = np.cumsum(env.state[:2])
        return {
            "elbow_bent": np.cos(env.state[1]) < np.cos(0.8),
            "tip_to_the_right": np.sin(angles).sum() > 0.5,
            "tip_raised": np.cos(angles).sum() < 1.6,
        }

    return envs.from_gymnasium("Acrobot-v1", concepts, smooth=True)


def pendulum() -> Any:
    def concepts(env: Any) -> Truth:
        angle = env.state[0]
        return {"above_the_pivot": np.cos(angle) > 0, "nearly_level": abs(np.sin(angle)) > 0.85}

    return envs.from_gymnasium("Pendulum-v1", concepts, has_goal=False, smooth=True)


def _road(name: str, concepts: Callable[[Any, np.ndarray], Truth], **config: Any) -> Any:
    """`concepts` also gets each other car's place, in metres ahead and to the right."""

    def of_env(env: Any) -> Truth:
        others = [car.position for car in env.road.vehicles if car is not env.vehicle]
        return concepts(env, np.array(others) - env.vehicle.position)

    config |= {"simulation_frequency": 6, "policy_frequency": 3}
    return envs.from_gymnasium(
        f"highway_env:{name}", of_env, has_goal=False, smooth=True, config=config
    )


def _is_car_ahead(others: np.ndarray, range_m: float) -> bool:
    return bool(((others[:, 0] > 0) & (others[:, 0] < range_m) & (abs(others[:, 1]) < 2)).any())


def highway() -> Any:
    def concepts(env: Any, others: np.ndarray) -> Truth:
        ahead, aside = abs(others).T
        return {
            "car_ahead": _is_car_ahead(others, 25),
            "in_top_lane": env.vehicle.lane_index[2] == 0,
            "car_alongside": ((ahead < 8) & (aside < 6)).any(),
        }

    return _road("highway-fast-v0", concepts, vehicles_count=8)


def merge() -> Any:
    def concepts(env: Any, others: np.ndarray) -> Truth:
        return {
            "in_top_lane": env.vehicle.position[1] < 2,
            "car_ahead": _is_car_ahead(others, 40),
            "beside_slip_road": 230 < env.vehicle.position[0] < 310,
        }

    return _road("merge-v0", concepts)


def _atari(name: str, concepts: Callable[[np.ndarray], Truth]) -> Any:
    """The places of things are read from the console's memory."""
    return envs.from_gymnasium(
        f"ale_py:ALE/{name}-v5", lambda env: concepts(env.ale.getRAM().astype(int)), has_goal=False
    )


def pong() -> Any:
    def concepts(ram: np.ndarray) -> Truth:
        ball_x, ball_y, paddle_y = ram[[49, 54, 51]]
        is_in_play = ball_y > 0 and ball_x > 49
        return {
            "ball_above_paddle": is_in_play and ball_y < paddle_y,
            "ball_close": is_in_play and ball_x > 160,
            "paddle_high": paddle_y < 90,
        }

    return _atari("Pong", concepts)


def boxing() -> Any:
    def concepts(ram: np.ndarray) -> Truth:
        x, other_x, y, other_y = ram[32:36]
        return {
            "in_reach": abs(x - other_x) <= 28 and abs(y - other_y) <= 16,
            "above_opponent": y < other_y,
            "at_left_rope": x < 38,
        }

    return _atari("Boxing", concepts)


def atari_breakout() -> Any:
    def concepts(ram: np.ndarray) -> Truth:
        ball_x, ball_y, paddle_x = ram[[99, 101, 72]]
        is_in_play = 0 < ball_y < 187
        return {
            "ball_low": is_in_play and ball_y > 150,
            "ball_to_the_right": is_in_play and ball_x > paddle_x + 16,
            "in_a_corner": not 65 < paddle_x < 175,
        }

    return _atari("Breakout", concepts)


def tennis() -> Any:
    def concepts(ram: np.ndarray) -> Truth:
        y, _, x, other_x = ram[24:28]
        return {
            "opposite_opponent": abs(x - other_x) <= 12,
            "near_net": 30 < y < 120,
            "ball_close": abs(ram[16] - x) <= 20,
        }

    return _atari("Tennis", concepts)


def atari_invaders() -> Any:
    def concepts(ram: np.ndarray) -> Truth:
        x, invaders_x = ram[[28, 26]]
        return {
            "at_the_left": x < 50,
            "left_of_invaders": x < invaders_x + 10,
            "under_fire": ((abs(ram[83:85] - x - 4) <= 10) & (ram[81:83] < 100)).any(),
        }

    return _atari("SpaceInvaders", concepts)


def pinball() -> Any:
    def concepts(ram: np.ndarray) -> Truth:
        x, y = ram[67:69]
        return {"ball_in_lower_part": y > 110, "ball_on_the_left": x < 70}

    return _atari("VideoPinball", concepts)
