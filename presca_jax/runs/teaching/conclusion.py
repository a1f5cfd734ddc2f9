"""What ends a teaching or a correction: store the concepts, try the agent, draw the pictures."""

import dataclasses
from pathlib import Path

from presca_jax.concepts.concept import Concept
from presca_jax.concepts.learners.protocol import Outcome
from presca_jax.concepts.queries.query_log import read_answers
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.preferences.language import Preference
from presca_jax.runs.teaching import summary
from presca_jax.runs.teaching.setup import Setup
from presca_jax.runs.workdir import Result
from presca_jax.storage.files import replacing
from presca_jax.teaching import pictures
from presca_jax.teaching.backends.protocol import Assessment
from presca_jax.teaching.behaviour import save_films
from presca_jax.teaching.domain import groundings_of
from presca_jax.teaching.scoring import RATES
from presca_jax.teaching.verdicts import FAILURES, final_verdict, is_shareable


def conclude(
    setup: Setup,
    preference: Preference,
    stored: dict[str, Concept],
    taught: list[tuple[Concept, Outcome]],
    workdir: Path,
) -> Result:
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
        **({"participant": setup.config.participant} if setup.config.participant else {}),
    }
    doubts = []
    for concept, outcome in taught:
        verdict = result["concepts"][concept.name]["verdict"] = final_verdict(
            concept, outcome.verdict
        )
        if verdict == "overruled":
            refused = concept.overruled_corrections()
            doubts += [pictures.Card(frame, f"{concept.name}?", verdict) for frame in refused]
        if verdict in FAILURES:
            result["failure"] = summary.verdict_message(concept.name, verdict, concept.causes)
        elif verdict != "learned":
            result["warnings"].append(
                summary.verdict_message(concept.name, verdict, concept.causes)
            )
        if len(outcome.doubts):
            frames = setup.explorer.frames(outcome.doubts)
            why = outcome.verdict.replace("_", " ")
            doubts += [pictures.Card(frame, f"{concept.name}?", why) for frame in frames]

    if "failure" not in result:
        groundings = groundings_of(preference.concepts, concepts)
        result["concepts"] |= {n: {"source": "known"} for n in groundings if n not in concepts}
        assessment = setup.backend.compare(preference, groundings)
        save_assessment(workdir, preference, assessment)
        result |= assessment.figures
        result["warnings"] += assessment.warnings
        for name, errors in assessment.errors.items():
            result["concepts"][name] |= errors
        doubts += assessment.doubts
    for concept in concepts.values():
        _store(concept, result, setup.config.vocabulary, workdir)
    if answers:
        pictures.save_picture(workdir / "questions.png", pictures.draw_questions(workdir, answers))
    if doubts:
        sheet = pictures.draw_sheet("Frames in doubt", doubts, columns=6, side_px=168)
        pictures.save_picture(workdir / "doubts.png", sheet)
    drawn = ("routes.png", "behaviour.gif", "questions.png", "doubts.png")
    return result | {"pictures": [name for name in drawn if (workdir / name).exists()]}


def save_assessment(workdir: Path, preference: Preference, assessment: Assessment) -> None:
    save_films(workdir, assessment.films)
    pictures.save_animation(workdir / "behaviour.gif", str(preference), assessment.films)
    for name, figure in assessment.plots.items():
        with replacing(workdir / name) as scratch:
            figure.savefig(scratch)


def _store(concept: Concept, result: Result, shared: str | None, workdir: Path) -> None:
    about = result["concepts"][concept.name]
    is_new, verdict = about["source"] == "taught", about.get("verdict")
    if verdict in FAILURES:
        return
    if is_new:
        concept = dataclasses.replace(concept, notes={k: about[k] for k in about if k != "source"})
    Vocabulary(workdir / "concepts").add(concept)
    if shared and is_new and not is_shareable(concept, verdict):
        result["warnings"].append(f"{concept.name} was not added to the vocabulary.")
    elif shared and is_new:
        Vocabulary(shared).add(concept)
