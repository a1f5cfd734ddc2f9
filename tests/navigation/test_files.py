"""Maps and lists of episodes, as users save them."""

import csv
import datetime
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage, sparse

from presca_jax import PrescaError
from presca_jax.navigation import read_map
from presca_jax.navigation.maps.episode_files import read_episodes
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.world import CLUTTER, WALL

HEADER = "map,start_row,start_col,goal_row,goal_col,note"
YAML = "image: map.png\nresolution: 0.05\norigin: [-1, 2, -nan]\nnegate: 0\n"


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\na/m.npz,1,2,3,4,é\n",
        f"{HEADER}\na/m.npz,1,2,3,4,é\nTotal:,1,2,3,4,\n",
        f"\ufeff{HEADER}\r\na\\m.npz,1.0,2,3,4,é\r\n,,,,,\r\n",
        "Runs of May;;\n\nMap;Start Row;START_COL;goal-row;goal_col;note;\na/m.npz;1,0;2;3;4;é;\n",
        f"sep=\t\n{HEADER}\n\na/m.npz,1,2,3,4,é".replace(",", "\t"),
        f'{HEADER.replace(",", ", ")}\r"a/m.npz", "1", 2 , 3, 4, é',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_spreadsheets_read_like_clean_files(tmp_path, text, encoding):
    text = text if encoding == "utf-8" else text.removeprefix("\ufeff")
    (tmp_path / "e.csv").write_bytes(text.encode(encoding))
    (row,) = read_episodes(tmp_path / "e.csv")
    assert row.map_source() == str(tmp_path / "a/m.npz")
    assert (row.task(), row.cells["note"]) == (((1, 2), (3, 4)), "é")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("map,start_row,start_col,goal_row\nm,1,2,3", "no column goal_col"),
        ("", "no column map"),
        (HEADER, "lists 0 episodes"),
        (f"{HEADER},Map\nm,1,2,3,4,x,y", "more than one column named map"),
        (f"{HEADER}\nm,one,2,3,4", "start_row is 'one'"),
        (f'{HEADER}\nm,"1,234",2,3,4', "ambiguous"),
        (f'{HEADER}\nm,1,2,3,4,"6 inch\nm,1,2,3,4,', "quote that is not closed"),
        (f'{HEADER}\nm,1,2,3,4,"a\nm,1,2,3,4,\nm,1,2,3,4,b"', "quote that is not closed"),
        (f'{HEADER}\nm,1,2,3,4,"a', "quote that is not closed"),
        (f"{HEADER}\nm,1,5,2,3,4,note", "more cells than the header"),
    ],
)
def test_bad_lists_name_the_cause(tmp_path, text, message):
    (tmp_path / "e.csv").write_text(text)
    with pytest.raises(PrescaError, match=message):
        [(row.map_source(), row.task()) for row in read_episodes(tmp_path / "e.csv")]


@given(
    st.text(',;"\n\r\0 .-1e'),
    st.sampled_from(["e.csv", "e.scen", "m.map", "m.yaml", "m.npz", "m.pgm"]),
)
def test_any_text_is_read_or_refused(tmp_path_factory, text, name):
    path = tmp_path_factory.mktemp("fuzz") / name
    path.write_text(
        {"e.csv": HEADER + "\n", "m.map": "height 2\nwidth 2\nmap\n"}.get(name, "") + text
    )
    try:
        found = (
            [row.task() for row in read_episodes(path)]
            if name[0] == "e"
            else read_map(path, 1).cells
        )
    except PrescaError as error:
        assert "\n" not in str(error)
    else:
        assert len(found) > 0


@pytest.fixture
def rooms():
    cells = np.zeros((40, 60), np.uint8)
    cells[:, 30] = WALL
    return GridMap("rooms", cells)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ((-4, 10), "off the map.* is 2,10"),
        ((20, 30), "in a wall.* is 20,27"),
        ((20, 31), "within 0.25 m of a wall.* is 20,33"),
        ((20, 50), "cannot be reached.* is 10,33"),
        ((float("nan"), 3), "not a place"),
    ],
)
def test_a_bad_start_names_the_nearest_good_one(rooms, start, message):
    with pytest.raises(PrescaError, match=message):
        rooms.world(start, (10, 10))


