"""Recorded episodes of a small world, drawn in numpy: a frog hops among reeds and flies."""

import functools

import numpy as np

SIDE, TILE = 9, 4
HOPS = np.array([[-1, 0], [0, 1], [1, 0], [0, -1]])
WATER, REED, FLY, FROG = (30, 60, 140), (200, 170, 60), (240, 240, 240), (60, 200, 70)
NOSE_UP = np.array([[0, 1, 1, 0], [1, 1, 1, 1], [1, 1, 1, 1], [1, 0, 0, 1]], bool)


def draw(frog, heading, reeds, flies):
    frame = np.tile(np.uint8(WATER), (SIDE, TILE, SIDE, TILE, 1))
    frame[reeds[:, 0], :, reeds[:, 1], 1:3] = REED
    frame[flies[:, 0], 1:3, flies[:, 1], 1:3] = FLY
    frame[frog[0], :, frog[1]][np.rot90(NOSE_UP, -heading)] = FROG
    return frame.reshape(SIDE * TILE, SIDE * TILE, 3)


@functools.cache
def record(seed=0, episodes=60, steps=25, follows=False):
    """If the camera `follows`, the pond wraps round and the frog stays in the middle."""
    rng, rows = np.random.default_rng(seed), []
    for _ in range(episodes):
        cells = np.stack(np.divmod(rng.permutation(SIDE**2), SIDE), axis=1)
        frog, reeds, flies = cells[0], cells[1:13], cells[13 : 13 + rng.integers(1, 5)]
        heading, is_lucky = rng.integers(4), rng.random() < 0.4
        for step in range(steps):
            shift = SIDE // 2 - frog if follows else 0
            at, shown_reeds, shown_flies = ((x + shift) % SIDE for x in (frog, reeds, flies))
            to_reeds, to_flies = shown_reeds - at, shown_flies - at
            action = rng.integers(5)
            truth = {
                "facing_reed": (to_reeds == HOPS[heading]).all(axis=1).any(),
                "fly_in_column": (to_flies[:, 1] == 0).any(),
                "fly_near": (abs(to_flies).sum(axis=1) <= 3).any(),
                "three_flies": len(flies) >= 3,
                "between_reeds": {-1, 1} <= set(np.sign(to_reeds[to_reeds[:, 0] == 0, 1])),
                "lucky": is_lucky,
                "never": False,
            }
            frame = draw(at, heading, shown_reeds, shown_flies)
            labels = {f"concepts/{name}": holds for name, holds in truth.items()}
            rows.append({"frames": frame, "actions": action, "is_first": step == 0, **labels})
            if action < 4:
                heading, to = action, frog + HOPS[action]
                to = to % SIDE if follows else to.clip(0, SIDE - 1)
                frog = frog if (reeds == to).all(axis=1).any() else to
            if not follows:
                drifted = (flies + HOPS[rng.integers(4, size=len(flies))]) % SIDE
                is_free = (drifted[:, None] != [*reeds, *flies, frog]).any(axis=2).all(axis=1)
                flies = np.where(is_free[:, None], drifted, flies)
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


@functools.cache
def record_smooth(seed=0, episodes=60, steps=20):
    """No lattice: a soft-edged, tilting bar that the actions push, and a ball that they do not."""
    rng, rows = np.random.default_rng(seed), []
    down, across = np.indices((40, 48))
    for _ in range(episodes):
        bar, ball, tilt = rng.uniform(10, 30, 2), rng.uniform(4, 36, 2), rng.uniform(-1, 1)
        for step in range(steps):
            y, x, action = down - bar[0], across - bar[1], rng.uniform(-1, 1, 2)
            along, off = x * np.cos(tilt) + y * np.sin(tilt), y * np.cos(tilt) - x * np.sin(tilt)
            frame = np.full((40, 48, 3), 235.0)
            for cover, colour in (
                (np.minimum(4.5 - abs(along), 1.8 - abs(off)), (200, 30, 30)),
                (2.5 - np.hypot(down - ball[0], across - ball[1]), (30, 30, 200)),
            ):
                frame += cover.clip(0, 1)[..., None] * (colour - frame)
            truth = {"tilted": abs(tilt) > 0.5, "ball_near": np.hypot(*bar - ball) < 14}
            truth["in_the_north_east"] = bar[1] - bar[0] > 2
            labels = {f"concepts/{name}": holds for name, holds in truth.items()}
            rows.append(
                {"frames": np.uint8(frame), "actions": action, "is_first": not step, **labels}
            )
            bar, tilt = (bar + 2 * action).clip(6, 34), tilt + rng.normal(0, 0.1)
            ball = (ball + rng.normal(0, 2, 2)).clip(3, 37)
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}
