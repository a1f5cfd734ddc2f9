import jax
import numpy as np
import pytest

from presca_jax.envs.draws import random_index


@pytest.mark.parametrize("kind", ["threefry2x32", "rbg"])
@pytest.mark.parametrize("count", [1, 10, 9999, 100_003])
def test_the_fused_draw_is_jaxs_own(kind, count):
    def both(key):
        return random_index(key, count), jax.random.randint(key, (), 0, count)

    ours, wanted = jax.jit(jax.vmap(both))(jax.random.split(jax.random.key(count, impl=kind), 500))
    np.testing.assert_array_equal(ours, wanted)
