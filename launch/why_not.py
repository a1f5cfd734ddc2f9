"""Asks PPO agents "why not?", and checks each answer against rollouts of `agent.act`.

python -m launch.why_not [--answers=200]
"""

import itertools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from absl import app, flags

import presca_jax
from launch.shield import CASES, puck
from launch.tables import markdown
from presca_jax.envs.protocol import is_truncated, random_actions, succeeded, take
from presca_jax.preferences import Preference, compile_preference

_ANSWERS = flags.DEFINE_integer("answers", 200, "Over all the agents.")
_ROLLOUTS, _STEPS, _SHARE_SLACK = 256, 80, 0.1
TASKS = {
    "cats": (lambda: presca_jax.envs.make("cats"), "avoid next_to_cat if possible"),
    "cart_pole": CASES["cart_pole"],
    "puck": (puck, "avoid off_the_ice"),
}


@jax.jit
def rollouts(agent: Any, key: Any, memory: Any, state: Any, opening: Any) -> Any:
    """By the public `act` and the environment's truth. `opening` is actions, and how many count."""
    env, preference = agent.env, Preference.parse(agent.preference)
    automaton, (name,) = jax.device_put(compile_preference(preference)), preference.concepts

    def advance(carry: Any, inputs: Any) -> tuple[Any, Any]:
        (memory, state, is_on), (key, forced, number) = carry, inputs
        action_key, step_key = jax.random.split(key)
        action, after = agent.act(action_key, memory, state)
        action = jnp.where(number < opening[1], forced, action)
        state, reward, done = env.step(step_key, state, action)
        breaks = automaton.violations[after.flags, env.concepts(state)[name].astype(int)] > 0
        met = is_on & breaks, is_on & succeeded(env, state, done), jnp.where(is_on, reward, 0)
        return (after, state, is_on & ~done & ~is_truncated(env, state)), (
            (*met, is_on),
            (after, state),
        )

    def episode(key: Any) -> Any:
        inputs = jax.random.split(key, _STEPS), opening[0], jnp.arange(_STEPS)
        begun = memory, state, jnp.bool_(True)
        (breaks, goal, reward, is_on), path = jax.lax.scan(advance, begun, inputs)[1]
        totals = {"breaks": breaks.any(), "goal": goal.any(), "return": reward.sum()}
        return totals | {"steps": is_on.sum()}, path

    return jax.vmap(episode)(jax.random.split(key, _ROLLOUTS))


def agrees(answer: Any, own: dict[str, Any], asked: dict[str, Any]) -> bool:
    """Each stated difference has the same sign. The shares of rollouts that break the clause are
    within ten points. The gap in return is within the stated margin, widened by this check's own
    three standard errors. The last two must also hold where it cannot tell the choices apart."""
    said = answer.rollouts | {"breaks": next(iter(answer.rollouts["breaks"].values()))}
    gaps = {name: asked[name].mean() - own[name].mean() for name in ("breaks", "goal", "return")}
    signs = all(said[n]["sign"] in (0, np.sign(gaps[n])) for n in gaps if said[n])
    pairs = (said["breaks"]["own"], own["breaks"]), (said["breaks"]["asked"], asked["breaks"])
    error = np.sqrt((own["return"].var() + asked["return"].var()) / _ROLLOUTS)
    miss = abs(said["return"]["asked"] - said["return"]["own"] - gaps["return"])
    is_near = miss <= said["return"]["margin"] + 3 * error + 1e-4
    return bool(signs and is_near and all(abs(a - b.mean()) <= _SHARE_SLACK for a, b in pairs))


def measure(task: str, answers: int) -> dict[str, Any]:
    """At moments of the agent's own episodes. Every fourth question is about the concept."""
    make, prefer = TASKS[task]
    (name,), random = Preference.parse(prefer).concepts, np.random.default_rng(0)
    ppo = {"max_rounds": 8, "follows_others": False}
    settings = {"max_steps": _STEPS, "baseline": False, "ppo": ppo}
    agent = presca_jax.teach(
        make(), prefer, known=name, agent=settings, exploration={"steps": 32_000}
    )
    env, keys = agent.env, iter(jax.random.split(jax.random.key(1), 40 * answers))
    blank = np.array(random_actions(env, next(keys), (_STEPS,)))
    found: list[tuple[Any, bool]] = []
    for number in itertools.count():
        if len(found) == answers:
            break
        own = take(rollouts(agent, next(keys), agent.start(), env.reset(next(keys)), (blank, 0)), 0)
        memory, state = take(own[1], random.integers(max(own[0]["steps"] - 1, 1)))
        what = name if number % 4 == 3 else np.asarray(random_actions(env, next(keys)))
        answer = agent.why_not(memory, state, what)
        if not answer.alternative or answer.text.startswith("I do "):
            continue  # it compares nothing
        forced = answer.alternative["actions"][: answer.rollouts["forced_actions"]]
        actions = blank.copy()
        actions[: len(forced)] = [
            env.action_names.index(each) if isinstance(each, str) else each for each in forced
        ]
        checks = (
            jax.device_get(rollouts(agent, next(keys), memory, state, (actions, count))[0])
            for count in (0, len(forced))
        )
        found.append((answer, agrees(answer, *checks)))
    return {
        "task": task,
        "preference": prefer,
        "answers": len(found),
        "name_a_clause": sum(answer.clause is not None for answer, _ in found),
        "cannot_tell": sum(not answer.is_distinct for answer, _ in found),
        "agree": sum(is_right for _, is_right in found),
    }


def main(_: Sequence[str]) -> None:
    counts = map(len, np.array_split(range(_ANSWERS.value), len(TASKS)))
    print(markdown([*map(measure, TASKS, counts)]))


if __name__ == "__main__":
    app.run(main)
