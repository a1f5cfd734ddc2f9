"""What ends a teaching or a correction: store the concepts, try the agent, draw the pictures."""

from collections.abc import Sequence
from pathlib import Path

from presca_jax.api.teaching import assess
from presca_jax.concepts.concept import Concept
from presca_jax.concepts.queries.answer_log import read_answers
from presca_jax.concepts.session import Learned
from presca_jax.preferences.language import Preference
from presca_jax.runs import early
from presca_jax.runs.teaching.findings import about_questions, draw_findings, report_in, store
from presca_jax.runs.teaching.setup import Setup
from presca_jax.runs.teaching.summary import network_warnings, summarise
from presca_jax.runs.workdir import Result
from presca_jax.storage.files import replacing
from presca_jax.teaching import pictures
from presca_jax.teaching.agent_files import write_agent
from presca_jax.teaching.backends.protocol import Assessment
from presca_jax.teaching.behaviour import save_behaviour
from presca_jax.teaching.findings import Finding, examine
from presca_jax.teaching.scoring import RATES
from presca_jax.teaching.verdicts import FAILURES


def keep(setup: Setup, learned: Learned, workdir: Path) -> Finding:
    """Others reuse a shared concept unasked, so a guess stays with its own run. The answers about
    a concept that was never met are shared, for a try with another policy."""
    concept, _ = finding = examine(learned, setup)
    if concept.verdict not in FAILURES or concept.verdict == "never_met":
        is_shared = concept.is_settled or concept.verdict == "never_met"
        store(concept, workdir, setup.config.vocabulary if is_shared else None)
    return finding


def conclude(
    setup: Setup,
    preference: Preference,
    stored: dict[str, Concept],
    learned: Sequence[Learned],
    workdir: Path,
) -> Result:
    # A stored concept was audited for this agent alone, so that version stays with the run.
    stored = stored | {c.name: c for c, _ in learned if c.name in stored}
    findings = [keep(setup, each, workdir) for each in learned if each.concept.name not in stored]
    taught = {concept.name: concept for concept, _ in findings}
    concepts = stored | taught
    sources = dict.fromkeys(stored, "vocabulary") | dict.fromkeys(taught, "taught")
    result: Result = {
        "preference": str(preference),
        "goal_achieved": None,
        "preference_aligned": None,
        **about_questions(setup.config, workdir),
        "baseline": None,
        "classifier": dict.fromkeys(RATES),
        "concepts": {name: {"source": sources[name], **concepts[name].notes} for name in concepts},
        "warnings": [],
    }
    for concept in stored.values():
        store(concept, workdir, None)
        result["warnings"] += network_warnings(concept)
    assessment = Assessment({}, {})
    if not any(each.verdict in FAILURES for each in taught.values()):
        known = [name for name in preference.concepts if name not in concepts]
        result["concepts"] |= {name: {"source": "known"} for name in known}
        answers = read_answers(workdir)
        teaching, assessment = assess(
            setup, setup.backend, preference, concepts, answers, setup.config.known
        )
        if assessment.agent:
            write_agent(workdir, teaching, assessment.agent, setup.config.allow_unsettled)
    for name, concept in taught.items():
        report_in(result, concept, assessment.errors.get(name))
        if setup.config.vocabulary and concept.verdict not in FAILURES and not concept.is_settled:
            result["warnings"].append(f"{name} was not added to the vocabulary.")
    result |= assessment.figures
    result["warnings"] += assessment.warnings
    for name, errors in assessment.errors.items():
        result["concepts"][name] |= errors
    early.answered(summarise(result))
    if assessment.films:
        save_assessment(workdir, preference, assessment)
    drawn = [name for name in ("routes.png", "behaviour.gif") if (workdir / name).exists()]
    return result | {"pictures": drawn + draw_findings(workdir, findings, assessment.doubts)}


def save_assessment(workdir: Path, preference: Preference, assessment: Assessment) -> None:
    save_behaviour(workdir, assessment.films)
    pictures.save_animation(workdir / "behaviour.gif", str(preference), assessment.films)
    for name, figure in assessment.plots.items():
        with replacing(workdir / name) as scratch:
            figure.savefig(scratch)
