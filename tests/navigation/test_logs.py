"""Bags that are split, packed, out of order or incomplete, and what their ranges mean."""

import dataclasses
import shutil
import tarfile

import numpy as np
import pytest

from presca_jax import PrescaError
from presca_jax.navigation.logs.drive import open_drive
from presca_jax.navigation.onboard.camera import on_a_level_floor
from presca_jax.navigation.onboard.mapper import Mapper
from tests.support import bags

KINDS = ["ros1", "sqlite", "mcap"]


def write(folder, kind, **options):
    if kind == "carmen":
        return bags.write_carmen(folder / "drive.log", **options)
    return bags.write_bag(folder / ("drive.bag" if kind == "ros1" else "drive"), kind, **options)


def write_split(folder, kind, shares=None, **options):
    """Twelve parts with no metadata, so that drive_10 sorts before drive_2 as text."""
    (split := folder / "split").mkdir()
    for number, xs in enumerate(shares or np.array_split(bags.XS, 12)):
        name = f"drive_{number}" + ".bag" * (kind == "ros1")
        path = bags.write_bag(folder / name, kind, xs=xs, **options)
        shutil.move(next(path.glob("drive*")) if path.is_dir() else path, split)
    return split


def as_tar(path):
    with tarfile.open(packed := path.with_suffix(".tar.gz"), "w:gz") as archive:
        archive.add(path, f"data/{path.name}")
    return packed


def assert_is_the_drive(path, xs=bags.XS):
    with open_drive(path) as drive:
        scans = [scan for scan, _ in drive.updates(Mapper())]
    np.testing.assert_allclose([scan.time_s for scan in scans], xs, atol=1e-6)
    np.testing.assert_allclose([scan.laser[0] for scan in scans], xs + 0.2, atol=1e-6)
    return drive.warnings


@pytest.mark.parametrize("kind", KINDS)
def test_a_split_bag_gives_all_its_scans_in_order_as_a_folder_or_a_tar(tmp_path, kind):
    split = write_split(tmp_path, kind)
    assert assert_is_the_drive(split) == assert_is_the_drive(as_tar(split)) == []


@pytest.mark.parametrize("compression", ["FILE", "MESSAGE"])
def test_a_compressed_bag_needs_no_metadata(tmp_path, compression):
    assert not assert_is_the_drive(write_split(tmp_path, "sqlite", compression=compression))


def test_a_lost_or_spoilt_part_is_named_and_the_later_ones_are_read(tmp_path):
    split = write_split(tmp_path, "mcap", np.split(bags.XS, 5))
    listed = [f"drive_{number}.mcap" for number in range(4)]  # it was killed before the fifth
    text = f"rosbag2_bagfile_information: {{relative_file_paths: {listed}}}"
    (split / "metadata.yaml").write_text(text)
    (split / "drive_1.mcap").unlink()
    (split / "drive_2.mcap").write_bytes(b"\x89MC")
    spoilt, lost = assert_is_the_drive(split, np.delete(bags.XS, slice(6, 18)))
    assert "drive_2.mcap is cut short" in spoilt and "without drive_1.mcap" in lost


def test_an_unfinished_last_part_is_read_and_a_message_in_two_parts_counts_once(tmp_path):
    split = write_split(tmp_path, "ros1", [bags.XS[:16], bags.XS[15:]])
    (split / "drive_1.bag").rename(split / "drive_1.bag.active")
    assert_is_the_drive(split)


@pytest.mark.parametrize(("later_s", "cause"), [(0, "at the same time"), (4000, "far apart")])
def test_files_of_two_drives_are_not_mixed(tmp_path, later_s, cause):
    split = write_split(tmp_path, "ros1", [bags.XS, bags.XS + later_s])
    with pytest.raises(PrescaError, match=cause):
        assert_is_the_drive(split)


@pytest.mark.parametrize("kind", ["carmen", "mcap"])
def test_a_tar_of_one_drive_opens_and_one_of_two_is_refused(tmp_path, kind):
    (folder := tmp_path / "set").mkdir()
    (folder / "photo.jpg").write_bytes(bytes(1 << 20))
    path = write(folder, kind)
    assert_is_the_drive(as_tar(folder))
    (shutil.copytree if path.is_dir() else shutil.copy)(path, folder / "other")
    with pytest.raises(PrescaError, match="holds several"):
        assert_is_the_drive(as_tar(folder))


@pytest.mark.parametrize("kind", ["carmen", *KINDS])
def test_stamps_out_of_order_are_put_in_order(tmp_path, kind):
    assert_is_the_drive(write(tmp_path, kind, xs=np.random.default_rng(0).permutation(bags.XS)))


