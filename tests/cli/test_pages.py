import os
import subprocess
import sys
from unittest import mock

import pytest

from presca_jax.cli.main import main


@pytest.mark.parametrize("command", [["serve"], ["teach", "--teacher=web"]])
@pytest.mark.parametrize(
    "own", [{}, {"XLA_PYTHON_CLIENT_PREALLOCATE": "true"}, {"XLA_PYTHON_CLIENT_MEM_FRACTION": ".4"}]
)
def test_a_page_preallocates_only_if_the_user_says_how(monkeypatch, command, own):
    def start(*arguments):
        sys.exit({name: value for name, value in os.environ.items() if name.startswith("XLA_")})

    monkeypatch.setattr("presca_jax.web.serve.serve", start)
    monkeypatch.setattr("presca_jax.web.teaching.teach_in_browser", start)
    with mock.patch.dict(os.environ, own, clear=True), pytest.raises(SystemExit) as started:
        main(command)
    assert started.value.code == (own or {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})


def test_importing_the_jobs_opens_no_device():
    """Else a sweep's parent would claim GPU memory, and a process's share would be set too late."""
    script = """
from presca_jax.runs.jobs import find_job
for command in "teach correct train evaluate explain navigate intervene".split():
    find_job(command, {})
"""
    env = os.environ | {"JAX_PLATFORMS": "none_such"}
    subprocess.run([sys.executable, "-c", script], env=env, check=True)
