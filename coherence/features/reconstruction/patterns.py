"""Where a system goes wrong, over all the dialogues of a run."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from coherence.analysis.intervals import estimate
from coherence.analysis.metric import ratio
from coherence.features.reconstruction.mistakes import (
    MISTAKES,
    Positions,
    mistakes_in,
    positions_of,
    severity,
)
from coherence.features.reconstruction.records import Ordering, Shuffled
from coherence.records.figures import Estimate
from coherence.records.orders import arranged

Band = tuple[int, int]
"""The fewest and the most turns."""

MOST_POSITIONS = 24
"""Charts by position stop here: few dialogues are longer, and their marks would be too small."""

BANDS: tuple[Band, ...] = (
    (2, 3), (4, 4), (5, 6), (7, 8), (9, 10), (11, 12), (13, 15), (16, 20), (21, 30), (31, 999_999),
)  # fmt: skip

_SHARE = ratio("share", "Share", "hits", "tries")


@dataclass(frozen=True, slots=True)
class Attempt:
    """One system's order for one shuffle, reduced to what patterns and filters need."""

    key: str
    dialogue_id: str
    cluster: str
    repeat: int
    length: int
    positions: Positions | None
    mistakes: tuple[str, ...]
    severity: float
    text: str
    """The dialogue's words, case-folded for searching."""

    def put(self, position: int, place: int) -> bool:
        """Whether the turn from `position` of the original stands at `place`."""
        return (self.positions or ())[place : place + 1] == (position,)

    @property
    def placed(self) -> int:
        return sum(self.put(k, k) for k in range(self.length))


@dataclass(frozen=True)
class Point:
    estimate: Estimate
    chance: float
    """What a uniformly random order is expected to score on the same dialogues."""


def attempt_of(case: Shuffled, output: Ordering | None) -> Attempt:
    original = arranged(case.shown, case.correct_order)
    positions = None if output is None else positions_of(output.order, case.correct_order)
    return Attempt(
        key=case.id,
        dialogue_id=case.dialogue_id,
        cluster=case.cluster,
        repeat=case.repeat,
        length=len(original),
        positions=positions,
        mistakes=mistakes_in(positions, original),
        severity=severity(positions, len(original)),
        text="\n".join(turn.text for turn in original).casefold(),
    )


def share(attempts: Sequence[Attempt], holds: Callable[[Attempt], bool]) -> Estimate:
    stats = [{"hits": float(holds(attempt)), "tries": 1.0} for attempt in attempts]
    return estimate(_SHARE, stats, [attempt.cluster for attempt in attempts])


def exact(attempts: Sequence[Attempt]) -> Estimate:
    return share(attempts, lambda attempt: not attempt.mistakes)


def band_of(length: int) -> Band:
    return next(band for band in BANDS if length <= band[1])


def by_length(attempts: Iterable[Attempt]) -> dict[Band, Point]:
    """The share of dialogues ordered exactly, in bands of length."""
    bands = _grouped(attempts, lambda attempt: band_of(attempt.length)[0])
    return {
        band_of(fewest): Point(
            exact(band), fmean(math.exp(-math.lgamma(attempt.length + 1)) for attempt in band)
        )
        for fewest, band in bands.items()
    }


def by_position(attempts: Sequence[Attempt]) -> dict[int, Point]:
    """How often the turn at each position of the original is put there."""

    def point(position: int) -> Point:
        having = [attempt for attempt in attempts if attempt.length > position]
        placed = share(having, lambda attempt: attempt.put(position, position))
        return Point(placed, fmean(1 / attempt.length for attempt in having))

    longest = max((attempt.length for attempt in attempts), default=0)
    return {position: point(position) for position in range(min(longest, MOST_POSITIONS))}


def position_map(attempts: Sequence[Attempt]) -> dict[tuple[int, int], tuple[int, int]]:
    """For each (true position, place given): how many dialogues, of those that have that turn."""
    lengths = Counter(attempt.length for attempt in attempts)
    having = [sum(n for size, n in lengths.items() if size > k) for k in range(MOST_POSITIONS)]
    counts = Counter(
        (position, place)
        for attempt in attempts
        for place, position in enumerate((attempt.positions or ())[:MOST_POSITIONS])
        if position is not None and position < MOST_POSITIONS
    )
    return {cell: (count, having[cell[0]]) for cell, count in sorted(counts.items())}


def by_mistake(attempts: Sequence[Attempt]) -> dict[str, Estimate]:
    """The share of dialogues that show each mistake. One order can show several."""

    def showing(name: str) -> Estimate:
        return share(attempts, lambda attempt: name in attempt.mistakes)

    return {name: showing(name) for name in MISTAKES}


def by_shuffle(attempts: Iterable[Attempt]) -> dict[int, Estimate]:
    """The share ordered exactly in each round of shuffles."""
    rounds = _grouped(attempts, lambda attempt: attempt.repeat)
    return {repeat: exact(each) for repeat, each in rounds.items()}


def steadiness(attempts: Iterable[Attempt]) -> dict[str, str]:
    """For each dialogue, whether it is right 'always', 'sometimes' or 'never' over its shuffles."""
    outcomes: dict[str, set[bool]] = defaultdict(set)
    for attempt in attempts:
        outcomes[attempt.dialogue_id].add(not attempt.mistakes)
    return {
        dialogue: "sometimes" if len(seen) > 1 else "always" if True in seen else "never"
        for dialogue, seen in outcomes.items()
    }


def _grouped(
    attempts: Iterable[Attempt], group: Callable[[Attempt], int]
) -> dict[int, list[Attempt]]:
    groups = defaultdict(list)
    for attempt in attempts:
        groups[group(attempt)].append(attempt)
    return dict(sorted(groups.items()))
