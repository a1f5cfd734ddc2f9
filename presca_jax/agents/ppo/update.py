"""Proximal policy optimisation (Schulman et al., 2017) with a Lagrangian (Ray et al., 2019).

These are pure functions, which vmap over seeds.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray, UInt32

from presca_jax.agents.ppo import actions, constraints, rollout
from presca_jax.agents.ppo.constraints import Constraints
from presca_jax.agents.ppo.rollout import Lane, Luck, Step, Task
from presca_jax.agents.ppo.settings import PPOSettings
from presca_jax.envs.compiling import IN_BOUNDS
from presca_jax.envs.protocol import action_bounds, has_goal, merged_axes, take
from presca_jax.nn.towers import apply_tower, new_towers

_VALUE_WEIGHT, _MAX_GRADIENT = 0.5, 0.5
_BARRIER_WEIGHT = 0.3
"""Under strain, the agent tries again the actions that it had given up, and so finds a detour."""
_COST_OFFSET = 3.0
"""The cost critic begins near 0."""


class PPOState(NamedTuple):
    params: Any
    opt_state: Any
    lanes: Lane
    largest_reward: Float[Array, ""]
    value_unit: Float[Array, ""]
    """The critic counts in so much of the task's reward, which keeps its values near 1."""
    constraints: Constraints
    key: PRNGKeyArray


