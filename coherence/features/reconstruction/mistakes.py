"""What went wrong in an order, in words.

Here an order is given as positions: for each place, the position in the original (from 0) of the
turn that was put there. That is the same for every shuffle, so runs can be compared by it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from coherence.features.reconstruction.records import Ordering, Shuffled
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
    """Read an order of shown places through the shuffle that it answers."""
    original = {place: position for position, place in enumerate(correct_order)}
    return tuple(original.get(place) for place in order)


def usable(positions: Positions | None, length: int) -> tuple[int, ...] | None:
    """The positions, if they name every turn once."""
    known = tuple(position for position in positions or () if position is not None)
    return known if known == positions and sorted(known) == list(range(length)) else None


def mistakes_in(positions: Positions | None, original: Sequence[Turn]) -> tuple[str, ...]:
    """Keys of MISTAKES, in its order. There is none exactly when the order is right."""
    order = usable(positions, len(original))
    if order is None:
        return ("failed" if positions is None else "unusable",)
    misread = {k for k, position in enumerate(order) if original[position] != original[k]}
    if not misread:
        return () if list(order) == sorted(order) else ("identical",)
    found = {_name(stretch, original) for stretch in _stretches(order)}
    found |= {"opening"} if 0 in misread else set()
    found |= {"ending"} if len(order) - 1 in misread else set()
    return tuple(name for name in MISTAKES if name in found)


def severity(positions: Positions | None, length: int) -> float:
    """The share of pairs of turns that are the wrong way round; 1 without a usable order."""
    order = usable(positions, length)
    if order is None:
        return 1.0
    return inversions(order) / max(length * (length - 1) // 2, 1)


def _stretches(order: Sequence[int]) -> Iterator[Sequence[int]]:
    """The shortest stretches that hold their own turns, but in a wrong order."""
    start, highest = 0, -1
    for place, position in enumerate(order):
        highest = max(highest, position)
        if highest == place:
            if place > start:
                yield order[start : place + 1]
            start = place + 1


def _name(stretch: Sequence[int], original: Sequence[Turn]) -> str:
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
