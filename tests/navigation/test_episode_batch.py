"""Episodes in refilled lanes end as they do alone."""

import csv

import jax
import numpy as np
import pytest

import presca_jax
from presca_jax import PrescaError
from presca_jax.navigation import load_checkpoint, run_episode
from presca_jax.navigation.episodes import episode_batch
from presca_jax.navigation.episodes.episode import Status
from presca_jax.navigation.episodes.episode_batch import Driver, run_episodes
from presca_jax.navigation.maps.flooring import floored_office
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.navigation.maps.world import WALL, make_world
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain
from presca_jax.navigation.terrain.floor_env import KnownFloor
from presca_jax.navigation.training import store
from presca_jax.navigation.training.panorama import experience
from presca_jax.nn import accelerator
from presca_jax.runs.navigation import evaluate
from tests.support.gpu import on_a_gpu


@pytest.fixture(scope="module")
def robot():
    return load_checkpoint("maze")


@pytest.fixture(scope="module")
def worlds():
    """Mazes, with one world whose goal is sealed off and one with too many frontiers."""
    sealed, posts = np.zeros((2, 140, 180), np.uint8)
    sealed[:, 60] = posts[::11, ::11] = WALL
    odd = [make_world(sealed, (20, 20), (20, 90)), make_world(posts, (72, 72), (5, 170))]
    mazes = [numbered_maze("test", index) for index in range(4)]
    return [mazes[0], *odd, *mazes[1:]]


def ends(worlds, driver, lanes, max_steps=120):
    return [end for _, end, _ in sorted(run_episodes(worlds, driver, max_steps, lanes))]


def assert_alike(found, wanted):
    assert len(found) == len(wanted)
    for one, other in zip(found, wanted, strict=True):
        for field in ("status", "step", "overflowed"):
            assert getattr(one, field) == getattr(other, field)
        np.testing.assert_allclose(one.path, other.path, atol=1e-3)


@pytest.mark.slow
def test_lanes_are_refilled_and_a_failure_spoils_no_other(robot, worlds):
    driver = Driver.of("optimistic", *robot)
    alone = ends(worlds, driver, 1)
    assert {int(end.status) for end in alone} == {Status.REACHED, Status.NO_ROUTE, Status.RUNNING}
    assert [bool(end.overflowed) for end in alone] == [False, False, True, False, False, False]
    assert_alike(ends(worlds, driver, 4), alone)


def test_a_batch_that_runs_out_of_memory_goes_on_in_halves(robot, worlds, monkeypatch):
    def within(limit):
        def run(left, driver, max_steps, count, recorder):
            tried.append(count)
            if count > limit:
                if count == 8:  # after one episode has ended
                    yield episode_batch.Finished(min(left), None, [])
                kind = ValueError if count == 8 else jax.errors.JaxRuntimeError
                raise kind("RESOURCE_EXHAUSTED: Out of memory")
            yield from (episode_batch.Finished(number, None, []) for number in left)

        monkeypatch.setattr(episode_batch, "_run_in_lanes", run)
        return [each.number for each in run_episodes(worlds, Driver.of("oracle", *robot), 9, 64)]

    tried = []
    assert within(2) == list(range(6)) and tried == [8, 4, 2]
    with pytest.raises(PrescaError, match="no room for one episode on 144×192"):
        within(0)
    tried.clear()
    monkeypatch.setattr(
        accelerator, "memory_bytes", lambda: 3 * episode_batch.lane_bytes((144, 192))
    )
    assert within(3) == list(range(6)) and tried == [3]


