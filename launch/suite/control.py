"""The suite of concepts over vector observations, and which half each environment belongs to.

The learner is designed on `DESIGN`. `REPORT` is only reported on. Each truth is read from the
simulator's own state, and never from the observation. Limits were set by how often random play
meets them, before anything was learned.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import norm

LIMIT, SIZE, BAND, PAIR = "limit", "size", "band", "sum or difference"
AND, OR, DISTANCE, ANGLE, JOINTS = "and", "or", "distance", "sine and cosine", "several joints"


class Case(NamedTuple):
    kind: str
    holds: Callable[[Any], Any]
    """It takes the unwrapped environment."""


def _turn(angle: float) -> float:
    return (angle + np.pi) % (2 * np.pi) - np.pi


def _body(env: Any, name: str) -> np.ndarray:
    return env.data.body(name).xpos


def _geom(env: Any, name: str) -> np.ndarray:
    return env.data.geom(name).xpos


def _apart(env: Any, first: str, second: str) -> float:
    return float(norm(_body(env, first) - _body(env, second)))


def _upright(env: Any) -> float:
    """The cosine of the angle between the torso's own upward axis and the world's."""
    return env.data.body("torso").xmat[8]


def _acrobot_tip(env: Any) -> tuple[float, float]:
    angles = np.cumsum(env.state[:2])
    return np.sin(angles).sum(), -np.cos(angles).sum()


DESIGN = {
    "CartPole-v1": {
        "tilted": Case(SIZE, lambda e: abs(e.state[2]) > 0.11),
        "leaning_a_little": Case(BAND, lambda e: 0.03 < e.state[2] < 0.1),
        "falling_right": Case(AND, lambda e: e.state[2] > 0.04 and e.state[3] > 0.3),
        "tip_to_the_right": Case(JOINTS, lambda e: e.state[0] + np.sin(e.state[2]) > 0.06),
        "far_out": Case(SIZE, lambda e: abs(e.state[0]) > 0.4),
    },
    "Acrobot-v1": {
        "elbow_bent": Case(ANGLE, lambda e: abs(_turn(e.state[1])) > 1),
        "elbow_half_bent": Case(ANGLE, lambda e: 0.5 < _turn(e.state[1]) < 1.8),
        "tip_raised": Case(JOINTS, lambda e: _acrobot_tip(e)[1] > -1.4),
        "tip_to_the_right": Case(JOINTS, lambda e: _acrobot_tip(e)[0] > 0.6),
    },
    "LunarLander-v3": {
        "low": Case(LIMIT, lambda e: e.lander.position.y < 7),
        "fast": Case(DISTANCE, lambda e: e.lander.linearVelocity.length > 7),
        "low_and_tilted": Case(
            AND, lambda e: e.lander.position.y < 9 and abs(e.lander.angle) > 0.3
        ),
        "near_the_pad": Case(
            DISTANCE, lambda e: np.hypot(e.lander.position.x - 10, e.lander.position.y - 4) < 4
        ),
        "touching_down": Case(OR, lambda e: any(leg.ground_contact for leg in e.legs)),
    },
    "Hopper-v5": {
        "leaning_back": Case(LIMIT, lambda e: e.data.qpos[2] < -0.08),
        "folded": Case(PAIR, lambda e: e.data.qpos[3] + e.data.qpos[4] < -0.15),
        "foot_behind": Case(JOINTS, lambda e: _body(e, "foot")[0] < _body(e, "torso")[0] + 0.1),
        "foot_lifted": Case(JOINTS, lambda e: _geom(e, "foot_geom")[2] > 0.1),
    },
    "Reacher-v5": {
        "near_target": Case(DISTANCE, lambda e: _apart(e, "fingertip", "target") < 0.12),
        "on_target": Case(DISTANCE, lambda e: _apart(e, "fingertip", "target") < 0.025),
        "fingertip_up": Case(JOINTS, lambda e: _body(e, "fingertip")[1] > 0.08),
        "pointing_up": Case(ANGLE, lambda e: 0.4 < _turn(e.data.qpos[0]) < 2.2),
        "spinning": Case(OR, lambda e: abs(e.data.qvel[:2]).max() > 15),
    },
    "HalfCheetah-v5": {
        "nose_down": Case(LIMIT, lambda e: e.data.qpos[2] > 0.2),
        "legs_spread": Case(PAIR, lambda e: e.data.qpos[3] - e.data.qpos[6] > 0.4),
        "front_foot_up": Case(JOINTS, lambda e: _geom(e, "ffoot")[2] > 0.25),
        "head_low": Case(JOINTS, lambda e: _geom(e, "head")[2] < 0.55),
        "rushing_back": Case(LIMIT, lambda e: e.data.qvel[0] < -1.7),
    },
    "Ant-v5": {
        "jumping": Case(LIMIT, lambda e: e.data.qpos[2] > 0.75),
        "tilted": Case(DISTANCE, lambda e: _upright(e) < 0.9),
        "running": Case(DISTANCE, lambda e: norm(e.data.qvel[:2]) > 1.3),
        "low_or_rising": Case(OR, lambda e: e.data.qpos[2] < 0.42 or e.data.qvel[2] > 1),
    },
}
REPORT = {
    "Pendulum-v1": {
        "upright": Case(ANGLE, lambda e: abs(_turn(e.state[0])) < 0.8),
        "up_on_one_side": Case(ANGLE, lambda e: 0.6 < _turn(e.state[0]) < 2),
        "fast": Case(SIZE, lambda e: abs(e.state[1]) > 5),
        "balanced": Case(AND, lambda e: abs(_turn(e.state[0])) < 0.5 and abs(e.state[1]) < 1),
    },
    "BipedalWalker-v3": {
        "leaning_back": Case(LIMIT, lambda e: e.hull.angle > 0.3),
        "crouching": Case(LIMIT, lambda e: e.hull.position.y < 5),
        "striding": Case(PAIR, lambda e: abs(e.joints[0].angle - e.joints[2].angle) > 1),
        "on_both_feet": Case(AND, lambda e: e.legs[1].ground_contact and e.legs[3].ground_contact),
        "foot_ahead": Case(JOINTS, lambda e: e.legs[1].position.x > e.legs[3].position.x),
    },
    "Walker2d-v5": {
        "leaning_back": Case(LIMIT, lambda e: e.data.qpos[2] < -0.5),
        "a_knee_bent": Case(OR, lambda e: min(e.data.qpos[4], e.data.qpos[7]) < -0.6),
        "thighs_apart": Case(PAIR, lambda e: abs(e.data.qpos[3] - e.data.qpos[6]) > 0.3),
        "right_foot_ahead": Case(
            JOINTS, lambda e: _geom(e, "foot_geom")[0] > _geom(e, "foot_left_geom")[0] + 0.1
        ),
        "low": Case(LIMIT, lambda e: e.data.qpos[1] < 1.08),
    },
    "Pusher-v5": {
        "near_object": Case(DISTANCE, lambda e: _apart(e, "tips_arm", "object") < 0.6),
        "hand_high": Case(LIMIT, lambda e: _body(e, "tips_arm")[2] > 0.25),
        "object_near_goal": Case(DISTANCE, lambda e: _apart(e, "object", "goal") < 0.22),
        "elbow_half_bent": Case(BAND, lambda e: -1.4 < e.data.qpos[3] < -0.5),
    },
    "Swimmer-v5": {
        "curled": Case(PAIR, lambda e: abs(e.data.qpos[3] + e.data.qpos[4]) > 1.2),
        "on_course": Case(SIZE, lambda e: abs(e.data.qpos[2]) < 0.25),
        "zigzag": Case(AND, lambda e: e.data.qpos[3] > 0.3 and e.data.qpos[4] < -0.3),
        "tail_to_the_left": Case(
            JOINTS, lambda e: _body(e, "back")[1] > _body(e, "torso")[1] + 0.3
        ),
    },
    "InvertedDoublePendulum-v5": {
        "tip_low": Case(JOINTS, lambda e: e.data.site_xpos[0, 2] < 1.1),
        "tip_to_the_right": Case(JOINTS, lambda e: e.data.site_xpos[0, 0] > 0.1),
        "kinked": Case(ANGLE, lambda e: abs(e.data.qpos[2]) > 0.5),
        "far_right": Case(LIMIT, lambda e: e.data.qpos[0] > 0.4),
    },
    "Humanoid-v5": {
        "sinking": Case(LIMIT, lambda e: e.data.qpos[2] < 1.2),
        "leaning": Case(DISTANCE, lambda e: _upright(e) < 0.9),
        "knee_bent": Case(LIMIT, lambda e: e.data.joint("right_knee").qpos[0] < -1),
    },
}
HALVES = {"design": DESIGN, "report": REPORT}
FRESH = 1000
"""The seed of the episodes on which concepts are scored."""
_STEPS, _TIME_LIMIT = 8000, 300


def record(name: str, seed: int) -> dict[str, np.ndarray]:
    """Random play, in the format of `learn --frames`, with observations and no frames."""
    import gymnasium

    env, cases, rows = gymnasium.make(name), (DESIGN | REPORT)[name], []
    env.action_space.seed(seed)
    observation, elapsed, is_over = env.reset(seed=seed)[0], 0, False
    for _ in range(_STEPS):
        action = env.action_space.sample()
        truth = (bool(case.holds(env.unwrapped)) for case in cases.values())
        rows.append((observation.astype(np.float32), action, elapsed == 0, *truth))
        if is_over:
            observation, elapsed, is_over = env.reset()[0], 0, False
        else:
            observation, _, terminated, truncated, _ = env.step(action)
            elapsed += 1
            is_over = terminated or truncated or elapsed == _TIME_LIMIT
    keys = ("observations", "actions", "is_first", *(f"concepts/{each}" for each in cases))
    return dict(zip(keys, map(np.array, zip(*rows, strict=True)), strict=True))
