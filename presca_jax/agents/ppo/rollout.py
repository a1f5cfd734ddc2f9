"""A task as PPO meets it: episodes in lanes, to learn from or to be judged by."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from presca_jax.agents.ppo import actions
from presca_jax.agents.ppo.policy import PLAY_TEMPERATURE, NetworkAgent, Perception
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
from presca_jax.nn.towers import apply_tower


class Lane(NamedTuple):
    """An episode in progress; or, in bulk, those that can begin."""

    state: State
    features: Float[Array, "*batch features"]
    memory: Int[Array, "*batch"]
    elapsed: Int[Array, "*batch"]
    is_from_reset: Bool[Array, "*batch"]
    """Only these are judged. A state of random play may already be past saving."""
    violations: Float[Array, "*batch constraints"]
    """So far: those of each clause, and then the times that the shield stepped in."""


class Task(NamedTuple):
    env: Environment
    perception: Perception
    starts: Lane
    discount: float
    time_limit: int
    shield: Any = None
    penalty: float | None = None
    """Takes the place of the multipliers. It is in the task's rewards, or `is_relative` to them."""
    is_relative: bool = False
    subgoals: Bool[Array, "memories symbols"] | None = None
    """In a memory that has any, they take the place of the task: reaching one ends the episode."""

    def agent(self, params: Any) -> NetworkAgent:
        return NetworkAgent(self.perception, params["actor"], action_bounds(self.env))


class Step(NamedTuple):
    inputs: Float[Array, "*batch inputs"]
    action: Array
    """As it was drawn. To the learner, the shield is a part of the environment."""
    outputs: Float[Array, "*batch outputs"]
    reward: Float[Array, "*batch"]
    bonus: Float[Array, "*batch"]
    """1 for reaching a subgoal, in the critic's units."""
    broken: Bool[Array, "*batch constraints"]
    owes: Bool[Array, "*batch constraints"]
    is_done: Bool[Array, "*batch"]
    is_cut: Bool[Array, "*batch"]
    """By a time limit."""
    success: Bool[Array, "*batch"]
    """The goal or subgoal is reached; or, with neither, the episode is over."""
    has_failed: Bool[Array, "*batch"]
    """The episode has ended by itself, at no goal."""


def with_shield(of_clauses: Any, of_shield: Any) -> Array:
    """A last axis of clauses, as one of constraints."""
    last = jnp.broadcast_to(of_shield, of_clauses.shape[:-1])[..., None]
    return jnp.concatenate([of_clauses, last.astype(of_clauses.dtype)], axis=-1)


class Luck(NamedTuple):
    """The chance of one step. That of many is drawn at once: on a CPU each draw is a loop, which
    takes longer to compile than a network, and longer to run than a step of a small task."""

    step_key: PRNGKeyArray
    shield_key: PRNGKeyArray
    noise: Float[Array, "*batch actions"]
    start: Int[Array, "*batch"]


def luck_words(task: Task) -> int:
    return 5 + len(task.env.action_names)


def luck_of(task: Task, words: UInt32[Array, "*batch words"]) -> Luck:
    start = (words[..., 4] % len(task.starts.memory)).astype(jnp.int32)
    noise = actions.noise_of(words[..., 5:], action_bounds(task.env))
    return Luck(key_of(words[..., :2]), key_of(words[..., 2:4]), noise, start)


def key_of(words: UInt32[Array, "*batch 2"]) -> PRNGKeyArray:
    return jax.random.wrap_key_data(words, impl="threefry2x32")


