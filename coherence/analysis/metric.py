"""A metric is a function of per-item statistics that have been summed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

EXACT = "exact"
"""Marks an item's statistics as worked out rather than observed, as those of chance are."""


@dataclass(frozen=True)
class Metric:
    """A measure that is computed from the sums of some per-item statistics, its `columns`."""

    name: str
    label: str
    columns: tuple[str, ...]
    combine: Callable[[Floats], Floats]
    """From sums shaped (..., len(columns)) to values shaped (...), NaN where undefined."""
    description: str = ""
    bounds: tuple[float | None, float | None] = (0.0, 1.0)
    higher_is_better: bool = True
    undefined: str = "it applies to none of these items"
    """Why it has no value, where it has none."""
    stand_in: str | None = None
    """The metric that leads in this one's place, among runs that leave it undefined."""
    rival: str | None = None
    """A metric that measures the same in another way. A ranking says when the two disagree."""
    settings: tuple[str, ...] = ()
    """Settings that make it another measure, so that only runs which agree on them compare."""
    per: str | None = None
    """A column that counts its unit, such as tokens. Runs that count differently do not compare."""

    @property
    def is_rate(self) -> bool:
        """Whether its values lie between 0 and 1."""
        return self.bounds == (0.0, 1.0)


def _quotient(sums: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(sums[..., 1] != 0, sums[..., 0] / sums[..., 1], np.nan)


def ratio(name: str, label: str, numerator: str, denominator: str, **fields: Any) -> Metric:
    """Make a metric that divides one summed statistic by another.

    Args:
        name: Its key in results.
        label: Its name on screens.
        numerator: The statistic to divide.
        denominator: The statistic to divide by.
        fields: Other fields of `Metric`.
    """
    return Metric(name, label, (numerator, denominator), _quotient, **fields)