def test_an_interrupted_batch_resumes_without_repeating_a_planner(tmp_path, monkeypatch):
    def drive(worlds, driver, max_steps, lanes):
        for finished in run_episodes(worlds, driver, max_steps, 1):
            if len(driven) == stop_after:
                raise KeyboardInterrupt
            driven.append(driver.planner)
            yield finished

    def evaluated(name):
        settings = {"count": 3, "planners": ["optimistic", "oracle"], "lanes": 4}
        run = presca_jax.run("evaluate", workdir=tmp_path / name, **settings)
        return (run.workdir / "episodes.csv").read_text()

    monkeypatch.setattr(evaluate, "run_episodes", drive)
    monkeypatch.setattr(episode_batch, "places", lambda: [None])
    driven, stop_after = [], 4
    with pytest.raises(KeyboardInterrupt):
        evaluated("broken")
    driven, stop_after = [], None
    resumed = evaluated("broken")
    assert driven == ["oracle"] * 2 and not list(tmp_path.glob("broken/begun*"))
    assert resumed == evaluated("whole")


def spoilt(estimator):
    return estimator.with_params(jax.tree.map(lambda x: x * np.float32("nan"), estimator.params))


@pytest.mark.slow
@pytest.mark.parametrize("planner", ["learned", "oracle"])
def test_the_forms_that_a_gpu_runs_take_the_same_paths(robot, worlds, planner):
    driver = Driver.of(planner, *robot)
    with on_a_gpu():
        found = ends(worlds, driver, 4)
    with jax.default_device(jax.devices("cpu")[0]):
        assert_alike(found, ends(jax.device_get(worlds), jax.device_get(driver), 1))


@pytest.mark.slow
def test_a_plain_vmap_over_worlds_and_weights_reports_a_bad_estimate_in_its_own_lane(robot, worlds):
    estimators = robot.estimator, spoilt(robot.estimator), robot.estimator
    lanes = list(zip(worlds[3:], estimators, strict=True))
    found = jax.jit(jax.vmap(run_episode))(*jax.tree.map(lambda *x: np.stack(x), *lanes))
    assert found.status.tolist() == [Status.REACHED, Status.BAD_ESTIMATE, Status.REACHED]
    np.testing.assert_allclose(found.cost, [run_episode(*lane).cost for lane in lanes], rtol=1e-4)


@pytest.mark.slow
def test_a_preference_is_kept_in_lanes(robot):
    carpet = AvoidedTerrain((KnownFloor.named("on_carpet"),), ("on_carpet",))
    driver = Driver.of("optimistic", None, robot.robot, carpet)
    offices = [floored_office("test", index) for index in range(3)]
    alone = ends(offices, driver, 1, 40)
    assert any(np.any(end.revealed.floor.concepts) for end in alone)
    with on_a_gpu():
        assert_alike(ends(offices, driver, 2, 40), alone)


@pytest.mark.slow
def test_data_collected_in_lanes_is_the_same(robot, worlds):
    def collected(lanes):
        runs = dict(
            experience.collect(dict(enumerate(worlds)), None, robot.robot, 6, 60, 8, 2, lanes=lanes)
        )
        return store.stack([one for number in sorted(runs) for one in runs[number]])

    alone = collected(1)
    assert len(set(alone.world)) > 3
    with on_a_gpu():
        jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-3), collected(4), alone)


@pytest.mark.slow
def test_published_building_episodes_cost_the_same_on_both_paths(shared_data, tmp_path):
    with (shared_data / "buildings" / "episodes.csv").open() as file:
        rows = list(csv.DictReader(file))
    floor = rows[0]["map"].partition("_")[0]
    with (tmp_path / "sample.csv").open("w") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        sample = [row for row in rows if row["map"].startswith(floor)][:12]
        writer.writerows(row | {"map": shared_data / "buildings" / row["map"]} for row in sample)
    settings = {"checkpoint": "building", "episodes": file.name, "planners": ["learned"]}
    batched, per_core = (
        presca_jax.run("evaluate", workdir=tmp_path / str(on), accelerator=on, **settings).result
        for on in (True, False)
    )
    assert batched["episodes"] == 12 and batched["planners"]["learned"]["reached"] == 1
    costs = (each["planners"]["learned"]["mean_cost_m"] for each in (batched, per_core))
    assert next(costs) == pytest.approx(next(costs), rel=0.01)
