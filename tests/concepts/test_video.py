"""A video's frames are those that a player shows."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from presca_jax import PrescaError
from presca_jax.concepts.photos.frames import open_photos

CORNER = np.zeros((48, 64, 3), np.uint8)
CORNER[:16, :32] = 255


def write_video(path, codec="h264", times=range(70), picture=None, aspect=1, **options):
    """Without a `picture`, each frame's brightness tells its number."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            codec, 25, {"g": "12", "bf": "2"} | options, width=64, height=48
        )
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        for number, time in enumerate(times):
            shown = np.full_like(CORNER, 3 * number + 20) if picture is None else picture
            frame = av.VideoFrame.from_ndarray(shown, "rgb24")
            frame.pts, frame.time_base = time, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def assert_reads_as_it_plays(path, count):
    with av.open(str(path)) as container:
        expected = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    video = open_photos(str(path))
    assert len(video.sources) == len(expected) == count
    for number in (*range(count), *np.random.default_rng(0).permutation(count), 0, 0, 1):
        np.testing.assert_array_equal(video.read(number), expected[number])


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        *((f"a.{kind}", "h264", {}) for kind in ("mp4", "mkv", "ts", "avi")),
        ("a.avi", "h264", {"x264-params": "open-gop=1:b-adapt=0:scenecut=0"}),
        ("a.avi", "mpeg4", {}),
        ("a.mpg", "mpeg2video", {}),
        ("a.webm", "vp9", {}),
        ("uneven.mp4", "h264", {"times": np.cumsum(np.arange(70) % 5 + 1).tolist()}),
    ],
)
def test_a_videos_frames_are_the_same_in_any_order(tmp_path, name, codec, options):
    assert_reads_as_it_plays(write_video(tmp_path / name, codec, **options), 70)


def test_frames_that_an_edit_list_cuts_are_left_out(tmp_path):
    assert_reads_as_it_plays(write_video(tmp_path / "a.mp4", times=range(-5, 65)), 65)


def test_joined_recordings_are_not_interleaved(tmp_path):
    path = write_video(tmp_path / "a.ts")
    path.write_bytes(2 * path.read_bytes())
    assert_reads_as_it_plays(path, 140)


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((1, 0, 0, 1), CORNER),
        ((-1, 0, 0, 1), np.fliplr(CORNER)),
        ((1, 0, 0, -1), np.flipud(CORNER)),
        ((-1, 0, 0, -1), np.rot90(CORNER, 2)),
        ((0, 1, -1, 0), np.rot90(CORNER, -1)),
        ((0, -1, 1, 0), np.rot90(CORNER)),
        ((0, 1, 1, 0), CORNER.swapaxes(0, 1)),
        ((0, -1, -1, 0), np.rot90(CORNER, 2).swapaxes(0, 1)),
    ],
)
def test_each_turn_and_mirror_is_as_ffmpeg_shows_it(tmp_path, matrix, shown):
    path = write_video(tmp_path / "a.mp4", times=range(3), picture=CORNER)
    data, (a, b, c, d) = bytearray(path.read_bytes()), (each << 16 for each in matrix)
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)
    np.testing.assert_array_equal(open_photos(str(path)).read(2) > 127, shown > 127)


def test_wide_pixels_are_made_square(tmp_path):
    path = write_video(tmp_path / "a.mp4", times=range(3), picture=CORNER, aspect=2)
    np.testing.assert_array_equal(open_photos(str(path)).read(0) > 127, CORNER.repeat(2, 1) > 127)


def test_what_is_no_video_is_refused(tmp_path):
    (tmp_path / "a.mp4").write_text("text")
    with pytest.raises(PrescaError, match=r"a\.mp4 is not a video"):
        open_photos(str(tmp_path / "a.mp4"))
