"""Teachings that a person starts from the robot's page, one after another."""

import itertools
import threading
from pathlib import Path

from msgspec.structs import replace

from presca_jax.errors import PrescaError
from presca_jax.runs.teaching.config import AgentSettings, TeachConfig
from presca_jax.runs.workdir import read_config
from presca_jax.web.visit import Visit

_TRIAL_OFFICES = 6  # the person is waiting


class TeachingRuns:
    def __init__(self, folder: Path, vocabulary: Path, checkpoint: str, seed: int) -> None:
        # Each is tried once, so a teaching that cannot resume does not bar the next.
        self._workdirs = (folder / f"teaching-{number}" for number in itertools.count(1))
        self._starting = threading.Lock()
        agent = AgentSettings(episodes=_TRIAL_OFFICES, checkpoint=checkpoint)
        self._config = TeachConfig(
            env="office",
            prefer="",
            teacher="web",
            vocabulary=str(vocabulary),
            agent=agent,
            seed=seed,
        )
        self._visit: Visit | None = None
        self._thread = threading.Thread()

    def begin(self) -> None:
        """Goes on with an unfinished teaching, even one from before a restart, or starts one."""
        with self._starting:
            if self._thread.is_alive():
                return
            workdir = next(each for each in self._workdirs if not (each / "result.json").exists())
            self._visit = Visit(self._config_in(workdir), workdir)
            self._thread = threading.Thread(target=self._visit.run, daemon=True)
            self._thread.start()

    def _config_in(self, workdir: Path) -> TeachConfig:
        """An unfinished teaching keeps the robot that it began with."""
        if not (workdir / "config.toml").exists():
            return self._config
        agent = replace(
            self._config.agent, checkpoint=read_config(workdir, TeachConfig).agent.checkpoint
        )
        return replace(self._config, agent=agent)

    def current(self) -> Visit:
        if self._visit is None:
            raise PrescaError("No teaching has begun. Go back to the robot's page.")
        return self._visit
