"""Choosing and sorting the examples to inspect."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from coherence.features.reconstruction.patterns import Attempt, Band, steadiness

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
