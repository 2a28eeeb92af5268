"""Defines the metrics of an order. One that is no permutation is scored as it is, unrepaired."""

from collections.abc import Sequence
from itertools import pairwise

from coherence.analysis.metric import ratio
from coherence.records.items import Turn
from coherence.records.jobs import Stats
from coherence.records.orders import arranged, inversions, is_permutation

METRICS = (
    ratio(
        "exact",
        "Exact order",
        "exact",
        "dialogues",
        description="Dialogues whose whole order is right.",
    ),
    ratio(
        "element",
        "Turns in place",
        "placed",
        "turns",
        description="Turns in the right place, out of all turns.",
    ),
    ratio(
        "kendall_tau",
        "Kendall's tau",
        "tau",
        "dialogues",
        description="1 for the true order, 0 for chance and -1 for its reverse; mean of dialogues.",
        bounds=(-1.0, 1.0),
    ),
    ratio(
        "adjacent",
        "Adjacent pairs kept",
        "pairs_kept",
        "pairs",
        description="Turns that directly follow the turn that they really follow.",
    ),
    ratio(
        "longest_run",
        "Longest right stretch",
        "longest_run",
        "turns",
        description="Turns in their dialogue's longest unbroken stretch of right order.",
    ),
    ratio(
        "exact_lenient",
        "Exact, same turns alike",
        "exact_lenient",
        "dialogues",
        description="As exact order, but turns with the same speaker and text may change places.",
    ),
    ratio(
        "element_lenient",
        "In place, same turns alike",
        "placed_lenient",
        "turns",
        description="As turns in place, but those with the same speaker and text count as one.",
    ),
    ratio(
        "unusable",
        "Unusable outputs",
        "unusable",
        "dialogues",
        description="Outputs that do not use each turn exactly once, and items that failed.",
        higher_is_better=False,
    ),
)


def order_stats(shown: Sequence[Turn], correct: Sequence[int], order: Sequence[int]) -> Stats:
    """Return the counts of one dialogue from which every metric is computed.

    Args:
        shown: The turns as the system saw them.
        correct: The true order, as places in `shown` from 1.
        order: The system's order, which may drop, repeat or invent places.
    """
    count, usable = len(correct), is_permutation(order, len(correct))
    position = {place: k for k, place in enumerate(correct)}
    positions = [position.get(place) for place in order]
    alike = sum(
        place in position and shown[place - 1] == turn
        for place, turn in zip(order, arranged(shown, correct), strict=False)
    )
    kept = {(a, b) for a, b in pairwise(positions) if a is not None and b == a + 1}
    return {
        "dialogues": 1,
        "turns": count,
        "exact": int(tuple(order) == tuple(correct)),
        "placed": sum(found == k for k, found in enumerate(positions)),
        "unusable": int(not usable),
        "tau": _tau(positions, count),
        "pairs": count - 1,
        "pairs_kept": len(kept),
        "longest_run": _longest_run(positions),
        "exact_lenient": int(usable and alike == count),
        "placed_lenient": alike,
    }


def _tau(positions: Sequence[int | None], count: int) -> float:
    """A repeated turn counts where it first stands; a pair that lacks a turn counts neither way."""
    present = [found for found in dict.fromkeys(positions) if found is not None]
    balance = len(present) * (len(present) - 1) // 2 - 2 * inversions(present)
    return balance / max(1, count * (count - 1) // 2)


def _longest_run(positions: Sequence[int | None]) -> int:
    longest = length = 0
    for before, found in pairwise([None, *positions]):
        length = 0 if found is None else length + 1 if before == found - 1 else 1
        longest = max(longest, length)
    return longest
