"""The same task in navix and in MiniGrid: the short way to the goal runs along a pool of lava.

presca teach --env=examples.lava:in_navix --prefer="avoid next_to_lava"
presca teach --env=examples.lava:in_minigrid --prefer="avoid next_to_lava"
"""

from typing import Any

import jax.numpy as jnp

from presca_jax import envs

CAUSES = "next_to_lava -> in_lava"


def in_navix() -> Any:
    import navix

    def concepts(state: Any) -> dict[str, Any]:
        steps = jnp.abs(state.get_lavas().position - state.get_player().position).sum(axis=1)
        return {"next_to_lava": steps.min() <= 1, "in_lava": steps.min() == 0}

    ending = navix.terminations.DEFAULT_TERMINATION  # lava ends the episode, as in MiniGrid
    env = navix.make("Navix-DistShift1-v0", termination_fn=ending)
    return envs.from_navix(env, concepts, causes=CAUSES)


def minigrid_concepts(env: Any) -> dict[str, bool]:
    x, y = env.agent_pos
    around = [(x, y), (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)]
    lava = [getattr(env.grid.get(*cell), "type", "") == "lava" for cell in around]
    return {"next_to_lava": any(lava), "in_lava": lava[0]}


def in_minigrid() -> Any:
    name = "minigrid:MiniGrid-DistShift1-v0"
    return envs.from_gymnasium(
        name,
        minigrid_concepts,
        causes=CAUSES,
        scene=lambda env: (*env.agent_pos, env.agent_dir),  # nothing else moves in this task
        tile_size=8,
        highlight=False,
    )
