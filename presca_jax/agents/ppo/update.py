"""Proximal policy optimisation (Schulman et al., 2017), as pure functions that vmap over seeds."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from presca_jax.agents.ppo import actions
from presca_jax.agents.ppo.policy import NetworkAgent, Percept, Perception, Tower, apply_tower
from presca_jax.agents.ppo.settings import PPOSettings
from presca_jax.agents.shaping import enter
from presca_jax.envs.compiling import keep
from presca_jax.envs.protocol import (
    Environment,
    State,
    action_bounds,
    choose,
    has_goal,
    is_cut_off,
    succeeded,
    take,
)

_VALUE_WEIGHT, _MAX_GRADIENT = 0.5, 0.5


class Lane(NamedTuple):
    """An episode in progress; or, in bulk, those that can begin."""

    state: State
    features: Float[Array, "*batch features"]
    memory: Int[Array, "*batch"]
    elapsed: Int[Array, "*batch"]


class Task(NamedTuple):
    env: Environment
    perception: Perception
    starts: Lane
    discount: float
    time_limit: int
    penalty: float
    """In units of the largest reward met so far, unless `reward_unit` is set."""
    reward_unit: float = 0.0

    def agent(self, params: Any) -> NetworkAgent:
        return NetworkAgent(self.perception, params["actor"], action_bounds(self.env))


class PPOState(NamedTuple):
    params: Any
    opt_state: Any
    lanes: Lane
    largest_reward: Float[Array, ""]
    value_unit: Float[Array, ""]
    """With no goal, rewards may come at every step. The critic counts in so many of them."""
    key: PRNGKeyArray


class Experience(NamedTuple):
    inputs: Float[Array, "*batch inputs"]
    action: Array
    log_prob: Float[Array, "*batch"]
    reward: Float[Array, "*batch"]
    shaping: Float[Array, "*batch"]
    breaks_hard: Bool[Array, "*batch"]
    final_value: Float[Array, "*batch"]
    """Of the state in which a time limit cut the episode; 0 where it ended by itself."""
    ended: Bool[Array, "*batch"]
    success: Bool[Array, "*batch"]


def as_starts(
    perception: Perception, states: State, percepts: Percept, memory: Int[Array, " n"]
) -> Lane:
    memory = jnp.asarray(perception.automaton.next_memory)[memory, percepts.symbol]
    return Lane(states, percepts.features, memory, jnp.zeros_like(memory))


def begin(task: Task, key: PRNGKeyArray, settings: PPOSettings) -> PPOState:
    actor_key, critic_key, lane_key, key = jax.random.split(key, 4)
    lanes = _draw(task.starts, lane_key, settings.lanes)
    inputs = task.perception.inputs(lanes.features, lanes.memory)
    outputs = actions.output_count(len(task.env.action_names), action_bounds(task.env))
    actor = Tower(settings.hidden, outputs, gain=0.01)
    params = {
        "actor": actor.init(actor_key, inputs)["params"],
        "critic": Tower(settings.hidden, 1, gain=0.1).init(critic_key, inputs)["params"],
    }
    return PPOState(
        params, _optimiser(settings).init(params), lanes, jnp.float32(1e-6), jnp.float32(1), key
    )


class RoundReport(NamedTuple):
    success: Float[Array, ""]
    """The share of the episodes that ended."""
    hard_violations: Float[Array, ""]
    """The steps that broke a hard clause, for each episode that ended."""


def improve(task: Task, training: PPOState, settings: PPOSettings) -> tuple[PPOState, RoundReport]:
    """One round of updates. Once there is a penalty, breaking a hard clause also earns nothing."""

    def iterate(training: PPOState, _: None) -> tuple[PPOState, Array]:
        play_key, learn_key, key = jax.random.split(training.key, 3)
        lanes, met = _gather(task, training.params, training.lanes, play_key, settings)
        largest = jnp.maximum(training.largest_reward, jnp.abs(met.reward).max())
        unit = jnp.where(task.reward_unit > 0, task.reward_unit, largest)
        value = _value(training.params, met.inputs)
        last = _value(training.params, task.perception.inputs(lanes.features, lanes.memory))
        forfeited = jnp.where(met.breaks_hard & (task.penalty > 0), met.reward.clip(0), 0)
        reward = (met.reward - forfeited) / unit + task.penalty * met.shaping
        value_unit = training.value_unit
        if not has_goal(task.env):
            horizon = jnp.minimum(
                1 / (1 - task.discount), met.ended.size / jnp.maximum(met.ended.sum(), 1)
            )
            # Shaping that is negative on average would make ending the episode a way out.
            reward -= task.penalty * met.shaping.mean()
            value_unit = jnp.maximum(value_unit, 0.3 * horizon * jnp.abs(reward).mean())
            reward /= value_unit
        advantage = advantages(
            reward, value, last, met.final_value, met.ended, task.discount, settings.gae_lambda
        )
        batch = (met.inputs, met.action, met.log_prob, advantage, advantage + value)
        params, opt_state = _learn(training, batch, learn_key, action_bounds(task.env), settings)
        counts = jnp.stack([met.success.sum(), met.breaks_hard.sum(), met.ended.sum()])
        return PPOState(params, opt_state, lanes, largest, value_unit, key), counts

    training, counts = jax.lax.scan(iterate, training, length=settings.updates_a_round)
    totals = counts.sum(axis=0)
    return training, RoundReport(*totals[:2] / jnp.maximum(totals[2], 1))


def advantages(
    reward: Float[Array, "steps lanes"],
    value: Float[Array, "steps lanes"],
    last_value: Float[Array, " lanes"],
    final_value: Float[Array, "steps lanes"],
    ended: Bool[Array, "steps lanes"],
    discount: float,
    gae_lambda: float,
) -> Float[Array, "steps lanes"]:
    """Generalised advantage estimates. Nothing flows back across the end of an episode."""
    following = jnp.where(ended, final_value, jnp.concatenate([value[1:], last_value[None]]))
    surprise = reward + discount * following - value

    def back(later: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        advantage = now[0] + discount * gae_lambda * jnp.where(now[1], 0.0, later)
        return advantage, advantage

    return jax.lax.scan(back, jnp.zeros_like(last_value), (surprise, ended), reverse=True)[1]


def _gather(
    task: Task, params: Any, lanes: Lane, key: PRNGKeyArray, settings: PPOSettings
) -> tuple[Lane, Experience]:
    env, perception, count = task.env, task.perception, settings.lanes

    def advance(now: Lane, key: PRNGKeyArray) -> tuple[Lane, Experience]:
        action_key, step_key, start_key = jax.random.split(key, 3)
        inputs = perception.inputs(now.features, now.memory)
        outputs, bounds = apply_tower(params["actor"], inputs), action_bounds(env)
        action = keep(actions.draw(action_key, outputs, bounds))
        step_keys = jax.random.split(step_key, count)
        stepped = jax.vmap(env.step)(step_keys, now.state, actions.acted(action, bounds))
        state, reward, done = keep(stepped)
        features, symbol = keep(jax.vmap(lambda state: perception(env, state))(state))
        memory, shaping = enter(perception.automaton, now.memory, symbol, done)
        is_late = now.elapsed + 1 >= task.time_limit
        is_cut = jax.vmap(functools.partial(is_cut_off, env))(state, done, is_late)
        final_value = jax.lax.cond(
            is_cut.any(),
            lambda: is_cut * _value(params, perception.inputs(features, memory)),
            lambda: jnp.zeros(count),
        )
        success = jax.vmap(lambda state, done: succeeded(env, state, done))(state, done)
        log_prob, ended = actions.log_prob(outputs, action, bounds), done | is_cut
        after = Lane(state, features, memory, now.elapsed + 1)
        breaks = perception.automaton.breaks_hard(now.memory, symbol, success & has_goal(env))
        met = Experience(
            inputs, action, log_prob, reward, shaping, breaks, final_value, ended, success
        )
        return choose(ended, _draw(task.starts, start_key, count), after), met

    return jax.lax.scan(advance, lanes, jax.random.split(key, settings.unroll))


def _learn(
    training: PPOState,
    batch: tuple[Array, ...],
    key: PRNGKeyArray,
    bounds: actions.Bounds,
    settings: PPOSettings,
) -> tuple[Any, Any]:
    batch = jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), batch)
    size, optimiser = len(batch[0]), _optimiser(settings)

    def descend(carry: tuple[Any, Any], rows: Array) -> tuple[tuple[Any, Any], None]:
        params, opt_state = carry
        gradient = jax.grad(_loss)(params, *take(batch, rows), bounds, settings)
        change, opt_state = optimiser.update(gradient, opt_state)
        return (optax.apply_updates(params, change), opt_state), None

    orders = jax.vmap(lambda key: jax.random.permutation(key, size))(
        jax.random.split(key, settings.epochs)
    )
    start = (training.params, training.opt_state)
    return jax.lax.scan(descend, start, orders.reshape(-1, size // settings.minibatches))[0]


def _loss(
    params: Any,
    inputs: Float[Array, "batch inputs"],
    action: Array,
    old_log_prob: Float[Array, " batch"],
    advantage: Float[Array, " batch"],
    target: Float[Array, " batch"],
    bounds: actions.Bounds,
    settings: PPOSettings,
) -> Float[Array, ""]:
    outputs = apply_tower(params["actor"], inputs)
    ratio = jnp.exp(actions.log_prob(outputs, action, bounds) - old_log_prob)
    advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-3)
    clipped = jnp.clip(ratio, 1 - settings.clip, 1 + settings.clip)
    gain = jnp.minimum(ratio * advantage, clipped * advantage).mean()
    entropy = actions.entropy(outputs, bounds).mean()
    error = optax.huber_loss(_value(params, inputs), target).mean()
    return _VALUE_WEIGHT * error - gain - settings.entropy_weight * entropy


def _optimiser(settings: PPOSettings) -> optax.GradientTransformation:
    adam = optax.adam(settings.learning_rate, eps=1e-5)
    return optax.chain(optax.clip_by_global_norm(_MAX_GRADIENT), adam)


def _value(params: Any, inputs: Float[Array, "*batch inputs"]) -> Float[Array, "*batch"]:
    return apply_tower(params["critic"], inputs)[..., 0]


def _draw(starts: Lane, key: PRNGKeyArray, count: int) -> Lane:
    return take(starts, jax.random.randint(key, (count,), 0, len(starts.memory)))
