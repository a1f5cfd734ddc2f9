"""Terms off a lattice: how a body is turned, what lies apart from it, and what is in its path."""

import functools

import hypothesis
import hypothesis.strategies as st
import jax
import numpy as np
import pytest

import presca_jax
from presca_jax.concepts import Vocabulary
from presca_jax.concepts.episode_files import read_recording
from presca_jax.concepts.learners.frugal.terms import clearances, turns
from presca_jax.concepts.scenes.anchors import Sighting
from presca_jax.concepts.scenes.parts import Part, moments

SIDES = 48, 80


def wedge(at, degrees):
    """How much of each pixel it covers. It is wider than tall, and points up."""
    down, across = np.indices(SIDES) - np.reshape(at, (2, 1, 1))
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    x, y = across * cos + down * sin, down * cos - across * sin
    return (0.5 + np.minimum(2 - y, (y + 4 - np.abs(x)) / 2**0.5)).clip(0, 1)


def box(top, left, height, width):
    cover = np.zeros(SIDES, np.float32)
    cover[top : top + height, left : left + width] = 1
    return cover


@jax.jit
def main_moments(cover):
    part = Part(None, None, None, np.full(2, 9, np.float32))
    return moments(cover, part.main_patch(cover), part.reach_px, orders=turns.ORDERS)


@functools.cache
def template():
    """From play that leans one way, which must not shift the usual pose."""
    rng = np.random.default_rng(0)
    covers = [wedge(rng.uniform(15, 30, 2), rng.normal(15, 35)) for _ in range(200)]
    return turns.fit_template(np.array([main_moments(np.float32(each)) for each in covers]))


@hypothesis.given(st.floats(-180, 180), st.floats(12, 36), st.floats(12, 50))
def test_a_turn_is_read_all_the_way_round_despite_stray_pixels(degrees, row, column):
    cover = np.float32(wedge((row, column), degrees) + box(3, 70, 2, 3))
    found = turns.turn_of(np, np.asarray(main_moments(cover)), template())
    assert abs((found - degrees + 180) % 360 - 180) <= 4


@pytest.mark.parametrize("is_seen", [True, False])
def test_clearances_worked_out_by_hand(is_seen):
    """Half of a box of 2 by 4 must lie in a path, so the distance is that to its middle."""
    cover = box(19, 50, 2, 4) + box(19, 70, 2, 4) + box(22, 10, 2, 4) + box(39, 28, 2, 4)
    agent = Sighting(np.bool_(is_seen), np.float32([19.5, 29.5]), None)
    paths = clearances.Paths(np.float32([[2, 4, 8], [1, 2, 4]]), np.float32(4 - 1e-3))
    down, up, right, left = [20] * 3, [np.nan] * 3, [22] * 3, [np.nan, np.nan, 18]
    expected = np.where(is_seen, np.ravel([down, up, right, left]), np.nan)
    np.testing.assert_allclose(clearances.clearances(cover, agent, paths), expected, atol=0.01)


@functools.cache
def yard(seed):
    """A wedge that the actions push and turn, and a bat and ball of one colour."""
    rng, rows = np.random.default_rng(seed), []
    for _ in range(60):
        at, degrees = rng.uniform(12, 28, 2), rng.normal(0, 60)
        bat, ball = rng.integers(70), rng.uniform((0, 0), (42, 78))
        for step in range(20):
            frame, action = np.full((*SIDES, 3), 30.0), rng.uniform(-1, 1, 3)
            for cover, colour in (
                (box(44, bat, 2, 10) + box(*ball.astype(int), 2, 2), (220, 60, 60)),
                (wedge(at, degrees), (80, 220, 90)),
            ):
                frame += cover[..., None] * (colour - frame)
            truth = {"turned": np.cos(np.radians(degrees)) < 0.5, "ball_low": ball[0] >= 25}
            labels = {f"concepts/{name}": holds for name, holds in truth.items()}
            rows.append(
                {"frames": np.uint8(frame), "actions": action, "is_first": not step, **labels}
            )
            at, degrees = (at + 2 * action[:2]).clip(9, 32), degrees + 15 * action[2]
            ball = (ball + rng.normal(0, 2, 2)).clip(0, (42, 78))
            bat = np.clip(bat + rng.integers(-3, 4), 0, 70)
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    path = tmp_path_factory.mktemp("yard") / "yard.npz"
    np.savez(path, **yard(0))
    return read_recording(str(path))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("turned", "from its usual pose, either way"),
        ("ball_low", "the rest of what is red"),
    ],
)
def test_it_is_learned_put_in_words_and_stored(recording, tmp_path, name, words):
    learned = presca_jax.learn(name, recording, max_questions=40)
    Vocabulary(tmp_path).add(learned)
    concept, fresh = Vocabulary(tmp_path).load(name), yard(1)
    believed, truth = jax.jit(jax.vmap(concept))(fresh["frames"]), fresh[f"concepts/{name}"]
    assert words in concept.rule
    assert believed[truth].mean() + 1 - believed[~truth].mean() >= 2 * 0.95
