"""Generated rooms with mats of turf, and a wheeled robot with a laser and a camera, in MuJoCo."""

import io
import itertools
import math
import os
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.graph import route_through_array

os.environ.setdefault("MUJOCO_GL", "osmesa")
import mujoco

from presca_jax.navigation import Camera
from presca_jax.navigation.onboard.camera import as_matrix

SIZE_M, RADIUS_M, RANGE_M, STEP_S = np.array([10.0, 7.0]), 0.17, 3.5, 0.1
_WHEEL_M, _TRACK_M, _CELL_M, _SPARE_M = 0.05, 0.26, 0.05, 0.1
_WIDTH, _HEIGHT, _FOV_DEG, _PITCH = 192, 144, 62, math.radians(28)
_FOCAL = _HEIGHT / 2 / math.tan(math.radians(_FOV_DEG) / 2)
CAMERA = Camera(
    _WIDTH, _HEIGHT, [_FOCAL, 0, _WIDTH / 2 - 0.5, 0, _FOCAL, _HEIGHT / 2 - 0.5, 0, 0, 1]
)
_SIN, _COS = math.sin(_PITCH), math.cos(_PITCH)
MOUNT = np.array([[0, -_SIN, _COS, 0.05], [-1, 0, 0, 0], [0, -_COS, -_SIN, 0.55], [0, 0, 0, 1]])
"""The camera's optical frame, on the robot."""
BEAMS = np.linspace(-math.pi, math.pi, 360, endpoint=False)
_RANGE_NOISE_M, _DROPPED, _FIX_NOISE, _FIX_SHARE = 0.015, 0.03, (0.02, 0.02, 0.01), 0.05


class Layout(NamedTuple):
    """Each box is its middle and its half sides."""

    walls: np.ndarray
    crates: np.ndarray
    turf: np.ndarray
    rugs: np.ndarray
    start: np.ndarray
    goal: np.ndarray


def gaps_m(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """From each point to the nearest box."""
    outside = np.maximum(np.abs(points[..., None, :] - boxes[:, :2]) - boxes[:, 2:], 0)
    return np.linalg.norm(outside, axis=-1).min(axis=-1)


def layout(seed: int) -> Layout:
    """One in which the shortest way touches turf, and another has 0.1 m to spare on each side."""
    rng, (width, depth) = np.random.default_rng(seed), SIZE_M
    floor = (np.indices((SIZE_M / _CELL_M).astype(int)).transpose(1, 2, 0) + 0.5) * _CELL_M

    def boxes(count: int, least_m: float, most_m: float) -> np.ndarray:
        middles = rng.uniform(0.8, SIZE_M - 0.8, (count, 2))
        return np.hstack([middles, rng.uniform(least_m, most_m, (count, 2))])

    while True:
        x, doors = rng.uniform(4, 6), rng.uniform((1, 4.3), (2.7, 6))
        ends = np.concatenate([[0], (doors[:, None] + [-0.55, 0.55]).ravel(), [depth]]).reshape(
            3, 2
        )
        walls = [(x, span.mean(), 0.06, np.ptp(span) / 2) for span in ends]
        walls += [(width / 2, y, width / 2, 0.06) for y in (0, depth)]
        walls += [(side, depth / 2, 0.06, depth / 2) for side in (0, width)]
        start, goal = rng.uniform([(0.7, 0.7), (7.5, 0.7)], [(2.5, 6.3), (9.3, 6.3)])
        made = Layout(
            np.array(walls),
            boxes(4, 0.2, 0.4),
            boxes(5, 0.35, 0.9),
            boxes(2, 0.4, 0.8),
            start,
            goal,
        )
        is_free = gaps_m(np.vstack([made.walls, made.crates]), floor) > RADIUS_M + _SPARE_M
        to_turf, cells = gaps_m(made.turf, floor), (np.array([start, goal]) / _CELL_M).astype(int)
        first, last = ndimage.label(is_free & (to_turf > RADIUS_M + _SPARE_M))[0][*cells.T]
        if first and first == last:
            way, _ = route_through_array(np.where(is_free, 1.0, -1), *cells)
            if to_turf[*np.transpose(way)].min() < RADIUS_M:
                return made


def _textures() -> dict[str, bytes]:
    rng, textures = np.random.default_rng(0), {}
    looks = {
        "floor": ((168, 140, 104), (0.6, 14), 22),
        "turf": ((74, 112, 52), (0.8, 0.8), 34),
        "rug": ((92, 104, 112), (1.5, 1.5), 18),
    }
    for name, (colour, grain, strength) in looks.items():
        noise = ndimage.gaussian_filter(rng.normal(size=(128, 128)), grain, mode="wrap")
        pixels = colour + strength * (noise / noise.std())[..., None] * np.divide(colour, 160)
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file := io.BytesIO(), "png")
        textures[f"{name}.png"] = file.getvalue()
    return textures


