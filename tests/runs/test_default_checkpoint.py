"""With no checkpoint named, the robot is the one that suits the map."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import presca_jax
from presca_jax import PrescaError
from presca_jax.navigation import load_checkpoint, read_map, save_checkpoint
from presca_jax.navigation.maps.world import GREEN_PATH, WALL
from presca_jax.runs.config import build, changes
from presca_jax.runs.navigation.evaluate import EvaluateConfig
from presca_jax.runs.navigation.intervene import InterveneConfig
from presca_jax.runs.navigation.navigate import NavigateConfig
from presca_jax.runs.workdir import read_config

MAZE = read_map("maze:3")
OWN = dict(zip(("start", "goal"), MAZE.task, strict=True))
OFF_THE_PATH = tuple(np.argwhere((MAZE.regions > 0) & (MAZE.cells != GREEN_PATH))[0].tolist())
QUICK = {"count": 1, "max_steps": 2, "planners": ["optimistic"]}


@pytest.fixture(autouse=True)
def maps(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    walls = MAZE.cells >= WALL
    np.savez("painted.npz", resolution=0.1, occ_grid=walls, goal_path=MAZE.cells == GREEN_PATH)
    np.savez("bare.npz", resolution=0.1, occ_grid=walls, goal_path=0 * walls)
    Image.fromarray(~walls).save("lab.png")
    Path("lab.yaml").write_text("image: lab.png\nresolution: 0.1\norigin: [0, 0, 0]\n")
    ends = ",".join(str(x) for end in MAZE.task for x in end)
    lists = {"mazes": ("painted.npz", "gone.npz", "maze:3"), "mixed": ("painted.npz", "lab.yaml")}
    for name, listed in lists.items():
        rows = "".join(f"{each},{ends}\n" for each in listed)
        Path(f"{name}.csv").write_text(f"map,start_row,start_col,goal_row,goal_col\n{rows}")


@pytest.mark.parametrize(
    ("kind", "settings", "name"),
    [
        (NavigateConfig, {"map": "lab.yaml", **OWN}, "floors"),
        (InterveneConfig, {"map": "bare.npz", **OWN}, "floors"),
        (NavigateConfig, {"map": "lab.yaml", "prefer": "avoid on_carpet", **OWN}, "floors"),
        (NavigateConfig, {"map": "painted.npz", **OWN}, "maze"),
        (NavigateConfig, {"map": "maze:3"}, "maze"),
        (NavigateConfig, {"map": "maze:3", "goal": OFF_THE_PATH}, "floors"),
        (NavigateConfig, {"map": "office:1"}, "building"),
        (NavigateConfig, {"map": "lab.yaml", "checkpoint": "maze", **OWN}, "maze"),
        (EvaluateConfig, {}, "maze"),
        (EvaluateConfig, {"prefer": "avoid on_carpet"}, "building"),
        (EvaluateConfig, {"map": "lab.yaml"}, "floors"),
        (EvaluateConfig, {"map": "maze:3"}, "floors"),  # its trips are drawn anywhere
        (EvaluateConfig, {"episodes": "mazes.csv"}, "maze"),
        (EvaluateConfig, {"episodes": "mixed.csv"}, "floors"),
    ],
)
def test_the_choice_and_that_a_sweep_s_worker_makes_the_same(kind, settings, name):
    config = build(kind, settings)
    assert config.checkpoint == name
    assert build(kind, changes(config)) == config


def test_a_run_in_mazes_keeps_its_name():
    assert changes(build(EvaluateConfig, {"count": 3})) == {"count": 3}


@pytest.mark.slow
def test_it_is_recorded_and_an_older_run_keeps_its_own():
    run = presca_jax.run("evaluate", map="lab.yaml", **QUICK)
    assert (
        run.result["checkpoint"] == read_config(run.workdir, EvaluateConfig).checkpoint == "floors"
    )

    named = presca_jax.run("evaluate", workdir="w", map="lab.yaml", checkpoint="maze", **QUICK)
    with pytest.raises(PrescaError, match="checkpoint is 'maze' there and 'floors' here"):
        presca_jax.run("evaluate", workdir="w", map="lab.yaml", **QUICK)
    record = json.loads(Path("w/run.json").read_text())
    del record["config"]["allow_unsettled"]  # as it was stored while `maze` was the default
    Path("w/run.json").write_text(json.dumps(record))
    assert presca_jax.run("evaluate", workdir="w", map="lab.yaml", **QUICK).result == named.result


def test_a_run_with_a_shipped_name_is_used_when_named_and_never_by_default():
    save_checkpoint(Path("building"), load_checkpoint("maze"))
    assert load_checkpoint("building").robot.laser_range_m == 6
    default = build(NavigateConfig, {"map": "office:1"}).checkpoint
    assert load_checkpoint(default).robot.laser_range_m == 12
