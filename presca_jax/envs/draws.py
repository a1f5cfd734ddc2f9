"""`jax.random.randint`, bit for bit, in a form that a CPU fuses.

On a CPU, JAX hashes in loops of small kernels. In a loop that resets at every step, drawing the
level that way takes as long as drawing a few hundred frames.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray, UInt32

_Words = tuple[UInt32[Array, ""], UInt32[Array, ""]]
_ROTATIONS, _PARITY = ((13, 15, 26, 6), (17, 29, 16, 24)), 0x1BD11BDA


def random_index(key: PRNGKeyArray, count: int) -> Int[Array, ""]:
    """Equals `jax.random.randint(key, (), 0, count)`."""
    settings = jax.config.values
    is_usual = settings["jax_threefry_partitionable"] and not settings["jax_enable_x64"]
    if not is_usual or jax.random.key_impl(key) != "threefry2x32":
        return jax.random.randint(key, (), 0, count)
    first, second = jax.random.key_data(key)
    high, low = (jnp.bitwise_xor(*_threefry(_threefry((first, second), n), 0)) for n in (0, 1))
    carry = (2**16 % count) ** 2 % 2**32 % count
    return ((high % count * carry + low % count) % count).astype(jnp.int32)


def _threefry(key: _Words, counter: int) -> _Words:
    """Threefry-2x32 with 20 rounds (Salmon et al., 2011)."""
    schedule = (*key, key[0] ^ key[1] ^ _PARITY)
    x, y = key[0], key[1] + counter
    for group in range(1, 6):
        for bits in _ROTATIONS[1 - group % 2]:
            x = x + y
            y = (y << bits | y >> 32 - bits) ^ x
        x, y = x + schedule[group % 3], y + schedule[(group + 1) % 3] + group
    return x, y
