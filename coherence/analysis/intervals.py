"""95% intervals from the spread between whole clusters."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from coherence.analysis.metric import EXACT, Floats, Metric
from coherence.analysis.resampling import Clusters, Stats, sampling_error, sorted_rows, stats_matrix
from coherence.records.figures import Estimate

TAIL = 0.025
Z = 1.959964
IS_EXACT = "Exact: it is worked out, so it has no interval."
NO_ITEMS = "Undefined: there are no items."


def estimate(metric: Metric, stats: Stats, clusters: Sequence[str]) -> Estimate:
    """Compute a metric over all items, with its 95% interval.

    Args:
        metric: What to compute.
        stats: Each item's statistics.
        clusters: The name of each item's cluster, such as its dialogue.
    """
    return estimates([metric], stats, clusters)[metric.name]


def estimates(
    metrics: Iterable[Metric], stats: Stats, clusters: Sequence[str]
) -> dict[str, Estimate]:
    """Compute several metrics as `estimate` does, and return them by name."""
    grouping, exact = Clusters(clusters), are_exact(stats)
    found = {}
    for metric in metrics:
        sums = grouping.sums(stats_matrix(stats, metric.columns))
        found[metric.name] = from_sums(metric, sums, len(stats), exact=exact)
    return found


def are_exact(stats: Stats) -> bool:
    """Tell whether all the statistics were worked out, as those of chance are, and not observed."""
    return all(item.get(EXACT) for item in stats)


def from_sums(metric: Metric, sums: Floats, n: int, *, exact: bool = False) -> Estimate:
    """The estimate from one row of summed statistics per cluster, which hold `n` items in all."""
    if n == 0:
        return Estimate(value=None, note=NO_ITEMS)
    # A cluster with nothing to count says nothing about the spread.
    sums = sorted_rows(sums[sums.any(axis=1)] if sums.any() else sums)
    total, count = sums.sum(axis=0), len(sums)
    value = float(metric.combine(total))
    if not math.isfinite(value):
        return Estimate(value=None, n=n, note=f"Undefined: {metric.undefined}.")
    if exact:
        return Estimate(value=value, n=n, note=IS_EXACT)

    # The jackknife: the figure without each cluster in turn. Nothing in it is drawn at random.
    without = metric.combine(total - sums)
    without = without[np.isfinite(without)]
    if len(without) < 2:
        note = "No interval: it rests on one dialogue, and an interval needs at least two."
        return Estimate(value=value, n=n, note=note)

    floor = -math.inf if metric.bounds[0] is None else metric.bounds[0]
    ceiling = math.inf if metric.bounds[1] is None else metric.bounds[1]
    if not floor - 1e-9 <= value <= ceiling + 1e-9:
        floor, ceiling = -math.inf, math.inf
    value = min(max(value, floor), ceiling)
    span = ceiling - floor

    remark, error = None, math.sqrt((count - 1) * float(without.var()))
    if np.ptp(without) <= 1e-12 * max(1.0, abs(value)):
        if not math.isfinite(span):
            note = "No interval: every dialogue gave the same figure, so its spread is unknown."
            return Estimate(value=value, n=n, note=note)
        # Some share of clusters could differ unseen. For a rate of 0 or 1 this is Clopper-Pearson.
        unseen = 1 - math.pow(TAIL, 1 / count)
        low, high = value - unseen * (value - floor), value + unseen * (ceiling - value)
        remark = (
            "Every dialogue gave the same figure, so the interval reflects only how many there are."
        )
    elif math.isfinite(span):
        shares = _wilson((value - floor) / span, (error / span) ** 2, count)
        low, high = (floor + span * share for share in shares)
    elif floor > 0:
        # A figure such as perplexity varies by factors.
        reach = student_t(count) * math.sqrt((count - 1) * float(np.log(without).var()))
        low, high = value * math.exp(-reach), value * math.exp(min(reach, 100))
    else:
        reach = student_t(count) * error
        low, high = value - reach, value + reach
    low, high = min(max(low, floor), value), max(min(high, ceiling), value)
    return Estimate(value=value, low=low, high=high, n=n, note=remark)


def percentiles(value: float, draws: Floats) -> tuple[float, float]:
    """The middle 95% of the draws that are defined, extended to hold `value`.

    Each end is moved out by what other draws could change, so that no lucky draw excludes a value.
    """
    tail = max(0.0, TAIL - sampling_error(TAIL, len(draws)))
    low, high = np.nanquantile(draws, [tail, 1 - tail])
    return min(value, float(low)), max(value, float(high))


def student_t(count: int) -> float:
    """Return how many standard errors a 95% interval reaches, from `count` clusters."""
    from scipy.special import stdtrit

    return float(stdtrit(count - 1, 1 - TAIL))


def _wilson(share: float, variance: float, count: int) -> tuple[float, float]:
    """Wilson's interval at the sample size that would give this variance.

    A symmetric interval covers too seldom near 0 and 1, where exact-match rates tend to lie.
    """
    size = share * (1 - share) / variance if 0 < share < 1 else count
    pull = student_t(count) ** 2 / size
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return centre - reach, centre + reach
