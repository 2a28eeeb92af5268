"""Explains an answer by leaving out each turn, and sets that beside the annotated evidence."""

from coherence.features.entailment.records import Classifier, EntailCase, EntailOutput
from coherence.records.explanations import Explanation

_NO_EFFECT = 0.0005


def _belief(output: EntailOutput) -> float:
    return float(output.label) if output.probability is None else output.probability


def explain_answer(classifier: Classifier, case: EntailCase, output: EntailOutput) -> Explanation:
    """Ask the classifier again for each turn, with that turn left out."""
    turns = case.turns
    cut = [case.model_copy(update={"turns": turns[:k] + turns[k + 1 :]}) for k in range(len(turns))]
    without = classifier(cut)
    effects = [_belief(output) - _belief(each) for each in without]
    first, last = case.evidence or (0, -1)
    is_evidence = [first <= position <= last for position in case.positions]
    rows = [
        {"Turn": f"{case.positions[k] + 1}. {turn.speaker}: {turn.text}"}
        | ({"Evidence": is_evidence[k]} if case.evidence else {})
        | {"Effect": effects[k]}
        | ({} if each.probability is None else {"Follows without it": each.probability})
        | {
            "Answer without it": str(each.label).lower()
            + ", flipped" * (each.label != output.label)
        }
        for k, (turn, each) in enumerate(zip(turns, without, strict=True))
    ]
    most = max(range(len(turns)), key=lambda k: abs(effects[k]))
    summary, values = "Leaving out any one turn changes nothing.", {}
    if abs(effects[most]) >= _NO_EFFECT:
        values = {"turn": case.positions[most] + 1, "effect": effects[most]}
        summary = (
            f"Turn {values['turn']} matters most: without it, {_change(output, without[most])}."
        )
        if case.evidence:
            values["in_evidence"] = is_evidence[most]
            summary += f" It is {'in' if is_evidence[most] else 'outside'} the annotated evidence."
    return Explanation(
        summary=summary,
        rows=tuple(rows),
        formats={"Evidence": "star", "Effect": "change", "Follows without it": "share"},
        values=values,
        note="A turn's effect is what it adds to the probability that the hypothesis follows, in "
        "points. For a system that gives only a label, that probability is 0 or 100.",
    )


def _change(before: EntailOutput, after: EntailOutput) -> str:
    if before.probability is None or after.probability is None:
        return f"the answer becomes {str(after.label).lower()}"
    return (
        f"the probability that the hypothesis follows goes from {before.probability:.1%} to "
        f"{after.probability:.1%}"
    )
