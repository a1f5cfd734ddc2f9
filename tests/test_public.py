"""What is offered must keep working. A name leaves these lists only with a step in CHANGELOG.md."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

from presca_jax.cli.main import commands

NAMES = {
    "presca_jax": "PrescaError Session TaughtAgent learn load_agent report run teach",
    "presca_jax.concepts": (
        "Answer Box Concept Question Teacher Vocabulary "
        "FrameSource Learner LearningProblem Outcome register_learner "
        "Detection Detector PointQuestion RegionClassifier "
    ),
    "presca_jax.envs": "Environment from_gymnasium from_gymnax from_navix make random_rollouts",
    "presca_jax.explanations": (
        "Change Explanation explain explain_many explain_minimally intervene pose_question "
        "situation_at situations_at "
    ),
    "presca_jax.navigation": (
        "Camera Navigator "
        "Checkpoint Distances RobotConfig expected_costs generate_maze "
        "load_checkpoint read_map render_panorama run_episode save_checkpoint "
        "Estimator EstimatorConfig register_estimator "
    ),
    "presca_jax.preferences": "make_ppo constrain Agent Preference compile_preference",
    "presca_jax.teaching": "Assessment Backend Domain PolicyBackend register_backend",
}
FLAGS = {
    "teach": (
        "env prefer known causes method teacher participant replay port host browser "
        "teacher_error max_questions vocabulary relearn maps sprites baseline explore_with "
        "backbone say language_model public_url participants "
    ),
    "interpret": "say env vocabulary language_model",
    "learn": (
        "trunk "
        "concept env frames known causes method teacher participant replay port host browser "
        "teacher_error max_questions vocabulary relearn maps sprites explore_with "
        "backbone masks mask_value zone zone_share public_url participants "
    ),
    "detect": (
        "concept vocabulary frames backbone zone zone_share patches version every coco network"
    ),
    "distil": (
        "concept vocabulary env frames backbone zone zone_share patches version explore_with trunk"
    ),
    "export": "concept vocabulary frames backbone zone zone_share patches version trunk",
    "correct": "checkpoint episode step concept max_questions agent explanation vocabulary",
    "evaluate": (
        "checkpoint maps episodes count planners step map resolution radius_m prefer vocabulary "
        "coordinator processes process local_devices executor workers "
    ),
    "vocabulary": "vocabulary",
    "causes": "pddl",
    "check": "env",
    "report": "",
    "train": (
        "world checkpoint radius_m resolution properties coordinator processes process "
        "local_devices "
    ),
    "navigate": "checkpoint map resolution start goal frame prefer vocabulary planner radius_m",
    "explain": (
        "checkpoint map resolution start goal frame prefer vocabulary step why_not properties "
        "mode form baseline episode radius_m "
    ),
    "intervene": (
        "checkpoint map resolution start goal frame prefer vocabulary step why_not properties "
        "mode form baseline method radius_m "
    ),
    "map": "map resolution radius_m",
    "serve": "checkpoint map resolution radius_m prefer vocabulary port host browser public_url",
    "replay": "log goal every checkpoint radius_m prefer vocabulary zones",
    "ros": (
        "namespace params_file use_sim_time flags "
        "checkpoint radius_m prefer vocabulary zones pose_topic page port host browser public_url"
    ),
    "sweep": "seeds executor workers dry_run",
    "status": "",
}
STEERING = ("teach", "evaluate", "navigate", "explain", "intervene", "serve", "replay", "ros")
FLAGS |= {name: f"{FLAGS[name]} allow_unsettled" for name in STEERING}
FLAGS |= {
    name: f"{FLAGS[name]} plan" for name in ("evaluate", "navigate", "explain", "replay", "ros")
}
FLAGS |= {name: f"{FLAGS[name]} robot" for name in ("evaluate", "navigate", "explain", "intervene")}


@pytest.mark.parametrize("name", NAMES)
def test_the_public_names(name):
    module = importlib.import_module(name)
    assert sorted(module.__all__) == sorted(NAMES[name].split())
    assert all(hasattr(module, each) for each in module.__all__)


@pytest.mark.parametrize("name", NAMES)
def test_the_reference_has_every_name(name):
    reference = (Path(__file__).parents[1] / "docs/python.md").read_text()
    assert all(f"::: {name}.{each}\n" in reference for each in NAMES[name].split())


def test_the_commands_and_their_flags():
    offered = {name: {flag.name for flag in command.flags} for name, command in commands().items()}
    assert offered == {name: set(flags.split()) for name, flags in FLAGS.items()}


def test_a_package_loads_only_what_is_used_and_still_lists_all():
    script = """
import sys, presca_jax
assert "make" in dir(presca_jax.envs) and "jax" not in sys.modules
assert presca_jax.preferences.language.Preference and not hasattr(presca_jax.envs, "nothing")
import presca_jax.runs.navigation.navigate, presca_jax.runs.navigation.explain
heavy = {"matplotlib", "scipy.stats", "orbax", "cv2", "presca_jax.concepts.learners"}
assert not heavy & sys.modules.keys(), heavy & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
