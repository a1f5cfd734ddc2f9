"""Each hot loop is one program, which new values reuse and which never calls back to the host.

`jax.transfer_guard` cannot show this: on a CPU it allows every read.
"""

import jax
import numpy as np
import pytest

from presca_jax import envs
from presca_jax.concepts.learners.paper import augmentation, classifier
from presca_jax.concepts.learners.paper.settings import ClassifierTraining
from presca_jax.concepts.learners.photos import quick_training
from presca_jax.envs.rollouts import rollouts
from presca_jax.navigation import load_checkpoint
from presca_jax.navigation.episodes import episode
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.navigation.training import store, trainer
from presca_jax.navigation.training.panorama import experience, objective
from presca_jax.navigation.training.run import RunState
from presca_jax.nn.graph import Graph
from presca_jax.nn.mobilenet import Trunk
from presca_jax.nn.update import TrainState


def gridworld(seed):
    env = envs.make("minecraft", seed=seed, sprites=("plain", "textured")[seed])
    return jax.jit(rollouts.__wrapped__, static_argnums=(3, 4)).trace(
        env, None, jax.random.key(seed), 4, 3, 100 + seed
    )


def classifier_step(seed):
    frames, settings = np.full((2, 56, 56, 3), seed, np.uint8), ClassifierTraining()
    learner = classifier._initial.eval_shape(jax.random.key(seed), frames, settings)
    return classifier.train_step.trace(learner, frames, np.array([seed, 0], bool), settings)


def autoencoder_step(seed):
    state = augmentation._initial.eval_shape(jax.random.key(seed))
    return augmentation._step.trace(state, np.full((2, 8, 8, 3), seed, np.uint8))


def quick_network_step(seed):
    trunk, image = Trunk(Graph({}, ()), {4: ("fine", 4), 8: ("coarse", 4)}, []), np.zeros((8, 8, 3))
    given = {"fine": np.zeros((4, 4, 4)), "coarse": np.zeros((2, 2, 4))}
    scaling, scaled = quick_training._standardiser([given])
    head = quick_training.new_head(trunk, scaled, 0.5, np.random.default_rng(seed))
    state = TrainState.create({"params": head.weights}, quick_training._optimiser(20))
    batch = jax.tree.map(lambda x: x[None], given | {"image": image, "target": image[..., 0]})
    return quick_training._step.trace(state, scaling, Graph({}, head.nodes), batch, 20)


def navigation(seed):
    world, (estimator, robot, _) = numbered_maze("test", seed), load_checkpoint("maze")
    driver = episode.Driver.of("learned", estimator, robot)
    return episode.advance.trace(jax.eval_shape(driver.begin, world), world, driver, seed)


def navigation_step(seed):
    world, (estimator, robot, _) = numbered_maze("test", seed), load_checkpoint("maze")
    recipe = objective.Recipe(batch=2, learning_rate=0.1 + seed)
    data = store.stack(dict(experience.collect({0: world}, None, robot, 6))[0])
    moments = jax.eval_shape(objective.make_optimiser(recipe).init, estimator.params)
    learner = RunState(estimator, moments, np.int32(seed))
    batch = objective.draw_batch(data, recipe, seed, seed)
    maps = objective.Maps(world.cells[None], world.goal[None])
    return jax.jit(trainer.train_step).trace(
        learner, batch, objective.PanoramaObjective(maps, recipe, "all")
    )


def calls_the_host(traced):
    return "callback" in str(traced.jaxpr)


@pytest.mark.parametrize(
    "trace",
    [gridworld, classifier_step, autoencoder_step, quick_network_step, navigation, navigation_step],
)
def test_it_is_traced_once_and_stays_on_the_device(trace):
    first, second = trace(0), trace(1)
    assert first.jaxpr.jaxpr is second.jaxpr.jaxpr
    assert not calls_the_host(first)


def test_a_call_to_the_host_would_be_seen():
    assert calls_the_host(jax.jit(lambda x: jax.pure_callback(np.sin, x, x)).trace(np.ones(1)))
