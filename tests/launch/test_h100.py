"""The check for an H100 fails when it should. Here its programs are compiled for this machine."""

import jax
import jax.numpy as jnp
import numpy as np

from launch.h100 import hlo
from launch.h100.program import Program, inspect
from presca_jax.nn.accelerator import full_precision

TEXT = """
%update (table: f32[1000,8], row: f32[1,8], at: s32[]) -> f32[1000,8] {
  %table = f32[1000,8]{1,0} parameter(0)
  %row = f32[1,8]{1,0} parameter(1)
  %at = s32[] parameter(2)
  ROOT %new = f32[1000,8]{1,0} dynamic-update-slice(%table, %row, %at, %at)
}

%test (carry: f32[1000,8]) -> pred[] {
  %carry = f32[1000,8]{1,0} parameter(0)
  ROOT %yes = pred[] constant(true)
}

%inner (carry.1: f32[1000,8]) -> f32[1000,8] {
  %carry.1 = f32[1000,8]{1,0} parameter(0)
  ROOT %fused = f32[1000,8]{1,0} fusion(%carry.1), kind=kLoop, calls=%update
}

%outer (carry.2: f32[1000,8]) -> f32[1000,8] {
  %carry.2 = f32[1000,8]{1,0} parameter(0)
  %copied = f32[1000,8]{1,0} copy(%carry.2)
  ROOT %ten = f32[1000,8]{1,0} while(%copied), condition=%test, body=%inner, TRIPS
}

ENTRY %main (start: f32[1000,8]) -> f32[1000,8] {
  %start = f32[1000,8]{1,0} parameter(0)
  ROOT %loop = f32[1000,8]{1,0} while(%start), condition=%test, body=%outer
}
""".replace("TRIPS", 'backend_config={"known_trip_count":{"n":"10"}}')


def faults(function, budget_gb=1.0, **options):
    def lower():
        return jax.jit(function).lower(np.ones((500, 500), np.float32))

    return " ".join(inspect(Program("", lower, budget_gb, **options)).faults)


def test_a_turn_counts_known_trips_and_only_the_part_that_is_updated():
    copy, update = 2 * 32_000, 3 * 32 + 4
    assert hlo.Module(TEXT).one_turn() == (11, copy + 10 * update, 0)
    assert hlo.Module(TEXT).whole().waits == 1


def test_each_fault_is_found():
    assert not faults(full_precision()(lambda x: x @ x), is_exact=True)
    assert "full precision" in faults(lambda x: x @ x, is_exact=True)
    assert "over its budget" in faults(jnp.sin, budget_gb=0.001)
    assert "host" in faults(lambda x: jax.pure_callback(np.sin, x, x))
