"""Each encoding is laid out here by its definition, without OpenCV."""

import io
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from presca_jax import PrescaError
from presca_jax.navigation.logs.images import depth_of, frame_of

COLOUR = {"r": 200, "g": 120, "b": 40, "a": 255}
Y, U, V = 131, 81, 169  # the same, by BT.601
ROWS, COLUMNS = 8, 12


def message(encoding, rows, *, is_big=False, padding=3):
    rows = np.ascontiguousarray(rows).reshape(len(rows), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)))
    about = {"height": ROWS, "width": COLUMNS, "step": rows.shape[1], "is_bigendian": is_big}
    return SimpleNamespace(encoding=encoding, data=rows.tobytes(), **about)


def repeated(values, rows=ROWS, times=COLUMNS):
    return np.tile(np.uint8(values), (rows, times))


def mosaic(order):
    return np.tile(
        np.uint8([COLOUR[each] for each in order]).reshape(2, 2), (ROWS // 2, COLUMNS // 2)
    )


def assert_is_the_colour(image):
    frame = frame_of(image)
    assert frame.shape == (ROWS, COLUMNS, 3) and frame.dtype == np.uint8
    np.testing.assert_allclose(frame.reshape(-1, 3), [[200, 120, 40]] * ROWS * COLUMNS, atol=5)


LAYOUTS = {name: repeated([COLOUR[c] for c in name]) for name in ("rgb", "bgr", "rgba", "bgra")}
LAYOUTS |= {f"bayer_{order}": mosaic(order) for order in ("rggb", "bggr", "gbrg", "grbg")}


@pytest.mark.parametrize("name", LAYOUTS)
def test_colour_and_bayer_in_8_and_16_bits(name):
    assert_is_the_colour(message(f"{name}8", LAYOUTS[name]))
    for kind in ("<u2", ">u2"):
        wide = (LAYOUTS[name].astype(int) * 256 + 7).astype(kind)
        assert_is_the_colour(message(f"{name}16", wide, is_big=kind[0] == ">"))


@pytest.mark.parametrize(
    ("encoding", "rows"),
    [
        *((name, repeated([U, Y, V, Y], times=6)) for name in ("yuv422", "uyvy")),
        *((name, repeated([Y, U, Y, V], times=6)) for name in ("yuv422_yuy2", "yuyv")),
        ("nv12", np.vstack([repeated([Y]), repeated([U, V], 4, 6)])),
        ("nv21", np.vstack([repeated([Y]), repeated([V, U], 4, 6)])),
        ("nv24", np.vstack([repeated([Y]), repeated([U, V], 16, 6)])),
        ("8UC3", LAYOUTS["bgr"]),
    ],
)
def test_other_layouts(encoding, rows):
    assert_is_the_colour(message(encoding, rows, padding=0))


@pytest.mark.parametrize(
    ("form", "pixels"),
    [
        ("png", LAYOUTS["rgb"].reshape(ROWS, COLUMNS, 3)),
        ("rgb8; png compressed bgr8", LAYOUTS["rgb"].reshape(ROWS, COLUMNS, 3)),
        ("bayer_grbg8; png compressed ", mosaic("grbg")),
    ],
)
def test_compressed(form, pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "png")
    assert_is_the_colour(SimpleNamespace(format=form, data=file.getvalue()))


def test_depth_comes_in_metres():
    for encoding, value in (("16UC1", np.uint16(1500)), ("32FC1", np.float32(1.5))):
        assert depth_of(message(encoding, np.full((ROWS, COLUMNS), value))) == pytest.approx(1.5)


def test_what_cannot_be_read_is_named():
    cut = message("rgb8", LAYOUTS["rgb"][:5])
    junk, depth = SimpleNamespace(format="jpeg", data=b"junk"), message("32FC1", LAYOUTS["rgba"])
    for image, words in ((cut, "cannot be read"), (junk, "no whole JPEG"), (depth, "not 32FC1")):
        with pytest.raises(PrescaError, match=words):
            frame_of(image)
