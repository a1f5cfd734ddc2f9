"""Our PPO beside navix's own: the same task, observation, network, batches and steps."""

from typing import Any

import jax
import jax.numpy as jnp

from launch.timing import race
from presca_jax import envs
from presca_jax.nn.programs import Program
from presca_jax.preferences import make_ppo

TASK, LANES, UNROLL, UPDATES, EPOCHS, MINIBATCHES = "Navix-DoorKey-8x8-v0", 64, 32, 32, 3, 8
STEPS = LANES * UNROLL * UPDATES


def measure() -> list[dict[str, Any]]:
    import navix
    from navix.agents import PPO, ActorCritic, PPOHparams

    def flat(state: Any) -> Any:
        return jnp.ravel(navix.observations.symbolic(state))

    env = navix.make(TASK, observation_fn=navix.observations.symbolic)
    space = env.observation_space.replace(
        shape=(int(jnp.prod(jnp.array(env.observation_space.shape))),)
    )
    hyper = PPOHparams(
        budget=STEPS,
        num_envs=LANES,
        num_steps=UNROLL,
        num_minibatches=MINIBATCHES,
        num_epochs=EPOCHS,
    )
    flat_env = env.replace(observation_fn=flat, observation_space=space)
    peer = PPO(hparams=hyper, network=ActorCritic(len(env.action_set)), env=flat_env)
    theirs = jax.jit(lambda key: peer.train(key)[0].params)
    train = make_ppo(
        envs.from_navix(env, lambda state: {}, observation=flat),
        rounds=1,
        lanes=LANES,
        unroll=UNROLL,
        updates_a_round=UPDATES,
        epochs=EPOCHS,
        minibatches=MINIBATCHES,
    )
    ours = Program(lambda key: train(key)[0].actor, effort="full", keeps=True)
    timings = race(
        {
            "presca_jax": lambda: ours(jax.random.key(0)),
            "navix": lambda: theirs(jax.random.PRNGKey(0)),
        },
        rounds=3,
    )
    return [
        {
            "work": "PPO on DoorKey-8x8, two towers of 64 and 64",
            "runner": name,
            "steps_per_s": round(STEPS / timing.best_s),
            "ours_over_this": round(timing.best_s / timings["presca_jax"].best_s, 2),
            "first_call_s": round(timing.first_s, 2),
        }
        for name, timing in timings.items()
    ]
