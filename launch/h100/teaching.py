"""The programs of `presca teach` on the accelerator path."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from launch.h100.compiler import in_lanes, lower
from launch.h100.program import Program
from launch.workloads import cartpole, quick_network, tilted
from presca_jax import envs
from presca_jax.agents.ppo import training as ppo
from presca_jax.agents.ppo.settings import PPOSettings
from presca_jax.agents.ppo.task import plain_task
from presca_jax.agents.shaping import Limits, Shaping
from presca_jax.agents.table import q_learning
from presca_jax.concepts.concept import classify
from presca_jax.concepts.learners.frugal import survey
from presca_jax.concepts.learners.frugal.colours import matching
from presca_jax.concepts.learners.frugal.colours.probes import ProbeFeatures, lay_out
from presca_jax.concepts.learners.paper import classifier
from presca_jax.concepts.learners.paper.settings import ClassifierTraining
from presca_jax.concepts.scenes.clips import sample_clips
from presca_jax.concepts.scenes.scene import fit_scene
from presca_jax.concepts.sources import explorer
from presca_jax.envs import batches
from presca_jax.envs.rollouts import rollouts
from presca_jax.preferences.automaton import compile_preference
from presca_jax.preferences.language import Preference

_FRAMES, _PALETTE = 16_384, 1024


@jax.jit
def _each(model: Any, items: Any) -> Any:
    return jax.vmap(model)(items)


@jax.jit
def _covers(network: Any, frames: Any) -> Any:
    return jax.vmap(network.cover)(frames)


def _rollouts() -> jax.stages.Lowered:
    return lower(rollouts, envs.make("minecraft"), None, jax.random.key(0), 65_536, 100, 100)


def _q_learning() -> jax.stages.Lowered:
    env: Any = envs.make("minecraft", maps=1000)
    key, count = jax.random.key(0), env.num_states
    automaton = compile_preference(Preference.parse("avoid in_storage_area"))
    q = jax.ShapeDtypeStruct((count, len(automaton.owed), len(env.action_names)), np.float32)
    allowed: Any = jax.ShapeDtypeStruct(q.shape, bool)
    shaping = Shaping(automaton, np.zeros(count, np.int32), 2.0, Limits(allowed, None, -1.0))
    schedule = (0, 1, count, 1.0, 0.99, q_learning.lane_count())
    starts = in_lanes(env.reset(key), count)
    return lower(q_learning.learn_round, q, env, starts, shaping, key, *schedule)


def _ppo(env: Any, prefer: str = "", **classifiers: Any) -> jax.stages.Lowered:
    settings, key = PPOSettings(lanes=4096), jax.random.key(0)
    task = plain_task(env, prefer, classifiers, settings, 0.99, 300)
    return lower(
        ppo._improve, task, jax.eval_shape(lambda: ppo._begin(task, key, settings)), settings
    )


def _look(view: Callable[..., Any], model: Any) -> jax.stages.Lowered:
    env: Any = envs.make("minecraft")
    states = in_lanes(env.reset(jax.random.key(0)), explorer.frames_at_once(env))
    return lower(batches._mapped, explorer._Through(view), False, (env, model), states)


def _probe_features() -> tuple[ProbeFeatures, Any]:
    return lay_out(11, 56, 56)


def _reader() -> tuple[Any, ...]:
    source = explorer.Explorer(
        explorer.StateTable(envs.make("minecraft")), 0, steps=4000, time_limit=100
    )
    rng = np.random.default_rng(0)
    fitted = fit_scene(source.frames(source.seen[:200]), sample_clips(source, rng), None, rng)
    return fitted.scene, lay_out(fitted.agent_px, 56, 56)[0], np.float32(fitted.agent_px), None


def _matching() -> jax.stages.Lowered:
    regions = _probe_features()[1].regions
    columns, pairs = np.zeros((regions.shape[1], _FRAMES), np.int32), np.zeros(65_536, np.int32)
    palette, shades = np.zeros(_PALETTE, np.int32), np.zeros((256, _PALETTE), bool)
    return lower(matching.match_on_device, columns, pairs, pairs, palette, regions, shades)


def _learner() -> Any:
    frames = np.zeros((1, 56, 56, 3), np.uint8)
    return classifier._initial.eval_shape(jax.random.key(0), frames, ClassifierTraining())


def _classifier_step() -> jax.stages.Lowered:
    batch = in_lanes((np.zeros((56, 56, 3), np.uint8), np.False_), ClassifierTraining().batch_size)
    return lower(classifier.train_step, _learner(), *batch, ClassifierTraining())


def programs() -> Iterator[Program]:
    yield Program("Rollouts: 65,536 lanes of 100 steps", _rollouts, 1, is_a_loop=True)
    yield Program("Q-learning: 1,000 maps, 32 steps a turn", _q_learning, 1, is_a_loop=True)
    trainings = {
        "on pixels": lambda: _ppo(envs.make("cats")),
        "with a constraint": lambda: _ppo(cartpole(), "avoid tilted if possible"),
        "behind a shield that looks ahead": lambda: _ppo(
            cartpole(), "avoid tilted", tilted=tilted()
        ),
        "behind an exact shield": lambda: _ppo(envs.make("minecraft"), "avoid in_storage_area"),
    }
    for name, training in trainings.items():
        yield Program(f"PPO {name}: 4,096 lanes, an update a turn", training, 8, is_a_loop=True)
    yield Program(
        "A concept over observations: 65,536 of them",
        lambda: lower(_each, tilted(), np.zeros((65_536, 4), np.float32)),
        0.1,
        is_exact=True,
    )
    yield Program(
        "The quick network: 64 frames of 640×480",
        lambda: lower(_covers, quick_network(), np.zeros((64, 480, 640, 3), np.uint8)),
        8,
        is_exact=True,
    )
    yield Program(
        "Reading scenes: 2,048 frames",
        lambda: _look(survey.read, _reader()),
        1,
        is_exact=True,
    )
    yield Program("Rule matching: 16,384 frames, 1,024 colours", _matching, 2)
    yield Program("PRESCA's classifier: a training step", _classifier_step, 0.1)
    yield Program(
        "PRESCA's classifier: 2,048 frames",
        lambda: _look(classify, classifier.ConvClassifier(_learner().variables)),
        1,
        is_exact=True,
    )
