"""The tabular agent of a domain, and what exact planning can say about it."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import jax
import numpy as np

from presca_jax.agents.agent import Episodes
from presca_jax.agents.shaping import Shaping, reward_scale
from presca_jax.agents.table.limits import check_size, ways_to_goal, with_limits
from presca_jax.agents.table.planning import (
    TableAgent,
    best_routes,
    cleanest_routes,
    greedy,
    optimal_policy,
)
from presca_jax.agents.table.q_learning import q_learning
from presca_jax.concepts.concept import Classifier
from presca_jax.concepts.learners.protocol import Routes
from presca_jax.envs.protocol import State, steps_on_host, take
from presca_jax.envs.state_graph import MAX_STATES, fits_a_table
from presca_jax.errors import PrescaError
from presca_jax.explanations import contrast
from presca_jax.nn.cores import other_cores
from presca_jax.nn.programs import program
from presca_jax.preferences.automaton import compile_preference, register_sizes, to_symbols
from presca_jax.preferences.language import Preference
from presca_jax.storage import migrations
from presca_jax.teaching import scoring
from presca_jax.teaching.backends.policy import PolicyBackend
from presca_jax.teaching.backends.protocol import Assessment
from presca_jax.teaching.domain import Domain, Flags, Groundings
from presca_jax.teaching.obstacles import blocked_ways
from presca_jax.teaching.why_not import Asked, Moment

_FEW_MAPS, _FEW_STATES = 100, 200_000
_FEW_MEMORIES = 2
"""As many as the paper's preferences have, which Q-learning solves. It tries each action with each
memory many times, so a table with more is planned even for the paper's methods."""


