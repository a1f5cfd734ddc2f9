"""Whole programs, and their traces between commands."""

import concurrent.futures
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import presca_jax
from presca_jax import envs, user_code
from presca_jax.agents.ppo import update
from presca_jax.agents.ppo.settings import PPOSettings
from presca_jax.agents.ppo.task import plain_task
from presca_jax.envs.rollouts import Transition, rollouts
from presca_jax.nn import accelerator
from presca_jax.nn.programs import Program
from presca_jax.storage import cache


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_traces", tmp_path)
    monkeypatch.setattr(user_code, "_LOADED", {})
    return lambda: sorted(tmp_path.glob(f"*{cache.TRACED}"))


def play(env=None, steps=3):
    """As a new process would: nothing of the program is in memory."""
    fresh = Program(rollouts.__wrapped__, effort="least", static_argnums=(3, 4))
    return fresh(env or envs.make("minecraft", maps=2), None, jax.random.key(0), 2, steps, 9)


def assert_same(one, other):
    assert jax.tree.structure(one) == jax.tree.structure(other)
    jax.tree.map(np.testing.assert_array_equal, one, other)


def test_a_kept_program_is_not_traced_again_and_gives_the_same(kept, monkeypatch):
    first = play()
    assert type(first) is Transition and len(kept()) == 1
    with monkeypatch.context() as patch:
        patch.setattr("presca_jax.envs.rollouts.open_lanes", None)
        assert_same(play(), first)
    monkeypatch.setattr(cache, "_traces", None)
    assert_same(play(), first)


def test_other_shapes_static_values_and_settings_of_jax_have_their_own(kept):
    play()
    assert play(steps=4).reward.shape == (4, 2)
    play(envs.make("minecraft", maps=3))
    with jax.default_matmul_precision("highest"):
        play()
    assert len(kept()) == 4


def test_none_is_kept_that_a_users_code_could_change(kept, monkeypatch):
    play(envs.make("minecraft", maps=2).with_concepts(lambda view: {}))
    Program(lambda x: x + 1)(1)
    monkeypatch.setattr(user_code, "_LOADED", {"theirs": (0, 0)})
    play()
    assert not kept()


def test_one_whose_result_holds_another_librarys_classes_is_just_traced(request):
    settings = PPOSettings(lanes=4, unroll=2, hidden=(2,))
    task = plain_task(envs.make("minecraft", maps=2), "", {}, settings, 0.9, 9)
    kept = request.getfixturevalue("kept")
    begun = Program(update.begin, effort="least", static_argnums=(2,))(
        task, jax.random.key(0), settings
    )
    assert isinstance(begun, update.PPOState) and not kept()


def test_none_is_kept_once_our_source_has_changed_under_the_process(kept, monkeypatch):
    monkeypatch.setattr(cache, "STARTED_AT", 0.0)
    play()
    assert not kept()


@pytest.mark.parametrize(
    "damage",
    [lambda b: b[: len(b) // 2], lambda b: b[:999] + bytes([b[999] ^ 1]) + b[1000:]],
)
def test_a_damaged_one_is_made_again(kept, damage):
    first, (path,) = play(), kept()
    path.write_bytes(spoilt := damage(path.read_bytes()))
    assert_same(play(), first)
    assert path.read_bytes() != spoilt


def test_inside_another_program_it_is_a_plain_function_with_both_platforms_forms():
    def which(x):
        return accelerator.by_platform(x, cpu=jnp.sin, gpu=jnp.cos)

    program, x = Program(which, effort="least"), jnp.zeros(2)
    assert jax.jit(jax.vmap(jax.grad(program)))(x).shape == (2,)
    assert "cos" in str(jax.make_jaxpr(program)(x))


@pytest.mark.slow
def test_a_cache_that_is_shared_damaged_unwritable_or_outdated_costs_only_time(tmp_path):
    source = shutil.copytree(Path(presca_jax.__file__).parent, tmp_path / "source" / "presca_jax")
    own = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}

    def navigate(name, home="cache"):
        words = "navigate", "--map=maze:3", "--planner=optimistic", f"--workdir={name}"
        env = own | {"XDG_CACHE_HOME": str(tmp_path / home), "PYTHONPATH": str(source.parent)}
        options = {"cwd": tmp_path, "env": env, "capture_output": True, "text": True}
        done = subprocess.run([sys.executable, "-m", "presca_jax", *words], check=True, **options)
        assert "arning" not in done.stderr
        return done.stdout.splitlines()[0]

    with concurrent.futures.ThreadPoolExecutor() as pool:
        first, beside = pool.map(navigate, "ab")
    entries = list((tmp_path / "cache" / "presca_jax").iterdir())
    assert first == beside == navigate("cached")
    assert {path.name.rpartition("-")[2] for path in entries} == {"cache", "traced"}
    assert len(list((tmp_path / "cache" / "presca_jax").iterdir())) == len(entries)

    constants = source / "navigation" / "maps" / "world.py"
    constants.write_text((text := constants.read_text()).replace("CELLS = 1.8", "CELLS = 1.2"))
    assert navigate("edited") != first
    constants.write_text(text)

    for path in entries:
        path.write_bytes(path.read_bytes()[:200])
    (tmp_path / "a file").touch()
    assert navigate("damaged") == navigate("unwritable", home="a file") == first
    assert any(
        path.stat().st_size > 200
        for path in entries
        if path.name.endswith("-cache") and path.exists()
    )
