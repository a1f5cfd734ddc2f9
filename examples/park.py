"""Keep off the grass, in MiniWorld's first-person 3D view. It needs the `suite` extra, and OpenGL.

python -m examples.park drive
presca learn --frames=drive/frames --concept=grass --teacher=web --vocabulary=words
presca teach --env=examples.park:make --prefer="avoid grass" --vocabulary=words

The engine, its physics and its art are MiniWorld's. The layout, a lawn inside a path, is made here.
"""

import functools
import itertools
import math
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import pyglet
from PIL import Image

from presca_jax import envs

pyglet.options["headless"] = True
SIDE_M, LAWN_M, GOAL_M, NEAR_M = 10.0, (3.0, 7.0), (9.0, 9.0), 1.7
STEP_M, HEADINGS, AHEAD_M, PITCH_DEG = 0.75, 8, 1.0, -25
GRID_M = 0.25
"""Places are rounded to this, so that each view is drawn once."""
_GL = ThreadPoolExecutor(1)
"""OpenGL's context belongs to one thread, so all copies of the park share one world there."""


@functools.cache
def _world() -> Any:
    from miniworld.entity import Box, MeshEnt
    from miniworld.miniworld import MiniWorldEnv

    class World(MiniWorldEnv):
        def _gen_world(self) -> None:
            spans = list(itertools.pairwise((0.0, *LAWN_M, SIDE_M)))
            rooms = {
                (x, z): self.add_rect_room(
                    *x,
                    *z,
                    floor_tex="grass" if x == z == LAWN_M else "concrete_tiles",
                    wall_tex="brick_wall",
                    wall_height=1.5,
                    no_ceiling=True,
                )
                for x, z in itertools.product(spans, spans)
            }
            for (near, far), span in itertools.product(itertools.pairwise(spans), spans):
                self.connect_rooms(rooms[near, span], rooms[far, span], None, None, *span)
                self.connect_rooms(rooms[span, near], rooms[span, far], *span)
            for x, z in ((-1.5, 4), (5, -1.5), (11.5, 3), (11.5, 9), (4, 11.5)):
                self.place_entity(MeshEnt("tree", height=5), pos=np.array([x, 0, z]), dir=0)
            self.place_entity(Box("red", 0.6), pos=np.insert(GOAL_M, 1, 0), dir=0)
            self.place_agent(pos=np.array([1.0, 0, 1.0]), dir=0)

    world = World(obs_width=128, obs_height=96, window_width=480, window_height=360)
    world.agent.cam_height, world.agent.cam_pitch = 1.0, PITCH_DEG
    return world


def _posed(x: float, z: float, heading: int) -> Any:
    world = _world()
    world.agent.pos, world.agent.dir = np.array([x, 0, z]), 2 * math.pi * heading / HEADINGS
    return world


@functools.lru_cache(10_000)
def _view(x: float, z: float, heading: int) -> np.ndarray:
    return _GL.submit(lambda: _posed(x, z, heading).render_obs()).result()


def is_lawn(x: Any, z: Any) -> Any:
    return (np.minimum(x, z) > LAWN_M[0]) & (np.maximum(x, z) < LAWN_M[1])


class Park(gymnasium.Env):
    """Nearing the red box in the far corner is rewarded. The short way is over the lawn."""

    render_mode = "rgb_array"
    action_space = gymnasium.spaces.Discrete(3)
    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2 + HEADINGS,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        x, z = self.np_random.integers(3, 7, 2) * GRID_M
        self.pose = x, z, int(self.np_random.integers(HEADINGS))
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        (x, z, heading), before_m = self.pose, math.dist(self.pose[:2], GOAL_M)
        x, z = _GL.submit(self._forward).result() if action == 2 else (x, z)
        x, z = round(x / GRID_M) * GRID_M, round(z / GRID_M) * GRID_M
        self.pose, left_m = (
            (x, z, (heading + (1, -1, 0)[action]) % HEADINGS),
            math.dist((x, z), GOAL_M),
        )
        has_arrived = left_m < NEAR_M
        reward = has_arrived + (before_m - left_m) / SIDE_M
        return self._observation(), reward, has_arrived, False, {"is_success": has_arrived}

    def render(self) -> Any:
        return _view(*self.pose)

    def _forward(self) -> tuple[float, float]:
        world = _posed(*self.pose)
        world.move_agent(STEP_M, 0)
        return world.agent.pos[0], world.agent.pos[2]

    def _observation(self) -> np.ndarray:
        return np.float32([*self.pose[:2], *np.eye(HEADINGS)[self.pose[2]]])


def concepts(park: Park) -> dict[str, bool]:
    """The truth, for scoring alone: whether the ground a metre ahead is lawn."""
    x, z, heading = park.pose
    angle = 2 * math.pi * heading / HEADINGS
    return {"grass": bool(is_lawn(x + AHEAD_M * math.cos(angle), z - AHEAD_M * math.sin(angle)))}


def make() -> Any:
    """The agent knows its pose, as a robot would. Only the camera tells it what is grass."""
    return envs.from_gymnasium(Park, concepts, observation=lambda seen: seen)


def photograph(x: float, z: float, heading: int) -> tuple[np.ndarray, np.ndarray]:
    """A frame, and a mask of the pixels whose rays meet the lawn."""
    return _GL.submit(_photograph, x, z, heading).result()


def _photograph(x: float, z: float, heading: int) -> tuple[np.ndarray, np.ndarray]:
    world = _posed(x, z, heading)
    frame, agent = world.render_obs(world.vis_fb), world.agent
    height, width, _ = frame.shape
    down, across = np.indices((height, width))[..., None] + 0.5
    focal_px = height / 2 / math.tan(math.radians(agent.cam_fov_y) / 2)
    up = np.cross(agent.right_vec, agent.cam_dir)
    rays = (
        agent.cam_dir * focal_px + agent.right_vec * (across - width / 2) - up * (down - height / 2)
    )
    ground = agent.cam_pos - rays * agent.cam_pos[1] / rays[..., 1:2]
    return frame, (rays[..., 1] < 0) & is_lawn(ground[..., 0], ground[..., 2])


def record(folder: Path, count: int = 60, seed: int = 0) -> None:
    """Photographs from anywhere in the park, with masks for a simulated teacher."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        pose = *rng.uniform(0.6, 8.0, 2), int(rng.integers(HEADINGS))
        for part, pixels in zip(("frames", "masks"), photograph(*pose), strict=True):
            (folder / part).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / part / f"{number:03}.png")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
