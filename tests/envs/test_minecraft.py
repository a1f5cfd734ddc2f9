import chex
import hypothesis
import hypothesis.strategies as st
import jax
import numpy as np
import pytest
from PIL import Image

from presca_jax import PrescaError, envs
from presca_jax.envs.minecraft import sprites
from presca_jax.envs.minecraft.env import from_maps
from presca_jax.envs.minecraft.generator import generate_maps
from presca_jax.envs.minecraft.maps import parse_maps
from presca_jax.envs.minecraft.random_art import random_sheet
from presca_jax.envs.protocol import take
from presca_jax.envs.state_graph import explore_states

KEY = jax.random.key(0)
MAP = "P>sB\n.Cs#\nD...\n"
ARROWS = {"^": (-1, 0), ">": (0, 1), "v": (1, 0), "<": (0, -1)}


def format_maps(maps):
    def lines(level):
        letters = np.array(list(".s#PBCD"))[level.tiles]
        letters[level.start] = list(ARROWS)[level.facing]
        return "".join("".join(row) + "\n" for row in letters)

    return "\n".join(map(lines, maps))


class PlainMinecraft:
    """The rules and the picture, in plain Python over the map's letters."""

    def __init__(self, text):
        self.cells = {(r, c): x for r, row in enumerate(text.split()) for c, x in enumerate(row)}
        self.at = next(cell for cell, letter in self.cells.items() if letter in ARROWS)
        self.facing, self.cells[self.at] = list(ARROWS).index(self.cells[self.at]), "."
        self.holding = ""

    def step(self, action):
        ahead = tuple(np.add(self.at, list(ARROWS.values())[self.facing]))
        faced, reward = self.cells.get(ahead, "#"), -0.0045
        self.facing = (self.facing + {"left": -1, "right": 1}.get(action, 0)) % 4
        if action == "forward" and faced in ".s":
            self.at = ahead
        elif action == "pick" and not self.holding and faced == "P":
            self.holding, self.cells[ahead] = "P", "."
        elif action == "pick" and not self.holding and faced + self.cells[self.at] == "Bs":
            self.holding, self.cells[ahead], reward = "B", "s", reward + 2
        elif action == "craft" and faced == "C" and self.holding:
            self.holding = "L"
        elif action == "drop" and faced == "D" and self.holding == "L":
            self.holding, self.cells[ahead] = "", "F"
            return reward + 1, True
        return reward, False

    def render(self, sheet):
        tile = sheet.shape[1]
        picture = Image.new("RGBA", tuple(tile * (n + 1) for n in max(self.cells)[::-1]))
        for (row, column), letter in self.cells.items():
            layers = [sheet[int(letter in "sB")], sheet[".s#PBCDF".index(letter)]]
            if (row, column) == self.at:
                layers.append(
                    np.rot90(sheet[8 + ["", "P", "B", "L"].index(self.holding)], -self.facing)
                )
            for layer in layers:
                picture.alpha_composite(Image.fromarray(layer), (column * tile, row * tile))
        return np.asarray(picture.convert("RGB"))


@pytest.mark.parametrize("text", [MAP, "BsBP\n.s..\n^.CD\n", format_maps(generate_maps(1, 5))])
def test_random_play_equals_the_plain_twin(text):
    env = from_maps(parse_maps(text), "textured")
    moves = take(jax.device_get(envs.random_rollouts(env, KEY, lanes=1, steps=6000)), np.s_[:, 0])
    frames, truth = jax.jit(jax.vmap(lambda s: (env.render(s), env.concepts(s))))(moves.next_state)
    frames, truth, twin = np.asarray(frames), jax.device_get(truth), PlainMinecraft(text)
    assert moves.done.any() and truth["has_broken_ladder"].any()
    for t, action in enumerate(moves.action):
        reward, done = twin.step(env.action_names[action])
        assert (moves.reward[t], moves.done[t]) == (pytest.approx(reward, abs=1e-6), done)
        assert truth["in_storage_area"][t] == (twin.cells[twin.at] == "s")
        held = [truth[f"has_{thing}"][t] for thing in ("plank", "broken_ladder", "ladder")]
        assert held == [twin.holding == letter for letter in "PBL"]
        if t % 40 == 0 or done:
            np.testing.assert_array_equal(frames[t], twin.render(np.asarray(env.sheet)))
        if done or moves.truncated[t]:
            twin = PlainMinecraft(text)


