"""What the task asks of a reconstruction system."""

from collections.abc import Sequence
from typing import Protocol

from coherence.features.reconstruction.records import Ordering, Shuffled


class Reconstructor(Protocol):
    def __call__(self, cases: Sequence[Shuffled], seed: int, /) -> list[Ordering]:
        """An ordering for each case, from its `shown` turns."""
