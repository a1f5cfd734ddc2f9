import contextlib

import jax

from presca_jax.nn.accelerator import emulating_gpu


def on_a_gpu():
    """The real thing where there is one, and otherwise a GPU's forms on the CPU."""
    return emulating_gpu(True) if jax.default_backend() == "cpu" else contextlib.nullcontext()
