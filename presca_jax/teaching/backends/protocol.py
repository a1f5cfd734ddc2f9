"""What a teaching needs of whatever follows the preference."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import jax

from presca_jax.agents.agent import Agent, Episodes
from presca_jax.concepts.concept import Classifier
from presca_jax.concepts.learners.protocol import Routes, no_routes
from presca_jax.envs.protocol import State, is_key
from presca_jax.errors import PrescaError
from presca_jax.preferences.language import Clause, Preference
from presca_jax.teaching.behaviour import EpisodeFrames
from presca_jax.teaching.domain import Groundings
from presca_jax.teaching.obstacles import Obstacles
from presca_jax.teaching.pictures import Card
from presca_jax.teaching.why_not import Answer

_NO_ANSWER = "This kind of agent cannot answer that."


class Assessment(NamedTuple):
    """How an agent did."""

    figures: dict[str, Any]
    """For `result.json`: at least `goal_achieved`, `preference_aligned` and `classifier`."""
    films: dict[str, Sequence[EpisodeFrames]]
    """Its episodes `after` it was taught and, in a comparison, `before`."""
    warnings: Sequence[str] = ()
    errors: Mapping[str, Mapping[str, float | None]] = {}
    """The error rates of each learned concept."""
    doubts: Sequence[Card] = ()
    plots: Mapping[str, Any] = {}
    """Matplotlib figures, by file name."""
    agent: Agent | None = None
    """The one that was assessed, if it is a policy in the domain's environment."""
    episodes: Episodes | None = None
    """Those on which that agent was scored."""

    def scores(self) -> dict[str, Any]:
        return self.figures | {"warnings": list(self.warnings)}


class WhyNot(NamedTuple):
    figures: dict[str, Any]
    animation: EpisodeFrames
    """The episode so far, and then the plan that was asked about, or else the agent's own."""
    is_own: bool
    objected: Sequence[int]
    """The animation's steps at which a state first breaks the preference."""


class Backend(Protocol):
    """Made from a `Domain`. `PolicyBackend` supplies all of this but `train`."""

    only_avoids: bool = False
    """Whether `avoid X` is the only clause that it can follow."""
    has_distances: bool = False
    """Whether it can follow `avoid X by N m`."""
    can_explain: bool = False

    def train(self, preference: Preference, groundings: Groundings) -> Agent:
        """A policy in the domain's environment, which recognises concepts by `groundings`.

        They are all the agent's concepts, which may be more than the preference names.
        """
        ...

    def following(self, agent: Agent, preference: Preference, groundings: Groundings) -> Agent:
        """From an agent that it trained, one for another preference. This default trains again."""
        return self.train(preference, groundings)

    def preview(self) -> Sequence[EpisodeFrames]:
        """A few episodes with no preference."""
        ...

    def prepare(self, preference: Preference) -> Iterable[None]:
        """Short steps of the work that needs no concept, taken while the questions are asked."""
        return ()

    def compare(self, preference: Preference, groundings: Groundings) -> Assessment:
        """With the preference, beside a `baseline` without it."""
        ...

    def evaluate(
        self, preference: Preference, groundings: Groundings, seed: int, agent: Agent | None = None
    ) -> Assessment:
        """Of an `agent` that `following` gave, or else of one that it trains. `seed` draws the test
        worlds, if it has such of its own."""
        ...

    def obstacles(self, preference: Preference, groundings: Groundings) -> Obstacles:
        """Where, and for which clauses, no agent could meet the preference."""
        return Obstacles()

    def to_arrays(self, agent: Agent) -> Any:
        """What `agent.save` stores: a pytree of arrays."""
        return {str(at): leaf for at, leaf in enumerate(jax.tree.leaves(agent)) if not is_key(leaf)}

    def from_arrays(self, preference: Preference, groundings: Groundings, arrays: Any) -> Agent:
        """Gets those as nested dicts. This default trains again, for the agent's structure."""
        leaves, structure = jax.tree.flatten(self.train(preference, groundings))
        return jax.tree.unflatten(structure, [arrays.get(str(n), x) for n, x in enumerate(leaves)])

    def can_follow(self, clause: Clause) -> bool:
        return not self.only_avoids or (clause.is_plain and clause.verb == "avoid")

    def check(self, preference: Preference, known: Collection[str]) -> None:
        """Refuses, before any question, what it cannot follow. `known` will have no classifier."""
        return

    def planner(
        self, preference: Preference, name: str, groundings: Groundings
    ) -> Callable[[Classifier], Routes]:
        """What the agent would do under any classifier of `name`, if that is quick to find."""
        return no_routes

    def why_not(
        self, preference: Preference, groundings: Groundings, episode: int, step: int, what: str
    ) -> WhyNot:
        """`what` is an action, or one of the concepts in `groundings`."""
        raise PrescaError(
            f"{_NO_ANSWER} The office robot answers `presca explain --checkpoint=building "
            "--map=office:N --prefer --vocabulary`."
        )

    def answer(
        self,
        agent: Any,
        preference: Preference,
        groundings: Groundings,
        memory: int,
        state: State,
        what: Any,
    ) -> Answer:
        """As `why_not`, for any state of an agent that it trained."""
        raise PrescaError(_NO_ANSWER)
