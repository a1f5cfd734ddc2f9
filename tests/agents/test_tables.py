"""Tables obey every form of the language, and follow a new preference with no training."""

import functools
import warnings

import jax
import numpy as np
import pytest

import presca_jax
from launch.plain_reading import violations
from launch.random_preferences import sample_preference
from presca_jax import PrescaError
from presca_jax.agents.table.planning import GIVE_UP
from presca_jax.errors import PrescaWarning
from presca_jax.preferences.language import Preference
from presca_jax.teaching import scoring
from presca_jax.teaching.backends import table
from presca_jax.teaching.domain import Domain
from presca_jax.teaching.settings import AgentSettings, ExplorationSettings
from tests.support.strip import MOVES, Strip

NAMES, KEY = ("mud", "lava", "key"), jax.random.key(0)
KNOWN = dict.fromkeys(NAMES)
YARD = (".m.G", "k#l.", "....")


def backend_of(env, **settings):
    chosen = AgentSettings(**{"max_steps": 60, "episodes": 32} | settings)
    return table.TableBackend(Domain(env, 0, ExplorationSettings(steps=4000), chosen))


def cells_of(backend, agent):
    """The letters along its route in a world with no chance, or `None` if it gives up."""
    graph, memory, cells = backend.domain.graph, 0, np.ravel(backend.domain.env.cells)
    route = [graph.starts[0]]
    while not graph.terminal[at := route[-1]] and len(route) < 60:
        memory = agent.automaton.next_memory[memory, agent.shaping.symbols[at]]
        if (action := agent.actions[at, memory]) == GIVE_UP:
            return None
        route.append(graph.next_index[at, 0, action])
    return "".join(map(chr, cells[route]))


@functools.cache
def all_routes(rows, steps):
    """The letters along every way to the goal of up to so many steps."""
    ends, found = {((0, 0), rows[0][0])}, set()
    for _ in range(steps):
        moved = set()
        for at, letters in ends:
            for to in map(tuple, (at + MOVES).clip(0, (len(rows) - 1, len(rows[0]) - 1)).tolist()):
                to = at if rows[to[0]][to[1]] == "#" else to
                moved.add((to, letters + rows[to[0]][to[1]]))
        found |= {letters for _, letters in moved if letters[-1] == "G"}
        ends = {each for each in moved if each[1][-1] != "G"}
    return sorted(found)


def badness(preference, letters):
    """Violations of hard clauses after the start, those of `if possible`, and reward lost."""
    trace = [{name for name in NAMES if name[0] == letter} for letter in letters]
    counts = [(clause, violations(clause, trace)) for clause in preference.clauses]
    return (
        sum(count for clause, count in counts if clause.is_hard),
        sum(count for clause, count in counts if not clause.is_hard and clause.cost is None),
        len(letters) + sum(count * (clause.cost or 0) for clause, count in counts),
    )


@pytest.mark.parametrize(
    "rows", [YARD, pytest.param((".mk", "lm.", ".lG"), marks=pytest.mark.slow)]
)
def test_no_route_is_better_than_the_planned_one(rows):
    backend, rng, outcomes = backend_of(Strip(*rows), discount=0.999), np.random.default_rng(0), []
    endings = [{}, {}, {}, {"is_hard": False}, *({"is_hard": False, "cost": w} for w in (1.5, 6.5))]
    for _ in range(40):
        drawn = sample_preference(rng, NAMES, steps=(0, 6)).clauses
        preference = Preference(tuple(each._replace(**rng.choice(endings)) for each in drawn))
        best = min(badness(preference, letters) for letters in all_routes(rows, 9))
        found = cells_of(backend, backend.following(None, preference, KNOWN))
        outcomes.append(found is None)
        if found is None:
            assert best[0] > 0, preference
        else:
            own = badness(preference, found)
            assert found[-1] == "G" and own[0] == 0 and own <= best, preference
    assert 0 < sum(outcomes) < 20


@pytest.mark.parametrize(
    ("prefer", "route"),
    [
        ("avoid mud at cost 3.5", ".m.G"),
        ("avoid mud at cost 4.5", ".k...l.G"),
        ("visit key at cost 1.5", ".m.G"),
        ("visit key at cost 2.5", ".k.m.G"),
        ("visit lava within 3 steps and avoid mud if possible", ".m.l.G"),
        ("visit lava within 2 steps", None),
        ("visit key and visit not (key or mud) at most 2 times and avoid lava", ".k.....G"),
    ],
)
@pytest.mark.parametrize("is_learned", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_planning_and_q_learning_weigh_a_price_against_the_detour(
    prefer, route, is_learned, monkeypatch
):
    monkeypatch.setattr(table, "_FEW_MEMORIES", 100 * is_learned)
    backend, preference = backend_of(Strip(*YARD), discount=0.999), Preference.parse(prefer)
    found = cells_of(backend, backend.train(preference, KNOWN))
    assert (found and badness(preference, found)) == (route and badness(preference, route))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prefer", "expected"),
    [
        ("visit key within 30 steps and avoid mud after key", 0),
        ("visit mud at most 0 times if possible", 0),
        ("avoid mud at cost 50", 0),
        ("avoid mud at cost 0.1", 1),
    ],
)
def test_under_chance(prefer, expected):
    backend = backend_of(Strip("k.", "m.", "G.", slip=0.1))
    found = backend.trial(Preference.parse(prefer), KNOWN)
    assert found.episodes.achieved.all() and np.median(found.violations) == expected
    assert not found.warnings()


