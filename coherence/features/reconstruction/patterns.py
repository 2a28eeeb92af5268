"""Where a system goes wrong, over all the dialogues of a run."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from coherence.analysis.intervals import estimate
from coherence.analysis.metric import ratio
from coherence.features.reconstruction.mistakes import (
    MISTAKES,
    Attempt,
)
from coherence.records.figures import Estimate

Attempts = Mapping[int, Mapping[str, Attempt]]
"""For each run, its attempts by key."""

SORTS = {
    "dataset": "Dataset order",
    "worst": "Worst first",
    "mildest": "Mildest first",
    "longest": "Longest first",
    "shortest": "Shortest first",
}


@dataclass(frozen=True)
class Query:
    """An example is kept when one of the runs in question meets every condition."""

    show: str = "all"
    """'all', 'right', 'wrong', 'sometimes' (right on only some shuffles) or a mistake's key."""
    run: int | None = None
    """The run in question; without it, any run."""
    right_in: int | None = None
    """A run that must have the example right."""
    turns: Band | None = None
    text: str = ""
    position: int | None = None
    """A position of the original, whose turn is misplaced or, with `place`, stands there."""
    place: int | None = None
    repeat: int | None = None
    dialogues: frozenset[str] | None = None
    sort: str = "dataset"


def examples(attempts: Attempts, query: Query) -> list[str]:
    """The keys of the examples that `query` asks for, in its order."""
    found: dict[str, list[Attempt]] = {}
    for run, own in attempts.items():
        if query.run in (None, run):
            for attempt in filter(_test(query, own, attempts), own.values()):
                found.setdefault(attempt.key, []).append(attempt)
    fullest_first = sorted(attempts.values(), key=len, reverse=True)
    keys = dict.fromkeys(key for own in fullest_first for key in own if key in found)
    ranks: dict[str, Callable[[str], float]] = {
        "dataset": lambda key: 0,
        "worst": lambda key: -max(attempt.severity for attempt in found[key]),
        "mildest": lambda key: min(attempt.severity for attempt in found[key]),
        "longest": lambda key: -found[key][0].length,
        "shortest": lambda key: found[key][0].length,
    }
    return sorted(keys, key=ranks[query.sort])


def _test(
    query: Query, own: Mapping[str, Attempt], attempts: Attempts
) -> Callable[[Attempt], bool]:
    steady = steadiness(own.values()) if query.show == "sometimes" else {}
    words = query.text.strip().casefold()

    def shown(attempt: Attempt) -> bool:
        match query.show:
            case "all":
                return True
            case "right" | "wrong":
                return bool(attempt.mistakes) == (query.show == "wrong")
            case "sometimes":
                return steady[attempt.dialogue_id] == "sometimes"
        return query.show in attempt.mistakes

    def placed(attempt: Attempt) -> bool:
        if query.position is None:
            return True
        if query.place is not None:
            return attempt.put(query.position, query.place)
        return query.position < attempt.length and not attempt.put(query.position, query.position)

    def beaten(attempt: Attempt) -> bool:
        if query.right_in is None:
            return True
        other = attempts[query.right_in].get(attempt.key)
        return other is not None and not other.mistakes

    return lambda attempt: (
        shown(attempt)
        and placed(attempt)
        and beaten(attempt)
        and (query.turns is None or query.turns[0] <= attempt.length <= query.turns[1])
        and query.repeat in (None, attempt.repeat)
        and (query.dialogues is None or attempt.dialogue_id in query.dialogues)
        and (words in attempt.text or words == attempt.dialogue_id.casefold())
    )


Band = tuple[int, int]
"""The fewest and the most turns."""

MOST_POSITIONS = 24
"""Charts by position stop here: few dialogues are longer, and their marks would be too small."""

BANDS: tuple[Band, ...] = (
    (2, 3), (4, 4), (5, 6), (7, 8), (9, 10), (11, 12), (13, 15), (16, 20), (21, 30), (31, 999_999),
)  # fmt: skip

_SHARE = ratio("share", "Share", "hits", "tries")


@dataclass(frozen=True)
class Point:
    estimate: Estimate
    chance: float
    """What a uniformly random order is expected to score on the same dialogues."""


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


def band_key(band: Band) -> str:
    return f"{band[0]}-{band[1]}"


def band_label(band: Band) -> str:
    if band == BANDS[-1]:
        return f"{band[0]}+"
    return str(band[0]) if band[0] == band[1] else f"{band[0]}–{band[1]}"
