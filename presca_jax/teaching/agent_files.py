"""A taught agent on disk: `agent.npz`, beside the vocabulary `concepts/` that it steers by."""

import dataclasses
import functools
import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import msgspec
import numpy as np
from flax import traverse_util

from presca_jax.agents.agent import Agent
from presca_jax.concepts.concept import FRAMES, OBSERVATIONS, Concept
from presca_jax.concepts.names import canonical
from presca_jax.concepts.sources.explorer import frames_of, observations_of
from presca_jax.concepts.sources.protocol import Frames
from presca_jax.concepts.vocabulary import Vocabulary, steering
from presca_jax.envs.protocol import State, action_bounds, start_states, take
from presca_jax.errors import PrescaError, validated
from presca_jax.nn.programs import Program
from presca_jax.preferences.language import Preference
from presca_jax.storage.files import Format, digest_array, read_npz, write_npz
from presca_jax.teaching.backends.protocol import Backend
from presca_jax.teaching.backends.registry import backend_kind, choose_backend
from presca_jax.teaching.domain import Domain, Groundings, groundings_of
from presca_jax.teaching.experience import Experience
from presca_jax.teaching.settings import AgentSettings, ExplorationSettings

TAUGHT_AGENT = Format("presca taught agent", 2, cure="Teach the agent again, and save it.")
AGENT_FILE, CONCEPTS = "agent.npz", "concepts"
_STARTS = 64
_start_states = Program(start_states, effort="least", static_argnums=(2,))


@dataclasses.dataclass(eq=False)
class Teaching:
    """What an agent was taught, where, and how it did."""

    domain: Domain
    backend: Backend
    preference: Preference
    concepts: Mapping[str, Concept]
    scores: dict[str, Any]
    """Empty until an agent from `following` has been scored."""
    experience: Experience | None = None
    known: Sequence[str] = ()
    """Concepts that it may read from the environment, beside those that the preference names."""

    @property
    def groundings(self) -> Groundings:
        """All the agent's concepts."""
        names = (*self.preference.concepts, *self.concepts, *self.known)
        return groundings_of(names, self.concepts)

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        """For `predict`, which takes no key."""
        return np.random.default_rng(self.domain.seed)


def write_agent(
    folder: Path, teaching: Teaching, policy: Agent, allow_unsettled: Collection[str]
) -> None:
    """Its concepts are the latest versions in the folder."""
    domain, vocabulary = teaching.domain, Vocabulary(folder / CONCEPTS)
    reads = {concept.reads for concept in teaching.concepts.values()}
    has_art = not domain.layout or FRAMES in reads
    about = {
        "preference": str(teaching.preference),
        "concepts": {name: vocabulary.versions(name)[-1] for name in teaching.concepts},
        "known": [name for name in teaching.groundings if name not in teaching.concepts],
        "scores": teaching.scores,
        "seed": domain.seed,
        "agent": msgspec.structs.replace(domain.agent, kind=backend_kind(domain)),
        "exploration": domain.exploration,
        "environment": _interface(domain, has_art),
        "has_observation": hasattr(domain.env, "observation"),
        "first_frames": _digest_of_starts(domain, has_art) if teaching.experience else None,
        "allow_unsettled": list(map(canonical, allow_unsettled)),
    }
    tree = {"policy": teaching.backend.to_arrays(policy), "experience": teaching.experience}
    arrays = {
        jax.tree_util.keystr(at, simple=True, separator="."): np.asarray(leaf)
        for at, leaf in jax.tree.leaves_with_path(tree)
    }
    text = np.frombuffer(msgspec.json.encode(about, enc_hook=lambda x: x.tolist()), np.uint8)
    write_npz(folder / AGENT_FILE, TAUGHT_AGENT, arrays | {"description": text})


