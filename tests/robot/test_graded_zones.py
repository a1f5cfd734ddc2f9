"""nav2's graded masks, and what the robot says that a detour bought."""

import numpy as np
import pytest
from PIL import Image

from presca_jax.navigation import Navigator
from tests.robot.driving import FLOORS, save_zone, update
from tests.support import grids


def save_mask(folder, *boxes, mode="scale"):
    """Each box is a span of x, one of y, and a grey. The thresholds are nav2's tutorial's."""
    pixels = np.full(grids.blank(16, 12).shape, 255, np.uint8)
    for x, y, grey in boxes:
        grids.fill(pixels, x, y, grey)
    Image.fromarray(pixels[::-1]).save(folder / "mask.png")
    settings = f"image: mask.png\nresolution: 0.05\norigin: [0, 0, 0]\nmode: {mode}\n"
    (folder / "mask.yaml").write_text(f"{settings}occupied_thresh: 1.0\nfree_thresh: 0.0\n")
    return folder / "mask.yaml"


def test_black_is_forbidden_and_grey_is_priced_by_its_grade(tmp_path):
    mask = save_mask(tmp_path, ((6, 7), (0, 5), 0), ((6, 7), (5, 7), 102), ((6, 7), (7, 12), 230))
    robot = Navigator(FLOORS, zones={"lanes": mask})
    assert set(np.unique(robot.filter_mask()[0])) == {10, 60, 100}
    assert update(robot, grids.room(), (4, 3, 0), (6.5, 3)).status == "no_way"
    update(robot, grids.room(), (4, 6.4, 0), (9, 6.4))
    found = robot._trip.moment.found
    x, y = found.grid.metres(found.route(found.end)).T
    assert (y[abs(x - 6.5) < 0.4] > 7).all()


def test_a_mask_that_is_only_black_is_read_in_scale_mode(tmp_path):
    robot = Navigator(FLOORS, zones={"pond": save_mask(tmp_path, ((6, 7), (5, 7), 0))})
    assert np.count_nonzero(robot.keep_out()[0]) == 200


@pytest.mark.parametrize(
    ("cost", "words"),
    [(9, r"m longer, and crosses none of that"), (0.2, "counts as 0.2 m more. The way round is")],
)
def test_an_answer_says_what_a_detour_bought_or_would_cost(tmp_path, cost, words):
    zones = {"gravel": save_zone(tmp_path / "gravel.yaml", (6, 7), (4, 8))}
    robot = Navigator(FLOORS, prefer=f"avoid gravel at cost {cost}", zones=zones)
    update(robot, grids.room(), (4, 6, 0), (9, 6))
    assert words in robot.why_not().text