def test_scans_that_were_never_stamped_are_placed_by_their_arrival(tmp_path):
    def unstamped(x, topic, message):
        if topic == "/scan":
            message.header.stamp.sec = message.header.stamp.nanosec = 0
        return [(topic, message)]

    assert_is_the_drive(write(tmp_path, "mcap", change=unstamped))


def test_a_scan_between_two_transforms_is_placed_between_them(tmp_path):
    def sparse(x, topic, message):
        return [(topic, message)] * (topic != "/tf" or x in bags.XS[[0, 10, 29]])

    assert_is_the_drive(write(tmp_path, "mcap", change=sparse))


def test_transforms_within_the_robot_alone_do_not_place_it(tmp_path):
    def only_its_own(x, topic, message):
        if topic == "/tf":
            del message.transforms[0]
            message.transforms[0].header.frame_id = "base_footprint"
        return [(topic, message)]

    with pytest.raises(PrescaError, match="does not say where the robot is"):
        assert_is_the_drive(write(tmp_path, "mcap", change=only_its_own))


@pytest.mark.parametrize("kind", ["carmen", "mcap"])
@pytest.mark.parametrize("reading", [np.inf, -np.inf, np.nan, 0.0, 81.83])
def test_only_plus_infinity_clears_and_only_as_far_as_the_laser_reaches(tmp_path, kind, reading):
    ranges = np.full(181, reading, np.float32)

    def short(x, topic, message):
        is_scan = topic == "/scan"
        return [
            (
                topic,
                dataclasses.replace(message, ranges=ranges, range_max=3.5) if is_scan else message,
            )
        ]

    options = {"ranges": ranges} if kind == "carmen" else {"change": short}
    with open_drive(write(tmp_path, kind, xs=[0.0], **options)) as drive:
        ((_, (values, resolution, origin)),) = drive.updates(Mapper())
    x = np.argwhere(values >= 0)[:, 1] * resolution + origin[0]
    assert values.max() < 50
    if reading == np.inf:
        assert x.max() - 0.2 == pytest.approx(12 if kind == "carmen" else 3.5, abs=0.15)
    else:
        assert not len(x)


@pytest.mark.parametrize(("count", "half_deg"), [(181, 90), (401, 50), (541, 135), (121, 120)])
def test_a_carmen_lasers_width_and_reach_are_its_own(tmp_path, count, half_deg):
    (path := tmp_path / "a.log").write_text(
        "PARAM laser_front_laser_resolution 2 host 0\nPARAM robot_front_laser_max 8.1 host 0\n"
        f"FLASER {count} 8.183 {'2 ' * (count - 1)} 0 0 0 0 0 0 0 host 0"
    )
    with open_drive(path) as drive:
        ((scan, _),) = drive.updates(Mapper())
    np.testing.assert_allclose(np.degrees(scan.angles[[0, -1]]), [-half_deg, half_deg])
    np.testing.assert_array_equal(scan.ranges[:2], [np.nan, 2])


@pytest.mark.parametrize("kind", ["ros1", "mcap"])
def test_colour_frames_come_placed_and_before_their_scans(tmp_path, kind):
    def with_infrared(x, topic, message):
        grey = topic == "/camera/image" and dataclasses.replace(message, encoding="mono8")
        return [(topic, message), *[("/ir", grey)] * bool(grey)]

    def paint(x):
        return np.full((12, 16, 3), (round(10 * x), 0, 250), np.uint8)

    shots = []
    path = write(tmp_path, kind, paint=paint, xs=bags.XS[::-1], change=with_infrared)
    with open_drive(path) as drive:
        for number, (scan, _) in enumerate(drive.updates(Mapper(), shots.append)):
            assert len(shots) == number + 1 and shots[-1].time_s == scan.time_s
    _, frame, camera, pose = shots[10]
    assert frame[0, 0].tolist() == [20, 0, 250]
    view, ahead = on_a_level_floor(camera, pose, frame.shape, 0), 2 + 0.5 / np.tan(np.pi / 6)
    assert view.pixels[(view.squares == (ahead // 0.1, 0)).all(axis=1)].tolist() == [[6, 7]]


@pytest.mark.parametrize(("kind", "cause"), [("carmen", "no camera"), ("mcap", "no CameraInfo")])
def test_frames_that_cannot_be_placed_are_refused(tmp_path, kind, cause):
    with open_drive(write(tmp_path, kind)) as drive, pytest.raises(PrescaError, match=cause):
        next(drive.updates(Mapper(), print))
