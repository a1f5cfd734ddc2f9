"""Layers that every network shares."""

from jaxtyping import Array, Float


def max_pool(x: Float[Array, "batch h w c"]) -> Float[Array, "batch h//2 w//2 c"]:
    """2×2 pooling. On a CPU, the gradient of a reshape is far cheaper than `reduce_window`'s."""
    batch, height, width, channels = x.shape
    x = x[:, : height // 2 * 2, : width // 2 * 2]
    return x.reshape(batch, height // 2, 2, width // 2, 2, channels).max(axis=(2, 4))
