"""What a run was made with: the versions, the commit and the hardware."""

import functools
import importlib.metadata
import json
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

_PACKAGES = ("presca_jax", "jax", "jaxlib", "flax", "optax", "numpy")
_CHECKOUT = Path(__file__).parents[2]


def software() -> dict[str, Any]:
    return {
        "versions": {name: importlib.metadata.version(name) for name in _PACKAGES},
        "python": platform.python_version(),
        "commit": _commit(),
    }


@functools.cache
def provenance() -> dict[str, Any]:
    import jax

    cpu = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu.read_text()) if cpu.exists() else None
    return software() | {
        "hardware": {
            "system": f"{platform.system()} {platform.machine()}",
            "cpu": model[1] if model else platform.processor(),
            "cores": os.cpu_count(),
            "devices": [device.device_kind for device in jax.devices()],
        },
    }


def _commit() -> str | None:
    """Of the checkout, or of the git URL that pip installed from. A wheel has none."""
    if (_CHECKOUT / ".git").exists() and shutil.which("git"):
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        answer = subprocess.run(command, cwd=_CHECKOUT, capture_output=True, text=True, check=False)
        return answer.stdout.strip() or None
    origin = importlib.metadata.distribution("presca_jax").read_text("direct_url.json")
    return json.loads(origin or "{}").get("vcs_info", {}).get("commit_id")
