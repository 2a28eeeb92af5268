"""Tests whether a figure differs between a slice of the items and the rest of them."""

import math

import numpy as np
from numpy.typing import NDArray

from coherence.analysis.metric import Floats, Metric

FEWEST_CLUSTERS = 10
"""A slice is tested only if it, and the rest, each have so many dialogues."""
_STEPS = 25


def effects(metric: Metric, stats: Floats) -> Floats:
    """How much each item raises the metric: its value, minus its value without that item.

    Args:
        stats: A row for each item, with the metric's columns.
    """
    total = stats.sum(axis=0)
    found = metric.combine(total) - metric.combine(total - stats)
    return np.nan_to_num(found, nan=0.0, posinf=0.0, neginf=0.0)


def lower_p(effect: Floats, inside: NDArray[np.bool_], clusters: NDArray[np.intp]) -> float | None:
    """The one-sided p-value that the items `inside` have lower effects. None if they are too few.

    It is the larger of two, as each alone finds too much. A likelihood-ratio test suits rare
    outcomes, but takes the spread to be the same everywhere. A t-test allows any spread, and
    related items, but is sure of a small slice that happens to be all alike.
    """
    size = int(clusters.max(initial=-1)) + 1
    effect = effect - effect.mean() if len(effect) else effect
    counts = [np.bincount(clusters[side], minlength=size) for side in (inside, ~inside)]
    fewest = min(map(np.count_nonzero, counts))
    if fewest < FEWEST_CLUSTERS:
        return None
    sums = [np.bincount(clusters[s], effect[s], size).astype(float) for s in (inside, ~inside)]
    if np.ptp(effect) < 1e-13:
        return 1.0
    means = [each.sum() / count.sum() for each, count in zip(sums, counts, strict=True)]
    ours, others = ((s - c * m) / c.sum() for s, c, m in zip(sums, counts, means, strict=True))
    error = math.sqrt(float(((ours - others) ** 2).sum()) * fewest / (fewest - 1))
    gap = float(means[0] - means[1])

    from scipy.special import ndtr, stdtr

    by_t = float(stdtr(fewest - 1, gap / error)) if error else float(gap >= 0)
    # No correction could make such a p-value small, so the costlier test is spared.
    if 0.1 < by_t < 0.9:
        return by_t
    units = [each[count > 0] for each, count in zip(sums, counts, strict=True)]
    by_ratio = float(ndtr(math.copysign(math.sqrt(_deviance(*units)), gap)))
    return max(by_t, by_ratio) if gap < 0 else min(by_t, by_ratio)


def _deviance(ours: Floats, others: Floats) -> float:
    """Twice the log-likelihood that is gained by telling the two sides apart by their values."""
    from scipy.special import expit

    both = np.concatenate([ours, others])
    values, places = np.unique((both / (both.std() or 1.0)).round(2), return_inverse=True)
    tries, hits = np.bincount(places), np.bincount(places[: len(ours)], minlength=len(values))
    design = np.stack([np.ones(len(values)), values], axis=1)

    def likelihood(weights: Floats) -> float:
        odds = design @ weights
        return float(hits @ odds - tries @ np.logaddexp(0, odds))

    weights = np.array([math.log(len(ours) / len(others)), 0.0])
    start = best = likelihood(weights)
    for _ in range(_STEPS):
        share = expit(design @ weights)
        curvature = (design.T * (tries * share * (1 - share))) @ design + 1e-9 * np.eye(2)
        step = np.linalg.solve(curvature, design.T @ (hits - tries * share))
        while (reached := likelihood(weights + step)) < best and np.abs(step).max() > 1e-9:
            step /= 2
        if reached - best < 1e-6:
            break
        weights, best = weights + step, reached
    return 2 * (best - start)
