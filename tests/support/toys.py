"""Quick commands for sweeps."""

import os
import signal
import time
from pathlib import Path

import numpy as np


def square(workdir, x: float = 0.0, seed: int = 0, note: str = "", pause_s: float = 0.0):
    """Logs each start outside the workdir, so that a test can count them."""
    with (workdir.parent.parent / ".starts").open("a") as log:
        log.write(f"{workdir.name}\n")
    time.sleep(pause_s)
    if x == -1:
        raise ValueError("negative")
    if x == -2:
        os.kill(os.getpid(), signal.SIGKILL)
    return {"y": np.float32(x * x + seed), "x": x, "about": {"note": note, "pair": [1, 2]}}


def reader(data: Path, seed, nan_at: int = -1, dies: bool = False):
    """When it dies, it leaves a child behind."""
    if dies:
        if os.fork() == 0:
            time.sleep(600)
        os.kill(os.getpid(), signal.SIGKILL)
    return {"y": np.nan if seed == nan_at else float(data.read_text()), "source": data}


def stuck_once(workdir):
    """Never ends unless it is stopped and started again."""
    if not (workdir / "begun").exists():
        (workdir / "begun").write_text(os.environ["SLURM_JOB_ID"])
        time.sleep(600)
    return {"restarts": int(os.environ["SLURM_RESTART_COUNT"])}


def environment(prefix: str, seed: int = 0):
    """The variables of the run's process that start with `prefix`."""
    return {name: value for name, value in os.environ.items() if name.startswith(prefix)}


def frozen_lake():
    """An environment whose first frame starts pygame. It then sends its own process SIGTERM."""
    from presca_jax import envs

    envs.from_gymnasium("FrozenLake-v1", lambda env: {"at_start": env.s == 0})
    signal.raise_signal(signal.SIGTERM)


def own_pygame():
    """The same, with no adapter."""
    import pygame

    pygame.init()
    signal.raise_signal(signal.SIGTERM)


HELD = []


def grows(seed: int = 0):
    """Keeps 350 MB, as compiled programs do, for longer than the pool waits between its checks."""
    HELD.append(np.ones(350 << 20, np.uint8))
    time.sleep(1.1)
    return {"pid": os.getpid()}
