"""Names the errors in one predicted order, and measures how severe they are.

Here an order is given as positions: for each place, the position in the original (from 0) of the
turn that was put there. That is the same for every shuffle, so runs can be compared by it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from coherence.features.reconstruction.records import Ordering, ShuffledDialogue
from coherence.records.items import Turn
from coherence.records.orders import inversions

Positions = tuple[int | None, ...]
"""None stands for a number that names no turn."""

Placement = Literal["right", "shifted", "wrong"]
"""A turn is in its place; or in sequence, but pushed along by others that moved; or it moved."""

_FEW_MOVES = 2
_SCRAMBLED_BELOW = 1 / 3

MISTAKES = {
    "neighbours": "Neighbours swapped",
    "turn": "Turn moved",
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
    """Return the keys of MISTAKES that an order shows. A right order shows none.

    Args:
        original: The dataset's own turns, with their true speakers whatever the system was shown.
    """
    order = as_permutation(positions, len(original))
    if order is None:
        return ("failed" if positions is None else "unusable",)
    misread = {k for k, position in enumerate(order) if original[position] != original[k]}
    if not misread:
        return () if list(order) == sorted(order) else ("identical",)
    found = {name for part in _misordered_stretches(order) for name in _names(part, original)}
    found |= {"opening"} if 0 in misread else set()
    found |= {"ending"} if len(order) - 1 in misread else set()
    return tuple(name for name in MISTAKES if name in found)


def kept_links(positions: Positions) -> set[int]:
    """Return the positions of the turns that are directly followed by their true successor."""
    return {a for a, b in pairwise(positions) if a is not None and b == a + 1}


def blocks_of(positions: Sequence[int | None]) -> list[range]:
    """Cut an order into blocks: the longest runs of places whose turns follow each other."""
    breaks = [k for k, (a, b) in enumerate(pairwise(positions), 1) if a is None or b != a + 1]
    return [range(*edges) for edges in pairwise([0, *breaks, len(positions)]) if positions]


def placements(positions: Sequence[int | None]) -> list[Placement]:
    """Say of each place whether its turn is right, shifted or moved.

    The most turns that are in sequence count as staying, so the fewest count as moved.
    """
    # For each block: the turns, and those in place, of the best sequence that ends with it.
    chains: list[tuple[tuple[int, int], int, list[range]]] = []
    for block in blocks_of(positions):
        if (first := positions[block.start]) is not None:
            earlier = (chain for chain in chains if chain[1] < first)
            (turns, placed), _, kept = max(earlier, key=lambda c: c[0], default=((0, 0), 0, []))
            worth = (turns + len(block), placed + len(block) * (first == block.start))
            chains.append((worth, first + len(block) - 1, [*kept, block]))
    best = max(chains, key=lambda chain: chain[0])[2] if chains else []
    staying = {place for block in best for place in block}
    return [
        "right" if position == place else "shifted" if place in staying else "wrong"
        for place, position in enumerate(positions)
    ]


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


def _names(stretch: Sequence[int], original: Sequence[Turn]) -> set[str]:
    start = min(stretch)
    places = list(enumerate(stretch, start))
    if all(original[place] == original[position] for place, position in places):
        return {"identical"}
    if len(stretch) == 2:
        return {"neighbours"}
    blocks, placed = blocks_of(stretch), placements([position - start for position in stretch])
    movers = {original[position].speaker for place, position in places if place != position}
    if len(movers) == 1 and len(blocks) > 2 and min(map(len, blocks)) == 1:
        return {"speaker"}
    moved = [block for block in blocks if placed[block.start] == "wrong"]
    links_kept = (len(stretch) - len(blocks)) / (len(stretch) - 1)
    if len(moved) > _FEW_MOVES and links_kept < _SCRAMBLED_BELOW:
        return {"scrambled"}
    return {"block" if len(block) > 1 else "turn" for block in moved}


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

    def has_turn_at(self, position: int, place: int) -> bool:
        """Whether the turn from `position` of the original stands at `place`."""
        return (self.positions or ())[place : place + 1] == (position,)

    @property
    def placed(self) -> int:
        """The number of turns that are in the right place."""
        return sum(self.has_turn_at(k, k) for k in range(self.length))


def score_order(
    original: Sequence[Turn], case: ShuffledDialogue, output: Ordering | None
) -> ScoredOrder:
    """Compare a system's output with the dataset's turns. `output` is None if the item failed."""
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
    )
