"""Cross a yard to the gate. Four cats stroll about their bowl, which lies on the way."""

import jax
import jax.numpy as jnp
import numpy as np

SIDE, TILE, CATS = 13, 4, 4
MOVES = np.array([[-1, 0], [0, 1], [1, 0], [0, -1], [0, 0]])
BOWL = np.array([6, 6])
GRASS, GATE, CAT = (70, 130, 80), (235, 235, 225), (230, 130, 30)
WALKER, SCRATCHED = (40, 60, 200), (200, 40, 160)
State = dict[str, jax.Array]


class Cats:
    action_names = ("up", "right", "down", "left", "wait")
    causes = "next_to_cat -> scratched"

    def reset(self, key: jax.Array) -> State:
        row_key, cat_key = jax.random.split(key)
        start, gate = jax.random.randint(row_key, (2,), 5, 8)
        return {
            "at": jnp.array([start, 0]),
            "gate": jnp.array([gate, SIDE - 1]),
            "cats": BOWL + jax.random.randint(cat_key, (CATS, 2), -2, 3),
            "scratched": jnp.array(False),
        }

    def step(
        self, key: jax.Array, state: State, action: jax.Array
    ) -> tuple[State, jax.Array, jax.Array]:
        stroll_key, claw_key = jax.random.split(key)
        at = jnp.clip(state["at"] + jnp.asarray(MOVES)[action], 0, SIDE - 1)
        options = state["cats"][:, None] + MOVES
        liking = -0.2 * jnp.square(options - BOWL).sum(axis=-1) + jnp.array([0, 0, 0, 0, 2])
        cats = options[jnp.arange(CATS), jax.random.categorical(stroll_key, liking)]
        clawed = self.concepts(state)["next_to_cat"] & (jax.random.uniform(claw_key) < 0.2)
        done = jnp.all(at == state["gate"])
        changes = {"at": at, "cats": cats, "scratched": state["scratched"] | clawed}
        return state | changes, jnp.where(done, 1.0, -0.01), done

    def render(self, state: State) -> jax.Array:
        def draw(frame: jax.Array, cell: jax.Array, colour: jax.Array, side: int) -> jax.Array:
            sprite = jnp.tile(colour.astype(jnp.uint8), (side, side, 1))
            corner = cell * TILE + (TILE - side) // 2
            return jax.lax.dynamic_update_slice(frame, sprite, (*corner, 0))

        frame = jnp.tile(jnp.array(GRASS, jnp.uint8), (SIDE * TILE, SIDE * TILE, 1))
        frame = draw(frame, state["gate"], jnp.array(GATE), TILE)
        for cat in state["cats"]:
            frame = draw(frame, cat, jnp.array(CAT), TILE)
        coat = jnp.where(state["scratched"], jnp.array(SCRATCHED), jnp.array(WALKER))
        return draw(frame, state["at"], coat, TILE - 2)

    def concepts(self, state: State) -> dict[str, jax.Array]:
        steps_away = jnp.abs(state["cats"] - state["at"]).sum(axis=1)
        return {"next_to_cat": jnp.any(steps_away <= 1), "scratched": state["scratched"]}
