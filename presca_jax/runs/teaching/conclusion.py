"""What ends a teaching or a correction: store the concepts, try the agent, draw the pictures."""

from pathlib import Path

from presca_jax.concepts.concept import Concept
from presca_jax.concepts.learners.protocol import Outcome
from presca_jax.preferences.language import Preference
from presca_jax.runs.teaching.findings import (
    Finding,
    draw_findings,
    finding_of,
    question_counts,
    store,
)
from presca_jax.runs.teaching.setup import Setup
from presca_jax.runs.teaching.summary import agreement_warnings
from presca_jax.runs.workdir import Result
from presca_jax.storage.files import replacing
from presca_jax.teaching import pictures
from presca_jax.teaching.agent_files import Teaching, write_agent
from presca_jax.teaching.backends.protocol import Assessment
from presca_jax.teaching.behaviour import save_films
from presca_jax.teaching.domain import groundings_of
from presca_jax.teaching.scoring import RATES, concept_errors
from presca_jax.teaching.verdicts import FAILURES


def examine(setup: Setup, concept: Concept, outcome: Outcome) -> Finding:
    """With its error rates on fresh play, where the environment defines it."""
    errors: dict[str, float | None] = dict.fromkeys(RATES)
    if concept.name in setup.names and outcome.verdict not in FAILURES:
        believed = setup.holds(concept.name, concept.classifier, setup.fresh_states)
        errors = concept_errors(setup, concept.name, setup.fresh_states, believed)
    return finding_of(concept, outcome, setup.explorer, errors)


def keep(setup: Setup, finding: Finding, workdir: Path) -> None:
    """Others reuse a shared concept unasked, so a guess stays with its own run. The answers about
    a concept that was never met are shared, for a try with another policy."""
    if finding.verdict not in FAILURES or finding.verdict == "never_met":
        is_shared = finding.concept.is_settled or finding.verdict == "never_met"
        store(finding.concept, workdir, setup.config.vocabulary if is_shared else None)


def conclude(
    setup: Setup,
    preference: Preference,
    stored: dict[str, Concept],
    findings: list[Finding],
    workdir: Path,
) -> Result:
    taught = {each.concept.name: each.concept for each in findings}
    concepts = stored | taught
    sources = dict.fromkeys(stored, "vocabulary") | dict.fromkeys(taught, "taught")
    result: Result = {
        "preference": str(preference),
        "goal_achieved": None,
        "preference_aligned": None,
        **question_counts(workdir),
        "baseline": None,
        "classifier": dict.fromkeys(RATES),
        "concepts": {name: {"source": sources[name], **concepts[name].notes} for name in concepts},
        "warnings": [],
        **({"participant": setup.config.participant} if setup.config.participant else {}),
    }
    for concept in stored.values():
        store(concept, workdir, None)
        result["warnings"] += agreement_warnings(concept.name, concept.notes)
    assessment = Assessment({}, {})
    if not any(each.verdict in FAILURES for each in findings):
        groundings = groundings_of(preference.concepts, concepts)
        result["concepts"] |= {n: {"source": "known"} for n in groundings if n not in concepts}
        assessment = setup.backend.compare(preference, groundings)
        save_assessment(workdir, preference, assessment)
        if assessment.agent:
            scores = assessment.scores() | question_counts(workdir)
            teaching = Teaching(setup, setup.backend, preference, concepts, scores)
            write_agent(workdir, teaching, assessment.agent, setup.config.allow_unsettled)
    for finding in findings:
        finding.report_in(result, assessment.errors.get(finding.concept.name))
        is_withheld = finding.verdict not in FAILURES and not finding.concept.is_settled
        if setup.config.vocabulary and is_withheld:
            result["warnings"].append(f"{finding.concept.name} was not added to the vocabulary.")
    result |= assessment.figures
    result["warnings"] += assessment.warnings
    for name, errors in assessment.errors.items():
        result["concepts"][name] |= errors
    drawn = [name for name in ("routes.png", "behaviour.gif") if (workdir / name).exists()]
    return result | {"pictures": drawn + draw_findings(workdir, findings, assessment.doubts)}


def save_assessment(workdir: Path, preference: Preference, assessment: Assessment) -> None:
    save_films(workdir, assessment.films)
    pictures.save_animation(workdir / "behaviour.gif", str(preference), assessment.films)
    for name, figure in assessment.plots.items():
        with replacing(workdir / name) as scratch:
            figure.savefig(scratch)