def test_the_clauses_at_fault_are_named_and_so_is_a_start_that_breaks_one():
    def messages(env, prefer):
        return backend_of(env).obstacles(Preference.parse(prefer), KNOWN).messages

    assert not messages(Strip(*YARD), "avoid mud and avoid lava and avoid key at cost 1")
    (both,) = messages(
        Strip(*YARD), "avoid lava and avoid mud and visit mud at most 3 times and avoid key"
    )
    assert both.endswith("every way to the goal breaks `avoid mud` or `avoid key`.")
    (late,) = messages(Strip(*YARD), "visit key and visit lava within 2 steps if possible")
    assert late.endswith("breaks `visit lava within 2 steps`.")
    (start,) = messages(Strip(*YARD), "always mud")
    assert start.startswith("The start already breaks `always mud`")
    with pytest.warns(PrescaWarning, match="start already breaks `avoid mud` in episode 0, 1"):
        backend = backend_of(Strip("m.G"))
        found = backend.evaluate(Preference.parse("avoid lava and avoid mud"), KNOWN, 0)
    assert found.figures["broken_at_start"] == list(range(32)) and len(found.warnings) == 1
    assert found.figures["episodes"][0]["broken_at_start"]


def test_the_starts_that_are_examined_are_those_that_are_scored():
    backend = backend_of(presca_jax.envs.make("tests.support.garden:Garden"))
    played = scoring.scored_episodes(backend.domain, backend.following(None, Preference(), {}))
    starts = scoring.scored_starts(backend.domain)
    for first, each in zip(*map(jax.tree.leaves, (starts, played.states)), strict=True):
        np.testing.assert_array_equal(first, each[:, 0])


def test_long_deadlines_share_a_clock():
    prefer = "visit key within 200 steps and visit lava within 150 steps and avoid mud until key"
    backend = backend_of(Strip(*YARD))
    agent = backend.train(Preference.parse(prefer), KNOWN)
    assert agent.actions.shape[1] == 202 * 4 and len(cells_of(backend, agent)) == 8


def test_an_agent_follows_any_preference_over_its_concepts(tmp_path, monkeypatch):
    env, brief = Strip(*YARD), {"exploration": {"steps": 4000}, "agent": {"baseline": False}}
    mud = presca_jax.learn("mud", env, exploration=brief["exploration"])
    agent = presca_jax.teach(env, "visit key", [mud], known="key", **brief)
    monkeypatch.setattr(table, "q_learning", None)
    agent.following("avoid mud").save(tmp_path)
    loaded = presca_jax.load_agent(tmp_path, env)
    assert (agent.preference, loaded.preference) == ("visit key", "avoid mud")
    assert (loaded.scores["preference_aligned"], loaded.scores["mean_return"]) == (1, 14)
    with warnings.catch_warnings(action="error"):
        other = loaded.following("visit mud before key")
    assert (other.scores["preference_aligned"], other.scores["mean_return"]) == (1, 18)
    assert other.act(KEY, other.start(), env.reset(KEY))[0] == 1
    with pytest.warns(PrescaWarning, match="breaks `avoid mud` or `avoid key`"):
        assert loaded.following("avoid mud and avoid key").scores["gave_up"] == 1
    for prefer, cause in (
        ("avoid (mud or lava)", r"(?s)Unknown concept 'lava'.*given or taught.*\n {16}\^"),
        ("visit mud and always not mud", "contradicts itself"),
        ("avoid mud by 2 m", "Only a robot"),
    ):
        with pytest.raises(PrescaError, match=cause):
            loaded.following(prefer)


@pytest.mark.slow
def test_evaluate_takes_another_preference(tmp_path):
    taught = presca_jax.run(
        "teach",
        env="tests.support.strip:blocked",
        prefer="avoid mud",
        known="mud",
        workdir=tmp_path / "a",
    )
    asked = functools.partial(presca_jax.run, "evaluate", checkpoint=taught.workdir)
    result = asked(prefer="visit mud within 2 steps", workdir=tmp_path / "b").result
    assert (result["preference"], result["preference_aligned"]) == ("visit mud within 2 steps", 1)
    with pytest.raises(PrescaError, match="given or taught"):
        asked(prefer="avoid lava", workdir=tmp_path / "c")


@pytest.mark.parametrize("discount", [0.5, 0.99])
def test_planning_gives_the_table_that_q_learning_reaches(discount):
    """At the lower discount, a goal 20 steps away is worth a millionth."""
    backend = backend_of(presca_jax.envs.make("minecraft"), discount=discount)
    preference, graph = Preference.parse("avoid in_storage_area"), backend.domain.graph
    planned = backend.train(preference, {"in_storage_area": None})
    backend.domain.is_as_in_the_paper = True
    learned = backend.train(preference, {"in_storage_area": None})
    alive = graph.reached & ~graph.terminal
    np.testing.assert_array_equal(planned.actions[alive], learned.actions[alive])
