"""Names the errors in one predicted order, and measures how severe they are.

Here an order is given as positions: for each place, the position in the original (from 0) of the
turn that was put there. That is the same for every shuffle, so runs can be compared by it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from coherence.features.reconstruction.records import Ordering, ShuffledDialogue
from coherence.records.items import Turn
from coherence.records.orders import arranged, inversions

Positions = tuple[int | None, ...]
"""None stands for a number that names no turn."""

MISTAKES = {
    "neighbours": "Neighbours swapped",
    "block": "Block moved",
    "speaker": "One speaker's turns exchanged",
    "scrambled": "Scrambled stretch",
    "opening": "Wrong opening",
    "ending": "Wrong ending",
    "identical": "Identical turns exchanged",
    "unusable": "Unusable output",
    "failed": "No output",
}


def positions_of(order: Sequence[int], correct_order: Sequence[int]) -> Positions:
    """Convert an order of shown places, from 1, to positions in the original, from 0."""
    original = {place: position for position, place in enumerate(correct_order)}
    return tuple(original.get(place) for place in order)


def as_permutation(positions: Positions | None, length: int) -> tuple[int, ...] | None:
    """Return the positions if they name each of `length` turns once, and otherwise None."""
    known = tuple(position for position in positions or () if position is not None)
    return known if known == positions and sorted(known) == list(range(length)) else None


def mistakes_in(positions: Positions | None, original: Sequence[Turn]) -> tuple[str, ...]:
    """Return the keys of MISTAKES that an order shows. A right order shows none."""
    order = as_permutation(positions, len(original))
    if order is None:
        return ("failed" if positions is None else "unusable",)
    misread = {k for k, position in enumerate(order) if original[position] != original[k]}
    if not misread:
        return () if list(order) == sorted(order) else ("identical",)
    found = {_mistake_of(stretch, original) for stretch in _misordered_stretches(order)}
    found |= {"opening"} if 0 in misread else set()
    found |= {"ending"} if len(order) - 1 in misread else set()
    return tuple(name for name in MISTAKES if name in found)


def severity(positions: Positions | None, length: int) -> float:
    """Return the share of pairs of turns that are reversed, or 1 for an unusable order."""
    order = as_permutation(positions, length)
    if order is None:
        return 1.0
    return inversions(order) / max(length * (length - 1) // 2, 1)


def _misordered_stretches(order: Sequence[int]) -> Iterator[Sequence[int]]:
    """The shortest stretches that hold their own turns, but in a wrong order."""
    start, highest = 0, -1
    for place, position in enumerate(order):
        highest = max(highest, position)
        if highest == place:
            if place > start:
                yield order[start : place + 1]
            start = place + 1


def _mistake_of(stretch: Sequence[int], original: Sequence[Turn]) -> str:
    places = list(enumerate(stretch, min(stretch)))
    if all(original[place] == original[position] for place, position in places):
        return "identical"
    if len(stretch) == 2:
        return "neighbours"
    breaks = [k for k in range(1, len(stretch)) if stretch[k] != stretch[k - 1] + 1]
    blocks = [end - start for start, end in pairwise([0, *breaks, len(stretch)])]
    if len(blocks) == 2 or min(blocks) > 1:
        return "block"
    movers = {original[position].speaker for place, position in places if place != position}
    return "speaker" if len(movers) == 1 else "scrambled"


@dataclass(frozen=True, slots=True)
class ScoredOrder:
    """One system's order for one shuffle, with what the breakdowns and filters need of it."""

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

    def has_turn_at(self, position: int, place: int) -> bool:
        """Whether the turn from `position` of the original stands at `place`."""
        return (self.positions or ())[place : place + 1] == (position,)

    @property
    def placed(self) -> int:
        """The number of turns that are in the right place."""
        return sum(self.has_turn_at(k, k) for k in range(self.length))


def score_order(case: ShuffledDialogue, output: Ordering | None) -> ScoredOrder:
    """Compare a system's output with the true order. `output` is None if the item failed."""
    original = arranged(case.shown, case.correct_order)
    positions = None if output is None else positions_of(output.order, case.correct_order)
    return ScoredOrder(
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
