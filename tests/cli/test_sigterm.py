"""pygame catches SIGTERM unless it is told not to, and makes it an event that nobody reads."""

import os
import signal
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "arguments",
    [
        ["-m", "presca_jax", "teach", "--env=tests.support.toys:own_pygame", "--workdir={}"],
        ["-c", "from tests.support import toys; toys.frozen_lake()"],
    ],
    ids=["command", "adapter"],
)
def test_sigterm_stops_a_process_that_has_started_pygame(tmp_path, pytestconfig, arguments):
    env = {name: value for name, value in os.environ.items() if not name.startswith("SDL_")}
    env |= {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
    command = [sys.executable, *(word.format(tmp_path) for word in arguments)]
    ended = subprocess.run(command, env=env, cwd=pytestconfig.rootpath, check=False)
    assert ended.returncode == -signal.SIGTERM
