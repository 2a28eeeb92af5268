"""Setting validation items aside."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from coherence.analysis.leaks import Corpus
from coherence.records.items import Item
from coherence.records.orders import seeded

D = TypeVar("D", bound=Item)


def held_out(dialogues: Sequence[D], wanted: int, seed: int) -> tuple[list[D], list[D]]:
    """Training and validation parts. Related dialogues stay together, and training keeps half."""
    groups = Corpus(dialogues).groups
    sizes = Counter(groups.values())
    chosen: set[str] = set()
    count = 0
    for name in seeded("holdout", seed).sample(sorted(sizes), len(sizes)):
        if count < wanted and 2 * (count + sizes[name]) <= len(dialogues):
            chosen.add(name)
            count += sizes[name]
    return (
        [dialogue for dialogue in dialogues if groups[dialogue.id] not in chosen],
        [dialogue for dialogue in dialogues if groups[dialogue.id] in chosen],
    )
