"""What ends a teaching or a correction: store the concepts, try the agent, draw the pictures."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

from presca_jax.concepts.concept import Concept, Outcome
from presca_jax.concepts.explorer import frames_of
from presca_jax.concepts.interview import read_answers
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.envs.protocol import take
from presca_jax.nn.cores import other_cores
from presca_jax.runs.progress import progress
from presca_jax.runs.teaching import pictures, summary
from presca_jax.runs.teaching.behaviour import save_behaviour
from presca_jax.runs.teaching.classroom import Classroom
from presca_jax.runs.teaching.scoring import RATES, try_agent
from presca_jax.runs.teaching.world import Groundings, groundings_of
from presca_jax.runs.workdir import Result

FAILURES = ("not_separable", "unreliable_teacher", "unanswered")
_DOUBTS, _FEW_MAPS = 12, 100


def conclude(
    classroom: Classroom,
    stored: dict[str, Concept],
    taught: list[tuple[Concept, Outcome]],
    workdir: Path,
) -> Result:
    world, preference = classroom.world, classroom.preference
    answers = read_answers(workdir)
    concepts = stored | {concept.name: concept for concept, _ in taught}
    sources = dict.fromkeys(stored, "vocabulary") | {
        concept.name: "taught" for concept, _ in taught
    }
    result: Result = {
        "preference": str(preference),
        "goal_achieved": None,
        "preference_aligned": None,
        "label_queries": sum(entry["kind"] == "label" for entry in answers),
        "patch_queries": sum(entry["kind"] == "box" for entry in answers),
        "baseline": None,
        "classifier": dict.fromkeys(RATES),
        "concepts": {name: {"source": sources[name], **concepts[name].notes} for name in concepts},
        "warnings": [],
        **({"participant": world.config.participant} if world.config.participant else {}),
    }
    doubts = []
    for concept, outcome in taught:
        verdict: str = outcome.verdict
        if verdict not in FAILURES and len(refused := concept.overruled_corrections()):
            verdict = result["concepts"][concept.name]["verdict"] = "overruled"
            doubts += [pictures.Card(frame, f"{concept.name}?", verdict) for frame in refused]
        if verdict in FAILURES:
            result["failure"] = summary.verdict_message(concept.name, verdict, concept.causes)
        elif verdict != "learned":
            result["warnings"].append(
                summary.verdict_message(concept.name, verdict, concept.causes)
            )
        if len(outcome.doubts):
            frames = world.explorer.frames(outcome.doubts)
            why = outcome.verdict.replace("_", " ")
            doubts += [pictures.Card(frame, f"{concept.name}?", why) for frame in frames]

    if "failure" not in result:
        groundings = groundings_of(preference.concepts, concepts)
        result["concepts"] |= {n: {"source": "known"} for n in groundings if n not in concepts}
        if world.is_office:
            from presca_jax.runs.teaching import office  # matplotlib is slow to load

            result |= office.try_robots(world, str(preference), groundings, workdir)
        else:
            doubts += _try_agents(classroom, groundings, result, workdir)
    for concept in concepts.values():
        _store(concept, result, world.config.vocabulary, workdir)
    if answers:
        pictures.save_picture(workdir / "questions.png", pictures.draw_questions(workdir, answers))
    if doubts:
        sheet = pictures.draw_sheet("Frames in doubt", doubts, columns=6, side_px=168)
        pictures.save_picture(workdir / "doubts.png", sheet)
    drawn = ("routes.png", "behaviour.gif", "questions.png", "doubts.png")
    return result | {"pictures": [name for name in drawn if (workdir / name).exists()]}


def _try_agents(
    classroom: Classroom, groundings: Groundings, result: Result, workdir: Path
) -> list[pictures.Card]:
    """Adds the scores to `result`, and returns the frames that block the way to a goal."""
    world, preference = classroom.world, classroom.preference
    unseen = world.unseen()
    try_unseen = functools.partial(try_agent, unseen, preference, groundings, finds_blocks=False)  # type: ignore[arg-type]
    with progress("Training the agent", total=3) as advance, other_cores() as submit:
        # Ctrl-C must wait for what another thread has begun, so only short work goes there.
        is_short = unseen and world.config.unseen_maps <= _FEW_MAPS
        elsewhere = submit(try_unseen).result if is_short else try_unseen
        before = try_agent(world, preference, None)
        advance(1)
        after = try_agent(world, preference, groundings)
        advance(1)
        result |= after.shares() | {"baseline": before.shares(), "classifier": after.worst_errors()}
        played = {"before": before.episodes, "after": after.episodes}
        films = save_behaviour(workdir, world, groundings, played)
        pictures.save_animation(workdir / "behaviour.gif", str(preference), films)
        if unseen:
            trial = elsewhere()
            scores: dict[str, Any] = {
                "maps": unseen.config.maps,
                "classifier": trial.worst_errors(),
            }
            result["unseen"] = trial.shares() | scores
    for name, errors in after.errors.items():
        result["concepts"][name] |= errors
    result["blocked_maps"] = after.blocked
    result["warnings"] += after.warnings()
    if not after.warnings():
        return []
    frames = frames_of(world.env, take(after.doubted, slice(_DOUBTS)))
    caption = "blocks the goal" if after.blocked else "breaks the preference"
    return [pictures.Card(frame, caption) for frame in frames]


def _store(concept: Concept, result: Result, shared: str | None, workdir: Path) -> None:
    about = result["concepts"][concept.name]
    is_new, verdict = about["source"] == "taught", about.get("verdict")
    if verdict in FAILURES:
        return
    if is_new:
        concept = dataclasses.replace(concept, notes={k: about[k] for k in about if k != "source"})
    Vocabulary(workdir / "concepts").add(concept)
    is_guess = verdict == "undecided" and not concept.examples.is_correction.any()
    if shared and is_new and (is_guess or verdict == "overruled"):
        result["warnings"].append(f"{concept.name} was not added to the vocabulary.")
    elif shared and is_new:
        Vocabulary(shared).add(concept)
