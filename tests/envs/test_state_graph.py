import jax
import jax.numpy as jnp
import numpy as np

from presca_jax.preferences.language import Preference
from presca_jax.teaching.backends.table import TableBackend
from presca_jax.teaching.domain import Domain
from presca_jax.teaching.settings import AgentSettings, ExplorationSettings


class Ledge:
    """Cells 0 to 9 in a row. A step slips, one time in thirty, to the cell's own pit."""

    action_names = ("on", "wait")
    num_states = 21

    def reset(self, key):
        return jnp.int32(0)

    def step(self, key, state, action):
        moved = jnp.minimum(state % 10 + (action == 0), 9)
        return moved + 10 * (jax.random.uniform(key) < 1 / 30), jnp.float32(-1), moved == 9

    def state_index(self, state):
        return state

    def render(self, state):
        return jnp.full((8, 8, 3), state, jnp.uint8)

    def concepts(self, state):
        return {"in_pit": state >= 10}


def test_rare_outcomes_are_found_and_an_unreached_state_is_not_taken_for_safe():
    domain = Domain(Ledge(), 0, ExplorationSettings(), AgentSettings())
    assert domain.graph.reached.tolist() == [True] * 20 + [False]
    believed = {"in_pit": domain.holds_everywhere("in_pit", None)}
    for text, unreached in (("avoid in_pit", 1), ("visit in_pit", 0)):
        shaping = TableBackend(domain).shape_rewards(Preference.parse(text), believed)
        np.testing.assert_array_equal(shaping.symbols, [0] * 10 + [1] * 10 + [unreached])
