"""After a user edits what a run depends on, the same command never returns the old result."""

import sys
from pathlib import Path

import numpy as np
import pytest

import presca_jax
from presca_jax import PrescaError

ENVIRONMENT = """
from pathlib import Path
from tests.support.garden import Garden
import {helper}

class Mine(Garden):
    def concepts(self, state):
        names = ({helper}.NAME, Path("name.txt").read_text(), "in_the_module")
        return super().concepts(state) | dict.fromkeys(names, state["wet"])
"""


@pytest.fixture(autouse=True)
def in_a_users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])


@pytest.mark.parametrize("edited", ["module", "helper", "data"])
def test_an_environment_its_imports_and_its_data(edited):
    files = {"module": f"mine_{edited}.py", "helper": f"help_{edited}.py", "data": "name.txt"}
    Path(files["module"]).write_text(ENVIRONMENT.format(helper=f"help_{edited}"))
    Path(files["helper"]).write_text("NAME = 'in_the_helper'")
    Path(files["data"]).write_text("in_the_data")
    env = f"mine_{edited}:Mine"
    first = presca_jax.run("check", env=env)
    assert presca_jax.run("check", env=env).workdir == first.workdir

    path = Path(files[edited])
    path.write_text(path.read_text().replace(f"in_the_{edited}", "changed"))
    assert "changed" in presca_jax.run("check", env=env).summary


def test_a_teaching_is_tied_to_its_environments_code():
    source = Path(__file__).parents[1] / "support" / "garden.py"
    Path("plot.py").write_text(source.read_text())
    settings = {"env": "plot:Garden", "prefer": "avoid wet", "known": "wet"}
    first = presca_jax.run("teach", **settings)
    assert first.result["goal_achieved"] == 1

    Path("plot.py").write_text(source.read_text().replace("== GATE)", "== GATE + 99)"))
    with pytest.raises(PrescaError, match="content of plot has changed"):
        presca_jax.run("teach", workdir=first.workdir, **settings)
    assert presca_jax.run("teach", **settings).result["goal_achieved"] == 0


def test_a_map_that_an_episode_list_names():
    def cost_m():
        run = presca_jax.run("evaluate", episodes="list.csv", planners=["optimistic"])
        return run.result["planners"]["optimistic"]["mean_cost_m"]

    Path("list.csv").write_text("map,start_row,start_col,goal_row,goal_col\nm.npz,20,20,20,150\n")
    walls = np.zeros((140, 180), bool)
    np.savez("m.npz", occ_grid=walls, resolution=0.1)
    straight = cost_m()
    walls[:100, 80] = True
    np.savez("m.npz", occ_grid=walls, resolution=0.1)
    assert cost_m() > straight + 5
