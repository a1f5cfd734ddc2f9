"""Control flow that stays cheap under `vmap`. A lane is one element of the mapped axis.

Under `vmap`, a `cond` runs both branches for every lane, and a `while_loop` selects over its whole
carry at every turn. With these functions, a step is written once for a single lane, and a batch
branches together and spends heavy work only on the lanes that need it.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import chex
import jax
import jax.numpy as jnp
from jax import lax
from jax.custom_batching import custom_vmap
from jaxtyping import Array, Bool, Shaped

from presca_jax.nn.accelerator import by_platform

T = TypeVar("T")
Flag = Bool[Array, ""] | bool

GROUP = 512
"""The most pieces of packed work that run at once: enough to fill a card, in bounded memory."""
_TURNS_A_TEST, BETWEEN_TESTS = 16, "between_tests"


@custom_vmap
def largest(value: Shaped[Array, ""]) -> Shaped[Array, ""]:
    """The largest of all lanes' values, which is the same in every lane. For flags, any of them."""
    return value


@largest.def_vmap
def _largest_of_batch(_: int, __: list[bool], values: Array) -> tuple[Array, bool]:
    return largest(values.max()), False


def while_any(going: Callable[[T], Array], body: Callable[[T], T], start: T) -> T:
    """Turns until no lane is going. `body` must leave the lanes that are not going as they are."""
    return lax.while_loop(lambda carry: largest(going(carry)), body, start)


def while_any_briefly(going: Callable[[T], Array], body: Callable[[T], T], start: T) -> T:
    """`while_any` for very many small turns. A card waits for the host at each test of `going`, for
    longer than such a turn takes, so it takes several turns between tests."""

    @jax.named_scope(BETWEEN_TESTS)
    def several(carry: T) -> T:
        return lax.fori_loop(0, _TURNS_A_TEST, lambda _, now: body(now), carry)

    return by_platform(
        cpu=lambda: lax.while_loop(going, body, start), gpu=lambda: while_any(going, several, start)
    )


def when(flag: Bool[Array, ""], compute: Callable[[], T], otherwise: T) -> T:
    """`compute()` where `flag` holds. A batch skips it if no lane's flag does."""
    chex.assert_rank(flag, 0)

    def merged() -> T:
        return jax.tree.map(functools.partial(jnp.where, flag), compute(), otherwise)

    return lax.cond(largest(flag), merged, lambda: otherwise)


def packed(function: Callable[..., T], needed: Flag, *arguments: Any, cpu_group: int = 1) -> T:
    """`function(*arguments)`. In a batch, lanes that do not need it are skipped, and get zeros.

    The others are packed into groups. A CPU takes them one by one, or `cpu_group` at a time if
    each is too little work alone. Whatever differs between lanes must be among `arguments`, not in
    a closure.
    """

    @custom_vmap
    def alone(needed: Array, arguments: Any) -> T:
        return function(*arguments)

    @alone.def_vmap
    def together(lanes: int, batched: list[Any], needed: Array, arguments: Any) -> tuple[T, Any]:
        def work(lane: Array) -> T:
            return function(*_of_lane(lane, batched[1], arguments))

        shapes = jax.eval_shape(work, jnp.int32(0))
        zeros = jax.tree.map(lambda x: jnp.zeros((lanes, *x.shape), x.dtype), shapes)
        results = _fill_in(work, jnp.broadcast_to(needed, lanes), zeros, lanes, cpu_group)
        return results, jax.tree.map(lambda _: True, results)

    return alone(jnp.asarray(needed), arguments)


def per_lane(function: Callable[..., T], needed: Flag, *arguments: Any) -> T:
    """For loops of small turns. A CPU takes the lanes that need it one by one, and a card takes all
    at once, since it launches as many kernels for one lane as for thousands."""
    return by_platform(
        cpu=lambda: packed(function, needed, *arguments), gpu=lambda: function(*arguments)
    )


def map_needed(
    function: Callable[[Any, Any], Array],
    needed: Bool[Array, " items"],
    shared: Any,
    items: Any,
    results: Shaped[Array, "items *result"],
) -> Shaped[Array, "items *result"]:
    """Replaces each needed row of `results` by `function(shared, item)`.

    In a batch, the needed items of all lanes form one queue, which is packed as in `packed`.
    """
    chex.assert_tree_shape_prefix((items, results), needed.shape)

    @custom_vmap
    def alone(needed: Array, shared: Any, items: Any, results: Array) -> Array:
        def work(index: Array) -> Array:
            return function(shared, jax.tree.map(lambda x: x[index], items))

        return _fill_in(work, needed, results, 1)

    @alone.def_vmap
    def together(lanes: int, batched: list[Any], *arguments: Any) -> tuple[Array, bool]:
        def flat(is_batched: bool, x: Array) -> Array:
            return lax.collapse(x if is_batched else lax.broadcast(x, (lanes,)), 0, 2)

        needed, items, results = (jax.tree.map(flat, batched[n], arguments[n]) for n in (0, 2, 3))
        count = len(needed) // lanes

        def work(index: Array) -> Array:
            own = _of_lane(index // count, batched[1], arguments[1])
            return function(own, jax.tree.map(lambda x: x[index], items))

        results = _fill_in(work, needed, results, lanes)
        return results.reshape(lanes, count, *results.shape[1:]), True

    return alone(needed, shared, items, results)


def _of_lane(lane: Array, batched: Any, tree: T) -> T:
    return jax.tree.map(lambda is_batched, x: x[lane] if is_batched else x, batched, tree)


def _fill_in(
    work: Callable[[Array], T], needed: Bool[Array, " n"], results: T, lanes: int, on_cpu: int = 1
) -> T:
    """Sets each needed row of `results` to `work(row)`, with no more rows at once than lanes."""
    order, count = jnp.argsort(~needed), needed.sum()

    def one(turn: Array, results: T) -> T:
        row = order[turn]
        return jax.tree.map(lambda old, new: old.at[row].set(new), results, work(row))

    def several(group: int, turn: Array, results: T) -> T:
        rows = lax.dynamic_slice_in_dim(order, turn * group, group)
        kept = jnp.where(needed[rows], rows, len(needed))
        return jax.tree.map(
            lambda old, new: old.at[kept].set(new, mode="drop"), results, jax.vmap(work)(rows)
        )

    def in_groups(group: int) -> T:
        if group < 2:
            return lax.fori_loop(0, count, one, results)
        return lax.fori_loop(0, -(-count // group), functools.partial(several, group), results)

    if lanes < 2:
        return in_groups(1)
    return by_platform(
        cpu=lambda: in_groups(min(lanes, on_cpu)), gpu=lambda: in_groups(min(lanes, GROUP))
    )
