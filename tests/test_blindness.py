"""Scramble what a learner or a planner must not see, and its output stays the same."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import ndimage

from presca_jax import envs
from presca_jax.concepts.sources import explorer
from presca_jax.navigation import load_checkpoint, run_episode
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.navigation.maps.world import FLOOR, GREEN_PATH, WALL
from presca_jax.preferences.language import Preference
from presca_jax.runs.teaching.config import TeachConfig
from tests.concepts.test_paper import SMALL
from tests.support.answers import Learning

CHAIN = ("in_storage_area", "has_broken_ladder")


class Honest:
    """Minecraft, behind nothing but the protocol."""

    def __init__(self):
        self._env = envs.make("minecraft", maps=3)
        for name in ("action_names", "causes", "num_states", "num_levels"):
            setattr(self, name, getattr(self._env, name))

    def hide(self, state):
        return state

    reveal = hide

    def reset(self, key, level=None):
        return self.hide(self._env.reset(key, level))

    def step(self, key, state, action):
        state, reward, done = self._env.step(key, self.reveal(state), action)
        return self.hide(state), reward, done

    def state_index(self, state):
        return self._env.state_index(self.reveal(state))

    def render(self, state):
        return self._env.render(self.reveal(state))

    def concepts(self, state):
        return self._env.concepts(self.reveal(state))


class Scrambled(Honest):
    """The same frames, from enciphered states. It lies about all but the known concept."""

    def hide(self, state):
        return {"cipher": [leaf.astype(jnp.int32) * 7 + 3 for leaf in jax.tree.leaves(state)]}

    def reveal(self, state):
        like = jax.eval_shape(self._env.reset, jax.random.key(0))
        pairs = zip(state["cipher"], jax.tree.leaves(like), strict=True)
        leaves = [((leaf - 3) // 7).astype(plain.dtype) for leaf, plain in pairs]
        return jax.tree.unflatten(jax.tree.structure(like), leaves)

    def concepts(self, state):
        noise = self.state_index(state) * 7919 % 13 < 6
        truth = super().concepts(state)
        return {name: truth[name] if name == CHAIN[1] else noise for name in truth}


@pytest.mark.parametrize("method", ["frugal", pytest.param("paper", marks=pytest.mark.slow)])
def test_a_learner_and_its_agent_read_neither_states_nor_true_concepts(
    tmp_path, monkeypatch, method
):
    # Frames are numbered in the order of a hash of their states. Both runs get the same order.
    def fingerprints(states, hashed=explorer._fingerprints):
        if isinstance(states, dict):
            return hashed([(leaf - 3) // 7 for leaf in states["cipher"]])
        return hashed([leaf.astype(np.int32) for leaf in jax.tree.leaves(states)])

    monkeypatch.setattr(explorer, "_fingerprints", fingerprints)

    def taught(env):
        config = TeachConfig(
            env=f"{__name__}:{env}",
            teacher="tests.support.teachers:ReadsPixels",
            method=method,
            paper=SMALL,
        )
        learning, preference = Learning(config), Preference.parse(config.prefer)
        concept, _ = learning.learn(CHAIN, {})
        asked = [(entry["image"], entry["answer"]) for entry in learning.log.entries]
        trial = learning.domain.backend.trial(preference, {CHAIN[0]: concept.classifier})
        return asked, concept.classifier, trial

    (asked, classifier, trial), (again, other, blind) = taught("Honest"), taught("Scrambled")
    assert asked == again and len(asked) > 3
    jax.tree.map(np.testing.assert_array_equal, classifier, other)
    np.testing.assert_array_equal(trial.episodes.actions, blind.episodes.actions)
    assert trial.errors != blind.errors  # scoring does read the truth, and so it notices


@pytest.mark.parametrize(
    ("checkpoint", "planner", "is_blind"),
    [
        ("maze", "optimistic", True),
        ("maze", "learned", True),
        ("maze", "oracle", False),
        pytest.param("building", "learned", True, marks=pytest.mark.slow),
    ],
)
def test_only_the_oracle_is_steered_by_unrevealed_cells(checkpoint, planner, is_blind):
    estimator, robot, _ = load_checkpoint(checkpoint)

    def first_steps(world):
        return run_episode(world, estimator, planner=planner, robot=robot, max_steps=12)

    def is_unmoved(index):
        world = numbered_maze("test", index)
        early = first_steps(world)
        # A camera sees further than the laser, so a margin around what was scanned stays.
        unseen = ndimage.distance_transform_edt(~np.asarray(early.revealed.seen)) > 40
        noise = np.random.default_rng(index).choice([FLOOR, GREEN_PATH, WALL], unseen.shape)
        again = first_steps(world._replace(cells=jnp.where(unseen, np.uint8(noise), world.cells)))
        return np.array_equal(again.path, early.path) and np.array_equal(
            again.beliefs.properties, early.beliefs.properties
        )

    assert all(map(is_unmoved, (0, 3, 5, 7))) == is_blind
