import os
import subprocess
import sys
from pathlib import Path

import gymnasium
import jax
import nbclient
import nbformat
import numpy as np
import pytest
from gymnasium import spaces

import presca_jax
from presca_jax import PrescaError, envs
from presca_jax.api.sources import as_environment
from presca_jax.envs.adapters.gymnasium_spaces import Flattened, Observations
from tests.support.meadow import FLOWER, GOAL, PUDDLE, Meadow, evaluated, standing_on

ROOT = Path(__file__).parents[2]
CONCEPTS = {"wet": standing_on(PUDDLE), "flower": standing_on(FLOWER)}


def taught(env, prefer, concepts=CONCEPTS, **ppo):
    agent = {"baseline": False, "max_steps": 20, "episodes": 32, "ppo": ppo}
    return presca_jax.teach(env, prefer, concepts, agent=agent, exploration={"steps": 2000})


@pytest.mark.slow
def test_it_remembers_by_observations_and_is_scored_in_another_process(tmp_path):
    learned = [
        presca_jax.learn(name, Meadow(), lambda q, f=f: f(q.image), exploration={"steps": 2000})
        for name, f in CONCEPTS.items()
    ]
    agent = taught(Meadow(), "visit flower and avoid wet", learned)
    routes = evaluated(agent, [Meadow(), Meadow()])
    assert len(routes) >= 4
    assert all(FLOWER in route and PUDDLE not in route and route[-1] == GOAL for route in routes)
    action, memory = agent.predict(6)
    assert action in Meadow().action_space and hash(action) == action and memory.flags == 1
    with pytest.raises(PrescaError, match=r"one observation of Discrete\(9\)"):
        agent.predict(np.zeros((2, 2)))

    agent.save(tmp_path)
    code = (
        "import presca_jax, sys; from tests.support.meadow import *; "
        "print(evaluated(presca_jax.load_agent(sys.argv[1], Meadow()), [Meadow(), Meadow()]))"
    )
    said = subprocess.check_output([sys.executable, "-c", code, tmp_path], cwd=ROOT, text=True)
    assert said.strip() == str(routes)
    for other, cause in (
        (Meadow("place"), r"other observations: Discrete\(9\).*Box"),
        (Meadow(actions=spaces.Discrete(3)), "other actions"),
    ):
        with pytest.raises(PrescaError, match=cause):
            presca_jax.load_agent(tmp_path, other)


@pytest.mark.slow
def test_an_untrained_agent_keeps_a_hard_clause_through_predict_and_act():
    agent = taught(Meadow("place"), "avoid wet", max_rounds=1, learning_rate=1e-9)
    actions, memory = agent.predict(np.zeros((200, 2), np.float32))
    assert set(actions) == {0, 2, 3} and not memory.gave_up.any()
    state, keys = agent.env.reset(jax.random.key(0)), jax.random.split(jax.random.key(0), 200)
    actions, _ = jax.vmap(agent.act, (0, None, None))(keys, agent.start(), state)
    assert set(actions.tolist()) == {0, 2, 3}


@pytest.mark.slow
def test_continuous_actions_and_a_memory_that_observations_cannot_keep():
    env = Meadow("column", spaces.Box(np.float32([0.6, -0.4]), np.float32([1, 0.4])))  # always down
    agent = taught(env, "visit flower if possible", max_rounds=1, learning_rate=1e-9)
    with pytest.raises(PrescaError, match=r"must remember.*agent\.act"):
        agent.predict(0)
    agent._teaching.experience = agent._teaching.experience._replace(agreement=1.0)
    assert agent.predict(0)[0] in env.action_space and agent.predict([0, 1, 2])[0].shape == (3, 2)


def test_observations_of_several_parts_come_singly_or_in_batches():
    parts = {"image": spaces.Box(0, 9, (2, 2), int), "turn": spaces.Discrete(3)}
    space = spaces.Dict(parts | {"mission": spaces.Space()})
    observations = Observations(space, Flattened(space), False)
    one = {"image": np.ones((2, 2), int), "turn": 2, "mission": "go"}
    rows, is_batch = observations.read_all(one)
    assert (rows.tolist(), is_batch) == ([[1, 1, 1, 1, 0, 0, 1]], False)
    rows, is_batch = observations.read_all({key: [one[key]] * 2 for key in one})
    assert (rows.shape, is_batch) == ((2, 7), True)


@pytest.mark.parametrize("name", ["CartPole-v1", "FrozenLake-v1"])
def test_an_environment_that_has_rendered_or_has_no_render_mode(name):
    used = gymnasium.make(name, render_mode="rgb_array")
    used.reset(seed=0)
    used.render()
    adapted = envs.from_gymnasium(used, lambda _: {}), as_environment(gymnasium.make(name))
    np.testing.assert_array_equal(*(env.render(env.reset(jax.random.key(0))) for env in adapted))


@pytest.mark.slow
def test_the_notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    book = nbformat.read(ROOT / "docs/notebook.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in book.cells)
    nbclient.execute(book, cwd=str(tmp_path), timeout=600)
    shown = str([cell.get("outputs") for cell in book.cells])
    assert all(each in shown for each in ("<img", "<th>Rule", "<th>Goal achieved", "progress -->"))
    assert "Reached the goal in 20 of 20 episodes, with 0 steps in the puddle" in shown