def _model(rooms: Layout, yaw: float, grip: float) -> "mujoco.MjModel":
    def boxes(kind: np.ndarray, half_m: float, *looks: str) -> str:
        return "".join(
            f'<geom type="box" pos="{x} {y} {half_m}" size="{a} {b} {half_m}" {look}/>'
            for (x, y, a, b), look in zip(kind, itertools.cycle(looks))
        )

    flat, textures = 'contype="0" conaffinity="0" group="1"', _textures()
    materials = "".join(
        f'<texture name="{name}" type="2d" file="{name}.png"/><material name="{name}" '
        f'texture="{name}" texrepeat="2 2" texuniform="true" specular="0"/>'
        for name in ("floor", "turf", "rug")
    )
    wheels = "".join(
        f'<body pos="0 {side * _TRACK_M / 2} {_WHEEL_M}"><joint name="wheel{side}" axis="0 1 0" '
        f'armature="0.01"/><geom type="sphere" size="{_WHEEL_M}" friction="{grip}" mass="0.3"/>'
        "</body>"
        f'<geom type="sphere" pos="{side * 0.14} 0 0.0205" size="0.02" condim="1" mass="0.1"/>'
        for side in (1, -1)
    )
    place, axes = (
        " ".join(map(str, each)) for each in (MOUNT[:3, 3], [*MOUNT[:3, 0], *-MOUNT[:3, 1]])
    )
    return mujoco.MjModel.from_xml_string(
        f"""<mujoco><compiler angle="radian"/><option timestep="0.005" integrator="implicitfast"/>
        <visual><quality offsamples="0"/><map znear="0.003"/>
          <headlight ambient="0.45 0.45 0.45" diffuse="0.15 0.15 0.15"/></visual>
        <default><default class="robot">
          <geom group="2" priority="1" rgba="0.1 0.35 0.8 1"/></default></default>
        <asset>{materials}</asset>
        <worldbody>
          <light directional="true" dir="0.3 0.5 -1" diffuse="0.5 0.5 0.5" castshadow="false"/>
          <camera name="above" pos="5 3.5 10" fovy="44"/>
          {boxes(rooms.turf, 0.003, f'material="turf" {flat}')}
          {boxes(rooms.rugs, 0.001, f'material="rug" {flat}')}
          <geom type="plane" pos="5 3.5 0" size="5 3.5 1" material="floor" group="1"/>
          {boxes(rooms.walls, 0.6, 'rgba="0.86 0.85 0.8 1"')}
          {boxes(rooms.crates, 0.3, 'rgba="0.3 0.46 0.24 1"', 'rgba="0.6 0.3 0.2 1"')}
          <body name="robot" childclass="robot"
            pos="{rooms.start[0]} {rooms.start[1]} 0" euler="0 0 {yaw}">
            <freejoint/>{wheels}
            <geom name="shell" type="cylinder" pos="0 0 0.1" size="{RADIUS_M} 0.05" mass="4"/>
            <camera name="eye" pos="{place}" xyaxes="{axes}" fovy="{_FOV_DEG}"/>
          </body>
        </worldbody>
        <actuator><velocity joint="wheel1" kv="1"/><velocity joint="wheel-1" kv="1"/></actuator>
        </mujoco>""",
        textures,
    )


