"""Masks as labelling tools export them."""

import numpy as np
import pytest
from PIL import Image, ImageFilter

from presca_jax import PrescaError
from presca_jax.concepts.photos.masks import Masks

CLASSES = np.zeros((24, 32), np.uint8)
CLASSES[4:12, 4:14], CLASSES[14:22, 16:30] = 1, 2
ONE, TWO = CLASSES == 1, CLASSES == 2
VOC = np.zeros((256, 3), np.uint8)
VOC[[1, 2, 7, 255]] = (128, 0, 0), (0, 128, 0), (128, 128, 128), (224, 224, 192)
OWN = np.uint8([(0, 0, 0), (250, 50, 83), (61, 245, 61)])


def paletted(indices, colours):
    image = Image.fromarray(np.uint8(indices)).convert("P")
    image.putpalette(np.uint8(colours).tobytes())
    return image


def outlined(classes):
    """VOC's void runs round each object."""
    grown = np.asarray(Image.fromarray(classes).filter(ImageFilter.MaxFilter(7)))
    return np.where((grown > 0) & (classes == 0), 255, classes).astype(np.uint8)


def read(folder, image, value=None, *others, concept=""):
    for number, each in enumerate((image, *others)):
        (each if isinstance(each, Image.Image) else Image.fromarray(each)).save(
            folder / f"{number}.png"
        )
    return Masks(str(folder), value, concept=concept).read("0.jpg", 24, 32)


@pytest.mark.parametrize("mode", ["P", "RGB", "RGBA"])
@pytest.mark.parametrize("black_at", [0, 1])
@pytest.mark.parametrize(
    ("colour", "value"),
    [
        ((255, 255, 255), None),
        ((255, 255, 255), 255),
        ((1, 1, 1), 1),
        ((128, 0, 0), 1),
        ((0, 0, 90), None),
        ((0, 0, 90), "0, 0, 90"),
        ((0, 0, 90), "#00005A"),
    ],
)
def test_a_palette_reads_as_its_rgb_twin_whichever_entry_is_first(
    tmp_path, mode, black_at, colour, value
):
    image = paletted(ONE ^ black_at, np.roll([(0, 0, 0), colour], black_at, axis=0))
    np.testing.assert_array_equal(read(tmp_path, image.convert(mode), value), ONE)


@pytest.mark.parametrize("mode", ["P", "RGB"])
def test_vocs_classes_are_taken_by_number_or_colour_and_void_is_none_of_them(tmp_path, mode):
    def voc(classes):
        return paletted(outlined(np.uint8(classes)), VOC).convert(mode)

    np.testing.assert_array_equal(read(tmp_path, voc(ONE)), ONE)
    for value, expected in {2: TWO, "0,128,0": TWO, "any": ONE | TWO}.items():
        np.testing.assert_array_equal(read(tmp_path, voc(CLASSES), value), expected)
    only_grey = paletted(7 * ONE, VOC).convert(mode)
    np.testing.assert_array_equal(read(tmp_path, only_grey, 7, voc(CLASSES)), ONE)


@pytest.mark.parametrize("colours", [OWN, OWN[::-1], [(0, 0, 0), (128, 128, 128), (255, 255, 255)]])
def test_a_palettes_indices_are_class_numbers(tmp_path, colours):
    np.testing.assert_array_equal(read(tmp_path, paletted(CLASSES, colours), 2), TWO)


def test_class_numbers_survive_an_optimiser_that_makes_a_palette_of_them(tmp_path):
    image = paletted(2 - CLASSES, [(3, 3, 3), (1, 1, 1), (0, 0, 0)])
    np.testing.assert_array_equal(read(tmp_path, image, 3), TWO)
    assert not read(tmp_path, image, 2).any()


