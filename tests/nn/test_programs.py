from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from presca_jax.navigation.motion import Route
from presca_jax.nn import programs


@pytest.fixture
def traces():
    return []


@pytest.fixture
def restart(tmp_path, traces, monkeypatch):
    """Gives the function as a new process would find it: with nothing in memory."""
    monkeypatch.setattr(programs, "IMPORTED_AT", float("inf"))
    before = jax.config.jax_compilation_cache_dir
    jax.jit(jnp.sin)(1.0)  # JAX's own cache keeps to the folder that it first used
    jax.config.update("jax_compilation_cache_dir", str(tmp_path))

    def anew():
        def scaled(route, *, factor):
            traces.append(factor)
            return {"route": jax.tree.map(lambda leaf: leaf * factor, route)}

        return programs.stored_jit(scaled, ("factor",))

    yield anew
    jax.config.update("jax_compilation_cache_dir", before)


ROUTE = Route(np.ones((3, 2), np.int32), 1, 2)


def test_a_new_process_traces_nothing_that_is_stored(restart, traces):
    first, second = (restart()(ROUTE, factor=3) for _ in range(2))
    assert traces == [3]
    assert isinstance(second["route"], Route)
    np.testing.assert_array_equal(second["route"][0], np.full((3, 2), 3))
    assert first["route"][1:] == second["route"][1:] == (3, 6)


def test_other_options_shapes_or_code_are_traced_anew(restart, traces, monkeypatch):
    restart()(ROUTE, factor=3)
    assert restart()(ROUTE, factor=4)["route"][2] == 8
    restart()(Route(np.ones((5, 2), np.int32), 1, 2), factor=3)
    monkeypatch.setattr(programs, "_versions", lambda: "newer")
    restart()(ROUTE, factor=3)
    assert traces == [3, 4, 3, 3]


def test_a_file_cut_short_is_replaced(restart, traces, tmp_path):
    restart()(ROUTE, factor=3)
    (path,) = tmp_path.glob("traced/*/*")
    path.write_bytes(path.read_bytes()[:100])
    assert [restart()(ROUTE, factor=3)["route"][2] for _ in range(2)] == [6, 6]
    assert traces == [3, 3]


def test_users_pytrees_and_transformed_calls_are_never_stored(restart, tmp_path):
    class Mine(NamedTuple):
        value: float

    assert restart()(Mine(2.0), factor=3)["route"].value == 6
    slopes = jax.vmap(jax.grad(lambda x: restart()(x, factor=3)["route"]))(jnp.ones(2))
    assert slopes.tolist() == [3, 3]
    assert not (tmp_path / "traced").exists()


def test_code_that_was_edited_after_its_import_is_never_stored(restart, tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "IMPORTED_AT", 0)
    assert restart()(ROUTE, factor=3)["route"][2] == 6
    assert not (tmp_path / "traced").exists()


def test_a_debugging_print_still_works(restart, capsys):
    programs.stored_jit(lambda x: jax.debug.print("x is {}", x))(3)
    jax.effects_barrier()
    assert capsys.readouterr().out == "x is 3\n"
