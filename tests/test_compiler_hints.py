"""Each test fails once JAX stops honouring a hint that the speed on a CPU rests on."""

import os
import re

import jax
import jax.numpy as jnp
import pytest

from presca_jax.envs.compiling import call_apart, keep
from presca_jax.navigation.sim import wavefront
from presca_jax.nn import convolutions
from presca_jax.nn.layers import max_pool
from presca_jax.nn.programs import Program

pytestmark = pytest.mark.skipif(jax.default_backend() != "cpu", reason="these hints are for a CPU")


def count(operation, jitted, *arguments):
    return len(re.findall(rf" {operation}\(", jitted.lower(*arguments).compile().as_text()))


def test_a_kept_value_is_computed_once():
    def twice_read(x):
        shared = keep(x * x)
        return shared + 1, shared[::-1] - 2

    assert count("multiply", Program(twice_read, keeps=True), jnp.ones(64)) == 1
    if jax.__version_info__ < (0, 11):  # from then on, a plain jit honours barriers too
        assert count("multiply", jax.jit(twice_read), jnp.ones(64)) == 2


def test_a_call_apart_is_not_fused_with_its_reader():
    def program(call):
        return jax.jit(lambda x: call(lambda x: x * x + 1, x)[::-1] + 2)

    x = jnp.ones(64)
    assert count("fusion", program(call_apart), x) > count("fusion", program(lambda f, x: f(x)), x)


def test_gradients_keep_the_forms_that_we_give_them():
    x, kernel = jnp.ones((2, 8, 8, 4)), jnp.ones((3, 3, 4, 4))

    def gradient(form):
        return jax.jit(
            jax.grad(lambda kernel, x: jnp.vdot(max_pool(form(x, kernel)), x[:, :4, :4]))
        )

    def convolutions_in(form):
        return gradient(form).lower(kernel, x).as_text().count("stablehlo.convolution")

    assert convolutions_in(convolutions.by_matmul) == 0
    assert convolutions_in(convolutions.for_training(convolutions.plain)) == 1
    assert convolutions_in(convolutions.plain) == 2
    assert "select_and_scatter" not in gradient(convolutions.plain).lower(kernel, x).as_text()


@pytest.mark.skipif(os.cpu_count() == 1, reason="one core has nothing to share work with")
def test_small_steps_stay_on_one_core():
    def is_split(**options):
        program = Program(lambda x: jnp.sin(x) * x, **options).lower(jnp.ones((2048, 1024)))
        return "outer_dimension_partitions" in program.compile().as_text().replace(
            'partitions":[]', ""
        )

    assert is_split() and not is_split(has_small_steps=True)


def test_the_queue_of_cells_is_one_native_loop_that_copies_no_grid():
    arguments = jnp.ones((64, 64), bool), jnp.zeros(2, int)
    program = wavefront.distance_field.lower(*arguments).compile().as_text()
    assert "xla_cpu_small_call" in program
    assert not re.search(r"s32\[(66,66|1169)\]\S* copy\(", program)
