"""Breaks a run's results down by length, position and error."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from coherence.analysis.intervals import estimate
from coherence.analysis.metric import ratio
from coherence.features.reconstruction.mistakes import MISTAKES, ScoredOrder
from coherence.records.figures import Estimate

LengthBand = tuple[int, int]
"""The fewest and the most turns."""

MOST_POSITIONS = 24
"""Charts by position stop here: few dialogues are longer, and their marks would be too small."""

BANDS: tuple[LengthBand, ...] = (
    (2, 3), (4, 4), (5, 6), (7, 8), (9, 10), (11, 12), (13, 15), (16, 20), (21, 30), (31, 999_999),
)  # fmt: skip

_SHARE = ratio("share", "Share", "hits", "tries")


@dataclass(frozen=True)
class RateWithChance:
    """A system's rate on some dialogues, beside the rate of a random order."""

    estimate: Estimate
    chance: float
    """What a uniformly random order is expected to score on the same dialogues."""


def share(scored_orders: Sequence[ScoredOrder], holds: Callable[[ScoredOrder], bool]) -> Estimate:
    """Estimate the share of the orders of which `holds` is true."""
    stats = [{"hits": float(holds(scored)), "tries": 1.0} for scored in scored_orders]
    return estimate(_SHARE, stats, [scored.cluster for scored in scored_orders])


def exact(scored_orders: Sequence[ScoredOrder]) -> Estimate:
    """Estimate the share of the orders that are exactly right."""
    return share(scored_orders, lambda scored: not scored.mistakes)


def band_of(length: int) -> LengthBand:
    """Return the band that holds dialogues of `length` turns."""
    return next(band for band in BANDS if length <= band[1])


def band_key(band: LengthBand) -> str:
    """Return the band as it is written in a URL."""
    return f"{band[0]}-{band[1]}"


def band_label(band: LengthBand) -> str:
    """Return the band as it is shown to people."""
    if band == BANDS[-1]:
        return f"{band[0]}+"
    return str(band[0]) if band[0] == band[1] else f"{band[0]}–{band[1]}"


def by_length(scored_orders: Iterable[ScoredOrder]) -> dict[LengthBand, RateWithChance]:
    """Return the share of dialogues ordered exactly, for each band of length."""
    bands = _grouped(scored_orders, lambda scored: band_of(scored.length)[0])
    return {
        band_of(fewest): RateWithChance(
            exact(band), fmean(math.exp(-math.lgamma(scored.length + 1)) for scored in band)
        )
        for fewest, band in bands.items()
    }


def by_position(scored_orders: Sequence[ScoredOrder]) -> dict[int, RateWithChance]:
    """Return how often the turn at each position of the original is put there."""

    def point(position: int) -> RateWithChance:
        having = [scored for scored in scored_orders if scored.length > position]
        placed = share(having, lambda scored: scored.has_turn_at(position, position))
        return RateWithChance(placed, fmean(1 / scored.length for scored in having))

    longest = max((scored.length for scored in scored_orders), default=0)
    return {position: point(position) for position in range(min(longest, MOST_POSITIONS))}


def position_map(scored_orders: Sequence[ScoredOrder]) -> dict[tuple[int, int], tuple[int, int]]:
    """Count how often the turn at each true position is put at each place.

    Each (position, place) maps to that count, and to the number of dialogues that have such a turn.
    """
    lengths = Counter(scored.length for scored in scored_orders)
    having = [sum(n for size, n in lengths.items() if size > k) for k in range(MOST_POSITIONS)]
    counts = Counter(
        (position, place)
        for scored in scored_orders
        for place, position in enumerate((scored.positions or ())[:MOST_POSITIONS])
        if position is not None and position < MOST_POSITIONS
    )
    return {cell: (count, having[cell[0]]) for cell, count in sorted(counts.items())}


def by_mistake(scored_orders: Sequence[ScoredOrder]) -> dict[str, Estimate]:
    """Return the share of dialogues that show each mistake. One order can show several."""

    def showing(name: str) -> Estimate:
        return share(scored_orders, lambda scored: name in scored.mistakes)

    return {name: showing(name) for name in MISTAKES}


def by_shuffle(scored_orders: Iterable[ScoredOrder]) -> dict[int, Estimate]:
    """Return the share ordered exactly in each round of shuffles."""
    rounds = _grouped(scored_orders, lambda scored: scored.repeat)
    return {repeat: exact(each) for repeat, each in rounds.items()}


def consistency(scored_orders: Iterable[ScoredOrder]) -> dict[str, str]:
    """Say of each dialogue whether its shuffles are right 'always', 'sometimes' or 'never'."""
    outcomes: dict[str, set[bool]] = defaultdict(set)
    for scored in scored_orders:
        outcomes[scored.dialogue_id].add(not scored.mistakes)
    return {
        dialogue: "sometimes" if len(seen) > 1 else "always" if True in seen else "never"
        for dialogue, seen in outcomes.items()
    }


def _grouped(
    scored_orders: Iterable[ScoredOrder], group: Callable[[ScoredOrder], int]
) -> dict[int, list[ScoredOrder]]:
    groups = defaultdict(list)
    for scored in scored_orders:
        groups[group(scored)].append(scored)
    return dict(sorted(groups.items()))
