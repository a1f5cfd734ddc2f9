"""Which GPUs JAX can use here, found without claiming memory on them in this process."""

import importlib.metadata
import importlib.util
import os
import shutil
import socket
import subprocess
import sys

from presca_jax.errors import PrescaError

_COUNT_GPUS = "import jax; print(sum(d.platform == 'gpu' for d in jax.local_devices()))"


def count_gpus() -> int:
    """Asks JAX in a child process, unless the answer can only be 0."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if is_hidden or os.environ.get("JAX_PLATFORMS") == "cpu" or not _has_jax_plugin():
        return 0
    answer = subprocess.run(
        [sys.executable, "-c", _COUNT_GPUS],
        env=os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"},
        capture_output=True,
        text=True,
        check=False,
    )
    if answer.returncode:
        reason = answer.stderr.strip().rpartition("\n")[2] or f"exit status {answer.returncode}"
        raise PrescaError(
            f"JAX cannot list its devices: {reason.rstrip('.')}. "
            "To run without a GPU, set JAX_PLATFORMS=cpu."
        )
    return int(answer.stdout.split()[-1])


def visible_gpus() -> list[str]:
    """Each GPU that JAX can use, by the name that selects it in `CUDA_VISIBLE_DEVICES`."""
    count, named = count_gpus(), named_gpus()
    if count and named and all(name.startswith("MIG-") for name in named):
        return named  # CUDA shows a process only one of them, but each process can have its own
    return named[:count] or [str(index) for index in range(count)]  # CUDA stops at a bad name


def named_gpus() -> list[str]:
    """The indices, UUIDs or MIG names in `CUDA_VISIBLE_DEVICES`."""
    return os.environ.get("CUDA_VISIBLE_DEVICES", "").replace(",", " ").split()


def gpu_identity() -> str:
    """Equal for processes that see the same GPUs.

    The host's name is only a fallback: Slurm and containers can give each process on a host other
    GPUs under the same indices. `nvidia-smi` lists the UUIDs of those that a process may open.
    """
    listed = ""
    if shutil.which("nvidia-smi"):
        answer = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False)
        listed = "" if answer.returncode else answer.stdout
    return f"{listed or socket.gethostname()} {named_gpus()}"


def avoid_preallocation() -> None:
    """JAX then takes GPU memory as it needs it, unless the user has set how it allocates."""
    if not any(name.startswith(("XLA_PYTHON_CLIENT_", "XLA_CLIENT_MEM_")) for name in os.environ):
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


def _has_jax_plugin() -> bool:
    """JAX reaches a GPU only through a plugin, and looks for one in these three places."""
    return bool(
        importlib.util.find_spec("jax_plugins")
        or os.environ.get("PJRT_NAMES_AND_LIBRARY_PATHS")
        or importlib.metadata.entry_points(group="jax_plugins")
    )
