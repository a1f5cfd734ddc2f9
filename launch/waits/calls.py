"""The calls of the Python API, in the order of a user's script. Each takes whether it is large."""

import functools
from typing import Any

import presca_jax
from launch.waits.stages import timed


def _twice(name: str, first: Any, second: Any) -> Any:
    import jax

    with timed(name):
        jax.block_until_ready(first())
    with timed(f"{name}, a second time"):
        return jax.block_until_ready(second())


def _steering(kind: str, agent: Any, concept: str) -> None:
    import jax

    state, memory = agent.env.reset(key := jax.random.key(0)), agent.start()
    act = functools.partial(agent.act, key, memory, state)
    _twice(f"agent.act, {kind}", act, act)
    follow = [functools.partial(agent.following, f"avoid {concept} at cost {n}") for n in (1, 2)]
    _twice(f"agent.following, {kind}", *follow)
    follow = [
        functools.partial(agent.following, f"visit {concept} within {n} steps") for n in (40, 50)
    ]
    _twice(f"agent.following a deadline, {kind}", *follow)
    ask = [functools.partial(agent.why_not, memory, state, a) for a in agent.env.action_names[:2]]
    _twice(f"agent.why_not, {kind}", *ask)


def gridworld(is_large: bool) -> None:
    with timed("envs.make"):
        env = presca_jax.envs.make("minecraft", maps=100 if is_large else 10, seed=7)
    with timed("learn"):
        concept = presca_jax.learn("in_storage_area", env)
    with timed("Session.ask, the first"):
        question: Any = (session := presca_jax.Session("in_storage_area", env)).ask()
    frame = question.image
    _twice("concept(frame)", lambda: concept(frame), lambda: concept(frame))
    while question:
        answer = bool(concept(question.image)) if question.kind == "label" else None
        with timed("Session.tell and ask, the longest"):
            session.tell(answer)
            question = session.ask()
    with timed("teach, a table"):
        agent = presca_jax.teach(env, prefer="avoid in_storage_area", concepts=[concept])
    _steering("a table", agent, "in_storage_area")
    with timed("agent.save"):
        agent.save("agent")
    with timed("load_agent"):
        presca_jax.load_agent("agent", env)
    with timed("constrain, with a shield"):
        given: Any = {"concepts": [concept], "shield": True}
        presca_jax.preferences.constrain(env, "avoid in_storage_area", **given)


def network(is_large: bool) -> None:
    import jax

    from launch.workloads import cartpole

    with timed("make_ppo, and a million steps" if is_large else "make_ppo, and a round"):
        train = presca_jax.preferences.make_ppo(cartpole(), rounds=31 if is_large else 1)
        jax.block_until_ready(train(jax.random.key(0)))
    if not is_large:
        with timed("teach, PPO"):
            agent = presca_jax.teach(cartpole(), prefer="avoid tilted")
        _steering("PPO", agent, "tilted")


def robot(is_large: bool) -> None:
    import numpy as np

    from launch.benchmark_robot import rooms_of_100_m

    floor, known = rooms_of_100_m(), 1500 if is_large else 250
    grid = np.full_like(floor, -1)[: known + 200, : known + 200]
    grid[:known, :known], end = floor[:known, :known], 0.05 * (known + 150)
    with timed("Navigator"):
        navigator = presca_jax.navigation.Navigator()
    here = [(end - 12 + step, end - 12, 0) for step in (0, 0.3)]
    update = functools.partial(navigator.update, grid, goal=(end, end), resolution=0.05)
    decision = _twice("Navigator.update", *(functools.partial(update, pose=each) for each in here))
    others = [n for n in range(len(decision.subgoals)) if n != decision.chosen]
    _twice("Navigator.why_not", *(functools.partial(navigator.why_not, n) for n in others[:2]))
    with timed("Navigator.save"):
        navigator.save("robot")
    with timed("Navigator.load"):
        presca_jax.navigation.Navigator.load("robot")

    navigation, explanations = presca_jax.navigation, presca_jax.explanations
    with timed("load_checkpoint and read_map"):
        driver = navigation.load_checkpoint("building" if is_large else "maze")
        found: Any = navigation.read_map("office:7" if is_large else "maze:7")
        world = found.world(*found.task)
    drive = functools.partial(navigation.run_episode, world, driver.estimator, robot=driver.robot)
    _twice("run_episode", drive, drive)
    with timed("situation_at"):
        situations = [explanations.situation_at(world, driver, step) for step in (6, 12)]
    ask = (functools.partial(explanations.explain, each, driver.estimator) for each in situations)
    _twice("explanations.explain", *ask)
