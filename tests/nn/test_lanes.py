"""Control flow under `vmap` equals each lane's own, in a CPU's form and in a GPU's."""

import threading
import time

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from presca_jax import PrescaError
from presca_jax.nn import accelerator, lanes
from presca_jax.nn.cores import check_still_wanted, meanwhile, on_all_cores, on_all_devices

both_forms = pytest.mark.parametrize("as_gpu", [False, True])
flags = st.lists(st.booleans(), min_size=15, max_size=15).map(np.array)


@jax.jit
def scaled_where_needed(needed, values, factor):
    return jax.vmap(lambda flag, x: lanes.packed(jnp.multiply, flag, x, factor))(needed, values)


@jax.jit
def shifted_where_needed(needed, shifts, items):
    def lane(needed, shift, items):
        return lanes.map_needed(jnp.add, needed, shift, items, jnp.full(3, -1))

    return jax.vmap(lane)(needed, shifts, items), lane(needed[0], shifts[0], items[0])


@both_forms
@settings(max_examples=20)
@given(flags)
def test_packed_work_reaches_exactly_the_lanes_that_need_it(as_gpu, needed):
    values, table, shifts = np.arange(1, 16), needed.reshape(5, 3), 100 * np.arange(5)
    with accelerator.emulating_gpu(as_gpu), pytest.MonkeyPatch.context() as patch:
        patch.setattr(lanes, "GROUP", 4)  # which divides neither 15 nor 5
        scaled = scaled_where_needed(needed, values, 3)
        shifted, alone = shifted_where_needed(table, shifts, values.reshape(5, 3))
    np.testing.assert_array_equal(scaled, 3 * values * needed)
    np.testing.assert_array_equal(
        shifted, np.where(table, values.reshape(5, 3) + shifts[:, None], -1)
    )
    np.testing.assert_array_equal(alone, shifted[0])


def test_fewer_items_than_flags_are_refused():
    with pytest.raises(AssertionError, match="prefix"):  # JAX would repeat the last one
        lanes.map_needed(jnp.add, np.ones(3, bool), 0, np.arange(2), jnp.zeros(3, int))


def test_a_batch_skips_what_no_lane_needs():
    calls = []

    def double(x):
        jax.debug.callback(lambda: calls.append(1))
        return 2 * x

    run = jax.jit(jax.vmap(jax.vmap(lambda x: lanes.when(x > 5, lambda: double(x), x))))
    assert run(np.array([[1, 2], [3, 4]])).tolist() == [[1, 2], [3, 4]] and not calls
    assert run(np.array([[1, 2], [7, 4]])).tolist() == [[1, 2], [14, 4]] and len(calls) == 1


def test_the_choice_of_path_follows_work_into_threads():
    for choice in (True, False):
        with accelerator.selected(choice):
            for spread in (on_all_cores, on_all_devices):
                assert list(spread(lambda _: accelerator.is_on(), range(3))) == [choice] * 3
    assert accelerator.is_on() == (jax.default_backend() != "cpu")


def test_a_batch_too_large_is_split_or_refused_with_the_size_that_fits(monkeypatch):
    def check(rows):
        shape = jax.ShapeDtypeStruct((rows,), jnp.int32)
        program = jax.jit(lambda x: jnp.broadcast_to(x[:, None], (rows, 250))).lower(shape)
        accelerator.check_fits(program.compile, "recipe.batch", rows)

    monkeypatch.setattr(accelerator, "memory_bytes", lambda: 100_000)
    assert accelerator.lanes_that_fit(512, 5000, 1000) == 100
    assert accelerator.lanes_that_fit(512, 9, 1000) == 16
    with pytest.raises(PrescaError, match=r"About 99 fits: --set=recipe\.batch=99"):
        check(200)
    check(99)


def test_work_on_devices_ends_when_its_caller_is_interrupted():
    def endless(_):
        for _ in range(3000):
            check_still_wanted()
            time.sleep(0.01)
        outlasted.append(True)

    def items():
        yield 1
        raise KeyboardInterrupt

    outlasted = []
    with pytest.raises(KeyboardInterrupt):
        list(on_all_devices(endless, items()))
    assert not outlasted


def test_an_error_does_not_wait_for_pure_work_which_then_ends():
    has_begun, may_go_on, has_ended, taken = *(threading.Event() for _ in range(3)), []

    def steps():
        try:
            has_begun.set()
            yield may_go_on.wait(30)
            taken.append("another step")
        finally:
            has_ended.set()

    with pytest.raises(PrescaError), meanwhile(later := steps()):
        has_begun.wait(30)
        raise PrescaError("A mistake.")
    assert not has_ended.is_set()
    may_go_on.set()
    assert not has_ended.wait(0.3) and not taken and next(later, None) is None
