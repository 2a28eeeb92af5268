"""Sums per-item statistics by cluster, and draws seeded resamples of whole clusters."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from coherence.analysis.correlation_results import SIGNIFICANT
from coherence.analysis.metric import Floats

Stats = Sequence[Mapping[str, float]]

SEED = 0
RESAMPLES = 10_000
MOST_BUNDLES = 1000


def stats_matrix(stats: Stats, columns: Sequence[str]) -> Floats:
    """Arrange statistics in one row per item. A column that an item lacks counts as 0."""
    rows = np.empty((len(stats), len(columns)))
    for place, column in enumerate(columns):
        rows[:, place] = [item.get(column, 0.0) for item in stats]
    return rows


class Clusters:
    """Which cluster each item is in. Clusters are numbered by name, never by arrival."""

    def __init__(self, names: Sequence[str]) -> None:
        numbers = {name: number for number, name in enumerate(sorted(set(names)))}
        self.count = len(numbers)
        self.numbers = np.array([numbers[name] for name in names], dtype=np.intp)

    def sums(self, rows: Floats) -> Floats:
        """Sum the items' rows into one row per cluster."""
        if len(rows) != len(self.numbers):
            raise ValueError(f"{len(rows)} items were given with {len(self.numbers)} cluster names")
        sums = np.zeros((self.count, rows.shape[1]))
        for place, column in enumerate(rows.T):
            # Adding in sorted order makes even the rounding independent of the items' order.
            order = np.argsort(column)
            sums[:, place] = np.bincount(self.numbers[order], column[order], self.count)
        return sums


def sorted_rows(rows: Floats) -> Floats:
    """Sort rows by their values. Names cannot order clusters: many are only places in a file."""
    return rows[np.lexsort(rows.T)]


def named_by_content(clusters: Sequence[str], contents: Iterable[object]) -> list[str]:
    """New names for the items' clusters, which depend only on what their items hold."""
    held = defaultdict(list)
    for cluster, content in zip(clusters, contents, strict=True):
        held[cluster].append(repr(content))
    ordered = sorted(held, key=lambda cluster: sorted(held[cluster]))
    names = {cluster: str(place) for place, cluster in enumerate(ordered)}
    return [names[cluster] for cluster in clusters]


def bundled(sums: Floats) -> Floats:
    """At most MOST_BUNDLES rows, each the sum of whole clusters dealt at random.

    Sums of independent clusters are independent too, so resampling them estimates the same
    spread, at a cost that no longer grows with the dataset.
    """
    if len(sums) <= MOST_BUNDLES:
        return sums
    deal = np.random.default_rng(SEED).permutation(len(sums)) % MOST_BUNDLES
    return np.stack([np.bincount(deal, column) for column in sums.T], axis=1)


def draw_counts(size: int, rng: np.random.Generator) -> Floats:
    """How often each of `size` things is drawn in each resample, shaped (RESAMPLES, size)."""
    counts = np.empty((RESAMPLES, size))
    for block in np.array_split(counts, 10):
        picks = rng.integers(size, size=block.shape) + size * np.arange(len(block))[:, None]
        block[:] = np.bincount(picks.ravel(), minlength=block.size).reshape(block.shape)
    return counts


def sampling_error(share: float, draws: int) -> float:
    """Return how far a share of random draws may lie from the true one: three standard errors."""
    return 3 * math.sqrt(share * (1 - share) / draws)


def sampled_p(extreme: Callable[[], NDArray[np.bool_]], batches: int = 20) -> float:
    """A p-value from batches of random draws, each marked if it is as extreme as what was seen.

    A p-value that might be significant is drawn more finely, and then raised by the noise that is
    left, so that no lucky draw makes it significant.
    """
    hits = draws = 1
    for _ in range(batches):
        batch = extreme()
        hits, draws = hits + int(batch.sum()), draws + len(batch)
        p = hits / draws
        if p - sampling_error(p, draws) > SIGNIFICANT:
            return p
        if hits == 1:
            break
    return min(1.0, p + sampling_error(p, draws))
