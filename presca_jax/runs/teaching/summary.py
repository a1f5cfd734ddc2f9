"""A teaching run's result, in a few lines."""

from typing import Any

from presca_jax.runs.workdir import Result

_VERDICTS = {
    "undecided": "The questions ran out before {name} was settled, so the agent follows the best "
    "guess. To go on from these answers, teach with --replay=WORKDIR and a higher --max_questions.",
    "overruled": "The correction of {name} was overruled: nothing simple in the frames fits it and "
    "the other answers together. Check the frame in doubts.png.",
    "unanswered": "No question about {name} got a yes or a no. No concept was stored.",
    "wrong_cause": "The stated cause looks wrong: {name}, as taught, is mostly absent just before "
    "its effect ({causes}). The concept rests on the answers alone.",
    "not_separable": "The answers about {name} are consistent, but nothing simple in the frames "
    "separates yes from no. No concept was stored. Check that it can be seen in a single frame, "
    "or try --method=paper.",
    "unreliable_teacher": "The answers about {name} do not depend on the frames shown: the teacher "
    "failed questions whose answers are known. No concept was stored.",
}


def verdict_message(name: str, verdict: str, causes: str) -> str:
    return _VERDICTS[verdict].format(name=name, causes=causes)


def summarise(result: Result) -> str:
    lines = [f"Preference: {result['preference']}"]
    lines += [_concept(name, about) for name, about in result.get("concepts", {}).items()]
    if said := result.get("correction"):
        truth = "holds" if said["label"] else "does not hold"
        lines.append(f"Correction: {said['concept']} {truth} in that frame")
    if "label_queries" in result:
        lines.append(
            f"Questions: {result['label_queries']} labels, {result['patch_queries']} boxes"
        )
    if "failure" not in result:
        agents = {
            "Without the preference": result.get("baseline"),
            "With the preference": result,
            "With the true concept": result.get("true_concept"),
            f"On {(result.get('unseen') or {}).get('maps')} unseen maps": result.get("unseen"),
        }
        lines += [f"{label + ':':<24}{_shares(each)}" for label, each in agents.items() if each]
    lines += [f"Warning: {warning}" for warning in result["warnings"]]
    if result["pictures"]:
        lines.append(f"Pictures: {', '.join(result['pictures'])}")
    return "\n".join(lines)


def _concept(name: str, about: dict[str, Any]) -> str:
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
    return f"{name}: taught {hint}{trust}"


def _shares(scores: dict[str, Any]) -> str:
    text = f"goal {scores['goal_achieved']:.0%}, "
    if scores["preference_aligned"] is None:
        return text + "alignment not scored: the environment has no ground truth for it"
    text += f"aligned {scores['preference_aligned']:.0%}"
    if "mean_cost_m" in scores:
        text += f", {scores['mean_cost_m']:.1f} m a trip"
    missed, false = (scores.get("classifier") or dict.fromkeys("ab")).values()
    if missed is not None and false is not None:
        text += f" (classifier: {missed:.1%} false negatives, {false:.1%} false positives)"
    return text
