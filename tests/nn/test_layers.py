import flax.linen as nn
import jax
import numpy as np
import pytest

from presca_jax.nn.layers import blocked_conv, max_pool


@pytest.mark.parametrize("size", [(8, 6), (7, 9)])
def test_tuned_layers_equal_the_library_ones(size):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, *size, 3)).astype(np.float32)
    kernel = rng.normal(size=(3, 3, 3, 4)).astype(np.float32)

    def plain_pool(x):
        return nn.max_pool(x, (2, 2), (2, 2))

    np.testing.assert_array_equal(jax.jit(max_pool)(x), plain_pool(x))
    ours, theirs = (
        jax.jit(jax.grad(lambda x, f=f: (f(x) ** 2).sum())) for f in (max_pool, plain_pool)
    )
    np.testing.assert_allclose(ours(x), theirs(x))
    plain = nn.Conv(4, (3, 3), use_bias=False).apply({"params": {"kernel": kernel}}, x)
    np.testing.assert_allclose(jax.jit(blocked_conv)(x, kernel), plain, atol=1e-4)
