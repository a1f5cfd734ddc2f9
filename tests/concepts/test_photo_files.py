import numpy as np
import pytest
from PIL import Image

from presca_jax import PrescaError
from presca_jax.concepts.photos.frames import Folder, digest_photos, holds_photos, open_photos
from presca_jax.concepts.photos.images import read_picture
from presca_jax.concepts.photos.masks import Masks
from presca_jax.concepts.photos.sampling import choose_frames
from tests.support import scenes

FRAME, CLASSES = scenes.scene(0)
GREY = np.asarray(Image.fromarray(FRAME).convert("L"))


def turned(frame=FRAME):
    exif = Image.Exif()
    exif[0x0112] = 6
    return Image.fromarray(np.rot90(frame)), {"exif": exif}


@pytest.mark.parametrize(
    ("name", "image", "options", "expected"),
    [
        ("a.JPG", *turned(), FRAME),
        ("a.png", *turned(), FRAME),
        ("a.tif", *turned(GREY), GREY),
        ("a.webp", *turned(), FRAME),
        ("a.webp", Image.fromarray(FRAME), {"lossless": True}, FRAME),
        ("a.jpeg", Image.fromarray(FRAME).convert("CMYK"), {}, FRAME),
        ("a.png", Image.fromarray(FRAME).convert("RGBA"), {}, FRAME),
        ("a.png", Image.fromarray(FRAME).quantize(), {}, FRAME),
        ("a.png", Image.new("LA", (128, 96)), {}, np.full_like(GREY, 255)),
        ("a.png", Image.fromarray(GREY), {}, GREY),
        ("a.png", Image.fromarray(GREY * np.uint16(257)), {}, GREY),
        ("a.tif", Image.fromarray(GREY / np.float32(255)), {}, GREY),
    ],
)
def test_a_picture_is_the_same_however_it_was_saved(tmp_path, name, image, options, expected):
    image.save(tmp_path / name, **options)
    picture = read_picture(tmp_path / name)
    assert picture.shape == FRAME.shape and picture.dtype == np.uint8
    assert np.abs(picture.astype(int) - np.atleast_3d(expected)).mean() < 5


def test_a_folder_is_listed_in_natural_order_without_its_clutter(tmp_path):
    names = ["B/2.JPG", "f2.png", "f10.png"]
    for name in (*names, "._f2.png", ".thumbs/a.png", "notes.txt", "run/run.json", "run/a.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    assert open_photos(str(tmp_path)).sources == names
    assert open_photos(str(tmp_path), str(tmp_path / "B")).sources == names[1:]
    (tmp_path / "B" / "loop").symlink_to(tmp_path)
    (tmp_path / "linked").symlink_to(tmp_path / ".thumbs")
    assert open_photos(str(tmp_path)).sources == [*names, "linked/a.png"]
    (tmp_path / "metadata.json").write_text("{}")
    before = digest_photos(str(tmp_path))
    (tmp_path / "f2.png").write_text("y")
    assert holds_photos(str(tmp_path)) and digest_photos(str(tmp_path)) != before


def test_a_huge_folder_is_sampled_and_a_standing_camera_counts_once(tmp_path):
    class Drive(Folder):
        def read(self, number, at_least_px=None):
            read.append(number)
            return scenes.scene(max(0, number - 90_000), 24, 32)[0]

    read = []
    _, numbers, *_ = choose_frames(Drive(tmp_path, [f"{n}.jpg" for n in range(100_000)]), 16)
    assert len(read) <= 256 and len(set(numbers)) == 16
    assert sum(number <= 90_000 for number in numbers) == 1


def test_masks_as_people_save_them(tmp_path):
    grass = CLASSES == scenes.GRASS
    white = Image.fromarray(grass * np.uint8(255))
    palette = Image.fromarray(CLASSES).convert("P")
    palette.putpalette(np.uint8(scenes.COLOURS).tobytes())
    palette.save(tmp_path / "palette.PNG")
    Image.fromarray(CLASSES).convert("RGB").save(tmp_path / "rgb.png")
    Image.fromarray(CLASSES.repeat(2, 0).repeat(2, 1)).save(tmp_path / "large.png")
    white.save(tmp_path / "lossy.jpg")
    white.convert("RGB").save(tmp_path / "lossy_rgb.jpg")
    Image.merge("LA", (Image.new("L", white.size), white)).save(tmp_path / "alpha.png")
    for name in ("drive/Palette.jpg", "rgb.jpg", "large.jpg"):
        np.testing.assert_array_equal(Masks(str(tmp_path), 2).read(name, 96, 128), grass)
    for name in ("lossy.jpg", "lossy_rgb.jpg", "alpha.jpg"):
        np.testing.assert_array_equal(Masks(str(tmp_path), None).read(name, 96, 128), grass)
    Image.fromarray(FRAME).save(tmp_path / "colour.png")
    causes = {"colour": "in colour", "lossy": "is a JPEG", "absent": "no mask for the frame absent"}
    for name, cause in causes.items():
        with pytest.raises(PrescaError, match=cause):
            Masks(str(tmp_path), 2).read(f"{name}.jpg", 96, 128)
    with pytest.raises(PrescaError, match="no mask for the frame b/rgb"):
        Masks(str(tmp_path), 2, ["rgb.jpg", "b/rgb.jpg"]).locate("b/rgb.jpg")
    with pytest.raises(PrescaError, match="128×96 pixels, and its frame, upright, is 96×128"):
        Masks(str(tmp_path), 2).read("rgb.jpg", 128, 96)
