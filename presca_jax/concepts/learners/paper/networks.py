"""The two networks of Table 2. The table names no activation; both use ReLU."""

import flax.linen as nn
from jaxtyping import Array, Float

from presca_jax.nn import convolutions
from presca_jax.nn.layers import BatchNorm

PATCH_PX = 8
_MOMENTUM = 0.9


class ConceptNetwork(nn.Module):
    """Gives a logit. With `global_max`, a concept seen in one place is known in every place."""

    global_max: bool = True

    @nn.compact
    def __call__(self, x: Float[Array, "batch h w 3"], *, train: bool) -> Float[Array, " batch"]:
        for channels in (16, 32, 64):
            conv = convolutions.blocked if channels == 16 else convolutions.plain
            conv = convolutions.for_training(conv) if train else conv
            x = nn.Conv(channels, (3, 3), use_bias=False, conv_general_dilated=conv)(x)
            x = nn.relu(BatchNorm(_MOMENTUM, pool=True)(x, train))
        x = x.max(axis=(1, 2)) if self.global_max else x.reshape(len(x), -1)
        x = nn.relu(nn.Dense(256)(x))
        return nn.Dense(1)(x)[:, 0]


class Autoencoder(nn.Module):
    """Gives a patch's embedding and its reconstruction."""

    @nn.compact
    def __call__(
        self, x: Float[Array, "batch 8 8 3"], *, train: bool
    ) -> tuple[Float[Array, "batch 16"], Float[Array, "batch 8 8 3"]]:
        for channels in (8, 16, 16):
            x = nn.Conv(channels, (4, 4), strides=2, padding=1, use_bias=False)(x)
            embedding = BatchNorm(_MOMENTUM)(x, train)
            x = nn.relu(embedding)
        # At stride 1, a transposed convolution is a convolution with full padding.
        for channels in (16, 8):
            x = nn.Conv(channels, (3, 3), padding=2, use_bias=False)(x)
            x = nn.relu(BatchNorm(_MOMENTUM)(x, train))
        return embedding[:, 0, 0], nn.Conv(3, (4, 4), padding=3)(x)
