"""The robot's commands, from settings to files."""

import csv
import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from PIL import Image

import presca_jax
from presca_jax import PrescaError
from presca_jax.cli.main import main
from presca_jax.navigation import load_checkpoint, read_map, run_episode
from presca_jax.navigation.drawing import animation
from presca_jax.navigation.episodes.scores import saving_interval
from presca_jax.navigation.estimators import checkpoint
from presca_jax.navigation.estimators.panorama_network import PAPER_NETWORK
from presca_jax.navigation.maps.world import GREEN_PATH, WALL
from presca_jax.navigation.training.panorama import objective
from presca_jax.runs.config import build, read_settings
from presca_jax.runs.jobs import find_job
from presca_jax.runs.navigation.train import TrainConfig
from presca_jax.runs.workdir import references
from presca_jax.storage.files import digest_path
from tests.navigation import twins

CONFIGS = Path(__file__).parents[2] / "configs"
SMALL = {
    "data": {"episodes": 3},
    "network": {"width": 32, "height": 8, "joint_blocks": [8], "map_side": 0},
    "recipe": {"steps": 60, "batch": 4},
    "checkpoint_every": 20,
}


def presca(*words):
    main([str(word) for word in words])


def result_in(workdir):
    return json.loads((workdir / "result.json").read_text())


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return presca_jax.run("train", workdir=tmp_path_factory.mktemp("trained"), **SMALL)


def test_training_lowers_the_loss_and_leaves_curves(trained):
    losses = [point["loss"] for point in trained.result["curve"]]
    assert np.mean(losses[-10:]) < 0.8 * np.mean(losses[:10])
    assert list((trained.workdir / "tensorboard").iterdir())
    assert Image.open(presca_jax.report(trained.workdir)[0]).width > 500


def spoil_step(monkeypatch, spoilt, spoil):
    draw = objective.draw_batch
    monkeypatch.setattr(
        objective,
        "draw_batch",
        lambda *args: spoil(draw(*args)) if args[-1] == spoilt else draw(*args),
    )


def test_a_resumed_run_equals_an_unbroken_one(trained, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        spoil_step(patch, 30, interrupt)
        presca_jax.run("train", workdir=tmp_path, **SMALL)
    spoil_step(monkeypatch, 10, interrupt)  # a run that began again would meet this
    resumed = presca_jax.run("train", workdir=tmp_path, **SMALL)
    assert resumed.result["curve"] == trained.result["curve"]
    weights = (load_checkpoint(run.workdir).estimator for run in (resumed, trained))
    jax.tree.map(np.testing.assert_array_equal, *weights)


def test_a_nan_loss_stops_training_and_keeps_the_last_good_checkpoint(tmp_path, monkeypatch):
    spoil_step(monkeypatch, 25, lambda batch: batch._replace(true_cost=batch.true_cost * np.nan))
    with pytest.raises(PrescaError, match=r"NaN.*step 26.*step-000000020, is kept"):
        presca_jax.run("train", workdir=tmp_path, **SMALL)
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(load_checkpoint(tmp_path).estimator))


def test_the_committed_configs():
    def config(name):
        settings = read_settings(CONFIGS / f"{name}.toml")
        assert settings.pop("command") == "train"
        return build(TrainConfig, settings)

    assert config("maze") == TrainConfig()
    assert config("maze_paper").network == PAPER_NETWORK
    for name in ("maze", "building"):
        estimator, robot, _ = load_checkpoint(name)
        assert (estimator.config, robot) == (config(name).network, config(name).robot)
        assert checkpoint.locate(name).stat().st_size < 2e6


@pytest.mark.slow
def test_a_bad_episode_is_reported_in_its_row_and_the_rest_run(tmp_path):
    maze = read_map("maze:3")
    grids = {"occ_grid": maze.cells >= WALL, "goal_path": maze.cells == GREEN_PATH}
    np.savez(tmp_path / "m.npz", resolution=0.1, **grids)
    task = ",".join(str(x) for end in maze.task for x in end)
    (tmp_path / "e.csv").write_text(
        "map,start_row,start_col,goal_row,goal_col,note\n"
        f"m.npz,0,0,17,17,\nm.npz,{task},=SUM(A1)\ngone.npz,{task},\nm.npz,17,17,17,17,\n"
    )
    out = tmp_path / "out"
    presca(
        "evaluate",
        f"--episodes={tmp_path}/e.csv",
        "--planners=learned,optimistic",
        f"--workdir={out}",
    )
    rows = list(csv.DictReader((out / "episodes.csv").read_text().splitlines()))
    assert [row["learned_outcome"] for row in rows] == ["invalid", "reached", "invalid", "reached"]
    assert "in a wall" in rows[0]["error"]
    assert "does not exist" in rows[2]["error"]
    assert result_in(out)["first_error"].startswith("Episode 1 of 4: ")
    assert rows[1]["note"] == "'=SUM(A1)"

    learned, path = result_in(out)["planners"]["learned"], np.load(out / "paths.npz")["learned_1"]
    length_m = np.linalg.norm(np.diff(path, axis=0), axis=1).sum() / 10
    assert learned["reached"] == 0.5
    assert learned["mean_cost_m"] == pytest.approx(length_m / 2, rel=1e-3)
    assert Image.open(presca_jax.report(out)[0]).width > 500


