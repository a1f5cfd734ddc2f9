"""The tabular agent of a domain, and what exact planning can say about it."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from presca_jax.agents.agent import Episodes
from presca_jax.agents.shaping import Limits, Shaping, reward_scale
from presca_jax.agents.table.limits import with_limits
from presca_jax.agents.table.planning import best_routes, cleanest_routes
from presca_jax.agents.table.q_learning import TableAgent, q_learning
from presca_jax.concepts.concept import Classifier
from presca_jax.concepts.learners.protocol import Routes
from presca_jax.concepts.names import canonical
from presca_jax.concepts.sources.explorer import frames_of
from presca_jax.envs.protocol import State, take
from presca_jax.envs.state_graph import MAX_STATES, fits_a_table
from presca_jax.errors import PrescaError, unknown
from presca_jax.explanations import contrast
from presca_jax.nn.cores import other_cores
from presca_jax.preferences.automaton import compile_preference, to_symbols
from presca_jax.preferences.language import Preference
from presca_jax.teaching.backends.policy import PolicyBackend
from presca_jax.teaching.backends.protocol import Assessment, WhyNot
from presca_jax.teaching.behaviour import EpisodeFrames
from presca_jax.teaching.domain import Domain, Flags, Groundings
from presca_jax.teaching.scoring import scored_episodes

_FEW_MAPS = 100


class TableBackend(PolicyBackend):
    can_explain = True

    def __init__(self, domain: Domain) -> None:
        if not fits_a_table(domain.env):
            raise PrescaError(
                f"A tabular agent needs state_index(state), num_states up to {MAX_STATES:,}, a "
                "goal and discrete actions."
            )
        super().__init__(domain)

    def check(self, preference: Preference, known: Any) -> None:
        _ = self.domain.graph  # the search refuses a faulty state_index

    def train(self, preference: Preference, groundings: Groundings) -> TableAgent:
        domain, names = self.domain, preference.concepts
        return self._learn(
            preference, {n: domain.holds_everywhere(n, groundings[n]) for n in names}
        )

    def to_arrays(self, agent: Any) -> Any:
        return {"q": agent.q, "shaping": agent.shaping._replace(automaton=None)}

    def from_arrays(
        self, preference: Preference, groundings: Groundings, arrays: Any
    ) -> TableAgent:
        parts = arrays["shaping"]
        limits = Limits(**{"unavoidable": None} | parts["limits"])
        shaping = Shaping(compile_preference(preference), **parts | {"limits": limits})
        return TableAgent(arrays["q"], shaping)

    def shape_rewards(self, preference: Preference, believed: Mapping[str, Flags]) -> Shaping:
        automaton, graph = compile_preference(preference), self.domain.graph
        symbols = to_symbols(preference, believed, graph.reached.shape)
        # Chance may lead to a state that the search never saw. Nothing is known to be safe there.
        symbols = np.where(graph.reached, symbols, automaton.worst)
        return Shaping(automaton, symbols, self.domain.agent.penalty or reward_scale(graph))

    def compare(self, preference: Preference, groundings: Groundings) -> Assessment:
        """A table is quick to fill, so the concepts are also tried on unseen maps."""
        if not (unseen := self.domain.unseen()):
            return super().compare(preference, groundings)
        other, count = TableBackend(unseen[0]), unseen[1]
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

        @functools.cache
        def others() -> dict[str, Flags]:
            rest = set(preference.concepts) - {name}
            return {other: domain.holds_everywhere(other, groundings[other]) for other in rest}

        def plan(classifier: Classifier) -> Routes:
            believed = others() | {name: domain.holds_everywhere(name, classifier)}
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

    def why_not(
        self, preference: Preference, groundings: Groundings, episode: int, step: int, what: str
    ) -> WhyNot:
        domain, name = self.domain, self._queried(what, groundings)
        believed = {n: domain.holds_everywhere(n, each) for n, each in groundings.items()}
        agent = self._learn(preference, {n: believed[n] for n in preference.concepts})
        past = self._states_until(agent, episode, step)
        figures, found = self._contrast(agent, preference, believed, 0, past, name)
        shown = found.asked if found.is_possible and not found.is_own else found.own
        visited = np.concatenate([past[:-1], shown.states])
        frames = frames_of(domain.env, take(domain.graph.states, visited))
        film = EpisodeFrames(frames, {n: believed[n][visited] for n in preference.concepts})
        first_times = np.unique(np.where(shown.objects, shown.states, -1), return_index=True)[1]
        objected = step + np.sort(first_times[shown.objects[first_times]])
        return WhyNot(figures, film, shown is found.own, objected.tolist())

    def answer(
        self,
        agent: Any,
        preference: Preference,
        groundings: Groundings,
        memory: int,
        state: State,
        what: str | int,
    ) -> dict[str, Any]:
        name, now = self._queried(what, groundings), self._indices(take(state, None))
        if not self.domain.graph.reached[now].all():
            raise PrescaError("The search never met this state, so no exact plan starts from it.")
        believed = {n: self.domain.holds_everywhere(n, each) for n, each in groundings.items()}
        return self._contrast(jax.device_get(agent), preference, believed, memory, now, name)[0]

    def _queried(self, what: Any, groundings: Groundings) -> str:
        """An action may also be given by its number."""
        actions = [canonical(name) for name in self.domain.env.action_names]
        is_number = not isinstance(what, str) and what in range(len(actions))
        name = actions[what] if is_number else canonical(str(what))
        if name not in (*groundings, *actions):
            raise unknown("action or concept", str(what), (*groundings, *actions))
        return name

    def _contrast(
        self,
        agent: TableAgent,
        preference: Preference,
        believed: Mapping[str, Flags],
        memory: int,
        past: np.ndarray,
        name: str,
    ) -> tuple[dict[str, Any], contrast.Contrast]:
        domain, names = self.domain, self.domain.env.action_names
        actions = {canonical(name): index for index, name in enumerate(names)}
        found = contrast.contrast(
            domain.graph,
            agent.shaping,
            np.asarray(agent.q),
            past,
            believed[name] if name in believed else actions[name],
            discount=domain.agent.discount,
            steps=domain.agent.max_steps - len(past) + 1,
            memory=memory,
        )

        def describe(plan: contrast.AgentPlan) -> dict[str, Any]:
            return {
                "actions": [names[action] for action in plan.actions],
                "concepts": contrast.outline(plan, believed),
                "reward": round(plan.reward, 4),
                "reaches_goal": plan.reaches_goal,
            }

        deed = f"go for {name}" if name in believed else f"choose {name}"
        figures = {
            "text": contrast.sentence(found, deed, preference, believed),
            "chosen": names[found.own.actions[0]] if found.own.actions else "give up",
            "queried": name,
            "plan": describe(found.own),
            "alternative": describe(found.asked) if found.is_possible else None,
            "would_without_preference": found.is_due_to_preference,
        }
        return figures, found

    def _learn(self, preference: Preference, believed: Mapping[str, Flags]) -> TableAgent:
        domain, settings = self.domain, self.domain.agent
        shaping = self.shape_rewards(preference, believed)
        is_priced = settings.penalty is not None
        if preference.clauses:
            shaping = with_limits(
                domain.graph, shaping, discount=settings.discount, is_priced=is_priced
            )
        key = jax.random.key(domain.seed)
        q = q_learning(domain.table.env, domain.graph, shaping, key, discount=settings.discount)
        return TableAgent(q, shaping)

    def _states_until(self, agent: TableAgent, episode: int, step: int) -> np.ndarray:
        episodes = scored_episodes(self.domain, agent)
        if episode >= (count := len(episodes.length)):
            raise PrescaError(f"There is no episode {episode}. Choose 0 to {count - 1}.")
        if step >= (length := episodes.length[episode] + episodes.gave_up[episode]):
            raise PrescaError(f"In episode {episode} the agent acts at steps 0 to {length - 1}.")
        past = self._indices(take(episodes.states, (episode, slice(step + 1))))
        if not self.domain.graph.reached[past].all():
            raise PrescaError(
                "Chance took this episode through a state too rare for the search to have found, "
                "so no exact plan starts from it. Ask about an earlier step or another episode."
            )
        return past

    def _indices(self, states: State) -> np.ndarray:
        return np.asarray(jax.vmap(self.domain.table.env.state_index)(states), np.int32)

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