@pytest.mark.parametrize(
    "images",
    [
        [OWN[CLASSES]],
        [paletted(CLASSES, OWN)],
        [OWN[1 * ONE], OWN[2 * TWO]],
        [np.uint8([(255, 255, 255), OWN[1]])[1 * ONE]],
    ],
)
def test_several_colours_are_listed_and_none_is_guessed(tmp_path, images):
    with pytest.raises(PrescaError, match=r"several classes.*--mask_value=.*250,50,83"):
        read(tmp_path, images[0], None, *images[1:])
    with pytest.raises(PrescaError, match="several classes"):
        Masks(str(tmp_path), None).check()
    np.testing.assert_array_equal(read(tmp_path, images[0], "250,50,83"), ONE)


def test_255_beside_class_numbers_is_not_taken_for_the_concept(tmp_path):
    with pytest.raises(PrescaError, match="They hold 1; 255"):
        read(tmp_path, outlined(np.uint8(ONE)))
    np.testing.assert_array_equal(read(tmp_path, CLASSES), ONE | TWO)


@pytest.mark.parametrize(
    ("name", "text", "image"),
    [
        (
            "labelmap.txt",
            "# label:color_rgb:parts:actions\nmud:250,50,83::\nTall Grass:61,245,61::",
            OWN[CLASSES],
        ),
        ("class_names.txt", "_background_\nmud\ntall-grass\n", paletted(CLASSES, VOC)),
    ],
)
def test_a_tools_list_of_classes_names_the_concept(tmp_path, name, text, image):
    (tmp_path / name).write_text(text)
    (folder := tmp_path / "SegmentationClass").mkdir()
    np.testing.assert_array_equal(read(folder, image, concept="tall_grass"), TWO)
    np.testing.assert_array_equal(read(folder, image, "Mud", concept="tall_grass"), ONE)
    with pytest.raises(PrescaError, match="mud"):
        read(folder, image, "mudd")
    np.testing.assert_array_equal(read(folder, np.uint8(255 * ONE), concept="mud"), ONE)
    (tmp_path / "labelmap.txt").write_text("mud:250;50;83::")
    with pytest.raises(PrescaError, match="is not NAME:R,G,B"):
        read(folder, image)


def test_other_depths_and_transparency(tmp_path):
    alpha = np.uint8(ONE * 128)[..., None]
    noise = np.random.default_rng(0).integers(256, size=(24, 32, 3), dtype=np.uint8)
    keyed = paletted(1 * ONE, [(255, 255, 255), (0, 0, 0)])
    keyed.info["transparency"] = 0
    veiled = np.dstack([OWN[1 * ONE], np.full_like(alpha, 128)])
    for image, value in [
        (Image.fromarray(ONE), None),
        (Image.fromarray(ONE), 1),
        (Image.fromarray(ONE), 255),
        (np.uint16(ONE), None),
        (np.uint16(CLASSES) * 300, 300),
        (np.dstack([0 * noise, alpha]), None),
        (np.dstack([noise, alpha]), None),
        (np.dstack([OWN[1] + 0 * noise, alpha]), "250,50,83"),
        (keyed, None),
        (veiled, None),
    ]:
        np.testing.assert_array_equal(read(tmp_path, image, value), ONE)


@pytest.mark.parametrize("colour", [(255, 255, 255), (200, 0, 0)])
def test_a_soft_edge_does_not_grow_the_mask(tmp_path, colour):
    wide = np.zeros_like(ONE)
    wide[5:19, 5:27] = True
    soft = Image.fromarray(np.uint8(wide[..., None] * colour)).filter(ImageFilter.GaussianBlur(1.3))
    assert (read(tmp_path, soft) != wide).sum() <= 4


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_mask_is_turned_as_its_exif_tag_says(tmp_path, orientation):
    stored = [CLASSES, CLASSES[:, ::-1], CLASSES[::-1, ::-1], CLASSES[::-1]]
    stored += [CLASSES.T, np.rot90(CLASSES), CLASSES[::-1, ::-1].T, np.rot90(CLASSES, -1)]
    exif = Image.Exif()
    exif[0x0112] = orientation
    for name in ("a.png", "b.tif"):
        paletted(stored[orientation - 1], VOC).save(tmp_path / name, exif=exif)
        np.testing.assert_array_equal(Masks(str(tmp_path), 2).read(name, 24, 32), TWO)
