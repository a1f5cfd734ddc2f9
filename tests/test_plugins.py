"""A learner, a back end and an estimator from outside the package: one file each."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import presca_jax
from presca_jax import PrescaError, concepts, teaching
from tests.navigation import twins

ROOT = Path(__file__).parents[1]
MAP = "P>sB\n.Cs#\nD...\n"


def python(*words, plugins=""):
    variables = os.environ | {"PRESCA_PLUGINS": plugins}
    command = [sys.executable, "-m", *map(str, words)]
    return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/my_*.py")), ids=lambda path: path.stem)
def test_the_examples_import_only_public_names(path):
    imports = [n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.ImportFrom)]
    assert {node.module for node in imports if "presca" in node.module} == {"presca_jax"}


@pytest.mark.slow
def test_a_learner_and_a_back_end(tmp_path, monkeypatch):
    monkeypatch.setenv("PRESCA_PLUGINS", "examples.my_learner, examples.my_agent")
    (tmp_path / "map.txt").write_text(MAP)
    settings = {"maps": tmp_path / "map.txt", "unseen_maps": 0, "vocabulary": tmp_path / "words"}
    settings |= {"method": "Nearest", "agent": {"kind": "value_iteration"}}
    run = presca_jax.run("teach", workdir=tmp_path / "run", learner={"questions": 60}, **settings)
    assert run.result["label_queries"] == 60
    assert run.result["baseline"] == {"goal_achieved": 1, "preference_aligned": 0}
    assert run.result["preference_aligned"] == 1
    stored = concepts.Vocabulary(tmp_path / "words").load("in_storage_area")
    assert list(map(stored.classifier, stored.examples.frames)) == stored.examples.labels.tolist()

    with pytest.raises(PrescaError, match=r"learner\.question\b"):
        presca_jax.run("teach", workdir=tmp_path / "typo", learner={"question": 6}, **settings)
    with pytest.raises(PrescaError, match="avoid"):
        presca_jax.run("teach", workdir=tmp_path / "visit", prefer="visit has_plank", **settings)
    without = python(
        "presca_jax", "evaluate", f"--checkpoint={run.workdir}", f"--workdir={tmp_path}/e"
    )
    assert "PRESCA_PLUGINS" in without.stderr and "Traceback" not in without.stderr


@pytest.mark.slow
def test_an_estimator_plans_explains_and_is_corrected(tmp_path):
    assert python("examples.my_estimator", tmp_path / "green").returncode == 0

    def result(command, checkpoint, *flags):
        flags += (f"--checkpoint={tmp_path / checkpoint}", f"--workdir={tmp_path / command}")
        done = python(
            "presca_jax", command, "--map=maze:3", *flags, plugins="examples.my_estimator"
        )
        assert done.returncode == 0, done.stderr
        return json.loads((tmp_path / command / "result.json").read_text())

    few = ("--set=anchor_episodes=4", "--set=probe_episodes=4")
    asked = result("intervene", "green", "--step=20", *few)
    assert twins.replayed_choice(asked) == asked["queried"] != asked["chosen"]
    assert asked["trip_before"]["outcome"] == "reached"
    assert asked["chosen_after"] == asked["queried"]
    assert result("navigate", "intervene")["cost_m"] == pytest.approx(asked["trip_after"]["cost_m"])


def test_a_built_in_name_is_kept_and_a_broken_plugin_is_named(tmp_path, monkeypatch):
    from examples.my_learner import Nearest

    with pytest.raises(PrescaError, match="built-in"):
        concepts.register_learner("Frugal", Nearest())
    monkeypatch.setenv("PRESCA_PLUGINS", "nowhere")
    with pytest.raises(PrescaError, match="plugin nowhere: ModuleNotFoundError"):
        presca_jax.run("teach", workdir=tmp_path, method="mine")


def test_a_plugin_that_would_fail_later_is_refused_as_it_registers():
    from examples.my_learner import Nearest, NearestFrame

    def learning(**members):
        return type("Mine", (Nearest,), {"classifier": type("Rule", (), members)})()

    for learner, message in (
        (Nearest, "Register an instance"),
        (type("Mine", (), {})(), "subclass of Learner"),
        (
            type("Mine", (concepts.Learner,), {"settings": dict, "classifier": NearestFrame})(),
            "`learn`",
        ),
        (learning(kind="rule"), "Rule must define `from_arrays`"),
        (learning(kind="rule", from_arrays=dict), "Rule must be a pytree"),
    ):
        with pytest.raises(PrescaError, match=message):
            concepts.register_learner("mine", learner)
    with pytest.raises(PrescaError, match="Mine must define `train`"):
        teaching.register_backend("mine", type("Mine", (teaching.PolicyBackend,), {}))
