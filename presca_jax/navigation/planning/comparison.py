"""Comparing a target plan with the best other one, and finding which properties matter most."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from presca_jax.navigation.planning.ordering import Distances, best_orders, plan_cost


class Plans(NamedTuple):
    """The best order that begins with the target, and the best that begins anywhere else."""

    target: Int[Array, " n"]
    backup: Int[Array, " n"]


def rival_plans(
    properties: Float[Array, "n 3"], distances: Distances, target: Int[Array, ""]
) -> Plans:
    costs, orders = best_orders(lax.stop_gradient(properties), distances)
    return Plans(orders[target], orders[jnp.argmin(costs.at[target].set(jnp.inf))])


def cost_gap(
    properties: Float[Array, "n 3"], distances: Distances, plans: Plans
) -> Float[Array, ""]:
    """ΔQ = Q_target − Q_backup, with both orders held fixed. Negative favours the target."""
    target, backup = (plan_cost(properties, distances, order) for order in plans)
    return target - backup


def comparison_loss(gap: Float[Array, ""]) -> Float[Array, ""]:
    """L_comp. The root keeps rare, huge gaps from dominating."""
    softplus = jax.nn.softplus(gap)
    return softplus / (jnp.sqrt(1.0 + softplus) + 1.0)  # sqrt(1 + s) − 1, without cancellation


def impacts(
    estimate: Callable[[Any], Float[Array, "n 3"]],
    params: Any,
    distances: Distances,
    target: Int[Array, ""],
) -> Float[Array, "n 3"]:
    """Each property's share of the change in ΔQ that a step of descent on the weights makes."""
    properties, push_forward = jax.linearize(estimate, params)
    slope = jax.grad(cost_gap)(properties, distances, rival_plans(properties, distances, target))
    (gradient,) = jax.linear_transpose(push_forward, params)(slope)
    return -slope * push_forward(gradient)


def importance_ranks(impact: Float[Array, "n 3"], valid: Bool[Array, " n"]) -> Int[Array, "n 3"]:
    """0 for the property of greatest impact; those of empty slots come last."""
    size = jnp.where(valid[:, None], jnp.abs(impact), -1.0).ravel()
    return jnp.argsort(jnp.argsort(-size)).reshape(impact.shape)


def through_only(mask: Bool[Array, "n 3"], properties: Float[Array, "n 3"]) -> Float[Array, "n 3"]:
    """The same values, through which a gradient flows only where `mask` is set."""
    return jnp.where(mask, properties, lax.stop_gradient(properties))
