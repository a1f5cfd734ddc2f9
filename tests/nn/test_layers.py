import chex
import flax.linen as nn
import jax
import numpy as np
import pytest

from presca_jax.nn import convolutions
from presca_jax.nn.layers import BatchNorm, max_pool


def assert_same_with_gradients(ours, theirs, *arguments):
    def both(layer):
        def loss(*arguments):
            output, others = layer(*arguments)
            weights = np.random.default_rng(1).normal(size=output.shape)
            return (output * weights).sum(), (output, others)

        return jax.jit(jax.grad(loss, argnums=(0, 1), has_aux=True))(*arguments)

    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-4), both(ours), both(theirs))


@pytest.mark.parametrize("train", [False, True])
def test_pooled_normalisation_equals_the_library_layers_even_with_ties(train):
    rng = np.random.default_rng(0)
    x = rng.integers(5, 9, size=(2, 7, 9, 3)).astype(np.float32)
    params = {"scale": np.float32([1.5, -0.5, 2]), "bias": np.float32([0, 1, -1])}
    stats = {"batch_stats": {"mean": np.float32([6, 7, 5]), "var": np.float32([1, 2, 3])}}

    def ours(params, x):
        variables = {"params": params, **stats}
        return BatchNorm(0.9, pool=True).apply(variables, x, train, mutable="batch_stats")

    def theirs(params, x):
        layer = nn.BatchNorm(not train, momentum=0.9, use_fast_variance=False)
        y, new = layer.apply({"params": params, **stats}, x, mutable="batch_stats")
        return nn.max_pool(y, (2, 2), (2, 2)), new

    assert_same_with_gradients(ours, theirs, params, x)


@pytest.mark.parametrize("shape", [(2, 8, 6, 3), (2, 7, 9, 5), (2, 5, 8, 3), (1, 3, 6, 5)])
@pytest.mark.parametrize(
    "form",
    [
        convolutions.by_matmul,
        convolutions.blocked,
        convolutions.widened,
        convolutions.for_training(convolutions.widened),
    ],
)
def test_each_form_of_convolution_equals_the_library_one(form, shape):
    rng = np.random.default_rng(0)
    x = rng.normal(size=shape).astype(np.float32)
    kernel = rng.normal(size=(3, 3, shape[-1], 4)).astype(np.float32)

    def theirs(x, kernel):
        return nn.Conv(4, (3, 3), use_bias=False).apply({"params": {"kernel": kernel}}, x), ()

    assert_same_with_gradients(lambda x, kernel: (form(x, kernel), ()), theirs, x, kernel)


class ByHandTest(chex.TestCase):
    @chex.variants(with_jit=True, without_jit=True)
    def test_pooling_drops_an_odd_edge_and_its_gradient_goes_to_the_first_largest(self):
        x = np.float32([[1, 5, 9], [5, 2, 9], [9, 9, 9]])[None, ..., None]
        value, gradient = self.variant(jax.value_and_grad(lambda x: max_pool(x).sum()))(x)
        assert value == 5
        assert gradient[0, ..., 0].tolist() == [[0, 1, 0], [0, 0, 0], [0, 0, 0]]

    @chex.variants(with_jit=True, without_jit=True)
    def test_a_kernel_of_ones_counts_the_neighbours(self):
        x, kernel = np.ones((1, 3, 3, 1), np.float32), np.ones((3, 3, 1, 1), np.float32)
        for form in (convolutions.by_matmul, convolutions.blocked, convolutions.of_few_images):
            counts = self.variant(form)(x, kernel)[0, ..., 0]
            assert counts.tolist() == [[4, 6, 4], [6, 9, 6], [4, 6, 4]]

    @chex.variants(with_jit=True, without_jit=True)
    def test_a_kernel_of_another_size_is_refused(self):
        for form in (convolutions.by_matmul, convolutions.blocked):
            with pytest.raises(AssertionError, match="shape"):
                self.variant(form)(np.ones((1, 6, 6, 1)), np.ones((1, 9, 1, 1)))
