"""Comparisons of two runs on the same items."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from coherence.analysis import resampling
from coherence.analysis.intervals import are_exact, from_sums
from coherence.analysis.metric import Floats, Metric
from coherence.records.figures import Difference

MOST_EXACT = 13
MOST_SAMPLED = 1000


def difference(
    metric: Metric, first: resampling.Stats, second: resampling.Stats, clusters: Sequence[str]
) -> Difference:
    """Subtract one run's metric from another's, with a 95% interval and a paired p-value.

    Args:
        metric: What to compare.
        first: One run's statistics for each item.
        second: Those of the run to subtract, for the same items in the same order.
        clusters: The name of each item's cluster.
    """
    grouping = resampling.Clusters(clusters)
    rows = (resampling.stats_matrix(stats, metric.columns) for stats in (first, second))
    ours, theirs = map(grouping.sums, rows)
    gap = _gap(metric)
    exact = are_exact(first) and are_exact(second)
    found = from_sums(gap, np.hstack([ours, theirs]), len(first), exact=exact)
    if found.value is None:
        return Difference(**found.model_dump())
    if np.array_equal(ours, theirs) and not exact:
        note = "No interval: the two runs score the same on every dialogue."
        return Difference(value=0.0, n=found.n, p=1.0, note=note)
    return Difference(**found.model_dump(), p=_permutation_p(gap, ours, theirs))


def holm(ps: Sequence[float | None]) -> list[float | None]:
    """Holm's corrected p-values, in the order given. None stays None and is not counted."""
    tested = sorted((p, place) for place, p in enumerate(ps) if p is not None)
    corrected: list[float | None] = [None] * len(ps)
    highest = 0.0
    for rank, (p, place) in enumerate(tested):
        highest = max(highest, min(1.0, p * (len(tested) - rank)))
        corrected[place] = highest
    return corrected


def _gap(metric: Metric) -> Metric:
    """The difference, as a metric over both runs' columns side by side."""
    width = len(metric.columns)
    floor, ceiling = metric.bounds
    reach = None if floor is None or ceiling is None else ceiling - floor

    def combine(sums: Floats) -> Floats:
        return metric.combine(sums[..., :width]) - metric.combine(sums[..., width:])

    bounds = (None, None) if reach is None else (-reach, reach)
    return replace(metric, columns=metric.columns * 2, combine=combine, bounds=bounds)


def _permutation_p(gap: Metric, ours: Floats, theirs: Floats) -> float:
    """How often swapping whole clusters between the runs gives a gap at least as wide."""
    # One fixed order, of the runs as of the clusters, meets the same random swaps every time.
    sides = ((ours, theirs), (theirs, ours))
    orders = (resampling.sorted_rows(np.hstack(side)) for side in sides)
    both = min(orders, key=lambda rows: rows.tobytes())
    ours, theirs = np.hsplit(both, 2)
    moves, totals = (theirs - ours)[(ours != theirs).any(axis=1)], both.sum(axis=0)
    seen, count = float(gap.combine(totals)), len(moves)

    def after(moved: Floats) -> Floats:
        gaps = gap.combine(totals + np.hstack([moved, -moved]))
        return gaps[np.isfinite(gaps)]

    def as_wide(swaps: NDArray[np.integer]) -> NDArray[np.bool_]:
        # The tolerance keeps rounding from breaking the ties that counts produce.
        return np.abs(after(swaps.astype(np.float64) @ moves)) >= abs(seen) * (1 - 1e-9) - 1e-12

    if count <= MOST_EXACT:
        return float(as_wide((np.arange(2**count)[:, None] >> np.arange(count)) & 1).mean())
    if count > MOST_SAMPLED:
        return _normal_p(seen, np.abs(after(moves) - seen) / 2)
    rng = np.random.default_rng(resampling.SEED)

    def batch() -> NDArray[np.bool_]:
        bits = rng.integers(
            256, size=(10, resampling.RESAMPLES // 10, (count + 7) // 8), dtype=np.uint8
        )
        return np.concatenate([as_wide(np.unpackbits(b, axis=1, count=count)) for b in bits])

    return resampling.sampled_p(batch)


def _normal_p(gap: float, effects: Floats) -> float:
    """The same test where so many clusters differ that the swapped gaps are normal."""
    if not effects.any():
        return 1.0
    corrected = max(0.0, abs(gap) - float(effects.min()))
    return math.erfc(corrected / math.sqrt(2 * float(effects @ effects)))
