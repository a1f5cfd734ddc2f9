"""A teaching run's result, in a few lines."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from presca_jax.concepts.concept import AFTER_LEARNING, Concept
from presca_jax.runs.workdir import Result
from presca_jax.teaching.verdicts import FAILURES

_POOR_AGREEMENT = 0.2
"""The share of frames that are missed, plus that of false alarms."""
_LEARN_ON = (
    "To go on from these answers, learn again with --vocabulary=WORKDIR/concepts, or with this "
    "run's --vocabulary, in a new --workdir."
)
MORE_FRAMES = (
    "More answers give a cleaner mask to copy, and `presca distil` takes more frames, with "
    "--set=distillation.frames=N."
)
_TEACH_ON = "To go on from these answers, teach with --replay=WORKDIR and a higher --max_questions."
_VERDICTS = {
    "undecided": "The questions ran out before {name} was settled, so it is only the best guess. "
    "{go_on}",
    "overruled": "The correction of {name} was overruled: nothing simple in the frames fits it and "
    "the other answers together. Check the frame in doubts.png.",
    "unanswered": "No question about {name} got a yes or a no. No concept was stored. If it cannot "
    "be seen in a single frame, it cannot be learned.",
    "wrong_cause": "The stated cause looks wrong: {name}, as taught, is mostly absent just before "
    "its effect ({causes}). The concept rests on the answers alone.",
    "not_separable": "A single frame does not seem to show {name}: the answers are consistent, but "
    "frames that look alike got different ones (see doubts.png). The answers are kept.",
    "never_met": "The frames asked about never showed {name}, or always did: in this play it is "
    "absent, or very rare. Try again with play that meets it, from --explore_with or other "
    "--frames. A --vocabulary keeps the answers for that.",
    "unreliable_teacher": "The answers about {name} do not depend on the frames shown: the teacher "
    "failed questions that were repeated, or whose answers are known. No concept was stored.",
}


def verdict_message(concept: Concept, result: Result) -> str:
    if concept.is_of_photos and concept.verdict == "never_met":
        return (
            f"No example of {concept.name} was pointed out in {result['patch_queries']} "
            "frames, so nothing was stored. Give --frames in which more of them show it, and check "
            "any --mask_value."
        )
    if concept.is_of_photos and "doubt" in concept.notes:
        return f"{concept.name} is only the best guess: {concept.notes['doubt']}. {_LEARN_ON}"
    if "advice" in concept.notes:
        return f"{concept.name} is only the best guess. {concept.notes['advice']} {_LEARN_ON}"
    go_on = _TEACH_ON if "preference" in result else _LEARN_ON
    return _VERDICTS[concept.verdict].format(name=concept.name, causes=concept.causes, go_on=go_on)


def skipped_warnings(reasons: Sequence[str]) -> list[str]:
    return [f"{each}. It was skipped." for each in reasons]


def guess_warnings(concept: Concept) -> list[str]:
    return [f"{concept.name} is `{concept.verdict}`: only a best guess."] * (not concept.is_settled)


def with_warnings(lines: Sequence[str], result: Result) -> str:
    """Then the pictures, or the other files."""
    listed = [key for key in ("pictures", "files") if result.get(key)]
    closing = [f"{key.title()}: {', '.join(result[key])}" for key in listed]
    return "\n".join([*lines, *(f"Warning: {each}" for each in result["warnings"]), *closing])


def agreement_line(about: Mapping[str, Any]) -> str:
    found = about["agreement"]
    overlap = "no overlap to measure" if found["iou"] is None else f"an IoU of {found['iou']:.2f}"
    line = f"  Quick network: {overlap} with the backbone on {found['frames']} held-out frames"
    zone = (
        "; it agrees with the backbone on the zone in {share:.0%}, misses {missed} of {holds_in}, "
        "with {false_alarms} false alarms"
    )
    return line + zone.format(**found) * bool(found["holds_in"] or found["false_alarms"])


def network_warnings(concept: Concept) -> list[str]:
    """Why a concept from photographs will be slow or, in rollouts, may be wrong."""
    name, found = concept.name, concept.notes.get("agreement")
    if not found:
        cause = concept.notes.get(AFTER_LEARNING)
        return [f"{name} has no quick network, so it runs on the slow backbone. {cause}"] * bool(
            cause
        )
    if concept.is_of_photos:
        slow = f"The quick network differs too much, so {name} runs on the slow backbone."
        return [] if found["agrees"] else [f"{slow} {MORE_FRAMES}"]
    if found["holds_in"] in (0, found["frames"]):
        return [
            f"{name} held in {'all' if found['holds_in'] else 'none'} of the held-out frames, "
            "so the agreement says little. Check its zone, and that the play meets it."
        ]
    others = found["frames"] - found["holds_in"]
    if found["missed"] / found["holds_in"] + found["false_alarms"] / others > _POOR_AGREEMENT:
        return [f"The quick network for {name} often differs. Raise distillation.frames."]
    return []


def _summarise_photos(result: Result) -> str:
    lines = [f"{result['concept']}: {result['verdict'].replace('_', ' ')}"]
    if "failure" not in result:
        lines.append(
            "  Audit: {questions} questions, {errors} missed; ".format(**result["audit"])
            + "{confidence:.0%} sure of an IoU of 0.5 or more, and about {expected_iou:.2f} is "
            "expected".format(**result)
        )
    if "agreement" in result:
        lines.append(agreement_line(result))
    if result.get("unfamiliar_frames"):
        lines.append("It asked first about {unfamiliar_frames} unfamiliar frames".format(**result))
    lines.append(
        "Questions: {label_queries} about a point, {patch_queries} for an example".format(**result)
        + f"; corrections: {result['corrections']}" * bool(result["corrections"])
    )
    if result["iou"] is not None:
        lines.append(f"By the simulated teacher's masks of a few frames: IoU {result['iou']:.2f}")
    return with_warnings(lines, result)


def summarise_learning(result: Result) -> str:
    if "backbone" in result:
        return _summarise_photos(result)
    lines = [f"{result['concept']}: {result['verdict'].replace('_', ' ')}", *_evidence(result)]
    lines.append(_questions(result))
    if rates := _error_rates(result):
        lines.append(f"By the simulated teacher's truth: {rates}")
    return with_warnings(lines, result)


def summarise(result: Result) -> str:
    lines = [f"You said: {result['said']}"] if "said" in result else []
    lines.append(f"Preference: {result['preference']}")
    lines += [_concept(name, about) for name, about in result.get("concepts", {}).items()]
    if said := result.get("correction"):
        truth = "holds" if said["label"] else "does not hold"
        lines.append(f"Correction: {said['concept']} {truth} in that frame")
    if "label_queries" in result:
        lines.append(_questions(result))
    if "failure" not in result:
        agents = {
            "Without the preference": result.get("baseline"),
            "With the preference": result,
            "With the true concept": result.get("true_concept"),
            f"On {(result.get('unseen') or {}).get('maps')} unseen maps": result.get("unseen"),
        }
        lines += [f"{label + ':':<24}{_shares(each)}" for label, each in agents.items() if each]
        if result.get("mean_return") is not None and result["goal_achieved"] is None:
            lines += _means(result)
        lines += filter(None, itertools.starmap(_on_policy, result.get("on_policy", {}).items()))
        if shield := result.get("shield"):
            rate = f"{result['shield_rate']:.1%}"
            lines.append(f"{'Shield:':<24}replaced {rate} of actions ({shield})")
    return with_warnings(lines, result)


def _questions(result: Result) -> str:
    counts = f"Questions: {result['label_queries']} labels, {result['patch_queries']} boxes"
    concepts = result["concepts"].values() if "concepts" in result else [result]
    untold = sum(c.get("cannot_tell", 0) for c in concepts if c.get("source") != "vocabulary")
    return f"{counts}; the teacher could not tell in {untold}" if untold else counts


def _on_policy(name: str, about: dict[str, Any]) -> str:
    """It is said only where an audit asked, or the concept errs there."""
    if about["accuracy"] is None or (about["accuracy"] == 1 and not about["questions"]):
        return ""
    judge = {"truth": "the environment's truth", "audit": "the audit's estimate"}[
        about["judged_by"]
    ]
    asked = f", after {about['questions']} questions there" if about["questions"] else ""
    return f"In its own states, {name} is {about['accuracy']:.1%} right by {judge}{asked}"


def _evidence(about: dict[str, Any]) -> list[str]:
    if "confidence" not in about or "rule" not in about or about["verdict"] in FAILURES:
        return []
    audit = "{questions} questions, {errors} missed".format(**about["audit"])
    return [
        f"  Rule: {about['rule'] or 'none fits, so it goes by features learned from the frames'}",
        f"  Audit: {audit}; {about['confidence']:.0%} sure of 95% balanced accuracy",
    ]


def _means(result: Result) -> list[str]:
    def line(label: str, key: str) -> str:
        before = result.get(f"baseline_{key}")
        beside = "" if before is None else f", and {before:.3g} without the preference"
        return f"{label + ':':<24}{result[key]:.3g} an episode{beside}"

    named = {"Return": "mean_return", "Violations": "mean_violations"}
    return [line(label, key) for label, key in named.items() if result[key] is not None]


def _concept(name: str, about: dict[str, Any]) -> str:
    if "agreement" in about:
        return f"{name}: from photographs\n{agreement_line(about)}"
    if about["source"] != "taught":
        return f"{name}: {'already known' if about['source'] == 'known' else 'from the vocabulary'}"
    chain = about["chain"]
    hint = (
        f"through {' -> '.join(chain)}"
        if chain[1:]
        else "by plain active learning, with no causal hint"
    )
    reliability = about.get("teacher_reliability")
    trust = f" (teacher's estimated reliability: {reliability:.0%})" if reliability else ""
    return "\n".join([f"{name}: taught {hint}{trust}", *_evidence(about)])


def _shares(scores: dict[str, Any]) -> str:
    text = "" if scores["goal_achieved"] is None else f"goal {scores['goal_achieved']:.0%}, "
    if scores["preference_aligned"] is None:
        return text + "alignment not scored: the environment has no ground truth for it"
    text += f"aligned {scores['preference_aligned']:.0%}"
    if scores.get("mean_cost_m") is not None:
        text += f", {scores['mean_cost_m']:.1f} m a trip"
    if scores.get("stopped"):
        text += f", stopped in {scores['stopped']}"
    return f"{text} (classifier: {rates})" if (rates := _error_rates(scores)) else text


def _error_rates(scores: dict[str, Any]) -> str:
    missed, false = (scores.get("classifier") or dict.fromkeys("ab")).values()
    if missed is None or false is None:
        return ""
    return f"{missed:.1%} false negatives, {false:.1%} false positives"