def test_an_episode_out_of_steps_counts_as_failed(tmp_path):
    run = presca_jax.run(
        "evaluate", workdir=tmp_path, count=2, max_steps=3, planners=["optimistic"]
    )
    assert run.result["planners"]["optimistic"]["reached"] == 0
    assert run.result["planners"]["optimistic"]["mean_cost_m"] == pytest.approx(0.54, abs=0.1)


def test_a_run_that_stopped_before_saving_is_called_unfinished(tmp_path):
    (tmp_path / "run.json").write_text("{}")
    with pytest.raises(PrescaError, match="no weights yet"):
        load_checkpoint(tmp_path)


@pytest.mark.parametrize("more", [{}, {"checkpoint": "floors"}])
def test_a_training_depends_on_an_image_outside_its_folder_of_maps(tmp_path, more):
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps" / "lab.yaml").write_text("image: ../lab.png\nresolution: 0.1\n")
    settings = {"world": tmp_path / "maps", **more}
    job, seen = find_job("train", settings), []
    for shade in (0, 255):
        Image.new("L", (8, 8), shade).save(tmp_path / "lab.png")
        seen.append(references(job, build(job.config, settings)))
    assert seen[0] != seen[1]


def test_the_bootstrap_is_paired():
    baseline = np.random.default_rng(0).uniform(1, 100, 50)
    assert saving_interval(0.8 * baseline, baseline, seed=0) == pytest.approx([0.2, 0.2])


@pytest.mark.slow
def test_navigate_and_map_draw_pictures(tmp_path):
    presca("navigate", "--map=maze:3", "--set=max_frames=4", f"--workdir={tmp_path}/n")
    assert result_in(tmp_path / "n")["reached"]
    assert Image.open(tmp_path / "n" / "episode.gif").n_frames == 4
    presca("map", "--map=maze:3", f"--workdir={tmp_path}/m")
    assert result_in(tmp_path / "m")["free"] == 48 * 14 * 14 + 47 * 14 * 8
    assert Image.open(tmp_path / "m" / "map.png").width > 500


@pytest.mark.slow
def test_by_default_the_question_is_about_the_first_choice(tmp_path):
    walls = np.ones((144, 188), bool)  # a long corridor, which then forks round a block
    walls[20:120, 100:170], walls[32:108, 112:158], walls[64:76, 4:100] = False, True, False
    np.savez(tmp_path / "m.npz", occ_grid=walls, resolution=0.1)
    trip = {"map": tmp_path / "m.npz", "start": (70, 10), "goal": (70, 164), "checkpoint": "maze"}
    trip["robot"] = "checkpoint"  # whose laser is too short to see the fork
    asked = presca_jax.run("explain", workdir=tmp_path / "a", mode="minimal", **trip)
    with pytest.raises(PrescaError, match=f"only one subgoal.* steps: {asked.result['step']} to"):
        presca_jax.run("explain", workdir=tmp_path / "b", step=0, **trip)


@pytest.mark.slow
def test_an_intervention_holds_and_leaves_its_source_alone(tmp_path):
    source = shutil.copytree(checkpoint.locate("maze").parent, tmp_path / "source")
    before, question = digest_path(source), ("--map=maze:3", "--step=0")
    few = ("--set=anchor_episodes=16", "--set=probe_episodes=8")
    presca("intervene", f"--checkpoint={source}", *question, *few, f"--workdir={tmp_path}/new")
    first = result_in(tmp_path / "new")
    assert twins.replayed_choice(first) == first["queried"] == first["chosen_after"]
    assert first["other_choices_changed"] < 0.05
    assert digest_path(source) == before
    for checkpoint_, key in ((source, "trip_before"), (tmp_path / "new", "trip_after")):
        robot, maze = load_checkpoint(checkpoint_), read_map("maze:3")
        end = run_episode(maze.world(*maze.task), robot.estimator, robot=robot.robot)
        assert first[key]["cost_m"] == pytest.approx(float(end.cost) / 10, abs=1e-3)

    presca("explain", f"--checkpoint={tmp_path}/new", *question, f"--workdir={tmp_path}/again")
    assert result_in(tmp_path / "again")["chosen"] == first["queried"]
    assert Image.open(tmp_path / "again" / "explanation.png").width > 1000


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["navigate", "--map=maze:3", "--start=0,0"], "in a wall. The nearest free cell .* 12,12"),
        (["navigate", "--map=maze:3", "--checkpoint=."], "not a navigation checkpoint"),
        (["navigate", "--map=nowhere.npz"], "does not exist"),
        (["navigate", "--map=."], "is a folder"),
        (["navigate", "--map=maze:3", "--start=-2,0.5"], "add --frame=world"),
        (["navigate", "--map=maze:3", "--start=12.5,12.5"], "add --frame=world"),
        (["explain", "--map=maze:3", "--why_not=40"], "no Subgoal 40"),
        (["evaluate", "--planners=clever"], "planners"),
        (["train", "--world=castle"], "maze, office or a folder"),
    ],
)
def test_mistakes_get_one_message(tmp_path, words, message):
    with pytest.raises(SystemExit, match=message):
        presca(*words, f"--workdir={tmp_path}")


def test_the_answer_is_printed_before_the_picture_is_drawn_and_only_once(
    tmp_path, monkeypatch, capsys
):
    printed = []
    monkeypatch.setattr(animation, "save_gif", lambda *_: printed.append(capsys.readouterr().out))
    main(["navigate", "--map=maze:3", f"--workdir={tmp_path}"])
    assert "reached the goal" in printed[0]
    assert capsys.readouterr().out == f"Workdir: {tmp_path}\n"
