"""A preference as constraints on PPO: what each step costs, and how much each cost weighs.

There is a constraint for each clause, and a last one for the times that the shield steps in.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from presca_jax.agents.lagrangian import Multiplier, initial_multiplier, update_multiplier
from presca_jax.agents.ppo.rollout import Lane, Step, Task, with_shield

_VISIT = 10.0
"""A visit is one event, where a ban can be broken at every step, so its cost is scaled up."""
_STEPS_AN_UPDATE = 4096
"""What the multipliers' gains take an update to be, however many lanes there are."""
_SHIELDED_STEPS = 10
"""A replaced action breaks nothing, so it is counted per so many steps, not per episode."""
_BEFORE_SUCCESS, _SLACK, _GIVING_WAY, _LARGE_WEIGHT = 0.05, 0.1, 3.0, 5.0


class Constraints(NamedTuple):
    multiplier: Multiplier
    success: Float[Array, ""]
    """The share of recent episodes that succeeded."""
    best_success: Float[Array, ""]


def begin(task: Task, weight: float) -> Constraints:
    """A ban begins at `weight`. A visit begins higher, since it cannot make the agent timid."""
    weights = jnp.maximum(weight, _is_visit(task))
    return Constraints(initial_multiplier(weights.shape, weights), jnp.float32(0), jnp.float32(0))


def costs(task: Task, step: Step) -> Float[Array, "*batch constraints"]:
    """A visit that is owed costs a little at each step, and all the rest if the episode ends.

    So never making it costs the same whether the agent waits, fails or finishes without it.
    """
    owing = jnp.where(step.is_done, 1, 1 - task.discount)[..., None] * step.owes
    return _scale(task) * (step.broken + owing)


def weights(
    task: Task, constraints: Constraints, largest_reward: Float[Array, ""], spread: Float[Array, ""]
) -> Float[Array, " constraints"]:
    """What a unit of each cost weighs against `spread`: one standard deviation of the advantages,
    in the task's rewards. A multiplier is in that unit already, so no scale of rewards moves it."""
    automaton = task.perception.automaton
    per_reward, adaptive = 1 / (spread * _scale(task)), constraints.multiplier.weight
    if task.penalty is not None:
        adaptive = task.penalty * jnp.where(task.is_relative, largest_reward, 1) * per_reward
    return jnp.where(_is_adaptive(task), adaptive, with_shield(automaton.price, 0) * per_reward)


def update(task: Task, constraints: Constraints, after: Lane, step: Step) -> Constraints:
    """Raises each multiplier by the share of episodes that broke its constraint.

    Until the task succeeds they rise slowly, or they would teach the agent to stand still. That of
    an `if possible` clause falls again where keeping the clause has begun to cost the goal.
    """
    is_judged = (step.is_done | step.is_cut) & after.is_from_reset
    count = jnp.maximum(is_judged.sum(), 1)
    updates = (is_judged * after.elapsed).sum() / is_judged.size
    won = (is_judged & step.success).sum() / count
    success = won + (constraints.success - won) * jnp.exp(-updates / 2)
    best = jnp.maximum(constraints.best_success, success)

    needed = after.violations[..., -1] * _SHIELDED_STEPS / after.elapsed
    each = with_shield(after.violations[..., :-1], needed).clip(0, 1)
    broken = (is_judged[..., None] * each).sum(axis=(0, 1)) / count
    pressure = broken * jnp.where(_is_visit(task), 1, jnp.maximum(success**2, _BEFORE_SUCCESS))
    is_soft = with_shield(task.perception.automaton.is_soft, False)
    pressure -= is_soft * _GIVING_WAY * jnp.maximum(best - success - _SLACK, 0)
    steps = updates * _STEPS_AN_UPDATE
    return Constraints(update_multiplier(constraints.multiplier, pressure, steps), success, best)


def strain(task: Task, constraints: Constraints) -> Float[Array, ""]:
    """From 0 to 1: how often it breaks a constraint, or fails, under a large multiplier."""
    multiplier, is_used = constraints.multiplier, _is_adaptive(task) & (task.penalty is None)
    unmet = jnp.maximum(multiplier.error, 1 - constraints.success)
    each = unmet * multiplier.weight / (multiplier.weight + _LARGE_WEIGHT)
    return (each * is_used).max()


def _is_adaptive(task: Task) -> Bool[Array, " constraints"]:
    automaton = task.perception.automaton
    return with_shield(automaton.is_hard | automaton.is_soft, True)


def _is_visit(task: Task) -> Bool[Array, " constraints"]:
    return with_shield(task.perception.automaton.owes[0], False)


def _scale(task: Task) -> Float[Array, " constraints"]:
    return jnp.where(_is_visit(task), _VISIT, 1.0)