def test_a_map_beyond_the_limit_is_refused(rooms):
    with pytest.raises(PrescaError, match="limit is 410 m a side"):
        GridMap("vast", rooms.cells, resolution=10.0).world((5, 5), (9, 9))


@given(st.floats(0.014, 0.5), st.integers(0, 59))
def test_resampling_opens_no_gap_in_a_thin_wall(resolution, shift):
    cells = np.zeros((120, 240), np.uint8)
    cells[np.arange(120), np.arange(120) + 30 + shift] = WALL
    free = ndimage.label(GridMap("thin", cells, resolution).simulated < WALL)[0]
    assert 0 != free[-1, 0] != free[0, -1] != 0


def test_metres_and_cells_name_the_same_place():
    grid = GridMap("turned", np.zeros((80, 120), np.uint8), 0.05, origin=(-1.0, 2.0, np.pi / 2))
    np.testing.assert_allclose(grid.to_metres(np.array([59, 20])), [-1 - 1.025, 2 + 1.025])
    in_cells = grid.world((59, 20), (20, 100))
    in_metres = grid.world(*grid.to_metres(np.array([[59, 20], [20, 100]])), frame="world")
    assert in_cells.start.tolist() == in_metres.start.tolist() == [29, 10]
    assert in_cells.goal.tolist() == in_metres.goal.tolist() == [10, 50]


def ros_map(folder, yaml):
    pixels = np.array([[[254, 255], [0, 255], [205, 255], [254, 10]]], np.uint8)
    Image.fromarray(pixels).save(folder / "map.png")
    (folder / "map.yaml").write_text(yaml)
    return read_map(folder / "map.yaml")


@pytest.mark.parametrize(
    ("yaml", "counts", "warns"),
    [
        (YAML, [1, 1, 2], False),
        (YAML.replace("map.png", "C:\\gone\\map.png") + "mode: Scale", [1, 1, 2], False),
        (YAML + "free_thresh: 0.25", [2, 1, 1], True),
        (YAML.replace("negate: 0", "negate: true"), [1, 2, 1], False),
        (YAML + "mode: raw", [1, 0, 3], False),
        ("%YAML:1.0\n---\n" + YAML.replace(": ", ":\t"), [1, 1, 2], False),
    ],
)
def test_ros_rules(tmp_path, yaml, counts, warns):
    grid = ros_map(tmp_path, yaml)
    assert list(grid.counts().values()) == counts
    assert (grid.resolution, grid.origin, bool(grid.warnings)) == (0.05, (-1, 2, 0), warns)


@pytest.mark.parametrize(
    ("yaml", "message"),
    [
        (YAML.replace("map.png", "other.png"), "names the image other.png"),
        (YAML.replace("resolution", "size"), "no `resolution`"),
        (YAML + "free_thresh: 0.65\noccupied_thresh: 0.2", "swapped"),
        (YAML.replace("map.png", "map.yaml"), "not a whole, readable image"),
    ],
)
def test_bad_ros_maps_name_the_cause(tmp_path, yaml, message):
    with pytest.raises(PrescaError, match=message):
        ros_map(tmp_path, yaml)


def test_graded_cells_are_no_walls_and_a_missing_origin_is_mentioned(tmp_path):
    grid = ros_map(tmp_path, "image: map.png\nresolution: 0.05\nmode: scale")
    assert (grid.cells < WALL).tolist() == [[True, False, True, False]] and grid.graded == 1
    assert "has no origin" in grid.warnings[0]


def test_decimals_and_notes_of_two_lines_are_read(tmp_path):
    (tmp_path / "e.csv").write_text(f'{HEADER}\nm,83.125,2,3,4,"one,\ntwo"')
    (row,) = read_episodes(tmp_path / "e.csv")
    assert (row.task()[0][0], row.cells["note"]) == (83.125, "one,\ntwo")


def test_images_too_large_cut_short_or_of_no_size(tmp_path):
    for content, resolution, message in (
        (b"P5 10001 10 255 ", 0.1, "from 1 to 10,000 cells"),
        (b"P5 10 10 255 abc", 0.1, "not a whole"),
        (b"P5 1 1 255 a", None, "Give --resolution"),
    ):
        (tmp_path / "map.pgm").write_bytes(content)
        with pytest.raises(PrescaError, match=message):
            read_map(tmp_path / "map.pgm", resolution)


