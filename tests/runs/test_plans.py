"""Plans, picked trips and the map's own robot, through the commands."""

import csv

import numpy as np
import pytest
from PIL import Image

import presca_jax
from presca_jax import PrescaError
from tests.support.two_ways import GOAL, START, two_ways

ENDS = ",".join(map(str, (*START, *GOAL)))


@pytest.fixture
def folder(tmp_path):
    np.savez(tmp_path / "map.npz", occ_grid=two_ways(), resolution=0.1)
    np.savez(tmp_path / "other.npz", occ_grid=np.rot90(two_ways()), resolution=0.1)
    Image.fromarray(~np.roll(two_ways(), 3, axis=1)).save(tmp_path / "plan.png")
    return tmp_path


def evaluate(folder, *plans, **settings):
    rows = "".join(f"map.npz,{ENDS},{plan}\n" for plan in plans)
    (folder / "list.csv").write_text(f"map,start_row,start_col,goal_row,goal_col, Plan\n{rows}")
    settings = {"episodes": folder / "list.csv", "laser_range_m": 6.0} | settings
    return presca_jax.run("evaluate", workdir=folder / "run", **settings)


def test_each_episode_has_its_own_plan_and_an_edited_one_is_noticed(folder):
    run = evaluate(folder, "plan.png", "", "other.npz", planners=["learned"], lanes=1)
    rows = list(csv.DictReader((run.workdir / "episodes.csv").read_text().splitlines()))
    right, none, wrong = (float(row["learned_cost_m"]) for row in rows)
    assert right < 0.8 * none and wrong == pytest.approx(none, rel=0.03)
    assert [row["learned_plan_trust"] for row in rows] == ["1.0", "", "0"]
    assert "did not fit in 1 of the episodes" in run.summary
    Image.fromarray(~two_ways()).save(folder / "plan.png")
    with pytest.raises(PrescaError, match=r"plan\.png has changed"):
        evaluate(folder, "plan.png", "", "other.npz", planners=["learned"], lanes=1)


@pytest.mark.parametrize("plan", ["nowhere.png", "list.csv", "cut.png"])
def test_a_plan_that_cannot_be_read_is_named_before_any_trip(folder, plan):
    (folder / "cut.png").write_bytes((folder / "plan.png").read_bytes()[:60])
    with pytest.raises(PrescaError, match=f"The plan.*{plan}"):
        evaluate(folder, "plan.png", plan)
    assert not (folder / "run").exists()


@pytest.mark.slow
def test_the_baseline_is_the_same_whichever_checkpoint_is_scored(folder):
    def baseline(checkpoint, **more):
        given = {"map": folder / "map.npz", "count": 3, "planners": ["optimistic"]} | more
        run = presca_jax.run(
            "evaluate", workdir=folder / f"{checkpoint}{more}", checkpoint=checkpoint, **given
        )
        return run.result["planners"], "--robot=checkpoint" in run.summary

    (usual, is_warned), (other, is_other_warned) = baseline("floors"), baseline("maze")
    assert usual == other != baseline("maze", robot="checkpoint")[0]
    assert is_other_warned and not is_warned


@pytest.mark.slow
def test_a_first_try_needs_only_a_map(folder):
    drive = presca_jax.run(
        "navigate", workdir=folder / "drive", map=folder / "map.npz", max_frames=2
    )
    asked = presca_jax.run("explain", workdir=folder / "asked", map=folder / "map.npz")
    assert drive.result["reached"] and asked.result["step"] in drive.result["steps_with_a_choice"]
    assert asked.result["start_cell"] == drive.result["start_cell"] and "--start=" in asked.summary
    assert asked.result["apart_m"] >= 5 and asked.result["reasons"]
    with pytest.raises(PrescaError, match="both --start and --goal"):
        presca_jax.run("navigate", workdir=folder / "half", map=folder / "map.npz", start=START)
