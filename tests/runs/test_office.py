"""The robot takes a preference, and explains by it."""

import dataclasses
import shutil

import numpy as np
import pytest
from PIL import Image

import presca_jax
from presca_jax import PrescaError, navigation
from presca_jax.concepts import Vocabulary
from presca_jax.concepts.vocabulary import UnsettledError
from presca_jax.explanations.detour import detour
from presca_jax.navigation.episodes import episode
from presca_jax.navigation.episodes.outcome import account_for
from presca_jax.navigation.maps import flooring
from presca_jax.navigation.maps.world import BARE_FLOOR, CARPET, WALL, make_world
from presca_jax.navigation.situation import decisions
from presca_jax.navigation.terrain.avoidance import metres_on
from presca_jax.runs.config import Address
from presca_jax.runs.navigation import avoided
from presca_jax.web.serve import serve

PREFER = "avoid on_carpet"


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    workdir = tmp_path_factory.mktemp("office")
    return presca_jax.run(
        "teach", workdir=workdir, env="office", prefer=PREFER, agent={"episodes": 4}
    )


@pytest.fixture(scope="module")
def robot(taught):
    avoid = avoided.load_avoided(PREFER, taught.workdir)
    return navigation.load_checkpoint("building")._replace(avoid=avoid)


def hall(*carpets, start=(20, 10)):
    """4 m by 10 m, inside a map of an office's size."""
    cells = np.full((384, 384), WALL, np.uint8)
    cells[2:40, 2:100] = BARE_FLOOR[3]
    for rows, columns in carpets:
        cells[rows, columns] = CARPET[17]
    return make_world(cells, start, (20, 90))


def test_a_few_questions_keep_the_robot_off_carpet(taught):
    result = taught.result
    assert result["label_queries"] <= 20
    assert result["preference_aligned"] == 1 > result["baseline"]["preference_aligned"]
    assert max(result["classifier"].values()) < 0.01
    assert Image.open(taught.workdir / "routes.png").width > 1000


def test_if_possible_it_crosses_as_little_as_it_can_and_says_so(taught, robot):
    world = hall(
        (slice(2, 30), slice(40, 70)), (slice(30, 40), slice(50, 56)), (slice(16, 24), slice(6, 14))
    )
    avoid = avoided.load_avoided(f"{PREFER} if possible", taught.workdir)
    end = navigation.run_episode(world, robot.estimator, robot=robot.robot, avoid=avoid)
    account = account_for(end, world, avoid)
    assert int(end.status) == episode.Status.REACHED and not account["could_keep_off"]
    assert 0.9 <= account["crossed_m"]["on_carpet"] <= 1.3
    assert account["notes"][0] == "The start lies on carpet."
    assert "no way around carpet" in account["notes"][1]


def test_it_knows_only_the_carpet_that_it_has_seen(robot):
    world = hall((slice(10, 30), slice(60, 80)))
    world = world._replace(cells=world.cells.at[2:34, 30].set(WALL))
    floor = next(decisions(world, robot)).revealed.floor
    assert floor.judged.any() and not floor.concepts.any()


@pytest.mark.slow
def test_each_cited_preference_is_true_when_replayed_without_it(robot):
    cited = 0
    for index in range(2):
        world = flooring.floored_office("test", index)
        carpet = flooring.true_floor(world, ["on_carpet"])
        for state in list(decisions(world, robot))[::5]:
            if found := detour(state, world, robot):
                bare = episode.reconsider(
                    state._replace(revealed=state.revealed.without_preference())
                )
                driver = episode.Driver.of("learned", robot.estimator, robot.robot)
                route = episode.advance(bare, world, driver, state.step + 1).route
                crossed_m = metres_on(carpet, np.asarray(route.cells[: route.length]))
                assert f"crosses {round(crossed_m, 1):g} m of it" in found.text
                cited += 1
    assert cited >= 3