class Robot:
    """Its wheels slip, so their odometry drifts. A noisy fix stands for a scan matcher."""

    def __init__(self, rooms: Layout, seed: int) -> None:
        self._rng, self._rooms = np.random.default_rng(seed), rooms
        yaw, grip = self._rng.uniform((-math.pi, 0.3), (math.pi, 0.7))
        self._model = _model(rooms, yaw, grip)
        self._data, self._eye = (
            mujoco.MjData(self._model),
            mujoco.Renderer(self._model, _HEIGHT, _WIDTH),
        )
        mujoco.mj_forward(self._model, self._data)
        self.believed, self.slip_m, self.has_collided = self.pose, 0.0, False

    def close(self) -> None:
        self._eye.close()

    @property
    def pose(self) -> np.ndarray:
        x, y, _, w, _, _, z = self._data.qpos[:7]
        return np.array([x, y, 2 * math.atan2(z, w)])

    @property
    def camera_pose(self) -> np.ndarray:
        """As it believes."""
        x, y, yaw = self.believed
        return as_matrix((x, y, 0, 0, 0, math.sin(yaw / 2), math.cos(yaw / 2))) @ MOUNT

    def drive(self, speed: float, turn: float) -> None:
        """For one step."""
        data, before, rolled = self._data, self.pose, self._data.qpos[7:].copy()
        data.ctrl = (speed + np.array([-1, 1]) * turn * _TRACK_M / 2) / _WHEEL_M
        mujoco.mj_step(self._model, data, round(STEP_S / self._model.opt.timestep))
        left, right = (data.qpos[7:] - rolled) * _WHEEL_M
        ahead, yaw = (left + right) / 2, self.believed[2]
        self.slip_m += abs(abs(ahead) - math.dist(before[:2], self.pose[:2]))
        odometry = self.believed + np.array(
            [ahead * math.cos(yaw), ahead * math.sin(yaw), (right - left) / _TRACK_M]
        )
        error = self.pose + self._rng.normal(0, _FIX_NOISE) - odometry
        error[2] = math.remainder(error[2], math.tau)
        self.believed = odometry + error * _FIX_SHARE * np.array([1, 1, 6])
        self.has_collided |= self._model.geom("shell").id in data.contact.geom

    def ranges(self) -> np.ndarray:
        x, y, yaw = self.pose
        walls, origin = np.array([1, 0, 0, 0, 0, 0], np.uint8), np.array([x, y, 0.2])
        rays = np.stack([np.cos(BEAMS + yaw), np.sin(BEAMS + yaw), 0 * BEAMS], axis=1)
        found = np.array(
            [
                mujoco.mj_ray(self._model, self._data, origin, ray, walls, True, -1, None)
                for ray in rays
            ]
        )
        found = np.where((found < 0) | (found > RANGE_M), np.inf, found)
        found += self._rng.normal(0, _RANGE_NOISE_M, len(found))
        return np.where(self._rng.random(len(found)) < _DROPPED, np.nan, found)

    def frame(self) -> np.ndarray:
        self._eye.update_scene(self._data, "eye")
        noise = self._rng.normal(0, 2, (_HEIGHT, _WIDTH, 1))
        return (self._eye.render() + noise).clip(0, 255).astype(np.uint8)

    def true_turf(self) -> np.ndarray:
        """In the frame. Only the simulated teacher reads it."""
        self._eye.enable_segmentation_rendering()
        self._eye.update_scene(self._data, "eye")
        geoms = self._eye.render()[..., 0]
        self._eye.disable_segmentation_rendering()
        return (geoms >= 0) & (geoms < len(self._rooms.turf))

    def from_above(self, height: int, width: int) -> np.ndarray:
        with mujoco.Renderer(self._model, height, width) as renderer:
            renderer.update_scene(self._data, "above")
            return renderer.render()
