"""The frame source of a trained agent's episodes."""

import numpy as np
from jaxtyping import Int

from presca_jax.concepts.sources.explorer import Explorer
from presca_jax.concepts.sources.protocol import History
from presca_jax.envs.protocol import State, take

_RUN_STEPS = 16


class PolicyPlay(Explorer):
    """After the episodes come half as many steps of random play, in short runs, so that what is
    learned here stays right there too."""

    def __init__(
        self, random: Explorer, states: State, actions: np.ndarray, length: Int[np.ndarray, " n"]
    ) -> None:
        """The `states` lead with `[episodes, steps + 1]`."""
        super().__init__(random._table, random._seed, steps=0, time_limit=random._time_limit)
        explored, step = random.history, np.arange(actions.shape[1] + 1)
        episode, at = np.nonzero(step <= length[:, None])
        self.followed = self._table.append(take(states, (episode, at)))
        """The agent's own states."""
        acts = np.flatnonzero(at < np.maximum(length, 1)[episode])
        ends = acts + (length[episode[acts]] > 0)  # an agent that gave up at once stays where it is
        own = History(self.followed[acts], self.followed[ends], episode[acts])

        runs = np.arange(len(explored.before)) // _RUN_STEPS
        order = np.random.default_rng(self._seed).permutation(runs[-1] + 1)
        kept = np.flatnonzero(order[runs] <= max(len(episode) // 2, 1024) // _RUN_STEPS)
        renumbered = len(length) + runs[kept] + explored.episode[kept]
        other = History(explored.before[kept], explored.after[kept], renumbered)
        taken = np.concatenate([actions[episode[acts], at[acts]], random.actions[kept]])
        self._played = History(*map(np.append, own, other)), taken
