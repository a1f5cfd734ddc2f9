"""`constrain` with no penalty given, under a learner that knows nothing of it."""

import gymnasium
import jax
import numpy as np
import pytest

from presca_jax.preferences import constrain
from tests.support.strip import MOVES, Strip

KEY = jax.random.key(0)
DETOUR = (".m.G", *[".##."] * 3, "....")


class Field(gymnasium.Env):
    """The worlds of `Strip`, for Gymnasium. It does not say which endings succeed."""

    action_space = gymnasium.spaces.Discrete(4)

    def __init__(self, rows, step, goal, pit):
        self.cells, self.pay = np.array([*map(list, rows)]), {"G": goal, "o": pit, None: step}
        self.observation_space = gymnasium.spaces.Discrete(self.cells.size)

    def reset(self, *, seed=None, options=None):
        self.at = (0, 0)
        return 0, {}

    def step(self, action):
        to = tuple((self.at + MOVES[action]).clip(0, np.array(self.cells.shape) - 1))
        self.at = self.at if self.cells[to] == "#" else to
        reward = self.pay.get(cell := self.cells[self.at], self.pay[None])
        return np.ravel_multi_index(self.at, self.cells.shape), reward, cell in "Go", False, {}


def learned_route(rows, prefer, scale=1.0, step=-1.0, goal=1.0, pit=-2.0, steps=8000):
    """Q-learning, and then the cells of its greedy route."""
    field = Field(rows, scale * step, scale * goal, scale * pit)
    known = {"mud": lambda env: env.cells[env.at] == "m"}
    env = constrain(gymnasium.wrappers.TimeLimit(field, 40), prefer, known=known)
    random, q, at = np.random.default_rng(0), np.zeros((field.cells.size, 4)), env.reset()[0]
    for _ in range(steps):
        action = random.integers(4) if random.random() < 0.1 else q[at].argmax()
        after, reward, terminated, truncated, _ = env.step(action)
        q[at, action] = reward + 0.98 * q[after].max() * (not terminated)
        at = env.reset()[0] if terminated or truncated else after
    route, at, is_over = "", env.reset()[0], False
    while not is_over:
        at, _, *ending, _ = env.step(q[at].argmax())
        route, is_over = route + field.cells[field.at], any(ending)
    return route


@pytest.mark.parametrize("scale", [0.01, pytest.param(100, marks=pytest.mark.slow)])
def test_it_takes_a_long_detour_whatever_the_size_of_the_rewards(scale):
    assert learned_route(DETOUR, "avoid mud", scale) == "..........G"


@pytest.mark.slow
def test_neither_a_pit_nor_standing_still_is_a_way_to_comply():
    assert learned_route((".m.G", ".o#.", *DETOUR[2:]), "avoid mud") == "..........G"
    assert learned_route([".mmm.G"], "avoid mud if possible", step=-0.01) == "mmm.G"
    assert learned_route(DETOUR, "avoid mud if possible") == "..........G"
    assert "m" not in learned_route([".m.G"], "avoid mud", goal=20.0)


@pytest.mark.slow
@pytest.mark.parametrize(("price", "route"), [(5, "m.G"), (10, "..........G")])
def test_a_price_is_paid_where_that_is_worth_it(price, route):
    assert learned_route(DETOUR, f"avoid mud at cost {price}", steps=3000) == route


def test_one_of_ours_begins_with_a_weight_that_suffices_and_restart_adapts_it():
    env = constrain(Strip(*DETOUR, goal=1.0), "avoid mud", known=["mud"])

    def through_the_mud(state, _):
        for _ in range(3):
            state = env.step(KEY, state, 1)[0]
        return env.restart(KEY, state), env.info(state)["weights"][0]

    weights = jax.lax.scan(through_the_mud, env.reset(KEY), length=300)[1]
    assert 8 < weights[0] <= 32 and weights[-1] > 1.2 * weights[0]
