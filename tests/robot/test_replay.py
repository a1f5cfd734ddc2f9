"""Recorded drives of every kind, whole and cut short."""

import csv

import numpy as np
import pytest
from PIL import Image

import presca_jax
from presca_jax import PrescaError
from presca_jax.cli import main as cli
from presca_jax.concepts import vocabulary
from presca_jax.concepts.concept import Concept, Examples
from presca_jax.navigation import Navigator
from presca_jax.navigation.logs.drive import open_drive
from presca_jax.navigation.maps.floor_view import SIDE_PX
from presca_jax.navigation.onboard.mapper import Mapper
from presca_jax.navigation.terrain.floor_env import APPEARANCE
from tests.robot.driving import IsRed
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


@pytest.fixture
def words(tmp_path, monkeypatch):
    """`rug` is learned, and `guess` is not. Both are whatever is red."""
    monkeypatch.setattr(vocabulary, "CLASSIFIERS", {IsRed.kind: IsRed})
    frames, stored = (
        np.zeros((1, SIDE_PX, SIDE_PX, 3), np.uint8),
        vocabulary.Vocabulary(tmp_path / "words"),
    )
    examples = Examples(frames, np.ones(1, bool), np.zeros(1, bool))
    for name, verdict in [("rug", "learned"), ("guess", "undecided")]:
        stored.add(Concept(name, IsRed(), examples, APPEARANCE, "", {"verdict": verdict}))
    return stored.folder


def floor(colour):
    frame = np.random.default_rng(0).integers(-20, 20, (48, 64, 3)) + colour
    return lambda _: np.uint8(frame)


@pytest.mark.parametrize(
    ("paint", "status", "reason"),
    [
        (floor((230, 30, 30)), "no_way", "lies on rug"),
        (floor((120, 120, 120)), "moving", "known route"),
        (lambda _: np.zeros((48, 64, 3), np.uint8), "waiting", "blank"),
    ],
)
def test_a_bag_s_frames_mark_the_ground(tmp_path, words, paint, status, reason):
    log = write(tmp_path, "mcap", with_map=True, paint=paint, xs=bags.XS[:2])
    settings = {"prefer": "avoid rug", "vocabulary": words, "goal": (3, 0), "max_frames": 1}
    settings["navigator"] = {"tilt_deg": 0}
    run = presca_jax.run("replay", workdir=tmp_path / "run", log=log, **settings)
    *_, last = csv.DictReader((run.workdir / "decisions.csv").read_text().splitlines())
    assert last["status"] == status and reason in last["reason"]


@pytest.mark.parametrize("kind", ["carmen", "mcap"])
def test_a_concept_is_refused_for_a_drive_whose_frames_cannot_be_placed(tmp_path, words, kind):
    settings = {"log": write(tmp_path, kind), "prefer": "avoid rug", "vocabulary": words}
    with pytest.raises(PrescaError, match=r"(?i)camera"):
        presca_jax.run("replay", workdir=tmp_path / "run", **settings)


def test_a_guess_steers_only_when_it_is_asked_for_by_name(tmp_path, words):
    with pytest.raises(PrescaError, match="is `undecided`"):
        Navigator(prefer="avoid guess", vocabulary=words, allow_unsettled=["rug"])
    assert Navigator(prefer="avoid guess", vocabulary=words, allow_unsettled=["guess"]).needs_camera
    log = write(tmp_path, "mcap", paint=floor(120), xs=bags.XS[:2])
    flags = ["--prefer=avoid guess", f"--vocabulary={words}", f"--workdir={tmp_path / 'run'}"]
    for command in (["ros"], ["replay", f"--log={log}"]):
        with pytest.raises(SystemExit, match="is `undecided`"):
            cli.main([*command, *flags])
    cli.main(["replay", f"--log={log}", *flags, "--allow_unsettled=guess"])
    assert (tmp_path / "run/decisions.csv").exists()
