"""Writes down what became of a concept: in the vocabularies, in the result, and as pictures."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from presca_jax.concepts.concept import Concept
from presca_jax.concepts.learners.frugal.belief import WRONG
from presca_jax.concepts.queries.answer_log import read_answers
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.runs.teaching.config import LearningConfig
from presca_jax.runs.teaching.summary import verdict_message
from presca_jax.runs.workdir import Result
from presca_jax.teaching import pictures
from presca_jax.teaching.findings import Finding, question_counts
from presca_jax.teaching.verdicts import FAILURES


def store(concept: Concept, workdir: Path, shared: str | None) -> None:
    Vocabulary(workdir / "concepts").add(concept)
    if shared:
        Vocabulary(shared).add(concept)


def about_questions(config: LearningConfig, workdir: Path) -> Result:
    """How many there were, and who answered them."""
    person = {"participant": config.participant} if config.participant else {}
    return {**question_counts(read_answers(workdir)), **person}


def report_in(result: Result, concept: Concept, errors: Mapping[str, Any] | None = None) -> None:
    """Adds to `warnings`, or sets `failure`. `errors` replace those in the concept's notes."""
    if concept.verdict in FAILURES:
        result["failure"] = verdict_message(concept, result)
        return
    if concept.verdict != "learned":
        result["warnings"].append(verdict_message(concept, result))
    notes = {**concept.notes, **(errors or {})}
    missed, false = notes.get("false_negative_rate") or 0, notes.get("false_positive_rate") or 0
    if missed + false > 2 * WRONG:
        result["warnings"].append(
            f"By the simulated teacher's truth, {concept.name} is missed in {missed:.0%} of the "
            f"frames where it holds, and seen in {false:.0%} of the others."
        )


def draw_findings(
    workdir: Path, findings: Sequence[Finding], doubts: Sequence[pictures.Card] = ()
) -> list[str]:
    """Returns the names of the pictures."""
    drawn = {}
    ruled = [concept for concept, _ in findings if concept.rule and concept.verdict not in FAILURES]
    if sheets := [pictures.draw_rule(each) for each in ruled if hasattr(each.classifier, "marks")]:
        drawn["rule.png"] = pictures.stacked(sheets)
    if answers := read_answers(workdir):
        drawn["questions.png"] = pictures.draw_questions(workdir, answers)
    if cards := [*(card for each in findings for card in each.doubts), *doubts]:
        drawn["doubts.png"] = pictures.draw_sheet("Frames in doubt", cards, columns=6, side_px=168)
    for name, picture in drawn.items():
        pictures.save_picture(workdir / name, picture)
    return list(drawn)
