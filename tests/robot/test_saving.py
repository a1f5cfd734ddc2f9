import os
import time

import numpy as np
import pytest

from presca_jax import PrescaError
from presca_jax.navigation import Navigator
from presca_jax.robot import saving
from presca_jax.robot.autosave import Autosave
from presca_jax.robot.controller import Controller
from presca_jax.storage import files
from tests.robot.driving import SHUNS_RED, WIDE, IsRed, eye_at, save_zone, update, view_of
from tests.support import grids

RUG = (5.2, 5.8), (5.5, 6.5)


@pytest.fixture(autouse=True)
def known_kinds(monkeypatch):
    monkeypatch.setattr(saving, "CLASSIFIERS", {IsRed.kind: IsRed})


@pytest.fixture
def robot(tmp_path):
    zones = {"dock": save_zone(tmp_path / "dock.yaml", (9, 10), (2, 3))}
    robot = Navigator(SHUNS_RED, zones=zones, prefer="avoid dock at cost 2", radius_m=0.25)
    robot.see(view_of((4, 6, 0), RUG), WIDE, eye_at(4, 6, 0))
    decide(robot)
    robot.save(tmp_path / "saved")
    return robot


def decide(robot, grid=None):
    return update(robot, grids.room() if grid is None else grid, (4, 6, 0), (10, 6))


def assert_same_ground(one, other):
    for ours, theirs in zip(one.filter_mask(), other.filter_mask(), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_a_loaded_robot_needs_none_of_its_files_and_decides_alike(robot, tmp_path):
    (tmp_path / "dock.yaml").unlink()
    loaded = Navigator.load(tmp_path / "saved")
    assert loaded.goal == (10, 6) and loaded.settings == robot.settings
    assert_same_ground(loaded, robot)
    assert set(np.unique(loaded.filter_mask()[0])) == {-1, 50, 100}
    for each in (robot, loaded):
        each.see(view_of((4, 6, 0), RUG), WIDE, eye_at(4, 6, 0))
    assert decide(loaded) == decide(robot) and robot.decision.status == "moving"


def test_saving_again_mends_parts_that_were_cut_short(robot, tmp_path):
    next((tmp_path / "saved").glob("parts-*")).write_bytes(b"PK")
    robot.save(tmp_path / "saved")
    assert_same_ground(Navigator.load(tmp_path / "saved"), robot)


def test_a_correction_is_kept(tmp_path):
    robot = Navigator()
    first = update(robot, grids.corridor(), (9, 6, 0))
    robot.correct(1 - first.chosen)
    robot.save(tmp_path)
    again = update(Navigator.load(tmp_path), grids.corridor(), (9, 6, 0))
    assert "sent to" in again.reason and (again.waypoint[0] > 9) != (first.waypoint[0] > 9)


def test_on_another_map_it_waits_loses_nothing_and_goes_on_when_its_own_returns(robot, tmp_path):
    loaded, other = Navigator.load(tmp_path / "saved"), np.roll(grids.room(), (17, 23), (0, 1))
    assert decide(loaded, other).status == "waiting" and "another map" in loaded.decision.reason
    loaded.see(view_of((4, 6, 0)), WIDE, eye_at(4, 6, 0))
    loaded.save(tmp_path / "saved")
    loaded = Navigator.load(tmp_path / "saved")
    assert_same_ground(loaded, robot)
    assert (
        "another map" in decide(loaded, other).reason and "another map" not in decide(loaded).reason
    )
    loaded.see(view_of((4, 6, 0), RUG), WIDE, eye_at(4, 6, 0))
    assert decide(loaded).status == "moving" and len(list((tmp_path / "saved").iterdir())) == 2


def test_an_interrupted_save_leaves_the_earlier_one(robot, tmp_path, monkeypatch):
    def fail_on_the_state(path, *arguments, write=files.write_npz):
        if path.name == saving.STATE_FILE:
            raise KeyboardInterrupt
        write(path, *arguments)

    monkeypatch.setattr(files, "write_npz", fail_on_the_state)
    with pytest.raises(KeyboardInterrupt):
        Navigator().save(tmp_path / "saved")
    assert_same_ground(Navigator.load(tmp_path / "saved"), robot)


def test_a_state_that_is_cut_short_is_named_and_never_written_over(robot, tmp_path):
    whole = (path := tmp_path / "saved" / saving.STATE_FILE).read_bytes()
    path.write_bytes(whole[:-200])
    with pytest.raises(PrescaError, match=r"navigator\.npz is missing or damaged"):
        Navigator.load(path.parent)
    controller = Controller(Navigator(SHUNS_RED))
    (autosave := Autosave(controller, path.parent, 10, 120)).keep(at_once=True)
    assert "saved state" in autosave.fault and path.read_bytes() == whole[:-200]
    path.write_bytes(whole)
    autosave.keep(at_once=True)
    assert not autosave.fault and controller.goal == (10, 6)
    assert "is now in" in autosave.forget() and not controller.navigator.keep_out()[0].any()


def test_after_a_long_rest_it_keeps_its_marks_and_not_its_goal(robot, tmp_path):
    os.utime(tmp_path / "saved" / saving.STATE_FILE, (time.time() - 3600,) * 2)
    Autosave(controller := Controller(Navigator(SHUNS_RED)), tmp_path / "saved", 10, 120)
    assert controller.goal is None and controller.navigator.keep_out()[0].any()
