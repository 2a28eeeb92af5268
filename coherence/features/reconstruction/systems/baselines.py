"""Defines the baselines, which order turns without reading their text."""

import random
from collections.abc import Callable, Sequence

from coherence.features.reconstruction.records import Ordering, Reconstructor, ShuffledDialogue
from coherence.records.items import Turn
from coherence.records.orders import Order, identity, seeded


def as_shown(turns: Sequence[Turn], _: random.Random) -> Order:
    """Leave the turns as they were shuffled."""
    return identity(len(turns))


def at_random(turns: Sequence[Turn], rng: random.Random) -> Order:
    """Draw any order with equal probability."""
    return tuple(rng.sample(identity(len(turns)), len(turns)))


def turn_taking(turns: Sequence[Turn], rng: random.Random) -> Order:
    """Draw one of the orders that alternate most, opened by the speaker with most turns."""
    places: dict[str, list[int]] = {}
    for place in at_random(turns, rng):
        places.setdefault(turns[place - 1].speaker, []).append(place)
    opener = min(places, key=lambda speaker: (-len(places[speaker]), speaker))
    if 2 * len(places[opener]) < len(turns):
        return _without_neighbours(places, opener, rng)
    own = places.pop(opener)
    others = [place for held in places.values() for place in held]
    rng.shuffle(others)
    # Between two of the opener's turns, another's makes two changes of speaker; at the end, one.
    gaps = rng.sample(range(max(len(own) - 1, len(others))), len(others))
    after = dict(zip(gaps, others, strict=True))
    return tuple(p for gap, place in enumerate(own) for p in (place, after.get(gap)) if p)


def _without_neighbours(places: dict[str, list[int]], speaker: str, rng: random.Random) -> Order:
    """Three or more speakers, none with half the turns: nobody need speak twice in a row."""
    order = [places[speaker].pop()]
    while left := sum(map(len, places.values())):
        free = [other for other, held in places.items() if held and other != speaker]
        pressing = [other for other in free if 2 * len(places[other]) > left]
        speaker = rng.choice(pressing or free)
        order.append(places[speaker].pop())
    return tuple(order)


def _system(rule: Callable[[Sequence[Turn], random.Random], Order]) -> Reconstructor:
    def reconstruct(cases: Sequence[ShuffledDialogue], seed: int) -> list[Ordering]:
        return [Ordering(order=rule(c.shown, seeded("baseline", seed, c.id))) for c in cases]

    return reconstruct


BASELINES = {
    "as-shown": _system(as_shown),
    "random": _system(at_random),
    "turn-taking": _system(turn_taking),
}
