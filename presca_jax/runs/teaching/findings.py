"""What became of a concept: its verdict in words, its errors, its pictures, and its storing."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from presca_jax.concepts.concept import Concept
from presca_jax.concepts.learners.frugal.belief import WRONG
from presca_jax.concepts.learners.protocol import Outcome
from presca_jax.concepts.queries.answer_log import read_answers
from presca_jax.concepts.sources.protocol import FrameSource
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.runs.teaching import summary
from presca_jax.runs.workdir import Result
from presca_jax.teaching import pictures
from presca_jax.teaching.verdicts import FAILURES, final_verdict


class Finding(NamedTuple):
    concept: Concept
    doubts: list[pictures.Card]

    @property
    def verdict(self) -> str:
        return self.concept.notes["verdict"]

    def report_in(self, result: Result, errors: Mapping[str, Any] | None = None) -> None:
        """Adds to `warnings`, or sets `failure`. `errors` replace those in the concept's notes."""
        name, notes = self.concept.name, {**self.concept.notes, **(errors or {})}
        if self.verdict != "learned":
            message = summary.verdict_message(name, self.verdict, self.concept.causes, result)
            if self.verdict in FAILURES:
                result["failure"] = message
                return
            result["warnings"].append(message)
        missed, false = notes.get("false_negative_rate"), notes.get("false_positive_rate")
        if (missed or 0) + (false or 0) > 2 * WRONG:
            result["warnings"].append(
                f"By the simulated teacher's truth, {name} is missed in {missed or 0:.0%} of the "
                f"frames where it holds, and seen in {false or 0:.0%} of the others."
            )


def finding_of(
    concept: Concept, outcome: Outcome, source: FrameSource, errors: Mapping[str, float | None]
) -> Finding:
    verdict, caption = final_verdict(concept, outcome.verdict), f"{concept.name}?"
    refused = concept.overruled_corrections() if verdict == "overruled" else ()
    doubted = source.frames(outcome.doubts) if len(outcome.doubts) else ()
    doubts = [pictures.Card(frame, caption, verdict) for frame in refused]
    doubts += [
        pictures.Card(frame, caption, outcome.verdict.replace("_", " ")) for frame in doubted
    ]
    notes = {**concept.notes, "verdict": verdict, **errors}
    return Finding(dataclasses.replace(concept, notes=notes), doubts)


def store(concept: Concept, workdir: Path, shared: str | None) -> None:
    Vocabulary(workdir / "concepts").add(concept)
    if shared:
        Vocabulary(shared).add(concept)


def question_counts(workdir: Path) -> dict[str, int]:
    kinds = [entry["kind"] for entry in read_answers(workdir)]
    return {"label_queries": kinds.count("label"), "patch_queries": kinds.count("box")}


def draw_findings(
    workdir: Path, findings: Sequence[Finding], doubts: Sequence[pictures.Card] = ()
) -> list[str]:
    """Returns the names of the pictures."""
    drawn = {}
    ruled = [
        each.concept
        for each in findings
        if each.concept.notes.get("rule") and each.verdict not in FAILURES
    ]
    if sheets := [pictures.draw_rule(each) for each in ruled if hasattr(each.classifier, "marks")]:
        drawn["rule.png"] = pictures.stacked(sheets)
    if answers := read_answers(workdir):
        drawn["questions.png"] = pictures.draw_questions(workdir, answers)
    if cards := [*(card for each in findings for card in each.doubts), *doubts]:
        drawn["doubts.png"] = pictures.draw_sheet("Frames in doubt", cards, columns=6, side_px=168)
    for name, picture in drawn.items():
        pictures.save_picture(workdir / name, picture)
    return list(drawn)