def read_agent(folder: Path, env: Any, allow_unsettled: Collection[str]) -> tuple[Teaching, Agent]:
    """Refuses an environment that the agent could not act in."""
    if not (folder / AGENT_FILE).is_file():
        raise PrescaError(
            f"There is no agent in {folder}. Give a folder that agent.save wrote, or the workdir "
            "of a finished `presca teach` of this release."
        )
    tree = traverse_util.unflatten_dict(read_npz(folder / AGENT_FILE, TAUGHT_AGENT), sep=".")
    about = json.loads(tree["description"].tobytes())
    has_art = "frames" in about["environment"]
    unobserved = getattr(env, "unobserved", lambda: env)
    domain = Domain(
        with_own_observation(env) if about["has_observation"] else unobserved(),
        about["seed"],
        validated(ExplorationSettings, about["exploration"]),
        validated(AgentSettings, about["agent"]),
    )
    for part, here in _interface(domain, has_art).items():
        if here != (taught := about["environment"].get(part)):
            raise PrescaError(
                f"The agent in {folder} was taught with other {part}: {taught}. This environment "
                f"has {here}. Give the one that it was taught in, or teach an agent here."
            )
    vocabulary, preference = Vocabulary(folder / CONCEPTS), Preference.parse(about["preference"])
    concepts = {name: vocabulary.load(name, at) for name, at in about["concepts"].items()}
    for name in preference.concepts:
        if not (concept := concepts.get(name)) and name not in domain.names:
            raise PrescaError(f"The agent reads {name} from its environment. This one lacks it.")
        if concept and name not in about.get("allow_unsettled", ()):
            steering([concept], allow_unsettled)
        if concept and concept.reads == OBSERVATIONS:
            continue
        is_other = concept and concept.appearance != domain.appearance
        if concept and is_other and not concept.shares_colours_with(_first_frames(domain)):
            raise PrescaError(f"{concept.misfit(domain.frame_shape)} Teach an agent here.")
    backend, known = (
        choose_backend(domain),
        [n for n in about.get("known", ()) if n in domain.names],
    )
    # What it met holds only for the world that it met it in. In another, it gathers that again.
    is_same = "experience" in tree and about.get("first_frames") == _digest_of_starts(
        domain, has_art
    )
    experience = Experience.from_arrays(tree["experience"]) if is_same else None
    teaching = Teaching(domain, backend, preference, concepts, about["scores"], experience, known)
    return teaching, backend.from_arrays(preference, teaching.groundings, tree.get("policy", {}))


def with_own_observation(env: Any) -> Any:
    """A Gymnasium environment with its observation flattened, unless one was chosen for it."""
    return env.observing() if hasattr(env, "observing") else env


def _interface(domain: Domain, has_art: bool) -> dict[str, str]:
    """All that must stay as it was, in words. A table also holds only for its own maps. Without
    `has_art`, neither the agent nor its concepts read frames, and none is rendered."""
    env: Any = domain.env
    actions = ", ".join(env.action_names)
    if bounds := action_bounds(env):
        actions += " from {} to {}".format(*(bound.tolist() for bound in bounds))
    observations = [str(env.observations)] if hasattr(env, "observations") else []
    if hasattr(env, "observation"):
        seen = jax.eval_shape(lambda: env.observation(env.reset(jax.random.key(0))))
        observations.append(f"arrays {[list(each.shape) for each in jax.tree.leaves(seen)]}")
    parts = {"actions": actions, "observations": ", as ".join(observations) or "only frames"}
    if has_art:
        parts["frames"] = "{}×{} pixels".format(*domain.frame_shape)
    if backend_kind(domain) == "table":
        digest = _digest_of_starts(domain, has_art)
        parts["maps"] = f"{getattr(env, 'num_states', 'unnumbered')} states, of digest {digest}"
    return parts


def _starts(domain: Domain) -> State:
    starts = _start_states(domain.table.env, jax.random.key(0), _STARTS)
    return take(jax.device_get(starts), slice(_STARTS))


def _first_frames(domain: Domain) -> Frames:
    return frames_of(domain.env, _starts(domain))


def _digest_of_starts(domain: Domain, has_art: bool) -> str:
    if has_art:
        return digest_array(_first_frames(domain))
    return digest_array(observations_of(domain.env, domain.layout, _starts(domain)))