class TableBackend(PolicyBackend):
    def __init__(self, domain: Domain) -> None:
        if not fits_a_table(domain.env):
            raise PrescaError(
                f"A tabular agent needs state_index(state), num_states up to {MAX_STATES:,}, a "
                "goal and discrete actions."
            )
        super().__init__(domain)
        self._believed: dict[str, tuple[Classifier | None, Flags]] = {}

    def check(self, preference: Preference, known: Any) -> None:
        """The search of the states also refuses a faulty `state_index`."""
        check_size(self.domain.graph, math.prod(register_sizes(preference).values()))

    def train(self, preference: Preference, groundings: Groundings) -> TableAgent:
        return self._solve(preference, groundings, may_plan=not self.domain.is_as_in_the_paper)

    def following(self, agent: Any, preference: Preference, groundings: Groundings) -> TableAgent:
        return self._solve(preference, groundings, may_plan=True)

    def to_arrays(self, agent: Any) -> Any:
        return {"actions": agent.actions, "symbols": agent.shaping.symbols}

    def from_arrays(
        self, preference: Preference, groundings: Groundings, arrays: Any
    ) -> TableAgent:
        arrays = migrations.table_agent(arrays)
        shaping = Shaping(compile_preference(preference), arrays["symbols"], 0.0)
        return TableAgent(arrays["actions"], shaping)

    def shape_rewards(self, preference: Preference, believed: Mapping[str, Flags]) -> Shaping:
        automaton, graph = compile_preference(preference), self.domain.graph
        symbols = to_symbols(preference, believed, graph.reached.shape)
        # Chance may lead to a state that the search never saw. Nothing is known to be safe there.
        symbols = np.where(graph.reached, symbols, automaton.worst)
        return Shaping(automaton, symbols, self.domain.agent.penalty or reward_scale(graph))

    @functools.cached_property
    def _unseen(self) -> "tuple[TableBackend, int] | None":
        unseen = self.domain.unseen()
        return unseen and (TableBackend(unseen[0]), unseen[1])

    def prepare(self, preference: Preference) -> Iterator[None]:
        """Solves and plays with concepts that never hold, on the maps and then on unseen ones."""
        if steps_on_host(self.domain.env):
            return
        more = [self._unseen[0]] if self._unseen and self._unseen[1] <= _FEW_MAPS else []
        for backend in (self, *more):
            graph = backend.domain.graph
            yield
            if not graph.is_deterministic or len(graph.reached) > _FEW_STATES:
                return
            never = dict.fromkeys(preference.concepts, np.zeros_like(graph.reached))
            agent = backend._agent(preference, backend.shape_rewards(preference, never), True)
            yield
            scoring.scored_episodes(backend.domain, agent)
            yield

    def compare(self, preference: Preference, groundings: Groundings) -> Assessment:
        """A table is quick to fill, so the concepts are also tried on unseen maps."""
        if not self._unseen:
            return super().compare(preference, groundings)
        other, count = self._unseen
        try_unseen = functools.partial(other.trial, preference, groundings, finds_blocks=False)
        with other_cores() as submit:
            # Ctrl-C must wait for what another thread has begun, so only short work goes there.
            elsewhere = submit(try_unseen).result if count <= _FEW_MAPS else try_unseen
            found, trial = super().compare(preference, groundings), elsewhere()
        scores = {**trial.shares(), "maps": count, "classifier": trial.worst_errors()}
        return found._replace(figures=found.figures | {"unseen": scores})

    def planner(
        self, preference: Preference, name: str, groundings: Groundings
    ) -> Callable[[Classifier], Routes]:
        domain, settings = self.domain, self.domain.agent
        preference = preference.within({name, *groundings})

        def plan(classifier: Classifier) -> Routes:
            believed = self._everywhere(preference.concepts, {**groundings, name: classifier})
            graph, shaping = domain.graph, self.shape_rewards(preference, believed)
            best = best_routes(graph, shaping, discount=settings.discount, steps=settings.max_steps)
            blocking = np.zeros(0, int)
            if not best.is_clean.all():
                cleanest = cleanest_routes(graph, shaping, steps=settings.max_steps)
                blocking = np.unique(cleanest.states[cleanest.violates])
            followed = np.unique(best.states)
            ids = domain.table.number(take(graph.states, np.append(followed, blocking)))
            return Routes(*np.split(ids, [len(followed)]))

        return plan

    def _contrast(
        self, agent: Any, groundings: Groundings, asked: Asked, moment: Moment
    ) -> contrast.Contrast:
        domain, (index,) = self.domain, self._indices(take(moment.state, None))
        if not domain.graph.reached[index]:
            raise PrescaError(
                "The search never met this state, which chance may have made too rare, so no exact "
                "plan starts from it. Ask about an earlier step or another episode."
            )
        agent, is_concept = jax.device_get(agent), asked.action is None
        wanted = self._everywhere([asked.name], groundings) if is_concept else {}
        return contrast.exact_contrast(
            domain.graph,
            agent.shaping,
            agent.actions,
            int(index),
            moment.memory,
            wanted[asked.name] if asked.action is None else int(asked.action),
            discount=domain.agent.discount,
            steps=moment.steps_left,
        )

    def _solve(
        self, preference: Preference, groundings: Groundings, *, may_plan: bool
    ) -> TableAgent:
        shaping = self.shape_rewards(preference, self._everywhere(preference.concepts, groundings))
        return self._agent(preference, shaping, may_plan)

    def _agent(self, preference: Preference, shaping: Shaping, may_plan: bool) -> TableAgent:
        """Under chance the graph holds only a few outcomes, so Q-learning must try many more.
        Without it, planning gives the table that Q-learning would reach."""
        domain, graph, discount = self.domain, self.domain.graph, self.domain.agent.discount
        if preference.clauses:
            is_priced = domain.agent.penalty is not None
            shaping = with_limits(graph, shaping, discount=discount, is_priced=is_priced)
        if graph.is_deterministic and (may_plan or len(shaping.automaton.owed) > _FEW_MEMORIES):
            actions = optimal_policy(graph, shaping, discount)
        else:
            key = jax.random.key(domain.seed)
            actions = greedy(q_learning(domain.table.env, graph, shaping, key, discount=discount))
        return TableAgent(actions, shaping._replace(limits=None))

    def _everywhere(self, names: Iterable[str], groundings: Groundings) -> dict[str, Flags]:
        """Each classifier looks at every state once, however many preferences name it."""
        found = {}
        for name in names:
            classifier, kept = groundings[name], self._believed.get(name)
            if not kept or kept[0] is not classifier:
                kept = classifier, self.domain.holds_everywhere(name, classifier)
            self._believed[name], found[name] = kept, kept[1]
        return found

    def _blocked_ways(
        self, preference: Preference, groundings: Groundings, starts: State
    ) -> list[str]:
        graph, rows = self.domain.graph, self._indices(starts)
        whole = self.shape_rewards(preference, self._everywhere(preference.concepts, groundings))
        begins_well = whole.automaton.hard_violations[0, whole.symbols[rows]] == 0

        @functools.cache
        def is_blocked(part: Preference) -> Flags:
            shaping = self.shape_rewards(part, self._everywhere(part.concepts, groundings))
            memory = shaping.automaton.next_memory[0, shaping.symbols[rows]]
            return ways_to_goal(graph, shaping)[1][memory, rows] & begins_well

        return list(blocked_ways(preference, is_blocked, is_certain=graph.is_deterministic))

    def _indices(self, states: State) -> np.ndarray:
        return np.asarray(_state_indices(self.domain.table.env, states), np.int32)

    def _beliefs(
        self, agent: Any, preference: Preference, name: str, classifier: Classifier
    ) -> tuple[State, Flags]:
        graph, bit = self.domain.graph, preference.concepts.index(name)
        rows = np.flatnonzero(graph.reached)
        return take(graph.states, rows), agent.shaping.symbols[rows] >> bit & 1 == 1

    def _blocks(self, agent: Any, played: Episodes) -> tuple[list[int], State]:
        starts = self._indices(take(played.states, (slice(None), 0)))
        graph = self.domain.graph._replace(starts=starts)
        route = cleanest_routes(graph, agent.shaping, steps=self.domain.agent.max_steps)
        blocking = take(graph.states, np.unique(route.states[route.violates]))
        return np.flatnonzero(~route.is_clean).tolist(), blocking


@program(effort="least")
def _state_indices(env: Any, states: State) -> jax.Array:
    return jax.vmap(env.state_index)(states)
