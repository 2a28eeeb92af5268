"""Spearman's rho over many resamples at once, its permutation test, and its sample size."""

import math

import numpy as np

from coherence.analysis.intervals import Z, percentiles
from coherence.analysis.metric import Floats
from coherence.analysis.resampling import RESAMPLES, SEED, sampled_p

MOST_EXACT = 12
# In standard errors, the effect that a two-sided test at 5% finds four times in five.
DETECTABLE = Z + 0.841621


def rounded(values: Floats) -> Floats:
    """Round to twelve significant digits, so that means which differ only by rounding tie."""
    mantissa, exponent = np.frexp(values)
    return np.ldexp(mantissa.round(12), exponent)


def ranks(values: Floats) -> Floats:
    """Ranks along the last axis. Ties share their mean rank, and NaN stays NaN."""
    from scipy.stats import rankdata

    return np.asarray(rankdata(rounded(values), axis=-1, nan_policy="omit"), dtype=np.float64)


def spearman(first: Floats, second: Floats) -> Floats:
    """Rho along the last axis, over the places where both are known; NaN if either is constant."""
    known = ~(np.isnan(first) | np.isnan(second))
    middle = (known.sum(axis=-1, keepdims=True) + 1) / 2
    x, y = (
        np.nan_to_num(ranks(np.where(known, side, np.nan)) - middle) for side in (first, second)
    )
    spread = np.sqrt((x * x).sum(axis=-1) * (y * y).sum(axis=-1))
    with np.errstate(invalid="ignore"):
        return np.asarray((x * y).sum(axis=-1) / spread)


def permutation_p(first: Floats, second: Floats) -> float:
    """The share of pairings whose rho is at least as far from zero as the observed one."""
    size = len(first)
    # Doubled and centred, mean ranks are whole numbers, so ties between pairings are exact.
    x, y = ((2 * ranks(side) - size - 1).round().astype(int) for side in (first, second))
    observed = abs(int(x @ y))
    if size <= MOST_EXACT:
        ways = _pairings_by_product(x.tolist(), y.tolist())
        products = np.arange(len(ways)) - len(ways) // 2
        return float(ways[np.abs(products) >= observed].sum() / ways.sum())
    rng, rows = np.random.default_rng(SEED), np.tile(np.sort(y), (RESAMPLES, 1))
    return sampled_p(lambda: np.abs(rng.permuted(rows, axis=1) @ np.sort(x)) >= observed)


def _pairings_by_product(x: list[int], y: list[int]) -> Floats:
    """How many pairings give each dot product, with zero in the middle.

    Pairings that have used the same subset of `y` so far are counted together, which takes
    2^n steps instead of n!.
    """
    reach = math.isqrt(sum(a * a for a in x) * sum(b * b for b in y))
    start = np.zeros(2 * reach + 1)
    start[reach] = 1.0
    subsets: dict[int, Floats] = {0: start}
    for a in x:
        grown: dict[int, Floats] = {}
        for used, ways in subsets.items():
            for place, b in enumerate(y):
                if not used >> place & 1:
                    subset = used | 1 << place
                    grown[subset] = grown.get(subset, 0.0) + np.roll(ways, a * b)
        subsets = grown
    (ways,) = subsets.values()
    return ways


def interval(rho: float, draws: Floats, size: int) -> tuple[float, float]:
    """The interval of a rho over `size` pairs, from its resamples."""
    low, high = percentiles(rho, draws)
    if math.isclose(abs(rho), 1):
        # Resamples of a perfect match tend to be perfect too, so allow for one swapped pair.
        bounds = fisher_interval(rho * (1 - 12 / (size**3 - size)), size)
        return min(low, bounds[0]), max(high, bounds[1])
    return low, high


def fisher_interval(rho: float, size: int) -> tuple[float, float]:
    """The large-sample interval, with Bonett and Wright's variance for ranks."""
    reach = Z * math.sqrt((1 + rho**2 / 2) / (size - 3))
    return math.tanh(math.atanh(rho) - reach), math.tanh(math.atanh(rho) + reach)


def size_to_detect(rho: float) -> float:
    """How many pairs tell this rho from zero four times in five, by the same approximation."""
    if rho == 0:
        return math.inf
    return 3 + (1 + rho**2 / 2) * (DETECTABLE / math.atanh(min(abs(rho), 0.999))) ** 2