def advance(
    task: Task, actor: Any, lane: Lane, luck: Luck, temperature: float = 1.0
) -> tuple[Lane, Step]:
    """One step of one episode. It never resets."""
    env, automaton, bounds = task.env, task.perception.automaton, action_bounds(task.env)
    inputs = task.perception.inputs(lane.features, lane.memory)
    outputs = apply_tower(actor, inputs)
    drawn = keep(actions.draw(luck.noise, outputs, bounds, temperature))
    action, stepped_in = actions.acted(drawn, bounds), False
    if task.shield is not None:
        action, is_replaced, is_stuck = task.shield(
            env, luck.shield_key, lane.state, lane.memory, action
        )
        stepped_in = is_replaced | is_stuck
    state, reward, done = keep(env.step(luck.step_key, lane.state, action))
    features, symbol = keep(task.perception(env, state))
    memory = automaton.next_memory[lane.memory, symbol]
    arrives, bonus = succeeded(env, state, done) & has_goal(env), jnp.float32(0)
    # No reward buys a hard clause, however large it is.
    is_forfeit = automaton.breaks_hard(lane.memory, symbol, arrives)
    reward = jnp.where(is_forfeit, jnp.minimum(reward, 0), reward).astype(jnp.float32)
    has_aim: Any = has_goal(env)
    if task.subgoals is not None:
        wanted = task.subgoals[lane.memory]
        arrives = jnp.where(wanted.any(), wanted[symbol], arrives)
        reward, has_aim = jnp.where(wanted.any(), 0, reward), has_aim | wanted.any()
        bonus, done = jnp.float32(wanted[symbol]), done | arrives
    is_cut = is_cut_off(env, state, done, lane.elapsed + 1 >= task.time_limit)
    broken = with_shield(automaton.broken[lane.memory, symbol], stepped_in)
    owes = with_shield(automaton.owes[memory], False)
    violations = lane.violations + broken + (owes & (done | is_cut))
    after = Lane(state, features, memory, lane.elapsed + 1, lane.is_from_reset, violations)
    ending = done, is_cut, jnp.where(has_aim, arrives, done | is_cut), done & ~arrives
    return after, Step(inputs, drawn, outputs, reward, bonus, broken, owes, *ending)


def gather(task: Task, actor: Any, lanes: Lane, luck: Luck) -> tuple[Lane, tuple[Lane, Step]]:
    """The lanes after a step for each row of luck; and each step, beside where it led, without
    the state."""

    def one(now: Lane, luck: Luck) -> tuple[Lane, tuple[Lane, Step]]:
        after, step = _advance_all(task, actor, now, luck, 1.0)
        following = choose(step.is_done | step.is_cut, take(task.starts, luck.start), after)
        return following, (after._replace(state=None), step)

    return jax.lax.scan(one, lanes, luck)


class Trial(NamedTuple):
    """Episodes of the agent as it plays once trained, and as its classifiers see them."""

    success: Bool[Array, " episodes"]
    violations: Float[Array, "episodes clauses"]
    returns: Float[Array, " episodes"]
    """Discounted if there is a goal, so that a shorter way to it counts as better."""


def trial(task: Task, actor: Any, key: PRNGKeyArray, episodes: int) -> Trial:
    start_key, step_key = jax.random.split(key)
    logits = jnp.where(task.starts.is_from_reset, 0, -jnp.inf)
    lanes = take(task.starts, jax.random.categorical(start_key, logits, shape=(episodes,)))
    discount = task.discount if has_goal(task.env) else 1.0

    def one(carry: tuple[Any, ...]) -> tuple[Any, ...]:
        now, is_running, success, returns = carry
        key = jax.random.fold_in(step_key, now.elapsed.max())
        luck = luck_of(task, jax.random.bits(key, (episodes, luck_words(task)), jnp.uint32))
        after, step = _advance_all(task, actor, now, luck, PLAY_TEMPERATURE)
        returns += is_running * discount**now.elapsed * step.reward
        goes_on = is_running & ~(step.is_done | step.is_cut)
        return choose(is_running, after, now), goes_on, success | is_running & step.success, returns

    begun = lanes, jnp.ones(episodes, bool), jnp.zeros(episodes, bool), jnp.zeros(episodes)
    ended, _, success, returns = jax.lax.while_loop(lambda carry: carry[1].any(), one, begun)
    return Trial(success, ended.violations[:, :-1], returns)


_advance_all = jax.vmap(advance, (None, None, 0, 0, None))