def begin(task: Task, key: PRNGKeyArray, settings: PPOSettings, weight: float = 0.0) -> PPOState:
    """`weight` is where the multipliers begin."""
    words = jax.random.bits(key, (4 + settings.lanes,), jnp.uint32)
    lanes = take(task.starts, words[4:] % len(task.starts.memory))
    inputs = task.perception.inputs(lanes.features, lanes.memory).shape[-1]
    outputs = actions.output_count(len(task.env.action_names), action_bounds(task.env))
    towers = {
        "actor": ((inputs, *settings.hidden, outputs), 0.01),
        "critic": ((inputs, *settings.hidden, 1), 0.1),
    }
    if len(task.perception.automaton.is_hard):
        halved = (-(-width // 2) for width in settings.hidden)
        towers["cost_critic"] = (inputs, *halved, lanes.violations.shape[-1]), 0.1
    weights_key, key = rollout.key_of(words[:4].reshape(2, 2))
    params = dict(zip(towers, new_towers(weights_key, list(towers.values())), strict=True))
    least, opt_state = jnp.float32(1e-12), _optimiser(settings).init(params)
    return PPOState(params, opt_state, lanes, least, least, constraints.begin(task, weight), key)


class RoundReport(NamedTuple):
    success: Float[Array, ""]
    """The share of the episodes that ended."""
    reward: Float[Array, ""]
    """For each step, in the critic's units."""
    shield_rate: Float[Array, ""]
    """The share of steps at which the shield stepped in."""


def improve(task: Task, training: PPOState, settings: PPOSettings) -> tuple[PPOState, RoundReport]:
    """One round of updates."""

    def iterate(now: PPOState, _: None) -> tuple[PPOState, Array]:
        key, luck, orders = _drawn(task, now.key, settings)
        lanes, (after, step) = rollout.gather(task, now.params["actor"], now.lanes, luck)
        ended, size = step.is_done | step.is_cut, jnp.abs(step.reward)
        horizon = jnp.minimum(1 / (1 - task.discount), ended.size / jnp.maximum(ended.sum(), 1))
        largest = jnp.maximum(now.largest_reward, size.max())
        unit = jnp.maximum(now.value_unit, jnp.maximum(largest, 0.3 * horizon * size.mean()))
        held, barrier = now.constraints, None
        if "cost_critic" in now.params:
            held = constraints.update(task, held, after, step)
            barrier = _BARRIER_WEIGHT * constraints.strain(task, held)
        now = now._replace(lanes=lanes, largest_reward=largest, value_unit=unit, constraints=held)
        step = step._replace(reward=step.reward / unit + step.bonus)
        judged = _judge(task, now, after, step, settings)
        params, opt_state = _learn(task, now, step, *judged, orders, barrier, settings)
        sums = ended.sum(), step.success.sum(), step.reward.mean(), step.broken[..., -1].mean()
        return now._replace(params=params, opt_state=opt_state, key=key), jnp.stack(sums)

    training, sums = jax.lax.scan(iterate, training, length=settings.updates_a_round)
    ended, succeeded, *means = sums.mean(axis=0)
    return training, RoundReport(succeeded / jnp.maximum(ended, 1e-9), *means)


def _drawn(task: Task, key: PRNGKeyArray, settings: PPOSettings) -> tuple[Any, Luck, Array]:
    """From one draw: the next key, the luck of an update's steps, and its minibatches' rows."""
    steps, size = (settings.unroll, settings.lanes), settings.unroll * settings.lanes
    shapes = (
        (2,),
        (*steps, rollout.luck_words(task)),
        (settings.epochs, size // settings.minibatches),
    )
    sizes = list(map(math.prod, shapes))
    words = jnp.split(jax.random.bits(key, (sum(sizes),), jnp.uint32), np.cumsum(sizes)[:-1])
    following, luck, turns = map(jnp.reshape, words, shapes)
    orders = minibatches(turns, settings.minibatches)
    return rollout.key_of(following), rollout.luck_of(task, luck), orders


def minibatches(words: UInt32[Array, "epochs rows"], count: int) -> Int[Array, "epochs*count rows"]:
    """Deals out each `count` neighbouring steps, from a random minibatch on. It needs no sort."""
    turns, rows = (words % count).astype(jnp.int32)[:, None], words.shape[1]
    dealt = (turns + jnp.arange(count)[None, :, None]) % count
    return (count * jnp.arange(rows)[None, None] + dealt).reshape(-1, rows)


def _judge(
    task: Task, training: PPOState, after: Lane, step: Step, settings: PPOSettings
) -> tuple[Float[Array, "steps lanes"], Float[Array, "steps lanes values"]]:
    """The advantage of each step under the Lagrangian, and the critics' targets."""
    params, is_constrained = training.params, "cost_critic" in training.params
    value = _values(params, step.inputs)
    last = _values(params, task.perception.inputs(after.features[-1], after.memory[-1]))
    final = jax.lax.cond(  # an episode that is cut off would have gone on
        step.is_cut.any(),
        lambda: _values(params, task.perception.inputs(after.features, after.memory)),
        lambda: jnp.zeros_like(value),
    )
    final, signals = step.is_cut[..., None] * final, step.reward[..., None]
    if is_constrained:
        signals = jnp.concatenate([signals, constraints.costs(task, step)], axis=-1)
        final = jnp.where(step.has_failed[..., None], _after_failure(task, step, value), final)
    ended = (step.is_done | step.is_cut)[..., None]
    gains = advantages(signals, value, last, final, ended, task.discount, settings.gae_lambda)
    if not is_constrained:
        return gains[..., 0], gains + value
    spread = gains[..., 0].std() + 1e-4
    scales = training.largest_reward, spread * training.value_unit
    weights = constraints.weights(task, training.constraints, *scales)
    combined = gains[..., 0] / spread - (gains[..., 1:] * weights).sum(axis=-1)
    return combined / jnp.maximum(weights.sum() / 100, 1), gains + value


def _after_failure(
    task: Task, step: Step, value: Float[Array, "steps lanes values"]
) -> Float[Array, "steps lanes values"]:
    """Failing is no way out. The costs of bans go on as if the episode had; and where there is a
    goal, so does the ordinary cost of a step, which a detour would otherwise have to outweigh."""
    ordinary = jnp.minimum(jnp.mean(step.reward - step.bonus, where=~step.is_done), 0)
    idle = jnp.nan_to_num(ordinary) * has_goal(task.env) / (1 - task.discount)
    going_on = jnp.maximum(value, value.mean(axis=(0, 1)))[..., 1:] * ~step.owes
    return jnp.concatenate([jnp.full_like(value[..., :1], idle), going_on], axis=-1)


def advantages(
    reward: Float[Array, "steps *lanes"],
    value: Float[Array, "steps *lanes"],
    last_value: Float[Array, "*lanes"],
    final_value: Float[Array, "steps *lanes"],
    ended: Bool[Array, "steps *#lanes"],
    discount: float,
    gae_lambda: float,
) -> Float[Array, "steps *lanes"]:
    """Generalised advantage estimates. Nothing flows back across the end of an episode."""
    following = jnp.where(ended, final_value, jnp.concatenate([value[1:], last_value[None]]))
    surprise = reward + discount * following - value

    def back(later: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        advantage = now[0] + discount * gae_lambda * jnp.where(now[1], 0.0, later)
        return advantage, advantage

    return jax.lax.scan(back, jnp.zeros_like(last_value), (surprise, ended), reverse=True)[1]


def _learn(
    task: Task,
    training: PPOState,
    step: Step,
    advantage: Float[Array, "steps lanes"],
    target: Float[Array, "steps lanes values"],
    orders: Int[Array, "minibatches rows"],
    barrier_weight: Float[Array, ""] | None,
    settings: PPOSettings,
) -> tuple[Any, Any]:
    bounds, optimiser = action_bounds(task.env), _optimiser(settings)
    old_log_prob = actions.log_prob(step.outputs, step.action, bounds)
    batch = merged_axes((step.inputs, step.action, old_log_prob, advantage, target))

    def descend(carry: tuple[Any, Any], rows: Array) -> tuple[tuple[Any, Any], None]:
        params, opt_state = carry
        minibatch = (each.at[rows].get(**IN_BOUNDS) for each in batch)
        gradient = jax.grad(_loss)(params, *minibatch, bounds, barrier_weight, settings)
        change, opt_state = optimiser.update(gradient, opt_state)
        return (optax.apply_updates(params, change), opt_state), None

    return jax.lax.scan(descend, (training.params, training.opt_state), orders)[0]


def _loss(
    params: Any,
    inputs: Float[Array, "batch inputs"],
    action: Array,
    old_log_prob: Float[Array, " batch"],
    advantage: Float[Array, " batch"],
    target: Float[Array, "batch values"],
    bounds: actions.Bounds,
    barrier_weight: Float[ArrayLike, ""] | None,
    settings: PPOSettings,
) -> Float[Array, ""]:
    outputs = apply_tower(params["actor"], inputs)
    ratio = jnp.exp(actions.log_prob(outputs, action, bounds) - old_log_prob)
    advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-3)
    clipped = jnp.clip(ratio, 1 - settings.clip, 1 + settings.clip)
    gain = jnp.minimum(ratio * advantage, clipped * advantage).mean()
    variety = settings.entropy_weight * actions.entropy(outputs, bounds)
    if barrier_weight is not None:
        variety += barrier_weight * actions.log_barrier(outputs, bounds)
    error = optax.huber_loss(_values(params, inputs), target).sum(axis=-1).mean()
    return _VALUE_WEIGHT * error - gain - variety.mean()


def _optimiser(settings: PPOSettings) -> optax.GradientTransformation:
    """On all weights as one vector, which takes a few kernels in place of a few for each layer."""
    adam = optax.adam(settings.learning_rate, eps=1e-5)
    return optax.flatten(optax.chain(optax.clip_by_global_norm(_MAX_GRADIENT), adam))


def _values(params: Any, inputs: Float[Array, "*batch inputs"]) -> Float[Array, "*batch values"]:
    """The return to come, and then the cost to come of each constraint.

    Softplus makes a cost that is near 0 accurate too, so a large multiplier amplifies no noise in
    safe states. The gradient passes straight through it, or it would vanish there.
    """
    value = apply_tower(params["critic"], inputs)
    if "cost_critic" not in params:
        return value
    raw = apply_tower(params["cost_critic"], inputs) - _COST_OFFSET
    cost = jax.lax.stop_gradient(jax.nn.softplus(raw)) + (raw - jax.lax.stop_gradient(raw))
    return jnp.concatenate([value, cost], axis=-1)
