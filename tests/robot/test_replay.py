"""Recorded drives of every kind, whole and cut short."""

import csv

import numpy as np
import pytest
from PIL import Image

import presca_jax
from presca_jax import PrescaError
from presca_jax.navigation.onboard.logs.drive import open_drive
from presca_jax.navigation.onboard.mapper import Mapper
from tests.support import bags


def write(folder, kind, **options):
    if kind == "carmen":
        return bags.write_carmen(folder / "drive.log")
    return bags.write_bag(folder / ("drive.bag" if kind == "ros1" else "drive"), kind, **options)


@pytest.mark.parametrize("kind", ["carmen", "ros1", "sqlite", "mcap"])
def test_each_kind_gives_the_same_corridor_and_is_read_as_far_as_it_goes(tmp_path, kind):
    with open_drive(path := write(tmp_path, kind)) as drive:
        *_, (scan, (values, resolution, origin)) = drive.updates(Mapper())
        assert len(drive.poses) == 30 and not drive.warnings
    y = np.argwhere(values > 50)[:, 0] * resolution + origin[1]
    np.testing.assert_allclose(scan.laser, [6, 0], atol=1e-6)
    np.testing.assert_allclose(np.abs(y), 1, atol=0.06)

    file = max(path.iterdir(), key=lambda each: each.stat().st_size) if path.is_dir() else path
    file.write_bytes(file.read_bytes()[: int(0.7 * file.stat().st_size)])
    with open_drive(path) as drive:
        assert 5 < len(drive.poses) < 30 and "cut short" in drive.warnings[0]


def test_a_bag_s_own_map_is_used_and_its_frames_are_exported(tmp_path):
    log = write(tmp_path, "mcap", with_map=True)
    run = presca_jax.run("replay", workdir=tmp_path / "run", log=log, goal=(5, 0), max_frames=2)
    rows = list(csv.DictReader((run.workdir / "decisions.csv").read_text().splitlines()))
    assert [run.result[key] for key in ("scans", "decisions", "refused", "frames")] == [
        30,
        30,
        0,
        6,
    ]
    assert (
        float(rows[0]["waypoint_x"]) == pytest.approx(5, abs=0.1)
        and rows[25]["status"] == "arrived"
    )
    assert np.asarray(Image.open(run.workdir / "frames/000001.jpg"))[8, 8].argmax() == 2
    assert Image.open(run.workdir / "replay.gif").n_frames == 2


@pytest.mark.parametrize(("name", "message"), [("a.log", "no laser scan"), ("a.bag", "no message")])
def test_a_file_that_is_no_drive_is_refused(tmp_path, name, message):
    (tmp_path / name).write_text("FLASER x\nhello")
    with pytest.raises(PrescaError, match=message):
        presca_jax.run("replay", workdir=tmp_path / "run", log=tmp_path / name)
