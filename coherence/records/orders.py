"""Orders of turns. An order counts from 1 and lists shown places: `order[k]` comes k-th."""

import random
from bisect import bisect
from collections.abc import Sequence
from typing import TypeVar

from coherence.records.items import Dialogue, Turn

T = TypeVar("T")
Order = tuple[int, ...]


def seeded(*parts: object) -> random.Random:
    """Seed a generator by `parts` alone, so that no item's draw depends on another's."""
    return random.Random("\x1f".join(map(str, parts)))


def identity(length: int) -> Order:
    """Return the order 1, 2, ..., `length`."""
    return tuple(range(1, length + 1))


def is_permutation(order: Sequence[int], length: int) -> bool:
    """Tell whether an order has each place from 1 to `length` exactly once."""
    return tuple(sorted(order)) == identity(length)


def arranged(shown: Sequence[T], order: Sequence[int]) -> tuple[T, ...]:
    """Put the shown things into an order."""
    return tuple(shown[place - 1] for place in order)


def inverse(order: Sequence[int]) -> Order:
    """Return the order that undoes this one."""
    return tuple(sorted(identity(len(order)), key=lambda k: order[k - 1]))


def completed(order: Sequence[int], length: int) -> Order:
    """Drop an order's repeats and impossible places, and append the missing turns as shown."""
    kept = dict.fromkeys(place for place in order if 1 <= place <= length)
    return (*kept, *(place for place in identity(length) if place not in kept))


def new_shuffle(length: int, rng: random.Random) -> Order:
    """A uniformly random order that is not the identity, where there is one."""
    order = list(identity(length))
    while length > 1 and tuple(order) == identity(length):
        rng.shuffle(order)
    return tuple(order)


def shuffle_of(dialogue: Dialogue, seed: int, *, own: bool = True, repeat: int = 0) -> Order:
    """Return a dialogue's `correct_order`: the dataset's own, or else a seeded new one.

    Args:
        dialogue: The dialogue to shuffle.
        seed: The run's seed.
        own: Whether the dataset's shuffle may be used.
        repeat: Counts further shuffles of the same dialogue, which are always new.
    """
    if own and repeat == 0 and dialogue.correct_order is not None:
        return dialogue.correct_order
    return new_shuffle(len(dialogue.turns), seeded("shuffle", seed, dialogue.id, repeat))


def shown_turns(turns: Sequence[Turn], correct_order: Sequence[int]) -> tuple[Turn, ...]:
    """The turns as the shuffle shows them."""
    return arranged(turns, inverse(correct_order))


def inversions(numbers: Sequence[int]) -> int:
    """How many pairs have the greater number first."""
    met: list[int] = []
    count = 0
    for number in numbers:
        place = bisect(met, number)
        count += len(met) - place
        met.insert(place, number)
    return count
