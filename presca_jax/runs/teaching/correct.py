"""`presca correct`: "that was wrong" about one frame, which makes a new version of the concept."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from presca_jax.concepts.concept import Examples
from presca_jax.concepts.frugal.settings import FrugalSettings
from presca_jax.concepts.names import canonical
from presca_jax.errors import PrescaError, unknown
from presca_jax.runs.config import Config
from presca_jax.runs.progress import progress
from presca_jax.runs.teaching.behaviour import load_behaviour
from presca_jax.runs.teaching.classroom import Classroom, Person
from presca_jax.runs.teaching.conclusion import conclude, groundings_of
from presca_jax.runs.teaching.summary import summarise
from presca_jax.runs.teaching.taught import identity, open_taught
from presca_jax.runs.teaching.world import World
from presca_jax.runs.workdir import Job, Result


class CorrectConfig(Config, frozen=True, kw_only=True):
    checkpoint: str
    step: Annotated[int, msgspec.Meta(ge=0)]
    episode: Annotated[int, msgspec.Meta(ge=0)] = 0
    agent: Literal["after", "before"] = "after"
    concept: str | None = None
    max_questions: Annotated[int, msgspec.Meta(ge=0, le=10_000)] | None = None
    """How many more the frugal learner may ask. Unset: as many as the teaching allowed."""


def correct(config: CorrectConfig, workdir: Path, person: Person | None = None) -> Result:
    source = Path(config.checkpoint)
    taught, preference, concepts = open_taught(source)
    learned = [name for name in preference.concepts if name in concepts]
    if config.concept is None and len(learned) != 1:
        raise PrescaError(f"Say which concept was wrong, with --concept: {', '.join(learned)}.")
    if (name := canonical(config.concept or learned[0])) not in learned:
        raise unknown("learned concept", name, learned)
    films = load_behaviour(source)[config.agent]
    if config.episode >= len(films):
        raise PrescaError(f"There is no episode {config.episode}. Choose 0 to {len(films) - 1}.")
    frames, believed = films[config.episode]
    if config.step >= len(frames):
        raise PrescaError(f"Episode {config.episode} has steps 0 to {len(frames) - 1}.")
    frame, label = frames[config.step], not believed[name][config.step]

    old = concepts.pop(name)
    changes = {"method": old.notes["method"]}
    if person is None and taught.teacher.lower() in ("web", "replay"):  # nobody is there to ask
        changes |= {"teacher": "simulated", "frugal": FrugalSettings(max_questions=0)}
        changes["paper"] = msgspec.structs.replace(taught.paper, repair_rounds=0)
    elif config.max_questions is not None:
        changes["frugal"] = msgspec.structs.replace(
            taught.frugal, max_questions=config.max_questions
        )
    world = World(msgspec.structs.replace(taught, **changes))
    World(taught).save(workdir)
    # The new answer replaces any earlier one about the same frame.
    others = np.any(old.examples.frames != frame, axis=(1, 2, 3))
    earlier = Examples(*(part[others] for part in old.examples))
    earlier |= Examples(frame[None], np.array([label]), np.array([True]))
    chain = tuple(old.notes["chain"])
    if world.causes.chain(name, chain[-1:]) != chain or chain[-1] not in {*concepts, *world.names}:
        chain = (name,)
    groundings = groundings_of((*concepts, *set(preference.concepts) - {name}), concepts)
    with progress("Learning again") as advance:
        classroom = Classroom(world, preference, workdir, lambda: advance(1), person)
        classroom.interview.volunteer(name, frame, label)
        relearned = classroom.learn(chain, groundings, earlier)
    if person:
        person.review()
    return conclude(classroom, concepts, [relearned], workdir)


JOB = Job("correct", CorrectConfig, correct, summarise, inputs=lambda c: identity(c.checkpoint))