def test_movingai_x_is_the_column(tmp_path):
    (tmp_path / "a.map").write_text("type octile\r\nheight 2\r\nwidth 3\r\nmap\r\n.@G\r\nST.\r\n")
    (tmp_path / "a.scen").write_text("version 1\n0 maps/a.map\t3 2 2 0 0 1 2.41\n")
    (row,) = read_episodes(tmp_path / "a.scen")
    assert row.task() == ((0, 2), (1, 0))
    assert (read_map(row.map_source(), 1.0).cells >= WALL).tolist() == [[0, 1, 0], [0, 1, 0]]
    (tmp_path / "a.scen").write_text("version 1\n0 a.map 6 8 5 1 0 4 2.41\n")
    assert read_episodes(tmp_path / "a.scen")[0].task() == ((0, 2), (1, 0))


def test_a_pickle_may_hold_only_data_and_arrays(tmp_path):
    stored = {"occ_grid": np.eye(3), "semantic_grid": np.ones((3, 3), int), "resolution": 0.2}
    (tmp_path / "a.pickle").write_bytes(pickle.dumps(stored))
    np.testing.assert_array_equal(read_map(tmp_path / "a.pickle").cells, CLUTTER * np.eye(3))
    for extra in (datetime.date(2021, 1, 1), np.array([None])):
        (tmp_path / "a.pickle").write_bytes(pickle.dumps(stored | {"extra": extra}))
        with pytest.raises(PrescaError, match="read safely"):
            read_map(tmp_path / "a.pickle")


def test_real_ros_maps_have_the_listed_counts(shared_data):
    rows = list(csv.DictReader((shared_data / "ros" / "cell_counts.csv").read_text().splitlines()))
    assert len(rows) == 11
    for row in rows:
        (path,) = (shared_data / "ros" / row.pop("map")).glob("*.yaml")
        assert read_map(path).counts() == {name: int(count) for name, count in row.items()}


def test_the_authors_pickle_equals_its_conversion(shared_data):
    original = read_map(shared_data / "buildings" / "54-16_1366_data.pickle")
    converted = read_map(shared_data / "buildings" / "train" / "54-16.npz")
    np.testing.assert_array_equal(original.cells, converted.cells)


@pytest.mark.parametrize("name", ["maze-32-32-2-even-1", "room-64-64-8-even-1"])
def test_movingai_files_are_read_so_that_their_listed_lengths_hold(shared_data, name):
    rows = read_episodes(shared_data / "movingai" / f"{name}.scen")
    free = read_map(rows[0].map_source(), 1.0).cells < WALL
    index, open_ = np.arange(free.size).reshape(free.shape), np.pad(free, 1)
    graph = sparse.lil_array((free.size, free.size))
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        beside = (np.roll(open_, (-r, -c), (0, 1)) for r in (0, down) for c in (0, right))
        cells = index[np.all(list(beside), axis=0)[1:-1, 1:-1]]  # no corner is cut
        graph[cells, cells + down * free.shape[1] + right] = np.hypot(down, right)
    starts, goals = (
        index[*ends.T] for ends in np.array([r.task() for r in rows], int).swapaxes(0, 1)
    )
    lengths = sparse.csgraph.dijkstra(graph.tocsr(), directed=False, indices=starts)
    listed = [float(row.cells["listed_length"]) for row in rows]
    np.testing.assert_allclose(lengths[np.arange(len(rows)), goals], listed, atol=1e-4)


def test_a_photograph_of_a_plan_is_read_as_a_viewer_shows_it(tmp_path):
    upright = np.full((40, 64), 255, np.uint8)
    upright[:8, :16] = 0
    (exif := Image.Exif())[0x0112] = 6  # to be turned clockwise
    Image.fromarray(np.rot90(upright)).save(tmp_path / "plan.jpg", exif=exif, quality=100)
    assert ((read_map(tmp_path / "plan.jpg", 0.1).cells == WALL) == (upright == 0)).all()