def test_the_commands_take_the_preference(taught, robot, tmp_path):
    avoiding = {"prefer": PREFER, "vocabulary": taught.workdir}
    scored = presca_jax.run(
        "evaluate", workdir=tmp_path / "e", count=2, planners=["learned"], **avoiding
    )
    learned = scored.result["planners"]["learned"]
    assert learned["preference_aligned"] == learned["avoidable"] == 1
    assert (learned["reached"], learned["stopped"]) == (0.5, 1)  # where no way keeps off it
    assert scored.result["checkpoint"] == "building"
    assert "learned_crossed_m" in (scored.workdir / "episodes.csv").read_text()
    grid = navigation.read_map("office:1")
    world = grid.world(*grid.task)
    step = next(int(state.step) for state in decisions(world, robot) if detour(state, world, robot))
    asked = presca_jax.run("explain", workdir=tmp_path / "x", map="office:1", step=step, **avoiding)
    assert "if you had not asked me to avoid carpet" in asked.result["text"]


def test_the_commands_stop_for_a_hard_clause_and_say_so(taught, tmp_path):
    office = navigation.read_map("office:1")
    start, _ = office.task
    on_carpet = np.argwhere(
        np.isin(office.cells, CARPET) & (office.regions == office.regions[start])
    )
    goal = tuple(
        min(on_carpet.tolist(), key=lambda cell: abs(np.hypot(*np.subtract(cell, start)) - 40))
    )
    avoiding = {"prefer": PREFER, "vocabulary": taught.workdir}
    trip = {"map": "office:1", "goal": goal, **avoiding}

    run = presca_jax.run("navigate", workdir=tmp_path / "n", max_frames=2, **trip)
    assert (run.result["outcome"], run.result["reached"]) == ("no way around on_carpet", False)
    assert run.result["crossed_m"] == {"on_carpet": 0} and "The goal lies on carpet" in run.summary
    asked = presca_jax.run("explain", workdir=tmp_path / "x", step=run.result["steps"], **trip)
    assert "gives up its goal" in asked.summary and "avoid carpet: no way" in asked.summary

    rows = [("map", "start_row", "start_col", "goal_row", "goal_col"), ("office:1", *start, *goal)]
    (listing := tmp_path / "e.csv").write_text("\n".join(",".join(map(str, r)) for r in rows))
    scored = presca_jax.run(
        "evaluate", workdir=tmp_path / "e", episodes=listing, planners=["learned"], **avoiding
    )
    learned = scored.result["planners"]["learned"]
    assert (learned["reached"], learned["stopped"], learned["mean_cost_m"]) == (0, 1, None)
    assert "stopped in 1" in scored.summary


def test_a_guess_steers_only_when_it_is_asked_for_by_name(taught, tmp_path):
    words, learned = Vocabulary(tmp_path / "words"), Vocabulary(taught.workdir).load("on_carpet")
    words.add(dataclasses.replace(learned, notes={"verdict": "undecided"}))
    settings = {"map": "office:1", "prefer": PREFER, "vocabulary": words.folder, "max_steps": 3}
    for command in ("navigate", "evaluate", "explain", "intervene"):
        with pytest.raises(UnsettledError, match="allow_unsettled=on_carpet"):
            presca_jax.run(command, workdir=tmp_path / command, **settings)
    with pytest.raises(UnsettledError):
        serve(settings, str(tmp_path / "page"), Address(browser=False))
    run = presca_jax.run(
        "navigate", workdir=tmp_path / "n", allow_unsettled=["on_carpet"], **settings
    )
    assert run.result["steps"] == 3

    words.add(learned)
    with pytest.raises(PrescaError, match="content of the concept on_carpet has changed"):
        presca_jax.run("navigate", workdir=run.workdir, allow_unsettled=["on_carpet"], **settings)


def test_what_the_robot_cannot_take_is_refused_by_name(taught, tmp_path):
    words = Vocabulary(shutil.copytree(taught.workdir / "concepts", tmp_path / "words"))
    concept = words.load("on_carpet")
    words.add(type(concept)(**vars(concept) | {"name": "in_mud", "appearance": "a garden"}))
    for prefer, message in (
        ("visit on_carpet", "does not support `visit X`"),
        ("avoid on_carpet until in_mud", "does not support `avoid X until Y`"),
        ("avoid in_mud", "in_mud was learned in another world"),
        ("avoid on_carpt", "Did you mean 'on_carpet'"),
    ):
        with pytest.raises(PrescaError, match=message):
            avoided.load_avoided(prefer, words.folder)
    with pytest.raises(PrescaError, match="follows only `avoid X`"):
        presca_jax.run("teach", workdir=tmp_path / "t", env="office", prefer="visit on_carpet")