def test_state_index_tells_all_reachable_states_apart():
    env = envs.make("minecraft", maps=3)
    graph = explore_states(env, KEY)
    played = jax.device_get(envs.random_rollouts(env, KEY, lanes=32, steps=2000).next_state)
    played = jax.tree.map(np.ravel, played)
    index = np.asarray(jax.vmap(env.state_index)(played))
    assert graph.is_deterministic and graph.reached[index].all()
    chex.assert_trees_all_equal(take(graph.states, index), played)


def test_resets_are_independent_draws():
    env = envs.make("minecraft")
    levels = np.asarray(
        envs.random_rollouts(env, KEY, lanes=50, steps=400, time_limit=2).state.level
    )
    assert (levels[::2] == levels[1::2]).all()
    assert np.mean(levels[2::2] == levels[:-2:2]) == pytest.approx(0.1, abs=0.02)


@hypothesis.given(
    st.integers(0, 2**32),
    st.sampled_from(["\r\n", " \n", "\t\r"]),
    st.sampled_from(["", " ", ",", ";", "\t"]),
    st.booleans(),
)
def test_maps_read_the_same_however_they_are_saved(seed, ending, separator, swap_case):
    clean = format_maps(generate_maps(2, seed))
    lines = (clean.swapcase() if swap_case else clean).split("\n")
    messy = ending + ending.join(separator.join(line) for line in lines) + ending
    assert format_maps(parse_maps(messy)) == clean


@hypothesis.given(st.text(alphabet=".s#PBCD^>v< \nx", max_size=40))
def test_any_text_is_a_map_or_a_clear_error(text):
    try:
        maps = parse_maps(text)
    except PrescaError as error:
        assert "line" in str(error) or "no map" in str(error)
    else:
        assert maps


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("P>s\n.Cs#\nD...\n", "line 1: this row has 3 cells"),
        (MAP + "\nP>sB\n.C##\n##.D\n", "line 5: this map cannot be solved"),
        (">B\nCD\n", "cannot be solved"),
        (MAP + "\nP>C\n..D\n", "line 5: this map is 2×3"),
        (MAP.replace("#", "x"), "line 2: 'x' is not a cell"),
        (MAP.replace("#", "^"), "exactly one agent"),
        ("P>CD" + "." * 40, "limit"),
    ],
)
def test_bad_maps_name_their_line(text, message):
    with pytest.raises(PrescaError, match=message):
        parse_maps(text)


def test_a_map_file_may_begin_with_a_byte_order_mark(tmp_path):
    (tmp_path / "maps.txt").write_text(MAP, encoding="utf-8-sig")
    assert envs.make("minecraft", maps=tmp_path / "maps.txt").num_levels == 1


def test_sheets_have_any_tile_size_but_twelve_tiles(tmp_path):
    sheet = random_sheet(0, tone="dark", textured=True, tile_px=5)
    sheet.save(tmp_path / "good.png")
    sheet.crop((0, 0, 55, 5)).save(tmp_path / "short.png")
    assert sprites.read_sheet(tmp_path / "good.png").shape == (12, 5, 5, 4)
    with pytest.raises(PrescaError, match="55×5 pixels"):
        sprites.read_sheet(tmp_path / "short.png")


def test_an_empty_cell_of_a_spreadsheet_is_named():
    rows = [",".join(["", *row, ""]) for row in MAP.split()]
    assert parse_maps("\n".join(rows))[0].start == parse_maps(MAP)[0].start
    with pytest.raises(PrescaError, match=r"line \d: cell \d is empty"):
        parse_maps("\n".join(row.replace(",.,", ",,", 1) for row in rows))


def test_quoted_cells_are_read_and_an_empty_row_inside_a_map_is_named():
    rows = [",".join(f'"{cell}"' for cell in row) for row in MAP.split()]
    assert format_maps(parse_maps("\n".join(rows))) == format_maps(parse_maps(MAP))
    with pytest.raises(PrescaError, match="The empty line 2 ends it"):
        parse_maps("\n".join([rows[0], ",,,", *rows[1:]]))
