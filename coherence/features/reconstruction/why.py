"""Explains an order: the model's confidence at each step, and its score for the true order."""

import math
from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from coherence.features.reconstruction.records import Ordering, ShuffledDialogue
from coherence.records.explanations import Explanation
from coherence.records.items import Turn
from coherence.records.jobs import Json
from coherence.records.orders import Order, inverse, is_permutation

_SAME_SCORE = 1e-3
_VERDICTS = {
    "search": "A search error: the model scores the true order higher than the one that it gave",
    "model": "A model's error: it prefers the order that it gave to the true one",
    "tie": "A tie: the model cannot tell the true order from the one that it gave",
}


@runtime_checkable
class OrderScoring(Protocol):
    """A reconstruction system that can say why."""

    def step_scores(self, turns: Sequence[Turn], order: Order) -> list[dict[int, float]]:
        """For each step of `order`, a log-probability for each shown place that is still free."""

    def order_scores(self, turns: Sequence[Turn], orders: Sequence[Order]) -> list[float]:
        """The score of each whole order, of which decoding seeks the highest."""


def explain_order(system: OrderScoring, case: ShuffledDialogue, output: Ordering) -> Explanation:
    """Follow the system's order step by step, or the true order if its own is unusable."""
    true, usable = case.correct_order, is_permutation(output.order, len(case.shown))
    order = output.order if usable else true
    rows = _steps(case, order, system.step_scores(case.shown, order))
    own, of_true = system.order_scores(case.shown, [order, true])
    error = None
    if not usable:
        summary = (
            "The output is no order, so the steps follow the true order instead. The model scores "
            f"that {of_true:.2f}."
        )
    elif order == true:
        summary = f"The order is right, and the model scores it {of_true:.2f}."
    else:
        error = (
            "tie" if abs(own - of_true) < _SAME_SCORE else "search" if of_true > own else "model"
        )
        summary = f"{_VERDICTS[error]}. Given order: {own:.2f}. True order: {of_true:.2f}."
    least = min(rows, key=lambda row: row["Confidence"])
    return Explanation(
        summary=f"{summary} It is least sure at step {least['Step']} ({least['Confidence']:.0%}).",
        rows=tuple(rows),
        formats={"Link": "mark", "Confidence": "share", "Its chance": "share"},
        values={"score": own if usable else None, "true_score": of_true, "error": error},
        note="A turn's number is its position in the original, and ✓ says that it follows the "
        "right turn, or rightly opens. Confidence is the probability that it comes next, among the "
        "turns left. A model that weighs whole orders may pass over the likeliest next turn.",
    )


def _steps(case: ShuffledDialogue, order: Order, steps: Sequence[dict[int, float]]) -> list[Json]:
    positions = inverse(case.correct_order)

    def named(place: int) -> str:
        return f"{positions[place - 1]}. {case.shown[place - 1].text}"

    rows = []
    for step, (place, scores) in enumerate(zip(order, steps, strict=True)):
        highest = max(scores.values())
        weights = {free: math.exp(score - highest) for free, score in scores.items()}
        total = sum(weights.values())
        rival = max(sorted(scores.keys() - {place}), key=scores.__getitem__, default=None)
        before = positions[order[step - 1] - 1] if step else 0
        rows.append(
            {
                "Step": step + 1,
                "Link": positions[place - 1] == before + 1,
                "Turn": named(place),
                "Confidence": weights[place] / total,
                "Runner-up": None if rival is None else named(rival),
                "Its chance": None if rival is None else weights[rival] / total,
            }
        )
    return rows
