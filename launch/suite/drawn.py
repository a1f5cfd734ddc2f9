"""Two design worlds that are drawn here: a craft that turns, and a jointed body on moving ground.

The libraries' only worlds of these kinds are in the half that is reported on.
"""

from typing import Any

import gymnasium
import numpy as np
from PIL import Image, ImageDraw

from presca_jax import envs

_SIZE_PX = 500, 350


def _turned(points: Any, angle: float) -> np.ndarray:
    """Clockwise on the screen."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array(points) @ np.array([[cos, sin], [-sin, cos]])


class _World(gymnasium.Env):
    """The actions push the components of `pose`, which springs pull back."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012
    render_mode, sky = "rgb_array", ""
    scale: np.ndarray

    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.Box(-1, 1, self.scale.shape)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, self.scale.shape, np.float64)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self.pose, self.speed = self.scale * self.np_random.normal(size=(2, len(self.scale)))
        self.speed, self.time = 0.1 * self.speed, 0
        self.hills = self.np_random.uniform(0, 1, 60)
        return self.pose, {}

    def step(self, action: np.ndarray) -> Any:
        self.speed = 0.93 * self.speed + 0.1 * self.scale * action - 0.025 * self.pose
        self.pose, self.time = self.pose + self.speed, self.time + 1
        return self.pose, 0.0, False, self.time >= 100, {}

    def render(self) -> Any:
        image = Image.new("RGB", _SIZE_PX, self.sky)
        pen = ImageDraw.Draw(image)
        self.draw(lambda points, fill, line: pen.polygon(np.ravel(points).tolist(), fill, line, 2))
        return np.asarray(image)

    def ground(self, shift_px: float, rough_px: float) -> np.ndarray:
        ridge = np.stack([45 * np.arange(60) - shift_px, 320 - rough_px * self.hills], axis=1)
        return np.concatenate([ridge, [(2700, 350), (-900, 350)]])

    def draw(self, fill: Any) -> None:
        raise NotImplementedError


class _Glider(_World):
    sky, scale = "#101828", np.array([85, 55, 0.7, 60, 40])

    def draw(self, fill: Any) -> None:
        at, angle, balloon = self.pose[:2] + np.array([250, 140]), self.pose[2], self.pose[3:]
        fill(self.ground(0, 90), "#d8d0b8", None)
        square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
        fill(balloon + np.array([250, 140]) + 9 * square, "#e0c030", None)
        for age, spread in enumerate(np.roll(self.hills, self.time)[:6]):
            spark = at + _turned([30 * spread - 15, 22 + 9 * age], angle)
            fill(spark + 2 * square, (230 - 25 * age, 150 - 15 * age, 120), None)
        hull = [(-9, -15), (9, -15), (15, -2), (15, 10), (-15, 10), (-15, -2)]
        skids = [[(s * 12, 8), (s * 16, 8), (s * 24, 22), (s * 20, 22)] for s in (-1, 1)]
        for part in (*skids, hull):
            fill(at + _turned(part, angle), "#40b0a0", "#306860")


class _Strider(_World):
    sky, scale = "#d0e4f0", np.array([14, 0.35, 0.5, 0.5, 0.5, 0.5])

    def joints(self, leg: int) -> np.ndarray:
        """The hip, the knee and the foot. Leg 0 is the far one."""
        bones = [_turned([0, 32], a) for a in np.cumsum(self.pose[2 + 2 * leg :][:2])]
        return np.cumsum([(160, 215 + self.pose[0]), *bones], axis=0)

    def draw(self, fill: Any) -> None:
        for number, height in enumerate(self.hills[:8]):
            cloud = np.array([(0, 0), (50, -22), (110, -6), (80, 18), (20, 14)])
            fill(cloud + np.array([170 * number - 2 * self.time, 150 * height]), "white", None)
        fill(self.ground(4 * self.time, 35), "#708850", "#50c040")
        trunk = [(-28, -18), (12, -18), (32, -8), (32, 0), (-28, 0)]
        fill(self.joints(0)[0] + _turned(trunk, self.pose[1]), "#3060c0", "#405070")
        for leg, colours in enumerate([("#c09070", "#907050"), ("#805030", "#503020")]):
            angles = np.cumsum(self.pose[2 + 2 * leg :][:2])
            for joint, angle in zip(self.joints(leg)[:2], angles, strict=True):
                fill(joint + _turned([(-4, 0), (4, 0), (4, 32), (-4, 32)], angle), *colours)


def glider() -> Any:
    def concepts(env: _Glider) -> dict[str, Any]:
        across, down = np.abs(env.pose[:2] - env.pose[3:])
        return {
            "banked": np.cos(env.pose[2]) < np.cos(0.6),
            "turned_left": np.sin(env.pose[2]) < -0.3,
            "by_the_balloon": across < 90 and down < 50,
            "near_a_side": abs(env.pose[0]) > 100,
        }

    return envs.from_gymnasium(_Glider, concepts, has_goal=False, smooth=True)


def strider() -> Any:
    def concepts(env: _Strider) -> dict[str, Any]:
        far, near = env.joints(0), env.joints(1)
        return {
            "stooping": env.pose[1] > 0.2,
            "squatting": env.pose[0] > 8,
            "near_foot_behind": near[2, 0] < far[2, 0],
            "long_stride": abs(near[2, 0] - far[2, 0]) > 45,
        }

    return envs.from_gymnasium(_Strider, concepts, has_goal=False, smooth=True)
